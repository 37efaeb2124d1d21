// As plain_sums.cl, for the words of word_operands.cl. The bytes keep their zero points, which are
// made up for at the end.

#if IS_ARM_ACCUMULATING
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_accumulate_int8 : enable
#elif IS_ARM
#pragma OPENCL EXTENSION cl_arm_integer_dot_product_int8 : enable
#endif

// AMD's compiler finds only some of the plain sums.
#if defined(__AMDGCN__) && defined(__has_builtin)
#define HAS_BUILTIN(name) __has_builtin(name)
#else
#define HAS_BUILTIN(name) 0
#endif

INLINE int OWN(add_dot)(const int sum, const uint lhs, const uint rhs) {
  const char4 a = as_char4(lhs), b = as_char4(rhs);
#if IS_ARM_ACCUMULATING
  return arm_dot_acc(a, b, sum);
#elif IS_ARM
  return sum + arm_dot(a, b);
#elif IS_KHRONOS
  return sum + dot_4x8packed_ss_int(lhs, rhs);
#elif HAS_BUILTIN(__builtin_amdgcn_sudot4)
  return __builtin_amdgcn_sudot4(true, lhs, true, rhs, sum, false);
#elif HAS_BUILTIN(__builtin_amdgcn_sdot4)
  return __builtin_amdgcn_sdot4(lhs, rhs, sum, false);
#else
  return sum + a.s0 * b.s0 + a.s1 * b.s1 + a.s2 * b.s2 + a.s3 * b.s3;
#endif
}

INLINE int4 OWN(add_dots)(const int4 sums, const uint lhs, const uint4 rhs) {
  return (int4)(OWN(add_dot)(sums.s0, lhs, rhs.s0), OWN(add_dot)(sums.s1, lhs, rhs.s1),
                OWN(add_dot)(sums.s2, lhs, rhs.s2), OWN(add_dot)(sums.s3, lhs, rhs.s3));
}

typedef struct {
  int4 sums[ITEM_ROWS][ITEM_VECTORS];
  int row_sums[ITEM_ROWS];  // Needed only if the weights have zero points.
} OWN(Tile);

// A compiler that can see the ones adds the bytes one by one. The grid's second axis has one group.
#define ONES (0x01010101u * (uint)get_num_groups(1))

INLINE void OWN(multiply)(const uint4 lhs[ITEM_ROWS], uint4 rhs[4][ITEM_VECTORS], OWN(Tile)* tile) {
#define MULTIPLY_STEP(d)                                                                       \
  FOR_SUMS(i, j) tile->sums[i][j] = OWN(add_dots)(tile->sums[i][j], lhs[i].s##d, rhs[d][j]);   \
  FOR(i, ITEM_ROWS * HAS_WEIGHTS_ZEROS) {                                                      \
    tile->row_sums[i] = OWN(add_dot)(tile->row_sums[i], lhs[i].s##d, ONES);                    \
  }
  MULTIPLY_STEP(0) MULTIPLY_STEP(1) MULTIPLY_STEP(2) MULTIPLY_STEP(3)
}

INLINE void OWN(after_terms)(OWN(Tile)* tile, const int count) {}

// The sum of (a - za) (w - zw) is that of a w, less zw times that of a, less za times that of
// (w - zw). Only one of the workers that share a sum takes off the last.
INLINE void OWN(conclude)(PARAMETERS, const Share share, OWN(Tile)* tile) {
  const int zero = share.split == 0 && share.local_split == 0 ? INPUT_ZERO : 0;
  FOR(j, ITEM_VECTORS) {
    const int column = share.first_column + 4 * (j * ITEMS_ACROSS + share.across);
#define WEIGHTS_ZERO(column) \
  (char)(LOAD_weights_zeros(share.batch * GROUP_COLUMNS + min(column, COLUMNS - 1)) ^ WEIGHTS_FLIP)
    const int4 zeros = HAS_WEIGHTS_ZEROS ? GATHER4(int4, WEIGHTS_ZERO, column) : (int4)(0);
    const int4 column_sums = as_int4(OWN(weights_at)(ARGUMENTS, share.batch, K_WORDS, column));
    const int4 shared = zero * (column_sums - K_SIZE * zeros);
    FOR(i, ITEM_ROWS) tile->sums[i][j] -= shared + tile->row_sums[i] * zeros;
  }
}
