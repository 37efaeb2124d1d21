// The left matrix [ROWS, K_SIZE] of a product. It is never stored: a row is what the window sees at
// one output pixel. Beyond the end of K it reads as zero, and beyond the last row as anything.

// 8-bit operands are widened and lose their zero point as they are read.
#if IS_INTEGER
#define INPUT_ELEMENT(at) (LOAD_input(at) - LOAD_input_zero(0))
#define INPUT_VECTOR(at) (JOIN(convert, Operand4)(LOAD4_input(at)) - (Operand)LOAD_input_zero(0))
#elif OPERANDS_ARE_HALVES
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define INPUT_ELEMENT(at) input[at]
#define INPUT_VECTOR(at) LOAD_HALF4_input(at)
#else
#define INPUT_ELEMENT LOAD_input
#define INPUT_VECTOR LOAD4_input
#endif

INLINE Corner OWN(row_corner)(PARAMETERS, const int batch, const int row) {
  Corner corner = OWN(corner_of)(ARGUMENTS, min(row, ROWS - 1));
  corner.offset += INPUT_BATCH(batch);
  return corner;
}

INLINE bool OWN(locate_lhs)(PARAMETERS, const Corner corner, const int k, int* offset) {
  const int tap = TAP_OF(corner, k);
  return OWN(locate)(ARGUMENTS, corner, tap, k - tap * CHANNELS, offset) & IS_WITHIN_K(k);
}

#if !INPUT_IS_VECTORS
INLINE Operand OWN(lhs_element)(PARAMETERS, const Corner corner, const int k) {
  int offset;
  return OWN(locate_lhs)(ARGUMENTS, corner, k, &offset) ? INPUT_ELEMENT(offset) : (Operand)0;
}
#endif

// Elements k to k + 3 of one row.
INLINE Operand4 OWN(lhs)(PARAMETERS, const Corner corner, const int k) {
#if INPUT_IS_VECTORS && HOLDS_TAPS
  // Without a branch, the reads of all rows are under way at once.
  int offset;
  const bool is_inside = OWN(locate_lhs)(ARGUMENTS, corner, k, &offset);
  const Operand4 four = INPUT_VECTOR(is_inside ? offset : 0);
  return is_inside ? four : (Operand4)(0);
#elif INPUT_IS_VECTORS
  int offset;
  return OWN(locate_lhs)(ARGUMENTS, corner, k, &offset) ? INPUT_VECTOR(offset) : (Operand4)(0);
#else
#define LHS_ELEMENT(k) OWN(lhs_element)(ARGUMENTS, corner, k)
  return GATHER4(Operand4, LHS_ELEMENT, k);
#endif
}
