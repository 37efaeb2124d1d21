// The CPU answers while a worker makes the chosen plan ready.
#include "api/start/dispatcher.h"

#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "ir/numbers.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "ir/ops/reduction.h"
#include "platform/threads/background.h"
#include "support/errors.h"
#include "support/fake_backends.h"
#include "support/gate.h"
#include "support/temporary_folder.h"

namespace treadle::test {
namespace {

using runtime::DispatchContext;
using testing::ElementsAre;
using testing::HasSubstr;

class InstantStart : public testing::Test, public Rig {
 protected:
  InstantStart() { cpu.node_ms = 10; }

  ~InstantStart() override {
    gate_.open();
    close();
    join_background_threads();
  }

  void load() {
    model.outputs.resize(model.graph.outputs.size() - model.initial_state.size());
    const auto choose = [this](const Options& relayed) {
      relayed_ = relayed;
      backend::BackendEntries devices = make_backends();
      const backend::BackendEntry last = devices.back();
      devices.resize(has_gpu_ ? 1 : 0);
      return runtime::BackendChoice{{last}, [this, devices] {
                                      if (on_open_) on_open_();
                                      return devices;
                                    }};
    };
    dispatcher_.emplace(std::make_shared<ir::SourceModel>(model), options, choose);
    context_.emplace(dispatcher_->make_tensors());
  }

  void close() {
    context_.reset();
    dispatcher_.reset();
  }

  Numbers run_in(DispatchContext& context, const Numbers& input) {
    runtime::ModelTensors& tensors = context.run.tensors;
    tensors.inputs()[0] = ir::tensor_of(input, DataType::float32, {std::ssize(input)});
    dispatcher_->run(context);
    tensors.commit_variables();
    return ir::numbers_of<double>(tensors.outputs()[0]);
  }

  /// Checks the result of a run, and gives the backend that began it.
  std::string serve(const Numbers& input, const Numbers& expected) {
    server_.clear();
    EXPECT_EQ(run_in(*context_, input), expected);
    return server_;
  }

  void SetUp() override {
    for (Script& script : scripts) {
      script.on_run = [this, &script] {
        if (std::this_thread::get_id() == user_ && server_.empty()) server_ = script.name;
      };
    }
  }

  void hold_compiling() {
    gpu.on_compile = [this] { gate_.pass(); };
  }

  void let_worker_finish() {
    gate_.open();
    join_background_threads();
  }

  /// Multiplies by 10 if the input's sum is positive, and else by 100.
  void add_if() {
    const ir::ValueId condition =
        add("test", {kInput}, [](const ir::Arguments& in) { return less(0, sum(in[0], {0})); });
    add("if", {condition, kInput}, [](const ir::Arguments& in) {
      const bool is_true = in[0].integer() != 0;
      name_next(in[1], is_true ? "then" : "else");
      return in[1] * (is_true ? 10 : 100);
    });
  }

  void fix_shape() { model.inputs[0].shape = std::vector<Dimension>{{1}}; }

