// The softmax of each line, or its logarithm. The second and third reads come from the cache.

DEFINE_GROUP_REDUCTION(group_maximum, fmax)
DEFINE_GROUP_REDUCTION(group_sum, SUM)

typedef struct {
  Value memory[2][WORK_ITEMS];
} OWN(Locals);

KERNEL {
  DECLARE_LOCALS;
  const LineWorker me = OWN(find_worker)(ARGUMENTS);
  Value largest = -INFINITY;
  FOR_OWN_ELEMENTS(index, me) largest = fmax(largest, READ_input(ELEMENT(me, index)));
  largest = OWN(group_maximum)(me, locals->memory[0], largest);

  Value total = 0;
  FOR_OWN_ELEMENTS(index, me) total += exp(READ_input(ELEMENT(me, index)) - largest);
  total = OWN(group_sum)(me, locals->memory[1], total);

  if (!me.is_real) EXIT;
  const Value correction = IS_LOGARITHM ? log(total) : 1 / total;
  FOR_OWN_ELEMENTS(index, me) {
    const Value shifted = READ_input(ELEMENT(me, index)) - largest;
    STORE(ELEMENT(me, index), IS_LOGARITHM ? shifted - correction : exp(shifted) * correction);
  }
  EXIT;
}
