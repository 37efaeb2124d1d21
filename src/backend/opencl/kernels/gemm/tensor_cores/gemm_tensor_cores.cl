// A batch of matrix products on tensor cores. Its workers are warps, which work in blocks of 16 by
// 16 sums. While one stage of operands is multiplied, the next ones are on their way.

#define BLOCKS_DOWN (ITEM_ROWS / 16)
#define BLOCKS_ACROSS (ITEM_COLUMNS / 16)

// A lane's part of a warp's sums: for each block, its left half and its right half.
typedef struct {
  Value4 blocks[BLOCKS_DOWN][BLOCKS_ACROSS][2];
  // The zero points are taken off at the end. That needs the sums of the operands themselves.
  Value4 rows[BLOCKS_DOWN];
  Value4 columns[BLOCKS_ACROSS][2];
} OWN(Sums);

// Adds two chunks of K to every sum.
INLINE void OWN(multiply)(const Share share, __local const uint4* stage, const int chunk,
                          OWN(Sums) * sums) {
  const int lane = get_local_id(0) % 32;
  const uint kOnes = 0x01010101u;
  OWN(Fragment) rhs[BLOCKS_ACROSS];
  FOR(j, BLOCKS_ACROSS) {
    const int line = TILE_ROWS + share.across * ITEM_COLUMNS + 16 * j + lane / 16 * 8 + lane % 8;
    rhs[j] = OWN(fragment)(OWN(load_blocks)(stage + CHUNK_AT(line, chunk + lane / 8 % 2)));
    if (!IS_INTEGER) continue;
    sums->columns[j][0] = OWN(multiply_add)((uint4)(kOnes), rhs[j].high.lo, sums->columns[j][0]);
    sums->columns[j][1] = OWN(multiply_add)((uint4)(kOnes), rhs[j].high.hi, sums->columns[j][1]);
  }
  FOR(i, BLOCKS_DOWN) {
    const int line = share.down * ITEM_ROWS + 16 * i + lane % 16;
    const OWN(Fragment) lhs =
        OWN(fragment)(OWN(load_blocks)(stage + CHUNK_AT(line, chunk + lane / 16)));
    if (IS_INTEGER) sums->rows[i] = OWN(multiply_add)(lhs.high, (uint2)(kOnes), sums->rows[i]);
    FOR(j, BLOCKS_ACROSS) {
      ADD_PRODUCT(sums->blocks[i][j][0], lhs, rhs[j], lo);
      ADD_PRODUCT(sums->blocks[i][j][1], lhs, rhs[j], hi);
    }
  }
}

// A lane's four neighbouring sums in the upper or lower eight rows of a block.
INLINE Value4 OWN(result)(PARAMETERS, const Share share, const OWN(Sums) * sums, const int i,
                          const int j, const bool is_lower, const int column) {
  const Value4 first = sums->blocks[i][j][0];
  const Value4 second = sums->blocks[i][j][1];
  Value4 result = is_lower ? (Value4)(first.hi, second.hi) : (Value4)(first.lo, second.lo);
#if IS_INTEGER
  const int batch = share.batch;
  const int row_sum = is_lower ? sums->rows[i].s2 : sums->rows[i].s0;
  // In unsigned numbers, since only the total is sure to fit.
  const uint4 of_input = as_uint4((int4)(sums->columns[j][0].lo, sums->columns[j][1].lo));
  const uint4 of_weights = as_uint4(GATHER4(int4, WEIGHTS_ZERO, share.first_column + column));
  result = as_int4(as_uint4(result) - (uint)INPUT_ZERO * of_input -
                   of_weights * (uint)(row_sum - SPLIT_SIZE / LOCAL_SPLIT_K * INPUT_ZERO));
#endif
  return result;
}

INLINE void OWN(store_result)(PARAMETERS, const Share share, const int row, const int column,
                              Value4 total) {
#if SPLITS_FLOATS
  // The parts of an infinite operand give a NaN, where it would itself give an infinity.
  if (!isfinite(TOTAL(total))) total = OWN(exact_sums)(ARGUMENTS, share, row, column, 0, 1);
#endif
  OWN(store_sums)(ARGUMENTS, share, row, column, total);
}

#if STORES_DIRECTLY

