// What a plug-in needs of the library: weights that its host holds, outputs in its host's memory,
// and the devices to name.
#include <gmock/gmock.h>

#include <numeric>
#include <protozero/pbf_writer.hpp>

#include "support/errors.h"
#include "treadle/treadle.h"

namespace treadle::test {
namespace {

using testing::ElementsAre;
using testing::ElementsAreArray;

constexpr std::int64_t kSide = 48;

/// The ONNX file of y = MatMul(x, w), where w is square and external.
std::string product_with_external_weights() {
  using protozero::pbf_writer;
  std::string file;
  pbf_writer model(file);
  model.add_int64(1, 8);
  pbf_writer(model, 8).add_int64(2, 17);
  pbf_writer graph(model, 7);
  {
    pbf_writer node(graph, 1);
    for (const char* input : {"x", "w"}) node.add_string(1, input);
    node.add_string(2, "y");
    node.add_string(4, "MatMul");
  }
  {
    pbf_writer weights(graph, 5);
    for (int axis = 0; axis < 2; ++axis) weights.add_int64(1, kSide);
    weights.add_int64(2, 1);
    weights.add_string(8, "w");
    pbf_writer entry(weights, 13);
    entry.add_string(1, "location");
    entry.add_string(2, "place");
  }
  for (const auto& [field, name] : {std::pair(11, "x"), std::pair(12, "y")}) {
    pbf_writer value(graph, field);
    value.add_string(1, name);
    pbf_writer type(value, 2);
    pbf_writer(type, 1).add_int64(1, 1);
  }
  graph.commit();
  return file;
}

Model load_with(const Model::Weights& weights) {
  const std::string file = product_with_external_weights();
  return Model::load(std::as_bytes(std::span(file)), weights);
}

TEST(WeightsInMemory, AreCopiedAndCanBeHadAgainOncePacked) {
  std::vector<float> expected(kSide * kSide);
  std::iota(expected.begin(), expected.end(), 0.F);
  std::vector<float> given = expected;
  const Model model = load_with({{"place", std::as_bytes(std::span(given))}});
  std::ranges::fill(given, -1.F);

  Tensor first_row(DataType::float32, {1, kSide});
  first_row.values<float>()[0] = 1;
  const Tensor y = Session(model, {.backends = {"cpu"}}).run({{"x", first_row}}).at(0);
  EXPECT_THAT(y.values<float>(), ElementsAreArray(expected.data(), kSide));
  EXPECT_THAT(model.weight("place").values<float>(), ElementsAreArray(expected));
  EXPECT_THAT([&] { model.weight("w"); }, Fails(ErrorCode::invalid_argument, "'w'"));
}

TEST(WeightsInMemory, MustBeThereAndOfTheRightSize) {
  const std::vector<std::byte> few(8);
  EXPECT_THAT([&] { load_with({{"place", few}}); }, Fails(ErrorCode::invalid_model, "has 8"));
  EXPECT_THAT([&] { load_with({{"other", few}}); }, Fails(ErrorCode::file, "'place'"));
}

class OnDemand : public testing::TestWithParam<std::string> {
 protected:
  OnDemand() : execution(negation().execution()) {
    execution.bind_on_demand(
        "y", [this](const Shape& shape) { return asked.emplace_back(DataType::float32, shape); });
  }

  static Session negation() {
    Builder b;
    b.output("y", b.negate(b.input("x", DataType::float32, {2})));
    return Session(b.finish().with_input_shapes({{"x", {{}}}}), {.backends = {GetParam()}});
  }

  void run(std::vector<float> x) {
    execution.run({{"x", Tensor::view(DataType::float32, {std::ssize(x)}, x.data())}});
  }

  Execution execution;
  std::vector<Tensor> asked;
};

INSTANTIATE_TEST_SUITE_P(Execution, OnDemand, testing::Values("cpu", "opencl"));

TEST_P(OnDemand, AsksOnceInEachRunWithThatRunsShape) {
  run({1, 2});
  run({3, 4, 5});
  ASSERT_EQ(asked.size(), 2);
  EXPECT_THAT(asked[0].values<float>(), ElementsAre(-1, -2));
  EXPECT_THAT(asked[1].values<float>(), ElementsAre(-3, -4, -5));
  EXPECT_EQ(execution.output("y").data(), asked[1].data());
}

TEST_P(OnDemand, EndsWhenTheOutputIsBound) {
  const Tensor bound(DataType::float32, {2});
  execution.bind("y", bound);
  run({1, 2});
  EXPECT_TRUE(asked.empty());
  EXPECT_THAT(bound.values<float>(), ElementsAre(-1, -2));
}

TEST_P(OnDemand, RefusesATensorThatCannotHoldTheOutput) {
  execution.bind_on_demand("y", [](const Shape& shape) { return Tensor(DataType::int8, shape); });
  EXPECT_THAT([&] { run({1, 2}); }, Fails(ErrorCode::invalid_argument, "int8"));
  execution.bind_on_demand("y", [](const Shape&) { return Tensor(DataType::float32, {1}); });
  EXPECT_THAT([&] { run({1, 2}); }, Fails(ErrorCode::invalid_argument, "only [1]"));
}

TEST(OutputShapes, FollowTheInputsWithoutARun) {
  Builder builder;
  const Operand x = builder.input("x", DataType::float32, {1, 3});
  builder.output("y", builder.concat({x, x}, 0));
  const Session session(builder.finish().with_input_shapes({{"x", {{}, {3}}}}),
                        {.backends = {"cpu"}});
  for (const std::int64_t rows : {2, 5, 9, 0}) {
    EXPECT_EQ(session.output_shapes({{"x", {rows, 3}}}), (std::vector<Shape>{{2 * rows, 3}}));
  }
  const auto ask_wrongly = [&] { session.output_shapes({{"x", {1, 4}}}); };
  EXPECT_THAT(ask_wrongly, Fails(ErrorCode::invalid_argument, "should be"));
}

TEST(DevicesOfOptions, AreThoseThatTheBackendsName) {
  std::vector<std::string> ids;
  for (const Device& device : devices({.backends = {"GpuAcc", "cpu", "opencl:0"}})) {
    ids.push_back(device.id);
  }
  EXPECT_THAT(ids, ElementsAre("opencl:0", "cpu"));
  EXPECT_EQ(devices(Options()).back().id, "cpu");
}

}  // namespace
}  // namespace treadle::test
