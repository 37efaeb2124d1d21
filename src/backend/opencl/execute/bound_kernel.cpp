#include "backend/opencl/execute/bound_kernel.h"

#include "backend/opencl/codegen/source.h"

namespace treadle::opencl {
namespace {

constexpr size_t kLanes = KernelSource::kWordsPerVector;

}  // namespace

BoundKernel::BoundKernel(const Context& context, const Launch& launch, const SizeValues& values,
                         std::span<const Buffer> arenas)
    : context_(&context),
      launch_(&launch),
      words_(round_up(2 * std::ssize(launch.offsets) + std::ssize(launch.sizes), int64_t{kLanes})) {
  for (const Base& base : launch.bases) {
    cl_mem buffer = base.weights ? base.weights->buffer->get() : arenas[base.arena].get();
    if (base.pixels) buffer = images_.emplace_back(context.image_over(buffer, *base.pixels)).get();
    bases_.push_back(buffer);
  }
  for (size_t at = 0; at < bases_.size() + words_.size() / kLanes; ++at) is_stale_.set(at);
  reshape(values, {});
}

void BoundKernel::reshape(const SizeValues& values, const SizeValues& present) {
  for (size_t location = 0; const SizeIndex offset : launch_->offsets) {
    if (present.empty() || present[offset] != values[offset]) set_offset(location, values[offset]);
    ++location;
  }
  for (size_t word = 2 * launch_->offsets.size(); const SizeIndex size : launch_->sizes) {
    set_word(word++, static_cast<cl_int>(values[size]));
  }
}

// An equal handle may be a new buffer's.
void BoundKernel::set_base(size_t base, cl_mem buffer) {
  bases_[base] = buffer;
  is_stale_[base] = true;
}

void BoundKernel::set_offset(size_t location, cl_long offset) {
  set_word(2 * location, static_cast<cl_int>(offset));
  set_word(2 * location + 1, static_cast<cl_int>(offset >> 32));
}

void BoundKernel::set_word(size_t word, cl_int value) {
  if (words_[word] == value) return;
  words_[word] = value;
  is_stale_[bases_.size() + word / kLanes] = true;
}

cl_kernel BoundKernel::ready_kernel() {
  if (is_ready()) return kernel_.get();
  if (!kernel_) kernel_ = context_->make_kernel(launch_->program->get(), launch_->name);
  const auto pass = [&](size_t position, size_t bytes, const void* value) {
    if (!is_stale_[position]) return;
    check(context_->api().clSetKernelArg(kernel_.get(), position, bytes, value), "clSetKernelArg");
    is_stale_[position] = false;
  };
  for (size_t base = 0; base < bases_.size(); ++base) pass(base, sizeof(cl_mem), &bases_[base]);
  for (size_t word = 0; word < words_.size(); word += kLanes) {
    pass(bases_.size() + word / kLanes, kLanes * sizeof(cl_int), &words_[word]);
  }
  return kernel_.get();
}

}  // namespace treadle::opencl
