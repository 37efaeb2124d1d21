// As bundle.cl, for products of one row, whose parts each end with row_product.cl. A work-group may
// have several, of which the later can read what the earlier have stored at the same place.

#define PREFETCH_WEIGHTS(part, position) OWN(part##_prefetch_weights)(ARGUMENTS);
#define MULTIPLY(part, position) OWN(part##_multiply)(ARGUMENTS, row, locals->shares[position]);
#define FINISH(part, position) OWN(part##_finish)(ARGUMENTS, locals->shares[position]);

typedef struct {
  float4 shares[MAX_PARTS][WORK_ITEMS];
} OWN(Locals);

KERNEL {
  DECLARE_LOCALS;
  FOR_OWN_PARTS(PREFETCH_WEIGHTS)
  const Row row = OWN(piece0_find_row)(ARGUMENTS, (__local float*)locals->shares);
  FOR_OWN_PARTS(MULTIPLY)
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_OWN_PARTS(FINISH)
  EXIT;
}
