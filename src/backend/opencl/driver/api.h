// The OpenCL functions that are used, as pointers, since the driver is loaded at run time.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl_icd.h>

#include <memory>
#include <string_view>
#include <type_traits>

#include "backend/opencl/driver/fork_guard.h"

namespace treadle::opencl {

#define TREADLE_OPENCL_FUNCTIONS(X) \
  X(clBuildProgram)                 \
  X(clCreateBuffer)                 \
  X(clCreateCommandQueue)           \
  X(clCreateContext)                \
  X(clCreateImage)                  \
  X(clCreateKernel)                 \
  X(clCreateProgramWithBinary)      \
  X(clCreateProgramWithSource)      \
  X(clEnqueueCopyBuffer)            \
  X(clEnqueueMapBuffer)             \
  X(clEnqueueNDRangeKernel)         \
  X(clEnqueueReadBuffer)            \
  X(clEnqueueUnmapMemObject)        \
  X(clEnqueueWriteBuffer)           \
  X(clFinish)                       \
  X(clFlush)                        \
  X(clGetDeviceIDs)                 \
  X(clGetDeviceInfo)                \
  X(clGetEventInfo)                 \
  X(clGetEventProfilingInfo)        \
  X(clGetKernelWorkGroupInfo)       \
  X(clGetMemObjectInfo)             \
  X(clGetProgramBuildInfo)          \
  X(clGetProgramInfo)               \
  X(clReleaseCommandQueue)          \
  X(clReleaseContext)               \
  X(clReleaseEvent)                 \
  X(clReleaseKernel)                \
  X(clReleaseMemObject)             \
  X(clReleaseProgram)               \
  X(clSetKernelArg)                 \
  X(clWaitForEvents)

struct Api {
#define TREADLE_DECLARE(name) decltype(&::name) name = nullptr;
  TREADLE_OPENCL_FUNCTIONS(TREADLE_DECLARE)
#undef TREADLE_DECLARE

  /// Of cl_arm_import_memory. Null if the platform lacks it.
  decltype(&::clImportMemoryARM) import_memory = nullptr;

  /// Of cl_khr_command_buffer. These have kept their parameters through all of its versions.
  struct CommandBuffers {
    clCreateCommandBufferKHR_fn create = nullptr;
    clCommandNDRangeKernelKHR_fn add_launch = nullptr;
    clFinalizeCommandBufferKHR_fn finalize = nullptr;
    clEnqueueCommandBufferKHR_fn enqueue = nullptr;
    clReleaseCommandBufferKHR_fn release = nullptr;

    bool are_all_there() const { return create && add_launch && finalize && enqueue && release; }
  } command_buffers;
};

/// Throws an Error that names the call and the status, unless that is CL_SUCCESS.
void check(cl_int status, std::string_view call, std::string_view details = {});

template <typename Object>
class Releaser {
 public:
  Releaser() = default;
  Releaser(cl_int (*release)(Object)) : release_(release) {}  // NOLINT(google-explicit-constructor)

  void operator()(Object object) const {
    if (!is_forked()) release_(object);
  }

 private:
  cl_int (*release_)(Object) = nullptr;
};

/// Owns one reference to an OpenCL object.
template <typename Object>
using Handle = std::unique_ptr<std::remove_pointer_t<Object>, Releaser<Object>>;

/// Calls one of the clCreate functions, which report their status through a last argument.
template <typename Object, typename Create, typename... Arguments>
Handle<Object> create(std::string_view call, Create function, cl_int (*release)(Object),
                      Arguments... arguments) {
  require_not_forked();
  cl_int status = CL_SUCCESS;
  Handle<Object> handle(function(arguments..., &status), release);
  check(status, call);
  return handle;
}

}  // namespace treadle::opencl
