// The kernels for one group of nodes.
#pragma once

#include <optional>
#include <span>

#include "backend/common/fusion.h"
#include "backend/opencl/codegen/kernel.h"
#include "backend/opencl/compile/storage.h"
#include "backend/opencl/driver/traits.h"
#include "backend/opencl/tune/variant.h"

namespace treadle::opencl {

Location locate(const ir::Graph& graph, const Storage& storage, const backend::Access& access);

/// The fused op's scratch memory, as `count` partial results after `first` others.
Location scratch(DataType dtype, Size count, Size first = 0);

/// The same elements in the same order, in the fewest axes.
ir::View simplest(const ir::View& view);

struct Task {
  const ir::Graph& graph;
  const backend::Group& group;
  const Traits& traits;
  const Storage& storage;
  Variant variant = {};
  size_t first_launch = 0;  ///< The number, within the Program, of the fused op's first kernel.
  /// The groups of a kernel's copies, if it has several. Each copy stores as its own group says.
  std::span<const backend::Group* const> copies = {};

  /// For another group of the same fused op.
  Task with(const backend::Group& other) const {
    return {graph, other, traits, storage, variant, first_launch, copies};
  }

  const ir::TensorType& output() const { return graph.type(group.outputs[0]); }

  /// The anchor's input of that number.
  const backend::Access& input(size_t index) const { return group.inputs[index]; }
  const Sizes& input_shape(size_t index) const { return input(index).view.shape; }
  DataType dtype() const { return graph.type(input(0).value).dtype; }

  /// That of the anchor's own result, before the expression.
  DataType result_dtype() const { return graph.type(group.anchor->outputs[0]).dtype; }

  bool is_directly_sensitive() const {
    return graph.values[group.anchor->outputs[0]].sensitivity == ir::Sensitivity::direct;
  }

  Location locate(const backend::Access& access) const {
    return opencl::locate(graph, storage, access);
  }
};

Kernels generate(const Task& task);

/// Those of each group in turn.
Kernels generate_apart(const Task& task, std::span<const backend::Group* const> groups);

// The generator of each anchor, by the file that holds it.

// movement.cpp
/// Of a Concat. Each takes two arguments, and a device need allow no more than 1024 bytes of them.
inline constexpr size_t kMaxPartsInKernel = 8;
Kernels generate_map(const Task& task);
Kernels generate(const ir::Concat& op, const Task& task);
Kernels generate(const ir::Pad& op, const Task& task);

// indexing.cpp
Kernels generate(const ir::Gather& op, const Task& task);
/// With a `map`, the updates are a dense piece of its result, and are computed as they are read.
Kernels generate(const ir::Update& op, const Task& task, const backend::Group* map = nullptr);
Kernels generate(const ir::Resample& op, const Task& task);

// window.cpp
bool is_depthwise(const Task& task);
Kernels generate_depthwise(const ir::Conv& op, const Task& task);
Kernels generate(const ir::Pool& op, const Task& task);

// gemm/gemm.cpp
bool is_gemm(const Task& task);
/// Whether two products' kernels differ only in their buffers, and in how they store.
bool are_alike(const Task& one, const Task& other);
bool is_separable(const Task& depthwise, const Task& pointwise);
Kernels generate(const ir::Conv& op, const Task& task);
Kernels generate(const ir::MatMul& op, const Task& task);

// gemm/row_products.cpp
/// Whether it multiplies a single row of floats by constant weights.
bool is_row_product(const Task& task);
/// Whether such a product's kernel can compute that norm as it reads its result.
bool is_norm_of_one_row(const Task& task);
/// Whether both have the same work-groups, which give the same elements.
bool have_one_grid(const Task& one, const Task& other);

// gemm/narrow.cpp
/// Whether it is a product of a few rows and of weights that are quantised in blocks.
bool is_narrow_rows(const Task& task);
/// For row_bundle.cl. `norm` may be null.
Kernel narrow_row_part(const Task& task, const Task* norm);

// attention.cpp
Candidates attention_candidates(const Task& task);
Kernels generate(const ir::Attention& op, const Task& task);

// squeeze_excite.cpp. The caller ensures that each task is the only reader of the one before.
bool is_squeeze_excite(const Task& first, const Task& second, const Task& map);
/// Whether a squeeze-excite's kernel can also compute its input, as the result of `mean`.
bool is_small_mean(const Task& mean, const Task& first);
Kernels generate_squeeze_excite(const Task* mean, const Task& first, const Task& second,
                                const Task& map);

// axis_ops.cpp
/// Whether it is a norm of rows that fit in one work-group. Its kernel can also do the split-K
/// reduction of the gemm before it.
bool is_row_norm(const Task& task);
Kernel combine_and_normalize(const Task& gemm, const Task& norm, int64_t parts);
Kernel combine_partials(const Task& task, ir::Reduction reduction, int64_t parts);
Kernels generate(const ir::Reduce& op, const Task& task);
Kernels generate(const ir::Cumulative& op, const Task& task);
Kernels generate(const ir::Softmax& op, const Task& task);
Kernels generate(const ir::Norm& op, const Task& task);

// sorting.cpp
/// Whether it gives so few entries that going over a line once for each is quicker than sorting.
bool is_found_in_rounds(const ir::TopK& op);
Kernels generate(const ir::TopK& op, const Task& task);
Kernels generate(const ir::Scatter& op, const Task& task);
Kernels generate(const ir::NonMaxSuppression& op, const Task& task);

// scan.cpp
/// It loads each weight for one multiplication, and so takes this much longer than a large product.
inline constexpr double kScanSlowness = 6;
/// What each step costs one work-group that takes them all, in operations. Nothing if a step is too
/// large for that, or has other operators than float products and elementwise functions.
std::optional<double> work_group_operations(const ir::Scan& op, const Traits& traits);
Kernels generate(const ir::Scan& op, const Task& task);

}  // namespace treadle::opencl
