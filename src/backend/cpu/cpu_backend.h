// The `cpu` backend: vector kernels on a pool of threads. docs/cpu.md says how it works.
#pragma once

#include "backend/backend.h"
#include "backend/cpu/instruction_sets.h"
#include "backend/settings.h"

namespace treadle::cpu {

Device describe_device();

/// With the best instruction set.
std::unique_ptr<backend::Backend> create_backend(const backend::Settings& settings);

/// With one of instruction_sets().
std::unique_ptr<backend::Backend> create_backend(const backend::Settings& settings,
                                                 const InstructionSet& set);

}  // namespace treadle::cpu
