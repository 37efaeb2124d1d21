// Memory for weights and arenas, in huge pages where the system has them.
#pragma once

#include <cstddef>
#include <memory>

namespace treadle::cpu {

/// Zeros, aligned to kAlignment. Throws an Error if there is too little memory.
std::shared_ptr<std::byte> allocate_pages(std::size_t size);

}  // namespace treadle::cpu
