#include "backend/cpu/lowering.h"

#include "backend/cpu/chain.h"
#include "backend/cpu/joins.h"
#include "backend/cpu/steps/bytes.h"
#include "backend/cpu/steps/rescaling.h"
#include "backend/cpu/steps/steps.h"
#include "base/text.h"

namespace treadle::cpu {
namespace {

using backend::is_one_of;

bool gives_floats(const ir::Graph& graph, const ir::Node& node) {
  return graph.type(node.outputs[0]).dtype == DataType::float32;
}

bool is_integer_product(const ir::Node& node) {
  return is_one_of<ir::Conv, ir::MatMul>(node) && has_zero_points(node);
}

/// Whether a node that computes, and does not just move, has a kernel other than src/eval's.
bool is_tuned(const ir::Graph& graph, const ir::Node& node) {
  const auto* pool = ir::as<ir::Pool>(node);
  return gives_floats(graph, node) || is_integer_product(node) ||
         (pool != nullptr && pool->reduction == ir::Reduction::maximum &&
          is_bytes(graph.type(node.outputs[0]).dtype));
}

/// An integer is stored, since the floats of an expression could not stand for it.
bool ends_expression(const ir::Graph& graph, const ir::Node& node) {
  const auto* function = ir::as<ir::Elementwise>(node);
  return function != nullptr && function->op == ir::ScalarOp::cast && is_integer(function->dtype) &&
         graph.type(node.inputs[0]).dtype == DataType::float32;
}

/// Expressions compute in float32. That covers booleans, and casts to it from any type.
bool joins_expression(const ir::Graph& graph, const ir::Node& node) {
  return gives_floats(graph, node) || ends_expression(graph, node) ||
         (info_of(std::get<ir::Elementwise>(node.op).op).is_comparison &&
          graph.type(node.inputs[0]).dtype == DataType::float32);
}

bool takes_epilogue(const ir::Graph& graph, const ir::Node& node) {
  return is_integer_product(node) ||
         (gives_floats(graph, node) &&
          is_one_of<ir::Conv, ir::MatMul, ir::Pool, ir::Softmax, ir::Norm>(node));
}

bool reads_strided(const ir::Graph& graph, const ir::Node& node, size_t input,
                   const ir::View& view) {
  if (is_one_of<ir::Concat, ir::Pad>(node)) return true;
  if (!is_tuned(graph, node) || input > 1) return false;
  if (is_one_of<ir::MatMul>(node)) return input == 1 || view.strides.back() == 1;
  return is_one_of<ir::Conv>(node) && input == 0 && !is_depthwise(graph, node) &&
         winograd_tile_size(graph, node) == 0;
}

/// Adds the passes of the group's anchor, and names their method.
std::string add_anchor(Builder& builder, const Group& group, const Formula& formula) {
  return std::visit(
      [&](const auto& op) -> std::string {
        if constexpr (requires { add_movement(builder, group, op); }) {
          return add_movement(builder, group, op);
        } else if constexpr (requires { add_arithmetic(builder, group, op, formula); }) {
          if (is_tuned(builder.graph(), *group.anchor)) {
            return add_arithmetic(builder, group, op, formula);
          }
        }
        return add_reference(builder, group);
      },
      group.anchor->op);
}

std::string add_group(Builder& builder, const Group& group) {
  const bool computes = group.expression.size() > 1;
  if (group.anchor == nullptr && !computes) return add_view(builder, group);

  Formula formula = formula_of(builder, group);
  if (group.anchor == nullptr) {
    if (suits_table(builder, group)) return add_table(builder, formula);
    builder.add(map_pass(builder.kernels(), formula));
    return "elementwise";
  }
  const bool fits = !computes || formula.dtype == DataType::float32 ||
                    (is_integer_product(*group.anchor) && Rescaling::suits(formula));
  if (fits) return add_anchor(builder, group, formula);

  // The anchor's floats do not fit where the booleans or integers go.
  const Address floats = builder.temporary(element_count(formula.shape));
  formula.operands[formula.terms[0].operand] = {floats, DataType::float32,
                                                dense_strides(formula.shape)};
  std::string method = add_anchor(builder, group, Formula::identity(formula.shape, floats));
  builder.add(map_pass(builder.kernels(), formula));
  return method;
}

backend::KernelInfo add_chain(Builder& builder, std::span<const Group> groups) {
  std::vector<std::string> methods;
  std::vector<size_t> nodes;
  Passes passes;
  for (const Group& group : groups) {
    methods.push_back(add_group(builder, group));
    nodes.insert(nodes.end(), group.nodes.begin(), group.nodes.end());
    passes.push_back(builder.take_last_pass());
  }
  builder.add(chain_pass(builder, groups, std::move(passes)));
  return {is_attention(builder.graph(), groups) ? "attention" : "depth first: " + join(methods),
          nodes};
}

/// How often each value is read, by the groups and as an output.
std::vector<int> count_readers(const ir::Graph& graph, const backend::Schedule& schedule) {
  std::vector<int> readers(graph.values.size());
  const auto count = [&](const std::vector<Access>& accesses) {
    for (const Access& access : accesses) ++readers[access.value];
  };
  for (const Group& group : schedule.groups) {
    count(group.inputs);
    count(group.operands);
  }
  count(schedule.outputs);
  return readers;
}

}  // namespace

Listing lower(const ir::Graph& graph, const Resources& resources) {
  const backend::Schedule schedule =
      backend::fuse(graph, {std::bind_front(joins_expression, std::cref(graph)),
                            std::bind_front(takes_epilogue, std::cref(graph)),
                            std::bind_front(reads_strided, std::cref(graph)),
                            std::bind_front(ends_expression, std::cref(graph))});
  const std::vector<int> readers = count_readers(graph, schedule);
  Builder builder(graph, resources);
  place_joined_parts(builder, schedule, readers);
  for (std::span<const Group> groups = schedule.groups; !groups.empty();) {
    const size_t length = chain_length(builder, groups, readers);
    if (length > 1) {
      builder.end_step(add_chain(builder, groups.first(length)));
    } else {
      builder.end_step({add_group(builder, groups[0]), groups[0].nodes});
    }
    groups = groups.subspan(length);
  }
  return std::move(builder).finish(schedule.outputs);
}

}  // namespace treadle::cpu
