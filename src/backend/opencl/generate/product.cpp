// Convolutions and matrix products. Both are product.cl: a matrix is a picture with a 1x1 window.
#include <algorithm>

#include "backend/opencl/generate/tiling.h"
#include "backend/opencl/generate/window.h"
#include "base/strided_loop.h"

namespace treadle::opencl {
namespace {

/// A batch of products. A convolution's groups are its batch.
struct Product {
  ProductSize size;

  ir::Window window;
  ir::View input;  ///< The first of the batch, as [images, spatial..., channels].
  Shape output;    ///< Of that rank too.

  Location weights;
  ir::View weights_view;  ///< The first of the batch, as [depth, columns].

  /// The batch's axes, and the strides along them of the input, the weights and the output.
  StridedLoop batch;
  int64_t output_row_stride;
};

bool is_whole_vectors(ir::View view, const StridedLoop& batch, size_t array) {
  view.shape.insert(view.shape.begin(), batch.shape.begin(), batch.shape.end());
  view.strides.insert(view.strides.begin(), batch.strides[array].begin(),
                      batch.strides[array].end());
  return is_vectorizable(view);
}

void define_tiling(KernelBuilder& kernel, const Tiling& tiling, const ProductSize& size) {
  kernel.define("TILE_ROWS", tiling.tile_rows);
  kernel.define("TILE_COLUMNS", tiling.tile_columns);
  kernel.define("ITEM_ROWS", tiling.item_rows);
  kernel.define("ITEM_VECTORS", tiling.item_columns / 4);
  kernel.define("SLICES", tiling.slices);
  kernel.define("STAGED_DEPTH", tiling.staged_depth);
  kernel.define("SPLITS", tiling.splits);
  kernel.define("LOCAL_VECTORS", local_values(tiling) / 4);
  kernel.size("ROW_TILES", ceil_divide(size.rows, tiling.tile_rows));
  kernel.size("COLUMN_TILES", ceil_divide(size.columns, tiling.tile_columns));
  kernel.size("SPLIT_DEPTH", split_depth(tiling, size));
}

void define_operands(KernelBuilder& kernel, const Product& product, const Task& task) {
  kernel.size("ROWS", product.size.rows);
  kernel.size("COLUMNS", product.size.columns);
  kernel.size("DEPTH", product.size.depth);
  const auto define_batch = [&](std::string_view name, size_t array) {
    kernel.define(name,
                  kernel.offset_code("batch", product.batch.shape, product.batch.strides[array]));
  };

  kernel.buffer("input", task.locate(task.input(0)));
  define_window(kernel, product.window, product.input, product.output);
  kernel.size("CHANNELS", product.input.shape.back());
  kernel.define("INPUT_IS_VECTORS", is_whole_vectors(product.input, product.batch, 0) ? 1 : 0);
  define_batch("INPUT_BATCH(batch)", 0);

  kernel.buffer("weights", product.weights);
  kernel.size("WEIGHTS_DEPTH_STRIDE", product.weights_view.strides[0]);
  kernel.size("WEIGHTS_COLUMN_STRIDE", product.weights_view.strides[1]);
  kernel.define("WEIGHTS_ARE_VECTORS",
                is_whole_vectors(product.weights_view, product.batch, 1) ? 1 : 0);
  define_batch("WEIGHTS_BATCH(batch)", 1);
  kernel.size("GROUP_COLUMNS",
              product.output_row_stride > product.size.columns ? product.size.columns : 0);

  kernel.size("OUTPUT_ROW_STRIDE", product.output_row_stride);
  define_batch("OUTPUT_BATCH(batch)", 2);
}

Kernels generate_product(const Product& product, const Task& task) {
  const ProductSize& size = product.size;
  const Tiling tiling =
      choose_tiling(size, std::max<size_t>(size_of(task.result_dtype()), 4), task.traits);
  const int width = vector_width(size.columns);
  const int64_t outputs = task.output().size();

  KernelBuilder kernel(task, task.result_dtype(), width);
  define_tiling(kernel, tiling, size);
  define_operands(kernel, product, task);
  const std::string method = define_zero_points(kernel, task, describe(tiling));
  if (tiling.splits > 1) {
    kernel.size("OUTPUTS", outputs);
    kernel.output("partials", kernel.scratch(task.result_dtype(), outputs * tiling.splits));
  } else {
    kernel.store_through_expression();
  }
  const int64_t groups = work_groups(tiling, size);
  Kernels kernels = {kernel.finish({"window.cl", "product_operands.cl", "product.cl"}, method,
                                   tiling.work_items(), {groups, 1, 1})};
  if (tiling.splits > 1)
    kernels.push_back(combine_partials(task, ir::Reduction::sum, tiling.splits));
  return kernels;
}

ir::View last_two_axes(const ir::View& view) {
  return {{view.shape.end() - 2, view.shape.end()},
          {view.strides.end() - 2, view.strides.end()},
          view.offset};
}

/// Makes the input one image of one line, on which the window's coordinates cost nothing.
void use_rows(Product& product, const ir::View& matrix) {
  product.window = {{1}, {1}, {1}, {0}, {0}};
  product.input = apply_view(ir::Reshape{{1, matrix.shape[0], matrix.shape[1]}}, matrix).value();
  product.output = {1, matrix.shape[0], product.size.columns};
  product.size.rows = matrix.shape[0];
}

std::optional<ir::View> as_matrix(const ir::View& view) {
  const int64_t columns = view.shape.back();
  return apply_view(ir::Reshape{{element_count(view.shape) / columns, columns}}, view);
}

}  // namespace

Kernels generate(const ir::Conv& op, const Task& task) {
  const Shape& output = task.output().shape;
  const ir::ConstantPointer& constant = task.graph.values[task.input(1).value].constant;
  ir::View input = task.input(0).view;
  if (constant && op.groups == input.shape.back() && op.groups == output.back()) {
    return generate_depthwise(op, task);
  }

  input.shape.back() /= op.groups;
  const int64_t columns = output.back() / op.groups;
  const int64_t depth = element_count(op.window.size) * input.shape.back();
  const int64_t padded = constant ? round_up(columns, 4) : columns;
  Product product{
      .size = {op.groups, task.output().size() / output.back(), columns, depth},
      .window = op.window,
      .input = input,
      .output = output,
      .weights = constant ? packed_filters(constant, op.groups) : task.locate(task.input(1)),
      .weights_view =
          constant ? ir::View::dense({depth, padded}) : ir::View{{depth, columns}, {1, depth}},
      .batch = {{op.groups},
                {{input.shape.back() * input.strides.back()}, {depth * padded}, {columns}}},
      .output_row_stride = output.back()};

  const auto is_one = [](int64_t stride) { return stride == 1; };
  const bool is_pointwise = depth == input.shape.back() &&
                            std::ranges::all_of(op.window.strides, is_one) &&
                            std::equal(output.begin(), output.end() - 1, input.shape.begin());
  if (const auto matrix = as_matrix(input); matrix && is_pointwise) use_rows(product, *matrix);
  return generate_product(product, task);
}

Kernels generate(const ir::MatMul& /*op*/, const Task& task) {
  const ir::View& a = task.input(0).view;
  const ir::View& b = task.input(1).view;
  const Shape& output = task.output().shape;
  Product product{.size = {1, 0, output.back(), a.shape.back()},
                  .weights = task.locate(task.input(1)),
                  .weights_view = last_two_axes(b),
                  .batch = {{}, {{}, {}, {}}},
                  .output_row_stride = output.back()};

  // Where all share one right operand, the batch is just more rows.
  const bool shares_weights = element_count(b.shape) == element_count(product.weights_view.shape);
  if (const auto matrix = as_matrix(a); matrix && shares_weights) {
    use_rows(product, *matrix);
    return generate_product(product, task);
  }
  use_rows(product, last_two_axes(a));
  const Integers output_strides = dense_strides(output);
  for (size_t axis = 0; axis + 2 < output.size(); ++axis) {
    product.batch.shape.push_back(output[axis]);
    product.batch.strides[0].push_back(a.shape[axis] > 1 ? a.strides[axis] : 0);
    product.batch.strides[1].push_back(b.shape[axis] > 1 ? b.strides[axis] : 0);
    product.batch.strides[2].push_back(output_strides[axis]);
  }
  product.size.batches = element_count(product.batch.shape);
  return generate_product(product, task);
}

}  // namespace treadle::opencl
