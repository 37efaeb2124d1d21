#include "differential/subjects.h"

namespace treadle::test {

std::vector<Subject> opencl_subjects() { return {}; }

}  // namespace treadle::test
