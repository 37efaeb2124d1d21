#include "backend/opencl/executable.h"

namespace treadle::opencl {
namespace {

template <typename T>
void set_argument(const Api& api, cl_kernel kernel, size_t position, const T& value) {
  check(api.clSetKernelArg(kernel, position, sizeof(T), &value), "clSetKernelArg");
}

}  // namespace

void set_buffer(const Api& api, cl_kernel kernel, size_t index, cl_mem buffer, cl_long offset) {
  set_argument(api, kernel, 2 * index, buffer);
  set_argument(api, kernel, 2 * index + 1, offset);
}

void set_arguments(const Api& api, cl_kernel kernel, const Launch& launch, cl_mem arena,
                   cl_mem status) {
  for (size_t index = 0; index < launch.buffers.size(); ++index) {
    const auto& [kind, weights, offset] = launch.buffers[index];
    cl_mem shared = kind == Location::Kind::status ? status : arena;
    set_buffer(api, kernel, index, weights ? weights->get() : shared, offset);
  }
  for (size_t index = 0; index < launch.sizes.size(); ++index) {
    set_argument(api, kernel, 2 * launch.buffers.size() + index, launch.sizes[index]);
  }
}

}  // namespace treadle::opencl