INLINE void OWN(finish)(PARAMETERS, const Share share, const OWN(Sums) * sums,
                        __local Value4* memory) {
  const int lane = get_local_id(0) % 32;
  FOR(i, BLOCKS_DOWN) FOR(is_lower, 2) FOR(j, BLOCKS_ACROSS) {
    const int row = share.down * ITEM_ROWS + 16 * i + 8 * is_lower + lane / 4;
    const int column = share.across * ITEM_COLUMNS + 16 * j + 4 * (lane % 4);
    const Value4 total = OWN(result)(ARGUMENTS, share, sums, i, j, is_lower, column);
    OWN(store_result)(ARGUMENTS, share, row, column, total);
  }
}

#else

// The sums go through local memory, a band of rows at a time. So the local splits are added,
// neighbours store neighbours, and the epilogue's code stands only once.
#define BANDS (LOCAL_SPLIT_K * TILE_ROWS * TILE_COLUMNS / 4 > STAGES * STAGE_CHUNKS ? 2 : 1)
#define BAND_ITEM_ROWS (ITEM_ROWS / BANDS)
#define BAND_VECTORS (TILE_ROWS / BANDS * TILE_VECTORS)
#define VECTOR_AT(line, vector) ((line) * TILE_VECTORS + ((vector) ^ (line) % 2 * 4 % TILE_VECTORS))

INLINE void OWN(finish)(PARAMETERS, const Share share, const OWN(Sums) * sums,
                        __local Value4* memory) {
  const int lane = get_local_id(0) % 32;
  FOR(band, BANDS) {
    barrier(CLK_LOCAL_MEM_FENCE);
    FOR(i, BLOCKS_DOWN / BANDS) FOR(is_lower, 2) FOR(j, BLOCKS_ACROSS) {
      const int line = share.down * BAND_ITEM_ROWS + 16 * i + 8 * is_lower + lane / 4;
      const int column = share.across * ITEM_COLUMNS + 16 * j + 4 * (lane % 4);
      memory[share.local_split * BAND_VECTORS + VECTOR_AT(line, column / 4)] =
          OWN(result)(ARGUMENTS, share, sums, band * BLOCKS_DOWN / BANDS + i, j, is_lower, column);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
#pragma unroll 2
    for (int slot = get_local_id(0); slot < BAND_VECTORS; slot += WORK_ITEMS) {
      const int line = QUOTIENT(slot, TILE_VECTORS);
      const int vector = REMAINDER(slot, TILE_VECTORS);
      Value4 total = (Value4)(0);
      FOR(split, LOCAL_SPLIT_K) total += memory[split * BAND_VECTORS + VECTOR_AT(line, vector)];
      const int row =
          line / BAND_ITEM_ROWS * ITEM_ROWS + band * BAND_ITEM_ROWS + line % BAND_ITEM_ROWS;
      OWN(store_result)(ARGUMENTS, share, row, 4 * vector, total);
    }
  }
}

#endif

typedef struct {
  uint4 memory[STAGES * STAGE_CHUNKS];
} OWN(Locals);

KERNEL {
  DECLARE_LOCALS;
  const Share share = OWN(find_share)(ARGUMENTS, get_local_id(0) / 32);
  Corner corners[LHS_LOADS];
  FOR_SLOTS(load, slot, TILE_ROWS * CHUNKS) {
    const int row = share.first_row + QUOTIENT(slot, CHUNKS);
    corners[load] = OWN(row_corner)(ARGUMENTS, share.batch, row);
  }
  OWN(Sums) sums;
  FOR(i, BLOCKS_DOWN) FOR(j, BLOCKS_ACROSS) FOR(side, 2) {
    sums.blocks[i][j][side] = sums.rows[i] = sums.columns[j][side] = (Value4)(0);
  }

#pragma unroll 1
  for (int step = 1 - STAGES; step * STAGE_K < SPLIT_SIZE; ++step) {
    if (step >= 0) {
      AWAIT_COPIES(STAGES - 2);
      barrier(CLK_LOCAL_MEM_FENCE);  // Also frees the stage of the step before.
    }
    OWN(fetch)(ARGUMENTS, share, corners, locals->memory, step + STAGES - 1);
    if (step < 0) continue;
    __local const uint4* stage = locals->memory + REMAINDER(step, STAGES) * STAGE_CHUNKS;
    FOR(iteration, CHUNKS / 2 / LOCAL_SPLIT_K) {
      OWN(multiply)(share, stage, 2 * (iteration * LOCAL_SPLIT_K + share.local_split), &sums);
    }
  }
  OWN(finish)(ARGUMENTS, share, &sums, (__local Value4*)locals->memory);
  EXIT;
}
