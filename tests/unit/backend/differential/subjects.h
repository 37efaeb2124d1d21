// The backends that the differential test holds against `reference`.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "backend/backend.h"

namespace treadle::test {

struct Subject {
  std::string name;  ///< Starts with the backend's name.
  std::function<std::unique_ptr<backend::Backend>()> create;
};

/// One for each instruction set that this processor has.
std::vector<Subject> cpu_subjects();

/// One for each kind of device that kernels are generated for.
std::vector<Subject> opencl_subjects();

/// One for each device of the library that TREADLE_TEST_BACKEND names, if it names any.
std::vector<Subject> library_subjects();

}  // namespace treadle::test
