// Attention of halves, for 16 rows of attention_rows.cl. Each warp keeps an online softmax over its
// own keys, and local memory joins those at the end.
//
// Fragments go straight from global memory into registers. The order of a sum's terms is free, and
// so is that of the columns, so a lane takes four neighbouring halves where ptx.cl would take two
// pairs.

#define VALUE_STEPS (SUM_TILES / 4)

// Four halves of a row, or zeros beyond its end.
#define HALVES(row, at, size) ((at) < (size) ? *(__global const uint2*)((row) + (at)) : (uint2)(0))

INLINE void OWN(load_queries)(PARAMETERS, const OWN(Rows) me, uint4* query) {
  const int upper_row = queries_AT(me.entry, OWN_HEAD(QUAD), OWN_QUERY(QUAD));
  const int lower_row = queries_AT(me.entry, OWN_HEAD(QUAD + 8), OWN_QUERY(QUAD + 8));
  FOR(step, HEAD_STEPS) {
    const uint2 upper = HALVES(queries + upper_row, 16 * step + 4 * MEMBER, HEAD_SIZE);
    const uint2 lower = HALVES(queries + lower_row, 16 * step + 4 * MEMBER, HEAD_SIZE);
    query[step] = (uint4)(upper.x, lower.x, upper.y, lower.y);
  }
}

INLINE float4 OWN(score)(PARAMETERS, const OWN(Rows) me, const uint4* query, const int first_key) {
  const int row = keys_AT(me.entry, me.group, min(first_key + QUAD, me.end_key - 1));
  float4 x = (float4)(0);
  FOR(step, HEAD_STEPS) {
    const uint2 key = HALVES(keys + row, 16 * step + 4 * MEMBER, HEAD_SIZE);
    x = OWN(multiply_add)(query[step], key, x);
  }
  return OWN(masked)(ARGUMENTS, me, 0, first_key, SCALED(x));
}

// One of the four halves of each, as a pair.
INLINE uint OWN(pair)(const uint2 first, const uint2 second, const int column) {
  const uint a = column < 2 ? first.x : first.y;
  const uint b = column < 2 ? second.x : second.y;
  return column % 2 == 0 ? (a & 0xffffu) | (b << 16) : (a >> 16) | (b & 0xffff0000u);
}

// For 16 keys. sums[4 * step + i] has the columns 32 * step + 8 * MEMBER + i, and those 4 further.
INLINE void OWN(add_values)(PARAMETERS, const OWN(Rows) me, const int first_key,
                            const uint4 weights, float4* sums) {
  FOR(step, VALUE_STEPS) {
    uint2 four[4];
    FOR(index, 4) {
      const int key = min(first_key + 2 * MEMBER + index % 2 + index / 2 * 8, me.end_key - 1);
      const int row = values_AT(me.entry, me.group, key);
      four[index] = HALVES(values + row, 32 * step + 4 * QUAD, VALUE_SIZE);
    }
    FOR(i, 4) {
      const uint2 column = (uint2)(OWN(pair)(four[0], four[1], i), OWN(pair)(four[2], four[3], i));
      sums[4 * step + i] = OWN(multiply_add)(weights, column, sums[4 * step + i]);
    }
  }
}

// What one warp has found for one row.
typedef struct {
  float4 sums[8 * VALUE_STEPS];
  float totals[4];  // One from each member of a quad.
  float maximum;
} OWN(Share);

INLINE void OWN(give)(__local OWN(Share) * shares, const float4* sums, const float2 maxima,
                      const float2 totals) {
  __local OWN(Share)* upper = shares + QUAD * WARPS + WARP;
  __local OWN(Share)* lower = upper + 8 * WARPS;
#define COLUMNS_OF(part) \
  (float4)(sums[4 * step].part, sums[4 * step + 1].part, sums[4 * step + 2].part, \
           sums[4 * step + 3].part)
  FOR(step, VALUE_STEPS) {
    upper->sums[8 * step + 2 * MEMBER] = COLUMNS_OF(s0);
    upper->sums[8 * step + 2 * MEMBER + 1] = COLUMNS_OF(s1);
    lower->sums[8 * step + 2 * MEMBER] = COLUMNS_OF(s2);
    lower->sums[8 * step + 2 * MEMBER + 1] = COLUMNS_OF(s3);
  }
  upper->totals[MEMBER] = totals.x;
  lower->totals[MEMBER] = totals.y;
  if (MEMBER > 0) return;
  upper->maximum = maxima.x;
  lower->maximum = maxima.y;
}

// One vector of a row's result, from its shares.
INLINE float4 OWN(join)(__local const OWN(Share) * shares, const int vector) {
  float maximum = -FLT_MAX;
  FOR(warp, WARPS) maximum = fmax(maximum, shares[warp].maximum);
  float total = 0;
  float4 sum = (float4)(0);
  FOR(warp, WARPS) {
    const float correction = exp(shares[warp].maximum - maximum);
    FOR(member, 4) total += shares[warp].totals[member] * correction;
    sum += shares[warp].sums[vector] * correction;
  }
  return GIVES_ZEROS(total) ? (float4)(0) : sum / total;
}

typedef struct {
  OWN(Share) shares[ROW_COUNT * WARPS];
} OWN(Locals);

KERNEL {
  DECLARE_LOCALS;
  const OWN(Rows) me = OWN(find_rows)(ARGUMENTS);
  uint4 query[HEAD_STEPS];
  OWN(load_queries)(ARGUMENTS, me, query);

  OWN(Softmax) softmax;
  OWN(start)(&softmax);
  for (int start = me.first_key; start < me.end_key; start += WARPS * KEY_TILES * 8) {
    const int first_key = start + WARP * KEY_TILES * 8;
    float4 scores[KEY_TILES];
    FOR(tile, KEY_TILES) scores[tile] = OWN(score)(ARGUMENTS, me, query, first_key + 8 * tile);
    OWN(advance)(&softmax, scores);
    FOR(pair, KEY_TILES / 2) {
      const uint4 weights = HALF_WEIGHTS(scores, pair);
      OWN(add_values)(ARGUMENTS, me, first_key + 16 * pair, weights, softmax.sums);
    }
  }

  OWN(give)(locals->shares, softmax.sums, softmax.maxima, softmax.totals);
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_SLOTS(iteration, slot, ROW_COUNT * VECTORS) {
    const int lane = slot / VECTORS;
    if (!OWN_ROW_EXISTS(lane)) continue;
    const float4 result = OWN(join)(locals->shares + lane * WARPS, slot % VECTORS);
    STORE(OWN_OUTPUT_ROW(lane) * VALUE_SIZE + 4 * (slot % VECTORS), result);
  }
  EXIT;
}
