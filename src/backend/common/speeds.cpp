#include "backend/common/speeds.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/backend.h"
#include "backend/common/work.h"
#include "core/undisturbed.h"
#include "ir/graph_builder.h"
#include "ir/view.h"
#include "stopwatch.h"

namespace treadle::backend {
namespace {

/// No trial is begun that is expected to take longer, and none is repeated for longer.
constexpr double kTrialMilliseconds = 15;

/// Not zeros, on which devices run faster than on real data.
Tensor filled(const ir::TensorType& type) {
  Tensor tensor(type.dtype, type.shape);
  const std::span<float> values = tensor.values<float>();
  for (size_t index = 0; index < values.size(); ++index) {
    values[index] = static_cast<float>(index % 61) / 61 / static_cast<float>(type.shape.back());
  }
  return tensor;
}

/// A chain of `length` equal nodes on a square matrix.
class Trial {
 public:
  using Link = ir::Value (*)(const ir::Value& x, const ir::Value& weights);

  Trial(Backend& backend, Link link, int64_t side, int length)
      : backend_(backend),
        workspace_(backend.make_workspace()),
        input_(filled(square(side))),
        program_(backend.compile(chain(link, input_, length))) {}

  static bool is_possible(const Backend& backend, Link link, int64_t side, int length) {
    return backend.refusals(chain(link, Tensor(DataType::float32, {side, side}), length)).empty();
  }

  double through_host() { return time(input_, Tensor(input_.dtype(), input_.shape())); }

  double on_device() {
    if (backend_.memory() == nullptr) return through_host();
    std::array<Tensor, 2> tensors;
    for (Tensor& tensor : tensors) {
      backend_.memory()->allocate(input_.byte_size()).lend(tensor, input_.dtype(), input_.shape());
    }
    copy_elements(input_, tensors[0]);
    return time(tensors[0], tensors[1]);
  }

 private:
  static ir::TensorType square(int64_t side) { return {DataType::float32, {side, side}}; }

  static ir::Graph chain(Link link, const Tensor& matrix, int length) {
    ir::GraphBuilder builder;
    const ir::Value weights = builder.constant(matrix);
    ir::Value x = builder.input(ir::type_of(matrix));
    for (int node = 0; node < length; ++node) x = link(x, weights);
    return builder.finish({x});
  }

  /// The least time: all that disturbs a measurement adds to it.
  double time(const Tensor& input, Tensor output) {
    constexpr int kMaxRuns = 50;
    program_->run(*workspace_, {&input, 1}, {&output, 1}, {});
    double least = INFINITY;
    undisturbed([&] {
      const Stopwatch all;
      for (int run = 0; run < kMaxRuns && all.milliseconds() < kTrialMilliseconds; ++run) {
        const Stopwatch one;
        program_->run(*workspace_, {&input, 1}, {&output, 1}, {});
        least = std::min(least, one.milliseconds());
      }
    });
    return least;
  }

  Backend& backend_;
  std::unique_ptr<Workspace> workspace_;
  Tensor input_;
  std::unique_ptr<Program> program_;
};

ir::Value gemm(const ir::Value& x, const ir::Value& weights) {
  return ir::emit(ir::MatMul{}, {x, weights});
}

ir::Value negation(const ir::Value& x, const ir::Value& /*weights*/) {
  return ir::emit(ir::Elementwise{ir::ScalarOp::negate, DataType::float32}, {x});
}

/// What is left of a time when a known part is taken off. Noise must not make it nothing.
double without(double total, double part) { return std::max(total - part, total / 20); }

void measure_overheads(Backend& backend, Speeds& speeds) {
  constexpr int kLength = 33;
  constexpr int64_t kSide = 4;
  if (!Trial::is_possible(backend, gemm, kSide, kLength)) return;
  Trial single(backend, gemm, kSide, 1);
  const double one = single.on_device();
  speeds.launch_ms = without(Trial(backend, gemm, kSide, kLength).on_device(), one) / (kLength - 1);
  speeds.start_ms = without(one, speeds.launch_ms);
  if (backend.memory() != nullptr) speeds.transfer_ms = without(single.through_host(), one) / 2;
}

void measure_bandwidths(Backend& backend, Speeds& speeds) {
  constexpr int64_t kSide = 512;
  constexpr double kBytes = 2 * kSide * kSide * sizeof(float);
  if (!Trial::is_possible(backend, negation, kSide, 1)) return;
  Trial trial(backend, negation, kSide, 1);
  const double time = trial.on_device();
  speeds.byte_ms = without(time, speeds.start_ms + speeds.launch_ms) / kBytes;
  if (backend.memory() == nullptr) return;
  speeds.transferred_byte_ms =
      without(trial.through_host(), time + 2 * speeds.transfer_ms) / kBytes;
}

/// With the largest product that is still quick, since small ones leave a large device idle.
void measure_arithmetic(Backend& backend, Speeds& speeds) {
  for (const int64_t side : {64, 256, 1024}) {
    const double operations = 2 * std::pow(side, 3);
    if (operations * speeds.operation_ms > kTrialMilliseconds) return;
    if (!Trial::is_possible(backend, gemm, side, 1)) continue;
    const double time = Trial(backend, gemm, side, 1).on_device();
    speeds.operation_ms = without(time, speeds.start_ms + speeds.launch_ms) / operations;
  }
}

}  // namespace

Speeds measure_speeds(Backend& backend) {
  Speeds speeds{.operation_ms = 1e-8, .byte_ms = 1e-7};
  measure_overheads(backend, speeds);
  measure_bandwidths(backend, speeds);
  measure_arithmetic(backend, speeds);
  return speeds;
}

std::vector<double> estimate_times(const ir::Graph& graph, const Speeds& speeds) {
  const std::vector<int> uses = count_uses(graph);
  std::vector<double> times;
  for (const ir::Node& node : graph.nodes) {
    if (const auto* scan = ir::as<ir::Scan>(node)) {
      const std::vector<double> body = estimate_times(*scan->body, speeds);
      times.push_back(static_cast<double>(step_count(graph, node)) *
                      std::reduce(body.begin(), body.end()));
      continue;
    }
    const auto can_host_it = [&](ir::ValueId input) {
      const size_t producer = graph.values[input].producer;
      if (producer == ir::kNone || is_view(graph.nodes[producer].op)) return false;
      const bool is_map = ir::as<ir::Elementwise>(graph.nodes[producer]) != nullptr;
      return (uses[input] == 1 || is_map) && graph.shape(input) == graph.shape(node.outputs[0]);
    };
    const bool is_fused = is_view(node.op) || (ir::as<ir::Elementwise>(node) != nullptr &&
                                               std::ranges::any_of(node.inputs, can_host_it));
    const Work work = work_of(graph, node);
    times.push_back(work.operations * speeds.operation_ms +
                    (is_fused ? 0 : speeds.launch_ms + work.bytes * speeds.byte_ms));
  }
  return times;
}

}  // namespace treadle::backend
