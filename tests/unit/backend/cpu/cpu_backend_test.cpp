// What the `cpu` backend promises besides right numbers, which the differential test checks.
#include "backend/cpu/cpu_backend.h"

#include <gmock/gmock.h>

#include <cmath>
#include <cstring>
#include <numeric>
#include <thread>

#include "backend/differential/scenario.h"
#include "core/memory/host_memory.h"
#include "core/run_control.h"
#include "ir/numbers.h"
#include "ir/ops/matmul.h"
#include "ir/ops/nn/attention.h"
#include "ir/ops/nn/quantization.h"
#include "ir/ops/nn/window.h"
#include "support/effort.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace treadle::test {
namespace {

using ir::Value;

ir::Window square_window(int64_t size) {
  const Integers pads(2, size / 2);
  return {{size, size}, {1, 1}, {1, 1}, pads, pads};
}

/// The weights are the same for each size of image.
void build_network(Scenario& scenario, int64_t size) {
  const Value expand = scenario.constant({96, 1, 1, 16});
  const Value depthwise = scenario.constant({96, 3, 3, 1});
  const Value project = scenario.constant({16, 1, 1, 96});
  const Value dense = scenario.constant({16, 3, 3, 16});
  Value x = scenario.input({1, size, size, 16});
  x = relu(convolve(x, expand, {}, square_window(1), 1));
  x = relu(convolve(x, depthwise, {}, square_window(3), 96));
  x = convolve(x, project, {}, square_window(1), 1);
  scenario.check(softmax(convolve(x, dense, {}, square_window(3), 1), 3));
}

std::vector<Tensor> run_on(backend::Backend& backend, const Scenario& scenario) {
  const ir::Graph graph = scenario.graph();
  return run(*backend.compile(graph), *backend.make_workspace(), graph, scenario.inputs());
}

std::vector<std::string> methods_of(const Scenario& scenario) {
  const auto backend = cpu::create_backend({.threads = 1});
  const auto program = backend->compile(scenario.graph());
  std::vector<std::string> methods;
  for (const backend::KernelInfo& kernel : program->kernels()) methods.push_back(kernel.method);
  return methods;
}

std::vector<std::string> methods_for(int64_t size) {
  Scenario scenario(0);
  build_network(scenario, size);
  return methods_of(scenario);
}

size_t scratch_bytes_of(const Scenario& scenario) {
  const auto backend = cpu::create_backend({.threads = 1});
  return backend->compile(scenario.graph())->scratch_bytes();
}

TEST(CpuBackend, NamesItsMethods) {
  EXPECT_THAT(methods_for(8),
              testing::ElementsAre("pointwise convolution", "depthwise convolution",
                                   "pointwise convolution", "winograd 4x4", "softmax"));
  EXPECT_THAT(methods_for(64),
              testing::ElementsAre(testing::StartsWith("depth first"), "winograd 4x4", "softmax"));
}

TEST(CpuBackend, NeverStoresAllOfAttentionsScores) {
  constexpr int64_t kTokens = 1024;
  Scenario scenario(0);
  const Value x = scenario.input({1, 2, kTokens, 16});
  scenario.check(merge_heads(attend(x, x, x, {})));
  EXPECT_THAT(methods_of(scenario), testing::ElementsAre("attention"));
  EXPECT_LT(scratch_bytes_of(scenario), kTokens * kTokens * sizeof(float) / 4);
}

TEST(CpuBackend, WritesAndReadsTheJoinedPartsInPlace) {
  Scenario scenario(0);
  const Value x = scenario.input({1, 6, 6, 8});
  const auto branch = [&](int64_t filters) {
    return relu(convolve(x, scenario.constant({filters, 1, 1, 8}), {}, square_window(1), 1));
  };
  const Value channels = ir::concat({branch(5), branch(11)}, 3);
  const Value lines = ir::concat({channels, branch(16)}, 1);
  scenario.check(softmax(reshape(slice(lines, 1, 3, 9), {-1, 32}), 1));
  EXPECT_THAT(methods_of(scenario),
              testing::Each(testing::AnyOf("pointwise convolution", "concat in place", "softmax")));
  EXPECT_EQ(scratch_bytes_of(scenario), lines.type().byte_size());
}

TEST(CpuBackend, LooksAFunctionOfBytesUp) {
  Scenario scenario(0);
  const Value x = cast(scenario.input({300}, DataType::int8, -128, 127), DataType::float32);
  scenario.check(cast(round(sigmoid(x * 0.1) * 255), DataType::uint8));
  EXPECT_THAT(methods_of(scenario), testing::ElementsAre("table"));
}

TEST(CpuBackend, LooksAQuantisedActivationUpInItsProductsEpilogue) {
  Scenario scenario(0);
  const auto real = [](const Value& x) { return cast(x, DataType::float32) * 0.05; };
  const auto rounded = [](const Value& x) { return cast(round(x * 20), DataType::uint8); };
  const Value sums = ir::emit(ir::MatMul{}, {scenario.input({9, 32}, DataType::uint8, 0, 255),
                                             scenario.constant({32, 24}, DataType::int8, -9, 9),
                                             scenario.constant({}, DataType::uint8, 0, 9),
                                             scenario.constant({24}, DataType::int8, 0, 0)});
  const Value x = real(rounded(cast(sums, DataType::float32) * 1e-3));
  scenario.check(rounded(x * real(rounded(sigmoid(x)))));
  EXPECT_THAT(methods_of(scenario), testing::ElementsAre(testing::StartsWith("integer matmul")));
}

TEST(CpuBackend, KeepsTheCastsToBytesInsideAChainThatIsNoTable) {
  Scenario scenario(0);
  const auto real = [](const Value& x) { return cast(x, DataType::float32); };
  const auto bytes = [](const Value& x) { return cast(x, DataType::uint8); };
  const Value input = scenario.input({9, 32}, DataType::uint8, 0, 255);

  // Without its inner cast, the second would be a quantised sum.
  const Value halved = bytes(real(input) * 0.5);
  scenario.check(halved);
  scenario.check(bytes(round(real(bytes(real(input) * 0.25)) + real(halved))));

  // Two chains read these floats, so the product stores them.
  const Value sums =
      ir::emit(ir::MatMul{}, {input, scenario.constant({32, 24}, DataType::int8, -9, 9),
                              scenario.constant({}, DataType::uint8, 0, 9),
                              scenario.constant({24}, DataType::int8, 0, 0)});
  const Value saturated = real(bytes(real(sums)));
  scenario.check(bytes(saturated * 0.5));
  scenario.check(bytes(saturated * 0.25));

  const auto actual = run_on(*cpu::create_backend({.threads = 1}), scenario);
  const auto expected = run_reference(scenario.graph(), scenario.inputs());
  for (size_t index = 0; index < expected.size(); ++index) {
    EXPECT_EQ(ir::numbers_of<int64_t>(actual[index]), ir::numbers_of<int64_t>(expected[index]));
  }
}

/// Any scales, where the differential test has only those that round exactly.
TEST(CpuBackend, AddsQuantisedValuesInIntegersToWithinOneStep) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    Scenario scenario(seed);
    const auto scale = [&] { return scenario.constant({}, DataType::float32, 0.01, 0.1); };
    const auto type = [&] { return scenario.pick({DataType::int8, DataType::uint8}); };
    const auto real = [&](DataType dtype) {
      const double least = dtype == DataType::int8 ? -128 : 0;
      return dequantize(scenario.input({3, 1000}, dtype, least, least + 255), scale(),
                        scenario.constant({}, dtype, least, least + 255));
    };
    const Value a = real(type());
    Value sum = scenario.flag() ? a + real(type()) : a - real(type());
    if (scenario.flag()) sum = clamp(sum, 0, 6);
    const DataType dtype = type();
    scenario.check(quantize(sum, scale(), scenario.constant({}, dtype, 0, 127), dtype));
    ASSERT_THAT(methods_of(scenario), testing::ElementsAre("integer sum"));

