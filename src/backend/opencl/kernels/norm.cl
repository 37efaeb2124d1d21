// Normalises each line. The variance comes from the deviations, not from the mean square, which
// loses its digits when the mean is large.

DEFINE_GROUP_REDUCTION(group_sum, SUM)

typedef struct {
  Value memory[2][WORK_ITEMS];
} OWN(Locals);

KERNEL {
  DECLARE_LOCALS;
  const LineWorker me = OWN(find_worker)(ARGUMENTS);
  Value origin = 0;
  Value mean = 0;
#if IS_CENTERED
  origin = READ_input(me.first);  // Sums of differences from it stay small, and so exact.
  FOR_OWN_ELEMENTS(index, me) mean += READ_input(ELEMENT(me, index)) - origin;
  mean = OWN(group_sum)(me, locals->memory[0], mean) / LENGTH;
#endif

  Value squares = 0;
  FOR_OWN_ELEMENTS(index, me) {
    const Value deviation = READ_input(ELEMENT(me, index)) - origin - mean;
    squares += deviation * deviation;
  }
  const Value scale = 1 / sqrt(OWN(group_sum)(me, locals->memory[1], squares) / LENGTH + EPSILON);

  if (!me.is_real) EXIT;
  FOR_OWN_ELEMENTS(index, me) {
    STORE(ELEMENT(me, index), (READ_input(ELEMENT(me, index)) - origin - mean) * scale);
  }
  EXIT;
}
