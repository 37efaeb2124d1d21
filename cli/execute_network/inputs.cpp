#include "execute_network/inputs.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numeric>

#include "formats/npy.h"
#include "formats/text_tensor.h"
#include "support/failure.h"
#include "support/files.h"
#include "support/text.h"
#include "tensors/describe.h"
#include "tensors/elements.h"
#include "tensors/input_names.h"
#include "tensors/input_shapes.h"

namespace treadle::cli {
namespace {

std::vector<std::size_t> free_axes(const TensorInfo& input) {
  if (!input.shape) return {0};
  std::vector<std::size_t> axes;
  for (std::size_t axis = 0; axis < input.shape->size(); ++axis) {
    if (!(*input.shape)[axis].size) axes.push_back(axis);
  }
  return axes;
}

std::size_t count_of(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
}

/// The one free axis takes whatever size makes room for the numbers.
Shape fitted_shape(const TensorInfo& input, std::size_t count) {
  Shape shape = smallest_shape(input);
  const std::size_t rest = count_of(shape);
  if (free_axes(input).size() != 1 || rest == 0 || count % rest != 0) {
    fail("its {} numbers do not settle the shape of {}; give that with -s", count, describe(input));
  }
  shape[free_axes(input)[0]] = static_cast<std::int64_t>(count / rest);
  return shape;
}

/// To the nearest step that the type has, with halves away from zero as in Arm NN.
void quantize(std::vector<double>& values, const TensorInfo& input) {
  const bool is_signed = !name_of(input.dtype).starts_with('u');
  const double steps = std::ldexp(1, 8 * static_cast<int>(size_of(input.dtype)));
  const double least = is_signed ? -steps / 2 : 0;
  for (double& value : values) {
    const double step = std::round(value / *input.scale) + input.zero_point.value_or(0);
    value = std::clamp(step, least, least + steps - 1);
  }
}

void require_whole(const std::vector<double>& values, const TensorInfo& input) {
  const auto found = std::ranges::find_if(values, [](double x) { return x != std::round(x); });
  if (found == values.end()) return;
  fail("number {} is {}, but {} takes whole numbers{}", found - values.begin() + 1, *found,
       describe(input), input.scale ? "; -q quantises real ones" : "");
}

Tensor with_shape(const Tensor& array, const Shape& shape) {
  Tensor tensor(array.dtype(), shape);
  std::copy_n(static_cast<const std::byte*>(array.data()), array.byte_size(),
              static_cast<std::byte*>(tensor.data()));
  return tensor;
}

Tensor parse_input(std::string_view bytes, const TensorInfo& input, std::optional<Shape> shape,
                   bool quantizes) {
  if (!shape && free_axes(input).empty()) shape = smallest_shape(input);
  const bool holds_reals = quantizes && input.scale.has_value();
  std::vector<double> values;
  if (is_npy(bytes)) {
    const Tensor array = parse_npy(bytes);
    if (!shape) shape = array.shape();
    if (count_of(*shape) != array.size()) {
      fail("it has the shape {}, but {} is needed", describe(array.shape()), describe(*shape));
    }
    // A double cannot hold every 64-bit integer.
    if (array.dtype() == input.dtype && !holds_reals) return with_shape(array, *shape);
    values = elements(array);
  } else {
    const auto count = shape ? std::optional(count_of(*shape)) : std::nullopt;
    values = parse_text_tensor(bytes, input.name, count);
    if (!shape) shape = fitted_shape(input, values.size());
  }
  if (holds_reals) quantize(values, input);
  if (!is_float(input.dtype)) require_whole(values, input);
  return make_tensor(input.dtype, *shape, values);
}

std::vector<std::optional<Shape>> parse_shapes(const std::vector<std::string>& words,
                                               std::size_t input_count) {
  if (!words.empty() && words.size() != input_count) {
    fail("-s gives {} shapes, but the model has {} inputs", words.size(), input_count);
  }
  std::vector<std::optional<Shape>> shapes;
  for (const std::string& word : words) {
    shapes.push_back(parse_shape(word));
    if (!shapes.back()) throw UsageError("-s needs sizes such as 1,3,8,8, not '" + word + "'");
  }
  shapes.resize(input_count);
  return shapes;
}

}  // namespace

std::vector<TensorInfo> in_order(const std::vector<TensorInfo>& all,
                                 const std::vector<std::string>& names, std::string_view kind) {
  std::vector<TensorInfo> chosen;
  for (const std::string& name : names) {
    const auto found = std::ranges::find(all, trim(name), &TensorInfo::name);
    if (found == all.end()) fail_unknown(kind, name, all);
    chosen.push_back(*found);
  }
  return names.empty() ? all : chosen;
}

std::vector<NamedTensors> read_input_sets(const ExecuteNetworkCommand& command,
                                          const Model& model) {
  const std::vector<TensorInfo> inputs = in_order(model.inputs(), command.input_names, "input");
  const std::vector<std::optional<Shape>> shapes =
      parse_shapes(command.input_shapes, inputs.size());
  const std::vector<std::string>& files = command.input_files;
  if (files.empty()) {
    NamedTensors zeros;
    for (std::size_t index = 0; const TensorInfo& input : inputs) {
      zeros.set(input.name, Tensor(input.dtype, shapes[index++].value_or(smallest_shape(input))));
    }
    return {zeros};
  }
  if (inputs.empty() || files.size() % inputs.size() != 0) {
    fail("-d gives {} files, but the model has {} inputs", files.size(), inputs.size());
  }
  std::vector<NamedTensors> sets(files.size() / inputs.size());
  for (std::size_t index = 0; index < files.size(); ++index) {
    const std::size_t position = index % inputs.size();
    const auto parse = [&](std::string_view bytes) {
      return parse_input(bytes, inputs[position], shapes[position], command.quantize_inputs);
    };
    sets[index / inputs.size()].set(inputs[position].name, parse_file(files[index], parse));
  }
  return sets;
}

}  // namespace treadle::cli
