#include "backend/cpu/lower/builder.h"

#include <array>

#include "backend/cpu/lower/rules.h"
#include "backend/cpu/ops/copy.h"
#include "core/memory/host_memory.h"

namespace treadle::cpu {
namespace {

/// Whether the view has each of so many elements exactly once, in any order.
bool reads_each_element_once(const ir::View& view, Size count) {
  const auto& [shape, strides, offset] = view;
  std::map<int64_t, int64_t> sizes_by_stride;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) sizes_by_stride[strides[axis]] = shape[axis];
  }
  int64_t covered = 1;
  for (const auto& [stride, size] : sizes_by_stride) {
    if (stride != covered) return false;
    covered *= size;
  }
  return offset == 0 && covered == count;
}

/// It runs on the caller's thread, since it may outlive the backend and its pool.
ir::ConstantLoader unpacker(const ir::TensorType& type, const Packing& packing,
                            std::shared_ptr<const Tensor> packed) {
  return [type, loops = packing.unpacking_loops, packed = std::move(packed)] {
    Tensor elements = uninitialized_tensor(type.dtype, type.shape);
    const std::array buffers = {buffer_of(*packed), buffer_of(elements)};
    const Frame frame(buffers);
    for (const ParallelLoop& loop : loops({0}, {1})) loop.compute(frame, {0, frame[loop.items]});
    return elements;
  };
}

/// The tensor becomes the constant's source, so that an aligned copy does not double its memory.
Tensor load_for_good(const ir::Constant& constant) {
  Tensor elements = constant.load();
  if (constant.replace_source) constant.replace_source([elements] { return elements; });
  return elements;
}

}  // namespace

Builder::Builder(const ir::Graph& graph, const Resources& resources)
    : graph_(&graph), resources_(resources), lifetimes_(graph.values.size()) {
  for (size_t index = 0; index < graph.inputs.size(); ++index) {
    outside_arena_[graph.inputs[index]] = {graph.inputs[index], Buffer::Home::input, index};
  }
}

Address Builder::address(ir::ValueId value) {
  if (outside_arena_.contains(value)) return {value};
  if (const std::optional<Embedding> place = embedding(value)) {
    return address(place->whole).plus(place->offset, size_of(graph_->type(value).dtype));
  }
  const size_t op_index = listing_.ops.size();
  if (const ir::ConstantPointer& constant = graph_->values[value].constant) {
    keep(value, resources_.constants.get(constant->key, [&] { return load_for_good(*constant); }));
  } else if (!is_in_arena(value)) {
    lifetimes_[value] = {graph_->type(value).byte_size(), op_index, op_index};
  } else {
    lifetimes_[value].last = op_index;
  }
  return {value};
}

Address Builder::address(const Access& access) {
  return address(access.value).plus(access.view.offset, size_of(dtype(access)));
}

std::optional<Embedding> Builder::embedding(ir::ValueId value) const {
  const auto entry = embeddings_.find(value);
  return entry == embeddings_.end() ? std::nullopt : std::optional(entry->second);
}

Address Builder::zero() {
  const size_t buffer = add_buffer();
  keep(buffer, std::make_shared<const Tensor>(DataType::float32, Sizes{}));
  return {buffer};
}

Address Builder::temporary(Size elements, size_t element_bytes) {
  const size_t buffer = add_buffer();
  lifetimes_[buffer] = {elements * element_bytes, listing_.ops.size(), listing_.ops.size()};
  return {buffer};
}

Address Builder::packed(const std::vector<Access>& sources, const Packing& packing) {
  if (std::ranges::all_of(sources, std::bind_front(&Builder::is_constant, this))) {
    ConstantViews constants;
    for (const auto& [value, view, outer_views] : sources)
      constants.emplace_back(graph_->values[value].constant, view);
    return packed_constants(constants, packing);
  }
  std::vector<Address> addresses;
  for (const Access& source : sources) addresses.push_back(address(source));
  const Address target = temporary(packing.words);
  add(packing.loops(addresses, target));
  return target;
}

Address Builder::packed(const ir::ConstantPointer& constant, const ir::View& view,
                        const Packing& packing) {
  return packed_constants({{constant, view}}, packing);
}

Address Builder::packed_constants(const ConstantViews& constants, const Packing& packing) {
  const size_t buffer = add_buffer();
  keep(buffer, find_or_pack(constants, packing));
  return {buffer};
}

