// The primitives that work along axes: reductions, softmax, norms and sorting.
#include <cmath>

#include "backend/differential/scenario.h"

namespace treadle::test {
namespace {

using ir::Reduction;
using ir::Value;

struct Lines {
  Shape shape;
  ir::AxisRange axes;
};

/// Short and long lines, that lie side by side or one after the other.
Lines random_lines(Scenario& scenario) {
  Lines lines{{scenario.pick<int64_t>({1, 2, 19}), scenario.pick<int64_t>({2, 5, 49, 128, 771})},
              {1, 1}};
  if (scenario.flag()) {
    lines.shape.push_back(scenario.integer(2, 4));
    lines.axes.count = 2;
  }
  if (scenario.flag()) lines.shape.push_back(scenario.pick<int64_t>({3, 16, 70}));
  return lines;
}

void reduction(Scenario& scenario) {
  const auto [shape, axes] = random_lines(scenario);
  const auto kind = static_cast<Reduction>(scenario.integer(0, 3));
  const double spread = kind == Reduction::product ? 0.01 : 3;
  const Value x = scenario.input(shape, DataType::float32, 1 - spread, 1 + spread);
  scenario.check(scenario.with_epilogue(ir::emit(ir::Reduce{kind, axes}, {x})));
}

void reduction_of_any_type(Scenario& scenario) {
  const Value x = scenario.input(scenario.shape(3, 6), scenario.any_type(), -3, 3);
  const auto kind = static_cast<Reduction>(scenario.integer(0, 3));
  const int64_t axis = scenario.integer(0, 2);
  scenario.check(reduce(x, kind, {axis}));
  scenario.check(ir::emit(ir::Cumulative{kind, axis}, {x}));
}

void sums_of_many_lines(Scenario& scenario) {
  for (const DataType dtype : {DataType::float32, DataType::int32, DataType::int64}) {
    const Value x = scenario.input({2, 5, scenario.integer(520, 700)}, dtype, -99, 99);
    scenario.check(sum(x, {1}));
    scenario.check(ir::emit(ir::Cumulative{ir::Reduction::sum, 1}, {x}));
  }
}

void softmax(Scenario& scenario) {
  const auto [shape, axes] = random_lines(scenario);
  // Large enough that exp overflows unless the maximum is taken off first.
  const Value x = scenario.input(shape, DataType::float32, 90, 110);
  const bool logarithm = scenario.flag();
  const Value result = ir::emit(ir::Softmax{axes, logarithm}, {x});
  // Logarithms are brought to either side of zero, where an activation leaves something of them.
  scenario.check(scenario.flag() ? result
                                 : scenario.with_epilogue(logarithm ? result + 12 : result));
}

void norm(Scenario& scenario) {
  const auto [shape, axes] = random_lines(scenario);
  // Far enough from zero that a variance from the mean square would lose its digits.
  const Value x = scenario.input(shape, DataType::float32, 95, 105);
  const Value result = ir::emit(ir::Norm{axes, 0.1, scenario.integer(0, 2) > 0}, {x});
  scenario.check(scenario.with_epilogue(result * scenario.constant({shape.back()})));
}

void sorting(Scenario& scenario) {
  const Shape shape = random_lines(scenario).shape;
  const auto dtype = scenario.pick({DataType::float32, DataType::int32, DataType::uint8});
  const Value x = scenario.input(shape, dtype, -20, 20);
  const int64_t count = scenario.flag() ? 1 : scenario.integer(1, shape[1]);
  const ir::Values results = top_k(x, 1, count, scenario.flag());
  if (scenario.flag()) scenario.check(results[0]);
  scenario.check(results[1]);
}

/// Lines of several vectors, in which some elements are NaN, infinite or a zero of either sign.
void sorting_of_special_values(Scenario& scenario) {
  const Shape shape = {3, scenario.integer(70, 300), scenario.pick<int64_t>({1, 21})};
  Tensor numbers = scenario.tensor(shape, DataType::float32, -1, 0);
  for (float& x : numbers.values<float>()) {
    if (scenario.integer(0, 40) == 0) x = scenario.pick({NAN, INFINITY, -INFINITY, 0.0F, -0.0F});
  }
  const Value x = scenario.input(numbers);
  for (const int64_t count : {1, 9}) scenario.check(top_k(x, 1, count, scenario.flag())[1]);
}

void suppression(Scenario& scenario) {
  const int64_t boxes = scenario.integer(1, 400);
  scenario.check(ir::emit(ir::NonMaxSuppression{scenario.integer(1, boxes)},
                          {scenario.input({2, boxes, 4}), scenario.input({2, 3, boxes}),
                           scenario.input({}, DataType::float32, 0, 1), scenario.input(Shape())}));
}

/// Long enough to be shared among work-groups, and for a sort of several levels.
void long_lines(Scenario& scenario) {
  const Value x = scenario.input({2, 20'011}, DataType::int32, -900, 900);
  scenario.check(ir::emit(ir::Cumulative{ir::Reduction::sum, 1}, {x}));
  for (const Value& result : top_k(x, 1, 300, scenario.flag())) scenario.check(result);
}

}  // namespace

std::vector<Recipe> axis_recipes() {
  return {{"reduce", 14, reduction},
          {"reduce_and_accumulate_any_type", 10, reduction_of_any_type},
          {"softmax", 10, softmax},
          {"norm", 10, norm},
          {"top_k", 8, sorting},
          {"suppress", 3, suppression},
          {"top_k_of_special_values", 4, sorting_of_special_values},
          {"long_lines", 1, long_lines},
          {"sums_of_many_lines", 1, sums_of_many_lines}};
}

}  // namespace treadle::test
