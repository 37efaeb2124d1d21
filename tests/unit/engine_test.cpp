// Running one graph over several backends, and over stages.
#include "runtime/engine.h"

#include "backend/reference/reference_backend.h"
#include "ir/numbers.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/indexing.h"
#include "ir/ops/reduction.h"
#include "support/errors.h"
#include "treadle/options.h"

namespace treadle::test {
namespace {

using ir::Value;
using testing::ElementsAre;

/// `reference` under another name, without reductions, and counting what it compiles.
class LimitedBackend final : public backend::Backend {
 public:
  explicit LimitedBackend(int& compiles) : compiles_(compiles) {}

  const Device& device() const override { return device_; }

  std::optional<std::string> refusal(const ir::Graph& /*graph*/,
                                     const ir::Node& node) const override {
    if (ir::as<ir::Reduce>(node) == nullptr) return std::nullopt;
    return "cannot reduce";
  }

  std::unique_ptr<backend::Program> compile(const ir::Graph& graph) override {
    ++compiles_;
    return inner_->compile(graph);
  }

  std::unique_ptr<backend::Workspace> make_workspace() const override {
    return inner_->make_workspace();
  }

 private:
  int& compiles_;
  Device device_{.backend = "limited"};
  std::unique_ptr<backend::Backend> inner_ = reference::create_backend();
};

class Engine : public testing::Test {
 protected:
  Engine() { graph_.inputs = {graph_.add_value()}; }

  /// Adds a node; value 0 is the input, and value n the result of the nth node.
  void add(const std::string& name, ir::ValueIds inputs, ir::Composite composite) {
    graph_.outputs = {graph_.add_value()};
    graph_.nodes.push_back({std::move(composite), std::move(inputs), graph_.outputs,
                            std::make_shared<ir::Origin>(ir::Origin{name, "Op"})});
  }

  void start(bool with_fallback) {
    backend::Backends backends;
    backends.push_back(std::make_unique<LimitedBackend>(compiles_));
    if (with_fallback) backends.push_back(reference::create_backend());
    engine_.emplace(std::move(backends), Options().loop_timeout);
  }

  std::vector<double> run(const std::vector<double>& input) {
    execution_.stages.clear();
    const Tensor tensor = ir::tensor_of(input, DataType::float32, {std::ssize(input)});
    return ir::numbers_of<double>(engine_->run(graph_, {tensor}, execution_)[0]);
  }

  void add_shares_of_total() {
    add("double", {0}, [](const ir::Arguments& in) { return in[0] * 2; });
    add("total", {1}, [](const ir::Arguments& in) { return sum(in[0], {0}); });
    add("next", {0}, [](const ir::Arguments& in) { return in[0] + 1; });
    add("share", {3, 2}, [](const ir::Arguments& in) { return in[0] / in[1]; });
  }

  int compiles_ = 0;
  ir::SourceGraph graph_;
  std::optional<runtime::Engine> engine_;
  runtime::Execution execution_;
};

TEST_F(Engine, ARefusedNodeGoesToTheNextBackendWithItsReason) {
  add_shares_of_total();
  start(true);
  EXPECT_THAT(run({1, 3}), ElementsAre(0.25, 0.5));
  const Plan plan = engine_->describe(execution_.stages);
  ASSERT_EQ(plan.steps.size(), 3U);
  EXPECT_EQ(plan.steps[0].nodes.size(), 2U);
  EXPECT_EQ(plan.steps[1].backend, "reference");
  EXPECT_EQ(plan.steps[1].nodes.at(0).name, "total");
  EXPECT_EQ(plan.steps[1].nodes.at(0).reason, "limited cannot reduce");
}

TEST_F(Engine, WithoutAnotherBackendARefusalIsAnError) {
  add_shares_of_total();
  start(false);
  EXPECT_THAT(
      [&] {
        run({1, 3});
      },
      Fails(ErrorCode::unsupported, "'total': limited cannot reduce"));
}

TEST_F(Engine, CompilesOnceForEachShapeAndForgetsTheOldest) {
  add("double", {0}, [](const ir::Arguments& in) { return in[0] * 2; });
  start(false);
  for (const size_t size : {1, 2, 1, 2}) run(std::vector<double>(size));
  EXPECT_EQ(compiles_, 2);
  for (size_t size = 3; size <= 200; ++size) run(std::vector<double>(size));
  EXPECT_THAT(run({4}), ElementsAre(8));
  EXPECT_EQ(compiles_, 201);
}

TEST_F(Engine, SizesThatDependOnDataEndAStage) {
  add("shift", {0}, [](const ir::Arguments& in) { return in[0] - 1; });
  add("where", {1}, [](const ir::Arguments& in) { return nonzero_positions(in[0]); });
  add("keep", {0, 2}, [](const ir::Arguments& in) { return gather(in[0], in[1], 0); });
  start(true);
  EXPECT_THAT(run({1, 5, 1, 7}), ElementsAre(5, 7));
  EXPECT_EQ(execution_.stages.size(), 2U);
  EXPECT_THAT(run({1, 1, 1, 1}), ElementsAre());
  const int compiles = compiles_;
  EXPECT_THAT(run({2, 1, 3, 1}), ElementsAre(2, 3));
  EXPECT_EQ(compiles_, compiles);
}

}  // namespace
}  // namespace treadle::test
