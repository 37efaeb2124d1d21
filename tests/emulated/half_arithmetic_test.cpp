// Products under `fp16` on an Arm processor with half arithmetic.
#include <gtest/gtest.h>

#include <algorithm>

#include "backend/cpu/cpu_backend.h"
#include "backend/differential/geometry.h"
#include "backend/differential/scenario.h"
#include "ir/ops/matmul.h"
#include "ir/ops/nn/window.h"
#include "support/tensors.h"

namespace treadle::test {
namespace {

struct HalfRun {
  bool uses_halves;
  Tensor actual;
  Tensor expected;
};

HalfRun run_with_fp16(const Scenario& scenario, int threads = 1) {
  const auto backend = cpu::create_backend({.fp16 = true, .threads = threads});
  const ir::Graph graph = scenario.graph();
  const auto program = backend->compile(graph);
  const auto is_half = [](const auto& kernel) {
    return kernel.method.ends_with("half arithmetic");
  };
  return {std::ranges::any_of(program->kernels(), is_half),
          run(*program, *backend->make_workspace(), graph, scenario.inputs())[0],
          run_reference(graph, scenario.inputs())[0]};
}

/// Any 32 products of two of these have a sum that a half holds exactly.
Tensor small_integers(Scenario& scenario, const Shape& shape) {
  Tensor tensor(DataType::float32, shape);
  for (float& x : tensor.values<float>()) x = static_cast<float>(scenario.integer(-1, 7));
  return tensor;
}

HalfRun multiply_with_fp16(const Tensor& lhs, const Tensor& rhs, int threads = 1) {
  Scenario scenario(0);
  scenario.check(matmul(scenario.input(lhs), scenario.builder().constant(rhs)));
  return run_with_fp16(scenario, threads);
}

TEST(HalfArithmetic, KeepsLongSumsOfSmallIntegersExact) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    Scenario random(seed);
    const int64_t k_size = random.integer(16, 700);
    const int64_t columns = random.integer(16, 90);
    const Tensor lhs = small_integers(random, {4096 / columns + random.integer(1, 4), k_size});
    const HalfRun result =
        multiply_with_fp16(lhs, small_integers(random, {k_size, columns}), random.pick({1, 3}));
    EXPECT_TRUE(result.uses_halves);
    EXPECT_TRUE(std::ranges::equal(result.actual.values<float>(), result.expected.values<float>()));
  }
}

TEST(HalfArithmetic, ConvolvesWithAnEpilogue) {
  int with_halves = 0;
  for (unsigned seed = 0; seed < 24; ++seed) {
    Scenario scenario(seed);
    const Geometry geometry = usual_geometry(scenario, scenario.pick<int64_t>({1, 3}));
    const int64_t channels = scenario.integer(3, 21);
    const Shape weights = geometry.weights_shape(scenario.integer(16, 50), channels);
    const ir::Value y = convolve(
        scenario.input(small_integers(scenario, geometry.input_shape(channels))),
        scenario.builder().constant(small_integers(scenario, weights)), {}, geometry.window, 1);
    scenario.check(maximum(y + scenario.constant({weights[0]}) + scenario.input(y.shape()), 90));
    const HalfRun result = run_with_fp16(scenario, 3);
    with_halves += result.uses_halves ? 1 : 0;
    EXPECT_TRUE(agree(result.actual, result.expected)) << "seed " << seed;
  }
  EXPECT_GE(with_halves, 4);
}

// All terms are positive, so a result is the sum of their magnitudes.
TEST(HalfArithmetic, KeepsItsErrorBoundAndRepairsOverflows) {
  Scenario random(0);
  Tensor lhs = random.tensor({66, 100}, DataType::float32, 0, 1);
  lhs.values<float>()[5 * 100 + 99] = 1e9;                  // No half holds it.
  std::fill_n(&lhs.values<float>()[65 * 100], 100, 30000);  // No half holds a sum of them.
  const HalfRun result =
      multiply_with_fp16(lhs, random.tensor({100, 70}, DataType::float32, 0.1, 1));
  EXPECT_TRUE(result.uses_halves);
  for (size_t at = 0; const float expected : result.expected.values<float>()) {
    ASSERT_NEAR(result.actual.values<float>()[at++], expected, (0x1p-6 + 0x1p-10) * expected);
  }
}

TEST(HalfArithmetic, LeavesWeightsThatNoHalfHolds) {
  Scenario random(0);
  for (const double largest : {1e-6, 1e6}) {
    const HalfRun result =
        multiply_with_fp16(random.tensor({64, 32}, DataType::float32, 0, 1),
                           random.tensor({32, 64}, DataType::float32, 0, largest));
    EXPECT_FALSE(result.uses_halves);
  }
}

}  // namespace
}  // namespace treadle::test
