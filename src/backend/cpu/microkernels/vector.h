// The vectors of the instruction set that is being compiled, and loops over them.
#pragma once

// Each file of targets/ compiles the kernels for one instruction set. Register tiles are arrays of
// vectors, which sets whose vectors have no fixed size cannot form.
#define HWY_COMPILE_ONLY_STATIC
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#include <hwy/detect_targets.h>

// NEON needs no dispatch, for which Highway would mark each function as needing Arm's optional
// cryptography instructions.
#if HWY_ARCH_ARM
#undef HWY_HAVE_RUNTIME_DISPATCH
#define HWY_HAVE_RUNTIME_DISPATCH 0
#endif
#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <type_traits>

#include "backend/cpu/microkernels/kernels.h"

/// Goes before a loop over registers, whose index must be a constant in each iteration.
#define TREADLE_UNROLLED _Pragma("GCC unroll 32")

/// For a lambda that lies too deep for HWY_FLATTEN to reach.
#define TREADLE_INLINED __attribute__((always_inline))

HWY_BEFORE_NAMESPACE();
namespace treadle::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;

inline constexpr Floats kFloats;
inline constexpr int64_t kLanes = HWY_LANES(float);
inline constexpr int kRegisters = HWY_ARCH_ARM_A64 || kLanes == 16 ? 32 : 16;
static_assert(kLanes <= kMaxLanes);

HWY_INLINE Vector splat(float number) { return hn::Set(kFloats, number); }

using Doubles = hn::ScalableTag<double>;
using WideVector = hn::Vec<Doubles>;

inline constexpr int64_t kWideLanes = HWY_LANES(double);

HWY_INLINE WideVector splat_wide(double number) { return hn::Set(Doubles(), number); }

HWY_INLINE WideVector load_wide(const float* source) {
  return hn::PromoteTo(Doubles(), hn::LoadU(hn::Rebind<float, Doubles>(), source));
}

/// Highway's portable conversion would stop at the largest float.
HWY_INLINE void store_narrowed(WideVector x, float* target) {
#if HWY_TARGET == HWY_SCALAR || HWY_TARGET == HWY_EMU128
  std::array<double, kWideLanes> lanes = {};
  hn::StoreU(x, Doubles(), lanes.data());
  for (const double lane : lanes) *target++ = static_cast<float>(lane);
#else
  const hn::Rebind<float, Doubles> floats;
  hn::StoreU(hn::DemoteTo(floats, x), floats, target);
#endif
}

/// For a loaded vector that has several uses. GCC would rather load it again for each, and many
/// processors can do no more loads than multiplications.
template <typename Register>
HWY_INLINE Register held_in_register(Register x) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  asm("" : "+v"(x.raw));
#endif
  return x;
}

/// Enough of one number to fill any vector.
template <typename T>
constexpr std::array<T, kMaxLanes> repeated(T number) {
  std::array<T, kMaxLanes> numbers = {};
  numbers.fill(number);
  return numbers;
}

/// Loads and stores whole vectors.
struct AllLanes {
  static HWY_INLINE Vector load(const float* source) { return hn::LoadU(kFloats, source); }
  static HWY_INLINE void store(Vector x, float* target) { hn::StoreU(x, kFloats, target); }
  static HWY_INLINE Vector keep(Vector x, Vector /*otherwise*/) { return x; }
};

/// Loads and stores the first lanes only. The others load as zero.
struct FirstLanes {
  int64_t count;
  hn::Mask<Floats> mask;

  HWY_INLINE explicit FirstLanes(int64_t lanes) : count(lanes), mask(hn::FirstN(kFloats, lanes)) {}

