// Every primitive, over seeded random shapes and attributes, on every backend against `reference`.
//
// Set TREADLE_TEST_EFFORT to a number to try that many times as many seeds, and
// TREADLE_TEST_OPERATIONS to leave out the graphs that take more operations than that.
// TREADLE_TEST_BACKEND names a backend's library, whose devices are then tested too.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <set>

#include "backend/common/work.h"
#include "backend/differential/scenario.h"
#include "backend/differential/subjects.h"
#include "ir/printer.h"
#include "support/effort.h"
#include "support/tensors.h"

namespace treadle::test {
namespace {

template <typename T>
std::vector<T> joined(std::initializer_list<std::vector<T>> lists) {
  std::vector<T> all;
  for (const std::vector<T>& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

std::vector<Recipe> all_recipes() {
  return joined({elementwise_recipes(), movement_recipes(), gemm_recipes(), integer_recipes(),
                 axis_recipes(), decoder_recipes(), scan_recipes(), network_recipes(),
                 fault_recipes()});
}

std::vector<Subject> all_subjects() {
  return joined({cpu_subjects(), opencl_subjects(), library_subjects()});
}

double max_operations() { return setting("TREADLE_TEST_OPERATIONS", INFINITY); }

bool is_too_large(const ir::Graph& graph) {
  double operations = 0;
  for (const ir::Node& node : graph.nodes) operations += backend::work_of(graph, node).operations;
  return operations > max_operations();
}

/// Leaves NaN throughout a Workspace, by a run whose input and intermediate value are all NaN. A
/// kernel that writes too little, or reads what nothing wrote, then cannot pass by luck.
class Poisoner {
 public:
  explicit Poisoner(backend::Backend& backend) {
    std::memset(input_.data(), 0xff, input_.byte_size());
    ir::GraphBuilder builder;
    const ir::Value poison = -builder.input(ir::type_of(input_));
    graph_ = builder.finish({sum(poison, {1})});
    program_ = backend.compile(graph_);
  }

  void poison(backend::Workspace& workspace) const { run(*program_, workspace, graph_, {input_}); }

 private:
  // Small graphs use little memory.
  Tensor input_{DataType::float32, {std::isinf(max_operations()) ? 1024 : 64, 4096}};
  ir::Graph graph_;
  std::unique_ptr<backend::Program> program_;
};

/// Only a type that a device may lack is a reason to refuse.
bool is_refused(const backend::Backend& backend, const ir::Graph& graph) {
  if (backend.refusals(graph).empty()) return false;
  const auto is_double = [](const ir::ValueInfo& x) { return x.type.dtype == DataType::float64; };
  EXPECT_EQ(backend.device().backend, "opencl");
  EXPECT_TRUE(std::ranges::any_of(graph.values, is_double));
  return true;
}

class Differential : public testing::TestWithParam<std::tuple<Subject, Recipe>> {};

TEST_P(Differential, AgreesWithReference) {
  const auto& [subject, recipe] = GetParam();
  const auto backend = subject.create();
  const auto workspace = backend->make_workspace();
  const Poisoner poisoner(*backend);
  int compared = 0;
  int too_large = 0;
  for (int seed = 0; seed < with_effort(recipe.seeds); ++seed) {
    Scenario scenario(seed);
    recipe.build(scenario);
    const ir::Graph graph = scenario.graph();
    SCOPED_TRACE("seed " + std::to_string(seed) + "\n" + describe(graph).substr(0, 4000));
    if (graph.outputs.empty() || is_refused(*backend, graph)) continue;
    if (is_too_large(graph)) {
      ++too_large;
      continue;
    }

    ++compared;
    const auto program = backend->compile(graph);
    poisoner.poison(*workspace);
    const std::vector<Tensor> actual = run(*program, *workspace, graph, scenario.inputs());
    const std::vector<Tensor> again = run(*program, *workspace, graph, scenario.inputs());
    const std::vector<Tensor> expected = run_reference(graph, scenario.inputs());
    for (size_t index = 0; index < expected.size(); ++index) {
      const ir::Node& node = graph.nodes[graph.values[graph.outputs[index]].producer];
      EXPECT_TRUE(agree(actual[index], expected[index])) << "from " << describe(node.op);
      EXPECT_EQ(std::memcmp(actual[index].data(), again[index].data(), again[index].byte_size()), 0)
          << "a second run differs, from " << describe(node.op);
    }
  }
  // Only a run with TREADLE_TEST_OPERATIONS finds any graph too large.
  EXPECT_GT(compared + too_large, 0) << "no seed was compared";
}

INSTANTIATE_TEST_SUITE_P(All, Differential,
                         testing::Combine(testing::ValuesIn(all_subjects()),
                                          testing::ValuesIn(all_recipes())),
                         [](const auto& test) {
                           return std::get<0>(test.param).name + "_" + std::get<1>(test.param).name;
                         });

TEST(Recipes, CoverEveryPrimitiveAndScalarFunction) {
  std::set<size_t> primitives;
  std::set<ir::ScalarOp> functions;
  for (const Recipe& recipe : all_recipes()) {
    for (int seed = 0; seed < recipe.seeds; ++seed) {
      Scenario scenario(seed);
      recipe.build(scenario);
      for (const ir::Node& node : scenario.graph().nodes) {
        primitives.insert(node.op.index());
        if (const auto* op = ir::as<ir::Elementwise>(node)) functions.insert(op->op);
      }
    }
  }
  EXPECT_EQ(primitives.size(), std::variant_size_v<ir::Primitive>);
  EXPECT_EQ(functions.size(), ir::scalar_ops().size());
}

}  // namespace
}  // namespace treadle::test
