// `treadle run`: computes a model's outputs once, and prints or saves them.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "commands/commands.h"
#include "formats/labels.h"
#include "formats/npz.h"
#include "support/failure.h"
#include "support/files.h"
#include "support/table.h"
#include "tensors/describe.h"
#include "tensors/elements.h"
#include "tensors/input_files.h"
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
      values.push_back(format_value(element(tensor, i), tensor.dtype()));
    }
    if (tensor.size() > kPreviewLength) values.emplace_back("...");
    table.add({name, std::string(name_of(tensor.dtype())), describe(tensor.shape()),
               fmt::to_string(fmt::join(values, " "))});
  }
  table.print();
}

// The size of the last axis that is not 1, since classifiers end in [N, C] or in [N, C, 1, 1].
std::size_t class_count(const Shape& shape) {
  const auto axis = std::find_if(shape.rbegin(), shape.rend(), [](auto size) { return size != 1; });
  return axis == shape.rend() ? 1 : *axis;
}

// Highest first, ties by index, and NaN last.
std::vector<std::size_t> best_indices(std::span<const double> scores, std::size_t count) {
  std::vector<std::size_t> indices(scores.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::stable_sort(indices, [&](std::size_t a, std::size_t b) {
    return scores[a] > scores[b] || (std::isnan(scores[b]) && !std::isnan(scores[a]));
  });
  indices.resize(std::min(count, indices.size()));
  return indices;
}

void print_top(const Tensor& output, std::size_t count, const std::optional<std::string>& path) {
  if (output.size() == 0) fail("the first output is empty, so it has no best classes");
  const std::size_t classes = class_count(output.shape());
  std::vector<std::string> labels(classes);
  if (path) labels = parse_file(*path, [&](auto bytes) { return parse_labels(bytes, classes); });

  const std::vector<double> all_scores = elements(output);
  for (std::size_t start = 0; start < all_scores.size(); start += classes) {
    const auto scores = std::span(all_scores).subspan(start, classes);
    Table table("lrl");
    for (const std::size_t index : best_indices(scores, count)) {
      table.add(
          {format_value(scores[index], output.dtype()), fmt::to_string(index), labels[index]});
    }
    if (start > 0) fmt::print("\n");
    table.print();
  }
}

}  // namespace

void execute(const RunCommand& command) {
  const Model model = Model::load(command.model);
  const NamedTensors inputs = read_inputs(command.inputs, model.inputs(), command.pixels);
  for (const TensorInfo& input : model.inputs()) {
    if (inputs.find(input.name) != nullptr) continue;
    fail("{} is missing; give it with --input {}=FILE", describe(input), input.name);
  }

  const NamedTensors outputs = Session(model, command.options).run(inputs);
  if (command.output) write_file(*command.output, serialize_npz(outputs));
  if (command.top) {
    print_top(outputs.at(0), *command.top, command.labels);
  } else {
    print_previews(outputs);
  }
}

}  // namespace treadle::cli
