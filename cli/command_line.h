// The tool's commands and flags.
#pragma once

#include <span>

namespace treadle::cli {

/// Does what `arguments` ask. They begin with the program's name.
void execute_command_line(std::span<char*> arguments);

}  // namespace treadle::cli
