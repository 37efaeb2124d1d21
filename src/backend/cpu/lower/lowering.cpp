#include "backend/cpu/lower/lowering.h"

#include "backend/cpu/lower/depth_first_fusion.h"
#include "backend/cpu/lower/joins.h"
#include "backend/cpu/lower/rules.h"
#include "backend/cpu/ops/ops.h"
#include "util/overloaded.h"
#include "util/text.h"

namespace treadle::cpu {
namespace {

/// The primitives without an op of their own. Fusion takes nearly all views before they could
/// become anchors.
template <typename Op>
concept RunsOnReference = kIsAnyOf<Op, ir::Reshape, ir::Transpose, ir::Slice, ir::Broadcast>;

/// Adds the loops of the group's anchor, and names their method.
std::string add_anchor(Builder& builder, const Group& group, const Formula& formula) {
  if (group.anchor_as<ir::MatMul>() != nullptr && formula.dtype == DataType::float64) {
    return add_double_matmul(builder, group);
  }
  const auto plain = [&]<typename Op>(std::string (*add)(Builder&, const Group&, const Op&)) {
    return [&, add](const Op& op) { return add(builder, group, op); };
  };
  const auto computing =
      [&]<typename Op>(std::string (*add)(Builder&, const Group&, const Op&, const Formula&)) {
        return [&, add](const Op& op) {
          const bool has_kernel = is_tuned(builder.graph(), *group.anchor);
          return has_kernel ? add(builder, group, op, formula) : add_reference(builder, group);
        };
      };
  // A primitive that is in none of these lists does not compile.
  return std::visit(
      Overloaded{plain(add_concat), plain(add_pad), plain(add_gather), plain(add_update),
                 plain(add_top_k), computing(add_attention), computing(add_conv),
                 computing(add_matmul), computing(add_pool), computing(add_softmax),
                 computing(add_norm), plain(add_reduce), computing(add_resample), plain(add_scan),
                 plain(add_scatter), plain(add_cumulative), plain(add_integer_map),
                 plain(add_suppression),
                 [&](const RunsOnReference auto&) { return add_reference(builder, group); }},
      group.anchor->op);
}

std::string add_group(Builder& builder, const Group& group) {
  if (group.anchor == nullptr && group.expression.size() == 1) return add_view(builder, group);

  Formula formula = formula_of(builder, group);
  if (group.anchor == nullptr) {
    if (suits_table(builder, group)) return add_table(builder, formula);
    if (try_byte_sum(builder, formula)) return "integer sum";
    builder.add(map_loop(builder.kernels(), formula));
    return "elementwise";
  }
  if (stores_result(builder.graph(), group)) return add_anchor(builder, group, formula);

  const Address floats = builder.temporary(element_count(formula.shape));
  formula.operands[formula.terms[0].operand] = {floats, DataType::float32,
                                                dense_strides(formula.shape)};
  std::string method = add_anchor(builder, group, Formula::identity(formula.shape, floats));
  builder.add(map_loop(builder.kernels(), formula));
  return method;
}

backend::KernelInfo add_depth_first(Builder& builder, std::span<const Group> groups) {
  std::vector<std::string> methods;
  std::vector<size_t> nodes;
  ParallelLoops loops;
  for (const Group& group : groups) {
    methods.push_back(add_group(builder, group));
    nodes.insert(nodes.end(), group.nodes.begin(), group.nodes.end());
    loops.push_back(builder.take_last_loop());
  }
  builder.add(depth_first_loop(builder, groups, std::move(loops)));
  return {"depth first: " + join(methods), nodes};
}

}  // namespace

Listing lower(const ir::Graph& graph, const Resources& resources) {
  const backend::Schedule schedule = backend::fuse(graph, fusion_rules(graph));
  const std::vector<int> readers = count_readers(graph, schedule);
  Builder builder(graph, resources);
  place_joined_parts(builder, schedule, readers);
  for (std::span<const Group> groups = schedule.groups; !groups.empty();) {
    const size_t length = depth_first_length(builder, groups, readers);
    if (length > 1) {
      builder.end_op(add_depth_first(builder, groups.first(length)));
    } else {
      builder.end_op({add_group(builder, groups[0]), groups[0].nodes});
    }
    groups = groups.subspan(length);
  }
  return std::move(builder).finish(schedule.outputs);
}

}  // namespace treadle::cpu
