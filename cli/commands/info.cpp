// `treadle info`: shows what a model's file declares, without compiling it.
#include <fmt/core.h>

#include "commands/commands.h"
#include "support/table.h"
#include "tensors/describe.h"
#include "treadle/model.h"

namespace treadle::cli {
namespace {

void print_tensors(std::string_view title, const std::vector<TensorInfo>& tensors) {
  Table table("lll");
  for (const TensorInfo& tensor : tensors) {
    table.add({"  " + tensor.name, std::string(name_of(tensor.dtype)), describe_shape(tensor)});
  }
  fmt::print("\n{}\n", title);
  table.print();
}

void print_operators(const Model& model) {
  Table table("lr");
  for (const auto& [name, count] : model.operator_counts()) {
    table.add({"  " + name, std::to_string(count)});
  }
  fmt::print("\noperators\n");
  table.print();
}

}  // namespace

void execute(const InfoCommand& command) {
  const Model model = Model::load(command.model);
  const double megabytes = static_cast<double>(model.weight_bytes()) / 1e6;
  fmt::print("{}, {:.2f} MB of weights\n", model.format(), megabytes);
  print_tensors("inputs", model.inputs());
  print_tensors("outputs", model.outputs());
  print_operators(model);
}

}  // namespace treadle::cli
