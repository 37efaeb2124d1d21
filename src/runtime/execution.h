// What one run at a time may change.
#pragma once

#include <memory>
#include <vector>

#include "backend/backend.h"
#include "treadle/plan.h"

namespace treadle::runtime {

class Stage;
using StagePointer = std::shared_ptr<const Stage>;

struct Execution {
  /// One for each backend, made when it is first needed.
  std::vector<std::unique_ptr<backend::Workspace>> workspaces;

  /// The stages that this run has gone through.
  std::vector<StagePointer> stages;

  /// If not null, receives the time of each kernel.
  std::vector<KernelTime>* profile = nullptr;
};

}  // namespace treadle::runtime
