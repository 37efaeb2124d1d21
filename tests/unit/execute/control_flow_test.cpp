// Branches and loops over several devices, and ending a run early.
#include <thread>

#include "ir/numbers.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "ir/ops/reduction.h"
#include "support/errors.h"
#include "support/fake_backends.h"

namespace treadle::test {
namespace {

using ir::Value;
using testing::ElementsAre;

using Body = std::function<Value(const Value& state, const Value& invariant)>;

Value total_of(const Value& x) { return sum(x, {0}); }

/// Applies `body` to the state until `counter` has counted up to `limit`.
ir::Composite counted_loop(const Body& body, const std::function<Value(const Value&)>& limit) {
  const auto iteration = [body](const ir::Arguments& in) {
    name_next(in[0], "count");
    const Value counter = in[0] + 1;
    const Value go = less(counter, in[3]);
    name_next(in[0], "body");
    return ir::Values{go, counter, body(in[1], in[2])};
  };
  const auto loop = ir::make_loop(iteration, {.state = 2, .invariants = 2},
                                  std::make_shared<ir::Origin>(ir::Origin{"loop", "While"}));
  return [=](const ir::Arguments& in) {
    const Value zero = full(in.builder(), {DataType::float32, {1}}, 0);
    const Value end = limit(in[0]);
    return repeat(loop, less(zero, end), {zero, in[0]}, {in[0], end})[1];
  };
}

/// As often as the sum of the input says.
ir::Composite open_loop(const Body& body) { return counted_loop(body, total_of); }

ir::Composite fixed_loop(const Body& body, double iterations) {
  return counted_loop(body, [=](const Value& x) {
    return full(x.builder(), {x.dtype(), {1}}, iterations);
  });
}

Value add_invariant(const Value& state, const Value& invariant) { return state + invariant; }

class ControlFlow : public testing::Test, public Rig {
 protected:
  /// Takes "then" if the input's sum is positive.
  void add_if(ir::ValueId value) {
    const ir::ValueId condition =
        add("test", {kInput}, [](const ir::Arguments& in) { return less(0, total_of(in[0])); });
    add("if", {condition, value}, [](const ir::Arguments& in) {
      const bool is_true = in[0].integer() != 0;
      name_next(in[1], is_true ? "then" : "else");
      return in[1] * (is_true ? 10 : 100);
    });
  }
};

TEST_F(ControlFlow, AnIfCostsTheMeanOfItsBranches) {
  gpu.node_ms = 100;
  cpu.special_ms = {{"test", 0}, {"then", 4}, {"else", 10}};
  add_if(kInput);
  EXPECT_EQ(steps(1), "cpu: test | cpu: then | cpu: else");
  EXPECT_DOUBLE_EQ(plan().estimated_ms, 7);
  EXPECT_THAT(run({2}), ElementsAre(20));
  EXPECT_THAT(run({-2}), ElementsAre(-200));
  EXPECT_EQ(steps(), "cpu: test | cpu: else");
}

TEST_F(ControlFlow, ARunThatMayNotCompileStopsAtTheFirstSegmentThatNeedsIt) {
  add_if(add("loop", {kInput}, open_loop(add_invariant)));
  const auto runs_without_compiling = [&](double input) {
    runner().inputs()[0] = ir::tensor_of(Numbers{input}, DataType::float32, {1});
    const int compiles = gpu.compiles + cpu.compiles;
    const bool has_run = executor->run_if_compiled(runner().context());
    EXPECT_EQ(gpu.compiles + cpu.compiles, compiles);
    return has_run;
  };
  EXPECT_FALSE(runs_without_compiling(-2));
  executor->rehearse(runner().context());
  EXPECT_TRUE(executor->last_visits().empty());
  EXPECT_TRUE(runs_without_compiling(-2));
  EXPECT_FALSE(runs_without_compiling(2));  // It has not been through the loop's body.
  executor->rehearse(runner().context());
  EXPECT_TRUE(runs_without_compiling(2));
  EXPECT_THAT(ir::numbers_of<double>(runner().outputs()[0]), ElementsAre(60));
}

TEST_F(ControlFlow, TheBranchesDecideWhereTheirInputsAreComputed) {
  gpu.speeds.transferred_byte_ms = 0.01;
  gpu.refuses = {"test"};
  gpu.special_ms = {{"wide", 2}};
  const ir::ValueId wide =
      add("wide", {kInput}, [](const ir::Arguments& in) { return broadcast_to(in[0], {100}); });
  add_if(wide);
  EXPECT_THAT(steps(1), testing::StartsWith("cpu: wide test"));
  unload();
  cpu.special_ms = {{"then", 40}, {"else", 20}};
  EXPECT_THAT(steps(1), testing::StartsWith("gpu: wide"));
  EXPECT_EQ(run({2}), Numbers(100, 20));
  EXPECT_EQ(gpu.downloads, 1);
}

TEST_F(ControlFlow, ALoopCostsItsBodyTimesItsTrips) {
  gpu.node_ms = 100;
  cpu.special_ms = {{"count", 0.5}};
  add("loop", {kInput}, fixed_loop(add_invariant, 1000));
  // The first iterations are unrolled, and there the count is folded.
  EXPECT_DOUBLE_EQ(plan(1).estimated_ms, 1000 + (1000 - 256) * 2 * 0.5);
  EXPECT_THAT(run({1}), ElementsAre(1001));
}

TEST_F(ControlFlow, ALongLoopIsWorthATransferThatAShortOneIsNot) {
  gpu.node_ms = 0.99;
  gpu.refuses = {"count"};
  gpu.speeds.transfer_ms = 2;
  for (const auto& [iterations, backend] : {std::pair{300, "cpu"}, {3000, "gpu"}}) {
    unload();
    add("loop", {kInput}, fixed_loop(add_invariant, iterations));
    model.graph.nodes.erase(model.graph.nodes.begin(), model.graph.nodes.end() - 1);
    const std::vector<Plan::Step> steps = plan(1).steps;
    const auto is_in_body = [](const Plan::Step& step) {
      return step.repeats > 1 && step.nodes.back().name == "body";
    };
    EXPECT_EQ(std::ranges::find_if(steps, is_in_body)->backend, backend);
  }
}

TEST_F(ControlFlow, StateAndInvariantsCrossOnceHoweverLongTheLoop) {
  options.placement = Placement::order;
  gpu.refuses = {"count", "loop"};
  add("loop", {kInput}, open_loop(add_invariant));
  EXPECT_THAT(run({20, 30}), ElementsAre(20 * 51, 30 * 51));
  EXPECT_EQ(gpu.uploads, 2);
  EXPECT_EQ(gpu.downloads, 1);
  EXPECT_LE(gpu.allocations, 4);
}

TEST_F(ControlFlow, ALoopThatNeverTurnsGivesItsInput) {
  options.placement = Placement::order;
  add("loop", {kInput}, open_loop(add_invariant));
  EXPECT_THAT(run({-1, -2}), ElementsAre(-1, -2));
}

TEST_F(ControlFlow, StateMayGrowAndConstantsCrossIntoTheBody) {
  options.placement = Placement::order;
  add("loop", {kInput}, open_loop([](const Value& state, const Value& /*invariant*/) {
        return ir::concat({state * 2, full(state.builder(), {state.dtype(), {1}}, 7)}, 0);
      }));
  EXPECT_THAT(run({3}), ElementsAre(24, 28, 14, 7));
}

TEST_F(ControlFlow, LoopsAndBranchesNest) {
  const ir::Composite inner = open_loop([](const Value& state, const Value& /*invariant*/) {
    return less(total_of(state), 8).integer() != 0 ? state + 2 : state + 1;
  });
  add("outer", {kInput}, open_loop([=](const Value& state, const Value& /*invariant*/) {
        return inner({state.builder(), {state}}).values[0];
      }));
  gpu.refuses = {"count"};
  gpu.node_ms = 0.1;
  for (const Placement placement : {Placement::order, Placement::cost}) {
    unload();
    options.placement = placement;
    EXPECT_THAT(run({2}), ElementsAre(13));  // 2 -> 4 -> 6, and 6 -> 8 -> 9 ... -> 13.
    EXPECT_GT(gpu.runs.exchange(0), 0);
  }
}

class Ending : public ControlFlow {
 protected:
  Ending() {
    options.placement = Placement::order;
    gpu.refuses = {"count"};
  }

