// `treadle verify`: runs the chosen backends beside `reference`, and finds the first difference.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "commands/commands.h"
#include "printable.h"
#include "support/failure.h"
#include "support/final_execution.h"
#include "support/overwrite_guard.h"
#include "support/table.h"
#include "tensors/describe.h"
#include "tensors/elements.h"
#include "tensors/input_files.h"
#include "tensors/random_inputs.h"
#include "treadle/treadle.h"

namespace treadle::cli {
namespace {

using Observations = std::vector<Session::Observation>;

constexpr double kExactTolerance = 1e-3;
/// For halves, approximate methods, and integers whose rounding differs by a step.
constexpr double kRoughTolerance = 5e-2;

/// The length of the difference over that of `expected`.
double relative_error(const Tensor& actual, const Tensor& expected) {
  if (actual.shape() != expected.shape()) return INFINITY;
  const std::vector<double> got = elements(actual);
  const std::vector<double> wanted = elements(expected);
  double difference = 0;
  double size = 0;
  for (std::size_t index = 0; index < got.size(); ++index) {
    if (std::isfinite(wanted[index])) size += wanted[index] * wanted[index];
    if (got[index] == wanted[index] || (std::isnan(got[index]) && std::isnan(wanted[index])))
      continue;
    difference += std::pow(got[index] - wanted[index], 2);
  }
  if (difference == 0) return 0;
  return std::isnan(difference) ? INFINITY : std::sqrt(difference / size);
}

Observations observe(const Session& session, const NamedTensors& inputs,
                     const std::vector<std::string>& names = {}) {
  Observations all;
  session.observe(
      inputs, [&](const Session::Observation& one) { all.push_back(one); }, names);
  return all;
}

bool is_quantised(const Observations& tensors) {
  return std::ranges::any_of(tensors, [](const Session::Observation& one) {
    const DataType dtype = one.tensor.dtype();
    return dtype != DataType::boolean && size_of(dtype) <= 2;
  });
}

/// For all backends, or for any one of them.
bool allows_less_precision(const Options& options) {
  Options rough = options;
  for (const auto& [backend, values] : options.backend_options) {
    for (const auto& [name, value] : values) {
      if (name != "fp16" && name != "fast_math" && name != "FastMathEnabled") continue;
      if (!rough.fp16) rough.set("fp16", value);
    }
  }
  return rough.fp16 || rough.fast_math;
}

/// Both sides must draw the same random numbers.
Options seeded(Options options) {
  options.seed = options.seed.value_or(0);
  return options;
}

class Verifier {
 public:
  Verifier(const VerifyCommand& command, Model model)
      : model_(std::move(model)),
        inputs_(read_inputs(command.inputs, model_.inputs(), command.media)),
        subject_(model_, seeded(command.options)),
        devices_(devices(command.options)),
        reference_(model_, {.backends = {"reference"},
                            .loop_timeout = command.options.loop_timeout,
                            .memory_limit = command.options.memory_limit,
                            .seed = seeded(command.options).seed}) {
    add_random_inputs(inputs_, model_.inputs(), command.shapes);
    const auto note = [&](const Session::Observation& one) { expected_.push_back(one); };
    expected_outputs_ = reference_.observe(inputs_, note);
    const bool is_rough = allows_less_precision(command.options) || is_quantised(expected_);
    tolerance_ = command.tolerance.value_or(is_rough ? kRoughTolerance : kExactTolerance);
  }

  void run() {
    const NamedTensors outputs = run_subject();
    const Plan plan = subject_.plan();
    print_devices(plan);
    if (print_outputs(outputs)) return fmt::print("the outputs agree to within {:g}\n", tolerance_);
    const Difference found = first_difference();
    if (found.tensor == nullptr) fail("the outputs differ, but no single node's result does");
    const Session::Observation& tensor = *found.tensor;
    fmt::print("first difference: node '{}' ({}), tensor '{}' {}, error {:.3g}\n",
               printable(tensor.node), printable(tensor.op), printable(tensor.name),
               describe(tensor.tensor.shape()), found.error);
    print_method(plan, tensor.node);
    fail("the results differ from those of 'reference' by more than {:g}", tolerance_);
  }

 private:
  struct Difference {
    const Session::Observation* tensor = nullptr;
    double error = 0;
  };

  NamedTensors run_subject() const {
    Execution execution = final_execution(subject_, inputs_);
    // From plain memory, as most programs give them.
    for (const auto& [name, tensor] : inputs_) execution.bind(name, tensor);
    execution.run();
    NamedTensors outputs;
    for (const TensorInfo& output : model_.outputs()) {
      outputs.set(output.name, execution.output(output.name));
    }
    return outputs;
  }

  void print_devices(const Plan& plan) const {
    for (const Device& device : devices_) {
      const auto uses = [&](const Plan::Step& step) { return step.device == device.name; };
      if (std::ranges::none_of(plan.steps, uses)) continue;
      fmt::print("treadle {} on {}: {}; {}\n", version(), device.id, device.name, device.details);
    }
  }

  static void print_method(const Plan& plan, const std::string& name) {
    for (const Plan::Step& step : plan.steps) {
      const auto node = std::ranges::find(step.nodes, name, &Plan::Node::name);
      if (node == step.nodes.end()) continue;
      fmt::print("it runs on {} ({}) as: {}\n", step.backend, step.device, printable(node->method));
    }
  }

  bool print_outputs(const NamedTensors& outputs) const {
    Table table("lr");
    table.add({"output", "error"});
    bool all_agree = true;
    for (const auto& [name, tensor] : outputs) {
      const double error = relative_error(tensor, expected_outputs_.at(name));
      table.add({name, fmt::format("{:.3g}", error)});
      all_agree = all_agree && error <= tolerance_;
    }
    table.print();
    return all_agree;
  }

  /// The first of these tensors that differs, when they alone are kept from being fused.
  Difference compare(const std::vector<std::string>& names) {
    subject_.reset_state();
    for (const Session::Observation& actual : observe(subject_, inputs_, names)) {
      const auto expected = std::ranges::find(expected_, actual.name, &Session::Observation::name);
      if (expected == expected_.end()) continue;
      const double error = relative_error(actual.tensor, expected->tensor);
      if (error > tolerance_) return {&*expected, error};
    }
    return {};
  }

  /// A fault that shows only in a fused kernel hides when all tensors are kept. Bisection with one
  /// tensor at a time leaves the kernels before that one as they are.
  Difference first_difference() {
    Difference found = compare({});
    if (found.tensor != nullptr) return found;
    for (std::size_t first = 0, end = expected_.size(); first < end;) {
      const std::size_t middle = (first + end) / 2;
      if (const Difference there = compare({expected_[middle].name}); there.tensor != nullptr) {
        found = there;
        end = middle;
      } else {
        first = middle + 1;
      }
    }
    return found;
  }

  Model model_;
  NamedTensors inputs_;
  Session subject_;
  std::vector<Device> devices_;
  Session reference_;
  Observations expected_;
  NamedTensors expected_outputs_;
  double tolerance_ = 0;
};

}  // namespace

void execute(const VerifyCommand& command) {
  const Model model = Model::load(command.model);
  OverwriteGuard guard(command.model);
  guard.add_inputs(input_paths(command.inputs, model.inputs()));
  guard.add_caches(command.options);
  Verifier(command, model).run();
}

}  // namespace treadle::cli
