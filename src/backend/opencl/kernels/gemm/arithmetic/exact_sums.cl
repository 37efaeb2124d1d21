// For an arithmetic that can fail where float32 does not: four sums of a tile, slowly and in
// floats. They have the terms of one of `workers` that take turns along the work-group's part of K.

INLINE float4 OWN(exact_sums)(PARAMETERS, const Share share, const int tile_row,
                              const int tile_column, const int worker, const int workers) {
  const int column = share.first_column + tile_column;
  Corner corner = OWN(row_corner)(ARGUMENTS, share.batch, share.first_row + tile_row);
  float4 sums = (float4)(0);
#pragma unroll 1
  for (int step = 4 * worker; step < SPLIT_SIZE; step += 4 * workers) {
    const int k = share.first_k + step;
#if HOLDS_TAPS
    corner.tap = QUOTIENT(k, CHANNELS);
#endif
    const float4 lhs = convert_float4(OWN(lhs)(ARGUMENTS, corner, k));
#define RHS_AT(d) convert_float4(OWN(rhs)(ARGUMENTS, share.batch, k + d, column))
    sums += lhs.s0 * RHS_AT(0) + lhs.s1 * RHS_AT(1) + lhs.s2 * RHS_AT(2) + lhs.s3 * RHS_AT(3);
  }
  return sums;
}
