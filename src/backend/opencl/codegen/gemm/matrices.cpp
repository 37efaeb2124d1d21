#include "backend/opencl/codegen/gemm/matrices.h"

#include <fmt/core.h>

#include <algorithm>

#include "backend/opencl/codegen/gemm/narrow.h"
#include "eval/evaluate.h"
#include "ir/numbers.h"

namespace treadle::opencl {
namespace {

bool is_in_vectors(ir::View view, const SymbolicLoop& batch, size_t array, int64_t width) {
  view.shape.insert(view.shape.begin(), batch.shape.begin(), batch.shape.end());
  view.strides.insert(view.strides.begin(), batch.strides[array].begin(),
                      batch.strides[array].end());
  return is_vectorizable(view, width);
}

ir::View last_two_axes(const ir::View& view) {
  return {{view.shape.end() - 2, view.shape.end()},
          {view.strides.end() - 2, view.strides.end()},
          view.offset};
}

std::optional<ir::View> as_matrix(const ir::View& view) {
  const Size columns = view.shape.back();
  return apply_view(ir::Reshape{{element_count(view.shape) / columns, columns}}, view);
}

/// Null unless the right operand is the whole of a constant.
ir::ConstantPointer constant_weights(const Task& task, Size rows) {
  const backend::Access& access = task.input(1);
  const ir::ConstantPointer& constant = task.graph.values[access.value].constant;
  if (!constant || !is_whole(task.graph, access)) return nullptr;
  const bool gains =
      task.locate(task.input(0)).dtype == DataType::float16 || rows.hint() <= kFewRows;
  return gains && task.storage.half_gemms.contains(task.group.anchor)
             ? task.storage.to_half(constant)
             : constant;
}

Gemm convolution_of(const ir::Conv& op, const Task& task) {
  const Sizes& output = task.output().shape;
  ir::View input = task.input(0).view;
  input.shape.back() /= op.groups;
  const Size rows = task.output().size() / output.back();
  const Size columns = output.back() / op.groups;
  const Size k_size = element_count(op.window.size) * input.shape.back();
  const ir::ConstantPointer constant = constant_weights(task, rows);
  Gemm gemm{.size = {op.groups, rows, columns, k_size},
            .window = op.window,
            .input_location = task.locate(task.input(0)),
            .input = input,
            .output = output,
            .weights = task.locate(task.input(1)),
            .weights_view = {{k_size, columns}, {1, k_size}},
            .batch = {{op.groups},
                      {{input.shape.back() * input.strides.back()},
                       {constant ? Size(1) : k_size * columns},
                       {columns}}},
            .output_row_stride = output.back()};
  if (constant) gemm.constant_weights = {constant, k_size, columns, true};

  const auto is_one = [](int64_t stride) { return stride == 1; };
  const bool is_pointwise = k_size == input.shape.back() &&
                            std::ranges::all_of(op.window.strides, is_one) &&
                            std::equal(output.begin(), output.end() - 1, input.shape.begin());
  if (const auto matrix = as_matrix(input); matrix && is_pointwise) gemm.use_rows(*matrix);
  return gemm;
}

Gemm matmul_of(const Task& task) {
  const ir::View& a = task.input(0).view;
  const ir::View& b = task.input(1).view;
  const Sizes& output = task.output().shape;
  Gemm gemm{.size = {1, 0, output.back(), a.shape.back()},
            .input_location = task.locate(task.input(0)),
            .weights = task.locate(task.input(1)),
            .weights_view = last_two_axes(b),
            .batch = {{}, {{}, {}, {}}},
            .output_row_stride = output.back()};
  const Size matrix_size = element_count(gemm.weights_view.shape);
  const ir::NarrowMatrix* narrow = backend::narrow_weights(task.graph, *task.group.anchor);
  const ir::ConstantPointer constant =
      narrow == nullptr        ? constant_weights(task, task.output().size() / output.back())
      : narrow->has_integers() ? nullptr
                               : narrow->codes;
  const bool is_by_columns = narrow != nullptr && narrow->is_transposed;
  if (constant) gemm.constant_weights = {constant, gemm.size.k_size, output.back(), is_by_columns};

  // Where all share one right operand, the batch is just more rows.
  if (const auto matrix = as_matrix(a); matrix && element_count(b.shape) == matrix_size) {
    gemm.use_rows(*matrix);
    return gemm;
  }
  gemm.use_rows(last_two_axes(a));
  const Sizes output_strides = dense_strides(output);
  for (size_t axis = 0; axis + 2 < output.size(); ++axis) {
    gemm.batch.shape.push_back(output[axis]);
    gemm.batch.strides[0].push_back(a.shape[axis] > 1 ? a.strides[axis] : Size(0));
    gemm.batch.strides[1].push_back(
        b.shape[axis] > 1 ? b.strides[axis] / (constant ? matrix_size : Size(1)) : Size(0));
    gemm.batch.strides[2].push_back(output_strides[axis]);
  }
  gemm.size.batches = element_count(gemm.batch.shape);
  return gemm;
}

}  // namespace

Location Matrices::packed(bool by_columns, int64_t multiple) const {
  const DataType dtype = constant->type.dtype;
  const Integers stored =
      is_by_columns ? Integers{count(), columns, k_size} : Integers{count(), k_size, columns};
  const int64_t length = by_columns ? k_size : columns;
  const int64_t zeros = round_up(length, multiple) - length;
  const bool transposes = by_columns != is_by_columns;
  const Integers shape = {constant->type.size() / length, length + zeros};
  const auto load = [=, source = constant] {
    const auto original = std::make_shared<Tensor>(source->load());
    auto result = std::make_shared<Tensor>(Tensor::view(dtype, stored, original->data(), original));
    if (transposes) *result = eval::evaluate(ir::Transpose{{0, 2, 1}}, {result.get(), 1})[0];
    if (zeros > 0)
      *result = eval::evaluate(ir::Pad{{0, 0, 0}, {0, 0, zeros}},
                               std::array{*result, Tensor(dtype, {})})[0];
    return Tensor::view(dtype, shape, result->data(), result);
  };
  const Hash key =
      hash_of(fmt::format("{} {} {}", to_string(stored), transposes, zeros), constant->key);
  const ir::TensorType type{dtype, shape};
  return {Location::Kind::weights, dtype, ir::kNone,
          std::make_shared<ir::Constant>(ir::Constant{type, key, load})};
}

Location Matrices::packed_in_words() const {
  const int64_t words = ceil_divide(k_size, 4);
  const int64_t pitch = round_up(columns, 4);
  const ir::TensorType type{DataType::uint32, {count() * (words + 1), pitch}};
  const auto load = [=, *this] {
    const Tensor source = constant->load();
    const unsigned flip = flip_to_int8(source.dtype());
    const auto* byte = static_cast<const std::uint8_t*>(source.data());
    Tensor result(type.dtype, type.shape);
    for (int64_t at = 0; at < constant->type.size(); ++at) {
      const int64_t k = is_by_columns ? at % k_size : at / columns % k_size;
      const int64_t column = is_by_columns ? at / k_size % columns : at % columns;
      const int64_t first = at / (k_size * columns) * (words + 1) * pitch + column;
      const std::uint32_t bits = byte[at] ^ flip;
      result.values<std::uint32_t>()[first + k / 4 * pitch] |= bits << (8 * (k % 4));
      result.values<std::uint32_t>()[first + words * pitch] += static_cast<std::int8_t>(bits);
    }
    return result;
  };
  const Hash key =
      hash_of(fmt::format("words {} {} {}", k_size, columns, is_by_columns), constant->key);
  return {Location::Kind::weights, type.dtype, ir::kNone,
          std::make_shared<ir::Constant>(ir::Constant{type, key, load})};
}

void Gemm::use_rows(const ir::View& matrix) {
  window = {{1}, {1}, {1}, {0}, {0}};
  input = apply_view(ir::Reshape{{1, matrix.shape[0], matrix.shape[1]}}, matrix).value();
  output = {1, matrix.shape[0], size.columns};
  size.rows = matrix.shape[0];
}

bool Gemm::is_dense_layer() const {
  return constant_weights && size.batches == 1 && input.is_dense() && window.size == Integers{1} &&
         input.shape == Sizes{1, size.rows, size.k_size} && window.strides[0] == 1 &&
         window.pads_before[0] == 0;
}

bool Gemm::is_lhs_in_vectors(int64_t width) const { return is_in_vectors(input, batch, 0, width); }

bool Gemm::is_rhs_in_vectors(const ir::View& view, int64_t width) const {
  return is_in_vectors(view, batch, 1, width);
}

Gemm gemm_of(const Task& task) {
  const auto* op = task.group.anchor_as<ir::Conv>();
  return op != nullptr ? convolution_of(*op, task) : matmul_of(task);
}

bool is_symmetric(const Task& task) {
  const ir::ConstantPointer& constant = task.graph.values[task.input(3).value].constant;
  if (!constant) return false;
  const int64_t middle = flip_to_int8(constant->type.dtype);
  return std::ranges::all_of(ir::numbers_of<int64_t>(constant->load()),
                             [&](int64_t zero) { return zero == middle; });
}

DataType tensor_core_operand(const Gemm& gemm, const Task& task) {
  const DataType lhs = gemm.input_location.dtype;
  if (lhs != DataType::float16) return lhs;
  const DataType rhs =
      gemm.constant_weights ? gemm.constant_weights->constant->type.dtype : gemm.weights.dtype;
  const bool may_be_halves = quantized_weights(task) != nullptr
                                 ? task.storage.half_gemms.contains(task.group.anchor)
                                 : rhs == DataType::float16;
  return may_be_halves ? lhs : DataType::float32;
}

bool is_lhs_in_chunks(const Gemm& gemm, const Task& task) {
  const DataType operand = tensor_core_operand(gemm, task);
  return gemm.input_location.dtype == operand && gemm.is_lhs_in_vectors(elements_in_chunk(operand));
}

bool is_rhs_in_chunks(const Gemm& gemm, const Task& task) {
  const DataType operand = tensor_core_operand(gemm, task);
  if (gemm.constant_weights) {
    return !is_float(operand) || gemm.constant_weights->constant->type.dtype == operand;
  }
  const ir::View by_columns = apply_view(ir::Transpose{{1, 0}}, gemm.weights_view).value();
  return quantized_weights(task) == nullptr && gemm.weights.dtype == operand &&
         gemm.is_rhs_in_vectors(by_columns, elements_in_chunk(operand));
}

}  // namespace treadle::opencl
