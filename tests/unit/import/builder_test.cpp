// The Builder's control flow, types and errors, and the options that no Arm NN file can ask for.
// Its layers are held against Arm NN through those files, in tests/import/armnn.
#include "treadle/builder.h"

#include <gmock/gmock.h>

#include <algorithm>

#include "support/errors.h"
#include "treadle/session.h"

namespace treadle::test {
namespace {

using enum DataType;
using testing::ElementsAre;

template <typename T>
Tensor tensor(const Shape& shape, const std::vector<T>& elements) {
  Tensor result(data_type_of<T>(), shape);
  std::ranges::copy(elements, result.values<T>().begin());
  return result;
}

Tensor floats(const Shape& shape, const std::vector<float>& elements) {
  return tensor(shape, elements);
}

template <typename T = float>
std::vector<T> elements(const Tensor& x) {
  return {x.values<T>().begin(), x.values<T>().end()};
}

auto Refuses(const std::string& part) { return Fails(ErrorCode::invalid_argument, part); }

class BuiltModel : public testing::TestWithParam<std::string> {
 protected:
  Session session_of(const Operands& outputs) {
    for (int index = 0; const Operand& x : outputs) b.output(std::to_string(index++), x);
    return Session(b.finish(), {.backends = {GetParam()}});
  }

