// A batch of matrix products, whose workers are work-items. Their rows and their vectors of columns
// are interleaved, so that neighbours read and write neighbouring addresses. One of the files in
// arithmetic/ says what the operands are, and how a Tile of sums takes them in.

#if STAGED_K == 0

#if UNROLLS_K
#define UNROLL_K UNROLL
#else
#define UNROLL_K _Pragma("unroll 1")
#endif

INLINE void OWN(accumulate_step)(PARAMETERS, const Share share, const Corner corners[ROWS_READ],
                                 const int iteration, OWN(Tile)* tile) {
  const int k = share.first_k + 4 * (iteration * LOCAL_SPLIT_K + share.local_split);
  Operand4 lhs[ITEM_ROWS];
  Operand4 rhs[4][ITEM_VECTORS];
  OWN(read_operands)(ARGUMENTS, share, corners, k, lhs, rhs);
  OWN(multiply)(lhs, rhs, tile);
}

// The operands come straight from memory, and the caches do the sharing.
INLINE void OWN(accumulate)(PARAMETERS, const Share share, __local Operand4* memory,
                            OWN(Tile)* tile) {
  Corner corners[ROWS_READ];
  FOR(i, ROWS_READ) {
    const int row = share.first_row + ROW_READ(i) * ITEMS_DOWN + share.down;
    corners[i] = OWN(row_corner)(ARGUMENTS, share.batch, row);
  }
  // Two iterations at a time, by hand. Asked to do that with an odd count, PoCL compiles for
  // minutes.
  const int iterations = (SPLIT_SIZE + 4 * LOCAL_SPLIT_K - 1) / (4 * LOCAL_SPLIT_K);
  const int pairs = iterations / 2;
  // What does not change through a run of pairs stays out of the inner loop.
  const int run = RUN_PAIRS > 0 ? RUN_PAIRS : max(pairs, 1);
  UNROLL_K for (int first = 0; first < pairs; first += run) {
#if HOLDS_TAPS
    const int k = K_IN_OPERAND * (share.first_k + 8 * LOCAL_SPLIT_K * first);
    FOR(i, ROWS_READ) corners[i].tap = QUOTIENT(k, CHANNELS);
#endif
    const int count = pairs % run == 0 ? run : min(run, pairs - first);
    UNROLL_K for (int pair = 0; pair < count; ++pair) {
      FOR(i, 2) OWN(accumulate_step)(ARGUMENTS, share, corners, 2 * (first + pair) + i, tile);
    }
    OWN(after_terms)(tile, 8 * (first + count));
  }
  if (iterations % 2 == 1) OWN(accumulate_step)(ARGUMENTS, share, corners, iterations - 1, tile);
}

#else

#define K_VECTORS (STAGED_K / 4)
// One vector of padding puts neighbouring rows into different banks.
#define LHS_PITCH (K_VECTORS + 1)
#define LHS_VECTORS (TILE_ROWS * K_VECTORS)
#define RHS_VECTORS (STAGED_K * TILE_VECTORS)
#define LHS_LOADS ((LHS_VECTORS + WORK_ITEMS - 1) / WORK_ITEMS)
#define RHS_LOADS ((RHS_VECTORS + WORK_ITEMS - 1) / WORK_ITEMS)

INLINE void OWN(fetch)(PARAMETERS, const Share share, const Corner corners[LHS_LOADS],
                       const int k, Operand4 lhs[LHS_LOADS], Operand4 rhs[RHS_LOADS]) {
  FOR_SLOTS(load, slot, LHS_VECTORS) {
    lhs[load] = OWN(lhs)(ARGUMENTS, corners[load], k + 4 * REMAINDER(slot, K_VECTORS));
  }
  FOR_SLOTS(load, slot, RHS_VECTORS) {
    rhs[load] = OWN(rhs)(ARGUMENTS, share.batch, k + QUOTIENT(slot, TILE_VECTORS),
                             share.first_column + 4 * REMAINDER(slot, TILE_VECTORS));
  }
}

