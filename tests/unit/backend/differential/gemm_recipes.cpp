// Convolutions, pools and matrix products.
#include <cmath>

#include "backend/differential/geometry.h"
#include "backend/differential/scenario.h"
#include "ir/ops/matmul.h"
#include "ir/ops/nn/window.h"

namespace treadle::test {
namespace {

using ir::Value;

/// As in a trained network, weights keep the sums near the size of the inputs. Else a clamp after
/// them would leave results far smaller than float32's error in the sums.
double weight_bound(int64_t depth) { return 1 / std::sqrt(depth); }

void check_convolution(Scenario& scenario, const Geometry& geometry, int64_t groups,
                       int64_t group_channels, int64_t group_filters) {
  const Shape shape = geometry.weights_shape(groups * group_filters, group_channels);
  const double bound = weight_bound(element_count(shape) / shape[0]);
  const Value weights = scenario.integer(0, 5) == 0
                            ? scenario.input(shape, DataType::float32, -bound, bound)
                            : scenario.constant(shape, DataType::float32, -bound, bound);
  const Value x = scenario.viewed_input(geometry.input_shape(groups * group_channels));
  scenario.check(scenario.with_epilogue(convolve(x, weights, {}, geometry.window, groups)));
}

void any_convolution(Scenario& scenario) {
  const Geometry geometry = random_geometry(scenario);
  const auto groups = scenario.pick<int64_t>({1, 1, 2, 3});
  const int64_t channels = scenario.integer(1, 20);
  check_convolution(scenario, geometry, groups, channels, scenario.integer(1, 70));
}

void usual_convolution(Scenario& scenario) {
  const Geometry geometry = usual_geometry(scenario, scenario.pick<int64_t>({1, 3}));
  const auto channels = scenario.pick<int64_t>({3, 16, 24, 64, 136, 320});
  check_convolution(scenario, geometry, 1, channels, 8 * scenario.integer(1, 20));
}

void depthwise_convolution(Scenario& scenario) {
  const Geometry geometry = scenario.flag()
                                ? random_geometry(scenario)
                                : usual_geometry(scenario, scenario.pick<int64_t>({3, 5}));
  const auto channels = scenario.pick<int64_t>({2, 5, 16, 24, 58, 144});
  check_convolution(scenario, geometry, channels, 1, scenario.pick<int64_t>({1, 1, 1, 2}));
}

void lone_channel(Scenario& scenario) {
  check_convolution(scenario, usual_geometry(scenario, scenario.pick<int64_t>({3, 5})), 1, 1, 1);
}

void pooling(Scenario& scenario) {
  const Geometry geometry = scenario.flag() ? random_geometry(scenario)
                                            : usual_geometry(scenario, scenario.integer(2, 3));
  const auto dtype =
      scenario.pick({DataType::float32, DataType::float32, DataType::int8, DataType::uint8});
  const Value x =
      scenario.viewed_input(geometry.input_shape(scenario.pick<int64_t>({1, 3, 16, 36})), dtype);
  const auto reduction = scenario.pick({ir::Reduction::sum, ir::Reduction::maximum});
  const Value result = pool(x, reduction, geometry.window);
  scenario.check(result.dtype() == DataType::float32 ? scenario.with_epilogue(result) : result);
}

void batched_product(Scenario& scenario) {
  Shape a = scenario.shape(scenario.integer(0, 3), 3);
  Shape b = a;
  for (size_t axis = 0; axis < a.size(); ++axis) {
    if (scenario.flag()) (scenario.flag() ? a : b)[axis] = 1;
  }
  const auto unit = scenario.pick<int64_t>({1, 4});
  const int64_t depth = unit * scenario.integer(1, 40);
  a.insert(a.end(), {scenario.integer(1, 60), depth});
  b.insert(b.end(), {depth, unit * scenario.integer(1, 40)});
  const Value left = scenario.viewed_input(a);
  const Value right = scenario.integer(0, 3) == 0 ? scenario.constant(b) : scenario.viewed_input(b);
  scenario.check(scenario.with_epilogue(matmul(left, right)));
}

void deep_product(Scenario& scenario) {
  const auto rows = scenario.pick<int64_t>({1, 1, 2, 50, 130});
  const auto depth = scenario.pick<int64_t>({768, 1001, 2300});
  const auto columns = scenario.pick<int64_t>({1, 10, 200, 333});
  const Value left = scenario.input({rows, depth});
  const double bound = weight_bound(depth);
  const Value right = scenario.constant({depth, columns}, DataType::float32, -bound, bound);
  scenario.check(scenario.with_epilogue(matmul(left, right)));
}

void products_of_other_types(Scenario& scenario) {
  const auto dtype = scenario.pick({DataType::int32, DataType::int64, DataType::float64});
  const Value a = scenario.input({2, 5, 9}, dtype, -99, 99);
  scenario.check(matmul(a, scenario.input({9, 7}, dtype, -99, 99)));
  const ir::Window window{{3}, {1}, {1}, {1}, {1}};
  scenario.check(convolve(a, scenario.constant({4, 3, 9}, dtype, -99, 99), {}, window, 1));
  const Value wide = scenario.input({1, 3, 13, 70}, dtype, -99, 99);
  scenario.check(matmul(wide, scenario.input({2, 1, 70, 53}, dtype, -99, 99)));
}

/// Many rows of results have taps that meet only padding, and some have no others.
void widely_padded_convolution(Scenario& scenario) {
  const int64_t dilation = scenario.integer(3, 12);
  const int64_t channels = scenario.pick<int64_t>({70, 128, 200});
  const Sizes before = {scenario.integer(dilation, 3 * dilation), 1};
  const Sizes after = {scenario.integer(dilation, 3 * dilation), 1};
  const ir::Window window{{3, 3}, {scenario.integer(1, 2), 1}, {dilation, 1}, before, after};
  const Value x = scenario.input({scenario.integer(1, 2), scenario.integer(2, 14), 40, channels});
  const Value weights = scenario.constant({12, 3, 3, channels}, DataType::float32, -0.1, 0.1);
  scenario.check(scenario.with_epilogue(convolve(x, weights, scenario.constant({12}), window, 1)));
}

}  // namespace

std::vector<Recipe> gemm_recipes() {
  return {{"any_convolution", 16, any_convolution},
          {"usual_convolution", 12, usual_convolution},
          {"widely_padded_convolution", 4, widely_padded_convolution},
          {"depthwise_convolution", 16, depthwise_convolution},
          {"lone_channel", 3, lone_channel},
          {"pool", 20, pooling},
          {"batched_product", 16, batched_product},
          {"deep_product", 8, deep_product},
          {"products_of_other_types", 4, products_of_other_types}};
}

}  // namespace treadle::test
