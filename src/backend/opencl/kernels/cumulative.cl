// The running reduction of each line. Each worker takes one stretch: first it reduces that, and
// then it goes over it again, starting from the total of the stretches before.

typedef struct {
  Value totals[WORK_ITEMS];
} OWN(Locals);

KERNEL {
  DECLARE_LOCALS;
  const LineWorker me = OWN(find_worker)(ARGUMENTS);
  const int stretch = (LENGTH + GROUP_SIZE - 1) / GROUP_SIZE;
  const int begin = me.worker * stretch;
  const int end = min(begin + stretch, LENGTH);
  Value total = IDENTITY;
  for (int index = begin; index < end; ++index) {
    total = COMBINE(total, READ_input(ELEMENT(me, index)));
  }
  locals->totals[get_local_id(0)] = total;
  barrier(CLK_LOCAL_MEM_FENCE);

  if (!me.is_real) EXIT;
  total = IDENTITY;
  for (int other = 0; other < me.worker; ++other) {
    total = COMBINE(total, locals->totals[SLOT_OF(me, other)]);
  }
  for (int index = begin; index < end; ++index) {
    total = COMBINE(total, READ_input(ELEMENT(me, index)));
    STORE(ELEMENT(me, index), total);
  }
  EXIT;
}
