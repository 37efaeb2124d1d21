#include "execute_network/command.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <filesystem>
#include <future>

#include "execute_network/backends.h"
#include "execute_network/inputs.h"
#include "execute_network/inspection.h"
#include "formats/dot.h"
#include "formats/file_kinds.h"
#include "formats/text_tensor.h"
#include "printable.h"
#include "stopwatch.h"
#include "support/failure.h"
#include "support/files.h"
#include "support/warning.h"
#include "tensors/elements.h"
#include "tensors/input_shapes.h"

namespace treadle::cli {
namespace {

/// With -n but no -P, at most so many runs are under way at once.
constexpr int kMaxConcurrentRuns = 16;

struct Inference {
  NamedTensors outputs;
  double milliseconds;
};

Inference timed_run(const Session& session, const NamedTensors& inputs) {
  const Stopwatch stopwatch;
  NamedTensors outputs = session.run(inputs);
  return {std::move(outputs), stopwatch.milliseconds()};
}

Model load_graph(const ExecuteNetworkCommand& command) {
  const Model model = Model::load(command.model);
  return command.subgraph == 0 ? model : model.subgraph(command.subgraph);
}

std::string graph_path(const ExecuteNetworkCommand& command) {
  return std::filesystem::path(command.model).replace_extension(".dot");
}

void guard_files(const ExecuteNetworkCommand& command) {
  OverwriteGuard guard(command.model);
  guard.add_inputs(command.input_files);
  guard.add_inputs(command.expected_files);
  for (const std::string& path : command.output_files) {
    guard.add_output("-w", path, kTextTensorFile);
  }
  if (command.write_graph) guard.add_output("-v", graph_path(command), kDotFile);
  if (command.write_layers) {
    for (const std::string& path : old_layer_files()) guard.add_output("-F", path, kNpyFile);
  }
  guard.add_caches(command.options);
}

bool has_quantized(const std::vector<TensorInfo>& tensors) {
  return std::ranges::any_of(tensors, [](const TensorInfo& one) { return one.scale.has_value(); });
}

class NetworkRunner {
 public:
  explicit NetworkRunner(const ExecuteNetworkCommand& command)
      : command_(command),
        model_(load_graph(command)),
        outputs_(in_order(model_.outputs(), command.output_names, "output")),
        input_sets_(read_input_sets(command, model_)) {
    require_sets("-w", command.output_files);
    require_sets("-C", command.expected_files);
    if (command.quantize_inputs &&
        (command.input_files.empty() || !has_quantized(model_.inputs()))) {
      warn("-q (--quantize-input) is ignored: no file feeds a quantised input");
    }
    if (command.dequantize_outputs && !has_quantized(outputs_)) {
      warn("-l (--dequantize-output) is ignored: no output is quantised");
    }
  }

  void run() const {
    const Session session = prepared_session(command_.options);
    std::optional<Session> other;
    if (!command_.other_backends.empty()) {
      other = prepared_session({.backends = command_.other_backends,
                                .seed = command_.options.seed,
                                .on_progress = command_.options.on_progress});
    }
    double slowest_ms = 0;
    iterate(session, [&](int iteration, const Inference& inference) {
      report(iteration, inference);
      if (other) compare_with_run(inference.outputs, other->run(inputs_of(iteration)));
      slowest_ms = std::max(slowest_ms, inference.milliseconds);
    });
    inspect(session);
    if (command_.threshold_ms > 0 && slowest_ms > command_.threshold_ms) {
      fail("an inference took {:.2f} ms, which is over the threshold time of {} ms", slowest_ms,
           command_.threshold_ms);
    }
  }

 private:
  void require_sets(std::string_view flag, const std::vector<std::string>& files) const {
    if (!files.empty() && (outputs_.empty() || files.size() % outputs_.size() != 0)) {
      fail("{} gives {} files, but there are {} outputs", flag, files.size(), outputs_.size());
    }
    for (std::size_t slot = iteration_count() * outputs_.size(); slot < files.size(); ++slot) {
      warn("{} {} is ignored: there are more sets of files than iterations", flag, files[slot]);
    }
  }

  /// Each set of inputs runs at least once.
  int iteration_count() const {
    return std::max(command_.iterations, static_cast<int>(input_sets_.size()));
  }

  const NamedTensors& inputs_of(int iteration) const {
    return input_sets_[iteration % input_sets_.size()];
  }

