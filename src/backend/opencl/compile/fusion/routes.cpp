#include "backend/opencl/compile/fusion/routes.h"

#include <algorithm>
#include <optional>

#include "backend/opencl/codegen/generate.h"
#include "backend/opencl/codegen/scalar_code.h"
#include "backend/opencl/compile/rules.h"

namespace treadle::opencl {
namespace {

using backend::Access;
using backend::Group;

/// Writes that are not vectors waste bandwidth. Up to this size, a launch costs more.
constexpr int64_t kMaxScatteredElements = 1 << 18;

/// Each adds code to every kernel that stores through it.
constexpr size_t kMaxMoves = 8;

/// Where each of `count` elements that `source` reads must go, to appear at `target`.
std::optional<ir::View> inverse(const ir::View& source, Size count, const ir::View& target) {
  if (element_count(source.shape) != count) return std::nullopt;
  Integers order = integer_range(0, std::ssize(source.shape));
  std::ranges::stable_sort(order, std::greater{},
                           [&](int64_t axis) { return source.strides[axis].hint(); });
  const Sizes shape = permuted(source.shape, order);
  if (!ir::View{shape, permuted(source.strides, order)}.is_dense()) return std::nullopt;
  const ir::View result = simplest({shape, permuted(target.strides, order), target.offset});
  if (result.strides.back() != 1 && count.hint() > kMaxScatteredElements) return std::nullopt;
  return result;
}

class RoutePlanner {
 public:
  RoutePlanner(const ir::Graph& graph, const backend::Schedule& schedule, Storage& storage)
      : graph_(graph),
        storage_(storage),
        readers_(count_readers(graph, schedule)),
        writers_(graph.values.size()) {}

  /// Returns whether it needs a kernel.
  bool add(const Group& group) {
    if (absorb(group)) return false;
    ++kernels_;
    const bool can_reroute = group.anchor == nullptr || uses_store(*group.anchor);
    for (const ir::ValueId output : group.outputs) {
      writers_[output] = {.first = kernels_, .last = kernels_, .can_reroute = can_reroute};
    }
    return true;
  }

 private:
  /// The groups that store a value, counted from 1. An input or a constant has none.
  struct Writers {
    size_t first = 0;
    size_t last = 0;
    bool can_reroute = false;
    bool have_map = false;
    size_t moves = 0;
  };

  using Routes = std::map<ir::ValueId, Route>;

  bool absorb(const Group& group) {
    Routes routes = routes_through(group);
    if (routes.empty()) return false;
    Writers all{.first = kernels_, .can_reroute = true};
    for (const auto& [source, route] : routes) {
      const Writers& own = writers_[source];
      all.first = std::min(all.first, own.first);
      all.last = std::max(all.last, own.last);
      all.have_map = all.have_map || own.have_map;
      all.moves = std::max(all.moves, own.moves + route.moves.size());
    }
    if (all.moves > kMaxMoves) return false;
    if (group.expression.size() > 1) {
      const auto is_late = [&](const Access& operand) {
        return !routes.contains(operand.value) && writers_[operand.value].last >= all.first;
      };
      if (all.have_map || can_fail(group) || std::ranges::any_of(group.operands, is_late)) {
        return false;
      }
      for (auto& [source, route] : routes) route.moves.back().map = &group;
      all.have_map = true;
    }
    writers_[group.outputs[0]] = all;
    storage_.routes.merge(routes);
    return true;
  }

  /// The routes that would replace the group's moves, without its expression. Empty if it must
  /// stay.
  Routes routes_through(const Group& group) const {
    if (group.anchor == nullptr) return through_map(group);
    const auto* concat = group.anchor_as<ir::Concat>();
    if (concat == nullptr) return {};
    const Routes rolled = through_roll(group, concat->axis);
    return rolled.empty() ? through_concat(group, concat->axis) : rolled;
  }

  bool is_only_for(ir::ValueId value, int reads) const {
    return writers_[value].can_reroute && readers_[value] == reads;
  }

  Routes through_concat(const Group& group, int64_t axis) const {
    ir::View part = ir::View::dense(graph_.shape(group.outputs[0]));
    Routes routes;
    for (const Access& source : group.inputs) {
      if (!is_only_for(source.value, 1)) return {};
      const auto view = inverse(source.view, graph_.type(source.value).size(), part);
      if (!view) return {};
      routes[source.value] = {group.outputs[0], {{*view}}};
      part.offset += source.view.shape[axis] * part.strides[axis];
    }
    return routes;
  }

  /// A roll joins the end of a tensor and its start.
  Routes through_roll(const Group& group, int64_t axis) const {
    const Access& end = group.inputs.front();
    const Access& start = group.inputs.back();
    if (group.inputs.size() != 2 || end.value != start.value || !is_only_for(end.value, 2) ||
        end.view.strides != start.view.strides || start.view.offset != 0 ||
        end.view.offset != start.view.shape[axis] * start.view.strides[axis]) {
      return {};
    }
    const Sizes& shape = graph_.shape(group.outputs[0]);
    const auto unrolled =
        inverse({shape, start.view.strides}, graph_.type(end.value).size(), ir::View::dense(shape));
    if (!unrolled) return {};
    const auto [outer, size, inner] = split_at(shape, axis);
    const Move roll{ir::View::dense({outer, size * inner}), end.view.shape[axis] * inner};
    return {{end.value, {group.outputs[0], {{*unrolled}, roll}}}};
  }

  /// Routes the operand that is stored last, since the others are ready by then.
  Routes through_map(const Group& group) const {
    const auto source = std::ranges::max_element(
        group.operands, {}, [&](const Access& operand) { return writers_[operand.value].last; });
    if (source == group.operands.end() || !is_only_for(source->value, 1)) return {};
    std::vector<ir::View> views = source->outer_views;
    views.push_back(source->view);
    Route route{group.outputs[0], {}};
    for (auto view = views.rbegin(); view != views.rend(); ++view) {
      const auto back =
          inverse(*view, graph_.type(source->value).size(), ir::View::dense(view->shape));
      if (!back) return {};
      route.moves.push_back({*back});
    }
    route.moves.back().given = source - group.operands.begin();
    return {{source->value, route}};
  }

  const ir::Graph& graph_;
  Storage& storage_;
  std::vector<int> readers_;
  std::vector<Writers> writers_;
  size_t kernels_ = 0;
};

}  // namespace

std::vector<const Group*> plan_routes(const ir::Graph& graph, const backend::Schedule& schedule,
                                      Storage& storage) {
  RoutePlanner planner(graph, schedule, storage);
  std::vector<const Group*> groups;
  for (const Group& group : schedule.groups) {
    if (planner.add(group)) groups.push_back(&group);
  }
  return groups;
}

bool can_fail(const Group& group) {
  return std::ranges::any_of(group.expression, [](const backend::Term& term) {
    return term.kind == backend::Term::Kind::function && checks_divisor(term.op, term.dtype);
  });
}

}  // namespace treadle::opencl
