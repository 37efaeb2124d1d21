// A Scan whose steps are so short that launches would take most of their time.
#include <fmt/core.h>

#include <algorithm>

#include "backend/common/work.h"
#include "backend/opencl/codegen/bundle.h"
#include "backend/opencl/codegen/kernel_builder.h"
#include "backend/opencl/codegen/source.h"
#include "backend/opencl/compile/rules.h"
#include "core/error.h"
#include "ir/symbolic_graph.h"

namespace treadle::opencl {
namespace {

/// One compute unit takes about as long for this as the few launches of a step would.
constexpr double kMaxStepOperations = 6e5;

/// Each tensor is an argument of the kernel, and each stage is code to build.
constexpr size_t kMaxScanTensors = 48;
constexpr size_t kMaxStages = 32;

/// A few milliseconds on a large GPU. The host can stop between launches.
constexpr double kOperationsPerLaunch = 2e8;

/// A stage's barrier and its latencies take as long as so many operations.
constexpr double kOperationsPerStage = 1e4;

/// A stage reads each operand through one view.
backend::Schedule stages_of(const ir::Graph& body) {
  backend::FusionRules rules = fusion_rules();
  rules.stacks_views = false;
  return backend::fuse(body, rules);
}

double step_operations(const ir::Graph& body, const backend::Schedule& schedule) {
  return backend::operations_of(body) +
         kOperationsPerStage * static_cast<double>(schedule.groups.size() + 1);
}

int64_t local_bytes(const ir::Scan& op, const backend::Schedule& schedule) {
  const auto bytes_of = [&](ir::ValueId value) {
    constexpr int64_t kWidestType = 8;
    const ir::TensorType& type = op.body->type(value);
    const size_t element = type.dtype == DataType::float16 ? sizeof(float) : size_of(type.dtype);
    return round_up(type.size() * static_cast<int64_t>(element), kWidestType);
  };
  int64_t bytes = 0;
  for (int64_t part = 0; part < op.state_count; ++part)
    bytes += 2 * bytes_of(op.body->inputs[part]);
  for (const backend::Group& group : schedule.groups) bytes += bytes_of(group.outputs[0]);
  return bytes;
}

/// Writes the macros of scan.cl. `AT_n(offset)` is an element of the body's value n.
class ScanWriter {
 public:
  ScanWriter(const ir::Scan& op, const Task& task)
      : op_(op),
        body_(*op.body),
        task_(task),
        schedule_(stages_of(body_)),
        kernel_(task, DataType::float32) {}

  Kernels write() && {
    for (int64_t index = 0; index < std::ssize(body_.inputs); ++index) add_input(index);
    add_constants();
    for (const backend::Group& group : schedule_.groups) add_stage(group);
    for (int64_t index = 0; index < std::ssize(body_.outputs); ++index) add_output(index);
    kernel_.define("BACKWARDS", op_.backwards ? 1 : 0);
    kernel_.define("DECLARE_VALUES", declarations_);
    kernel_.define("LOAD_STATE(copy)", load_state_);
    kernel_.define("COMPUTE_STAGES", stages_);
    kernel_.define("STORE_RESULTS(copy)", store_results_);
    kernel_.define("STORE_STATE(copy)", store_state_);
    return launches(kernel_.finish({"scan.cl"}, "scan in one work-group", work_items(), {1, 1, 1}));
  }

 private:
  int64_t count(ir::ValueId value) const { return body_.type(value).size(); }

  void declare(ir::ValueId value, std::string_view copies) {
    declarations_ += fmt::format("__local {} value{}{}[{}]; ", value_type(body_.type(value).dtype),
                                 value, copies, count(value));
  }

  void define_element(ir::ValueId value, std::string_view code) {
    kernel_.define(fmt::format("AT_{}(at)", value), code);
  }

  void add_input(int64_t index) {
    const ir::ValueId value = body_.inputs[index];
    kernel_.buffer(fmt::format("input{}", index), task_.locate(task_.input(index)));
    if (!op_.is_state(index)) {
      const int64_t stride = op_.is_sequence(index) ? count(value) : 0;
      return define_element(value,
                            fmt::format("LOAD_input{}(position * {} + (at))", index, stride));
    }
    declare(value, "[2]");
    define_element(value, fmt::format("value{}[parity][at]", value));
    // A later launch goes on from the state that the one before has stored.
    load_state_ += fmt::format(
        "FOR_ELEMENTS({0}) value{1}[copy][at] = "
        "FIRST_STEP == 0 ? LOAD_input{2}(at) : LOAD_output{2}(at); ",
        count(value), value, index);
    store_state_ += fmt::format("FOR_ELEMENTS({}) WRITE_output{}(at, value{}[copy][at]); ",
                                count(value), index, value);
  }

  void add_constants() {
    const Storage storage(body_);
    const std::vector<int> readers = count_readers(body_, schedule_);
    for (ir::ValueId value = 0; value < body_.values.size(); ++value) {
      if (!body_.values[value].constant || readers[value] == 0) continue;
      kernel_.buffer(fmt::format("weights{}", value), locate(body_, storage, {value, {}}));
      define_element(value, fmt::format("LOAD_weights{}(at)", value));
    }
  }

