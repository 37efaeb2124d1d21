#include "backend/cpu/ops/elementwise/conversion.h"

#include <cmath>
#include <limits>

#include "backend/cpu/microkernels/integers/integer_kernels.h"
#include "backend/cpu/ops/bytes.h"

namespace treadle::cpu {
namespace {

/// A float becomes an integer by rounding towards zero and saturating, and NaN becomes 0.
template <typename To, typename From>
To converted(From x) {
  if constexpr (std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (std::is_signed_v<To> && std::abs(x) < static_cast<From>(Limits::max()))
      return static_cast<To>(x);
    if (std::isnan(x)) return 0;
    if (x <= static_cast<From>(Limits::min())) return Limits::min();
    if (x >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(x);
}

template <typename From, typename To>
void convert(const MatrixCopy& copy) {
  for (int64_t row = 0; row < copy.rows; ++row) {
    const From* source = static_cast<const From*>(copy.source) + row * copy.source_strides.row;
    To* target = static_cast<To*>(copy.target) + row * copy.target_strides.row;
    for (int64_t column = 0; column < copy.columns; ++column) {
      target[column] = converted<To>(source[column * copy.source_strides.column]);
    }
  }
}

}  // namespace

CopyKernel to_floats(const Kernels& kernels, DataType dtype, bool is_dense) {
  if (dtype == DataType::float32) return kernels.copy(sizeof(float));
  if (dtype == DataType::float16 && is_dense) return kernels.widen_halves;
  if (dtype == DataType::boolean) dtype = DataType::uint8;
  if (is_bytes(dtype) && is_dense) return kernels.integers->to_floats(dtype);
  return visit_type(dtype, []<typename T>(T) -> CopyKernel { return convert<T, float>; });
}

CopyKernel from_floats(const Kernels& kernels, DataType dtype) {
  if (dtype == DataType::float32) return kernels.copy(sizeof(float));
  if (dtype == DataType::float16) return kernels.round_to_halves;
  if (is_bytes(dtype) || dtype == DataType::boolean) return kernels.integers->from_floats(dtype);
  return visit_type(dtype, []<typename T>(T) -> CopyKernel { return convert<float, T>; });
}

}  // namespace treadle::cpu
