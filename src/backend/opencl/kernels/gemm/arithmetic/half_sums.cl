// As plain_sums.cl, in half precision. A half takes at most 16 terms, and then joins a float.

typedef struct {
  float4 sums[ITEM_ROWS][ITEM_VECTORS];
  half4 recent[ITEM_ROWS][ITEM_VECTORS];
} OWN(Tile);

// Intel's compiler does not fuse a product and a sum of halves by itself.
INLINE void OWN(multiply)(const half4 lhs[ITEM_ROWS], half4 rhs[4][ITEM_VECTORS], OWN(Tile)* tile) {
#define MULTIPLY_STEP(d) \
  FOR_SUMS(i, j) tile->recent[i][j] = fma((half4)(lhs[i].s##d), rhs[d][j], tile->recent[i][j]);
  MULTIPLY_STEP(0) MULTIPLY_STEP(1) MULTIPLY_STEP(2) MULTIPLY_STEP(3)
}

INLINE void OWN(after_terms)(OWN(Tile)* tile, const int count) {
  if (REMAINDER(count, 16) != 0) return;
  FOR_SUMS(i, j) {
    tile->sums[i][j] += convert_float4(tile->recent[i][j]);
    tile->recent[i][j] = (half4)(0);
  }
}

// A half that has overflowed leaves an infinity or a NaN, and then the work-item starts again.
INLINE void OWN(conclude)(PARAMETERS, const Share share, OWN(Tile)* tile) {
  OWN(after_terms)(tile, 0);
  float4 all = (float4)(0);
  FOR_SUMS(i, j) all += tile->sums[i][j];
  if (isfinite(TOTAL(all))) return;
#pragma unroll 1
  for (int at = 0; at < ITEM_ROWS * ITEM_VECTORS; ++at) {
    const int row = at / ITEM_VECTORS * ITEMS_DOWN + share.down;
    const int column = 4 * (at % ITEM_VECTORS * ITEMS_ACROSS + share.across);
    const float4 exact =
        OWN(exact_sums)(ARGUMENTS, share, row, column, share.local_split, LOCAL_SPLIT_K);
    FOR_SUMS(i, j) tile->sums[i][j] = at == i * ITEM_VECTORS + j ? exact : tile->sums[i][j];
  }
}
