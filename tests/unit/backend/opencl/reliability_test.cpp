// Whole sessions on a driver that fails each call in turn, and for a long time on one that does
// not.
#include <gmock/gmock.h>
#include <malloc.h>

#include <set>

#include "backend/cpu/cpu_backend.h"
#include "backend/opencl/driver/memory.h"
#include "backend/opencl/faulty_driver.h"
#include "backend/opencl/support.h"
#include "ir/ops/indexing.h"
#include "ir/ops/matmul.h"
#include "support/effort.h"
#include "support/errors.h"
#include "support/model_runner.h"
#include "support/temporary_folder.h"
#include "support/tensors.h"

namespace treadle::test {
namespace {

constexpr int64_t kColumns = 64;

/// Multiplies by a matrix whose every element is 1/64, so a row's result is its mean.
std::shared_ptr<const ir::SourceModel> row_means() {
  const auto network = [](const ir::Arguments& in) {
    return matmul(in[0], full(in.builder(), {DataType::float32, {kColumns, kColumns}}, 1.0 / 64));
  };
  ir::SourceModel model{.inputs = {{.name = "x"}}, .outputs = {{.name = "y"}}};
  model.graph.inputs = {model.graph.add_value()};
  model.graph.outputs = {model.graph.add_value()};
  model.graph.nodes = {
      {network, model.graph.inputs, model.graph.outputs, std::make_shared<ir::Origin>()}};
  return std::make_shared<ir::SourceModel>(model);
}

struct Rigging {
  opencl::DeviceInfo device;
  backend::Settings settings;
  bool has_cpu = true;
  std::function<bool()> should_stop = {};
};

class Loaded {
 public:
  explicit Loaded(Rigging rigging) : runner_(load(std::move(rigging))) {}

  /// Row n holds only n steps. The memory is such that a device which shares the host's uses it in
  /// place.
  void run_and_check(int64_t rows, bool is_profiled = false, float step_between_rows = 1) {
    const auto numbered_rows = [&](float step) {
      Tensor tensor;
      opencl::allocate_importable(rows * kColumns * sizeof(float))
          .lend(tensor, DataType::float32, Sizes{rows, kColumns});
      for (size_t at = 0; float& element : tensor.values<float>()) {
        const size_t row = at++ / kColumns;
        element = step * static_cast<float>(row);
      }
      return tensor;
    };
    const Tensor target = numbered_rows(-1);
    std::vector<KernelTime> times;
    runner_.inputs()[0] = numbered_rows(step_between_rows);
    runner_.bindings()[0].target = &target;
    runner_.context().profile = is_profiled ? &times : nullptr;
    runner_.run();
    runner_.bindings()[0].target = nullptr;
    ASSERT_TRUE(agree(runner_.outputs()[0], runner_.inputs()[0]));
  }

  ModelRunner& runner() { return runner_; }
  int warnings() const { return warnings_; }

 private:
  std::shared_ptr<runtime::Executor> load(Rigging rigging) {
    rigging.device.platform.api = FaultyDriver::api();
    backend::BackendEntries entries;
    entries.push_back({opencl::create_backend(rigging.device, rigging.settings), rigging.settings});
    if (rigging.has_cpu) entries.push_back({cpu::create_backend({.threads = 1})});
    const Options options = {.placement = Placement::order,
                             .on_warning = [this](const std::string&) { ++warnings_; },
                             .should_stop = rigging.should_stop};
    return std::make_shared<runtime::Executor>(row_means(), std::move(entries), options);
  }

  int warnings_ = 0;
  ModelRunner runner_;
};

class DriverFaults : public testing::Test {
 protected:
  /// Fails call 0 of a session's life, then call 1 of the next one's, and so on while `goes_on`.
  void fail_each_call(const Rigging& rigging, cl_int status, bool for_good,
                      const std::function<bool(const std::string&)>& goes_on = {}) {
    for (int64_t call = 0;; ++call) {
      const FaultyDriver driver(call, for_good ? INT64_MAX : call, status);
      SCOPED_TRACE(call);
      live(rigging);
      ASSERT_EQ(driver.live_objects(), 0) << driver.failed_call();
      failed_.insert(driver.failed_call());
      if (driver.failed_call().empty() || (goes_on && !goes_on(driver.failed_call()))) return;
    }
  }

  /// With the kernels in a cache, since building them takes most of a session's time.
  Rigging warm(const opencl::DeviceInfo& device) {
    Rigging rigging{device, {.kernel_cache = folder_cache(folder_.path())}};
    const FaultyDriver sound;
    live(rigging);
    return rigging;
  }

  std::set<std::string> failed_;
  int fallbacks_ = 0;
  int errors_ = 0;

