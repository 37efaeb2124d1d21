#include "runtime/calibration.h"

#include <algorithm>

#include "plan/placement.h"

namespace treadle::runtime {
namespace {

constexpr double kCloseRatio = 4;
/// Longer runs are mostly arithmetic, which the estimates get right.
constexpr double kLongestTrialMilliseconds = 100;
constexpr double kLargestFactor = 16;

/// Without the shapes, unless `with_sizes`.
Hash structure_of(const ir::Graph& graph, bool with_sizes) {
  Integers words;
  for (const ir::Node& node : graph.nodes) {
    if (with_sizes) words.push_back(graph.type(node.outputs[0]).size());
    // Other nodes come and go with the shapes.
    if (ir::as<ir::Conv>(node) == nullptr && ir::as<ir::MatMul>(node) == nullptr) continue;
    words.push_back(static_cast<int64_t>(node.op.index()));
    words.push_back(static_cast<int64_t>(graph.type(node.inputs[1]).dtype));
    if (graph.values[node.inputs[1]].constant) words.push_back(graph.type(node.inputs[1]).size());
  }
  words.push_back(std::ssize(graph.inputs));
  words.push_back(std::ssize(graph.outputs));
  return hash_of({reinterpret_cast<const char*>(words.data()), words.size() * sizeof(int64_t)});
}

/// On zeros, which are valid as indices too. The first runs wake the device.
double median_milliseconds(const Route& route, const ir::Graph& graph) {
  constexpr double kMilliseconds = 40;
  constexpr size_t kFewestRuns = 4;
  Tensors inputs;
  for (const ir::ValueId input : graph.inputs) {
    inputs.emplace_back(graph.type(input).dtype, graph.shape(input));
  }
  RunState state;
  Tensors outputs;
  route.run(inputs, {}, outputs, state);
  std::vector<double> times;
  for (const Stopwatch all; times.size() < kFewestRuns || all.milliseconds() < kMilliseconds;) {
    const Stopwatch one;
    route.run(inputs, {}, outputs, state);
    times.push_back(one.milliseconds());
  }
  const auto settled = std::span(times).subspan(times.size() / 3);
  std::ranges::sort(settled);
  return settled[settled.size() / 2];
}

/// By how much one backend's nodes would have to be dearer, for the estimate to be `measured`.
double factor_for(const plan::CostModel& model, const plan::Assignment& assignment, size_t backend,
                  double measured) {
  double own = 0;
  for (size_t node = 0; node < assignment.size(); ++node) {
    if (assignment[node] == backend) own += model.prices()[backend].nodes[node];
  }
  if (own <= 0) return 1;
  const double factor = 1 + (measured - model.cost(assignment)) / own;
  return std::clamp(factor, 1 / kLargestFactor, kLargestFactor);
}

}  // namespace

std::vector<plan::Prices> Calibration::times(const ir::Graph& graph) const {
  std::vector<plan::Prices> prices = fleet_.times(graph);
  const auto factors = factors_.find(structure_of(graph, false));
  for (size_t backend = 0; factors != factors_.end() && backend < prices.size(); ++backend) {
    for (double& price : prices[backend].nodes) price *= factors->second[backend];
  }
  return prices;
}

void Calibration::calibrate(const ir::Graph& graph,
                            const std::function<RoutePointer(Layout)>& compile) {
  const Hash structure = structure_of(graph, false);
  if (fleet_.options().tuning == Tuning::none || factors_.contains(structure)) return;
  const plan::Boundary on_host{std::vector(graph.inputs.size(), plan::kHost),
                               std::vector(graph.outputs.size(), plan::kHost)};
  const plan::CostModel model(graph, fleet_.times(graph), on_host);
  std::vector<double> estimates;
  for (size_t backend = 0; backend < fleet_.size(); ++backend) {
    estimates.push_back(model.cost(plan::place_in_order(model.prices(), backend)));
  }
  const double limit =
      std::min(std::ranges::min(estimates) * kCloseRatio, kLongestTrialMilliseconds);
  if (std::ranges::count_if(estimates, [&](double time) { return time < limit; }) < 2) return;

  std::vector<double>& factors = factors_[structure] = std::vector<double>(fleet_.size(), 1);
  for (size_t backend = 0; backend < fleet_.size(); ++backend) {
    if (estimates[backend] >= limit) continue;
    const plan::Assignment assignment = plan::place_in_order(model.prices(), backend);
    Hash key = hash_of(structure_of(graph, true), fleet_.identity(backend));
    for (size_t other = 0; other < fleet_.size(); ++other)
      key = hash_of(fleet_.identity(other), key);
    std::optional<double> measured = fleet_.cache(backend).find_value<double>(key);
    try {
      if (!measured) {
        measured = median_milliseconds(*compile({assignment, on_host}), graph);
        fleet_.cache(backend).store_value(key, *measured);
        fleet_.cache(backend).flush();
      }
      factors[backend] = factor_for(model, assignment, backend, *measured);
    } catch (const StepFailure&) {
      continue;  // If the backend is chosen all the same, it will fail again and be reported.
    } catch (const Error&) {
      return;  // The model does not accept zeros.
    }
  }
}

}  // namespace treadle::runtime
