// Command buffers, on a driver that has them.
#include <gmock/gmock.h>

#include "backend/opencl/support.h"
#include "core/memory/device_memory.h"
#include "support/tensors.h"

namespace treadle::test {
namespace {

using testing::ElementsAre;

enum Place : std::uint8_t { on_host, on_device };

class CommandBuffers : public testing::Test {
 protected:
  static constexpr int kLayers = 6;

  void SetUp() override {
    if (!device.platform.api.command_buffers.are_all_there()) GTEST_SKIP() << "it has none";
    device.traits.has_command_buffers = true;
    Launches::install(device);
  }

  /// Runs the layers on another input each time, and returns the single launches of each run.
  std::vector<int> count_launches(const std::vector<Place>& places) {
    Scenario scenario(0);
    const Shape shape = {20, 64};
    ir::Value x = scenario.input(shape);
    for (int layer = 0; layer < kLayers; ++layer) x = dense(scenario, x, 64);
    scenario.check(x);
    const ir::Graph graph = scenario.graph();
    const auto backend = opencl::create_backend(device, {});
    const auto program = backend->compile(graph);
    const auto workspace = backend->make_workspace();
    std::vector<int> launches;
    for (const Place place : places) {
      const Tensor numbers = scenario.tensor(shape, DataType::float32, -1, 1);
      Tensor input = numbers;
      if (place == on_device) {
        backend->memory()->allocate(numbers.byte_size()).lend(input, numbers.dtype(), shape);
        copy_elements(numbers, input);
      }
      Launches::take_count();
      const Tensor output = run(*program, *workspace, graph, {input})[0];
      launches.push_back(Launches::take_count());
      EXPECT_TRUE(agree(output, run_reference(graph, {numbers})[0]));
    }
    return launches;
  }

  opencl::DeviceInfo device = mobile_gpu();
};

TEST_F(CommandBuffers, MakeARepeatedRunOneSubmission) {
  EXPECT_THAT(count_launches({on_host, on_host, on_host}), ElementsAre(kLayers, 0, 0));
}

TEST_F(CommandBuffers, LeaveOutAKernelWhoseBufferChanges) {
  EXPECT_THAT(count_launches({on_host, on_host, on_device, on_device, on_host, on_host}),
              ElementsAre(kLayers, 0, 1, 1, 1, 0));
}

TEST_F(CommandBuffers, AreDoneWithoutIfTheDriverRefusesToRecord) {
  device.platform.api.command_buffers.finalize = [](cl_command_buffer_khr) -> cl_int {
    return CL_OUT_OF_RESOURCES;
  };
  EXPECT_THAT(count_launches({on_host, on_host, on_host}), testing::Each(kLayers));
}

}  // namespace
}  // namespace treadle::test
