// A pass: one loop that threads can share, over buffers whose places only a run knows.
#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <vector>

#include "base/shape.h"
#include "base/thread_pool.h"

namespace treadle::cpu {

/// From `first` up to, but not including, `end`.
struct Range {
  int64_t first = 0;
  int64_t end = 0;

  int64_t size() const { return end - first; }

  /// One of `parts` nearly equal parts, which are cut at multiples of `unit`.
  Range part(int64_t index, int64_t parts, int64_t unit = 1) const {
    const int64_t units = ceil_divide(size(), unit);
    const auto cut = [&](int64_t at) { return std::min(end, first + units * at / parts * unit); };
    return {cut(index), cut(index + 1)};
  }
};

/// A place in one of a Program's buffers.
struct Address {
  size_t buffer = 0;
  int64_t bytes = 0;

  Address plus(int64_t elements, size_t element_bytes = sizeof(float)) const {
    return {buffer, bytes + elements * static_cast<int64_t>(element_bytes)};
  }
};

/// What one thread sees of a run.
class Frame {
 public:
  Frame(std::span<std::byte* const> buffers, int thread) : buffers_(buffers), thread_(thread) {}

  template <typename T = float>
  T* at(Address address, int64_t element = 0) const {
    address = address.plus(element, sizeof(T));
    return reinterpret_cast<T*>(buffers_[address.buffer] + address.bytes);
  }

  int thread() const { return thread_; }

 private:
  std::span<std::byte* const> buffers_;
  int thread_;
};

struct Pass {
  /// Items are independent, so how they are shared out changes no bit of the result.
  int64_t items = 1;

  /// Roughly what they all take on one core. It decides whether sharing is worth while.
  int64_t cycles = 0;

  /// May throw only if there is a single item.
  std::function<void(const Frame&, Range items)> compute;
};

using Passes = std::vector<Pass>;

void run_pass(const Pass& pass, std::span<std::byte* const> buffers, ThreadPool& pool);

/// Calls `visit(outer, inner range)` for the items of a Pass, when these count through two loops.
template <typename Visit>
void for_each_run(Range items, int64_t inner_size, const Visit& visit) {
  int64_t outer = items.first / inner_size;
  for (int64_t start = outer * inner_size; start < items.end; start += inner_size, ++outer) {
    visit(outer, Range{std::max<int64_t>(items.first - start, 0),
                       std::min(items.end - start, inner_size)});
  }
}

}  // namespace treadle::cpu
