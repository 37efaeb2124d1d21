// Which of the compiled instruction sets this processor runs.
#pragma once

#include <string_view>
#include <vector>

namespace treadle::cpu {

struct Kernels;

struct InstructionSet {
  std::string_view name;  ///< Such as "avx2"; docs/cpu.md has the list.
  const Kernels* kernels;
};

/// The best comes first. There is always at least one.
std::vector<InstructionSet> instruction_sets();

}  // namespace treadle::cpu
