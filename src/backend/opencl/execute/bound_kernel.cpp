#include "backend/opencl/execute/bound_kernel.h"

#include "backend/opencl/codegen/source.h"

namespace treadle::opencl {
namespace {

constexpr size_t kLanes = KernelSource::kWordsPerVector;

}  // namespace

BoundKernel::BoundKernel(const Context& context, const Launch& launch, const SizeValues& values,
                         std::span<const Buffer> arenas)
    : api_(&context.api()),
      launch_(&launch),
      kernel_(context.make_kernel(launch.program->get(), launch.name)),
      words_(round_up(2 * std::ssize(launch.offsets) + std::ssize(launch.sizes), int64_t{kLanes})) {
  for (size_t base = 0; const auto& [weights, arena] : launch.bases) {
    set_base(base++, weights ? weights->buffer->get() : arenas[arena].get());
  }
  reshape(values, {});
}

void BoundKernel::reshape(const SizeValues& values, const SizeValues& present) {
  const auto differs = [&](SizeIndex index) {
    return present.empty() || present[index] != values[index];
  };
  const std::vector<SizeIndex>& offsets = launch_->offsets;
  bool has_changed = false;
  for (size_t location = 0; location < offsets.size(); ++location) {
    if (!differs(offsets[location])) continue;
    put_offset(location, values[offsets[location]]);
    has_changed = true;
  }
  for (size_t word = 2 * offsets.size(); const SizeIndex size : launch_->sizes) {
    words_[word++] = static_cast<cl_int>(values[size]);
    has_changed = has_changed || differs(size);
  }
  if (!has_changed) return;
  for (size_t vector = 0; vector < words_.size() / kLanes; ++vector) set_vector(vector);
}

void BoundKernel::set_base(size_t base, cl_mem buffer) {
  set_argument(base, sizeof(cl_mem), &buffer);
}

void BoundKernel::set_offset(size_t location, cl_long offset) {
  put_offset(location, offset);
  set_vector(2 * location / kLanes);
}

void BoundKernel::put_offset(size_t location, cl_long offset) {
  words_[2 * location] = static_cast<cl_int>(offset);
  words_[2 * location + 1] = static_cast<cl_int>(offset >> 32);
}

void BoundKernel::set_argument(size_t position, size_t bytes, const void* value) {
  check(api_->clSetKernelArg(get(), position, bytes, value), "clSetKernelArg");
}

void BoundKernel::set_vector(size_t vector) {
  set_argument(launch_->bases.size() + vector, kLanes * sizeof(cl_int), &words_[vector * kLanes]);
}

}  // namespace treadle::opencl