  const std::thread::id user_ = std::this_thread::get_id();
  Gate gate_;
  bool has_gpu_ = true;
  std::function<void()> on_open_;
  Options relayed_;
  std::string server_;
  std::optional<runtime::Dispatcher> dispatcher_;
  std::optional<DispatchContext> context_;
};

TEST_F(InstantStart, TheCpuAnswersWhileTheDriversAreOpened) {
  add_chain({"a"});
  on_open_ = [this] { gate_.pass(); };
  load();
  gate_.await_visitor();
  EXPECT_EQ(serve({1}, {2}), "cpu");
  let_worker_finish();
  EXPECT_EQ(serve({2}, {3}), "gpu");
}

TEST_F(InstantStart, FixedShapesAreCompiledWithoutAnyRun) {
  add_chain({"a"});
  fix_shape();
  load();
  let_worker_finish();
  EXPECT_EQ(serve({1}, {2}), "gpu");
}

TEST_F(InstantStart, ALaterShapeRunsOnTheCpuWhileItIsBuiltAndTheOthersStayOnTheGpu) {
  add_chain({"a"});
  load();
  dispatcher_->prepare({{"x", {1}}});
  hold_compiling();
  EXPECT_EQ(serve({1, 2}, {2, 3}), "cpu");
  gate_.await_visitor();
  EXPECT_EQ(serve({1}, {2}), "gpu");
  EXPECT_EQ(serve({3, 4}, {4, 5}), "cpu");
  let_worker_finish();
  EXPECT_EQ(serve({5, 6}, {6, 7}), "gpu");
}

TEST_F(InstantStart, VariablesPassToTheGpuAndBack) {
  const ir::ValueId state = model.graph.add_value();
  model.graph.inputs.push_back(state);
  model.initial_state = {ir::tensor_of(Numbers{0}, DataType::float32, {1})};
  const ir::ValueId next = add("count", {state});
  add("sum", {kInput, next});
  model.graph.outputs.push_back(next);
  hold_compiling();
  load();
  EXPECT_EQ(serve({0}, {2}), "cpu");
  EXPECT_EQ(serve({0}, {3}), "cpu");
  let_worker_finish();
  EXPECT_EQ(serve({0}, {4}), "gpu");
  EXPECT_TRUE(context_->run.tensors.graph_inputs.back().is_on_device());
  EXPECT_EQ(serve({0, 0}, {5, 5}), "cpu");
  let_worker_finish();
  EXPECT_EQ(serve({0, 0}, {6, 6}), "gpu");
}

TEST_F(InstantStart, TheWorkerFollowsTheBranchOfItsOwnCopyOfTheInputs) {
  add_if();
  on_open_ = [this] { gate_.pass(); };
  load();
  EXPECT_EQ(serve({2}, {20}), "cpu");
  context_->run.tensors.inputs()[0].values<float>()[0] = -2;
  let_worker_finish();
  const int cpu_runs = cpu.runs;
  EXPECT_EQ(serve({3}, {30}), "gpu");
  EXPECT_EQ(cpu.runs, cpu_runs);
  serve({-3}, {-300});  // It gets as far as the branch, and begins again on the CPU.
  EXPECT_EQ(cpu.runs, cpu_runs + 2);
  const Plan::Step last = dispatcher_->plan().steps.back();
  EXPECT_EQ(last.backend + " " + last.nodes[0].name, "gpu else");
}

TEST_F(InstantStart, ThePlanIsThatOfTheLastRunAndNotOfTheLastRehearsal) {
  add_if();
  load();
  serve({2}, {20});
  let_worker_finish();
  Gate second;
  gpu.on_compile = [&] { second.pass(); };
  serve({-2}, {-200});
  second.await_visitor();
  EXPECT_EQ(serve({2}, {20}), "gpu");
  second.open();
  EXPECT_EQ(dispatcher_->plan().steps.back().nodes[0].name, "then");
}

TEST_F(InstantStart, WhatDependsOnThePlanWaitsForIt) {
  add_chain({"a"});
  fix_shape();
  hold_compiling();
  options.should_stop = [this] {  // It is asked only once the wait has lasted.
    gate_.open();
    return false;
  };
  load();
  gate_.await_visitor();
  EXPECT_EQ(dispatcher_->plan().steps.at(0).backend, "gpu");
  EXPECT_EQ(gpu.compiles, 1);
  EXPECT_EQ(serve({1}, {2}), "gpu");
}

TEST_F(InstantStart, AContextThatNeedsTheFinalPlanCompilesANewShapeItself) {
  add_chain({"a"});
  load();
  dispatcher_->final_executor();
  context_->needs_final_plan = true;
  EXPECT_EQ(serve({1, 2}, {2, 3}), "gpu");
  EXPECT_EQ(cpu.compiles, 0);
}

TEST_F(InstantStart, AWaitCanBeStoppedAndTheWorkerGoesOn) {
  add_chain({"a"});
  fix_shape();
  hold_compiling();
  options.should_stop = [] { return true; };
  load();
  gate_.await_visitor();
  EXPECT_THAT([&] { dispatcher_->prepare({}); }, Fails(ErrorCode::cancelled, "cancelled"));
  let_worker_finish();
  EXPECT_EQ(gpu.compiles, 1);
}

TEST_F(InstantStart, TheWorkerCallsNoCallbackAndItsWarningComesWithALaterCall) {
  add_chain({"a"});
  std::atomic<int> calls = 0;
  options.should_stop = [&] { return std::this_thread::get_id() != user_ && ++calls < 0; };
  options.on_progress = [&](std::string_view, double) { ++calls; };
  gpu.fails_to_compile = {"a"};
  gpu.on_compile = [this] {
    relayed_.on_progress("tuning", 0);
    relayed_.should_stop();
    relayed_.on_progress("tuning", 1);
  };
  load();
  serve({1}, {2});
  let_worker_finish();
  EXPECT_EQ(gpu.compiles, 1);
  EXPECT_EQ(calls, 0);
  EXPECT_THAT(warnings, ElementsAre());
  EXPECT_EQ(serve({1}, {2}), "cpu");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("moves from gpu to cpu: it is scripted\nto fail")));
}

