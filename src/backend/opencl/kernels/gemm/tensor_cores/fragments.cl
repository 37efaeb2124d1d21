// Operands in registers. With SPLITS_FLOATS, a float32 is the sum of two TF32, and a product is
// three on the tensor cores. That is known as 3xTF32, and is as precise as float32.

// A lane's part of four blocks.
typedef struct {
  uint4 high;
  uint4 low;
} OWN(Fragment);

// TF32 ignores the last 13 bits. Adding half of their range first keeps that from shrinking every
// product. As an integer, that would carry a NaN over into -0, and only a split float has its `low`
// to keep the NaN. So any other is scaled up by as much, on average.
INLINE OWN(Fragment) OWN(fragment)(const uint4 bits) {
  OWN(Fragment) x;
  const uint4 nudged = SPLITS_FLOATS ? bits + 0x1000u : as_uint4(as_float4(bits) * 0x1.00171p0f);
  x.high = CHUNK_K == 4 ? nudged : bits;
  x.low = as_uint4(as_float4(bits) - as_float4(x.high & ~0x1fffu));
  return x;
}

// These take the `lo` or the `hi` side of the rhs, and give `sums` with more terms.
#define WITH_HIGH(sums, lhs, rhs, side) OWN(multiply_add)(lhs.high, rhs.high.side, sums)
#define WITH_LOW(sums, lhs, rhs, side) \
  OWN(multiply_add)(lhs.high, rhs.low.side, OWN(multiply_add)(lhs.low, rhs.high.side, sums))

// Tensor cores cut off the last bits of what they add. So a long sum of split floats is made
// outside of them, where it is rounded.
#if SPLITS_FLOATS
#define ADD_PRODUCT(sums, lhs, rhs, side) \
  sums += WITH_HIGH(WITH_LOW((float4)(0), lhs, rhs, side), lhs, rhs, side)
#else
#define ADD_PRODUCT(sums, lhs, rhs, side) sums = WITH_HIGH(sums, lhs, rhs, side)
#endif

// A short sum stays inside. Its small terms come together first, and so cost it few digits.
#define ADD_TO_SHORT_SUM(high_sums, low_sums, lhs, rhs, side) \
  high_sums = WITH_HIGH(high_sums, lhs, rhs, side);           \
  if (SPLITS_FLOATS) low_sums = WITH_LOW(low_sums, lhs, rhs, side)
