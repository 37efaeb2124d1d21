// Stands in for the files that look for other devices: an emulated processor has no driver.
#include "backend/differential/subjects.h"
#include "treadle/devices.h"

namespace treadle {

std::vector<Device> devices() { return {}; }

std::vector<test::Subject> test::opencl_subjects() { return {}; }

std::vector<test::Subject> test::library_subjects() { return {}; }

}  // namespace treadle
