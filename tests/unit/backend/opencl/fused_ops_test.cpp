// Neighbouring groups that become one launch, and copies that become none.
#include <gmock/gmock.h>

#include "backend/opencl/support.h"
#include "ir/ops/indexing.h"
#include "ir/ops/matmul.h"
#include "ir/ops/nn/attention.h"
#include "ir/ops/nn/resize.h"
#include "support/tensors.h"

namespace treadle::test {
namespace {

using ir::Value;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

/// The methods, after checking the results in float32 and with halves.
std::vector<std::string> methods_of(const Scenario& scenario,
                                    const opencl::DeviceInfo& device = discrete_gpu()) {
  EXPECT_TRUE(is_near(run_on(device, {.fp16 = true}, scenario), scenario, 5e-3));
  const Outcome outcome = run_on(device, {}, scenario);
  EXPECT_TRUE(is_near(outcome, scenario, 1e-5));
  return outcome.methods;
}

TEST(FusedOps, SelfAttentionHasOneLaunchBetweenItsProjections) {
  Scenario scenario(0);
  const Value x = scenario.input({2, 45, 72});
  const Value queries = split_heads(dense(scenario, x, 72), 3);
  const Value keys = split_heads(dense(scenario, x, 72), 3);
  const Value values = split_heads(dense(scenario, x, 72), 3);
  const Value mixed = attend(queries, keys, values, {.bias = scenario.input({2, 1, 1, 45})});
  scenario.check(dense(scenario, merge_heads(mixed), 40));

  EXPECT_THAT(methods_of(scenario),
              ElementsAre(EndsWith("3 at once"), "attention", HasSubstr("tiled")));
}

TEST(FusedOps, ALoneQuerySplitsManyKeys) {
  Scenario scenario(0);
  const Value keys = scenario.input({1, 1, 700, 8});
  scenario.check(attend(scenario.input({1, 3, 1, 8}), keys, scenario.input({1, 1, 700, 132}), {}));
  EXPECT_THAT(methods_of(scenario), ElementsAre("attention, split keys", "merging of split keys"));
}

TEST(FusedOps, AttentionOfManyQueriesSharesItsKeysAmongMoreRows) {
  Scenario scenario(0);
  const Value keys = scenario.input({1, 1, 90, 8});
  const Value queries = scenario.input({1, 2, 150, 8});
  scenario.check(
      merge_heads(attend(queries, keys, scenario.input({1, 1, 90, 67}), {.reach = {40, 0}})));
  EXPECT_THAT(methods_of(scenario, mobile_gpu()), ElementsAre("attention"));
}

TEST(FusedOps, AttentionOfHalvesUsesTensorCoresWhereThereAreAny) {
  struct Case {
    int64_t head_size;
    int64_t value_size;
    ir::Reach reach;
    bool has_bias;
    const char* method;
  };
  // Only rows of whole chunks are staged.
  const auto cases = std::to_array<Case>({{24, 44, {}, true, "attention, tensor cores"},
                                          {24, 44, {70, 0}, true, "attention, tensor cores"},
                                          {24, 40, {70, 0}, true, "staged"},
                                          {64, 64, {}, false, "staged"},
                                          {128, 120, {}, false, "staged"}});
  for (const auto& [head_size, value_size, reach, has_bias, method] : cases) {
    Scenario scenario(0);
    const auto halves = [&](const Shape& shape) { return maximum(scenario.input(shape), -1); };
    const Value bias = has_bias ? scenario.input({2, 1, 75, 150}) : Value();
    scenario.check(attend(halves({2, 4, 75, head_size}), halves({2, 2, 150, head_size}),
                          halves({2, 2, 150, value_size}), {.bias = bias, .reach = reach}));
    const Outcome outcome = run_on(discrete_gpu(), {.fp16 = true}, scenario);
    EXPECT_TRUE(is_near(outcome, scenario, 5e-3));
    const bool has_them = discrete_gpu().traits.has_tensor_cores;
    EXPECT_THAT(outcome.methods, testing::Contains(EndsWith(has_them ? method : "attention")));
    if (!has_them) break;  // All cases are then one kernel's.
  }
}

TEST(FusedOps, AttentionOfManyFloatsOnTensorCoresKeepsTheirPrecision) {
  opencl::DeviceInfo device = discrete_gpu();
  device.traits.compute_units = 4;
  device.filter_variants = [](opencl::Candidates& all) {
    all = {std::ranges::max(all, {}, [](const auto& one) { return one.variant.tiling.split_k; })};
  };
  for (const auto& [head_size, value_size, keys] : {std::array{20, 44, 600}, {128, 128, 150}}) {
    Scenario scenario(0);
    scenario.check(attend(scenario.input({1, 4, 75, head_size}),
                          scenario.input({1, 2, keys, head_size}),
                          scenario.input({1, 2, keys, value_size}), {.reach = {70, 0}}));
    const Outcome outcome = run_on(device, {}, scenario);
    EXPECT_TRUE(is_near(outcome, scenario, 2e-6));
    EXPECT_EQ(outcome.methods[0].ends_with("3xTF32, staged"), device.traits.has_tensor_cores);
    if (!device.traits.has_tensor_cores) break;
  }
}

TEST(FusedOps, AttentionOfManyFloatsTakesInfiniteKeysAndValues) {
  const Shape shape = {1, 2, 600, 16};
  Scenario scenario(0);
  Tensor keys = scenario.tensor(shape, DataType::float32, -1, 1);
  Tensor values = scenario.tensor(shape, DataType::float32, -1, 1);
  values.values<float>()[16 * 7 + 5] = INFINITY;
  keys.values<float>()[16 * 900] = -INFINITY;  // The queries are positive, so none attends to it.
  scenario.check(attend(scenario.input({1, 2, 150, 16}, DataType::float32, 0.1, 1),
                        scenario.input(keys), scenario.input(values), {}));
  const Tensor expected = run_reference(scenario.graph(), scenario.inputs())[0];
  for (const int sign : {-1, 1}) {
    opencl::DeviceInfo device = discrete_gpu();
    device.traits.compute_units = 4;
    device.filter_variants = [sign](opencl::Candidates& all) {
      const auto splits = [sign](const auto& one) { return sign * one.variant.tiling.split_k; };
      all = {std::ranges::max(all, {}, splits)};
    };
    const Outcome outcome = run_on(device, {}, scenario);
    EXPECT_TRUE(agree(outcome.outputs[0], expected)) << outcome.methods[0];
    if (!device.traits.has_tensor_cores) break;
    if (sign > 0) {
      EXPECT_THAT(outcome.methods[0], HasSubstr("split keys, 3xTF32"));
    }
  }
}

TEST(FusedOps, ProductsWithManyOperandsShareFewerLaunches) {
  for (const int64_t rows : {1, 40}) {
    Scenario scenario(0);
    const Value x = scenario.input({rows, 16});
    for (int product = 0; product < 4; ++product) {
      Value y = dense(scenario, x, 16);
      for (int operand = 0; operand < 9; ++operand) y = y + scenario.input({rows, 16});
      scenario.check(y);
    }
    EXPECT_THAT(methods_of(scenario), testing::SizeIs(2));
  }
}

TEST(FusedOps, ADecodersLayerTakesSixLaunchesForAToken) {
  for (const bool is_narrow : {false, true}) {
    Scenario scenario(0);
    const Value x = scenario.input({1, 1, 384}, DataType::float32, -1, 3);
    scenario.check(decoder_layer(scenario, x, is_narrow, 258));
    const auto product = HasSubstr(is_narrow ? "4-bit" : "direct 1x");
    const auto fused = [&](const char* count) {
      return testing::AllOf(product, HasSubstr(count), EndsWith("with the norm before"));
    };
    EXPECT_THAT(methods_of(scenario, is_narrow ? mobile_gpu() : discrete_gpu()),
                ElementsAre(fused("3 at once"), "elementwise and update, 4 at once", "attention",
                            product, fused("2 at once"), HasSubstr("direct 1x")));
  }
}

TEST(FusedOps, ARowProductThatReadsOtherElementsOfItsSiblingWaitsForIt) {
  Scenario scenario(0);
  const Value row = scenario.input({1, 64});
  const Value first = dense(scenario, row, 200);
  scenario.check(dense(scenario, row, 200) * slice(first, 1, 199, 200));
  EXPECT_THAT(methods_of(scenario), testing::SizeIs(2));
}

TEST(FusedOps, ANormThatOthersReadIsStored) {
  Scenario scenario(0);
  const Value row = ir::emit(ir::Norm{{1}, 1e-5, true}, {scenario.input({1, 64})});
  scenario.check(dense(scenario, row, 20));
  scenario.check(row);
  EXPECT_EQ(methods_of(scenario).front(), "norm");
}

TEST(FusedOps, SmallMovesShareALaunchUnlessOneReadsAnother) {
  Scenario scenario(0);
  const Value x = scenario.input({5, 70});
  const Value doubled = x * 2;
  scenario.check(doubled);
  scenario.check(ir::concat({x, x}, 1));
  scenario.check(transpose_matrix(doubled) + 1);
  EXPECT_THAT(methods_of(scenario),
              ElementsAre("elementwise and concat, 2 at once", "elementwise"));
}

TEST(FusedOps, SiblingsHaveScratchMemoryOfTheirOwn) {
  Scenario scenario(0);
  const Value x = scenario.input({5, 300});
  for (int sibling = 0; sibling < 2; ++sibling) scenario.check(dense(scenario, x, 7));
  opencl::DeviceInfo device = discrete_gpu();
  device.filter_variants = [](opencl::Candidates& all) {
    std::erase_if(all,
                  [](const opencl::Candidate& one) { return one.variant.tiling.split_k != 2; });
  };
  EXPECT_THAT(methods_of(scenario, device),
              ElementsAre(EndsWith("split-K 2, 2 at once"), "split-K reduction"));
}

TEST(FusedOps, AProductThatReadsItsSiblingWaitsForIt) {
  Scenario scenario(0);
  const Value x = scenario.input({5, 8});
  const Value first = dense(scenario, x, 8) * scenario.input({5, 8});
  scenario.check(first);
  scenario.check(dense(scenario, x, 8) * first);
  EXPECT_EQ(methods_of(scenario).size(), 2U);
}

TEST(FusedOps, SqueezeAndExciteIsOneLaunchAfterAnyLargeMean) {
  for (const auto& [images, channels, hidden] :
       {std::array{1, 36, 5}, {3, 200, 70}, {1, 600, 24}}) {
    Scenario scenario(0);
    const Value x = scenario.input({images, 13, 11, channels});
    const Value squeezed = maximum(convolution(scenario, sum(x, {1, 2}) / 12, hidden, 1), 0);
    scenario.check(x * sigmoid(convolution(scenario, squeezed, channels, 1)));
    std::vector<std::string> expected = {"squeeze-excite"};
    if (channels == 600) expected.insert(expected.begin(), "reduce");
    EXPECT_EQ(methods_of(scenario), expected);
  }
}

TEST(FusedOps, ANormAddsUpTheSplitsOfTheProductBeforeIt) {
  for (const auto& [split_k, length] : {std::pair{1, 260}, {3, 1100}}) {
    Scenario scenario(0);
    const Value residual =
        dense(scenario, scenario.input({17, 200}), length) + scenario.input({17, length}) + 3;
    const Value normalized =
        ir::emit(ir::Norm{{1}, 1e-5, split_k > 1}, {residual}) * scenario.constant({length});
    scenario.check(normalized);
    scenario.check(softmax(residual, 1));
    opencl::DeviceInfo device = discrete_gpu();
    device.filter_variants = [split_k = split_k](opencl::Candidates& all) {
      if (all.size() > 1)
        std::erase_if(all, [&](const auto& one) { return one.variant.tiling.split_k != split_k; });
    };
    EXPECT_THAT(methods_of(scenario, device), ElementsAre(HasSubstr("tiled"), "norm", "softmax"));
  }
}

TEST(FusedOps, AConcatenationsPartsAndATransposesInputAreWrittenInPlace) {
  for (const int64_t channels : {8, 6}) {
    Scenario scenario(0);
    const Value x = scenario.input({1, 20, 20, 4});
    const Value joined = ir::concat(
        {convolution(scenario, x, channels, 1), convolution(scenario, x, 12, 3), x * 2}, 3);
    scenario.check(transpose(convolution(scenario, joined, 16, 1), {0, 3, 1, 2}));
    EXPECT_THAT(methods_of(scenario),
                testing::Each(testing::Not(testing::AnyOf("concat", "copy"))));
  }
}

Value roll(const Value& x, int64_t axis, int64_t shift) {
  return ir::concat({slice(x, axis, -shift, x.size(axis)), slice(x, axis, 0, -shift)}, axis);
}

/// Turns a picture [1, 12, 12, channels] into windows of 4 by 4, or those back.
Value regrouped(const Value& x, const Sizes& blocks, const Sizes& shape) {
  return reshape(transpose(reshape(x, blocks), {0, 2, 1, 3}), shape);
}

TEST(FusedOps, ShiftedWindowsAndTheResidualAfterThemTakeNoLaunch) {
  for (const int64_t channels : {32, 7}) {
    Scenario scenario(0);
    const Value x = scenario.input({1, 12, 12, channels});
    const Value shifted = roll(roll(ir::emit(ir::Norm{{3}, 1e-5, true}, {x}), 1, 2), 2, 2);
    const Value windows = regrouped(shifted, {3, 4, 3, 4 * channels}, {9, 16, channels});
    const Value mixed = dense(scenario, windows, channels);
    const Value picture = regrouped(mixed, {3, 3, 4, 4 * channels}, x.shape());
    scenario.check(x + roll(roll(picture, 1, 10), 2, 10));
    EXPECT_THAT(methods_of(scenario), ElementsAre("norm", HasSubstr("x")));
  }
}

TEST(FusedOps, APixelShuffleWithAnUpsampledResidualIsItsConvolutionsStore) {
  Scenario scenario(0);
  const Value x = scenario.input({1, 5, 6, 3});
  const Value blocks = reshape(convolution(scenario, x, 3 * 4 * 4, 3), {5, 6, 3, 4, 4});
  const Value shuffled = reshape(transpose(blocks, {2, 0, 3, 1, 4}), {1, 3, 20, 24});
  const Value larger = resize_spatial(x, {20, 24}, {.interpolation = ir::Interpolation::nearest});
  scenario.check(shuffled + to_channels_first(larger));
  EXPECT_THAT(methods_of(scenario), testing::SizeIs(1));
}

TEST(FusedOps, AChannelShuffleOfTwoBranchesTakesNoLaunch) {
  Scenario scenario(0);
  const Value x = scenario.input({1, 5, 6, 8});
  const Value joined =
      ir::concat({convolution(scenario, x, 12, 3), softmax(convolution(scenario, x, 12, 1), 3)}, 3);
  scenario.check(reshape(transpose_matrix(reshape(joined, {30, 2, 12})), {1, 5, 6, 24}));
  EXPECT_THAT(methods_of(scenario), testing::SizeIs(3));
}

TEST(FusedOps, AMapWaitsIfOneOfItsOperandsComesBetweenThePartsOfAnother) {
  Scenario scenario(0);
  const Value first = softmax(scenario.input({5, 8}), 1);
  const Value other = softmax(scenario.input({5, 16}), 0);
  scenario.check(other);
  scenario.check(ir::concat({first, softmax(scenario.input({5, 8}), 0)}, 1) * other);
  EXPECT_THAT(methods_of(scenario), testing::SizeIs(4));
}

TEST(FusedOps, ASiblingThatComesLaterJoinsTheFirst) {
  Scenario scenario(0);
  const Value x = scenario.input({45, 24});
  const Value first = dense(scenario, softmax(dense(scenario, x, 36), 1), 36);
  scenario.check(ir::concat({first, dense(scenario, x, 36)}, 1));
  EXPECT_THAT(methods_of(scenario), ElementsAre(EndsWith("2 at once"), "softmax", testing::_));
}

TEST(FusedOps, ASiblingStaysBehindATopKWhoseIndicesItReads) {
  Scenario scenario(0);
  const Value x = scenario.input({45, 24});
  scenario.check(dense(scenario, x, 36));
  const Value indices = ir::top_k(scenario.input({45, 40}), 1, 36, true)[1];
  scenario.check(dense(scenario, x, 36) + ir::cast(indices, DataType::float32));
  EXPECT_THAT(methods_of(scenario), testing::Each(testing::Not(EndsWith("2 at once"))));
}

TEST(FusedOps, SiblingsHaveEpiloguesOfTheirOwn) {
  Scenario scenario(0);
  const Value x = scenario.input({45, 24});
  scenario.check(sigmoid(dense(scenario, x, 36)));
  scenario.check(transpose_matrix(matmul(x, scenario.constant({24, 36}))));
  scenario.check(dense(scenario, x, 36) * scenario.input({45, 1}));
  EXPECT_THAT(methods_of(scenario), ElementsAre(EndsWith("3 at once")));
}

TEST(FusedOps, APartThatOthersReadIsCopied) {
  Scenario scenario(0);
  const Value part = scenario.input({5, 8}) * 2;
  scenario.check(ir::concat({part, softmax(part, 1)}, 1));
  EXPECT_THAT(methods_of(scenario), ElementsAre("elementwise", "softmax", "concat"));
}

/// As a mixture of experts does.
TEST(FusedOps, ASelectionStaysAheadOfWhatReadsItsIndices) {
  Scenario scenario(0);
  const ir::Values best = top_k(scenario.input({1, 16}), 1, 4, true);
  const Value weights = softmax(best[0], 1);
  const Value experts = ir::emit(ir::Gather{0}, {scenario.input({16, 8}), reshape(best[1], {4})});
  scenario.check(ir::emit(ir::MatMul{}, {weights, experts}));
  EXPECT_EQ(methods_of(scenario).front(), "selection");
}

TEST(FusedOps, AProductThatReadsItsSiblingThroughACopyWaitsForIt) {
  Scenario scenario(0);
  const Value x = scenario.input({8, 8});
  const Value early = scenario.input({8, 4}) * 2;
  const Value late = scenario.input({8, 4}) * 3;
  const Value factor = slice(scenario.input({8, 8}), 1, 0, 4);
  const Value first = ir::concat({dense(scenario, x, 4) * factor, early}, 1);
  scenario.check(ir::concat({dense(scenario, x, 4) * slice(first, 1, 0, 4), late}, 1));
  EXPECT_THAT(methods_of(scenario), testing::Contains("tiled 32x32").Times(2));
}

/// Tensor cores copy 16 bytes at a time where the first sibling's input allows that.
TEST(FusedOps, ProductsWhoseInputsAreAlignedOtherwiseAreNoSiblings) {
  Scenario scenario(0);
  const Value x = scenario.input({5, 32}, DataType::int8, -9, 9);
  const auto bytes = [&](const Shape& shape) {
    return scenario.constant(shape, DataType::int8, -9, 9);
  };
  for (const int64_t start : {0, 4}) {
    scenario.check(ir::emit(
        ir::MatMul{}, {slice(x, 1, start, start + 16), bytes({16, 8}), bytes({}), bytes({8})}));
  }
  EXPECT_THAT(methods_of(scenario), testing::Each(testing::Not(EndsWith("at once"))));
}

TEST(FusedOps, AStridedConvolutionIsNoDenseLayerEvenIfPaddingKeepsItsSize) {
  Scenario scenario(0);
  const ir::Conv depthwise{{{3}, {1}, {1}, {1}, {1}}, 8};
  const ir::Conv strided{{{1}, {2}, {1}, {0}, {4}}, 1};
  const Value x = ir::emit(depthwise, {scenario.input({1, 5, 8}), scenario.constant({8, 3, 1})});
  scenario.check(ir::emit(strided, {x, scenario.constant({12, 1, 8})}));
  EXPECT_EQ(methods_of(scenario).front(), "depthwise");
}

}  // namespace
}  // namespace treadle::test
