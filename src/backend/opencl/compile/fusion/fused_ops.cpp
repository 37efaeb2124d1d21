#include "backend/opencl/compile/fusion/fused_ops.h"

#include <algorithm>

#include "backend/opencl/codegen/generate.h"
#include "backend/opencl/compile/fusion/routes.h"

namespace treadle::opencl {
namespace {

using backend::Access;
using backend::Group;
using Groups = std::span<const Group* const>;

constexpr size_t kMaxSiblings = 4;
constexpr size_t kMaxLookAhead = 32;

/// Each work-group of a product computes the norm before it again. With more columns than this, a
/// launch costs less.
constexpr int64_t kMaxNormalizingColumns = 1 << 15;

/// Larger moves fill a device by themselves.
constexpr int64_t kMaxMovedElements = 1 << 16;

/// Each tensor takes up to 16 bytes of a kernel's arguments, of which a device need allow only
/// 1024. Those that are moved bring sizes too.
constexpr size_t kMaxProductTensors = 44;
constexpr size_t kMaxMovedTensors = 24;

class FusedOpPlanner {
 public:
  FusedOpPlanner(const ir::Graph& graph, const backend::Schedule& schedule, const Traits& traits,
                 Storage& storage)
      : graph_(graph),
        traits_(traits),
        storage_(storage),
        readers_(count_readers(graph, schedule)),
        groups_(plan_routes(graph, schedule, storage)) {}

  std::vector<FusedOp> run() && {
    std::vector<FusedOp> fused_ops;
    for (std::span rest(groups_); !rest.empty();
         rest = rest.subspan(fused_ops.back().groups.size())) {
      bring_siblings_forward(rest);
      fused_ops.push_back(first_fused_op(rest));
    }
    return fused_ops;
  }

 private:
  Task task_for(const Group& group) const { return {graph_, group, traits_, storage_}; }

  /// Whether `reader` takes all of what `writer` gives as its first input, and nothing else does.
  bool feeds_only(const Group& writer, const Group& reader) const {
    const ir::ValueId value = writer.outputs[0];
    return writer.outputs.size() == 1 && readers_[value] == 1 && reader.anchor != nullptr &&
           reader.inputs[0].value == value && is_whole(graph_, reader.inputs[0]);
  }

  /// Whether `group` reads anything that those write.
  bool depends_on(const Group& group, Groups earlier) const {
    const auto is_theirs = [&](const Access& access) {
      for (const Group* other : earlier) {
        for (const ir::ValueId output : other->outputs) {
          if (storage_.home_of(output) == access.value) return true;
        }
      }
      return false;
    };
    const Group* map = storage_.map_after(group.outputs[0]);
    return std::ranges::any_of(group.inputs, is_theirs) ||
           std::ranges::any_of(group.operands, is_theirs) ||
           (map != nullptr && std::ranges::any_of(map->operands, is_theirs));
  }

  size_t count_tensors(const Group& group) const {
    const Group* map = storage_.map_after(group.outputs[0]);
    return group.inputs.size() + group.operands.size() + 1 +
           (map != nullptr ? map->operands.size() : 0);
  }

  /// How many of those that come first could share a launch, if they are products.
  size_t max_siblings(Groups rest) const {
    size_t count = 0;
    for (size_t tensors = 0; count < std::min(rest.size(), kMaxSiblings); ++count) {
      tensors += count_tensors(*rest[count]);
      if (tensors > kMaxProductTensors) break;
    }
    return count;
  }

  bool is_sibling(Groups earlier, const Group& group) const {
    const Group& first = *earlier[0];
    return is_gemm(task_for(first)) && is_gemm(task_for(group)) &&
           group.inputs[0].value == first.inputs[0].value && !depends_on(group, earlier) &&
           are_alike(task_for(first), task_for(group));
  }

  /// Exporters often write one branch of a block after the whole of the other.
  void bring_siblings_forward(std::span<const Group*> rest) const {
    if (!is_gemm(task_for(*rest[0]))) return;
    size_t count = 1;
    for (size_t at = 1; at < std::min(rest.size(), kMaxLookAhead) && count < kMaxSiblings; ++at) {
      if (!is_sibling(rest.first(at), *rest[at])) continue;
      std::rotate(rest.begin() + count++, rest.begin() + at, rest.begin() + at + 1);
    }
  }

  /// Whether a product needs no more of those before it than the same element of the last one's
  /// result, as in a gated layer.
  bool can_follow(Groups earlier, const Group& group) const {
    const Group& last = *earlier.back();
    const auto is_elsewhere = [&](const Access& operand) {
      return operand.value == last.outputs[0] && !is_whole(graph_, operand);
    };
    return !depends_on(group, earlier.first(earlier.size() - 1)) &&
           !storage_.routes.contains(last.outputs[0]) &&
           storage_.map_after(group.outputs[0]) == nullptr &&
           std::ranges::none_of(group.operands, is_elsewhere) &&
           have_one_grid(task_for(last), task_for(group));
  }

  /// How many products of the same row come first, which have work-groups of one size.
  size_t count_row_products(Groups rest) const {
    size_t count = 0;
    for (const size_t most = max_siblings(rest); count < most; ++count) {
      const Group& group = *rest[count];
      const Groups earlier = rest.first(count);
      if (!is_row_product(task_for(group)) || !is_whole(graph_, group.inputs[0]) ||
          group.inputs[0].value != rest[0]->inputs[0].value ||
          is_narrow_rows(task_for(group)) != is_narrow_rows(task_for(*rest[0])) ||
          (depends_on(group, earlier) && !can_follow(earlier, group))) {
        break;
      }
    }
    return count;
  }

