// The first OpenCL device, with its kernels generated as if for others. Only scripts/test_gpus
// runs it as itself, when a layer makes it pose as a GPU.
#include "backend/differential/subjects.h"
#include "backend/opencl/support.h"

namespace treadle::test {

std::vector<Subject> opencl_subjects() {
  return {{"opencl_discrete", [] { return opencl::create_backend(discrete_gpu()); }},
          {"opencl_mobile", [] { return opencl::create_backend(mobile_gpu()); }},
          {"opencl_own", [] { return opencl::create_backend(own_device()); }}};
}

}  // namespace treadle::test
