#include "differential/subjects.h"

namespace treadle::test {

std::vector<Subject> cpu_subjects() { return {}; }

}  // namespace treadle::test