const Tensor& Builder::derived(const Access& constant, std::string_view name,
                               const std::function<Tensor(const void*)>& derive) {
  const ir::ConstantPointer& source = graph_->values[constant.value].constant;
  const Hash key = key_of({{source, constant.view}}, name);
  return *listing_.constants.emplace_back(resources_.constants.get(key, [&] {
    const Tensor elements = source->load();
    const int64_t offset = constant.view.offset * static_cast<int64_t>(size_of(elements.dtype()));
    return derive(static_cast<const std::byte*>(elements.data()) + offset);
  }));
}

ParallelLoop Builder::take_last_loop() {
  ParallelLoop loop = std::move(loops_.back());
  loops_.pop_back();
  return loop;
}

void Builder::end_op(backend::KernelInfo kernel) {
  listing_.ops.push_back({std::exchange(loops_, {}), graph_->nodes[kernel.nodes[0]].origin,
                          may_flush_denormals(*graph_, kernel.nodes)});
  listing_.kernels.push_back(std::move(kernel));
}

Listing Builder::finish(std::span<const Access> outputs) && {
  for (size_t index = 0; index < outputs.size(); ++index) place_output(outputs[index], index);
  const backend::Arena arena = backend::plan_arena(lifetimes_, kAlignment);
  for (size_t id = 0; id < lifetimes_.size(); ++id) {
    if (!is_in_arena(id)) continue;
    listing_.buffers.push_back({id, Buffer::Home::arena, 0, arena.offsets[id]});
  }
  for (const auto& [id, buffer] : outside_arena_) listing_.buffers.push_back(buffer);
  listing_.buffer_ids = lifetimes_.size();
  listing_.arena_bytes = arena.size;
  return std::move(listing_);
}

Hash Builder::key_of(const ConstantViews& constants, std::string_view name) {
  Hash key = hash_of(name);
  for (const auto& [constant, view] : constants) {
    key = hash_of(constant->key, key);
    key =
        key_of_sizes({&view.offset, 1}, key_of_sizes(view.strides, key_of_sizes(view.shape, key)));
  }
  return key;
}

std::shared_ptr<const Tensor> Builder::find_or_pack(const ConstantViews& constants,
                                                    const Packing& packing) const {
  const Hash key = key_of(constants, packing.name);
  if (auto known = resources_.constants.find(key)) return known;
  auto packed = std::make_shared<const Tensor>(pack_now(constants, packing));
  resources_.constants.insert(key, packed);
  const ir::Constant& weights = *constants[0].first;
  if (weights.replace_source && packing.unpacking_loops &&
      reads_each_element_once(constants[0].second, weights.type.size())) {
    weights.replace_source(unpacker(weights.type, packing, packed));
  }
  return packed;
}

Tensor Builder::pack_now(const ConstantViews& constants, const Packing& packing) const {
  const std::shared_ptr<std::byte> packed = allocate_pages(packing.words * sizeof(float));
  std::vector<std::byte*> buffers = {packed.get()};
  std::vector<Tensor> sources;
  std::vector<Address> addresses;
  for (const auto& [constant, view] : constants) {
    Tensor& source = sources.emplace_back(constant->load());
    addresses.push_back(Address{buffers.size()}.plus(view.offset, size_of(source.dtype())));
    buffers.push_back(buffer_of(source));
  }
  for (const ParallelLoop& loop : packing.loops(addresses, {0}))
    run_loop(loop, Frame(buffers), resources_.pool);
  return Tensor::view(DataType::float32, {packing.words}, packed.get(), packed);
}

size_t Builder::add_buffer() {
  lifetimes_.emplace_back();
  return lifetimes_.size() - 1;
}

void Builder::keep(size_t buffer, std::shared_ptr<const Tensor> constant) {
  outside_arena_[buffer] = {buffer, Buffer::Home::constant, listing_.constants.size()};
  listing_.constants.push_back(std::move(constant));
}

void Builder::place_output(const Access& output, size_t index) {
  const Size size = element_count(output.view.shape);
  size_t buffer = output.value;
  if (is_in_arena(buffer) && size == graph_->type(output.value).size()) {
    lifetimes_[buffer] = {};
  } else {
    buffer = add_buffer();
    listing_.output_copies.push_back(
        copy_loop(kernels(), dtype(output), {size}, {address(output), {1}}, {{buffer}, {1}}));
  }
  outside_arena_[buffer] = {buffer, Buffer::Home::output, index};
}

}  // namespace treadle::cpu