TEST_F(InstantStart, AThreadThatWaitsIsToldTheWorkersProgress) {
  add_chain({"a"});
  fix_shape();
  Numbers fractions;
  options.on_progress = [&](std::string_view /*task*/, double fraction) {
    EXPECT_EQ(std::this_thread::get_id(), user_);
    fractions.push_back(fraction);
    gate_.open();
  };
  gpu.on_compile = [this] {
    relayed_.on_progress("tuning", 0.5);
    gate_.pass();
    relayed_.on_progress("tuning", 1);
  };
  load();
  gate_.await_visitor();
  dispatcher_->prepare({});
  EXPECT_THAT(fractions, ElementsAre(0, 0.5, 1));
}

TEST_F(InstantStart, DriversThatCannotBeOpenedLeaveTheCpuWithAWarning) {
  add_chain({"a"});
  on_open_ = [] { throw Error(ErrorCode::device, "it is dead"); };
  load();
  EXPECT_EQ(dispatcher_->plan().steps.at(0).backend, "cpu");
  EXPECT_THAT(warnings, ElementsAre("only cpu is used: it is dead"));
}

TEST_F(InstantStart, WithoutADeviceNothingIsCompiledOrRunTwice) {
  add_chain({"a"});
  has_gpu_ = false;
  on_open_ = [this] { gate_.pass(); };
  load();
  serve({1}, {2});
  let_worker_finish();
  serve({1}, {2});
  dispatcher_->prepare({{"x", {1}}});
  EXPECT_EQ(cpu.compiles, 1);
  EXPECT_EQ(cpu.runs, 2);
  EXPECT_EQ(cpu.measurements, 0);
}

TEST_F(InstantStart, ARunThatFailsGivesItsErrorAndNoWorkToTheWorker) {
  add("a", {kInput, kInput}, [](const ir::Arguments& in) {
    return in[0] + full(in.builder(), {DataType::float32, {3}}, 1);
  });
  load();
  EXPECT_THAT(
      [&] {
        run_in(*context_, {1, 2});
      },
      Fails(ErrorCode::invalid_argument, "the model cannot run on 'x' of shape"));
  let_worker_finish();
  EXPECT_EQ(gpu.measurements + gpu.compiles, 0);
}

TEST_F(InstantStart, ARunThatIsTooSlowOnTheCpuStillBringsTheGpu) {
  add_chain({"a"});
  options.deadline = 1e-9;
  load();
  EXPECT_THAT([&] { run_in(*context_, {1}); }, Fails(ErrorCode::deadline, "deadline"));
  let_worker_finish();
  EXPECT_EQ(gpu.compiles, 1);
}

