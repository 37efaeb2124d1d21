// Pieces of networks, at the sizes for which backends have methods of their own.
#include "differential/scenario.h"
#include "ir/ops/product.h"
#include "ir/ops/window.h"

namespace treadle::test {
namespace {

using ir::Value;

ir::Window random_window(Scenario& scenario, int64_t size, int64_t stride, int64_t dilation = 1) {
  const auto pads = [&] { return Integers{scenario.integer(0, size), scenario.integer(0, 2)}; };
  return {{size, size}, {stride, stride}, {dilation, dilation}, pads(), pads()};
}

Value pointwise(Scenario& scenario, const Value& x, int64_t filters) {
  const ir::Window window{{1, 1}, {1, 1}, {1, 1}, {0, 0}, {0, 0}};
  return convolve(x, scenario.constant({filters, 1, 1, x.size(-1)}, DataType::float32, -0.2, 0.2),
                  {}, window, 1);
}

/// Expand, slide a window and project, with values between that are too large for a cache.
void inverted_bottleneck(Scenario& scenario) {
  const auto channels = scenario.pick<int64_t>({40, 48});
  const auto batch = scenario.pick<int64_t>({1, 2});
  Value x = scenario.input({batch, scenario.integer(90, 100) / batch, scenario.integer(85, 95), 4});
  x = scenario.with_epilogue(pointwise(scenario, x, channels));
  const auto size = scenario.pick<int64_t>({1, 3, 3, 5});
  const auto stride = scenario.pick<int64_t>({1, 1, 2});
  const ir::Window window =
      random_window(scenario, size, stride, scenario.pick<int64_t>({1, 1, 2}));
  if (scenario.integer(0, 3) == 0) {
    x = pool(x, ir::Reduction::sum, window);
  } else {
    x = convolve(x, scenario.constant({channels, size, size, 1}), {}, window, channels);
  }
  scenario.check(pointwise(scenario, scenario.with_epilogue(x), 5));
}

/// Squeeze-and-excite's scaling, ahead of a projection.
void scaled_channels(Scenario& scenario) {
  const int64_t batch = scenario.integer(1, 2);
  const Value x = scenario.input({batch, 90, 95, 40});
  const Value scale = scenario.flag() ? scenario.input({batch, 1, 1, 40}) : x;
  scenario.check(pointwise(scenario, x * sigmoid(scale), 3));
}

void dense_3x3(Scenario& scenario) {
  const auto channels = scenario.pick<int64_t>({16, 21, 64, 200});
  const int64_t filters = channels == 200 ? 170 : scenario.integer(16, 70);
  const int64_t largest = channels == 200 ? 9 : 45;
  const Value x = scenario.viewed_input({scenario.integer(1, 2), scenario.integer(3, largest),
                                         scenario.integer(3, largest), channels});
  const Value y = convolve(x, scenario.constant({filters, 3, 3, channels}),
                           scenario.constant({filters}), random_window(scenario, 3, 1), 1);
  scenario.check(scenario.flag() ? relu(y + scenario.input(y.shape())) : y * sigmoid(y));
}

/// Whole numbers, so that no rounding can tip a comparison.
void compared_product(Scenario& scenario) {
  const auto whole = [&](const Shape& shape) {
    return cast(scenario.input(shape, DataType::int8, -3, 3), DataType::float32);
  };
  const Value product = matmul(whole({scenario.integer(1, 70), 9}), whole({9, 37}));
  scenario.check(less(product + whole({37}), 0.5));
}

}  // namespace

std::vector<Recipe> network_recipes() {
  return {{"inverted_bottleneck", 4, inverted_bottleneck},
          {"scaled_channels", 2, scaled_channels},
          {"dense_3x3", 6, dense_3x3},
          {"compared_product", 2, compared_product}};
}

}  // namespace treadle::test
