// Many short launches that become one.
#include <gmock/gmock.h>

#include <cstring>

#include "backend/opencl/support.h"
#include "ir/numbers.h"
#include "ir/ops/indexing.h"
#include "support/fake_backends.h"
#include "support/tensors.h"

namespace treadle::test {
namespace {

using ir::Value;

/// A processor's work-groups can wait for each other too. Without PTX, all must be of one size.
opencl::DeviceInfo chaining_device(size_t max_buffers = 100) {
  opencl::DeviceInfo device = discrete_gpu();
  if (!device.traits.has_tensor_cores) device.traits.max_work_items = 32;
  device.traits.compute_units = 1000;
  device.traits.max_chain_buffers = max_buffers;
  Launches::install(device);
  Launches::take_count();
  return device;
}

bool have_same_bits(const Tensor& one, const Tensor& other) {
  return std::memcmp(one.data(), other.data(), one.byte_size()) == 0;
}

void add_decoder(Scenario& scenario, int layers) {
  Value x = scenario.input({1, 1, 384});
  for (int layer = 0; layer < layers; ++layer) x = decoder_layer(scenario, x, true, 256);
  scenario.check(x);
}

TEST(Chains, RunADecodersTokenInOneLaunchWithTheSameBits) {
  Scenario scenario(0);
  add_decoder(scenario, 8);
  const Outcome apart = run_on(chaining_device(0), {}, scenario);
  EXPECT_EQ(Launches::take_count(), apart.methods.size());

  const Outcome chained = run_on(chaining_device(), {}, scenario);
  EXPECT_EQ(Launches::take_count(), 1);
  EXPECT_THAT(chained.methods, testing::Each(testing::EndsWith(", chained")));
  EXPECT_TRUE(is_near(chained, scenario, 1e-4));
  EXPECT_TRUE(std::ranges::equal(chained.outputs, apart.outputs, have_same_bits));
}

/// Each round is two launches, and every element of the second reads all of the first's rows.
Value mixing_rounds(Value x, int rounds) {
  for (int round = 0; round < rounds; ++round) x = softmax(x * 3 - mean(x, {0}), 1);
  return x;
}

TEST(Chains, EndWhereTheyWouldTakeTooManyBuffers) {
  Scenario scenario(0);
  Value x = scenario.input({40, 64});
  for (int round = 0; round < 30; ++round) scenario.check(x = mixing_rounds(x, 1));
  const Outcome outcome = run_on(chaining_device(20), {}, scenario);
  EXPECT_THAT(Launches::take_count(), testing::AllOf(testing::Gt(1), testing::Lt(30)));
  EXPECT_TRUE(is_near(outcome, scenario, 1e-4));
}

TEST(Chains, ThatDoNotBuildGiveWayToSingleLaunches) {
  Scenario scenario(0);
  scenario.check(mixing_rounds(scenario.input({40, 64}), 16));
  opencl::DeviceInfo device = chaining_device();
  device.platform.api.clCreateProgramWithSource = [](cl_context context, cl_uint count,
                                                     const char** texts, const size_t* sizes,
                                                     cl_int* status) {
    const char* text = std::strstr(texts[0], "#define LINK_COUNT") != nullptr ? "?" : texts[0];
    return Spy<&opencl::Api::clCreateProgramWithSource>::call(context, count, &text, sizes, status);
  };
  const Outcome outcome = run_on(device, {}, scenario);
  EXPECT_THAT(outcome.methods, testing::Each(testing::HasSubstr("modest")));
  EXPECT_EQ(Launches::take_count(), outcome.methods.size());
  EXPECT_TRUE(is_near(outcome, scenario, 1e-4));
}

TEST(Chains, ReportABadIndex) {
  Scenario scenario(0);
  const Value x = mixing_rounds(scenario.input({40, 64}), 10);
  const Value indices = scenario.input({2}, DataType::int32, 40, 40);
  scenario.check(mixing_rounds(ir::emit(ir::Gather{0}, {x, indices}), 1));
  EXPECT_THAT([&] { run_on(chaining_device(), {}, scenario); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("40")));
}

TEST(Chains, FollowEachNewShape) {
  Rig rig;
  rig.add("rounds", {Rig::kInput}, [](const ir::Arguments& inputs) {
    return reshape(mixing_rounds(reshape(inputs[0], {-1, 64}), 16), {-1});
  });
  backend::BackendEntries entries;
  entries.push_back({opencl::create_backend(chaining_device(), {}),
                     {.measurement_cache = std::make_shared<Cache>()}});
  ModelRunner runner(std::make_shared<runtime::Executor>(
      std::make_shared<ir::SourceModel>(rig.model), std::move(entries), Options()));

  for (const int64_t rows : {40, 40, 50, 33, 900, 33, 47, 47, 47}) {
    const Tensor input = Scenario(0).tensor({rows * 64}, DataType::float32, -2, 2);
    const Numbers expected = rig.run(ir::numbers_of<double>(input));
    runner.inputs()[0] = input;
    Launches::take_count();
    runner.run();
    if (rows == 47) {
      EXPECT_LT(Launches::take_count(), 8);
    }
    EXPECT_THAT(ir::numbers_of<double>(runner.outputs()[0].to_host()),
                testing::Pointwise(testing::DoubleNear(1e-5), expected));
  }
}

}  // namespace
}  // namespace treadle::test
