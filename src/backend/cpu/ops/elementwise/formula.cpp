#include "backend/cpu/ops/elementwise/formula.h"

#include <cmath>

#include "core/data_type.h"
#include "core/strided_loop.h"

namespace treadle::cpu {
namespace {

/// The term that reads the first, if there is just one and it does so once.
std::optional<size_t> only_reader_of_first(const std::vector<Term>& terms) {
  std::optional<size_t> reader;
  for (size_t index = 1; index < terms.size(); ++index) {
    for (int at = 0; at < arity_of(terms[index]); ++at) {
      if (terms[index].arguments.at(at) != 0) continue;
      if (reader) return std::nullopt;
      reader = index;
    }
  }
  return reader;
}

/// Has all that read one term read an earlier one, and leaves in its place a number.
void bypass(std::vector<Term>& terms, size_t index, size_t earlier) {
  for (Term& term : terms) std::ranges::replace(term.arguments, index, earlier);
  terms[index] = {Term::Kind::number, DataType::float32};
}

}  // namespace

Formula Formula::identity(const Sizes& shape, Address output) {
  return {.shape = shape,
          .output = output,
          .terms = {{Term::Kind::operand, DataType::float32}},
          .operands = {{output, DataType::float32, dense_strides(shape)}}};
}

Sizes Formula::output_strides() const {
  Sizes spaced = shape;
  if (row_gap > 0) spaced.back() += row_gap;
  return dense_strides(spaced);
}

bool Formula::take_first(ir::ScalarOp op, const std::function<bool(const Term&)>& accept) {
  const std::optional<size_t> reader = only_reader_of_first(terms);
  if (!reader || terms[*reader].op != op) return false;
  const auto& arguments = terms[*reader].arguments;
  if (accept && !accept(terms[arguments[arguments[0] == 0 ? 1 : 0]])) return false;
  if (*reader + 1 == terms.size()) {
    terms.resize(1);
  } else {
    bypass(terms, *reader, 0);
  }
  return true;
}

bool Formula::reads_only_first() const {
  std::vector<bool> is_needed(terms.size());
  is_needed.back() = true;
  for (size_t index = terms.size(); index-- > 1;) {
    if (!is_needed[index]) continue;
    const Term& term = terms[index];
    if (term.kind == Term::Kind::operand) return false;
    for (int at = 0; at < arity_of(term); ++at) is_needed[term.arguments.at(at)] = true;
  }
  return true;
}

std::optional<Formula::Strides> Formula::float_matrix(const Term& term) const {
  if (term.kind != Term::Kind::operand || term.dtype != DataType::float32) return std::nullopt;
  const Sizes& strides = operands[term.operand].strides;
  const SymbolicLoop rows =
      simplified<Sizes>({{shape.begin(), shape.end() - 1}, {{strides.begin(), strides.end() - 1}}});
  if (rows.shape.size() > 1) return std::nullopt;
  return Strides{rows.shape[0] == 1 ? Size(0) : rows.strides[0][0],
                 shape.back() == 1 ? Size(1) : strides.back()};
}

Formula outline_of(const ir::Graph& graph, const Group& group) {
  const ir::TensorType& type = graph.type(group.outputs[0]);
  Formula formula{type.shape, {}, type.dtype, group.expression};
  for (const Access& operand : group.operands) {
    formula.operands.push_back({{}, graph.type(operand.value).dtype, operand.view.strides});
  }
  std::vector<Term>& terms = formula.terms;
  if (group.anchor != nullptr) {
    terms[0].kind = Term::Kind::operand;
    terms[0].operand = formula.operands.size();
    formula.operands.push_back({{}, DataType::float32, dense_strides(type.shape)});
  }
  // Before the last term, a cast to float32 changes nothing. One to bytes does, so it stays.
  for (size_t index = 0; index + 1 < terms.size(); ++index) {
    const Term& term = terms[index];
    if (arity_of(term) == 1 && term.op == ir::ScalarOp::cast && !is_bytes(term.dtype)) {
      bypass(terms, index, term.arguments[0]);
    }
  }
  return formula;
}

Formula formula_of(Builder& builder, const Group& group) {
  Formula formula = outline_of(builder.graph(), group);
  formula.output = builder.address(group.outputs[0]);
  const std::optional<Embedding> embedding = builder.embedding(group.outputs[0]);
  if (embedding && embedding->row_stride > 0) {
    formula.row_gap = embedding->row_stride - formula.shape.back();
  }
  for (size_t index = 0; index < group.operands.size(); ++index) {
    formula.operands[index].address = builder.address(group.operands[index]);
  }
  if (group.anchor != nullptr) {
    formula.operands.back() = {formula.output, DataType::float32, formula.output_strides()};
  }
  return formula;
}

int arity_of(const Term& term) {
  return term.kind == Term::Kind::function ? info_of(term.op).arity : 0;
}

Bounds Bounds::take_from(Formula& formula) {
  const auto take = [&](ir::ScalarOp op, float& bound) {
    formula.take_first(op, [&](const Term& other) {
      const bool is_number = other.kind == Term::Kind::number && !std::isnan(other.number);
      if (is_number) bound = other.number;
      return is_number;
    });
  };
  Bounds bounds;
  take(ir::ScalarOp::maximum, bounds.low);
  take(ir::ScalarOp::minimum, bounds.high);
  return bounds;
}

}  // namespace treadle::cpu
