// The tool's commands: the arguments of each, and the function that runs it.
#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tensors/input_files.h"
#include "treadle/options.h"

namespace treadle::cli {

struct ExecCommand {
  std::vector<std::string> program;                          ///< Its name, then its arguments.
  std::vector<std::pair<std::string, std::string>> options;  ///< As `Options::set` takes them.
};

struct RunCommand {
  std::string model;
  Options options;
  std::vector<std::string> inputs;  ///< Each is "[NAME=]FILE".
  MediaOptions media;
  std::optional<std::string> output;
  std::optional<int> top;
  std::optional<std::string> labels;
  bool json = false;
};

struct BenchCommand {
  std::string model;
  Options options;
  std::vector<std::string> inputs;  ///< Each is "[NAME=]FILE".
  MediaOptions media;
  std::vector<std::string> shapes;  ///< Each is "[NAME=]SIZE,SIZE,...".
  std::optional<int> runs;
  bool profile = false;
  std::optional<std::string> trace;
  bool json = false;
};

struct PlanCommand {
  std::string model;
  Options options;
  std::vector<std::string> shapes;
  bool json = false;
  bool dot = false;
};

struct VerifyCommand {
  std::string model;
  Options options;
  std::vector<std::string> inputs;
  MediaOptions media;
  std::vector<std::string> shapes;
  std::optional<double> tolerance;
};

struct InfoCommand {
  std::string model;
};

struct DevicesCommand {
  bool json = false;
  std::optional<std::string> check;  ///< The device to test; if it is empty, the first.
  std::vector<std::filesystem::path> libraries;
};

[[noreturn]] void execute(const ExecCommand& command);
void execute(const RunCommand& command);
void execute(const BenchCommand& command);
void execute(const PlanCommand& command);
void execute(const VerifyCommand& command);
void execute(const InfoCommand& command);
void execute(const DevicesCommand& command);

}  // namespace treadle::cli
