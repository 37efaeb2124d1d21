// How a work-item of gemm.cl that stages nothing gets its operands: it reads them all itself.

#define KERNEL_ATTRIBUTES
#define ROWS_READ ITEM_ROWS
#define ROW_READ(i) (i)

// For four steps of K. `corners` are those of the ROWS_READ rows.
INLINE void OWN(read_operands)(PARAMETERS, const Share share, const Corner corners[ROWS_READ],
                               const int k, Operand4 lhs[ITEM_ROWS],
                               Operand4 rhs[4][ITEM_VECTORS]) {
  FOR(i, ITEM_ROWS) lhs[i] = OWN(lhs)(ARGUMENTS, corners[i], k);
  FOR(d, 4) FOR(j, ITEM_VECTORS) {
    const int column = share.first_column + 4 * (j * ITEMS_ACROSS + share.across);
    rhs[d][j] = OWN(rhs)(ARGUMENTS, share.batch, k + d, column);
  }
}
