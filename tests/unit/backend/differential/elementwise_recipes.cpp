// Each scalar function on each type, casts, broadcasting and long chains.
#include <limits>

#include "backend/differential/scenario.h"
#include "ir/numbers.h"

namespace treadle::test {
namespace {

using ir::ScalarOp;
using ir::Value;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Value operand_for(Scenario& scenario, const ir::ScalarOpInfo& info, int index, DataType dtype) {
  const Shape shape = {3, 37};
  if (info.op == ScalarOp::select && index == 0) {
    return scenario.input(shape, DataType::boolean, 0, 1);
  }
  if (is_float(dtype)) return scenario.input(shape, dtype, -1.5, 1.5);
  if (index == 1 && (info.op == ScalarOp::divide || info.op == ScalarOp::remainder)) {
    return scenario.input(shape, dtype, -4, 12) | scenario.input(shape, dtype, 1, 2);  // Never 0.
  }
  // Small second operands bring up equal pairs, and shifts within and past the width.
  return index == 1 ? scenario.input(shape, dtype, -3, 12)
                    : scenario.input(shape, dtype, -128, 127);
}

void every_function(Scenario& scenario, DataType dtype) {
  for (const ir::ScalarOpInfo& info : ir::scalar_ops()) {
    if (!info.accepts(dtype) || info.op == ScalarOp::cast) continue;
    ir::Values operands;
    for (int index = 0; index < info.arity; ++index) {
      operands.push_back(operand_for(scenario, info, index, dtype));
    }
    scenario.check(elementwise(info.op, operands));
  }
}

void special_values(Scenario& scenario) {
  const std::vector<double> numbers = {0,   -0.0, 1,    -1,   0.5,       2.5,        -3.5,
                                       100, -100, 1e30, 1e-9, kInfinity, -kInfinity, std::nan("")};
  const Value x = scenario.input(ir::tensor_of(numbers, DataType::float32, {std::ssize(numbers)}));
  const Value column = unsqueeze(x, {1});
  for (const Value& result : {exp(x), log(x), sqrt(x), tanh(x), sigmoid(x), round(x), relu(x),
                              clamp(x, 0, 6), elementwise(ScalarOp::erf, {x}), minimum(x, column),
                              maximum(x, column), less(x, column), equal(x, column)}) {
    scenario.check(result);
  }
  scenario.check(cast(x, DataType::int32));
  scenario.check(cast(x, DataType::uint8));
  scenario.check(cast(x, DataType::boolean));
  scenario.check(cast(x, DataType::float16));
}

void casts(Scenario& scenario) {
  const Value x = scenario.input({41}, scenario.any_type(), -300, 300);
  for (int count = 0; count < 3; ++count) scenario.check(cast(x, scenario.any_type()));
}

void broadcasting(Scenario& scenario) {
  const Shape shape = scenario.shape(scenario.integer(0, 6), 6);
  const auto operand = [&] {
    Shape own(shape.begin() + scenario.integer(0, std::ssize(shape)), shape.end());
    for (int64_t& size : own) size = scenario.integer(0, 2) == 0 ? 1 : size;
    return scenario.viewed_input(own);
  };
  const Value a = operand();
  const Value b = operand();
  scenario.check(select(less(a, b), a * operand(), b) - scenario.input(shape));
}

void index_arithmetic(Scenario& scenario) {
  const Shape shape = {3, scenario.integer(20, 40), scenario.integer(70, 200)};
  const DataType dtype = scenario.pick({DataType::int32, DataType::int64});
  const auto operand = [&](int64_t repeated_axis) {
    Shape own = shape;
    own[repeated_axis] = 1;
    return scenario.input(own, dtype, -99, 99);
  };
  const Value x = operand(0) * operand(1) + operand(2);
  scenario.check(select(less(operand(2), 0) | equal(x % 7, 1), x, operand(1)));
}

void long_chain(Scenario& scenario) {
  const Shape shape = {scenario.integer(1, 40), scenario.integer(1, 700)};
  Value x = scenario.input(shape);
  for (int link = 0; link < 30; ++link) {
    x = tanh(x) * 0.5 + scenario.input_or_constant(scenario.flag() ? shape : Shape{shape[1]});
    if (scenario.integer(0, 14) == 0) scenario.check(x);
  }
  scenario.check(x);
}

}  // namespace

std::vector<Recipe> elementwise_recipes() {
  std::vector<Recipe> recipes = {{"special_values", 1, special_values},
                                 {"casts", 16, casts},
                                 {"broadcasting", 12, broadcasting},
                                 {"index_arithmetic", 2, index_arithmetic},
                                 {"long_chain", 2, long_chain}};
  for (int index = 0; index < Scenario::kTypeCount; ++index) {
    const auto dtype = static_cast<DataType>(index);
    recipes.push_back({"functions_of_" + std::string(name_of(dtype)), 1,
                       [dtype](Scenario& scenario) { every_function(scenario, dtype); }});
  }
  return recipes;
}

}  // namespace treadle::test
