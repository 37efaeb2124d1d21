#include "backend/opencl/codegen/variants.h"

#include <algorithm>
#include <functional>

#include "backend/opencl/codegen/bundle.h"
#include "backend/opencl/codegen/gemm/gemm.h"
#include "backend/opencl/codegen/gemm/row_products.h"
#include "backend/opencl/codegen/ops/axis_ops.h"
#include "backend/opencl/codegen/ops/window.h"

namespace treadle::opencl {
namespace {

/// Appends `copy` to `kernel`, giving it scratch memory of its own.
void add_copy(Kernel& kernel, const Kernel& copy, Size scratch_bytes) {
  for (size_t index = 0; index < kernel.buffers.size(); ++index) {
    Location location = copy.buffers[index].locations[0];
    if (location.kind == Location::Kind::scratch) {
      location.offset += kernel.groups[2] * scratch_bytes / size_of(location.dtype);
      location.extent = (kernel.groups[2] + 1) * scratch_bytes;
    }
    kernel.buffers[index].locations.push_back(location);
  }
  kernel.groups[2] += 1;
}

Size scratch_bytes_of(const Kernels& kernels) {
  constexpr size_t kWidestVector = 32;
  Size bytes = 0;
  for (const Kernel& kernel : kernels) {
    for (const BufferParameter& buffer : kernel.buffers) {
      const Location& location = buffer.locations[0];
      if (location.kind == Location::Kind::scratch) bytes = symbolic_max(bytes, location.extent);
    }
  }
  return round_up(bytes, kWidestVector);
}

bool is_same_place(const Location& one, const Location& other) {
  return one.kind == other.kind && one.value == other.value && one.weights == other.weights &&
         is_known_equal(one.offset, other.offset);
}

/// Leaves one location of each buffer that all copies share.
void merge_shared_buffers(Kernel& kernel) {
  for (auto& [name, locations, is_written] : kernel.buffers) {
    if (std::ranges::all_of(locations, std::bind_front(is_same_place, locations[0]))) {
      locations.erase(locations.begin() + 1, locations.end());
    }
  }
}

Kernels generate_siblings(const FusedOp& fused_op, Task task) {
  task.copies = fused_op.groups;
  Kernels kernels = generate(task);
  const Size scratch_bytes = scratch_bytes_of(kernels);
  for (const backend::Group* group : std::span(fused_op.groups).subspan(1)) {
    const Kernels copies = generate(task.with(*group));
    for (size_t index = 0; index < kernels.size(); ++index)
      add_copy(kernels[index], copies[index], scratch_bytes);
  }
  std::ranges::for_each(kernels, merge_shared_buffers);
  kernels[0].method += ", " + std::to_string(fused_op.groups.size()) + " at once";
  return kernels;
}

/// Splitting the product costs no launch here.
Candidates normalized_candidates(const Task& gemm) {
  Candidates candidates = gemm_candidates(gemm, 1);
  for (Candidate& candidate : candidates) {
    if (candidate.variant.tiling.split_k > 1) candidate.nanoseconds -= gemm.traits.times().launch;
  }
  return ranked(std::move(candidates));
}

Kernels generate_normalized(const Task& gemm, const Task& norm) {
  Kernels kernels = generate(gemm);
  const int split_k = gemm.variant.tiling.split_k;
  if (split_k > 1) kernels.pop_back();
  kernels.push_back(split_k > 1 ? combine_and_normalize(gemm, norm, split_k) : generate(norm)[0]);
  return kernels;
}

Kernel generate_moves(const FusedOp& fused_op, const Task& task) {
  std::vector<BundlePart> parts;
  for (const backend::Group* group : fused_op.groups) {
    const Task own = task.with(*group);
    const backend::Group* map = find_map_of_updates(*group, fused_op.groups);
    parts.push_back({map != nullptr ? generate(*group->anchor_as<ir::Update>(), own, map)[0]
                                    : generate(own)[0]});
  }
  return bundle(parts, "bundle.cl");
}

}  // namespace

Candidates candidates_for(const FusedOp& fused_op, const Task& task) {
  if (fused_op.kind == FusedOp::Kind::normalized) return normalized_candidates(task);
  if (fused_op.kind == FusedOp::Kind::separable)
    return separable_candidates(task, task.with(*fused_op.groups[1]));
  if (fused_op.kind == FusedOp::Kind::row_products)
    return row_products_candidates(task, fused_op.groups);
  if (fused_op.kind == FusedOp::Kind::squeeze_excite || fused_op.kind == FusedOp::Kind::moves)
    return {{}};
  if (task.group.anchor_as<ir::Attention>() != nullptr) return attention_candidates(task);
  if (is_gemm(task)) return gemm_candidates(task, std::ssize(fused_op.groups));
  if (task.group.window() != nullptr) return channelwise_candidates(task);
  return line_candidates(task);
}

Kernels generate(const FusedOp& fused_op, const Task& task) {
  const auto other = [&](size_t index) { return task.with(*fused_op.groups[index]); };
  switch (fused_op.kind) {
    case FusedOp::Kind::siblings: return generate_siblings(fused_op, task);
    case FusedOp::Kind::separable: return generate_separable(task, other(1));
    case FusedOp::Kind::row_products: return generate_row_products(task, fused_op.groups);
    case FusedOp::Kind::moves: return {generate_moves(fused_op, task)};
    case FusedOp::Kind::normalized: return generate_normalized(task, other(1));
    case FusedOp::Kind::squeeze_excite:
      return fused_op.groups.size() == 4
                 ? generate_squeeze_excite(&task, other(1), other(2), other(3))
                 : generate_squeeze_excite(nullptr, task, other(1), other(2));
    case FusedOp::Kind::single: break;
  }
  return generate(task);
}

Variant plain_variant(const Traits& traits) {
  constexpr Tiling kDirect = {
      .tile_rows = 32, .tile_columns = 32, .item_rows = 4, .item_columns = 4};
  return {.tiling = kDirect.workers() <= traits.max_work_items ? kDirect : Tiling()};
}

}  // namespace treadle::opencl
