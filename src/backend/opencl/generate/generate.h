// The kernels for one group of nodes.
#pragma once

#include <optional>
#include <string>

#include "backend/fusion.h"
#include "backend/opencl/kernel.h"
#include "backend/opencl/traits.h"

namespace treadle::opencl {

struct Task {
  const ir::Graph& graph;
  const backend::Group& group;
  const Traits& traits;
  size_t first_launch;  ///< The number, within the Program, of the group's first kernel.

  const ir::TensorType& output() const { return graph.type(group.outputs[0]); }

  /// The anchor's input of that number.
  const backend::Access& input(size_t index) const { return group.inputs[index]; }
  const Shape& input_shape(size_t index) const { return input(index).view.shape; }
  DataType dtype() const { return graph.type(input(0).value).dtype; }

  /// That of the anchor's own result, before the expression.
  DataType result_dtype() const { return graph.type(group.anchor->outputs[0]).dtype; }

  Location locate(const backend::Access& access) const;
};

Kernels generate(const Task& task);

/// Why no kernel can be generated for the node, or nothing if one can.
std::optional<std::string> refusal(const ir::Graph& graph, const ir::Node& node,
                                   const Traits& traits);

backend::FusionRules fusion_rules();

// The generator of each anchor, by the file that holds it.

// movement.cpp
Kernels generate_map(const Task& task);
Kernels generate(const ir::Concat& op, const Task& task);
Kernels generate(const ir::Pad& op, const Task& task);

// indexing.cpp
Kernels generate(const ir::Gather& op, const Task& task);
Kernels generate(const ir::Scatter& op, const Task& task);
Kernels generate(const ir::Resample& op, const Task& task);

// window.cpp
Kernels generate_depthwise(const ir::Conv& op, const Task& task);
Kernels generate(const ir::Pool& op, const Task& task);

// product.cpp
Kernels generate(const ir::Conv& op, const Task& task);
Kernels generate(const ir::MatMul& op, const Task& task);

// lines.cpp
Kernel combine_partials(const Task& task, ir::Reduction reduction, int64_t parts);
Kernels generate(const ir::Reduce& op, const Task& task);
Kernels generate(const ir::Accumulate& op, const Task& task);
Kernels generate(const ir::Softmax& op, const Task& task);
Kernels generate(const ir::Norm& op, const Task& task);
Kernels generate(const ir::TopK& op, const Task& task);

}  // namespace treadle::opencl