  Builder b;
};

INSTANTIATE_TEST_SUITE_P(Builder, BuiltModel, testing::Values("reference", "cpu", "opencl"));

TEST_P(BuiltModel, TakesTheBranchThatItsInputChooses) {
  const Operand flag = b.input("flag", boolean, {});
  const Operand x = b.input("x", float32, {2});
  const Operand y = b.square(x);
  const Session session = session_of(b.if_else(
      flag,
      [&] {
        return Operands{b.negate(x), x};
      },
      [&] {
        return Operands{b.add(y, x), y};
      }));

  const auto run = [&](bool choice) {
    return session.run({{"flag", tensor<bool>({}, {choice})}, {"x", floats({2}, {2, 3})}});
  };
  EXPECT_THAT(elements(run(true).at(0)), ElementsAre(-2, -3));
  EXPECT_THAT(elements(run(false).at(0)), ElementsAre(6, 12));
  EXPECT_THAT(elements(run(false).at(1)), ElementsAre(4, 9));
}

TEST_P(BuiltModel, CountsTheStepsOfTheCollatzSequence) {
  const auto number = [&](double value) { return b.fill(int32, {}, value); };
  const Operand start = b.input("start", int32, {});
  const Operand one = number(1);
  const Operand two = number(2);
  const auto step = [&](const Operands& state) {
    const Operand half = b.divide(state[0], two);
    const Operands next = b.if_else(
        b.equal(b.multiply(half, two), state[0]), [&] { return Operands{half}; },
        [&] { return Operands{b.add(b.multiply(state[0], number(3)), one)}; });
    return Operands{next[0], b.add(state[1], one)};
  };
  const Operands last = b.while_loop(
      {start, number(0)}, [&](const Operands& state) { return b.greater(state[0], one); }, step);

  const Session session = session_of({last[1]});
  for (const auto& [first, steps] : {std::pair(6, 8), std::pair(1, 0), std::pair(7, 16)}) {
    EXPECT_THAT(elements<int>(session.run({{"start", tensor<int>({}, {first})}}).at(0)),
                ElementsAre(steps));
  }
}

TEST_P(BuiltModel, HasLoopsThatOnlyCount) {
  const auto number = [&](int value) { return b.constant(tensor<int>({}, {value})); };
  const Operands last = b.while_loop(
      {number(1), b.input("start", int32, {})},
      [&](const Operands& state) { return b.less_equal(state[0], number(1000)); },
      [&](const Operands& state) {
        return Operands{b.add(state[0], number(1)), b.add(state[1], state[0])};
      });

  const Session session = session_of({last[1]});
  EXPECT_THAT(elements<int>(session.run({{"start", tensor<int>({}, {7})}}).at(0)),
              ElementsAre(7 + 1000 * 1001 / 2));
  const Plan plan = session.plan();
  for (const Plan::Step& step : plan.steps) EXPECT_EQ(step.repeats, 1);
}

TEST_P(BuiltModel, HasFreeAxes) {
  const Operand x = b.input("x", float32, {-1, 2});
  const Operand sums = b.reduce_sum(x, {.axes = {1}});
  EXPECT_EQ(sums.shape(), std::nullopt);
  const Session session = session_of({sums, b.shape_of(x)});
  const NamedTensors outputs = session.run({{"x", floats({3, 2}, {1, 2, 3, 4, 5, 6})}});
  EXPECT_THAT(elements(outputs.at(0)), ElementsAre(3, 7, 11));
  EXPECT_THAT(elements<int>(outputs.at(1)), ElementsAre(3, 2));
}

TEST_P(BuiltModel, HasTheOptionsThatArmNnLacks) {
  const Operand x = b.input("x", float32, {1, 3, 2});
  const Operand weights = b.constant(floats({2, 2, 1}, {1, 10, 100, 1000}));
  const ConvolutionOptions same{.strides = {2}, .pad_same = true, .groups = 2};
  const Session session = session_of({
      b.convolution(x, weights, {}, same),
      b.transposed_convolution(x, weights, {}, same),
      b.max_pool(x, {2}, {.pad_same = true}),
      b.strided_slice(x, {{}, {.step = -2}, {.start = 1}}),
      b.broadcast_to(b.split(x, {1, 2}, 1)[0], {2, 1, 2}),
      b.matmul(x, x, {.transpose_a = true}),
  });
  const NamedTensors outputs = session.run({{"x", floats({1, 3, 2}, {1, 2, 3, 4, 5, 6})}});
  EXPECT_THAT(elements(outputs.at(0)), ElementsAre(31, 4200, 5, 600));
  EXPECT_THAT(elements(outputs.at(1)),
              ElementsAre(1, 200, 10, 2000, 3, 400, 30, 4000, 5, 600, 50, 6000));
  EXPECT_THAT(elements(outputs.at(2)), ElementsAre(3, 4, 5, 6, 5, 6));
  EXPECT_THAT(elements(outputs.at(3)), ElementsAre(6, 2));
  EXPECT_THAT(elements(outputs.at(4)), ElementsAre(1, 2, 1, 2));
  EXPECT_THAT(elements(outputs.at(5)), ElementsAre(35, 44, 44, 56));
}

TEST_P(BuiltModel, KnowsTheShapeOfASliceAtOnce) {
  const Operand x = b.input("x", float32, {3, 2});
  const Operand corner = b.slice(x, {1, 1}, {-1, 1});
  EXPECT_EQ(corner.shape(), Shape({2, 1}));
  EXPECT_THROW(b.slice(x, {4, 0}, {-1, 1}), Error);
  EXPECT_THROW(b.slice(x, {2, 0}, {2, 1}), Error);
  const Session session = session_of({corner});
  const NamedTensors outputs = session.run({{"x", floats({3, 2}, {1, 2, 3, 4, 5, 6})}});
  EXPECT_THAT(elements(outputs.at(0)), ElementsAre(4, 6));
}

TEST_P(BuiltModel, CountsAPlainBiasInTheStepsOfItsProduct) {
  const Operand x = b.input("x", uint8, {1, 2}, Quantization{{0.5F}, 10});
  const Operand weights = b.constant(tensor<std::int8_t>({2, 2}, {1, 2, 3, 4}), {{{1.0F, 0.25F}}});
  const Operand sums = b.fully_connected(x, weights, b.constant(tensor<int>({2}, {2, 8})));
  const Operand rounded = b.quantize(sums, int8, {{0.25F}, -1});
  const Session session = session_of({rounded, b.dequantize(rounded)});

  const NamedTensors outputs = session.run({{"x", tensor<std::uint8_t>({1, 2}, {12, 14})}});
  EXPECT_THAT(elements<std::int8_t>(outputs.at(0)), ElementsAre(23, 14));
  EXPECT_THAT(elements(outputs.at(1)), ElementsAre(6, 3.75));
  EXPECT_EQ(session.outputs()[0].scale, 0.25F);
  EXPECT_EQ(session.outputs()[0].zero_point, -1);
}

TEST(Builder, KnowsEachOperandsTypeAndShapeAtOnce) {
  Builder b;
  const Operand x = b.input("x", int8, {1, 8, 8, 3}, Quantization{{0.5F}, 2});
  const Operand pooled = b.average_pool(x, {2, 2}, {.strides = {2, 2}});
  EXPECT_EQ(pooled.shape(), Shape({1, 4, 4, 3}));
  EXPECT_EQ(pooled.dtype(), float32);
  EXPECT_EQ(b.reshape(x, {-1}).quantization()->zero_point, 2);
  EXPECT_EQ(b.concat({x, b.quantize(x, int8, {{1.0F}})}, 0).dtype(), float32);

  const Operand weights = b.constant(Tensor(int8, {2, 3}), {{{1.0F, 2.0F}}});
  EXPECT_EQ(b.transpose(weights, {1, 0}).quantization()->axis, 1);
}

TEST(Builder, CopiesConstantsAndLeavesFinishedModelsAlone) {
  Builder b;
  Tensor numbers = floats({2}, {1, 2});
  const Operand x = b.constant(numbers);
  numbers.values<float>()[0] = 9;
  b.output("y", b.negate(x));
  const Model model = b.finish();
  b.output("z", b.abs(x));

  const NamedTensors outputs = Session(model, {.backends = {"cpu"}}).run({});
  ASSERT_EQ(outputs.size(), 1);
  EXPECT_THAT(elements(outputs.at("y")), ElementsAre(-1, -2));
  EXPECT_EQ(model.weight_bytes(), 8);
  EXPECT_THAT(model.operator_counts(), ElementsAre(testing::Pair("negate", 1)));
}

TEST(Builder, TakesAConstantFromADevice) {
  Builder first;
  first.output("y", first.negate(first.input("x", float32, {2})));
  Execution execution = Session(first.finish(), {.backends = {"opencl"}}).execution();
  execution.bind("x", floats({2}, {1, 2}));
  execution.keep_on_device("y");
  execution.run();
  ASSERT_TRUE(execution.output("y").is_on_device());

  Builder second;
  second.output("z", second.constant(execution.output("y")));
  const Session session(second.finish(), {.backends = {"cpu"}});
  EXPECT_THAT(elements(session.run({}).at("z")), ElementsAre(-1, -2));
}

TEST(Builder, MakesAModelOfOneGraph) {
  Builder b;
  b.output("y", b.input("x", float32, {}));
  EXPECT_EQ(b.finish().subgraph(0).outputs()[0].name, "y");
  EXPECT_THAT([&] { b.finish().subgraph(1); }, Refuses("no subgraph 1"));
}

TEST(Builder, RefusesArgumentsThatDoNotFitAndGoesOn) {
  Builder b;
  const Operand x = b.input("x", float32, {1, 4, 4, 3});
  const Operand whole = b.input("whole", int32, {3});
  const Operand weights = b.fill(float32, {2, 1, 1, 5}, 1);
  EXPECT_THAT([&] { b.convolution(x, weights); }, Refuses("convolution: the input has 3 channels"));
  EXPECT_THAT([&] { b.add(x, whole); }, Refuses("add: it cannot combine float32 with int32"));
  EXPECT_THAT([&] { b.hard_swish(whole); }, Refuses("floats or quantised integers, not int32"));
  EXPECT_THAT([&] { b.relu({}); }, Refuses("empty"));
  EXPECT_THAT([&] { b.concat({}, 0); }, Refuses("nothing to join"));
  EXPECT_THAT([&] { b.transpose(x, {0, 1, 1, 2}); }, Refuses("no permutation"));
  EXPECT_THAT(
      [&] {
        b.max_pool(x, {2, 2}, {.pad_before = {1, 1}, .pad_same = true});
      },
      Refuses("not both"));
  EXPECT_THAT([&] { b.lstm(x, {x, x}, {}); }, Refuses("each gate needs"));
  EXPECT_THAT([&] { b.input("x", float32, {}); }, Refuses("'x' is taken"));
  EXPECT_THAT([&] { b.quantize(x, float16, {{1.0F}}); }, Refuses("float16 cannot be quantised"));
  EXPECT_THAT([&] { b.quantize(x, uint8, {{0.0F}}); }, Refuses("positive"));
  EXPECT_THAT([&] { b.quantize(x, uint8, {{1.0F}, -1}); }, Refuses("-1 does not fit uint8"));
  EXPECT_THAT([&] { b.quantize(x, int8, {{1.0F, 2.0F}}); }, Refuses("2 scales do not suit axis 0"));
  EXPECT_THAT([&] { Builder().relu(x); }, Refuses("another Builder"));
  EXPECT_THAT([&] { b.finish(); }, Refuses("no output"));

  b.output("y", b.relu(x));
  EXPECT_THAT(b.finish().operator_counts(),
              ElementsAre(testing::Pair("fill", 1), testing::Pair("relu", 1)));
}

TEST(Builder, RefusesControlFlowThatDoesNotFitAndGoesOn) {
  Builder b;
  const Operand flag = b.input("flag", boolean, {1});
  const Operand x = b.input("x", float32, {2});
  Operand inner;
  const auto same = [&] { return Operands{inner = b.negate(x)}; };
  const auto always = [&](const Operands&) { return flag; };
  const auto grow = [&](const Operands& state) { return Operands{b.tile(state[0], {2})}; };
  EXPECT_THAT([&] { b.if_else(x, same, same); }, Refuses("one boolean"));
  EXPECT_THAT([&] { b.if_else(flag, same, [&] { return Operands{flag}; }); },
              Refuses("differ in the type"));
  EXPECT_THAT([&] { b.if_else(flag, same, [] { return Operands(); }); }, Refuses("1 and 0"));
  EXPECT_THAT([&] { b.if_else(flag, same, [&] { return Operands{b.input("y", int8, {})}; }); },
              Refuses("within a branch"));
  EXPECT_THAT([&] { b.while_loop({x}, always, grow); }, Refuses("changes the shape"));
  EXPECT_THAT([&] { b.relu(inner); }, Refuses("has ended"));

  b.output("y", b.if_else(flag, same, same)[0]);
  EXPECT_EQ(b.finish().outputs().size(), 1);
}

}  // namespace
}  // namespace treadle::test
