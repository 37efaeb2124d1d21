// How the OpenCL backend uses its driver, seen through wrappers around the real one's functions.
#include "backend/opencl/driver/context.h"
#include "backend/opencl/support.h"
#include "core/memory/device_memory.h"
#include "ir/ops/indexing.h"
#include "ir/ops/matmul.h"
#include "support/errors.h"
#include "support/tensors.h"

namespace treadle::test {
namespace {

using ir::Value;

using Builds = Spy<&opencl::Api::clBuildProgram>;
using Buffers = Spy<&opencl::Api::clCreateBuffer>;
using Releases = Spy<&opencl::Api::clReleaseMemObject>;
using Kernels = Spy<&opencl::Api::clCreateKernel>;
using Waits = Spy<&opencl::Api::clFinish>;

std::unique_ptr<backend::Backend> spied_backend() {
  opencl::DeviceInfo device = opencl::all_devices().at(0);
  Builds::install(device);
  Buffers::install(device);
  Releases::install(device);
  Kernels::install(device);
  Waits::install(device);
  return opencl::create_backend(device);
}

/// A dense layer and a softmax over some rows, with the same origin and weights whatever their
/// count.
struct Layer {
  explicit Layer(int64_t rows) {
    static const auto origin = std::make_shared<ir::Origin>();
    scenario.builder().set_origin(origin);
    const Value weights = scenario.constant({16, 32});
    scenario.check(softmax(matmul(scenario.input({rows, 16}), weights), 1));
    graph = scenario.graph();
  }

  testing::AssertionResult runs(const backend::Program& program,
                                backend::Workspace& workspace) const {
    return agree(run(program, workspace, graph, scenario.inputs())[0],
                 run_reference(graph, scenario.inputs())[0]);
  }

  Scenario scenario{0};
  ir::Graph graph;
};

TEST(OpenCl, ARunAllocatesNothingBuildsNothingAndWaitsOnce) {
  const auto backend = spied_backend();
  const Layer layer(40);
  const auto program = backend->compile(layer.graph);
  const auto workspace = backend->make_workspace();
  EXPECT_TRUE(layer.runs(*program, *workspace));
  EXPECT_GT(Builds::take_count() * Buffers::take_count() * Kernels::take_count(), 0);
  Waits::take_count();

  EXPECT_TRUE(layer.runs(*program, *workspace));
  EXPECT_EQ(Builds::take_count() + Buffers::take_count() + Kernels::take_count(), 0);
  EXPECT_EQ(Waits::take_count(), 1);
}

TEST(OpenCl, NewSizesShareTheWeightsAndSoonTheKernels) {
  const auto backend = spied_backend();
  const auto workspace = backend->make_workspace();
  std::vector<std::unique_ptr<backend::Program>> programs;
  for (int64_t rows = 40; rows < 48; ++rows) {
    const Layer layer(rows);
    Builds::take_count();
    Buffers::take_count();
    programs.push_back(backend->compile(layer.graph));
    EXPECT_EQ(Buffers::take_count(), rows == 40 ? 1 : 0);
    EXPECT_EQ(Builds::take_count() > 0, rows < 42) << rows;
    EXPECT_TRUE(layer.runs(*programs.back(), *workspace));
  }
}

TEST(OpenCl, EveryBufferIsReleased) {
  Buffers::take_count();
  Releases::take_count();
  {
    const auto backend = spied_backend();
    const Layer layer(40);
    EXPECT_TRUE(layer.runs(*backend->compile(layer.graph), *backend->make_workspace()));
  }
  const int created = Buffers::take_count();
  EXPECT_GT(created, 0);
  EXPECT_EQ(Releases::take_count(), created);
}

TEST(OpenCl, AFailedBuildNamesTheCallTheStatusAndTheLog) {
  const opencl::Context context(opencl::all_devices().at(0));
  const auto build = [&] { context.build("__kernel void broken() { no_such_name = 1; }", ""); };
  EXPECT_THAT(build,
              Fails(ErrorCode::device, "clBuildProgram failed with CL_BUILD_PROGRAM_FAILURE"));
  EXPECT_THAT(build, Fails(ErrorCode::device, "no_such_name"));
}

TEST(OpenCl, AFailedLaunchIsAnError) {
  opencl::DeviceInfo device = opencl::all_devices().at(0);
  device.platform.api.clEnqueueNDRangeKernel = [](auto...) -> cl_int {
    return CL_OUT_OF_RESOURCES;
  };
  const auto backend = opencl::create_backend(device);
  const Layer layer(40);
  EXPECT_THAT([&] { layer.runs(*backend->compile(layer.graph), *backend->make_workspace()); },
              Fails(ErrorCode::device, "clEnqueueNDRangeKernel failed with CL_OUT_OF_RESOURCES"));
}

TEST(OpenCl, AnUnknownDeviceListsTheKnown) {
  EXPECT_THAT([] { opencl::factory().choose("no such maker"); },
              Fails(ErrorCode::invalid_argument, "opencl:0"));
  EXPECT_THAT([] { opencl::factory().choose("99"); }, Fails(ErrorCode::invalid_argument, "'99'"));
}

TEST(OpenCl, ReadsSmallOutputsInOneTransferWithTheStatus) {
  using Reads = Spy<&opencl::Api::clEnqueueReadBuffer>;
  opencl::DeviceInfo device = discrete_gpu();
  Reads::install(device);
  Scenario scenario(0);
  const Value x = scenario.input({3, 50});
  scenario.check(x * 2);
  scenario.check(broadcast_to(reshape(x, {150}), {2000, 150}) + 1);  // Too large for that.
  scenario.check(softmax(x, 1));
  scenario.check(slice(x + 3, 0, 1, 2));

  Reads::take_count();
  EXPECT_TRUE(is_near(run_on(device, {}, scenario), scenario, 1e-6));
  EXPECT_EQ(Reads::take_count(), 2);
}

TEST(OpenCl, ReadsViewsOfAnOutputThatStaysOnTheDevice) {
  Scenario scenario(0);
  const Shape shape = {3, 50};
  const Value x = scenario.input(shape);
  const Value kept = softmax(x, 1);
  scenario.check(kept);
  scenario.check(reshape(kept, {150}));
  scenario.check(slice(kept, 0, 1, 2));
  scenario.check(x * 2);  // Its transfer spans the place that `kept` has in the arena.
  const ir::Graph graph = scenario.graph();
  const auto backend = opencl::create_backend(discrete_gpu(), {});
  const auto program = backend->compile(graph);
  const auto workspace = backend->make_workspace();
  Outcome outcome;
  for (const ir::ValueId id : graph.outputs) outcome.outputs.push_back(poisoned(graph.type(id)));
  Tensor& on_device = outcome.outputs[0];
  backend->memory()->allocate(on_device.byte_size()).lend(on_device, DataType::float32, shape);

  ASSERT_EQ(program->run(*workspace, scenario.inputs(), outcome.outputs, {}),
            backend::RunResult::complete);
  on_device = on_device.to_host();
  EXPECT_TRUE(is_near(outcome, scenario, 1e-5));
}

}  // namespace
}  // namespace treadle::test