    const auto actual =
        ir::numbers_of<double>(run_on(*cpu::create_backend({.threads = 1}), scenario)[0]);
    const auto expected =
        ir::numbers_of<double>(run_reference(scenario.graph(), scenario.inputs())[0]);
    ASSERT_THAT(actual, testing::Pointwise(testing::DoubleNear(1), expected));
    EXPECT_LT(std::transform_reduce(actual.begin(), actual.end(), expected.begin(), 0, std::plus(),
                                    std::not_equal_to()),
              10);
  }
}

TEST(CpuBackend, FindsTheFirstExtremeWithNaNAsTheLargest) {
  const std::vector<double> lines = {1, 5, 5, 1, NAN, 7, NAN, -2, INFINITY, NAN, 3, 3};
  for (const bool largest : {true, false}) {
    Scenario scenario(0);
    const Value x = scenario.input(ir::tensor_of(lines, DataType::float32, {3, 4}));
    scenario.check(top_k(x, 1, 1, largest)[1]);
    EXPECT_THAT(methods_of(scenario), testing::ElementsAre("extreme"));
    EXPECT_EQ(ir::numbers_of<int64_t>(run_on(*cpu::create_backend({.threads = 1}), scenario)[0]),
              (largest ? std::vector<int64_t>{1, 0, 1} : std::vector<int64_t>{0, 3, 2}));
  }
}

