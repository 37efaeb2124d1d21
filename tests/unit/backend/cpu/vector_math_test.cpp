// The vector functions of each instruction set, against the C library's in double precision.
#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numbers>

#include "backend/cpu/instruction_sets.h"
#include "backend/cpu/microkernels/kernels.h"

namespace treadle::cpu {
namespace {

/// Floats of every size and both signs, NaN among them, and the infinities.
std::vector<float> arguments() {
  constexpr std::uint64_t kStep = 16411;
  std::vector<float> numbers = {kInfinity, -kInfinity};
  for (std::uint64_t bits = 0; bits <= UINT32_MAX; bits += kStep) {
    numbers.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  }
  return numbers;
}

/// Denormal results need only be tiny, as they have few digits.
double error_in_ulp(float actual, double exact) {
  constexpr float kMinNormal = std::numeric_limits<float>::min();
  const auto rounded = static_cast<float>(exact);
  if (actual == rounded || (std::isnan(actual) && std::isnan(exact))) return 0;
  if (std::abs(rounded) < kMinNormal && std::abs(actual) <= kMinNormal) return 0;
  return std::abs(actual - exact) /
         (std::nextafter(std::abs(rounded), kInfinity) - std::abs(rounded));
}

void expect_within(double ulp, ir::ScalarOp op, double (*exact)(double)) {
  const std::vector<float> x = arguments();
  const MapArgument argument{x.data(), 0, kEveryColumn};
  for (const InstructionSet& set : instruction_sets()) {
    std::vector<float> y(x.size());
    set.kernels->map(op)({{argument, argument, argument}, y.data(), 0, 1, std::ssize(x)});
    for (size_t index = 0; index < x.size(); ++index) {
      ASSERT_LE(error_in_ulp(y[index], exact(x[index])), ulp) << set.name << " at " << x[index];
    }
  }
}

TEST(VectorMath, Exp) { expect_within(3, ir::ScalarOp::exp, std::exp); }
TEST(VectorMath, Expm1) { expect_within(5, ir::ScalarOp::expm1, std::expm1); }
TEST(VectorMath, Log) { expect_within(0.501, ir::ScalarOp::log, std::log); }
TEST(VectorMath, Log1p) { expect_within(0.501, ir::ScalarOp::log1p, std::log1p); }
TEST(VectorMath, Atan) { expect_within(3, ir::ScalarOp::atan, std::atan); }
TEST(VectorMath, Asin) { expect_within(3, ir::ScalarOp::asin, std::asin); }
TEST(VectorMath, Acos) { expect_within(3, ir::ScalarOp::acos, std::acos); }
TEST(VectorMath, Tanh) { expect_within(3, ir::ScalarOp::tanh, std::tanh); }
TEST(VectorMath, Erf) { expect_within(2, ir::ScalarOp::erf, std::erf); }
TEST(VectorMath, Sine) { expect_within(3, ir::ScalarOp::sin, std::sin); }
TEST(VectorMath, Cosine) { expect_within(3, ir::ScalarOp::cos, std::cos); }
TEST(VectorMath, Floor) { expect_within(0, ir::ScalarOp::floor, std::floor); }
TEST(VectorMath, Ceil) { expect_within(0, ir::ScalarOp::ceil, std::ceil); }

TEST(VectorMath, Power) {
  const std::vector<float> x = arguments();
  for (const float exponent : {0.3F, -2.5F, 3.0F, 0.0F, 1e4F, kInfinity, NAN}) {
    const std::vector<float> repeated(kRepeats, exponent);
    const MapArgument second{repeated.data(), 0, 0};
    for (const InstructionSet& set : instruction_sets()) {
      std::vector<float> y(x.size());
      set.kernels->map(ir::ScalarOp::power)(
          {{MapArgument{x.data(), 0, kEveryColumn}, second, second},
           y.data(),
           0,
           1,
           std::ssize(x)});
      for (size_t index = 0; index < x.size(); ++index) {
        ASSERT_LE(error_in_ulp(y[index], std::pow(double{x[index]}, exponent)), 0.6)
            << set.name << " at " << x[index] << " to the " << exponent;
      }
    }
  }
}

TEST(VectorMath, Gelu) {
  std::vector<float> x = arguments();
  std::erase_if(x, [](float number) { return !std::isfinite(number); });
  const MapArgument argument{x.data(), 0, kEveryColumn};
  for (const InstructionSet& set : instruction_sets()) {
    std::vector<float> y(x.size());
    set.kernels->idiom(Idiom::gelu)(
        {{argument, argument, argument}, y.data(), 0, 1, std::ssize(x)});
    for (size_t index = 0; index < x.size(); ++index) {
      const double exact = x[index] * std::erfc(-x[index] / std::numbers::sqrt2) / 2;
      ASSERT_NEAR(y[index], exact, 1e-7 * (1 + std::abs(exact))) << set.name << " at " << x[index];
    }
  }
}

TEST(VectorMath, Sigmoid) {
  expect_within(4, ir::ScalarOp::sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); });
}

}  // namespace
}  // namespace treadle::cpu
