#include "command_line.h"

#include <CLI/CLI.hpp>
#include <cmath>
#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "commands/commands.h"
#include "support/failure.h"
#include "treadle/treadle.h"

namespace treadle::cli {
namespace {

// CLI11's own range checks print bounds such as 2147483647 and let "nan" through.
template <typename Predicate>
CLI::Validator number_that(const std::string& is, Predicate holds) {
  const auto check = [=](const std::string& text) {
    const double value = std::strtod(text.c_str(), nullptr);
    return std::isfinite(value) && holds(value) ? "" : "'" + text + "' is not " + is;
  };
  return {check, ""};
}

CLI::Validator finite() {
  return number_that("a finite number", [](double) { return true; });
}
CLI::Validator positive() {
  return number_that("a positive number", [](double value) { return value > 0; });
}
CLI::Validator not_negative() {
  return number_that("0 or more", [](double value) { return value >= 0; });
}

// A list takes one word each time that its flag appears, so the model's path may come after it.
template <typename Element>
CLI::Option* add_list(CLI::App& app, const std::string& flag, std::vector<Element>& list,
                      const std::string& syntax, const std::string& description) {
  return app.add_option(flag, list, description)->allow_extra_args(false)->option_text(syntax);
}

void add_model(CLI::App& app, std::string& path) {
  app.add_option("MODEL", path, "The model's file")->required()->option_text(" ");
}

void add_session_options(CLI::App& app, Options& options) {
  add_list(app, "--backends", options.backends, "A,B",
           "Any of opencl, cpu and reference, in order of preference")
      ->delimiter(',');
  app.add_option("--threads", options.threads, "CPU threads; by default, one for each core")
      ->check(not_negative())
      ->option_text("N");
  app.add_option("--loop-timeout", options.loop_timeout,
                 "The limit on each loop that depends on data; by default 60")
      ->option_text("SECONDS");
}

void add_inputs(CLI::App& app, std::vector<std::string>& files, PixelOptions& pixels) {
  add_list(app, "--input", files, "[NAME=]FILE", "A .npy, .npz, PNG or JPEG file; repeatable");

  const std::string group = "Pictures, as (pixel from 0 to 255 * scale - mean) / std";
  app.add_option("--scale", pixels.scale, "By default 1/255 for a float input, else 1")
      ->check(finite())
      ->option_text("X")
      ->group(group);
  add_list(app, "--mean", pixels.mean, "X[,Y,Z]", "One value, or one for each channel")
      ->delimiter(',')
      ->check(finite())
      ->group(group);
  add_list(app, "--std", pixels.deviation, "X[,Y,Z]", "One value, or one for each channel")
      ->delimiter(',')
      ->check(positive())
      ->group(group);
  app.add_flag("--bgr", pixels.bgr, "Order the channels blue, green, red")->group(group);
}

void add_json(CLI::App& app, bool& json) { app.add_flag("--json", json, "Print JSON"); }

void add_arguments(CLI::App& app, RunCommand& command) {
  add_model(app, command.model);
  add_inputs(app, command.inputs, command.pixels);
  app.add_option("--output", command.output, "Write all outputs to a .npz file")
      ->option_text("FILE");
  CLI::Option* top = app.add_option("--top", command.top, "Print the first output's best classes")
                         ->check(positive())
                         ->option_text("N");
  app.add_option("--labels", command.labels, "The classes' names for --top, one on each line")
      ->needs(top)
      ->option_text("FILE");
  add_session_options(app, command.options);
  app.footer("Example:\n  treadle run model.onnx --input cat.jpg --top 5 --labels labels.txt");
}

void add_arguments(CLI::App& app, BenchCommand& command) {
  add_model(app, command.model);
  add_inputs(app, command.inputs, command.pixels);
  add_list(app, "--shape", command.shapes, "[NAME=]1,3,224,224",
           "A random input's shape; repeatable");
  app.add_option("--runs", command.runs, "Timed runs; by default, about two seconds of them")
      ->check(positive())
      ->option_text("N");
  app.add_flag("--profile", command.profile, "Time each kernel too");
  add_json(app, command.json);
  add_session_options(app, command.options);
  app.footer("Example:\n  treadle bench model.onnx --shape image=8,3,224,224 --backends opencl");
}

void add_arguments(CLI::App& app, InfoCommand& command) { add_model(app, command.model); }

void add_arguments(CLI::App& app, DevicesCommand& command) { add_json(app, command.json); }

template <typename Command>
void add_command(CLI::App& app, const std::string& name, const std::string& description) {
  const auto command = std::make_shared<Command>();
  CLI::App* subcommand = app.add_subcommand(name, description);
  add_arguments(*subcommand, *command);
  subcommand->callback([command] { execute(*command); });
}

std::string explain(const CLI::App& app, const CLI::ParseError& error) {
  if (!app.get_subcommands().empty()) {
    const std::string& command = app.get_subcommands().front()->get_name();
    return std::string(error.what()) + "; see 'treadle " + command + " --help'";
  }
  const std::vector<std::string> unknown = app.remaining();
  const std::string cause =
      unknown.empty() ? "a command is needed" : "'" + unknown.front() + "' is not a command";
  return cause + "; see 'treadle --help'";
}

}  // namespace

void execute_command_line(std::span<char*> arguments) {
  CLI::App app("Runs neural networks on OpenCL GPUs and on the CPU.", "treadle");
  app.set_version_flag("--version", "treadle " + std::string(version()), "Print the version");
  app.require_subcommand(1);
  add_command<RunCommand>(app, "run", "Run a model on arrays or pictures");
  add_command<BenchCommand>(app, "bench", "Time a model, from host memory to host memory");
  add_command<InfoCommand>(app, "info", "Show a model's inputs, outputs and operators");
  add_command<DevicesCommand>(app, "devices", "List the devices that treadle can compute on");
  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    throw UsageError(explain(app, error));
  }
}

}  // namespace treadle::cli
