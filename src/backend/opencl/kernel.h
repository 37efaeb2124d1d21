// A generated kernel: a template, what fills it in, its arguments and its launch.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace treadle::opencl {

/// Memory that a kernel reads or writes.
struct Location {
  enum class Kind : std::uint8_t {
    value,    ///< A value of the graph, in the arena.
    weights,  ///< A constant, in a buffer of its own.
    scratch,  ///< The part of the arena that the kernels of one group share.
    status,   ///< Where a kernel reports an index that is out of range.
  };

  Kind kind;
  DataType dtype;
  ir::ValueId value = ir::kNone;
  ir::ConstantPointer weights = nullptr;
  int64_t offset = 0;  ///< In elements.
};

struct BufferParameter {
  std::string name;
  Location location;
  bool is_written;
};

/// A number that a template treats as a variable. It is compiled in unless it is seen to vary.
struct SizeParameter {
  std::string name;
  std::int32_t value;
  bool is_argument = false;
};

struct Kernel {
  std::vector<std::string_view> templates;  ///< Files of kernels/, in order.
  std::string definitions;
  std::vector<BufferParameter> buffers;
  std::vector<SizeParameter> sizes;

  /// Work-groups are one-dimensional; `groups` counts them along three axes.
  size_t work_items = 1;
  std::array<size_t, 3> groups = {1, 1, 1};

  std::string method;
  size_t scratch_bytes = 0;
};

using Kernels = std::vector<Kernel>;

/// What `status` holds.
struct Status {
  std::int32_t launch = 0;  ///< One more than the number of the launch that met a bad index, or 0.
  std::int32_t axis_size = 0;
  std::int64_t index = 0;
};

}  // namespace treadle::opencl
