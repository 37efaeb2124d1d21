// Bringing the operands of gemm_tensor_cores.cl into local memory. A stage there has CHUNKS chunks
// of each of the tile's rows, and then of its columns.

#define STAGE_K (CHUNKS * CHUNK_K)
#define STAGE_CHUNKS ((TILE_ROWS + TILE_COLUMNS) * CHUNKS)
#define LHS_LOADS ((TILE_ROWS * CHUNKS + WORK_ITEMS - 1) / WORK_ITEMS)

// The same chunk of eight neighbouring lines falls into eight different groups of banks.
#define CHUNK_AT(line, chunk) \
  ((line) * CHUNKS + ((chunk) ^ (CHUNKS == 4 ? (line) >> 1 & 3 : (line) & 7)))

// Each block's columns are staged in an order that leaves every lane with four neighbours.
#define STAGED_COLUMN(line) ((line) & ~15 | ((line) & 6) << 1 | ((line) & 8) >> 2 | (line) & 1)

// Where tiles fill the matrix, a compiler that knows its size drops the test.
#define IS_WITHIN(position, size, tile) ((size) % (tile) == 0 | (position) < (size))

#if IS_INTEGER
#define INPUT_ZERO ((int)LOAD_input_zero(0))
#endif

INLINE void OWN(fetch_lhs)(PARAMETERS, __local uint4* target, const Corner corner, const int k,
                            const bool is_row) {
#if LHS_IS_CHUNKS
  int offset;
  const bool is_inside = OWN(locate_lhs)(ARGUMENTS, corner, k, &offset) & is_row;
#if IS_INTEGER
  if (!is_inside) {
    *target = (uint4)((INPUT_ZERO & 0xff) * 0x01010101u);
    return;
  }
#endif
  OWN(copy_chunk)(target, input + (is_inside ? offset : 0), is_inside);
#else
  FOR(part, CHUNK_K / 4) {
    const Value4 four = OWN(lhs)(ARGUMENTS, corner, k + 4 * part);
#if IS_INTEGER
    ((__local uchar4*)target)[part] = convert_uchar4((four + INPUT_ZERO) & 0xff);
#elif CHUNK_K == 8
    ((__local uint2*)target)[part] = pack_halves(AS_HALVES(four));
#else
    *target = as_uint4(four);
#endif
  }
#endif
}

#if RHS_IS_CHUNKS

INLINE void OWN(fetch_rhs)(PARAMETERS, const Share share, __local uint4* stage, const int first_k) {
  const int chunk = get_local_id(0) % CHUNKS;
  const int k = first_k + chunk * CHUNK_K;
  const int batch = share.batch;
  FOR_SLOTS(load, slot, TILE_COLUMNS * CHUNKS) {
    const int line = QUOTIENT(slot, CHUNKS);
    const int column = share.first_column + (STAGED_COLUMN(line));
    const bool exists = IS_WITHIN_K(k) & IS_WITHIN(column, COLUMNS, TILE_COLUMNS);
    const int offset = exists ? WEIGHTS_BATCH(batch) + column * WEIGHTS_COLUMN_STRIDE + k : 0;
    OWN(copy_chunk)(stage + CHUNK_AT(TILE_ROWS + line, chunk), weights + offset, exists);
  }
}

#else

#if CHUNK_K == 8
#define HALVES_OF(x, d, lane) \
  pack_halves(AS_HALVES((float4)(x[d].lane, x[d + 1].lane, x[d + 2].lane, x[d + 3].lane)))
#define CHUNK_OF(x, lane) (uint4)(HALVES_OF(x, 0, lane), HALVES_OF(x, 4, lane))
#else
#define CHUNK_OF(x, lane) as_uint4((float4)(x[0].lane, x[1].lane, x[2].lane, x[3].lane))
#endif

// A work-item reads four columns as they are stored, and turns them into a chunk of each.
INLINE void OWN(fetch_rhs)(PARAMETERS, const Share share, __local uint4* stage, const int first_k) {
  FOR_SLOTS(load, slot, TILE_VECTORS * CHUNKS) {
    const int column = 4 * REMAINDER(slot, TILE_VECTORS);
    const int chunk = QUOTIENT(slot, TILE_VECTORS);
    const int k = first_k + chunk * CHUNK_K;
    float4 x[CHUNK_K];
    FOR(d, CHUNK_K) x[d] = OWN(rhs)(ARGUMENTS, share.batch, k + d, share.first_column + column);
    const int line = TILE_ROWS + (column & ~15 | column >> 1 & 6);
    stage[CHUNK_AT(line, chunk)] = CHUNK_OF(x, s0);
    stage[CHUNK_AT(line + 1, chunk)] = CHUNK_OF(x, s1);
    stage[CHUNK_AT(line + 8, chunk)] = CHUNK_OF(x, s2);
    stage[CHUNK_AT(line + 9, chunk)] = CHUNK_OF(x, s3);
  }
}

#endif

// Nothing is read for rows and columns that do not exist. Reading the last one again would be
// simpler, but requests for one address are served one after another.
INLINE void OWN(fetch)(PARAMETERS, const Share share, const Corner corners[LHS_LOADS],
                       __local uint4* memory, const int step) {
  if (step * STAGE_K < SPLIT_SIZE) {
    __local uint4* stage = memory + REMAINDER(step, STAGES) * STAGE_CHUNKS;
    const int chunk = get_local_id(0) % CHUNKS;
    const int k = share.first_k + step * STAGE_K;
    OWN(fetch_rhs)(ARGUMENTS, share, stage, k);
    FOR_SLOTS(load, slot, TILE_ROWS * CHUNKS) {
      const int line = QUOTIENT(slot, CHUNKS);
      OWN(fetch_lhs)(ARGUMENTS, stage + CHUNK_AT(line, chunk), corners[load], k + chunk * CHUNK_K,
                     IS_WITHIN(share.first_row + line, ROWS, TILE_ROWS));
    }
  }
  COMMIT_COPIES();
}
