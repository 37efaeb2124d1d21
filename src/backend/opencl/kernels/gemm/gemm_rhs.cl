// The right matrix [K_SIZE, COLUMNS] of a product. Beyond the end of K it reads as zero, and beyond
// the last column as anything.

// The zero points of a convolution's groups lie GROUP_COLUMNS apart.
#if IS_INTEGER
#define WEIGHTS_ZERO(column)                                                                \
  (HAS_WEIGHTS_ZEROS ? LOAD_weights_zeros(batch * GROUP_COLUMNS + min(column, COLUMNS - 1)) \
                     : WEIGHTS_FLIP)
#define CENTERED(vector) (JOIN(convert, Operand4)(vector) - GATHER4(Operand4, WEIGHTS_ZERO, column))
#elif WEIGHTS_ARE_BFLOAT16
#define CENTERED(vector) as_float4(convert_uint4(vector) << 16)
#else
#define CENTERED(vector) (vector)
#endif

// OpenCL C allows a sampler only here or in a kernel's outermost scope.
#if WEIGHTS_ARE_IMAGE
__constant sampler_t OWN(sampler) =
    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
#endif

// Four columns at k.
INLINE Operand4 OWN(rhs)(PARAMETERS, const int batch, const int k, const int column) {
  if (!IS_WITHIN_K(k)) return (Operand4)(0);
  const int row = WEIGHTS_BATCH(batch) + k * WEIGHTS_K_STRIDE;
#if WEIGHTS_ARE_IMAGE
#if OPERANDS_ARE_HALVES
  return read_imageh(weights, OWN(sampler), (int2)(column / 4, row));
#else
  return read_imagef(weights, OWN(sampler), (int2)(column / 4, row));
#endif
#elif OPERANDS_ARE_HALVES
  return LOAD4_PLAIN(half4, weights + row + min(column, (COLUMNS - 1) & ~3));
#elif WEIGHTS_ARE_VECTORS
  return CENTERED(LOAD4_weights(row + min(column, (COLUMNS - 1) & ~3)));
#else
#define RHS_ELEMENT(column) LOAD_weights(row + min(column, COLUMNS - 1) * WEIGHTS_COLUMN_STRIDE)
  return CENTERED(GATHER4(Value4, RHS_ELEMENT, column));
#endif
}