  /// The same after a norm that only they read, counting the norm. Else 0.
  size_t count_normalized_row_products(Groups rest) const {
    if (!is_norm_of_one_row(task_for(*rest[0]))) return 0;
    const ir::ValueId row = rest[0]->outputs[0];
    const Groups products = rest.subspan(1, count_row_products(rest.subspan(1)));
    Size columns = 0;
    for (const Group* product : products) columns += graph_.type(product->outputs[0]).size();
    const bool are_its_readers = std::ssize(products) == readers_[row] && !products.empty() &&
                                 products[0]->inputs[0].value == row;
    return are_its_readers && columns.hint() <= kMaxNormalizingColumns ? products.size() + 1 : 0;
  }

  /// An error names one node of a launch, so those that can fail otherwise than updates stay alone.
  bool is_small_move(const Group& group) const {
    if (group.anchor_as<ir::Update>() != nullptr) return true;
    return (group.anchor == nullptr || backend::is_one_of<ir::Concat, ir::Pad>(*group.anchor)) &&
           group.inputs.size() <= kMaxPartsInKernel && !can_fail(group) &&
           graph_.type(group.outputs[0]).size().hint() <= kMaxMovedElements;
  }

  /// How many small moves come first that are independent, but for maps that updates compute again.
  size_t count_moves(Groups rest) const {
    size_t count = 0;
    size_t tensors = 0;
    for (; count < rest.size() && is_small_move(*rest[count]); ++count) {
      Group group = *rest[count];
      if (const Group* map = find_map_of_updates(group, rest.first(count))) {
        group.inputs.erase(group.inputs.begin() + 1);
        group.operands = map->operands;
      }
      tensors += count_tensors(group);
      if (tensors > kMaxMovedTensors || depends_on(group, rest.first(count))) break;
    }
    return count;
  }

  bool is_normalized(const Group& gemm, const Group& norm) const {
    const ir::ValueId value = gemm.outputs[0];
    return is_row_norm(task_for(norm)) && is_gemm(task_for(gemm)) &&
           task_for(gemm).dtype() == DataType::float32 && norm.inputs[0].value == value &&
           is_whole(graph_, norm.inputs[0]) &&
           std::ranges::count(norm.operands, value, &Access::value) == 0 &&
           storage_.map_after(norm.outputs[0]) == nullptr;
  }

  bool starts_squeeze_excite(Groups rest) const {
    return rest.size() >= 3 && feeds_only(*rest[0], *rest[1]) &&
           readers_[rest[1]->outputs[0]] == 1 &&
           is_squeeze_excite(task_for(*rest[0]), task_for(*rest[1]), task_for(*rest[2]));
  }

  FusedOp first_fused_op(Groups rest) const {
    const auto fused_op = [&](FusedOp::Kind kind, size_t count) {
      return FusedOp{kind, {rest.begin(), rest.begin() + count}};
    };
    const auto task = [&](size_t index) { return task_for(*rest[index]); };
    const size_t rows = std::max(count_normalized_row_products(rest), count_row_products(rest));
    if (rows > 1) return fused_op(FusedOp::Kind::row_products, rows);
    if (const size_t moves = count_moves(rest); moves > 1) {
      return fused_op(FusedOp::Kind::moves, moves);
    }
    if (rest.size() >= 2 && is_normalized(*rest[0], *rest[1]) &&
        count_normalized_row_products(rest.subspan(1)) == 0)
      return fused_op(FusedOp::Kind::normalized, 2);
    if (starts_squeeze_excite(rest)) return fused_op(FusedOp::Kind::squeeze_excite, 3);
    if (rest.size() >= 2 && rest[0]->anchor != nullptr && feeds_only(*rest[0], *rest[1])) {
      if (is_separable(task(0), task(1))) return fused_op(FusedOp::Kind::separable, 2);
      if (starts_squeeze_excite(rest.subspan(1)) && is_small_mean(task(0), task(1)))
        return fused_op(FusedOp::Kind::squeeze_excite, 4);
    }
    size_t count = 1;
    while (count < max_siblings(rest) && is_sibling(rest.first(count), *rest[count])) ++count;
    return fused_op(count > 1 ? FusedOp::Kind::siblings : FusedOp::Kind::single, count);
  }

  const ir::Graph& graph_;
  const Traits& traits_;
  const Storage& storage_;
  std::vector<int> readers_;
  std::vector<const Group*> groups_;
};

}  // namespace

std::span<const Group* const> FusedOp::storing_groups() const {
  const std::span all(groups);
  if (kind == Kind::separable || kind == Kind::squeeze_excite) return all.last(1);
  return all.subspan(kind == Kind::row_products && all[0]->anchor_as<ir::Norm>() != nullptr ? 1
                                                                                            : 0);
}

const Group* find_map_of_updates(const Group& update, Groups earlier) {
  if (update.anchor_as<ir::Update>() == nullptr) return nullptr;
  const auto map = std::ranges::find_if(earlier, [&](const Group* group) {
    return group->anchor == nullptr && group->outputs[0] == update.inputs[1].value;
  });
  return map != earlier.end() && update.inputs[1].view.is_dense() ? *map : nullptr;
}

std::vector<FusedOp> plan_fused_ops(const ir::Graph& graph, const backend::Schedule& schedule,
                                    const Traits& traits, Storage& storage) {
  return FusedOpPlanner(graph, schedule, traits, storage).run();
}

}  // namespace treadle::opencl
