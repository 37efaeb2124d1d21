#include "ir/ops/einsum.h"

#include <algorithm>

#include "core/error.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/matmul.h"
#include "ir/ops/movement.h"
#include "ir/ops/reduction.h"

namespace treadle::ir {
namespace {

constexpr std::string_view kEllipsis = "...";

/// Labels for the axes that an ellipsis covers, aligned at the last.
constexpr std::string_view kHiddenLabels = "0123456789";

/// A Value with one letter for each axis.
struct Labelled {
  Value value;
  std::string labels;

  bool has(char label) const { return labels.find(label) != std::string::npos; }
  int64_t axis(char label) const { return static_cast<int64_t>(labels.find(label)); }

  /// With its axes in this order. A label that it lacks gets size 1.
  Value arranged(std::string_view order) const {
    Integers permutation;
    Sizes shape;
    for (const char label : order) {
      if (has(label)) permutation.push_back(axis(label));
      shape.push_back(has(label) ? value.size(axis(label)) : Size(1));
    }
    return reshape(transpose(value, permutation), shape);
  }
};

std::string without_ellipsis(std::string term, int64_t hidden) {
  const size_t at = term.find(kEllipsis);
  if (at == std::string::npos) return term;
  require(hidden >= 0 && hidden <= std::ssize(kHiddenLabels), "'{}' does not suit its operand",
          term);
  return term.replace(at, kEllipsis.size(), kHiddenLabels.substr(kHiddenLabels.size() - hidden));
}

/// Takes the diagonal along each label that comes twice, and sums along those not in `wanted`.
Labelled simplified(Labelled x, std::string_view wanted) {
  for (auto axis = std::ssize(x.labels); axis-- > 0;) {
    const char label = x.labels[axis];
    const int64_t first = x.axis(label);
    if (first == axis && wanted.find(label) != std::string_view::npos) continue;
    if (first != axis) {
      require(x.value.size(first) == x.value.size(axis), "axes of sizes {} and {} have no diagonal",
              x.value.size(first), x.value.size(axis));
      const Value positions = iota(x.value.builder(), x.value.size(axis));
      const int64_t rank = x.value.rank();
      const Value on_diagonal =
          equal(along_axis(positions, first, rank), along_axis(positions, axis, rank));
      x.value = select(on_diagonal, x.value, 0);
    }
    x.value = squeeze(sum(x.value, {axis}), {axis});
    x.labels.erase(axis, 1);
  }
  return x;
}

/// The product, summed along the shared labels that are not in `wanted`.
Labelled contract(const Labelled& a, const Labelled& b, std::string_view wanted) {
  std::string batch;
  std::string rows;
  std::string contracted;
  std::string columns = b.labels;
  std::erase_if(columns, [&](char label) { return a.has(label); });
  for (const char label : a.labels) {
    const bool broadcasts =
        b.has(label) && a.value.size(a.axis(label)) != b.value.size(b.axis(label));
    const bool is_kept = broadcasts || wanted.find(label) != std::string_view::npos;
    (!b.has(label) ? rows : is_kept ? batch : contracted) += label;
  }
  const auto as_matrices = [&](const Value& x, size_t row_axes) {
    Sizes shape = x.shape();
    const SymbolicSplit split = split_at(shape, std::ssize(batch), static_cast<int64_t>(row_axes));
    shape.resize(batch.size());
    shape.insert(shape.end(), {split.size, split.inner});
    return reshape(x, shape);
  };
  const Value product =
      matmul(as_matrices(a.arranged(batch + rows + contracted), rows.size()),
             as_matrices(b.arranged(batch + contracted + columns), contracted.size()));
  Sizes shape = product.shape();
  shape.resize(batch.size());
  for (const char label : rows) shape.push_back(a.value.size(a.axis(label)));
  for (const char label : columns) shape.push_back(b.value.size(b.axis(label)));
  return simplified({reshape(product, shape), batch + rows + columns}, wanted);
}

std::vector<Labelled> label_operands(std::string_view terms, const Values& operands) {
  require(std::ranges::count(terms, ',') + 1 == std::ssize(operands),
          "the equation does not have one term for each operand");
  std::vector<Labelled> labelled;
  for (const Value& operand : operands) {
    const std::string term(terms.substr(0, terms.find(',')));
    terms.remove_prefix(std::min(term.size() + 1, terms.size()));
    const int64_t hidden = operand.rank() - (std::ssize(term) - std::ssize(kEllipsis));
    labelled.push_back({operand, without_ellipsis(term, hidden)});
    require(std::ssize(labelled.back().labels) == operand.rank(), "'{}' does not suit rank {}",
            term, operand.rank());
  }
  return labelled;
}

/// Without an arrow, the result has the ellipsis and then the letters that come once, in order.
std::string result_labels(std::optional<std::string> given, std::string all) {
  std::ranges::sort(all);
  const auto is_used = [&](char label) { return std::ranges::binary_search(all, label); };
  if (!given) {
    given = kEllipsis;
    std::ranges::copy_if(all, std::back_inserter(*given), [&](char label) {
      return label > kHiddenLabels.back() && std::ranges::count(all, label) == 1;
    });
  }
  std::string labels = without_ellipsis(*given, std::ranges::count_if(kHiddenLabels, is_used));
  require(std::ranges::all_of(labels, is_used), "the result has a label that no operand has");
  return labels;
}

}  // namespace

Value einsum(std::string_view equation, const Values& operands) {
  std::string text(equation);
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  const std::vector<Labelled> terms = label_operands(text.substr(0, arrow), operands);
  const auto labels_from = [&](size_t first) {
    std::string labels;
    for (const Labelled& term : std::span(terms).subspan(first)) labels += term.labels;
    return labels;
  };
  const std::string output = result_labels(
      arrow == std::string::npos ? std::nullopt : std::optional(text.substr(arrow + 2)),
      labels_from(0));

  Labelled result = simplified(terms[0], output + labels_from(1));
  for (size_t index = 1; index < terms.size(); ++index) {
    const std::string wanted = output + labels_from(index + 1);
    result = contract(result, simplified(terms[index], wanted + result.labels), wanted);
  }
  return result.arranged(output);
}

}  // namespace treadle::ir
