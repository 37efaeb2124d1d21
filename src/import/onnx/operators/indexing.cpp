// Operators that read or write at indices which come from data.
#include "ir/ops/indexing.h"

#include "base/error.h"
#include "import/onnx/operators.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "ir/ops/unique.h"

namespace treadle::onnx {
namespace {

using namespace ir;  // NOLINT(google-build-using-namespace)

/// For the gathers, which each take data, indices and one integer attribute.
OperatorImporter gathering(std::string_view attribute,
                           Value (*function)(const Value&, const Value&, int64_t)) {
  return [=](NodeReader& node) -> Composite {
    const int64_t parameter = node.integer(attribute, 0);
    return [=](const Arguments& in) { return function(in[0], in[1], parameter); };
  };
}

std::optional<Reduction> read_reduction(NodeReader& node) {
  return node.choice<std::optional<Reduction>>("reduction", {{"none", std::nullopt},
                                                             {"add", Reduction::sum},
                                                             {"mul", Reduction::product},
                                                             {"min", Reduction::minimum},
                                                             {"max", Reduction::maximum}});
}

Composite import_scatter_elements(NodeReader& node) {
  const int64_t axis = node.integer("axis", 0);
  const std::optional<Reduction> reduction = read_reduction(node);
  return
      [=](const Arguments& in) { return scatter_elements(in[0], in[1], in[2], axis, reduction); };
}

Composite import_scatter_nd(NodeReader& node) {
  const std::optional<Reduction> reduction = read_reduction(node);
  return [=](const Arguments& in) { return scatter_nd(in[0], in[1], in[2], reduction); };
}

Composite import_compress(NodeReader& node) {
  const std::optional<int64_t> axis = node.optional_integer("axis");
  return [=](const Arguments& in) {
    const Value x = axis ? in[0] : flatten(in[0]);
    return gather(x, nonzero_positions(in[1]), axis.value_or(0));
  };
}

Composite import_one_hot(NodeReader& node) {
  const int64_t axis = node.integer("axis", -1);
  return [=](const Arguments& in) {
    const int64_t depth = in[1].integer();
    const Value given = cast(in[0], DataType::int64);
    const Value chosen = select(less(given, 0), given + depth, given);
    return select(one_hot(chosen, depth, axis), entry(in[2], 0, 1), entry(in[2], 0, 0));
  };
}

Composite import_reverse_sequence(NodeReader& node) {
  const int64_t batch_axis = node.integer("batch_axis", 1);
  const int64_t time_axis = node.integer("time_axis", 0);
  return
      [=](const Arguments& in) { return reverse_sequences(in[0], in[1], time_axis, batch_axis); };
}

Composite import_unique(NodeReader& node) {
  const std::optional<int64_t> axis = node.optional_integer("axis");
  const bool sorted = node.flag("sorted", true);
  return [=](const Arguments& in) {
    const Unique found = unique(axis ? in[0] : flatten(in[0]), axis.value_or(0), sorted);
    return Values{found.entries, found.first_positions, found.groups, found.counts};
  };
}

}  // namespace

OperatorTable indexing_operators() {
  return {
      {"Compress", import_compress},
      {"Gather", gathering("axis", gather)},
      {"GatherElements", gathering("axis", gather_elements)},
      {"GatherND", gathering("batch_dims", gather_nd)},
      {"NonZero", plain([](const Arguments& in) { return nonzero(in[0]); })},
      {"OneHot", import_one_hot},
      {"ReverseSequence", import_reverse_sequence},
      {"Scatter", import_scatter_elements},
      {"ScatterElements", import_scatter_elements},
      {"ScatterND", import_scatter_nd},
      {"Unique", import_unique},
  };
}

}  // namespace treadle::onnx