TEST(CpuBackend, KeepsABoxWhoseOverlapOnlyReachesTheThreshold) {
  // The second covers half of the first, and the third more than that, with its corners swapped.
  const std::vector<double> boxes = {0, 0, 2, 2, 0, 0, 2, 1, 2, 2, 0, 0.5};
  Scenario scenario(0);
  const auto given = [&](const std::vector<double>& numbers, const Shape& shape) {
    return scenario.input(ir::tensor_of(numbers, DataType::float32, shape));
  };
  scenario.check(ir::emit(
      ir::NonMaxSuppression{3},
      {given(boxes, {1, 3, 4}), given({3, 2, 2}, {1, 1, 3}), given({0.5}, {}), given({0}, {})}));
  EXPECT_THAT(methods_of(scenario), testing::ElementsAre("suppression"));
  EXPECT_THAT(ir::numbers_of<int64_t>(run_on(*cpu::create_backend({.threads = 1}), scenario)[0]),
              testing::ElementsAre(0, 1, -1));
}

TEST(CpuBackend, TakesLargerWinogradTilesUnderFastMath) {
  Scenario scenario(0);
  const Value weights = scenario.constant({21, 3, 3, 18}, DataType::float32, -0.1, 0.1);
  const Value x = scenario.input({2, 29, 35, 18});
  scenario.check(relu(convolve(x, weights, scenario.constant({21}), square_window(3), 1)));
  EXPECT_THAT(methods_of(scenario), testing::ElementsAre("winograd 4x4"));
  const auto expected =
      ir::numbers_of<double>(run_reference(scenario.graph(), scenario.inputs())[0]);
  for (const cpu::InstructionSet& set : cpu::instruction_sets()) {
    const auto backend = cpu::create_backend({.fast_math = true, .threads = 2}, set);
    EXPECT_EQ(backend->compile(scenario.graph())->kernels()[0].method, "winograd 6x6");
    EXPECT_THAT(ir::numbers_of<double>(run_on(*backend, scenario)[0]),
                testing::Pointwise(testing::DoubleNear(2e-4), expected));
  }
}

TEST(CpuBackend, LoadsEachWeightOnceForAllShapes) {
  const auto backend = cpu::create_backend({.threads = 2});
  std::vector<std::unique_ptr<backend::Program>> programs;
  int loads = 0;
  for (const int64_t size : {1, 9, 80}) {
    Scenario scenario(0);
    build_network(scenario, size);
    ir::Graph graph = scenario.graph();
    for (ir::ValueInfo& value : graph.values) {
      if (!value.constant || value.type.size() == 1) continue;
      ir::Constant counted = *value.constant;
      counted.load = [&loads, load = counted.load] { return ++loads, load(); };
      value.constant = std::make_shared<const ir::Constant>(counted);
    }
    programs.push_back(backend->compile(graph));
    EXPECT_EQ(loads, 5);  // Winograd's layer packs its weights for the direct method too.
  }
}

TEST(CpuBackend, GivesTheSameBitsWithAnyThreadsAndCallers) {
  Scenario scenario(0);
  build_network(scenario, 64);
  const Tensor alone = run_on(*cpu::create_backend({.threads = 1}), scenario)[0];

  const ir::Graph graph = scenario.graph();
  const auto backend = cpu::create_backend({.threads = 3});
  const auto program = backend->compile(graph);
  std::vector<std::jthread> callers;
  for (int caller = 0; caller < 3; ++caller) {
    callers.emplace_back([&] {
      const auto workspace = backend->make_workspace();
      for (int iteration = 0; iteration < 10; ++iteration) {
        const Tensor shared = run(*program, *workspace, graph, scenario.inputs())[0];
        ASSERT_EQ(std::memcmp(shared.data(), alone.data(), alone.byte_size()), 0);
      }
    });
  }
}

