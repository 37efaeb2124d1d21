// For row_product.cl: the weights of narrow_weights.cl, in which neighbours share a column. Each
// reads a unit at a time: UNIT_WORDS words of one block.

#define SHARER_STRIDE 1
#define SHARER REMAINDER(get_local_id(0), SHARERS)
#define FIRST_COLUMN (4 * QUOTIENT(ITEM_INDEX, SHARERS))
#define UNIT_SIZE (UNIT_WORDS * CODES_PER_WORD)
#define MAX_PREFETCHED_UNITS 8
#define OWN_COLUMN(index) min(first_column + (index), COLUMNS - 1)

INLINE void OWN(read_unit)(__global const uint* source, uint* words) {
#if UNIT_WORDS == 4
  const uint4 all = *(__global const uint4*)source;
  words[0] = all.s0;
  words[1] = all.s1;
  words[2] = all.s2;
  words[3] = all.s3;
#else
  FOR(word, UNIT_WORDS) words[word] = source[word];
#endif
}

INLINE float4 OWN(multiply_unit)(PARAMETERS, const Row row, const int unit,
                                 const int first_column) {
  uint words[4][UNIT_WORDS];
  FOR(column, 4) {
    OWN(read_unit)(codes + OWN_COLUMN(column) * COLUMN_WORDS + unit * UNIT_WORDS, words[column]);
  }
#define BLOCK_OF(column) (OWN_COLUMN(column) * BLOCKS + QUOTIENT(unit, BLOCK_SIZE / UNIT_SIZE))
#define SCALE_OF(column) LOAD_scales(BLOCK_OF(column))
#define OFFSET_OF(column) OFFSET(BLOCK_OF(column))
  const float4 scale = GATHER4(float4, SCALE_OF, 0);

#define CODE_OF(column) CODE(words[column][at / CODES_PER_WORD], at % CODES_PER_WORD)
  float4 sums = (float4)(0);
  float total = 0;
  FOR(quad, UNIT_SIZE / 4) {
    const float4 four = OWN(lhs)(ARGUMENTS, row, unit * UNIT_SIZE + 4 * quad);
    const float x[4] = {four.s0, four.s1, four.s2, four.s3};
    FOR(lane, 4) {
      const int at = 4 * quad + lane;
      sums += x[lane] * GATHER4(float4, CODE_OF, 0);
      total += x[lane];
    }
  }
  return HAS_OFFSETS ? sums * scale + total * GATHER4(float4, OFFSET_OF, 0) : sums * scale;
}

INLINE void OWN(prefetch_weights)(PARAMETERS) {
  const int first_column = FIRST_COLUMN;
  FOR(step, PREFETCHES ? MAX_PREFETCHED_UNITS : 0) {
    const int unit = step * SHARERS + SHARER;
    if (unit * UNIT_SIZE >= K_SIZE) break;
    FOR(column, 4) {
      PREFETCH(codes + OWN_COLUMN(column) * COLUMN_WORDS + unit * UNIT_WORDS);
      PREFETCH(scales + BLOCK_OF(column));
    }
  }
}

INLINE float4 OWN(own_sums)(PARAMETERS, const Row row) {
  float4 sums = (float4)(0);
  for (int unit = SHARER; unit * UNIT_SIZE < K_SIZE; unit += SHARERS) {
    sums += OWN(multiply_unit)(ARGUMENTS, row, unit, FIRST_COLUMN);
  }
  return sums;
}
