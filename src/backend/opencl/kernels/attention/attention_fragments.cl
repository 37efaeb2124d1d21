// A warp's online softmax for 16 rows of attention_rows.cl, on the fragments of ptx.cl. Of each
// product, a lane has two columns of row QUAD, and the same of row QUAD + 8.
//
// A warp takes KEY_TILES tiles of eight keys at a time, and its sums are SUM_TILES fragments.

#define WARPS (WORK_ITEMS / 32)
#define WARP ((int)get_local_id(0) / 32)
#define LANE ((int)get_local_id(0) % 32)
#define QUAD (LANE / 4)
#define MEMBER (LANE % 4)
#define HEAD_STEPS ((HEAD_SIZE + 2 * CHUNK_K - 1) / (2 * CHUNK_K))

typedef struct {
  float2 maxima;
  float2 totals;  // Of the lane's own columns.
  float4 sums[SUM_TILES];
} OWN(Softmax);

// The maxima start finite, so that a score of -inf gives 0 and not NaN.
INLINE void OWN(start)(OWN(Softmax) * softmax) {
  softmax->maxima = (float2)(-FLT_MAX);
  softmax->totals = (float2)(0);
  FOR(tile, SUM_TILES) softmax->sums[tile] = (float4)(0);
}

// The scores of the tile from `first_key` on, for the rows from `first_row` on.
INLINE float4 OWN(masked)(PARAMETERS, const OWN(Rows) me, const int first_row, const int first_key,
                          const float4 x) {
  const int row = first_row + QUAD;
  const int key = first_key + 2 * MEMBER;
#define MASKED(lane, key, score) \
  ((key) >= me.end_key ? -INFINITY : OWN(with_mask)(ARGUMENTS, me, lane, key, score))
  return (float4)(MASKED(row, key, x.s0), MASKED(row, key + 1, x.s1), MASKED(row + 8, key, x.s2),
                  MASKED(row + 8, key + 1, x.s3));
}

// The weights of 16 keys, as the lhs of a product of halves.
#define HALF_WEIGHTS(weights, pair) \
  (uint4)(OWN(pack_pairs)(weights[2 * (pair)]), OWN(pack_pairs)(weights[2 * (pair) + 1]))

// Takes in the scores, and turns them into their weights.
INLINE void OWN(advance)(OWN(Softmax) * softmax, float4* scores) {
  float2 largest = softmax->maxima;
  FOR(tile, KEY_TILES) largest = fmax(largest, fmax(scores[tile].even, scores[tile].odd));
  FOR(step, 2) largest = fmax(largest, OWN(exchange)(largest, 1 << step));
  const float2 correction = native_exp(softmax->maxima - largest);
  softmax->maxima = largest;
  softmax->totals *= correction;
  FOR(tile, SUM_TILES) softmax->sums[tile] *= correction.xxyy;

  FOR(tile, KEY_TILES) {
    scores[tile] = native_exp(scores[tile] - largest.xxyy);
    softmax->totals += scores[tile].even + scores[tile].odd;
  }
}
