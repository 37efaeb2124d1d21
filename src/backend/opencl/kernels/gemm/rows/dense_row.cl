// For row_product.cl: the weights of gemm_rhs.cl, in which neighbours take neighbouring columns.

#define SHARERS LOCAL_SPLIT_K
#define SHARER_STRIDE (WORK_ITEMS / SHARERS)
#define SHARER QUOTIENT(get_local_id(0), SHARER_STRIDE)
#define FIRST_COLUMN (4 * (GROUP_INDEX * SHARER_STRIDE + REMAINDER(get_local_id(0), SHARER_STRIDE)))

// These reads do not wait for each other.
INLINE void OWN(prefetch_weights)(PARAMETERS) {}

INLINE float4 OWN(own_sums)(PARAMETERS, const Row row) {
  float4 sums = (float4)(0);
  for (int step = 0; step < SPLIT_SIZE; step += 4 * SHARERS) {
    const int k = step + 4 * SHARER;
    const float4 x = OWN(lhs)(ARGUMENTS, row, k);
#define RHS_AT(d) OWN(rhs)(ARGUMENTS, 0, k + d, FIRST_COLUMN)
    sums += x.s0 * RHS_AT(0) + x.s1 * RHS_AT(1) + x.s2 * RHS_AT(2) + x.s3 * RHS_AT(3);
  }
  return sums;
}
