// The running reduction of each line. Each worker takes one stretch: first it reduces that, and
// then it goes over it again, starting from the total of the stretches before.
//
// A long line is shared among PARTS work-groups. An earlier launch then only gives their totals.

typedef struct {
  Value totals[WORK_ITEMS];
} OWN(Locals);

KERNEL {
  DECLARE_LOCALS;
  const LineWorker me = OWN(find_worker)(ARGUMENTS);
  const int part = get_group_id(1);
  const int stretch = (LENGTH + PARTS * GROUP_SIZE - 1) / (PARTS * GROUP_SIZE);
  const int begin = (part * GROUP_SIZE + me.worker) * stretch;
  const int end = min(begin + stretch, LENGTH);
  Value total = IDENTITY;
  for (int index = begin; index < end; ++index) {
    total = COMBINE(total, READ_input(ELEMENT(me, index)));
  }
  locals->totals[get_local_id(0)] = total;
  barrier(CLK_LOCAL_MEM_FENCE);

  if (!me.is_real) EXIT;
  total = IDENTITY;
#if GIVES_TOTALS
  if (me.worker > 0) EXIT;
  for (int other = 0; other < GROUP_SIZE; ++other) {
    total = COMBINE(total, locals->totals[SLOT_OF(me, other)]);
  }
  WRITE_partials(me.line * PARTS + part, total);
#else
#if PARTS > 1
  for (int other = 0; other < part; ++other) {
    total = COMBINE(total, LOAD_partials(me.line * PARTS + other));
  }
#endif
  for (int other = 0; other < me.worker; ++other) {
    total = COMBINE(total, locals->totals[SLOT_OF(me, other)]);
  }
  for (int index = begin; index < end; ++index) {
    total = COMBINE(total, READ_input(ELEMENT(me, index)));
    STORE(ELEMENT(me, index), total);
  }
#endif
  EXIT;
}
