// The primitives that work on each line of elements along some axes.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "eval/kernels.h"
#include "eval/scalar_functions.h"
#include "ir/numbers.h"

namespace treadle::eval {
namespace {

using Line = std::vector<double>;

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

template <typename T>
Integers sorted_indices(const std::vector<T>& line, const ir::TopK& op) {
  const auto is_less = [](T a, T b) { return a < b || (std::isnan(b) && !std::isnan(a)); };
  const auto comes_first = [&](int64_t first, int64_t second) {
    if (is_less(line[first], line[second])) return !op.largest;
    if (is_less(line[second], line[first])) return op.largest;
    return first < second;
  };
  Integers indices = integer_range(0, std::ssize(line));
  std::partial_sort(indices.begin(), indices.begin() + op.count, indices.end(), comes_first);
  indices.resize(op.count);
  return indices;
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

void compute(const ir::Accumulate& op, Inputs inputs, Outputs outputs) {
  ir::visit_wide_type(inputs[0].dtype(), [&]<typename T>(T) {
    map_lines<T>(inputs[0], {op.axis}, outputs[0], [&](std::vector<T> line) {
      std::partial_sum(line.begin(), line.end(), line.begin(),
                       [&](T total, T element) { return combine(op.reduction, total, element); });
      return line;
    });
  });
}

void compute(const ir::Softmax& op, Inputs inputs, Outputs outputs) {
  map_lines<double>(inputs[0], op.axes, outputs[0], [&](Line line) {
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
  map_lines<double>(inputs[0], op.axes, outputs[0], [&](Line line) {
    const auto count = static_cast<double>(line.size());
    const double mean = op.centered ? std::reduce(line.begin(), line.end()) / count : 0;
    double squares = 0;
    for (const double x : line) squares += (x - mean) * (x - mean);
    for (double& x : line) x = (x - mean) / std::sqrt(squares / count + op.epsilon);
    return line;
  });
}

void compute(const ir::TopK& op, Inputs inputs, Outputs outputs) {
  ir::visit_wide_type(inputs[0].dtype(), [&]<typename T>(T) {
    map_lines<T>(inputs[0], {op.axis}, outputs[0], [&](const std::vector<T>& line) {
      std::vector<T> values;
      for (const int64_t index : sorted_indices(line, op)) values.push_back(line[index]);
      return values;
    });
    map_lines<T>(inputs[0], {op.axis}, outputs[1],
                 [&](const std::vector<T>& line) { return sorted_indices(line, op); });
  });
}

}  // namespace treadle::eval
