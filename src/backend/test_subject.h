// What a device's self-test asks of its backend.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "backend/backend.h"
#include "backend/settings.h"

namespace treadle::backend {

/// A backend that is held to one variant of a graph's kernels, and hides no fault of that.
struct TestSubject {
  std::function<std::shared_ptr<Backend>()> create;
  std::string variant = {};  ///< For the report, should it not compile.
};

/// Gives the subjects for a graph, the preferred one first. It may leave out the variants that it
/// has given for a like graph before.
using SubjectSource = std::function<std::vector<TestSubject>(const ir::Graph&, const Settings&)>;

}  // namespace treadle::backend
