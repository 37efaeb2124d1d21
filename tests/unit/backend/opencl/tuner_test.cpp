// The tuner, and what the cache keeps of its work and the compiler's.
#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <thread>

#include "backend/opencl/support.h"
#include "core/run_control.h"
#include "core/undisturbed.h"
#include "platform/threads/background.h"
#include "support/cores.h"
#include "support/errors.h"
#include "support/temporary_folder.h"

namespace treadle::test {
namespace {

using Sources = Spy<&opencl::Api::clCreateProgramWithSource>;
using Timings = Spy<&opencl::Api::clGetEventProfilingInfo>;

constexpr opencl::Tiling kFirst = {128, 8, 4, 4};
constexpr opencl::Tiling kSecond = {8, 32, 4, 4, 4};

class Tuner : public testing::Test {
 protected:
  Tuner() {
    scenario_.check(dense(scenario_, scenario_.input({60, 72}), 40));
    device_.filter_variants = [](opencl::Candidates& all) {
      all = {{{.tiling = kFirst}, 1}, {{.tiling = kSecond}, 1}};
    };
    Sources::install(device_);
    Timings::install(device_);
  }

  /// The method, after checking the result.
  std::string load(Tuning tuning = Tuning::full) {
    Sources::take_count();
    Timings::take_count();
    const Outcome outcome = run_on(
        device_, {.tuning = tuning, .kernel_cache = folder_cache(folder_.path())}, scenario_);
    EXPECT_TRUE(is_near(outcome, scenario_, 1e-5));
    return outcome.methods.at(0);
  }

