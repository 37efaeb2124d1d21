// Attention for many queries, of halves or of split floats. Each warp has 16 rows of its own, and
// all share the keys and values, which come through two stages in local memory.

#define STAGE_KEYS (8 * KEY_TILES)

// Rows are filled up with zeros to whole steps. With one more chunk, eight neighbouring rows lie in
// different banks.
#define KEY_CHUNKS (2 * HEAD_STEPS)
#define VALUE_CHUNKS (8 * SUM_TILES / CHUNK_K)

typedef struct {
  uint4 key_rows[STAGE_KEYS][KEY_CHUNKS + 1];
  uint4 value_rows[STAGE_KEYS][VALUE_CHUNKS + 1];
} OWN(Stage);

#define FETCH_ROWS(rows, source, size, chunks)                                          \
  FOR_SLOTS(iteration, slot, STAGE_KEYS * (chunks)) {                                   \
    const int row = QUOTIENT(slot, chunks);                                             \
    const int chunk = REMAINDER(slot, chunks);                                          \
    const bool exists = first_key + row < me.end_key & CHUNK_K * chunk < (size);        \
    const int at = source##_AT(me.entry, me.group, first_key + row) + CHUNK_K * chunk;  \
    OWN(copy_chunk)(&stage->rows[row][chunk], source + (exists ? at : 0), exists);      \
  }

INLINE void OWN(fetch)(PARAMETERS, const OWN(Rows) me, const int first_key,
                       __local OWN(Stage) * stage) {
  if (first_key < me.end_key) {
    FETCH_ROWS(key_rows, keys, HEAD_SIZE, KEY_CHUNKS)
    FETCH_ROWS(value_rows, values, VALUE_SIZE, VALUE_CHUNKS)
  }
  COMMIT_COPIES();
}

INLINE uint OWN(query_word)(PARAMETERS, const OWN(Rows) me, const int lane, const int at) {
  const int row = queries_AT(me.entry, OWN_HEAD(lane), OWN_QUERY(lane));
  return at < HEAD_SIZE ? *(__global const uint*)(queries + row + at) : 0;
}

INLINE void OWN(score)(PARAMETERS, const OWN(Rows) me, const OWN(Fragment) * query,
                       const int first_key, __local const OWN(Stage) * stage, float4* scores) {
  float4 lows[KEY_TILES];
  FOR(tile, KEY_TILES) scores[tile] = lows[tile] = (float4)(0);
  FOR(step, HEAD_STEPS) FOR(pair, KEY_TILES / 2) {
    const int key = 16 * pair + LANE / 16 * 8 + LANE % 8;
    const OWN(Fragment) both =
        OWN(fragment)(OWN(load_blocks)(&stage->key_rows[key][2 * step + LANE / 8 % 2]));
    ADD_TO_SHORT_SUM(scores[2 * pair], lows[2 * pair], query[step], both, lo);
    ADD_TO_SHORT_SUM(scores[2 * pair + 1], lows[2 * pair + 1], query[step], both, hi);
  }
  FOR(tile, SPLITS_FLOATS * KEY_TILES) scores[tile] += lows[tile];
  FOR(tile, KEY_TILES) scores[tile] = SCALED(scores[tile]);
  const bool has_masks = HAS_BIAS || REACH_BEFORE >= 0 || REACH_AFTER >= 0;
  if (!has_masks && first_key + STAGE_KEYS <= me.end_key) return;
  FOR(tile, KEY_TILES) {
    scores[tile] = OWN(masked)(ARGUMENTS, me, 16 * WARP, first_key + 8 * tile, scores[tile]);
  }
}

#if CHUNK_K == 8

INLINE void OWN(add_values)(__local const OWN(Stage) * stage, const float4* weights, float4* sums) {
  FOR(pair, KEY_TILES / 2) FOR(step, SUM_TILES / 2) {
    const uint4 lhs = HALF_WEIGHTS(weights, pair);
    const uint4 both = OWN(load_transposed_blocks)(
        &stage->value_rows[16 * pair + LANE % 16][2 * step + LANE / 16]);
    sums[2 * step] = OWN(multiply_add)(lhs, both.lo, sums[2 * step]);
    sums[2 * step + 1] = OWN(multiply_add)(lhs, both.hi, sums[2 * step + 1]);
  }
}

#else

// The order of a sum's terms is free, so a lane takes the two keys whose weights it has.
INLINE void OWN(add_values)(__local const OWN(Stage) * stage, const float4* weights, float4* sums) {
  OWN(Fragment) lhs[KEY_TILES];
  FOR(tile, KEY_TILES) lhs[tile] = OWN(fragment)(as_uint4(weights[tile].s0213));
  FOR(step, SUM_TILES / 2) {
    float4 left = 0, low_left = 0, right = 0, low_right = 0;
    FOR(tile, KEY_TILES) {
      __local const uint* first =
          (__local const uint*)stage->value_rows[8 * tile + 2 * MEMBER] + 16 * step + QUAD;
      __local const uint* second = first + 4 * (VALUE_CHUNKS + 1);
      const OWN(Fragment) rhs = OWN(fragment)((uint4)(first[0], second[0], first[8], second[8]));
      ADD_TO_SHORT_SUM(left, low_left, lhs[tile], rhs, lo);
      ADD_TO_SHORT_SUM(right, low_right, lhs[tile], rhs, hi);
    }
    sums[2 * step] += left + low_left;
    sums[2 * step + 1] += right + low_right;
  }
}

#endif

