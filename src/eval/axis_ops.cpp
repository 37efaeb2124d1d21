// The primitives that work on each line of elements along some axes.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "eval/kernels.h"
#include "eval/scalar_functions.h"
#include "ir/numbers.h"

namespace treadle::eval {
namespace {

using AxisLine = std::vector<double>;

/// Each line of `output` is what `transform` makes of that line of `input`.
template <typename T, typename Transform>
void map_lines(const Tensor& input, ir::AxisRange axes, Tensor& output,
               const Transform& transform) {
  using Result = typename std::invoke_result_t<Transform, std::vector<T>>::value_type;
  const auto [outer, size, inner] = axes.split(input.shape());
  const int64_t result_size = axes.split(output.shape()).size;
  const std::vector<T> x = ir::numbers_of<T>(input);
  std::vector<Result> results(output.size());
  for (int64_t block = 0; block < outer; ++block) {
    for (int64_t lane = 0; lane < inner; ++lane) {
      std::vector<T> line(size);
      for (int64_t i = 0; i < size; ++i) line[i] = x[(block * size + i) * inner + lane];
      const std::vector<Result> result = transform(std::move(line));
      for (int64_t i = 0; i < result_size; ++i) {
        results[(block * result_size + i) * inner + lane] = result[i];
      }
    }
  }
  ir::write_numbers<Result>(results, output);
}

/// Leaves the first `op.count` of the line's positions, once it is sorted, at the front of `order`.
template <typename Element>
void sort_positions(const Element& element, const ir::TopK& op, Integers& order) {
  const auto is_less = [](auto a, auto b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  const auto comes_first = [&](int64_t first, int64_t second) {
    if (is_less(element(first), element(second))) return !op.largest;
    if (is_less(element(second), element(first))) return op.largest;
    return first < second;
  };
  std::iota(order.begin(), order.end(), 0);
  if (op.count == 1) {
    order[0] = *std::min_element(order.begin(), order.end(), comes_first);
  } else {
    std::partial_sort(order.begin(), order.begin() + op.count, order.end(), comes_first);
  }
}

}  // namespace

void compute(const ir::Reduce& op, Inputs inputs, Outputs outputs) {
  ir::visit_wide_type(inputs[0].dtype(), [&]<typename T>(T) {
    map_lines<T>(inputs[0], op.axes, outputs[0], [&](const std::vector<T>& line) {
      T total = identity<T>(op.reduction, inputs[0].dtype());
      for (const T element : line) total = combine(op.reduction, total, element);
      return std::vector<T>{total};
    });
  });
}

void compute(const ir::Cumulative& op, Inputs inputs, Outputs outputs) {
  ir::visit_wide_type(inputs[0].dtype(), [&]<typename T>(T) {
    map_lines<T>(inputs[0], {op.axis}, outputs[0], [&](std::vector<T> line) {
      std::partial_sum(line.begin(), line.end(), line.begin(),
                       [&](T total, T element) { return combine(op.reduction, total, element); });
      return line;
    });
  });
}

void compute(const ir::Softmax& op, Inputs inputs, Outputs outputs) {
  map_lines<double>(inputs[0], op.axes, outputs[0], [&](AxisLine line) {
    const double largest = std::ranges::max(line);
    double total = 0;
    for (const double x : line) total += std::exp(x - largest);
    for (double& x : line) {
      x = op.logarithm ? x - largest - std::log(total) : std::exp(x - largest) / total;
    }
    return line;
  });
}

void compute(const ir::Norm& op, Inputs inputs, Outputs outputs) {
  map_lines<double>(inputs[0], op.axes, outputs[0], [&](AxisLine line) {
    const auto count = static_cast<double>(line.size());
    const double mean = op.centered ? std::reduce(line.begin(), line.end()) / count : 0;
    double squares = 0;
    for (const double x : line) squares += (x - mean) * (x - mean);
    for (double& x : line) x = (x - mean) / std::sqrt(squares / count + op.epsilon);
    return line;
  });
}

// There may be a line for each pixel of an image, so nothing is allocated for a line.
void compute(const ir::TopK& op, Inputs inputs, Outputs outputs) {
  const AxisSplit split = split_at(inputs[0].shape(), op.axis);
  ir::visit_wide_type(inputs[0].dtype(), [&]<typename T>(T) {
    std::vector<T> block(split.size * split.inner);
    std::vector<T> values(outputs[0].size());
    const std::span<int64_t> indices = outputs[1].values<int64_t>();
    Integers order(split.size);
    for (int64_t outer = 0; outer < split.outer && op.count > 0; ++outer) {
      ir::read_numbers<T>(inputs[0], block, outer * block.size());
      for (int64_t lane = 0; lane < split.inner; ++lane) {
        const auto element = [&](int64_t position) { return block[position * split.inner + lane]; };
        sort_positions(element, op, order);
        for (int64_t rank = 0; rank < op.count; ++rank) {
          const int64_t at = (outer * op.count + rank) * split.inner + lane;
          values[at] = element(indices[at] = order[rank]);
        }
      }
    }
    ir::write_numbers<T>(values, outputs[0]);
  });
}

}  // namespace treadle::eval
