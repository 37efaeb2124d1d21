// The OpenCL C text of kernels and programs.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "backend/opencl/codegen/kernel.h"
#include "core/hash.h"

namespace treadle::opencl {

/// A kernel with few parameters, since each makes a launch slower: on NVIDIA's driver, by 0.1 to
/// 0.5 of the 5 microseconds that one takes.
///
/// First come the pointers under which its locations have been gathered, its bases. Vectors of
/// 32-bit words follow: two for each location's offset in bytes, the lower first, and then one for
/// each size that varies.
struct KernelSource {
  static constexpr size_t kWordsPerVector = 16;

  enum class Base : std::uint8_t { read, written, image, image_buffer };

  const Kernel* kernel;
  std::vector<Base> bases = {};
  std::vector<size_t> base_of_location = {};

  /// Equal for kernels that have the same text.
  Hash key() const;

  /// Leaves no macro defined, so that kernels can share a program.
  std::string text() const;

  /// The same as a function, for a chain with that many work-items.
  std::string text_as_link(std::string_view name, size_t work_items) const;

  /// How many vectors of words it takes.
  size_t vectors() const;
};

/// A kernel for the driver to build. Its text is written only if it is needed.
struct Buildable {
  Hash key;
  std::function<std::string()> text;
};

/// Its definitions and templates.
std::string body_of(const Kernel& kernel);

/// The text, followed by an #undef for each macro that it defines.
std::string with_own_macros(std::string text);

/// The name of the kernel with this key.
std::string kernel_name(const Kernel& kernel, Hash key);

/// Of all that decides a kernel's text, but for its bases.
Hash fingerprint(const Kernel& kernel);

/// The contents of a file of kernels/, which the build embeds. Every program starts with common.cl.
std::string_view kernel_template(std::string_view file);

/// The OpenCL type in which elements are stored, and the one in which they are computed.
std::string_view storage_type(DataType dtype);
std::string_view value_type(DataType dtype);

}  // namespace treadle::opencl
