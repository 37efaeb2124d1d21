// As plain_sums.cl, for 8-bit operands that are read as floats, where those multiply sooner than
// integers. A product is below 2^16, so a float sums 256 of them exactly, and then joins an int.

#define EXACT_TERMS 256

typedef struct {
  int4 sums[ITEM_ROWS][ITEM_VECTORS];
  float4 recent[ITEM_ROWS][ITEM_VECTORS];
} OWN(Tile);

INLINE void OWN(multiply)(const float4 lhs[ITEM_ROWS], float4 rhs[4][ITEM_VECTORS],
                          OWN(Tile)* tile) {
#define MULTIPLY_STEP(d) FOR_SUMS(i, j) tile->recent[i][j] += lhs[i].s##d * rhs[d][j];
  MULTIPLY_STEP(0) MULTIPLY_STEP(1) MULTIPLY_STEP(2) MULTIPLY_STEP(3)
}

INLINE void OWN(join_sums)(OWN(Tile)* tile) {
  FOR_SUMS(i, j) {
    tile->sums[i][j] += convert_int4(tile->recent[i][j]);
    tile->recent[i][j] = (float4)(0);
  }
}

INLINE void OWN(after_terms)(OWN(Tile)* tile, const int count) {
  if (REMAINDER(count, EXACT_TERMS) == 0) OWN(join_sums)(tile);
}

INLINE void OWN(conclude)(PARAMETERS, const Share share, OWN(Tile)* tile) { OWN(join_sums)(tile); }
