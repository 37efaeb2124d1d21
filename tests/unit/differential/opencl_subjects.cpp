#include "backend/opencl/opencl_backend.h"
#include "differential/subjects.h"

namespace treadle::test {
namespace {

/// The first device, with its kernels generated as if for another.
Subject posing(std::string name, void (*adjust)(opencl::Traits&)) {
  return {std::move(name), [adjust] {
            opencl::DeviceInfo device = opencl::choose_device("");
            adjust(device.traits);
            return opencl::create_backend(device);
          }};
}

void as_discrete_gpu(opencl::Traits& traits) {
  traits.compute_units = 132;
  traits.has_fast_local_memory = true;
  traits.shares_host_memory = false;
}

void as_mobile_gpu(opencl::Traits& traits) {
  traits.compute_units = 4;
  traits.most_work_items = std::min<int64_t>(traits.most_work_items, 64);
  traits.has_fast_local_memory = false;
  traits.shares_host_memory = true;
}

}  // namespace

std::vector<Subject> opencl_subjects() {
  return {posing("opencl_discrete", as_discrete_gpu), posing("opencl_mobile", as_mobile_gpu)};
}

}  // namespace treadle::test
