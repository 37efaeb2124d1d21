// In place of gemm_lhs.cl and gemm_rhs.cl: 8-bit operands as words of four int8 along K, which `k`
// counts too. The weights are [K_WORDS + 1, columns], and their last row has each column's sum.

#define K_WORDS ((K_SIZE + 3) / 4)
#define INPUT_ZERO ((char)(LOAD_input_zero(0) ^ INPUT_FLIP))
#define IN_EACH_BYTE(byte) ((uint)(uchar)(byte) * 0x01010101u)

INLINE Corner OWN(row_corner)(PARAMETERS, const int batch, const int row) {
  Corner corner = OWN(corner_of)(ARGUMENTS, min(row, ROWS - 1));
  corner.offset += INPUT_BATCH(batch);
  return corner;
}

// Defines OWN(name), which reads a Type from byte `at` of a row on. The padding has the zero point,
// and all beyond K is zero.
#define DEFINE_READ(name, Type)                                                      \
  INLINE Type OWN(name)(PARAMETERS, const Corner corner, const int at) {             \
    if (!IS_WITHIN_K(at)) return (Type)(0);                                          \
    const int tap = TAP_OF(corner, at);                                              \
    int offset;                                                                      \
    if (!OWN(locate)(ARGUMENTS, corner, tap, at - tap * CHANNELS, &offset)) {        \
      return (Type)(IN_EACH_BYTE(INPUT_ZERO));                                       \
    }                                                                                \
    return *(__global const Type*)(input + offset) ^ (Type)(IN_EACH_BYTE(INPUT_FLIP)); \
  }

DEFINE_READ(read_byte, uchar)
DEFINE_READ(read_word, uint)
DEFINE_READ(read_words, uint4)

INLINE uint OWN(lhs_word)(PARAMETERS, const Corner corner, const int k) {
#if INPUT_ALIGNMENT >= 4
  return OWN(read_word)(ARGUMENTS, corner, 4 * k);
#else
#define LHS_BYTE(at) OWN(read_byte)(ARGUMENTS, corner, at)
  return as_uint(GATHER4(uchar4, LHS_BYTE, 4 * k));
#endif
}

INLINE uint4 OWN(lhs)(PARAMETERS, const Corner corner, const int k) {
#if INPUT_ALIGNMENT == 16
  return OWN(read_words)(ARGUMENTS, corner, 4 * k);
#else
#define LHS_WORD(k) OWN(lhs_word)(ARGUMENTS, corner, k)
  return GATHER4(uint4, LHS_WORD, k);
#endif
}

INLINE uint4 OWN(weights_at)(PARAMETERS, const int batch, const int row, const int column) {
  const int pitch = (COLUMNS + 3) & ~3;
  return LOAD4_weights(WEIGHTS_BATCH(batch) + row * pitch + min(column, pitch - 4));
}

// Beyond K it may be anything, as the lhs is zero.
INLINE uint4 OWN(rhs)(PARAMETERS, const int batch, const int k, const int column) {
  return OWN(weights_at)(ARGUMENTS, batch, IS_WITHIN_K(4 * k) ? k : K_WORDS, column);
}
