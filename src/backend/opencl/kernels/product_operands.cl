// Reading and writing the matrices of product.cl, four elements at a time.
//
// The left matrix [ROWS, DEPTH] is never stored: a row is what the window sees at one output pixel.
// The right one is the weights [DEPTH, COLUMNS]. Beyond the depth both read as zero; beyond the
// last row or column they read as anything, since those sums are not stored.

// 8-bit factors are widened and lose their zero points as they are read. The zero points of a
// convolution's groups lie GROUP_COLUMNS apart.
#if IS_INTEGER
#define INPUT_ELEMENT(at) (LOAD_input(at) - LOAD_input_zero(0))
#define INPUT_VECTOR(at) (convert_int4(LOAD4_input(at)) - (int)LOAD_input_zero(0))
#define WEIGHTS_ZERO(column) LOAD_weights_zeros(batch * GROUP_COLUMNS + min(column, COLUMNS - 1))
#define CENTERED(weights) (convert_int4(weights) - GATHER4(int4, WEIGHTS_ZERO, column))
#else
#define INPUT_ELEMENT LOAD_input
#define INPUT_VECTOR LOAD4_input
#define CENTERED(weights) (weights)
#endif

INLINE Corner OWN(row_corner)(PARAMETERS, const int batch, const int row) {
  Corner corner = OWN(corner_of)(ARGUMENTS, min(row, ROWS - 1));
  corner.offset += INPUT_BATCH(batch);
  return corner;
}

INLINE bool OWN(locate_left)(PARAMETERS, const Corner corner, const int k, int* offset) {
  const int tap = TAPS == 1 ? 0 : QUOTIENT(k, CHANNELS);
  return OWN(locate)(ARGUMENTS, corner, tap, k - tap * CHANNELS, offset) & (k < DEPTH);
}

INLINE Value OWN(left_element)(PARAMETERS, const Corner corner, const int k) {
  int offset;
  return OWN(locate_left)(ARGUMENTS, corner, k, &offset) ? INPUT_ELEMENT(offset) : 0;
}

// Depths k to k + 3 of one row.
INLINE Value4 OWN(left)(PARAMETERS, const Corner corner, const int k) {
#if INPUT_IS_VECTORS
  int offset;
  return OWN(locate_left)(ARGUMENTS, corner, k, &offset) ? INPUT_VECTOR(offset) : (Value4)(0);
#else
#define LEFT_ELEMENT(k) OWN(left_element)(ARGUMENTS, corner, k)
  return GATHER4(Value4, LEFT_ELEMENT, k);
#endif
}

// Four columns at depth k.
INLINE Value4 OWN(right)(PARAMETERS, const int batch, const int k, const int column) {
  if (k >= DEPTH) return (Value4)(0);
  const int row = WEIGHTS_BATCH(batch) + k * WEIGHTS_DEPTH_STRIDE;
#if WEIGHTS_ARE_VECTORS
  return CENTERED(LOAD4_weights(row + min(column, (COLUMNS - 1) & ~3)));
#else
#define RIGHT_ELEMENT(column) LOAD_weights(row + min(column, COLUMNS - 1) * WEIGHTS_COLUMN_STRIDE)
  return CENTERED(GATHER4(Value4, RIGHT_ELEMENT, column));
#endif
}

#if SPLITS > 1
#define STORE(at, sums) WRITE_partials(split * OUTPUTS + (at), sums)
#endif

INLINE void OWN(store_sums)(PARAMETERS, const int batch, const int split, const int row,
                            const int column, const Value4 sums) {
  if (row >= ROWS || column >= COLUMNS) return;
  const int at = OUTPUT_BATCH(batch) + row * OUTPUT_ROW_STRIDE + column;
#if WIDTH == 4
  STORE(at, sums);
#else
  STORE(at, sums.s0);
  if (column + 1 < COLUMNS) STORE(at + 1, sums.s1);
  if (column + 2 < COLUMNS) STORE(at + 2, sums.s2);
  if (column + 3 < COLUMNS) STORE(at + 3, sums.s3);
#endif
}
