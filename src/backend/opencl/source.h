// The OpenCL C text of kernels and programs.
#pragma once

#include <string>
#include <string_view>

#include "backend/opencl/kernel.h"
#include "base/hash.h"

namespace treadle::opencl {

struct KernelSource {
  Hash key;
  std::string name;  ///< Made from the key, so that equal kernels are built once.
  std::string text;  ///< Leaves no macro defined, so that kernels can share a program.
};

/// Its parameters are a pointer and an offset for each buffer, then the sizes that are arguments.
KernelSource source_of(const Kernel& kernel);

/// The contents of a file of kernels/, which the build embeds. Every program starts with common.cl.
std::string_view kernel_template(std::string_view file);

/// The OpenCL type in which elements are stored, and the one in which they are computed.
std::string_view storage_type(DataType dtype);
std::string_view value_type(DataType dtype);

}  // namespace treadle::opencl
