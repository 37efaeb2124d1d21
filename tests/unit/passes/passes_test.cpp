// Each pass must leave the results as they were, and leave fewer of the nodes that it is there for.
#include "passes/passes.h"

#include <algorithm>
#include <optional>

#include "backend/differential/scenario.h"
#include "ir/numbers.h"
#include "ir/ops/indexing.h"
#include "ir/ops/matmul.h"
#include "ir/ops/nn/quantization.h"
#include "ir/ops/nn/window.h"
#include "ir/ops/padding.h"
#include "ir/printer.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace treadle::test {
namespace {

using ir::Value;

ir::Graph optimized(const Scenario& scenario) {
  const ir::Graph before = scenario.graph();
  ir::Graph after = passes::optimize(before);
  const std::vector<Tensor> expected = run_reference(before, scenario.inputs());
  for (size_t index = 0; index < expected.size(); ++index) {
    if (after.values[after.outputs[index]].producer == ir::kNone) continue;
    const ir::Graph part = extract(after, after.inputs, {after.outputs[index]});
    EXPECT_TRUE(agree(run_reference(part, scenario.inputs())[0], expected[index]))
        << describe(before);
  }
  return after;
}

Value convolve_channels_first(Scenario& scenario, const Value& x, int64_t filters) {
  const Value weights = scenario.constant({filters, 3, 3, x.size(1)});
  const ir::Window window{{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
  return to_channels_first(
      convolve(to_channels_last(x), weights, scenario.constant({filters}), window, 1));
}

TEST(SinkTransposes, LeavesOnlyTheInputsOwn) {
  Scenario scenario(0);
  const Value first = relu(convolve_channels_first(scenario, scenario.input({2, 3, 6, 5}), 8));
  const Value gate = sigmoid(mean(first, {2, 3}));
  const Value second = convolve_channels_first(scenario, first * gate, 8) + first;
  const Value joined = ir::concat({slice(second, 1, 2, 6), softmax(first, 1)}, 1);
  scenario.check(reshape(mean(convolve_channels_first(scenario, joined, 4), {2, 3}), {2, 4}));
  EXPECT_EQ(count<ir::Transpose>(optimized(scenario)), 1);
}

TEST(SinkTransposes, ShufflesChannelsWithOneMove) {
  Scenario scenario(0);
  const Value x =
      convolve_channels_first(scenario, to_channels_first(scenario.input({1, 6, 5, 3})), 8);
  const Value groups = transpose(reshape(x, {1, 2, 4, 6, 5}), {0, 2, 1, 3, 4});
  scenario.check(
      to_channels_last(convolve_channels_first(scenario, reshape(groups, x.shape()), 4)));
  EXPECT_EQ(count<ir::Transpose>(optimized(scenario)), 1);
}

Value random_step(Scenario& scenario, const Value& x) {
  const int64_t axis = scenario.integer(0, x.rank() - 1);
  switch (scenario.integer(0, 11)) {
    case 0: return reshape(x, permuted(x.shape(), scenario.permutation(x.rank())));
    case 1: return unsqueeze(x, {axis});
    case 2: return reshape(x, {split_at(x.shape(), axis).outer, -1, 1});
    case 3: return x + scenario.viewed_input(x.shape());
    case 4: return sum(x, integer_range(axis, x.rank()));
    case 5: return normalize(x, axis, 0.1);
    case 6: return ir::concat({x, scenario.constant(x.shape())}, axis);
    case 7: return pad_axis(reverse(x, axis), axis, 1, 0);
    case 8: return gather(x, scenario.input({2}, DataType::int32, -1, 0), axis);
    default: return transpose(x, scenario.permutation(x.rank()));
  }
}

TEST(SinkTransposes, KeepsTheResultsOfRandomChains) {
  for (unsigned seed = 0; seed < 500; ++seed) {
    Scenario scenario(seed);
    Value x = scenario.input(scenario.shape(scenario.integer(2, 5), 4));
    for (int step = 0; step < 8; ++step) {
      x = random_step(scenario, x);
      if (scenario.integer(0, 3) == 0) scenario.check(x);
    }
    scenario.check(x);
    optimized(scenario);
  }
}

Value batch_norm(Scenario& scenario, const Value& x) {
  const Shape shape = {x.size(1), 1, 1};
  const Value centered = x - scenario.constant(shape);
  const Value scaled = centered / scenario.constant(shape, DataType::float32, 0.5, 2);
  return scaled * scenario.constant(shape) + scenario.constant(shape);
}

TEST(FoldScales, LeavesOneBiasOfABatchNorm) {
  Scenario scenario(0);
  scenario.check(
      batch_norm(scenario, convolve_channels_first(scenario, scenario.input({1, 3, 6, 5}), 8)));
  EXPECT_EQ(count<ir::Elementwise>(optimized(scenario)), 1);
}

TEST(FoldScales, KeepsAValueThatOthersRead) {
  Scenario scenario(0);
  const Value x = convolve_channels_first(scenario, scenario.input({1, 3, 6, 5}), 8);
  scenario.check(x);
  scenario.check(batch_norm(scenario, x));
  EXPECT_EQ(count<ir::Conv>(optimized(scenario)), 1);
}

TEST(FoldScales, LeavesAScaleAndAShiftOfABatchNormThatStandsAlone) {
  Scenario scenario(0);
  const auto each = [&] { return scenario.constant({8, 1, 1}); };
  scenario.check((scenario.input({1, 8, 6, 5}) - each()) * each() + each());
  EXPECT_EQ(count<ir::Elementwise>(optimized(scenario)), 2);
}

TEST(FoldScales, SubtractsALargeMeanFirst) {
  Scenario scenario(0);
  const auto times = [&](const Shape& shape) {
    return scenario.tensor(shape, DataType::float32, 1.7e9, 1.7e9 + 999);
  };
  const Value centered = scenario.input(times({4, 8})) - scenario.builder().constant(times({8}));
  scenario.check(centered * scenario.constant({8}) + scenario.constant({8}));
  EXPECT_EQ(count<ir::Elementwise>(optimized(scenario)), 3);
}

TEST(MergeConvolutions, AddsTheWeightsOfAWindowThatLiesWithinTheOther) {
  struct Case {
    ir::Window second;
    int convolutions;
  };
  const auto cases = std::to_array<Case>({{{{1, 1}, {1, 1}, {1, 1}, {0, 0}, {0, 0}}, 1},
                                          {{{2, 3}, {1, 1}, {1, 1}, {0, 1}, {1, 1}}, 1},
                                          {{{1, 5}, {1, 1}, {1, 1}, {0, 2}, {0, 2}}, 2},
                                          {{{2, 2}, {1, 1}, {2, 2}, {1, 1}, {1, 1}}, 2}});
  for (const auto& [second, convolutions] : cases) {
    Scenario scenario(0);
    const Value x = scenario.input({1, 6, 5, 3});
    const auto branch = [&](const ir::Window& window) {
      const Value weights = scenario.constant({4, window.size[0], window.size[1], 3});
      return convolve(x, weights, scenario.constant({4}), window, 1);
    };
    scenario.check(branch({{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}}) + branch(second));
    EXPECT_EQ(count<ir::Conv>(optimized(scenario)), convolutions);
  }
}

TEST(Peephole, MovesZeroPaddingIntoTheWindow) {
  Scenario scenario(0);
  const Value x = to_channels_first(scenario.input({1, 6, 5, 3}));
  const Value padded = pad(x, {0, 0, 1, 0}, {0, 0, 2, 1});
  scenario.check(convolve_channels_first(scenario, padded, 4));
  EXPECT_EQ(count<ir::Pad>(optimized(scenario)), 0);
}

/// The node that computes a node's first input.
const ir::Node& source_of(const ir::Graph& graph, const ir::Node& node) {
  return graph.nodes.at(graph.values[node.inputs[0]].producer);
}

TEST(Peephole, AResidualMeetsItsProductBeforeTheReshape) {
  Scenario scenario(0);
  const Value x = scenario.input({1, 5, 8});
  const Value product = matmul(reshape(x, {5, 8}), scenario.constant({8, 8}));
  scenario.check(reshape(product, {1, 5, 8}) + x);
  const ir::Graph graph = optimized(scenario);
  const ir::Node& addition = source_of(graph, graph.nodes.back());
  EXPECT_NE(ir::as<ir::MatMul>(source_of(graph, addition)), nullptr);
}

TEST(Peephole, ScalesAProductAndNotItsFactors) {
  Scenario scenario(0);
  const Tensor a = scenario.tensor({1, 1}, DataType::float32, 3, 3);
  scenario.check(matmul(scenario.input(a) * 0.5, scenario.input(a) * 4));
  const ir::Graph graph = scenario.graph();
  EXPECT_NE(ir::as<ir::MatMul>(graph.nodes.front()), nullptr);
  EXPECT_THAT(run_reference(graph, scenario.inputs())[0].values<float>()[0], 18);
}

/// The graph after the rules, whose results must be those of the graph as it was written.
template <typename Write>
ir::Graph simplified(const Shape& shape, const Write& write) {
  Scenario scenario(0);
  const Value x = scenario.input(shape);
  scenario.check(write(x));
  ir::GraphBuilder plain;
  const ir::Graph written = plain.finish({write(plain.input(x.type()))});
  EXPECT_TRUE(agree(run_reference(scenario.graph(), scenario.inputs())[0],
                    run_reference(written, scenario.inputs())[0]));
  return scenario.graph();
}

TEST(Peephole, FindsANormThatMultipliesByAReciprocal) {
  const auto scaled_by = [](double numerator) {
    return [=](const Value& x) { return x * (numerator / sqrt(mean(x * x, {1}) + 0.25)); };
  };
  EXPECT_EQ(count<ir::Norm>(simplified({3, 8}, scaled_by(1))), 1);
  EXPECT_EQ(count<ir::Norm>(simplified({3, 8}, scaled_by(2))), 0);
}

TEST(Peephole, NegatesAPartOfARotaryEmbeddingAfterTheJoin) {
  const ir::Graph graph = simplified({3, 8}, [](const Value& x) {
    return ir::concat({-slice(x, 1, 3, 8), slice(x, 1, 0, 3)}, 1);
  });
  EXPECT_EQ(count<ir::Elementwise>(graph), 1);
  EXPECT_NE(ir::as<ir::Elementwise>(graph.nodes.back()), nullptr);
}

TEST(Peephole, FindsALayerNormThatIsWrittenOut) {
  Scenario scenario(0);
  const Value x = scenario.input({3, 5, 8});
  const auto normalized = [](const Value& y) { return y / sqrt(mean(y * y, {2}) + 0.25); };
  scenario.check(normalized(x - mean(x, {2})));
  scenario.check(normalized(x - mean(x, {1})));
  const ir::Graph graph = scenario.graph();
  EXPECT_EQ(count<ir::Norm>(graph), 2);
  EXPECT_EQ(count<ir::Reduce>(graph), 1);

  ir::GraphBuilder plain;
  const Value y = plain.input(x.type());
  const ir::Graph written =
      plain.finish({normalized(y - mean(y, {2})), normalized(y - mean(y, {1}))});
  for (const size_t index : {0, 1}) {
    EXPECT_TRUE(agree(run_reference(graph, scenario.inputs())[index],
                      run_reference(written, scenario.inputs())[index]));
  }
}

TEST(Peephole, APoolOverAllOfAnImageIsAReduction) {
  Scenario scenario(0);
  const Value x = scenario.input({2, 3, 4, 5}, DataType::float32, 2, 2);
  scenario.check(pool(x, ir::Reduction::sum, {{3, 4}, {1, 1}, {1, 1}, {0, 0}, {0, 0}}));
  EXPECT_EQ(count<ir::Pool>(scenario.graph()), 0);
  EXPECT_TRUE(agree(run_reference(scenario.graph(), scenario.inputs())[0],
                    scenario.tensor({2, 1, 1, 5}, DataType::float32, 24, 24)));
}

/// 8-bit integers with a scale for each entry along `axis`, or with one for all.
Value dequantized(Scenario& scenario, const Value& integers, std::optional<int64_t> axis = {}) {
  Shape shape(integers.rank(), 1);
  if (axis) shape[*axis] = integers.size(*axis);
  const Value scale = scenario.constant(shape, DataType::float32, 0.001, 0.01);
  return dequantize(integers, scale, scalar_like(scale, 3));
}

Value quantized_input(Scenario& scenario, const Shape& shape) {
  return dequantized(scenario, scenario.input(shape, DataType::uint8, 0, 255));
}

Value quantized_weights(Scenario& scenario, const Shape& shape, std::optional<int64_t> axis) {
  return dequantized(scenario, scenario.constant(shape, DataType::int8, -128, 127), axis);
}

bool has_integer_product(const ir::Graph& graph) {
  return std::ranges::any_of(graph.nodes, backend::is_integer_gemm);
}

TEST(UseIntegers, SeesThroughMovesAndPadding) {
  Scenario scenario(0);
  const Value image = to_channels_first(quantized_input(scenario, {1, 6, 5, 3}));
  const Value x = pad(image, {0, 0, 1, 0}, {0, 0, 2, 1});
  const Value weights = transpose(quantized_weights(scenario, {3, 3, 3, 8}, 3), {3, 0, 1, 2});
  const ir::Window window{{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};
  scenario.check(convolve(to_channels_last(x), weights, scenario.constant({8}), window, 1));
  const ir::Graph graph = optimized(scenario);
  EXPECT_TRUE(has_integer_product(graph));
  EXPECT_EQ(count<ir::Pad>(graph), 0);
}

TEST(UseIntegers, TakesATransposedConvolutionWithAScaleForEachFilter) {
  Scenario scenario(0);
  const ir::Window window{{3, 3}, {2, 2}, {1, 1}, {0, 0}, {1, 1}};
  scenario.check(convolve_transposed(quantized_input(scenario, {1, 4, 5, 3}),
                                     quantized_weights(scenario, {6, 3, 3, 3}, 0), {}, window, 1));
  EXPECT_TRUE(has_integer_product(optimized(scenario)));
}

TEST(UseIntegers, JoinsWeightsOfDifferentScales) {
  Scenario scenario(0);
  const Value first = quantized_weights(scenario, {9, 4}, std::nullopt);
  const Value weights =
      ir::concat({first, slice(quantized_weights(scenario, {9, 7}, 1), 1, 2, 6)}, 1);
  scenario.check(matmul(quantized_input(scenario, {5, 9}), weights));
  EXPECT_TRUE(has_integer_product(optimized(scenario)));
}

TEST(UseIntegers, TakesZeroPointsThatOnlyTheRunKnows) {
  Scenario scenario(0);
  const ir::Values x = quantize_dynamically(scenario.input({2, 5, 9}));
  scenario.check(matmul(dequantize(x[0], x[1], x[2]), quantized_weights(scenario, {9, 7}, 1)));
  EXPECT_TRUE(has_integer_product(optimized(scenario)));
}

TEST(UseIntegers, LeavesScalesAlongTheDepthToFloats) {
  Scenario scenario(0);
  scenario.check(matmul(quantized_input(scenario, {5, 9}), quantized_weights(scenario, {9, 7}, 0)));
  EXPECT_FALSE(has_integer_product(optimized(scenario)));
}

TEST(UseIntegers, SumsAnAveragePool) {
  Scenario scenario(0);
  const ir::Window window{{3, 3}, {2, 2}, {1, 1}, {1, 0}, {1, 1}};
  scenario.check(
      average_pool(quantized_input(scenario, {1, 7, 6, 4}), window, ir::Overhang::none, false));
  EXPECT_TRUE(has_integer_product(optimized(scenario)));
}

TEST(UseIntegers, SumsWholeImagesOrAtLeastTheirLines) {
  for (const int64_t side : {7, 40}) {
    Scenario scenario(0);
    scenario.check(mean(quantized_input(scenario, {2, side, side, 4}), {1, 2}));
    const ir::Graph graph = optimized(scenario);
    EXPECT_TRUE(has_integer_product(graph));
    EXPECT_EQ(count<ir::Reduce>(graph), side == 7 ? 0 : 1);
  }
}

TEST(UseIntegers, FindsTheLargestWithoutAnyFloats) {
  Scenario scenario(0);
  scenario.check(top_k(quantized_input(scenario, {5, 21}), 1, 2, true)[1]);
  EXPECT_EQ(count<ir::Elementwise>(optimized(scenario)), 0);
}

TEST(UseIntegers, PoolsAndMovesWithoutAnyFloats) {
  Scenario scenario(0);
  const Value integers = scenario.input({1, 6, 6, 4}, DataType::int8, -128, 127);
  const Value scale = scenario.constant({}, DataType::float32, 0.1, 0.2);
  const Value zero_point = scalar_like(scale, -7);
  const ir::Window window{{2, 2}, {2, 2}, {1, 1}, {0, 0}, {1, 1}};
  const Value pooled =
      pool(dequantize(integers, scale, zero_point), ir::Reduction::maximum, window);
  scenario.check(quantize(pad_axis(pooled, 3, 0, 2), scale, zero_point, DataType::int8));
  EXPECT_EQ(count<ir::Elementwise>(optimized(scenario)), 0);
}

TEST(UseIntegers, RoundsTiesToEvenAndKeepsTheBiasOfAFilterWithoutScale) {
  Scenario scenario(0);
  const auto list = [&](const std::vector<double>& numbers) {
    return scenario.builder().constant(ir::tensor_of(numbers, DataType::float32, {5}));
  };
  const Value x = cast(scenario.input({1, 4}, DataType::int8, 5, 5), DataType::float32);
  const Value weights = dequantize(scenario.constant({4, 5}, DataType::int8, 1, 1),
                                   list({0.25, 0.25, 0, 0.25, 16}), {});
  const Value sums = relu(matmul(x, weights) + list({0, 2, 18, -9, 0}));
  scenario.check(quantize(sums, scalar_like(x, 2), scalar_like(x, 1), DataType::int8));
  const ir::Graph graph = optimized(scenario);
  EXPECT_TRUE(has_integer_product(graph));
  EXPECT_THAT(ir::numbers_of<double>(run_reference(graph, scenario.inputs())[0]),
              testing::ElementsAre(3, 5, 10, 1, 127));
}

TEST(WidenHalf, SquaresThatOverflowHalfDoNotSpoilTheResult) {
  Scenario scenario(0);
  const Value x = scenario.input({4}, DataType::float16, 1000, 1000);
  scenario.check(sqrt(x * x));
  const Tensor result = run_reference(passes::optimize(scenario.graph()), scenario.inputs())[0];
  EXPECT_TRUE(agree(result, scenario.inputs()[0]));
}

TEST(Folding, NeitherLoadsWeightsNorChangesTheirKey) {
  int loads = 0;
  const auto weights = std::make_shared<ir::Constant>(
      ir::Constant{{DataType::float32, {64, 32}}, unique_hash(), [&] {
                     ++loads;
                     return Tensor(DataType::float32, {64, 32});
                   }});
  const auto fold = [&](double scale) {
    passes::FoldingBuilder builder;
    return (transpose_matrix(builder.constant(weights)) * scale).constant();
  };
  EXPECT_EQ(fold(2)->key, fold(2)->key);
  EXPECT_NE(fold(2)->key, fold(3)->key);
  EXPECT_EQ(loads, 0);
  EXPECT_EQ(fold(2)->load().shape(), (Shape{32, 64}));
  EXPECT_EQ(loads, 1);
}

}  // namespace
}  // namespace treadle::test
