// Attention of halves for many queries. Each warp has 16 rows of its own, and all share the keys
// and values, which come through two stages in local memory.

#define STAGE_KEYS (8 * KEY_TILES)

// Rows are filled up with zeros to whole steps. With one more chunk, eight neighbouring rows lie in
// different banks.
#define KEY_CHUNKS (2 * HEAD_STEPS)
#define VALUE_CHUNKS SUM_TILES

typedef struct {
  uint4 key_rows[STAGE_KEYS][KEY_CHUNKS + 1];
  uint4 value_rows[STAGE_KEYS][VALUE_CHUNKS + 1];
} OWN(Stage);

#define FETCH_ROWS(rows, source, size, chunks)                                          \
  FOR_SLOTS(iteration, slot, STAGE_KEYS * (chunks)) {                                   \
    const int row = QUOTIENT(slot, chunks);                                             \
    const int chunk = REMAINDER(slot, chunks);                                          \
    const bool exists = first_key + row < me.end_key & 8 * chunk < (size);              \
    const int at = source##_AT(me.entry, me.group, first_key + row) + 8 * chunk;        \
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

INLINE uint OWN(query_pair)(PARAMETERS, const OWN(Rows) me, const int lane, const int at) {
  const int row = queries_AT(me.entry, OWN_HEAD(lane), OWN_QUERY(lane));
  return at < HEAD_SIZE ? *(__global const uint*)(queries + row + at) : 0;
}

INLINE void OWN(score)(PARAMETERS, const OWN(Rows) me, const uint4* query, const int first_key,
                       __local const OWN(Stage) * stage, float4* scores) {
  FOR(tile, KEY_TILES) scores[tile] = (float4)(0);
  FOR(step, HEAD_STEPS) FOR(pair, KEY_TILES / 2) {
    const int key = 16 * pair + LANE / 16 * 8 + LANE % 8;
    const uint4 both = OWN(load_blocks)(&stage->key_rows[key][2 * step + LANE / 8 % 2]);
    scores[2 * pair] = OWN(multiply_add)(query[step], both.lo, scores[2 * pair]);
    scores[2 * pair + 1] = OWN(multiply_add)(query[step], both.hi, scores[2 * pair + 1]);
  }
  FOR(tile, KEY_TILES) scores[tile] = SCALED(scores[tile]);
  const bool has_masks = HAS_BIAS || REACH_BEFORE >= 0 || REACH_AFTER >= 0;
  if (!has_masks && first_key + STAGE_KEYS <= me.end_key) return;
  FOR(tile, KEY_TILES) {
    scores[tile] = OWN(masked)(ARGUMENTS, me, 16 * WARP, first_key + 8 * tile, scores[tile]);
  }
}

INLINE void OWN(add_values)(__local const OWN(Stage) * stage, const uint4* weights, float4* sums) {
  FOR(pair, KEY_TILES / 2) FOR(step, SUM_TILES / 2) {
    const uint4 both = OWN(load_transposed_blocks)(
        &stage->value_rows[16 * pair + LANE % 16][2 * step + LANE / 16]);
    sums[2 * step] = OWN(multiply_add)(weights[pair], both.lo, sums[2 * step]);
    sums[2 * step + 1] = OWN(multiply_add)(weights[pair], both.hi, sums[2 * step + 1]);
  }
}

// Neighbouring lanes trade halves of their fragments, so that each has four columns of one row.
INLINE void OWN(finish)(PARAMETERS, const OWN(Rows) me, const OWN(Softmax) * softmax) {
  float2 totals = softmax->totals;
  FOR(step, 2) totals += OWN(exchange)(totals, 1 << step);
  const bool is_lower = MEMBER % 2 == 1;
  const int lane = 16 * WARP + QUAD + (is_lower ? 8 : 0);
  const float total = is_lower ? totals.y : totals.x;
  FOR(tile, SUM_TILES) {
    const float4 own = softmax->sums[tile];
    const float2 other = OWN(exchange)(is_lower ? own.lo : own.hi, 1);
    const float4 sum = is_lower ? (float4)(other, own.hi) : (float4)(own.lo, other);
    const int column = 8 * tile + MEMBER / 2 * 4;
    if (OWN_ROW_EXISTS(lane) && column < VALUE_SIZE) {
      STORE(OWN_OUTPUT_ROW(lane) * VALUE_SIZE + column,
            GIVES_ZEROS(total) ? (float4)(0) : sum / total);
    }
  }
}

typedef struct {
  OWN(Stage) stages[2];
} OWN(Locals);

KERNEL {
  DECLARE_LOCALS;
  const OWN(Rows) me = OWN(find_rows)(ARGUMENTS);
  OWN(fetch)(ARGUMENTS, me, me.first_key, &locals->stages[0]);
  uint4 query[HEAD_STEPS];
#define QUERY_PAIR(part)                                             \
  OWN(query_pair)(ARGUMENTS, me, 16 * WARP + QUAD + (part) % 2 * 8, \
                  16 * step + 2 * MEMBER + (part) / 2 * 8)
  FOR(step, HEAD_STEPS) query[step] = GATHER4(uint4, QUERY_PAIR, 0);

  OWN(Softmax) softmax;
  OWN(start)(&softmax);
  int turn = 0;
#pragma unroll 1
  for (int first_key = me.first_key; first_key < me.end_key; first_key += STAGE_KEYS, turn ^= 1) {
    AWAIT_COPIES(0);
    barrier(CLK_LOCAL_MEM_FENCE);  // Also frees the other stage.
    OWN(fetch)(ARGUMENTS, me, first_key + STAGE_KEYS, &locals->stages[turn ^ 1]);
    float4 scores[KEY_TILES];
    uint4 weights[KEY_TILES / 2];
    OWN(score)(ARGUMENTS, me, query, first_key, &locals->stages[turn], scores);
    OWN(advance)(&softmax, scores, weights);
    OWN(add_values)(&locals->stages[turn], weights, softmax.sums);
  }
  OWN(finish)(ARGUMENTS, me, &softmax);
  EXIT;
}
