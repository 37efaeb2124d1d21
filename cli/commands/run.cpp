// `treadle run`: computes a model's outputs for one set of inputs or for many.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <new>

#include "commands/commands.h"
#include "formats/file_kinds.h"
#include "formats/json_line.h"
#include "formats/npz.h"
#include "progress_bar.h"
#include "support/failure.h"
#include "support/files.h"
#include "support/table.h"
#include "tensors/classes.h"
#include "tensors/describe.h"
#include "tensors/elements.h"
#include "tensors/input_files.h"
#include "tensors/input_series.h"
#include "treadle/session.h"

namespace treadle::cli {
namespace {

constexpr std::size_t kPreviewLength = 6;

std::string format_value(double value, DataType dtype) {
  return is_float(dtype) ? fmt::format("{:.6g}", value) : fmt::format("{:.0f}", value);
}

void print_previews(const NamedTensors& outputs) {
  Table table("llll");
  for (const auto& [name, tensor] : outputs) {
    std::vector<std::string> values;
    for (std::size_t i = 0; i < std::min(tensor.size(), kPreviewLength); ++i) {
      values.push_back(is_float(tensor.dtype()) ? format_value(element(tensor, i), tensor.dtype())
                                                : integer_text(tensor, i));
    }
    if (tensor.size() > kPreviewLength) values.emplace_back("...");
    table.add({name, std::string(name_of(tensor.dtype())), describe(tensor.shape()),
               fmt::to_string(fmt::join(values, " "))});
  }
  table.print();
}

void print_classes(const std::vector<RankedClass>& classes, DataType dtype) {
  for (auto best = classes.begin(); best != classes.end();) {
    if (best->row > 0) fmt::print("\n");
    Table table("lrl");
    for (const std::size_t row = best->row; best != classes.end() && best->row == row; ++best) {
      table.add({format_value(best->score, dtype), fmt::to_string(best->index), best->label});
    }
    table.print();
  }
}

class ModelRunner {
 public:
  explicit ModelRunner(const RunCommand& command)
      : command_(command),
        model_(Model::load(command.model)),
        series_(find_series(command.inputs, model_.inputs())),
        ranker_(command.top.value_or(0), command.labels) {}

  void run() {
    if (command_.output && series_.is_many) {
      throw UsageError("--output saves one run; redirect the JSON lines of many");
    }
    guard_files();
    series_.is_many ? run_each() : run_once();
  }

 private:
  void guard_files() const {
    OverwriteGuard guard(command_.model);
    guard.add_inputs(input_paths(series_.common, model_.inputs()));
    guard.add_inputs(series_.files);
    if (command_.labels) guard.add_inputs({*command_.labels});
    if (command_.output) guard.add_output("--output", *command_.output, kNpzFile);
    guard.add_caches(command_.options);
  }

  void run_once() {
    const NamedTensors inputs = read(command_.inputs);
    const NamedTensors outputs = Session(model_, command_.options).run(inputs);
    if (command_.output) write_file(*command_.output, serialize_npz(outputs));
    if (command_.json) {
      const auto file = series_.files.empty() ? std::nullopt : std::optional(series_.files.front());
      fmt::print("{}", result_line(file, outputs));
    } else if (command_.top) {
      print_classes(ranker_.rank(outputs.at(0)), outputs.at(0).dtype());
    } else {
      print_previews(outputs);
    }
  }

  void run_each() {
    const Session session(model_, command_.options);
    const std::size_t count = series_.files.size();
    std::size_t failures = 0;
    ProgressBar progress("running");
    for (std::size_t done = 0; const std::string& file : series_.files) {
      std::string error;
      const std::optional<NamedTensors> outputs = try_run(session, file, error);
      if (!outputs) ++failures;
      const std::string line = outputs ? result_line(file, *outputs) : error_line(file, error);
      progress.clear();
      fmt::print("{}", line);
      if (std::fflush(stdout) != 0) fail("cannot write to standard output");
      progress.show(static_cast<double>(++done) / static_cast<double>(count));
    }
    if (failures > 0) fail("{} of {} inputs failed; their lines say why", failures, count);
  }

  /// One bad file must not cost the results of the others.
  std::optional<NamedTensors> try_run(const Session& session, const std::string& file,
                                      std::string& error) const {
    try {
      session.reset_state();  // So that no result depends on the files before it.
      NamedTensors outputs = session.run(read(series_.words_with(file)));
      if (command_.top) require_classes(outputs.at(0));
      return outputs;
    } catch (const std::runtime_error& failure) {
      error = failure.what();
    } catch (const std::bad_alloc&) {
      error = kOutOfMemory;
    }
    return std::nullopt;
  }

  NamedTensors read(const std::vector<std::string>& words) const {
    NamedTensors inputs = read_inputs(words, model_.inputs(), command_.media);
    for (const TensorInfo& input : model_.inputs()) {
      if (inputs.find(input.name) != nullptr) continue;
      fail("{} is missing; give it with --input {}=FILE", describe(input), input.name);
    }
    return inputs;
  }

  std::string result_line(const std::optional<std::string>& file, const NamedTensors& outputs) {
    if (!command_.top) return outputs_line(file, outputs);
    return classes_line(file, ranker_.rank(outputs.at(0)), outputs.at(0).dtype());
  }

  const RunCommand& command_;
  Model model_;
  InputSeries series_;
  Ranker ranker_;
};

}  // namespace

void execute(const RunCommand& command) { ModelRunner(command).run(); }

}  // namespace treadle::cli
