// Attention for the rows of attention_rows.cl, which are the lanes of ROW_VECTORS vectors. The keys
// come in tiles, one key for each work-item.

#define SHARDS (WORK_ITEMS / VECTORS)
#define GATHERERS (WORK_ITEMS < 8 ? WORK_ITEMS : 8)
#define COMBINE(a, b) (is_maximum ? fmax(a, b) : (a) + (b))

// Gives all work-items the maxima or the sums of their vectors.
#if USES_SUBGROUPS
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
#define IN_SUBGROUP(x) (is_maximum ? sub_group_reduce_max(x) : sub_group_reduce_add(x))

INLINE void OWN(combine)(float4* own, __local float4* memory, __local float4* gathered,
                         const bool is_maximum) {
  FOR(vector, ROW_VECTORS) {
    const float4 x = own[vector];
    const float4 joint =
        (float4)(IN_SUBGROUP(x.s0), IN_SUBGROUP(x.s1), IN_SUBGROUP(x.s2), IN_SUBGROUP(x.s3));
    if (get_sub_group_local_id() == 0) memory[get_sub_group_id() * ROW_VECTORS + vector] = joint;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR(vector, ROW_VECTORS) own[vector] = memory[vector];
  for (uint other = 1; other < get_num_sub_groups(); ++other) {
    __local const float4* theirs = memory + other * ROW_VECTORS;
    FOR(vector, ROW_VECTORS) own[vector] = COMBINE(own[vector], theirs[vector]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
#else
INLINE void OWN(combine)(float4* own, __local float4* memory, __local float4* gathered,
                         const bool is_maximum) {
  FOR(vector, ROW_VECTORS) memory[vector * WORK_ITEMS + get_local_id(0)] = own[vector];
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_SLOTS(iteration, slot, ROW_VECTORS * GATHERERS) {
    __local const float4* part = memory + slot / GATHERERS * WORK_ITEMS + slot % GATHERERS;
    float4 result = part[0];
    FOR(step, WORK_ITEMS / GATHERERS - 1) result = COMBINE(result, part[GATHERERS * (step + 1)]);
    gathered[slot] = result;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR(vector, ROW_VECTORS) {
    __local const float4* parts = gathered + vector * GATHERERS;
    own[vector] = parts[0];
    FOR(other, GATHERERS - 1) own[vector] = COMBINE(own[vector], parts[other + 1]);
  }
}
#endif

INLINE void OWN(add_one)(float4* scores, const float k, __local const float4* query) {
  FOR(vector, ROW_VECTORS) scores[vector] += k * query[vector];
}

INLINE void OWN(add_four)(float4* scores, const float4 k, __local const float4* query) {
  OWN(add_one)(scores, k.s0, query);
  OWN(add_one)(scores, k.s1, query + ROW_VECTORS);
  OWN(add_one)(scores, k.s2, query + 2 * ROW_VECTORS);
  OWN(add_one)(scores, k.s3, query + 3 * ROW_VECTORS);
}

// Neighbours read different keys, so each read costs the same, and the widest are best.
INLINE void OWN(score)(PARAMETERS, const OWN(Rows) me, __local const float4* query, const int key,
                       float4* scores) {
  const int start = keys_AT(me.entry, me.group, key);
  FOR(vector, ROW_VECTORS) scores[vector] = (float4)(0);
#pragma unroll 8
  for (int at = 0; at < HEAD_SIZE; at += KEY_WIDTH) {
#if KEY_WIDTH == 8
    const uint4 halves = *(__global const uint4*)(keys + start + at);
    OWN(add_four)(scores, unpack_halves(halves.lo), query + at * ROW_VECTORS);
    OWN(add_four)(scores, unpack_halves(halves.hi), query + (at + 4) * ROW_VECTORS);
#elif KEY_WIDTH == 4
    OWN(add_four)(scores, LOAD4_keys(start + at), query + at * ROW_VECTORS);
#else
    OWN(add_one)(scores, LOAD_keys(start + at), query + at * ROW_VECTORS);
#endif
  }
#define MASKED(lane) OWN(with_mask)(ARGUMENTS, me, 4 * vector + lane, key, x.s##lane)
  FOR(vector, ROW_VECTORS) {
    const float4 x = SCALED(scores[vector]);
    scores[vector] = (float4)(MASKED(0), MASKED(1), MASKED(2), MASKED(3));
  }
}

// Each work-item sums one vector of the values, over a shard of the keys.
#define COLUMN_OF(vector) ((QUOTIENT(get_group_id(1), SPLITS) * VECTORS + (vector)) * WIDTH)

INLINE void OWN(add_values)(PARAMETERS, const OWN(Rows) me, const int first_key,
                            __local const float4* weights, Vector* sums) {
  const int shard = (int)get_local_id(0) / VECTORS;
  const int column = min(COLUMN_OF((int)get_local_id(0) % VECTORS), VALUE_SIZE - WIDTH);
  const int count = shard < SHARDS ? min(me.end_key - first_key, WORK_ITEMS) : 0;
#pragma unroll 4
  for (int key = shard; key < count; key += SHARDS) {
#if WIDTH == 4
    const Vector value = LOAD4_values(values_AT(me.entry, me.group, first_key + key) + column);
#else
    const Vector value = LOAD_values(values_AT(me.entry, me.group, first_key + key) + column);
#endif
    FOR(vector, ROW_VECTORS) {
      const float4 weight = weights[vector * WORK_ITEMS + key];
      sums[4 * vector] += weight.s0 * value;
      sums[4 * vector + 1] += weight.s1 * value;
      sums[4 * vector + 2] += weight.s2 * value;
      sums[4 * vector + 3] += weight.s3 * value;
    }
  }
}

#define PREFETCH_ROW(row, size) \
  FOR(line, ((size) * sizeof(*(row)) - 1) / CACHE_LINE_BYTES + 1) \
  PREFETCH((__global const uchar*)(row) + line * CACHE_LINE_BYTES)

INLINE void OWN(prefetch_tile)(PARAMETERS, const OWN(Rows) me, const int first_key) {
  const int key = first_key + get_local_id(0);
  if (!PREFETCHES || key >= me.end_key) return;
  PREFETCH_ROW(keys + keys_AT(me.entry, me.group, key), HEAD_SIZE);
  PREFETCH_ROW(values + values_AT(me.entry, me.group, key), VALUE_SIZE);
}

INLINE float OWN(lane_of)(const float4 x, const int lane) {
  return lane == 0 ? x.s0 : lane == 1 ? x.s1 : lane == 2 ? x.s2 : x.s3;
}

// Adds the shards of four rows, from `first_lane` on, and stores them.
INLINE void OWN(finish)(PARAMETERS, const OWN(Rows) me, const int first_lane,
                        __local const Vector* shards, const float4 maxima, const float4 totals) {
  FOR_SLOTS(iteration, slot, 4 * VECTORS) {
    const int lane = first_lane + slot / VECTORS;
    const int column = COLUMN_OF(slot % VECTORS);
    if (!OWN_ROW_EXISTS(lane) || column >= VALUE_SIZE) continue;
    Vector sum = (Vector)(0);
    __local const Vector* parts = shards + slot / VECTORS * WORK_ITEMS + slot % VECTORS;
    for (int shard = 0; shard < SHARDS; ++shard) sum += parts[shard * VECTORS];
    const int row = OWN_OUTPUT_ROW(lane);
    const float total = OWN(lane_of)(totals, slot / VECTORS);
#if IS_SPLIT
    const int partial = REMAINDER(get_group_id(1), SPLITS) * OUTPUT_ROWS + row;
    *(__global Vector*)(partial_sums + partial * VALUE_SIZE + column) = sum;
    if (column > 0) continue;
    partial_softmax[2 * partial] = OWN(lane_of)(maxima, slot / VECTORS);
    partial_softmax[2 * partial + 1] = total;
#else
    STORE(row * VALUE_SIZE + column, GIVES_ZEROS(total) ? (Vector)(0) : sum / total);
#endif
  }
}

typedef struct {
  float4 query[HEAD_SIZE * ROW_VECTORS];
  float4 weights[ROW_VECTORS * WORK_ITEMS];
  float4 gathered[ROW_VECTORS * GATHERERS];
  Vector shards[4 * WORK_ITEMS];
} OWN(Locals);

KERNEL {
  DECLARE_LOCALS;
  const OWN(Rows) me = OWN(find_rows)(ARGUMENTS);
  const int item = get_local_id(0);
  OWN(prefetch_tile)(ARGUMENTS, me, me.first_key);

#define QUERY_ELEMENT(lane) \
  LOAD_queries(queries_AT(me.entry, OWN_HEAD(lane), OWN_QUERY(lane)) + slot % HEAD_SIZE)
  FOR_SLOTS(iteration, slot, HEAD_SIZE * ROW_VECTORS) {
    locals->query[slot % HEAD_SIZE * ROW_VECTORS + slot / HEAD_SIZE] =
        GATHER4(float4, QUERY_ELEMENT, slot / HEAD_SIZE * 4);
  }

  // The maxima start finite, so that a score of -inf gives 0 and not NaN. Each work-item has its
  // own totals.
  float4 maxima[ROW_VECTORS];
  float4 totals[ROW_VECTORS];
  Vector sums[ROW_COUNT];
  FOR(vector, ROW_VECTORS) maxima[vector] = (float4)(-FLT_MAX);
  FOR(vector, ROW_VECTORS) totals[vector] = (float4)(0);
  FOR(lane, ROW_COUNT) sums[lane] = (Vector)(0);
  barrier(CLK_LOCAL_MEM_FENCE);

  for (int first_key = me.first_key; first_key < me.end_key; first_key += WORK_ITEMS) {
    float4 scores[ROW_VECTORS];
    float4 largest[ROW_VECTORS];
    OWN(prefetch_tile)(ARGUMENTS, me, first_key + WORK_ITEMS);
    FOR(vector, ROW_VECTORS) scores[vector] = (float4)(-INFINITY);
    const int key = first_key + item;
    if (key < me.end_key) OWN(score)(ARGUMENTS, me, locals->query, key, scores);
    FOR(vector, ROW_VECTORS) largest[vector] = fmax(maxima[vector], scores[vector]);
    OWN(combine)(largest, locals->weights, locals->gathered, true);
    FOR(vector, ROW_VECTORS) {
      const float4 correction = exp(maxima[vector] - largest[vector]);
      const float4 weight = exp(scores[vector] - largest[vector]);
      locals->weights[vector * WORK_ITEMS + item] = weight;
      maxima[vector] = largest[vector];
      totals[vector] = totals[vector] * correction + weight;
      FOR(lane, 4) sums[4 * vector + lane] *= OWN(lane_of)(correction, lane);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    OWN(add_values)(ARGUMENTS, me, first_key, locals->weights, sums);
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  OWN(combine)(totals, locals->weights, locals->gathered, false);
  FOR(vector, ROW_VECTORS) {
    FOR(lane, 4) locals->shards[lane * WORK_ITEMS + item] = sums[4 * vector + lane];
    barrier(CLK_LOCAL_MEM_FENCE);
    OWN(finish)(ARGUMENTS, me, 4 * vector, locals->shards, maxima[vector], totals[vector]);
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  EXIT;
}
