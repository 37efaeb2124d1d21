// Aligned host memory, and tensors on top of it.
#pragma once

#include <cstddef>
#include <memory>

#include "treadle/tensor.h"

namespace treadle {

/// A cache line, and the widest SIMD vector.
inline constexpr std::size_t kAlignment = 64;

/// Uninitialised memory, aligned to kAlignment. Throws an Error if there is too little.
std::shared_ptr<std::byte> allocate_bytes(std::size_t size);

/// The same, but zeroed. From kHugePageSize on it comes from map_pages: kernels sweep through such
/// blocks, and with small pages would miss the TLB every few rows.
std::shared_ptr<std::byte> allocate_pages(std::size_t size);

/// A new tensor that the caller will fill completely.
Tensor uninitialized_tensor(DataType dtype, Shape shape);

/// A new tensor with a copy of `data`, which need not be aligned.
Tensor copy_to_tensor(DataType dtype, Shape shape, const void* data);

/// memcpy, but an empty tensor's null pointer is allowed.
void copy_bytes(void* target, const void* source, std::size_t size);

}  // namespace treadle
