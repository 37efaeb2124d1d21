// The arithmetic of gemm.cl in the type of its sums.

typedef struct {
  Value4 sums[ITEM_ROWS][ITEM_VECTORS];
} OWN(Tile);

// Adds four steps of K to every sum.
INLINE void OWN(multiply)(const Operand4 lhs[ITEM_ROWS], Operand4 rhs[4][ITEM_VECTORS],
                          OWN(Tile)* tile) {
  FOR_SUMS(i, j) tile->sums[i][j] += lhs[i].s0 * rhs[0][j];
  FOR_SUMS(i, j) tile->sums[i][j] += lhs[i].s1 * rhs[1][j];
  FOR_SUMS(i, j) tile->sums[i][j] += lhs[i].s2 * rhs[2][j];
  FOR_SUMS(i, j) tile->sums[i][j] += lhs[i].s3 * rhs[3][j];
}

// Comes with the number of terms so far, at least whenever narrow sums must join wide ones.
INLINE void OWN(after_terms)(OWN(Tile)* tile, const int count) {}

// Makes `sums` the work-item's whole share.
INLINE void OWN(conclude)(PARAMETERS, const Share share, OWN(Tile)* tile) {}