 private:
  void live(const Rigging& rigging) {
    Loaded loaded(rigging);
    for (const bool is_profiled : {false, true}) {
      try {
        loaded.run_and_check(kColumns, is_profiled);
      } catch (const Error& error) {
        EXPECT_FALSE(rigging.has_cpu) << error.what();
        EXPECT_THAT(error.code(), testing::AnyOf(ErrorCode::device, ErrorCode::out_of_memory,
                                                 ErrorCode::unsupported));
        EXPECT_THAT(error.what(), testing::HasSubstr("OpenCL's cl"));
        ++errors_;
      }
    }
    fallbacks_ += loaded.warnings();
  }

  TemporaryFolder folder_;
};

TEST_F(DriverFaults, OfOneCallFallBackWithAWarning) {
  fail_each_call(warm(discrete_gpu()), CL_OUT_OF_RESOURCES, false);
  EXPECT_GT(fallbacks_, 0);
  EXPECT_THAT(failed_, testing::IsSupersetOf({"clCreateContext", "clCreateProgramWithBinary",
                                              "clEnqueueWriteBuffer", "clEnqueueNDRangeKernel",
                                              "clEnqueueReadBuffer", "clFinish",
                                              "clGetEventProfilingInfo", "clReleaseContext"}));
}

TEST_F(DriverFaults, OfADeviceThatIsLostFallBackWithAWarning) {
  fail_each_call(warm(mobile_gpu()), CL_DEVICE_NOT_AVAILABLE, true);
  EXPECT_GT(fallbacks_, 0);
  EXPECT_THAT(failed_, testing::IsSupersetOf({"clEnqueueMapBuffer", "clEnqueueUnmapMemObject"}));
}

TEST_F(DriverFaults, WithoutAnotherBackendAreErrorsThatNameTheCall) {
  Rigging rigging = warm(discrete_gpu());
  rigging.has_cpu = false;
  fail_each_call(rigging, CL_MEM_OBJECT_ALLOCATION_FAILURE, false);
  EXPECT_GT(errors_, 0);
}

using enum FaultyDriver::Mishap;

TEST_F(DriverFaults, ThatNoCallReportsFallBackWithAWarning) {
  for (const opencl::DeviceInfo& device : {discrete_gpu(), mobile_gpu()}) {
    const Rigging rigging = warm(device);
    for (const FaultyDriver::Mishap mishap : {skipped, cut_short, kills_queue}) {
      FaultyDriver driver;
      Loaded loaded(rigging);
      loaded.run_and_check(kColumns);
      driver.spoil_launch(0, mishap);
      loaded.run_and_check(kColumns, false, 2);
      EXPECT_EQ(loaded.warnings(), 1);
    }
  }
}

TEST_F(DriverFaults, ThatNoCallReportsFailOneRunAndTheNextGetsAFreshQueue) {
  Rigging rigging = warm(discrete_gpu());
  rigging.has_cpu = false;
  FaultyDriver driver;
  Loaded loaded(rigging);
  for (float step = 1; const FaultyDriver::Mishap mishap : {skipped, cut_short, kills_queue}) {
    loaded.run_and_check(kColumns, false, ++step);
    driver.spoil_launch(0, mishap);
    EXPECT_THAT([&] { loaded.run_and_check(kColumns); },
                testing::Throws<Error>(testing::Property(&Error::code, ErrorCode::device)));
  }
  loaded.run_and_check(kColumns);
}

TEST_F(DriverFaults, InUploadingWeightsSpoilNoLaterSession) {
  const Rigging rigging = warm(discrete_gpu());
  FaultyDriver driver;
  Loaded first(rigging);
  driver.spoil_transfer();
  first.run_and_check(kColumns);
  EXPECT_EQ(first.warnings(), 1);
  Loaded second(rigging);
  second.run_and_check(kColumns);
  EXPECT_EQ(second.warnings(), 0);
}

TEST(QuirkyDriver, ASkippedKernelInTheMiddleOfARunIsNoticed) {
  opencl::DeviceInfo device = discrete_gpu();
  device.platform.api = FaultyDriver::api();
  Scenario scenario(0);
  scenario.check(softmax(dense(scenario, softmax(scenario.input({8, 8}), 1), 8), 1));
  FaultyDriver driver;
  const auto backend = opencl::create_backend(device, {});
  ASSERT_EQ(run_on(*backend, scenario).methods.size(), 3);
  driver.spoil_launch(1, skipped);
  EXPECT_THAT([&] { run_on(*backend, scenario); },
              testing::ThrowsMessage<Error>(testing::HasSubstr("killed or skipped")));
}

TEST(QuirkyDriver, InexactDivisionAndRootsStillGiveExactWholeNumbers) {
  opencl::DeviceInfo device = mobile_gpu();
  device.platform.api = FaultyDriver::api();
  device.traits.can_divide_exactly = false;
  Scenario scenario(0);
  const auto whole_numbers = [&](const Shape& shape) {
    return cast(scenario.input(shape, DataType::int32, 1, 999), DataType::float32);
  };
  const ir::Value column = whole_numbers({64, 1});
  const ir::Value row = whole_numbers({1, 64});
  scenario.check(floor(column * row / row));
  scenario.check(cast(-column * row / column, DataType::int32));
  scenario.check(floor(sqrt(row * row)));
  FaultyDriver driver;
  driver.divide_inexactly();
  EXPECT_TRUE(is_near(run_on(device, {}, scenario), scenario, 0));
}

TEST(QuirkyDriver, ADeviceWithoutDenormalsRefusesAnEpsilonThatItWouldLose) {
  opencl::DeviceInfo device = mobile_gpu();
  device.traits.has_denormals = false;
  Scenario scenario(0);
  scenario.check(log(scenario.input({4}) + 1e-38));
  scenario.check(scenario.input({4}) + 1e-38);
  const ir::Graph graph = scenario.graph();
  const auto backend = opencl::create_backend(device, {});
  const backend::Refusals refused = backend->refusals(graph);
  EXPECT_EQ(refused.at(0), "lacks denormal floats");
  EXPECT_FALSE(refused.contains(graph.nodes.size() - 1));
}

/// Has the tuner hold a tuning problem between two tilings.
Rigging tuned() {
  Rigging rigging{mobile_gpu(), {.tuning = Tuning::full}};
  rigging.device.filter_variants = [](opencl::Candidates& all) {
    all = {{{.tiling = {128, 8, 4, 4}}, 1}, {{.tiling = {8, 32, 4, 4, 4}}, 1}};
  };
  return rigging;
}

TEST_F(DriverFaults, WhileBuildingAndTuningFallBackOrDropTheCandidate) {
  fail_each_call(tuned(), CL_OUT_OF_HOST_MEMORY, false, [&](const std::string& call) {
    return call != "clReleaseEvent" || !failed_.contains("clGetEventProfilingInfo");
  });
  EXPECT_THAT(failed_, testing::IsSupersetOf({"clCreateProgramWithSource", "clBuildProgram"}));
}

TEST(DeviceSearch, SurvivesEachFailure) {
  const opencl::Platform platform{FaultyDriver::api(), opencl::all_devices()[0].platform.id};
  std::set<std::string> failed;
  for (int64_t call = 0; !failed.contains(""); ++call) {
    const FaultyDriver driver(call, call);
    for (const opencl::DeviceInfo& device : opencl::find_devices({&platform, 1})) {
      EXPECT_GE(device.traits.compute_units * device.traits.max_work_items, 1);
    }
    failed.insert(driver.failed_call());
  }
  EXPECT_THAT(failed, testing::ElementsAre("", "clGetDeviceIDs", "clGetDeviceInfo"));
}

struct Usage {
  int64_t heap_bytes;
  int64_t descriptors;