// The group brings a block of each operand into local memory, and fetches the next into registers
// while it multiplies that one.
INLINE void OWN(accumulate)(PARAMETERS, const Share share, __local Operand4* memory,
                            OWN(Tile)* tile) {
  __local Operand4* lhs_block = memory;
  __local Operand4* rhs_block = memory + TILE_ROWS * LHS_PITCH;
  Corner corners[LHS_LOADS];
  FOR_SLOTS(load, slot, LHS_VECTORS) {
    const int row = share.first_row + QUOTIENT(slot, K_VECTORS);
    corners[load] = OWN(row_corner)(ARGUMENTS, share.batch, row);
  }
  Operand4 next_lhs[LHS_LOADS];
  Operand4 next_rhs[RHS_LOADS];
  OWN(fetch)(ARGUMENTS, share, corners, share.first_k, next_lhs, next_rhs);

#pragma unroll 1
  for (int step = 0; step < SPLIT_SIZE; step += STAGED_K) {
    FOR_SLOTS(load, slot, LHS_VECTORS) {
      lhs_block[slot + QUOTIENT(slot, K_VECTORS)] = next_lhs[load];
    }
    FOR_SLOTS(load, slot, RHS_VECTORS) rhs_block[slot] = next_rhs[load];
    barrier(CLK_LOCAL_MEM_FENCE);

    if (step + STAGED_K < SPLIT_SIZE) {
      const int k = share.first_k + step + STAGED_K;
      OWN(fetch)(ARGUMENTS, share, corners, k, next_lhs, next_rhs);
    }
    // Compilers move the reads of an unrolled loop ahead, even if they then run out of registers.
#if HAS_FEW_REGISTERS
#pragma unroll 1
#else
    UNROLL
#endif
    for (int iteration = 0; iteration < K_VECTORS / LOCAL_SPLIT_K; ++iteration) {
      const int vector = iteration * LOCAL_SPLIT_K + share.local_split;
      Operand4 lhs[ITEM_ROWS];
      Operand4 rhs[4][ITEM_VECTORS];
      FOR(i, ITEM_ROWS) lhs[i] = lhs_block[(i * ITEMS_DOWN + share.down) * LHS_PITCH + vector];
      FOR(d, 4) FOR(j, ITEM_VECTORS) {
        rhs[d][j] =
            rhs_block[(4 * vector + d) * TILE_VECTORS + j * ITEMS_ACROSS + share.across];
      }
      OWN(multiply)(lhs, rhs, tile);
    }
    OWN(after_terms)(tile, QUOTIENT(step + STAGED_K, LOCAL_SPLIT_K));
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}

#endif

#define STORE_SUMS(row, vector, sums) OWN(store_sums)(ARGUMENTS, share, row, 4 * (vector), sums)

#if LOCAL_SPLIT_K == 1

INLINE void OWN(finish)(PARAMETERS, const Share share, __local Value4* memory,
                        Value4 sums[ITEM_ROWS][ITEM_VECTORS]) {
  FOR(i, ITEM_ROWS) FOR(j, ITEM_VECTORS) {
    STORE_SUMS(i * ITEMS_DOWN + share.down, j * ITEMS_ACROSS + share.across, sums[i][j]);
  }
}

#else

#define BAND_ITEM_ROWS (ITEM_ROWS < 4 ? ITEM_ROWS : 4)
#define BAND_VECTORS (BAND_ITEM_ROWS * ITEMS_DOWN * TILE_VECTORS)

// Adds the sums of the local splits, in a fixed order, for one band of the tile's rows after
// another.
INLINE void OWN(finish)(PARAMETERS, const Share share, __local Value4* memory,
                        Value4 sums[ITEM_ROWS][ITEM_VECTORS]) {
  FOR(band, ITEM_ROWS / BAND_ITEM_ROWS) {
    if (band > 0) barrier(CLK_LOCAL_MEM_FENCE);
    FOR(i, BAND_ITEM_ROWS) FOR(j, ITEM_VECTORS) {
      const int slot =
          (i * ITEMS_DOWN + share.down) * TILE_VECTORS + j * ITEMS_ACROSS + share.across;
      memory[share.local_split * BAND_VECTORS + slot] = sums[band * BAND_ITEM_ROWS + i][j];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR_SLOTS(iteration, slot, BAND_VECTORS) {
      Value4 total = memory[slot];
      FOR(local_split, LOCAL_SPLIT_K - 1) total += memory[(local_split + 1) * BAND_VECTORS + slot];
      const int row = band * BAND_ITEM_ROWS * ITEMS_DOWN + QUOTIENT(slot, TILE_VECTORS);
      STORE_SUMS(row, REMAINDER(slot, TILE_VECTORS), total);
    }
  }
}

#endif

typedef struct {
  Value4 memory[LOCAL_VECTORS];
} OWN(Locals);

KERNEL_ATTRIBUTES KERNEL {
  DECLARE_LOCALS;
  Share share = OWN(find_share)(ARGUMENTS, get_local_id(0));
  // Not all compilers see this, and with it that k is the same for all work-items.
  if (HAS_FEW_REGISTERS && LOCAL_SPLIT_K == 1) share.local_split = 0;
  OWN(Tile) tile = {0};
  OWN(accumulate)(ARGUMENTS, share, (__local Operand4*)locals->memory, &tile);
  OWN(conclude)(ARGUMENTS, share, &tile);
  OWN(finish)(ARGUMENTS, share, locals->memory, tile.sums);
  EXIT;
}
