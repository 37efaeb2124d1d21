#include "backend/cpu/builder.h"

#include <fmt/core.h>

#include "backend/cpu/pages.h"
#include "backend/cpu/steps/copy.h"

namespace treadle::cpu {
namespace {

Tensor pack_now(Tensor weights, Address first, const Packing& packing, ThreadPool& pool) {
  const std::shared_ptr<std::byte> packed = allocate_pages(packing.floats * sizeof(float));
  const std::array buffers = {static_cast<std::byte*>(weights.data()), packed.get()};
  for (const Pass& pass : packing.passes(first, {1})) run_pass(pass, buffers, pool);
  return Tensor::view(DataType::float32, {packing.floats}, packed.get(), packed);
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
  const size_t step = listing_.steps.size();
  if (const ir::ConstantPointer& constant = graph_->values[value].constant) {
    keep(value, resources_.constants.get(constant->key, constant->load));
  } else if (lifetimes_[value].bytes == 0) {
    lifetimes_[value] = {graph_->type(value).byte_size(), step, step};
  } else {
    lifetimes_[value].last = step;
  }
  return {value};
}

Address Builder::address(const Access& access) {
  return address(access.value).plus(access.view.offset, size_of(dtype(access)));
}

Address Builder::zero() {
  const size_t buffer = add_buffer();
  keep(buffer, std::make_shared<const Tensor>(DataType::float32, Shape{}));
  return {buffer};
}

Address Builder::temporary(int64_t floats) {
  const size_t buffer = add_buffer();
  lifetimes_[buffer] = {floats * sizeof(float), listing_.steps.size(), listing_.steps.size()};
  return {buffer};
}

Address Builder::packed(const Access& weights, const Packing& packing) {
  const ir::ConstantPointer& constant = graph_->values[weights.value].constant;
  if (!constant) {
    const Address target = temporary(packing.floats);
    add(packing.passes(address(weights), target));
    return target;
  }
  const ir::View& view = weights.view;
  const Hash key = hash_of(fmt::format("{} {} {} {}", packing.name, to_string(view.shape),
                                       to_string(view.strides), view.offset),
                           constant->key);
  const size_t buffer = add_buffer();
  keep(buffer, resources_.constants.get(key, [&] {
    return pack_now(constant->load(), Address{0}.plus(view.offset), packing, resources_.pool);
  }));
  return {buffer};
}

Pass Builder::take_last_pass() {
  Pass pass = std::move(passes_.back());
  passes_.pop_back();
  return pass;
}

void Builder::end_step(backend::KernelInfo kernel) {
  listing_.steps.push_back({std::exchange(passes_, {}), graph_->nodes[kernel.nodes[0]].origin});
  listing_.kernels.push_back(std::move(kernel));
}

Listing Builder::finish(std::span<const Access> outputs) && {
  for (size_t index = 0; index < outputs.size(); ++index) place_output(outputs[index], index);
  const backend::Arena arena = backend::plan_arena(lifetimes_, kAlignment);
  for (size_t id = 0; id < lifetimes_.size(); ++id) {
    if (lifetimes_[id].bytes == 0) continue;
    listing_.buffers.push_back({id, Buffer::Home::arena, arena.offsets[id]});
  }
  for (const auto& [id, buffer] : outside_arena_) listing_.buffers.push_back(buffer);
  listing_.buffer_ids = lifetimes_.size();
  listing_.arena_bytes = arena.size;
  return std::move(listing_);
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
  const int64_t size = element_count(output.view.shape);
  size_t buffer = output.value;
  if (lifetimes_[buffer].bytes > 0 && size == graph_->type(output.value).size()) {
    lifetimes_[buffer] = {};
  } else {
    buffer = add_buffer();
    listing_.output_copies.push_back(
        copy_pass(kernels(), dtype(output), {size}, {address(output), {1}}, {{buffer}, {1}}));
  }
  outside_arena_[buffer] = {buffer, Buffer::Home::output, index};
}

}  // namespace treadle::cpu