  HWY_INLINE Vector keep(Vector x, Vector otherwise) const {
    return hn::IfThenElse(mask, x, otherwise);
  }

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  HWY_INLINE Vector load(const float* source) const {
    return hn::MaskedLoad(mask, kFloats, source);
  }
  HWY_INLINE void store(Vector x, float* target) const {
    hn::BlendedStore(x, mask, kFloats, target);
  }
#else  // Here Highway's masked accesses would touch the other lanes' memory.
  HWY_NOINLINE Vector load(const float* source) const {
    std::array<float, kLanes> lanes = {};
    std::copy_n(source, std::min(count, kLanes), lanes.data());
    return AllLanes::load(lanes.data());
  }
  HWY_NOINLINE void store(Vector x, float* target) const {
    std::array<float, kLanes> lanes = {};
    AllLanes::store(x, lanes.data());
    std::copy_n(lanes.data(), std::min(count, kLanes), target);
  }
#endif
};

/// Loads and stores a single float.
struct OneLane {
  static HWY_INLINE Vector load(const float* source) { return splat(*source); }
  static HWY_INLINE void store(Vector x, float* target) { *target = hn::GetLane(x); }
};

/// Calls `visit(first element, AllLanes or FirstLanes)` for the vectors that cover `count` floats.
template <typename Visit>
HWY_INLINE void for_each_vector(int64_t count, const Visit& visit) {
  int64_t first = 0;
  for (; first + kLanes <= count; first += kLanes) visit(first, AllLanes{});
  if (kLanes > 1 && first < count) visit(first, FirstLanes{count - first});
}

/// Calls `visit` with each index as a constant. Nested loops would be unrolled too late for the
/// arrays that they index to be put into registers.
template <int kCount, typename Visit>
HWY_INLINE void for_each_constant(const Visit& visit) {
  if constexpr (kCount > 0) {
    for_each_constant<kCount - 1>(visit);
    visit(std::integral_constant<int, kCount - 1>());
  }
}

/// Hides what a variable holds from the optimiser. For an unrolled loop it would else work out each
/// iteration's address or condition beforehand, and run out of registers to keep them in.
template <typename T>
HWY_INLINE void conceal(T& variable) {
  asm volatile("" : "+r"(variable));
}

template <typename T>
HWY_INLINE void advance(T*& pointer, int64_t elements) {
  pointer += elements;
  conceal(pointer);
}

/// Whether 0 <= pixel < width, in one comparison.
HWY_INLINE bool is_inside(int64_t pixel, int64_t width) {
  return static_cast<std::uint64_t>(pixel) < static_cast<std::uint64_t>(width);
}

/// A NaN in `x` stays.
HWY_INLINE Vector clamp(Vector x, Vector low, Vector high) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSSE3
  return hn::Min(high, hn::Max(low, x));  // These give their second operand if either is NaN.
#elif HWY_ARCH_ARM_A64
  return Vector(vminq_f32(vmaxq_f32(x.raw, low.raw), high.raw));  // Highway's would drop a NaN.
#else
  const Vector raised = hn::IfThenElse(hn::Lt(x, low), low, x);
  return hn::IfThenElse(hn::Gt(raised, high), high, raised);
#endif
}

/// Applies a Finish to one column of vectors and stores its first `rows`.
template <int kRows, typename Lanes>
HWY_INLINE void finish_column(std::array<Vector, kRows> results, int64_t rows, const Finish& finish,
                              int64_t first_row, int64_t column, Lanes lanes, float* output,
                              int64_t output_stride) {
  if (finish.bias != nullptr) {
    const Vector bias = lanes.load(finish.bias + column);
    TREADLE_UNROLLED
    for (int row = 0; row < kRows; ++row) results[row] = hn::Add(results[row], bias);
  }
  if (finish.addend != nullptr) {
    const int64_t stride = finish.addend_stride;
    const float* addend = finish.addend + first_row * stride + column;
    TREADLE_UNROLLED
    for (int row = 0; row < kRows; ++row, advance(addend, stride)) {
      if (HWY_LIKELY(row < rows)) results[row] = hn::Add(results[row], lanes.load(addend));
    }
  }
  const Vector low = splat(finish.low);
  const Vector high = splat(finish.high);
  float* target = output + first_row * output_stride + column;
  TREADLE_UNROLLED
  for (int row = 0; row < kRows; ++row, advance(target, output_stride)) {
    if (HWY_LIKELY(row < rows)) lanes.store(clamp(results[row], low, high), target);
  }
}

}  // namespace treadle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
