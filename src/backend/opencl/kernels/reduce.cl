// Reduces each line. With PARTS above 1, that many work-groups each take a share of it.

DEFINE_GROUP_REDUCTION(combine_group, COMBINE)

typedef struct {
  Value memory[WORK_ITEMS];
} OWN(Locals);

KERNEL {
  DECLARE_LOCALS;
  const LineWorker me = OWN(find_worker)(ARGUMENTS);
  Value total = IDENTITY;
#pragma unroll 4
  for (int index = get_group_id(1) * GROUP_SIZE + me.worker; index < LENGTH;
       index += PARTS * GROUP_SIZE) {
    total = COMBINE(total, READ_input(ELEMENT(me, index)));
  }
  total = OWN(combine_group)(me, locals->memory, total);
  if (me.is_real && me.worker == 0) STORE(me.line, total);
  EXIT;
}