  std::string offset_in(const ir::View& view) {
    return fmt::format("{} + {}", view.offset, kernel_.offset_code("at", view.shape, view.strides));
  }

  std::string element(const backend::Access& access) {
    return fmt::format("AT_{}({})", access.value, offset_in(access.view));
  }

  /// The arguments of DOT_PRODUCT for one operand. `k_axis` counts from the end.
  std::string line_of(const backend::Access& operand, const Sizes& result, size_t k_axis) {
    ir::View starts = operand.view;
    const size_t axis = starts.shape.size() - k_axis;
    starts.shape[axis] = 1;
    starts = apply_view(ir::Broadcast{result}, starts).value();
    return fmt::format("AT_{}, {}, {}", operand.value, offset_in(starts),
                       operand.view.strides[axis]);
  }

  void add_stage(const backend::Group& group) {
    const ir::ValueId value = group.outputs[0];
    const std::string function = fmt::format("stage{}", value);
    declare(value, "");
    define_element(value, fmt::format("value{}[at]", value));
    kernel_.scalar_expression(function, group);

    std::string product;
    std::string arguments = "ARGUMENTS";
    if (group.anchor != nullptr) {
      const std::string lhs = line_of(group.inputs[0], body_.shape(value), 1);
      const std::string rhs = line_of(group.inputs[1], body_.shape(value), 2);
      product = fmt::format("DOT_PRODUCT({}, {}, {})", group.inputs[0].view.shape.back(), lhs, rhs);
      arguments += ", result";
    }
    for (const backend::Access& operand : group.operands) arguments += ", " + element(operand);
    stages_ += fmt::format(
        "FOR_ELEMENTS({}) {{ {} value{}[at] = OWN({})({}); }} barrier(CLK_LOCAL_MEM_FENCE); ",
        count(value), product, value, function, arguments);
  }

  void add_output(int64_t index) {
    kernel_.output(fmt::format("output{}", index), task_.group.outputs[index]);
    const int64_t size = count(body_.outputs[index]);
    const std::string result = element(schedule_.outputs[index]);
    const std::string store =
        op_.is_state(index)
            ? fmt::format("value{}[copy][at] = {}", body_.inputs[index], result)
            : fmt::format("WRITE_output{}(position * {} + at, {})", index, size, result);
    store_results_ += fmt::format("FOR_ELEMENTS({}) {}; ", size, store);
  }

  int64_t work_items() const {
    constexpr int64_t kMaxWorkItems = 1024;
    int64_t widest = 1;
    for (const backend::Group& group : schedule_.groups) {
      widest = std::max(widest, count(group.outputs[0]));
    }
    return std::min({round_up(widest, task_.traits.architecture->subgroup_size), kMaxWorkItems,
                     task_.traits.max_work_items});
  }

  Kernels launches(Kernel kernel) const {
    const Traits& traits = task_.traits;
    const Size steps = step_count(task_.graph, *task_.group.anchor);
    kernel.sizes.push_back({"STEPS", steps, true});
    kernel.can_be_link = false;
    const double unit_nanoseconds =
        traits.operation_nanoseconds * static_cast<double>(traits.compute_units);
    const double operations = std::min(
        kOperationsPerLaunch, traits.max_launch_nanoseconds / (kScanSlowness * unit_nanoseconds));
    return in_stages(kernel, steps, operations / step_operations(body_, schedule_));
  }

  const ir::Scan& op_;
  const ir::Graph& body_;
  const Task& task_;
  backend::Schedule schedule_;
  KernelBuilder kernel_;
  std::string declarations_;
  std::string load_state_;
  std::string stages_;
  std::string store_results_;
  std::string store_state_;
};

}  // namespace

std::optional<double> work_group_operations(const ir::Scan& op, const Traits& traits) {
  const ir::Graph& body = *op.body;
  if (backend::operations_of(at_hints(body)) > kMaxStepOperations) return std::nullopt;
  pin_sizes(body);  // The kernel has them compiled in.
  const backend::Schedule schedule = stages_of(body);
  const auto can_be_stage = [&](const backend::Group& group) {
    return group.anchor == nullptr ||
           (group.anchor_as<ir::MatMul>() != nullptr &&
            body.type(group.anchor->outputs[0]).dtype == DataType::float32);
  };
  const auto is_weights = [](const ir::ValueInfo& value) { return value.constant != nullptr; };
  const size_t tensors =
      body.inputs.size() + body.outputs.size() + std::ranges::count_if(body.values, is_weights);
  if (!std::ranges::all_of(schedule.groups, can_be_stage) || schedule.groups.size() > kMaxStages ||
      tensors > kMaxScanTensors || local_bytes(op, schedule) > traits.local_memory_bytes / 2) {
    return std::nullopt;
  }
  return step_operations(body, schedule);
}

Kernels generate(const ir::Scan& op, const Task& task) {
  if (!work_group_operations(op, task.traits)) {
    fail(ErrorCode::internal, "a Scan that takes launches for each step must be compiled alone");
  }
  return ScanWriter(op, task).write();
}

}  // namespace treadle::opencl
