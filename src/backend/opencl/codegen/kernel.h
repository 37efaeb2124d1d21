// A generated kernel: a template, what fills it in, its arguments and its launch.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace treadle::opencl {

/// In any buffer. Kernels index with `int`, and round their counts up to whole work-groups.
inline constexpr int64_t kMaxElements = (int64_t{1} << 31) - (int64_t{1} << 20);

/// Reading or writing a byte takes about as long as so many operations.
inline constexpr double kOperationsPerByte = 8;

/// Memory that a kernel reads or writes.
struct Location {
  enum class Kind : std::uint8_t {
    value,    ///< A value of the graph.
    weights,  ///< A constant.
    scratch,  ///< The part of the arena that the kernels of one fused op share.
    status,   ///< Where a kernel reports what went wrong.
  };

  Kind kind;
  DataType dtype;  ///< As it is stored.
  ir::ValueId value = ir::kNone;
  ir::ConstantPointer weights = nullptr;
  Size offset = 0;  ///< In elements.
  Size extent = 0;  ///< The bytes of the whole value, or of all the scratch memory so far.
  /// Whether it is read through the texture cache, four floats or halves a pixel. Weights are then
  /// an image [rows, 4 * pixels]. A value is one row, over the buffer to which it was written.
  bool is_image = false;

  Size byte_offset() const { return offset * size_of(dtype); }
};

struct BufferParameter {
  std::string name;
  std::vector<Location> locations;  ///< One for each of the kernel's copies.
  bool is_written;
};

/// A number that a template treats as a variable. It is compiled in unless it is symbolic, or is
/// seen to vary.
struct SizeParameter {
  std::string name;
  Size value;
  bool is_argument = false;
};

struct Kernel {
  std::vector<std::string_view> templates;  ///< Files of kernels/, in order.
  std::string definitions;
  std::string parts;  ///< Of a bundle: the whole text of each.
  std::vector<BufferParameter> buffers;
  std::vector<SizeParameter> sizes;

  /// Work-groups are one-dimensional; `groups` counts them along three axes. The last counts copies
  /// of the kernel, which differ only in their buffers and in how they store.
  size_t work_items = 1;
  std::array<Size, 3> groups = {1, 1, 1};

  std::string method;
  /// Whether it is so long that the host waits for it, and may stop then.
  bool is_awaited = false;
  bool can_be_link = true;  ///< Of a chain. Its local memory must be an OWN(Locals).
  double operations = 0;    ///< At most, with those that its bytes count as, and at the hints.

  /// Calls `visit(location, is_written)` in the order of the arguments.
  template <typename Visit>
  void for_each_location(const Visit& visit) const {
    for (const BufferParameter& buffer : buffers) {
      for (const Location& location : buffer.locations) visit(location, buffer.is_written);
    }
  }
};

using Kernels = std::vector<Kernel>;

}  // namespace treadle::opencl