TEST(CpuBackend, NamesTheNodeThatFails) {
  Scenario scenario(0);
  const Value indices = scenario.input({3}, DataType::int64, 7, 7);
  scenario.check(ir::emit(ir::Gather{0}, {scenario.input({4, 2}), indices}));
  ir::Graph graph = scenario.graph();
  graph.nodes[0].origin = std::make_shared<const ir::Origin>(ir::Origin{"lookup", "Gather"});
  const auto backend = cpu::create_backend({.threads = 2});
  EXPECT_THAT(
      [&] { run(*backend->compile(graph), *backend->make_workspace(), graph, scenario.inputs()); },
      testing::ThrowsMessage<Error>(testing::ContainsRegex("lookup.*index 7 is out of range")));
}

TEST(CpuBackend, FlushesDenormalsOnlyWithinProducts) {
  constexpr float kDenormal = 1e-40F;
  Scenario scenario(0);
  const Value x = scenario.input({1, 5}, DataType::float32, kDenormal, kDenormal);
  scenario.check(matmul(x, scenario.constant({5, 20}, DataType::float32, 1, 1)));
  scenario.check(x * 2);
  const std::vector<Tensor> results = run_on(*cpu::create_backend({.threads = 1}), scenario);
  EXPECT_THAT(ir::numbers_of<double>(results[0]), testing::Each(0));
  EXPECT_THAT(ir::numbers_of<double>(results[1]), testing::Each(2 * kDenormal));
  const volatile float afterwards = kDenormal;
  EXPECT_GT(afterwards * 2, kDenormal);
}

/// As the results of a loop that is unrolled do, until they are joined.
TEST(CpuBackend, PlacesThousandsOfValuesThatLiveTogether) {
  Scenario scenario(0);
  ir::Values states = {scenario.input({2, 1})};
  while (std::ssize(states) < with_effort(2000))
    states.push_back(tanh(states.back()) + states.front());
  scenario.check(ir::concat(states, 1));
  EXPECT_TRUE(agree(run_on(*cpu::create_backend({.threads = 1}), scenario)[0],
                    run_reference(scenario.graph(), scenario.inputs())[0]));
}

TEST(CpuBackend, FusesLayersWhoseStridesTogetherFitNoInteger) {
  constexpr int64_t kStride = int64_t{1} << 24;
  const ir::Pool spread{ir::Reduction::sum, {{1, 1}, {kStride, 1}, {1, 1}, {kStride, 0}, {0, 0}}};
  Scenario scenario(0);
  Value x = scenario.input({1, 2, 4096, 16});
  for (int layer = 0; layer < 4; ++layer) x = ir::emit(spread, {x});
  scenario.check(x);
  EXPECT_THAT(methods_of(scenario), testing::ElementsAre(testing::StartsWith("depth first")));
  EXPECT_TRUE(agree(run_on(*cpu::create_backend({.threads = 1}), scenario)[0],
                    run_reference(scenario.graph(), scenario.inputs())[0]));
}

/// Pools of `side` by `side`, one after another.
void build_pools(Scenario& scenario, int64_t side) {
  Value x = scenario.input({1, 256, 256, 16});
  for (int layer = 0; layer < 6; ++layer) {
    x = ir::emit(ir::Pool{ir::Reduction::maximum, square_window(side)}, {x});
  }
  scenario.check(x);
}

TEST(CpuBackend, HeedsTheDeadlineWithinLayersThatRunDepthFirst) {
  Scenario scenario(0);
  build_pools(scenario, 31);
  ASSERT_THAT(methods_of(scenario), testing::ElementsAre(testing::StartsWith("depth first")));
  const ir::Graph graph = scenario.graph();
  for (const int threads : {1, 2}) {
    const auto backend = cpu::create_backend({.threads = threads});
    const auto program = backend->compile(graph);
    const auto workspace = backend->make_workspace();
    const auto run_briefly = [&] {
      RunControl().call({.deadline = 0.005},
                        [&] { run(*program, *workspace, graph, scenario.inputs()); });
    };
    EXPECT_THAT(run_briefly, Fails(ErrorCode::deadline, "deadline"));
  }
}

TEST(CpuBackend, RunsVeryLargeWindowsOnTheirOwn) {
  Scenario scenario(0);
  build_pools(scenario, 101);
  EXPECT_THAT(methods_of(scenario), testing::Each(testing::StrEq("pool")));
}

/// Packing can make weights many times larger than the constant that was checked.
TEST(CpuBackend, HoldsLargeBlocksToTheMemoryLimit) {
  constexpr size_t kLimit = size_t{4} << 20U;
  const auto allocate = [] {
    RunControl().call({.memory_limit = kLimit}, [] { allocate_pages(2 * kLimit); });
  };
  EXPECT_THAT(allocate, Fails(ErrorCode::out_of_memory, "memory_limit"));
}

}  // namespace
}  // namespace treadle::test