  static Usage now() {
    const struct mallinfo2 heap = mallinfo2();
    const std::filesystem::directory_iterator open_files("/proc/self/fd");
    return {static_cast<int64_t>(heap.uordblks + heap.hblkhd), std::distance(open_files, {})};
  }
};

/// The least after each of a few more iterations. PoCL's threads free some objects a moment late.
Usage settled_usage(const std::function<void()>& iteration) {
  Usage least = Usage::now();
  for (int sample = 0; sample < 5; ++sample) {
    iteration();
    least.heap_bytes = std::min(least.heap_bytes, Usage::now().heap_bytes);
  }
  return least;
}

/// Less than one block of the heap for each iteration is no leak of anything.
void expect_flat(const FaultyDriver& driver, int iterations,
                 const std::function<void()>& iteration) {
  constexpr int kSmallestBlock = 32;
  for (int warming = 0; warming < iterations / 10; ++warming) iteration();
  const Usage before = settled_usage(iteration);
  const int objects = driver.live_objects();
  for (int count = 0; count < iterations; ++count) iteration();
  const Usage after = settled_usage(iteration);
  EXPECT_EQ(driver.live_objects(), objects);
  EXPECT_EQ(after.descriptors, before.descriptors);
  EXPECT_LT(after.heap_bytes - before.heap_bytes, iterations * kSmallestBlock / 2);
}

using LongUse = DriverFaults;

TEST_F(LongUse, AHundredThousandRunsLeaveAllFlat) {
  const Rigging rigging = warm(discrete_gpu());
  const FaultyDriver driver;
  Loaded loaded(rigging);
  loaded.run_and_check(1);
  expect_flat(driver, with_effort(100'000), [&] { loaded.runner().run(); });
  loaded.run_and_check(1);
  EXPECT_EQ(loaded.warnings(), 0);
}

TEST_F(LongUse, AThousandLoadsLeaveAllFlat) {
  Rigging rigging = warm(discrete_gpu());
  rigging.has_cpu = false;
  const FaultyDriver driver;
  expect_flat(driver, with_effort(1000), [&] { Loaded(rigging).run_and_check(kColumns); });
  EXPECT_EQ(driver.live_objects(), 0);
}

}  // namespace
}  // namespace treadle::test
