#include "core/symbolic/evaluator.h"

#include <algorithm>

#include "core/error.h"

namespace treadle {
namespace {

bool holds(std::int64_t left, Guard::Relation relation, std::int64_t right) {
  switch (relation) {
    case Guard::Relation::equal: return left == right;
    case Guard::Relation::unequal: return left != right;
    case Guard::Relation::less: return left < right;
    case Guard::Relation::not_less: break;
  }
  return left >= right;
}

}  // namespace

SizeIndex SizeEvaluator::add(Size size) {
  if (size.is_constant()) {
    const auto [entry, is_new] = constant_indices_.try_emplace(size.hint(), hints_.size());
    if (is_new) hints_.push_back(size.hint());
    return entry->second;
  }
  const SizeExpression& expression = *size.expression();
  const auto known = expression_indices_.find(expression.id);
  if (known != expression_indices_.end()) return known->second;
  const std::size_t index = add_expression(expression);
  hints_[index] = size.hint();
  return expression_indices_[expression.id] = index;
}

SizeIndices SizeEvaluator::add(SizeSpan sizes) {
  SizeIndices indices;
  for (const Size size : sizes) indices.push_back(add(size));
  return indices;
}

void SizeEvaluator::add(std::span<const Guard> guards) {
  for (const auto& [left, relation, right] : guards) {
    checks_.push_back({add(left), relation, add(right), steps_.size()});
  }
}

// Each new shape takes thousands of steps. Were `take` called, GCC would build its optional in
// memory, and then stall on reading it back.
[[gnu::flatten]] std::optional<SizeValues> SizeEvaluator::evaluate(
    std::span<const std::int64_t> symbols) const {
  std::optional<SizeValues> result = hints_;  // For the constants among them.
  SizeValues& values = *result;
  auto take_steps = [&, next = std::size_t{0}](std::size_t count) mutable {
    for (; next < count; ++next) {
      const std::optional<std::int64_t> value = take(steps_[next], symbols, values);
      if (!value) return false;
      values[steps_[next].result] = *value;
    }
    return true;
  };
  for (const auto& [left, relation, right, step_count] : checks_) {
    if (!take_steps(step_count) || !holds(values[left], relation, values[right])) return {};
  }
  if (!take_steps(steps_.size())) result.reset();
  return result;
}

SizeValues SizeEvaluator::values(std::span<const std::int64_t> symbols) const {
  std::optional<SizeValues> result = evaluate(symbols);
  if (!result) fail(ErrorCode::invalid_argument, "a size overflows, or is divided by zero");
  return *std::move(result);
}

std::size_t SizeEvaluator::add_expression(const SizeExpression& expression) {
  if (expression.operation == SizeOperation::add) return add_polynomial(expression.polynomial);
  if (expression.operation == SizeOperation::symbol)
    return add_step(SizeOperation::symbol, expression.id);
  std::vector<std::size_t> operands;
  for (const Size operand : expression.operands) operands.push_back(add(operand));
  if (expression.operation != SizeOperation::call) {
    return add_step(expression.operation, operands[0], operands[1]);
  }
  calls_.push_back({expression.function, std::move(operands)});
  return add_step(SizeOperation::call, calls_.size() - 1);
}

std::size_t SizeEvaluator::add_polynomial(const Polynomial& polynomial) {
  const auto combine = [&](SizeOperation operation, std::optional<std::size_t> a, std::size_t b) {
    return a ? add_step(operation, *a, b) : b;
  };
  std::optional<std::size_t> total;
  for (const auto& [monomial, coefficient] : polynomial) {
    std::optional<std::size_t> atoms;
    for (const SizeExpression* atom : monomial) {
      atoms = combine(SizeOperation::multiply, atoms, add(Size(*atom)));
    }
    const std::size_t term = atoms && coefficient == 1
                                 ? *atoms
                                 : combine(SizeOperation::multiply, atoms, add(coefficient));
    total = combine(SizeOperation::add, total, term);
  }
  return total.value();
}

std::size_t SizeEvaluator::add_step(SizeOperation operation, std::size_t a, std::size_t b) {
  const auto [entry, is_new] = step_indices_.try_emplace({operation, a, b}, hints_.size());
  if (is_new) {
    steps_.push_back({operation, a, b, hints_.size()});
    hints_.push_back(0);
  }
  return entry->second;
}

std::optional<std::int64_t> SizeEvaluator::take(const Step& step,
                                                std::span<const std::int64_t> symbols,
                                                const SizeValues& values) const {
  if (step.operation == SizeOperation::symbol) return symbols[step.a];
  if (step.operation != SizeOperation::call) {
    return apply_operation(step.operation, values[step.a], values[step.b]);
  }
  const auto& [function, indices] = calls_[step.a];
  SmallVector<std::int64_t, 6> arguments;
  for (const std::size_t index : indices) arguments.push_back(values[index]);
  return function(arguments);
}

}  // namespace treadle
