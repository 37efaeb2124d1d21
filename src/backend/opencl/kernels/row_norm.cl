// As norm.cl, for rows that a reduction group holds in its registers. With PARTS above 0, the rows
// are the result of a split product, which is finished and stored here on the way.

#define FOR_OWN_VECTORS(iteration, at)                                         \
  FOR(iteration, ITERATIONS)                                                   \
  for (int at = me.first + 4 * (iteration * GROUP_SIZE + me.worker), once = 1; \
       once && me.is_real && at < me.first + LENGTH; once = 0)

DEFINE_GROUP_REDUCTION(group_sum, SUM)

INLINE float4 OWN(element)(PARAMETERS, const int at) {
#if PARTS > 0
  float4 sums = (float4)(0);
  FOR(part, PARTS) sums += LOAD4_partials(part * LINE_COUNT * LENGTH + at);
  const float4 result = AFTER_GEMM(at, sums);
  WRITE_gemm(at, AS_STORED(result));
  return result;
#else
  return READ_input(at);
#endif
}

typedef struct {
  float memory[2][WORK_ITEMS];
  float origins[GROUP_COUNT];  // Sums of differences from an element stay small, and so exact.
} OWN(Locals);

KERNEL {
  DECLARE_LOCALS;
  const LineWorker me = OWN(find_worker)(ARGUMENTS);
  float4 x[ITERATIONS];
  FOR(iteration, ITERATIONS) x[iteration] = (float4)(0);
  FOR_OWN_VECTORS(iteration, at) x[iteration] = OWN(element)(ARGUMENTS, at);
#if IS_CENTERED
  __local float* origin = locals->origins + get_local_id(0) / GROUP_SIZE;
  if (me.worker == 0) *origin = x[0].s0;
  barrier(CLK_LOCAL_MEM_FENCE);
  float4 sums = (float4)(0);
  FOR_OWN_VECTORS(iteration, at) sums += x[iteration] -= *origin;
  const float mean = OWN(group_sum)(me, locals->memory[0], TOTAL(sums)) / LENGTH;
  FOR_OWN_VECTORS(iteration, at) x[iteration] -= mean;
#endif
  float4 squares = (float4)(0);
  FOR(iteration, ITERATIONS) squares += x[iteration] * x[iteration];
  const float variance = OWN(group_sum)(me, locals->memory[1], TOTAL(squares)) / LENGTH;
  const float scale = 1 / sqrt(variance + EPSILON);
  FOR_OWN_VECTORS(iteration, at) STORE(at, x[iteration] * scale);
  EXIT;
}