  void expect_end(ErrorCode code, const std::string& part) {
    add("loop", {kInput}, open_loop(add_invariant));
    EXPECT_THAT([&] { run({INFINITY}); }, Fails(code, part));
    gpu.on_run = nullptr;
    EXPECT_THAT(run({1}), ElementsAre(2));
    EXPECT_THAT(warnings, ElementsAre());
  }
};

TEST_F(Ending, ByTheLoopsTimeout) {
  options.loop_timeout = 0.01;
  expect_end(ErrorCode::timeout, "the loop 'loop'");
}

TEST_F(Ending, NotByTheTimeoutWhileTheBodyIsCompiled) {
  options.loop_timeout = 0.5;
  gpu.on_compile = [] { std::this_thread::sleep_for(std::chrono::milliseconds(600)); };
  add("loop", {kInput}, open_loop(add_invariant));
  EXPECT_THAT(run({3}), ElementsAre(12));
}

TEST_F(Ending, ByTheDeadline) {
  options.deadline = 1;
  expect_end(ErrorCode::deadline, "deadline of 1 s");
}

TEST_F(Ending, ByTheDeadlineWhileAnotherThreadCompiles) {
  options.deadline = 0.01;
  add_chain({"a"});
  gpu.on_compile = [&] {
    const std::jthread waiting(
        [&] { EXPECT_THAT([&] { run({1}); }, Fails(ErrorCode::deadline, "")); });
  };
  EXPECT_EQ(steps(1), "gpu: a");
}

TEST_F(Ending, ByAnotherThread) {
  gpu.on_run = [&] { std::jthread([&] { runner().context().control.cancel(); }).join(); };
  expect_end(ErrorCode::cancelled, "cancelled");
}

TEST_F(Ending, NotByTheTimeoutIfTheTripsAreFixed) {
  options.loop_timeout = 1e-9;
  add("loop", {kInput}, fixed_loop(add_invariant, 400));
  EXPECT_THAT(run({1}), ElementsAre(401));
}

TEST_F(Ending, NotByTheTimeoutIfTheTripsFollowFromASizeThatVaries) {
  options.loop_timeout = 1e-9;
  add("loop", {kInput}, counted_loop(add_invariant, [](const Value& x) {
        return full(x.builder(), {x.dtype(), {1}}, 0) + x.size();
      }));
  for (const size_t size : {300, 400, 301}) {
    EXPECT_EQ(run(Numbers(size, 1)), Numbers(size, static_cast<double>(1 + size)));
  }
}

TEST_F(Ending, ByTheTimeoutIfTheLimitGrowsWithTheState) {
  const auto iteration = [](const ir::Arguments& in) {
    const Value counter = in[0] + 1;
    const Value grown = ir::concat({in[1], counter}, 0);
    return ir::Values{less(counter, static_cast<double>(grown.size(0))), counter, grown};
  };
  const auto loop = ir::make_loop(iteration, {.state = 2},
                                  std::make_shared<ir::Origin>(ir::Origin{"loop", "While"}));
  add("loop", {kInput}, [=](const ir::Arguments& in) {
    const Value zero = full(in.builder(), {DataType::float32, {1}}, 0);
    return repeat(loop, less(zero, 1), {zero, in[0]}, {})[1];
  });
  options.loop_timeout = 0.01;
  EXPECT_THAT([&] { run({1}); }, Fails(ErrorCode::timeout, "the loop 'loop'"));
}

}  // namespace
}  // namespace treadle::test
