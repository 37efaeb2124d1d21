// In place of own_operands.cl: what all work-items of a subgroup need, each reads a part of, and
// the others take that from its registers. Intel's multiply-adds do so at no cost.

#define KERNEL_ATTRIBUTES __attribute__((intel_reqd_sub_group_size(SUBGROUP_SIZE)))
#define FROM_LANE(x, lane)                                                     \
  (Operand4)(sub_group_broadcast(x.s0, lane), sub_group_broadcast(x.s1, lane), \
             sub_group_broadcast(x.s2, lane), sub_group_broadcast(x.s3, lane))

#if ITEMS_ACROSS == SUBGROUP_SIZE

// The subgroup lies across the tile, and has as many rows as work-items.
#define ROWS_READ 1
#define ROW_READ(i) share.across

INLINE void OWN(read_operands)(PARAMETERS, const Share share, const Corner corners[ROWS_READ],
                               const int k, Operand4 lhs[ITEM_ROWS],
                               Operand4 rhs[4][ITEM_VECTORS]) {
  const Operand4 own = OWN(lhs)(ARGUMENTS, corners[0], k);
  FOR(d, 4) FOR(j, ITEM_VECTORS) {
    const int column = share.first_column + 4 * (j * ITEMS_ACROSS + share.across);
    rhs[d][j] = OWN(rhs)(ARGUMENTS, share.batch, k + d, column);
  }
  FOR(i, ITEM_ROWS) lhs[i] = FROM_LANE(own, i);
}

#else

// It lies down the tile, of which each work-item has all columns.
#define ROWS_READ ITEM_ROWS
#define ROW_READ(i) (i)
#define STEPS_AT_ONCE (SUBGROUP_SIZE / ITEM_VECTORS)

INLINE void OWN(read_operands)(PARAMETERS, const Share share, const Corner corners[ROWS_READ],
                               const int k, Operand4 lhs[ITEM_ROWS],
                               Operand4 rhs[4][ITEM_VECTORS]) {
  FOR(i, ITEM_ROWS) lhs[i] = OWN(lhs)(ARGUMENTS, corners[i], k);
  const int step = QUOTIENT(get_sub_group_local_id(), ITEM_VECTORS);
  const int column = share.first_column + 4 * REMAINDER(get_sub_group_local_id(), ITEM_VECTORS);
  FOR(read, 4 / STEPS_AT_ONCE) {
    const Operand4 own = OWN(rhs)(ARGUMENTS, share.batch, k + read * STEPS_AT_ONCE + step, column);
    FOR(d, STEPS_AT_ONCE) FOR(j, ITEM_VECTORS) {
      rhs[read * STEPS_AT_ONCE + d][j] = FROM_LANE(own, d * ITEM_VECTORS + j);
    }
  }
}

#endif