  TemporaryFolder folder_;
  Scenario scenario_{0};
  opencl::DeviceInfo device_ = mobile_gpu();
};

TEST_F(Tuner, AWarmLoadBuildsNothingFromSourceAndTimesNothing) {
  const std::string winner = load();
  EXPECT_GT(Sources::take_count() * Timings::take_count(), 0);
  for (const Tuning tuning : {Tuning::full, Tuning::quick, Tuning::none}) {
    EXPECT_EQ(load(tuning), winner);
    EXPECT_EQ(Sources::take_count() + Timings::take_count(), 0);
  }
}

TEST_F(Tuner, ReportsItsProgressFromZeroToOne) {
  std::vector<double> fractions;
  const auto note = [&](std::string_view task, double fraction) {
    EXPECT_EQ(task, "tuning");
    fractions.push_back(fraction);
  };
  run_on(device_, {.tuning = Tuning::full, .on_progress = note}, scenario_);
  ASSERT_GE(fractions.size(), 2);
  EXPECT_EQ(fractions.front(), 0);
  EXPECT_EQ(fractions.back(), 1);
  EXPECT_TRUE(std::ranges::is_sorted(fractions));
}

TEST_F(Tuner, WorksWithADriverThatHasTimesOnlyForEventsThatWereAwaited) {
  static cl_event awaited = nullptr;
  opencl::Api& api = device_.platform.api;
  api.clWaitForEvents = [](cl_uint count, const cl_event* events) {
    awaited = events[count - 1];
    return Spy<&opencl::Api::clWaitForEvents>::call(count, events);
  };
  api.clGetEventProfilingInfo = [](cl_event event, cl_profiling_info what, size_t size, void* value,
                                   size_t* needed) {
    if (event != awaited) return CL_PROFILING_INFO_NOT_AVAILABLE;
    return Timings::call(event, what, size, value, needed);
  };
  load();
  EXPECT_GT(Timings::take_count(), 0);
}

TEST_F(Tuner, TimingsThatRunsKeepDisturbingDecideNothing) {
  device_.platform.api.clGetEventProfilingInfo = [](auto... arguments) {
    const std::jthread ended([] { const UserRun run(Hardware::devices); });
    return Timings::call(arguments...);
  };
  {
    const TakingTurns turns;
    EXPECT_EQ(load(), "direct 128x8");
  }
  load();
  EXPECT_GT(Timings::take_count(), 0);
}

TEST_F(Tuner, WhatAStoppedWorkerHasBuiltStaysInTheCache) {
  Scenario layers(0);
  ir::Value x = layers.input({60, 72});
  for (const int64_t columns : {40, 41, 42, 43, 44, 45}) x = dense(layers, x, columns);
  layers.check(x);
  static std::stop_source stop;
  device_.platform.api.clBuildProgram = [](auto... arguments) {
    stop.request_stop();
    return Spy<&opencl::Api::clBuildProgram>::call(arguments...);
  };
  stop = {};
  const auto compile = [&] {
    run_on(device_, {.kernel_cache = folder_cache(folder_.path())}, layers);
  };
  const auto task = [&] {
    stay_on_one_core();  // With many, it would begin several builds at once.
    EXPECT_THAT([&] { RunControl().call({}, compile); }, Fails(ErrorCode::cancelled, "cancelled"));
  };
  Sources::take_count();
  ASSERT_TRUE(start_in_background(task, stop));
  join_background_threads();
  EXPECT_EQ(Sources::take_count(), 1);
  EXPECT_FALSE(std::filesystem::is_empty(folder_.path()));
}

TEST_F(Tuner, WithoutTuningTheEstimateDecides) {
  EXPECT_EQ(load(Tuning::none), "direct 128x8");
  EXPECT_EQ(Timings::take_count(), 0);
}

TEST_F(Tuner, ACacheThatIsDamagedOrOfAnotherDriverIsRebuilt) {
  load(Tuning::none);
  for (const auto& file : std::filesystem::directory_iterator(folder_.path())) {
    std::filesystem::resize_file(file, file.file_size() / 2);
  }
  const auto builds_once = [&] {
    load(Tuning::none);
    const int first = Sources::take_count();
    load(Tuning::none);
    return first > 0 && Sources::take_count() == 0;
  };
  EXPECT_TRUE(builds_once());
  device_.description.details += ", updated";
  EXPECT_TRUE(builds_once());
}

TEST_F(Tuner, ABinaryThatTheDriverRefusesIsBuiltAgain) {
  load(Tuning::none);
  device_.platform.api.clCreateProgramWithBinary = [](cl_context, cl_uint, const cl_device_id*,
                                                      const size_t*, const unsigned char**, cl_int*,
                                                      cl_int* status) -> cl_program {
    *status = CL_INVALID_BINARY;
    return nullptr;
  };
  load(Tuning::none);
  EXPECT_EQ(Sources::take_count(), 1);
}

/// A driver that mistreats the kernels of both candidates, but not the plain one.
template <const char* kReplacement>
cl_program miscompile(cl_context context, cl_uint /*count*/, const char** texts,
                      const size_t* /*sizes*/, cl_int* status) {
  std::string text = texts[0];
  for (const char* tile : {"#define TILE_ROWS 128\n", "#define TILE_ROWS 8\n"}) {
    if (const size_t start = text.find(tile); start != std::string::npos) {
      const std::string call =
          "  OWN(accumulate)(ARGUMENTS, share, (__local Operand4*)locals->memory, &tile);";
      text.replace(text.find(call, start), call.size(), kReplacement);
    }
  }
  const char* changed = text.c_str();
  return opencl::all_devices().at(0).platform.api.clCreateProgramWithSource(context, 1, &changed,
                                                                            nullptr, status);
}

constexpr char kNothing[] = "";
constexpr char kNonsense[] = "no_such_function();";

TEST_F(Tuner, ACandidateThatIsWrongCannotWinHoweverFast) {
  device_.platform.api.clCreateProgramWithSource = miscompile<kNothing>;
  EXPECT_EQ(load(), "direct 32x32");
}

TEST_F(Tuner, OnAnUntestedArchitectureEvenAnUntunedCandidateMustProveItself) {
  device_.traits.architecture = &opencl::kMaliValhall;
  device_.platform.api.clCreateProgramWithSource = miscompile<kNothing>;
  EXPECT_EQ(load(Tuning::none), "direct 32x32");
}

TEST_F(Tuner, ACandidateProvesItselfOnce) {
  device_.traits.architecture = &opencl::kMaliValhall;
  EXPECT_EQ(load(Tuning::none), "direct 128x8");
  EXPECT_GT(Timings::take_count(), 0);
  EXPECT_EQ(load(Tuning::none), "direct 128x8");
  EXPECT_EQ(Timings::take_count(), 0);
}

TEST_F(Tuner, ASumThatIsRoundedTheOtherWayDoesNotBanItsVariantForAllProducts) {
  device_.traits.architecture = &opencl::kMaliValhall;
  device_.filter_variants = [](opencl::Candidates& all) {
    all = {opencl::Candidate{{.tiling = kSecond}, 1}};
  };
  Scenario rounded(0);
  rounded.check(ir::floor(dense(rounded, rounded.input({600, 72}), 400) * 1000));
  run_on(device_, {.kernel_cache = folder_cache(folder_.path())}, rounded);
  EXPECT_EQ(load(Tuning::none), "direct 8x32, local split-K 4");
}

TEST_F(Tuner, WhatQuickTuningHasNotReachedIsLeftForTheNextLoad) {
  scenario_.check(dense(scenario_, scenario_.input({60, 72}), 44));
  device_.description.kind = "gpu";
  device_.filter_variants = [](opencl::Candidates& all) {
    all = {{{.tiling = kFirst}, 1e6}, {{.tiling = kSecond}, 1e6}};
  };
  static std::atomic<bool> is_slow;
  device_.platform.api.clBuildProgram = [](auto... arguments) {
    if (is_slow.exchange(false)) std::this_thread::sleep_for(std::chrono::milliseconds(2100));
    return Spy<&opencl::Api::clBuildProgram>::call(arguments...);
  };
  for (const bool has_work_left : {true, true, false}) {
    is_slow = has_work_left;
    load(Tuning::quick);
    EXPECT_EQ(Timings::take_count() > 0, has_work_left);
  }
}

TEST_F(Tuner, ACandidateThatDoesNotBuildIsDropped) {
  device_.platform.api.clCreateProgramWithSource = miscompile<kNonsense>;
  EXPECT_EQ(load(), "direct 32x32");
}

}  // namespace
}  // namespace treadle::test
