// The `cpu` backend: vector kernels on a pool of threads. docs/cpu.md says how it works.
#pragma once

#include "backend/cpu/instruction_sets.h"
#include "backend/factory.h"

namespace treadle::cpu {

const backend::Factory& factory();

Device describe_device();

/// With the best instruction set.
std::unique_ptr<backend::Backend> create_backend(const backend::Settings& settings);

/// With one of instruction_sets().
std::unique_ptr<backend::Backend> create_backend(const backend::Settings& settings,
                                                 const InstructionSet& set);

}  // namespace treadle::cpu