  /// So that no inference's time includes compiling.
  Session prepared_session(const Options& options) const {
    Session session(model_, options);
    for (const NamedTensors& inputs : input_sets_) session.prepare(shapes_of(inputs));
    return session;
  }

  /// `finish` gets the inferences in order.
  template <typename Finish>
  void iterate(const Session& session, const Finish& finish) const {
    const int count = iteration_count();
    int width = command_.concurrent ? kMaxConcurrentRuns : 1;
    if (command_.thread_pool_size > 0) width = command_.thread_pool_size;
    const std::launch policy = width > 1 ? std::launch::async : std::launch::deferred;
    std::deque<std::future<Inference>> under_way;
    for (int started = 0, finished = 0; finished < count; ++finished) {
      for (; started < count && started < finished + width; ++started) {
        under_way.push_back(
            std::async(policy, timed_run, std::cref(session), std::cref(inputs_of(started))));
      }
      finish(finished, under_way.front().get());
      under_way.pop_front();
    }
  }

  /// With -l, a quantised output is given as the real numbers that it stands for.
  Tensor result_for(const TensorInfo& output, const NamedTensors& results) const {
    const Tensor& stored = results.at(output.name);
    if (!command_.dequantize_outputs || !output.scale) return stored;
    std::vector<double> values = elements(stored);
    for (double& value : values) value = (value - output.zero_point.value_or(0)) * *output.scale;
    return make_tensor(DataType::float64, stored.shape(), values);
  }

  void report(int iteration, const Inference& inference) const {
    for (std::size_t slot = iteration * outputs_.size(); const TensorInfo& output : outputs_) {
      const auto file_among = [&](const auto& files) { return files[slot % files.size()]; };
      const Tensor result = result_for(output, inference.outputs);
      if (!command_.hide_outputs || !command_.output_files.empty()) {
        const std::string text = serialize_text_tensor(printable(output.name), result);
        if (!command_.hide_outputs) fmt::print("{}", text);
        if (!command_.output_files.empty()) write_file(file_among(command_.output_files), text);
      }
      if (!command_.expected_files.empty()) {
        const auto parse = [&](auto bytes) {
          return parse_text_tensor(bytes, printable(output.name), result.size());
        };
        print_error(output.name, elements(result),
                    parse_file(file_among(command_.expected_files), parse));
      }
      ++slot;
    }
    fmt::print("Info: Inference time: {:.2f} ms\n", inference.milliseconds);
  }

  void compare_with_run(const NamedTensors& results, const NamedTensors& others) const {
    for (const TensorInfo& output : outputs_) {
      print_error(output.name, elements(result_for(output, results)),
                  elements(result_for(output, others)));
    }
  }

  static void print_error(const std::string& name, const std::vector<double>& values,
                          const std::vector<double>& expected) {
    if (values.size() != expected.size()) {
      fail("output '{}' has {} numbers, but {} on the other backends", name, values.size(),
           expected.size());
    }
    double squares = 0;
    for (std::size_t index = 0; index < values.size(); ++index) {
      if (values[index] != expected[index]) squares += std::pow(values[index] - expected[index], 2);
    }
    const auto count = static_cast<double>(std::max<std::size_t>(values.size(), 1));
    fmt::print("Info: Root mean square error: {:g} ({})\n", std::sqrt(squares / count),
               printable(name));
  }

  void inspect(const Session& session) const {
    if (command_.write_graph) write_file(graph_path(command_), serialize_dot(session.plan()));
    if (command_.profile) print_profile(session, inputs_of(0));
    if (command_.print_layers) print_layers(session, inputs_of(0));
    if (command_.write_layers) write_layers(session, inputs_of(0));
  }

  const ExecuteNetworkCommand& command_;
  Model model_;
  std::vector<TensorInfo> outputs_;
  std::vector<NamedTensors> input_sets_;
};

}  // namespace

void execute(ExecuteNetworkCommand command) {
  guard_files(command);
  command.options.backends = available_backends("-c", command.options.backends);
  command.other_backends = available_backends("-B", command.other_backends);
  // Two sets of backends can be compared only if they draw the same random numbers.
  if (!command.other_backends.empty() && !command.options.seed) command.options.seed = 0;
  NetworkRunner(command).run();
}

}  // namespace treadle::cli
