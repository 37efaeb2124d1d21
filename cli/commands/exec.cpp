// `treadle exec`: becomes another program, in an environment that puts its models on treadle.
// Python finds a `sitecustomize` module on PYTHONPATH, which does the rest: see python/exec/.
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <iomanip>
#include <new>
#include <sstream>

#include "commands/commands.h"
#include "support/failure.h"

namespace treadle::cli {
namespace {

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void set_variable(const char* name, const std::string& value) {
  if (setenv(name, value.c_str(), /*replace=*/1) != 0) throw std::bad_alloc();
}

std::string hook_folder() {
  const std::filesystem::path tool = std::filesystem::read_symlink("/proc/self/exe");
  const std::filesystem::path folder = (tool.parent_path() / TREADLE_EXEC_HOOK).lexically_normal();
  if (!std::filesystem::exists(folder / "sitecustomize.py")) {
    fail("'{}' is missing; install treadle again", folder.string());
  }
  if (folder.string().find(':') != std::string::npos) {
    fail("PYTHONPATH cannot hold '{}'; install treadle under a path without ':'", folder.string());
  }
  return folder.string();
}

/// The flags come after what the variable holds already, and so override it.
std::string options_text(const ExecCommand& command) {
  std::ostringstream text;
  text << variable("TREADLE_OPTIONS");
  for (const auto& [name, given] : command.options) {
    // The program may change its working folder.
    const bool is_path = (name == "cache_dir" || name == "cache_file") && !given.empty();
    const std::string value = is_path ? std::filesystem::absolute(given).string() : given;
    text << (text.view().empty() ? "" : " ") << name << '=';
    if (value.find_first_of(" \t\n\v\f\r\"'\\") == std::string::npos) {
      text << value;
    } else {
      text << std::quoted(value);
    }
  }
  return text.str();
}

[[noreturn]] void become(std::vector<std::string> program) {
  std::vector<char*> arguments;
  arguments.reserve(program.size() + 1);
  for (std::string& word : program) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments.front(), arguments.data());
  const int cause = errno;
  throw LaunchError(cause, std::generic_category(), "cannot run '" + program.front() + "'");
}

}  // namespace

void execute(const ExecCommand& command) {
  if (command.program.empty()) {
    throw UsageError("a command is needed, as in 'treadle exec -- python app.py'");
  }
  // An empty entry would stand for the working folder.
  const std::string python_path = variable("PYTHONPATH");
  set_variable("PYTHONPATH", hook_folder() + (python_path.empty() ? "" : ":" + python_path));
  if (!command.options.empty()) set_variable("TREADLE_OPTIONS", options_text(command));
  become(command.program);
}

}  // namespace treadle::cli
