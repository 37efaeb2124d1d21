#include "specialize/resume_point.h"

#include <algorithm>

#include "core/memory/host_memory.h"
#include "ir/keys.h"
#include "util/overloaded.h"

namespace treadle::runtime {

ResolvedValue resolved_contents(const Tensor& tensor) {
  if (is_integer(tensor.dtype())) {
    if (std::optional<SizeList> list = as_size_list(tensor)) return *std::move(list);
  }
  return copy_to_tensor(tensor.dtype(), tensor.shape(), tensor.data());
}

ResumePoint start_of(const ir::SourceGraph& source, const Types& types,
                     std::span<const ir::ConstantPointer> constants) {
  ResumePoint start;
  const size_t first_constant = source.inputs.size() - constants.size();
  for (size_t index = 0; index < source.inputs.size(); ++index) {
    if (index >= first_constant && constants[index - first_constant]) {
      start.folded.emplace_back(source.inputs[index], constants[index - first_constant]);
    } else {
      start.carried.emplace_back(source.inputs[index], types[start.carried.size()]);
    }
  }
  return start;
}

void for_each_size(ResumePoint& point, const ir::SizeVisitor& visit) {
  for (auto& [id, type] : point.carried) std::ranges::for_each(type.shape, std::ref(visit));
  for (auto& [id, list] : point.lists) std::ranges::for_each(list.elements, std::ref(visit));
  for (ResolvedValue& resolved : point.resolved_values) for_each_size(resolved, visit);
}

void for_each_size(ResolvedValue& resolved, const ir::SizeVisitor& visit) {
  if (auto* list = std::get_if<SizeList>(&resolved)) {
    std::ranges::for_each(list->elements, std::ref(visit));
  } else if (auto* types = std::get_if<Types>(&resolved)) {
    for (ir::TensorType& type : *types) std::ranges::for_each(type.shape, std::ref(visit));
  }
}

Hash key_without_sizes(const ResumePoint& point, Hash key) {
  key = hash_of(Hash{point.next_node, point.is_loop_body ? 1U : 0U}, key);
  for (const auto& [id, type] : point.carried) {
    key = key_without_sizes(type.dtype, type.shape.size(), hash_of(Hash{id, 0}, key));
  }
  for (const auto& [id, constant] : point.folded) {
    key = hash_of(constant->key, hash_of(Hash{id, 1}, key));
  }
  for (const auto& [id, list] : point.lists) key = ir::key_of(list.type, hash_of(Hash{id, 2}, key));
  for (const ResolvedValue& resolved : point.resolved_values) {
    key = key_without_sizes(resolved, key);
  }
  for (const Hash request : point.requests) key = hash_of(request, key);
  return key;
}

Hash key_without_sizes(const ResolvedValue& resolved, Hash key) {
  key = hash_of(Hash{resolved.index(), 3}, key);
  std::visit(Overloaded{[&](const Tensor& tensor) { key = hash_of(ir::content_key(tensor), key); },
                        [&](const SizeList& list) { key = ir::key_of(list.type, key); },
                        [&](const Types& types) {
                          for (const auto& [dtype, shape] : types) {
                            key = key_without_sizes(dtype, shape.size(), key);
                          }
                        }},
             resolved);
  return key;
}

Hash key_without_sizes(DataType dtype, size_t rank, Hash key) {
  return hash_of(Hash{static_cast<size_t>(dtype), rank}, key);
}

}  // namespace treadle::runtime
