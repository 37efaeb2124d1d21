// What drivers of small GPUs need: short launches, flushes, small buffers and small work-groups.
#include <gmock/gmock.h>

#include <cstring>
#include <set>

#include "backend/opencl/driver/memory.h"
#include "backend/opencl/support.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"
#include "support/tensors.h"

namespace treadle::test {
namespace {

using opencl::Api;
using testing::Contains;
using testing::HasSubstr;

using Flushes = Spy<&Api::clFlush>;
using Reads = Spy<&Api::clEnqueueReadBuffer>;
using Writes = Spy<&Api::clEnqueueWriteBuffer>;
using Maps = Spy<&Api::clEnqueueMapBuffer>;

/// Has the device's speed, which is the only double that a backend keeps.
struct KnownSpeed : Cache {
  std::optional<std::string> find(Hash /*key*/) override {
    const double nanoseconds = 1;
    return std::string(reinterpret_cast<const char*>(&nanoseconds), sizeof(nanoseconds));
  }
};

/// One whose speed is known, and that takes a nanosecond for an operation.
opencl::DeviceInfo with_launches_of(double nanoseconds, backend::Settings& settings) {
  opencl::DeviceInfo device = mobile_gpu();
  device.traits.max_launch_nanoseconds = nanoseconds;
  device.traits.operation_nanoseconds = 1;
  settings.measurement_cache = std::make_shared<KnownSpeed>();
  Launches::install(device);
  Flushes::install(device);
  return device;
}

TEST(SmallGpus, ALongProductIsLaunchedInSlices) {
  Scenario scenario(0);
  scenario.check(dense(scenario, scenario.input({250, 200}), 130));
  constexpr int kOperations = 2 * 250 * 200 * 130;
  backend::Settings settings;
  const opencl::DeviceInfo device = with_launches_of(kOperations / 8.0, settings);
  Launches::take_count();
  Flushes::take_count();
  EXPECT_TRUE(is_near(run_on(device, settings, scenario), scenario, 1e-5));
  EXPECT_GE(Flushes::take_count(), 8);
  EXPECT_THAT(Launches::take_count(), testing::AllOf(testing::Ge(8), testing::Le(24)));
}

TEST(SmallGpus, ALongSuppressionAndALongScatterGoInStages) {
  Scenario scenario(0);
  const auto number = [&](double x) { return scenario.constant({}, DataType::float32, x, x); };
  scenario.check(ir::emit(
      ir::NonMaxSuppression{90},
      {scenario.input({1, 300, 4}), scenario.input({1, 2, 300}), number(0.4), number(-1)}));
  scenario.check(ir::emit(ir::Scatter{.replaces = false, .reduction = ir::Reduction::sum},
                          {scenario.input({7, 3}), scenario.input({900}, DataType::int64, 0, 6),
                           scenario.input({900, 3})}));
  backend::Settings settings;
  const Outcome outcome = run_on(with_launches_of(2e5, settings), settings, scenario);
  EXPECT_TRUE(is_near(outcome, scenario, 1e-5));
  EXPECT_GT(std::ranges::count(outcome.methods, "suppression"), 2);
  EXPECT_GT(std::ranges::count(outcome.methods, "scatter"), 3);
}

TEST(SmallGpus, AQueueIsFlushedEveryFewKernels) {
  Scenario scenario(0);
  ir::Value x = scenario.input({4, 8});
  for (int layer = 0; layer < 17; ++layer) x = softmax(x * 3, layer % 2);
  scenario.check(x);
  opencl::DeviceInfo device = mobile_gpu();
  Flushes::install(device);
  Flushes::take_count();
  EXPECT_TRUE(is_near(run_on(device, {}, scenario), scenario, 1e-5));
  EXPECT_EQ(Flushes::take_count(), 2);
}

TEST(SmallGpus, TensorsThatOutgrowTheLargestBufferLieInSeveral) {
  static constexpr size_t kLargest = 40'000;
  Scenario scenario(0);
  const ir::Value x = softmax(scenario.input({90, 100}), 1);
  const ir::Value y = softmax(x * 50, 0);
  scenario.check(softmax(y * 50, 1) + x);
  scenario.check(y);
  opencl::DeviceInfo device = mobile_gpu();
  device.traits.max_buffer_bytes = kLargest;
  device.platform.api.clCreateBuffer = [](cl_context context, cl_mem_flags flags, size_t bytes,
                                          void* data, cl_int* status) -> cl_mem {
    *status = CL_INVALID_BUFFER_SIZE;
    return bytes > kLargest ? nullptr
                            : Spy<&Api::clCreateBuffer>::call(context, flags, bytes, data, status);
  };
  EXPECT_TRUE(is_near(run_on(device, {}, scenario), scenario, 1e-5));

  device.traits.max_buffer_bytes = 30'000;
  const ir::Graph graph = scenario.graph();
  EXPECT_THAT(opencl::create_backend(device)->refusals(graph).at(0), HasSubstr("buffers"));
}

constexpr size_t kKernelLimit = 16;

cl_int launch_within_limit(cl_command_queue queue, cl_kernel kernel, cl_uint axes,
                           const size_t* offset, const size_t* global, const size_t* local,
                           cl_uint waits, const cl_event* wait_list, cl_event* event) {
  if (local[0] <= kKernelLimit) {
    return Spy<&Api::clEnqueueNDRangeKernel>::call(queue, kernel, axes, offset, global, local,
                                                   waits, wait_list, event);
  }
  return CL_INVALID_WORK_GROUP_SIZE;
}

Outcome run_two_layers(const opencl::DeviceInfo& device, const backend::Settings& settings = {}) {
  Scenario scenario(0);
  scenario.check(softmax(dense(scenario, scenario.input({60, 72}), 40), 1));
  Outcome outcome = run_on(device, settings, scenario);
  EXPECT_TRUE(is_near(outcome, scenario, 1e-5));
  return outcome;
}

TEST(SmallGpus, ARefusedLaunchIsTriedAgainInSmallerGroups) {
  opencl::DeviceInfo device = mobile_gpu();
  device.platform.api.clEnqueueNDRangeKernel = launch_within_limit;
  run_two_layers(device);
}

TEST(SmallGpus, ALaunchThatIsRefusedInATrialDoesNotFailTheLoad) {
  opencl::DeviceInfo device = mobile_gpu();
  device.traits.architecture = &opencl::kMaliValhall;
  device.platform.api.clEnqueueNDRangeKernel = launch_within_limit;
  // Two will do, if neither is the plain one, which needs no trial.
  device.filter_variants = [](opencl::Candidates& all) {
    std::erase_if(all,
                  [](const opencl::Candidate& one) { return one.variant.tiling.tile_rows == 32; });
    if (all.size() > 2) all.resize(2);
  };
  for (const Tuning tuning : {Tuning::none, Tuning::full}) {
    run_two_layers(device, {.tuning = tuning});
  }
}

TEST(SmallGpus, NoKernelIsLaunchedBeyondItsOwnLimit) {
  opencl::DeviceInfo device = mobile_gpu();
  device.platform.api.clEnqueueNDRangeKernel = [](auto... arguments) {
    const cl_int status = launch_within_limit(arguments...);
    EXPECT_EQ(status, CL_SUCCESS);
    return status;
  };
  device.platform.api.clGetKernelWorkGroupInfo =
      [](cl_kernel, cl_device_id, cl_kernel_work_group_info, size_t, void* value, size_t*) {
        *static_cast<size_t*>(value) = kKernelLimit;
        return CL_SUCCESS;
      };
  run_two_layers(device);
}

TEST(SmallGpus, AKernelThatDoesNotBuildGivesWayToAModestOne) {
  opencl::DeviceInfo device = discrete_gpu();
  device.platform.api.clCreateProgramWithSource = [](cl_context context, cl_uint count,
                                                     const char** texts, const size_t* sizes,
                                                     cl_int* status) {
    const char* text = std::strstr(texts[0], "#define WORK_ITEMS 256") != nullptr ? "?" : texts[0];
    return Spy<&Api::clCreateProgramWithSource>::call(context, count, &text, sizes, status);
  };
  EXPECT_THAT(run_two_layers(device).methods, Contains(HasSubstr("modest")));
}

TEST(SmallGpus, HostMemoryIsLentOnlyToADriverThatUsesItInPlace) {
  using Allocations = Spy<&Api::clCreateBuffer>;
  Scenario scenario(0);
  scenario.check(softmax(scenario.input({64, 64}), 1));
  const ir::Graph graph = scenario.graph();
  Tensor input;
  opencl::allocate_importable(64 * 64 * sizeof(float))
      .lend(input, DataType::float32, Sizes{64, 64});
  copy_elements(scenario.inputs()[0], input);
  for (const opencl::Architecture* architecture : {&opencl::kMaliValhall, &opencl::kIntelXe}) {
    opencl::DeviceInfo device = mobile_gpu();
    device.traits.architecture = architecture;
    Allocations::install(device);
    const auto backend = opencl::create_backend(device);
    const auto program = backend->compile(graph);
    const auto workspace = backend->make_workspace();
    run(*program, *workspace, graph, {input});
    Allocations::take_count();
    EXPECT_TRUE(
        agree(run(*program, *workspace, graph, {input})[0], run_reference(graph, {input})[0]));
    EXPECT_EQ(Allocations::take_count() > 0, architecture == &opencl::kIntelXe);
  }
}

/// Arm's import, as its specification has it: no command but a kernel may use the buffer.
opencl::DeviceInfo importing_mali() {
  static std::set<cl_mem> imported;
  imported.clear();
  opencl::DeviceInfo device = mobile_gpu();
  device.traits.architecture = &opencl::kMaliValhall;
  device.traits.imports_host_memory = true;
  Api& api = device.platform.api;
  api.import_memory = [](cl_context context, cl_mem_flags flags, const intptr_t*, void* memory,
                         size_t bytes, cl_int* status) {
    flags |= CL_MEM_USE_HOST_PTR;
    return *imported.insert(Spy<&Api::clCreateBuffer>::call(context, flags, bytes, memory, status))
                .first;
  };
  api.clEnqueueReadBuffer = [](cl_command_queue queue, cl_mem buffer, auto... rest) {
    return imported.contains(buffer) ? CL_INVALID_OPERATION : Reads::call(queue, buffer, rest...);
  };
  Writes::install(device);
  Maps::install(device);
  return device;
}

TEST(SmallGpus, AMaliUsesPinnedMemoryInPlaceUnlessAnOutputIsPartOfIt) {
  if (!own_device().traits.shares_host_memory) GTEST_SKIP() << "this driver cannot imitate that";
  for (const bool returns_input : {false, true}) {
    Scenario scenario(0);
    const ir::Value x = scenario.input({60, 50});
    scenario.check(softmax(x, 1));
    if (returns_input) scenario.check(reshape(x, {50, 60}));
    const ir::Graph graph = scenario.graph();
    const auto backend = opencl::create_backend(importing_mali());
    const auto pinned = [&](ir::ValueId value) {
      Tensor tensor;
      const ir::TensorType& type = graph.type(value);
      backend->memory()->allocate_pinned(type.byte_size()).lend(tensor, type.dtype, type.shape);
      return tensor;
    };
    std::vector<Tensor> inputs;
    copy_elements(scenario.inputs()[0], inputs.emplace_back(pinned(graph.inputs[0])));
    Outcome outcome;
    for (const ir::ValueId output : graph.outputs) outcome.outputs.push_back(pinned(output));
    const auto program = backend->compile(graph);
    const auto workspace = backend->make_workspace();
    run(*program, *workspace, graph, scenario.inputs());
    Reads::calls = Writes::calls = Maps::calls = 0;
    program->run(*workspace, inputs, outcome.outputs, {});
    EXPECT_TRUE(is_near(outcome, scenario, 1e-5));
    EXPECT_EQ(Writes::take_count(), returns_input ? 1 : 0);
    EXPECT_EQ(Reads::take_count(), returns_input ? 2 : 1);  // One is of the Status.
    EXPECT_EQ(Maps::take_count(), 0);
  }
}

}  // namespace
}  // namespace treadle::test