TEST_F(InstantStart, CancellingEndsARunOnEitherExecutor) {
  add_chain({"a"});
  load();
  dispatcher_->prepare({{"x", {1}}});
  gpu.on_run = cpu.on_run = [this] { context_->cancel(); };
  EXPECT_THAT([&] { run_in(*context_, {1}); }, Fails(ErrorCode::cancelled, "cancelled"));
  EXPECT_THAT([&] { run_in(*context_, {1, 2}); }, Fails(ErrorCode::cancelled, "cancelled"));
  EXPECT_EQ(gpu.runs * cpu.runs, 1);
}

TEST_F(InstantStart, DestroyingItWaitsForNoBuildAndKeepsNoCallback) {
  add_chain({"a"});
  auto captured = std::make_shared<int>();
  const std::weak_ptr<int> watched = captured;
  options.on_warning = [held = std::move(captured)](const std::string&) {};
  hold_compiling();
  load();
  options = {};
  serve({1}, {2});
  gate_.await_visitor();
  serve({1, 2}, {2, 3});
  close();
  EXPECT_TRUE(watched.expired());
  let_worker_finish();
  EXPECT_EQ(gpu.compiles, 1);
  EXPECT_EQ(gpu.runs, 0);
}

TEST_F(InstantStart, AForkedChildRunsOnTheCpuWhileItsParentsWorkerIsBusy) {
  add_chain({"a"});
  hold_compiling();
  load();
  serve({1}, {2});
  gate_.await_visitor();
  const pid_t child = fork();
  if (child == 0) {
    EXPECT_EQ(serve({1, 2}, {2, 3}), "cpu");
    EXPECT_EQ(dispatcher_->plan().steps.at(0).backend, "cpu");
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("after a fork")));
    close();
    join_background_threads();
    _exit(HasFailure() ? 1 : 0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  let_worker_finish();
  EXPECT_EQ(serve({1}, {2}), "gpu");
}

TEST_F(InstantStart, TimingsThatRunsKeepDisturbingAreNotCached) {
  add_chain({"a"});
  options.tuning = Tuning::quick;
  cpu.node_ms = 2;  // Close enough to need a trial.
  const auto entries_after = [&](const std::function<void()>& during_each_timing) {
    const TemporaryFolder folder;
    cache = folder_cache(folder.path());
    gpu.on_run = cpu.on_run = [&] {
      if (is_background_thread()) during_each_timing();
    };
    load();
    run_in(*context_, {1});
    let_worker_finish();
    close();
    return std::distance(std::filesystem::directory_iterator(folder.path()), {});
  };
  const auto run_elsewhere = [] { std::jthread([] { const UserRun run(Hardware::cpu); }); };
  EXPECT_EQ(entries_after(run_elsewhere), 2);  // The scripted speeds, which involve no timing.
  EXPECT_GT(entries_after([] {}), 2);
}

TEST_F(InstantStart, EightThreadsGetTheirOwnResultsThroughEveryTakeover) {
  add_if();
  load();
  std::vector<std::jthread> threads;
  for (int thread = 1; thread <= 8; ++thread) {
    threads.emplace_back([this, thread] {
      DispatchContext context(dispatcher_->make_tensors());
      for (int turn = 0; turn < 100; ++turn) {
        const size_t size = 1 + (turn + thread) % 5;
        const double value = turn % 3 == 0 ? -thread : thread;
        EXPECT_EQ(run_in(context, Numbers(size, value)),
                  Numbers(size, value * (value > 0 ? 10 : 100)));
        if (turn % 40 == thread) {
          EXPECT_EQ(dispatcher_->plan().steps.back().backend, "gpu");
        }
      }
    });
  }
}

}  // namespace
}  // namespace treadle::test
