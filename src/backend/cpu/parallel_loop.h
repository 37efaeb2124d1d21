// ParallelLoop, the unit of work of a CPU Program: a loop whose items threads can share. It refers
// to buffers by Address, and a run's Frame turns those into pointers.
#pragma once

#include <algorithm>
#include <cassert>
#include <functional>
#include <span>
#include <vector>

#include "backend/cpu/dims.h"
#include "ir/graph.h"
#include "platform/threads/thread_pool.h"

namespace treadle::cpu {

/// For numbers that are not negative. Many processors divide 32 bits several times faster than 64,
/// which shows where blocks of work are small.
inline int64_t quotient(int64_t value, int64_t divisor) {
  if (value < divisor) return 0;
  if (value > UINT32_MAX) return value / divisor;
  return static_cast<std::uint32_t>(value) / static_cast<std::uint32_t>(divisor);
}

/// From `first` up to, but not including, `end`.
struct Range {
  int64_t first = 0;
  int64_t end = 0;

  int64_t size() const { return end - first; }

  Range shifted(int64_t distance) const { return {first + distance, end + distance}; }

  /// One of `parts` nearly equal parts, which are cut at multiples of `unit`.
  Range part(int64_t index, int64_t parts, int64_t unit = 1) const {
    if (parts == 1) return *this;
    const int64_t units = quotient(size() + unit - 1, unit);
    const auto cut = [&](int64_t at) {
      return std::min(end, first + quotient(units * at, parts) * unit);
    };
    return {cut(index), cut(index + 1)};
  }
};

/// A place in one of a Program's buffers.
struct Address {
  size_t buffer = 0;
  Dim bytes = 0;

  // These are for compiling. A loop gives its offsets to Frame::at.

  friend bool operator==(const Address& a, const Address& b) {
    return a.buffer == b.buffer && a.bytes.size() == b.bytes.size();
  }

  Address plus(Size elements, size_t element_bytes = sizeof(float)) const {
    return {buffer, bytes.size() + elements * element_bytes};
  }
};

/// The rows of an intermediate tensor that depth-first fusion holds at one time.
struct LineBuffer {
  size_t buffer = ir::kNone;
  std::byte* data = nullptr;
  int64_t first = 0;  ///< Which of the buffer's bytes is at `data`.
};

/// A tensor as one of a Frame's buffers. Loops never write to inputs or constants.
inline std::byte* buffer_of(const Tensor& tensor) {
  return static_cast<std::byte*>(const_cast<void*>(tensor.data()));  // NOLINT(*-const-cast)
}

/// The pointers to a run's buffers, its sizes, and the number of the calling thread.
class Frame {
 public:
  /// For loops without symbolic sizes.
  explicit Frame(std::span<std::byte* const> buffers) : buffers_(buffers.data()) {}
  Frame(std::span<std::byte* const> buffers, const ShapeValues& shape)
      : buffers_(buffers.data()), exports_(shape.exports.data()), objects_(shape.objects.data()) {}

  Frame on_thread(int thread) const { return changed(&Frame::thread_, thread); }
  Frame over(std::span<std::byte* const> buffers) const {
    return changed(&Frame::buffers_, buffers.data());
  }

  /// A copy in which these line buffers replace the buffers of their tensors.
  Frame with(std::span<const LineBuffer> line_buffers) const {
    return changed(&Frame::line_buffers_, line_buffers);
  }

  int64_t operator[](const Dim& dim) const { return dim.value(exports_); }

  template <typename T>
  const T& operator[](const PerShape<T>& object) const {
    return object.fixed ? *object.fixed : *static_cast<const T*>(objects_[object.position].get());
  }

  /// Of the element that comes at `position` when `shape` is walked in row-major order.
  int64_t offset_at(int64_t position, const Dims& shape, const Dims& strides) const {
    int64_t offset = 0;
    for (size_t axis = shape.size(); axis-- > 1;) {
      const int64_t size = (*this)[shape[axis]];
      offset += position % size * (*this)[strides[axis]];
      position /= size;
    }
    return shape.empty() ? 0 : offset + position * (*this)[strides[0]];
  }

  /// Where a buffer is a LineBuffer, the element must lie in the rows that it holds.
  template <typename T = float>
  T* at(const Address& address, int64_t element = 0) const {
    const int64_t bytes = (*this)[address.bytes] + element * static_cast<int64_t>(sizeof(T));
    for (const auto& [buffer, data, first] : line_buffers_) {
      if (buffer != address.buffer) continue;
      assert(bytes >= first);
      return reinterpret_cast<T*>(data + (bytes - first));
    }
    return reinterpret_cast<T*>(buffers_[address.buffer] + bytes);
  }

  /// The same, for elements of any size.
  std::byte* at(const Address& address, int64_t element, size_t element_bytes) const {
    return at<std::byte>(address, element * static_cast<int64_t>(element_bytes));
  }

  int thread() const { return thread_; }

 private:
  template <typename Member>
  Frame changed(Member Frame::*member, Member value) const {
    Frame copy = *this;
    copy.*member = value;
    return copy;
  }

  std::byte* const* buffers_;
  const int64_t* exports_ = nullptr;
  const std::shared_ptr<const void>* objects_ = nullptr;
  std::span<const LineBuffer> line_buffers_;
  int thread_ = 0;
};

using LoopBody = std::function<void(const Frame&, Range)>;

struct ParallelLoop {
  /// Items are independent, so how they are shared out changes no bit of the result.
  Dim items = 1;

  /// The estimated cycles of all items on one core. It decides whether threads are worth using.
  Dim cycles = 0;

  /// Computes a range of the items. May throw only if there is a single item.
  LoopBody compute;

  /// For depth-first fusion: computes a range of the output's rows, which are all its axes but the
  /// last. It is set for maps, convolutions and pools. The range must cover whole lines of pixels.
  LoopBody compute_rows;
};

using ParallelLoops = std::vector<ParallelLoop>;

/// With no items, it does nothing.
void run_items(int64_t items, int64_t cycles, const LoopBody& compute, const Frame& frame,
               ThreadPool& pool);

inline void run_loop(const ParallelLoop& loop, const Frame& frame, ThreadPool& pool) {
  run_items(frame[loop.items], frame[loop.cycles], loop.compute, frame, pool);
}

/// For items that number the iterations of two nested loops: calls `visit(outer, inner range)`.
template <typename Visit>
void for_each_run(Range items, int64_t inner_size, const Visit& visit) {
  int64_t outer = quotient(items.first, inner_size);
  for (int64_t start = outer * inner_size; start < items.end; start += inner_size, ++outer) {
    visit(outer, Range{std::max<int64_t>(items.first - start, 0),
                       std::min(items.end - start, inner_size)});
  }
}

}  // namespace treadle::cpu