// Four columns of a row, before they are divided by the total.
typedef struct {
  float4 sum;
  float maximum, total;
} OWN(Result);

// The parts of an infinite operand give a NaN. So these are computed again, slowly and in floats.
INLINE OWN(Result) OWN(exact_result)(PARAMETERS, const OWN(Rows) me, const int lane,
                                     const int column) {
  const int query = queries_AT(me.entry, OWN_HEAD(lane), OWN_QUERY(lane));
  OWN(Result) result = {(float4)(0), -FLT_MAX, 0};
#pragma unroll 1
  for (int key = me.first_key; key < me.end_key; ++key) {
    float product = 0;
#pragma unroll 1
    for (int at = 0; at < HEAD_SIZE; ++at) {
      product += LOAD_queries(query + at) * LOAD_keys(keys_AT(me.entry, me.group, key) + at);
    }
    const float score = OWN(with_mask)(ARGUMENTS, me, lane, key, SCALED(product));
    const float maximum = fmax(result.maximum, score);
    const float correction = native_exp(result.maximum - maximum);
    const float weight = native_exp(score - maximum);
    const float4 value = LOAD4_values(values_AT(me.entry, me.group, key) + column);
    result.sum = result.sum * correction + weight * value;
    result.total = result.total * correction + weight;
    result.maximum = maximum;
  }
  return result;
}

INLINE void OWN(store_result)(PARAMETERS, const OWN(Rows) me, const int lane, const int column,
                              const OWN(Result) result) {
#if IS_SPLIT
  const int partial = get_group_id(1) * OUTPUT_ROWS + OWN_OUTPUT_ROW(lane);
  WRITE4_PLAIN(float4, partial_sums + partial * VALUE_SIZE + column, result.sum);
  if (column > 0) return;
  partial_softmax[2 * partial] = result.maximum;
  partial_softmax[2 * partial + 1] = result.total;
#else
  STORE(OWN_OUTPUT_ROW(lane) * VALUE_SIZE + column,
        GIVES_ZEROS(result.total) ? (float4)(0) : result.sum / result.total);
#endif
}

#define COLUMN_OF_TILE(tile) (8 * (tile) + MEMBER / 2 * 4)

// Neighbouring lanes trade halves of their fragments, so that each has four columns of one row.
INLINE void OWN(finish)(PARAMETERS, const OWN(Rows) me, const OWN(Softmax) * softmax) {
  float2 totals = softmax->totals;
  FOR(step, 2) totals += OWN(exchange)(totals, 1 << step);
  const bool is_lower = MEMBER % 2 == 1;
  const int lane = 16 * WARP + QUAD + (is_lower ? 8 : 0);
  OWN(Result) result;
  result.maximum = is_lower ? softmax->maxima.y : softmax->maxima.x;
  result.total = is_lower ? totals.y : totals.x;
  uint spoilt_tiles = 0;
  FOR(tile, SUM_TILES) {
    const float4 own = softmax->sums[tile];
    const float2 other = OWN(exchange)(is_lower ? own.lo : own.hi, 1);
    result.sum = is_lower ? (float4)(other, own.hi) : (float4)(own.lo, other);
    if (!OWN_ROW_EXISTS(lane) || COLUMN_OF_TILE(tile) >= VALUE_SIZE) continue;
    if (SPLITS_FLOATS && !isfinite(TOTAL(result.sum))) {
      spoilt_tiles |= 1u << tile;
    } else {
      OWN(store_result)(ARGUMENTS, me, lane, COLUMN_OF_TILE(tile), result);
    }
  }
#pragma unroll 1
  for (int tile = 0; spoilt_tiles >> tile != 0; ++tile) {
    if ((spoilt_tiles >> tile) % 2 == 0) continue;
    const int column = COLUMN_OF_TILE(tile);
    OWN(store_result)(ARGUMENTS, me, lane, column, OWN(exact_result)(ARGUMENTS, me, lane, column));
  }
}

typedef struct {
  OWN(Stage) stages[2];
} OWN(Locals);

KERNEL {
  DECLARE_LOCALS;
  const OWN(Rows) me = OWN(find_rows)(ARGUMENTS);
  OWN(fetch)(ARGUMENTS, me, me.first_key, &locals->stages[0]);
  OWN(Fragment) query[HEAD_STEPS];
#define QUERY_WORD(part)                                            \
  OWN(query_word)(ARGUMENTS, me, 16 * WARP + QUAD + (part) % 2 * 8, \
                  (2 * step + (part) / 2) * CHUNK_K + MEMBER * (CHUNK_K / 4))
  FOR(step, HEAD_STEPS) query[step] = OWN(fragment)(GATHER4(uint4, QUERY_WORD, 0));

  OWN(Softmax) softmax;
  OWN(start)(&softmax);
  int turn = 0;
#pragma unroll 1
  for (int first_key = me.first_key; first_key < me.end_key; first_key += STAGE_KEYS, turn ^= 1) {
    AWAIT_COPIES(0);
    barrier(CLK_LOCAL_MEM_FENCE);  // Also frees the other stage.
    OWN(fetch)(ARGUMENTS, me, first_key + STAGE_KEYS, &locals->stages[turn ^ 1]);
    float4 scores[KEY_TILES];
    OWN(score)(ARGUMENTS, me, query, first_key, &locals->stages[turn], scores);
    OWN(advance)(&softmax, scores);
    OWN(add_values)(&locals->stages[turn], scores, softmax.sums);
  }
  OWN(finish)(ARGUMENTS, me, &softmax);
  EXIT;
}
