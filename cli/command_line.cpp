#include "command_line.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "commands/commands.h"
#include "execute_network/flags.h"
#include "progress_bar.h"
#include "support/failure.h"
#include "support/suggest.h"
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

// A list takes one word each time that its flag appears, so the model's path may come after it.
template <typename Element>
CLI::Option* add_list(CLI::App& app, const std::string& flag, std::vector<Element>& list,
                      const std::string& syntax, const std::string& description) {
  return app.add_option(flag, list, description)->allow_extra_args(false)->option_text(syntax);
}

void add_model(CLI::App& app, std::string& path) {
  app.add_option("MODEL", path, "The model's file")->required()->option_text(" ");
}

/// The library reads the value, and what it refuses is a mistake in the command line.
void set_option(Options& options, std::string_view name, std::string_view value) {
  try {
    options.set(name, value);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

/// Receives each option that the command line gives, by the library's name for it and as text.
using OptionSetter = std::function<void(const std::string& name, const std::string& value)>;

void set_backend_options(const OptionSetter& set, const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    const std::size_t equals = word.find('=');
    if (equals == std::string::npos || word.find('.') > equals) {
      throw UsageError("--backend-option needs BACKEND.NAME=VALUE, not '" + word + "'");
    }
    set(word.substr(0, equals), word.substr(equals + 1));
  }
}

/// The flags change these. A command that takes no options is not held up by a wrong variable.
void start_from_environment(CLI::App& command, Options& options) {
  command.preparse_callback([&options](std::size_t) {
    options = Options::from_environment();
    options.on_progress = show_progress_on_terminal();
  });
}

constexpr const char* kOptionsGroup = "How the model runs";

void add_option_flags(CLI::App& app, const OptionSetter& set) {
  const auto add_text = [&](const std::string& name, const char* syntax, const char* description) {
    const auto set_text = [set, name](const std::string& value) { set(name, value); };
    std::string flag = "--" + name;
    std::ranges::replace(flag, '_', '-');
    return app.add_option_function<std::string>(flag, set_text, description)
        ->option_text(syntax)
        ->group(kOptionsGroup);
  };
  // CLI11's own negation, "!--no-cache", would show in the help as "--no-cache{false}".
  const auto add_switch = [&](const std::string& name, const char* flag, const char* description) {
    const bool is_negated = std::string_view(flag).starts_with("--no-");
    const auto set_switch = [set, name, is_negated](std::int64_t count) {
      set(name, (count > 0) != is_negated ? "true" : "false");
    };
    app.add_flag_function(flag, set_switch, description)->group(kOptionsGroup);
  };
  add_text("backends", "A,B", "Any of opencl, cpu and reference; by default the GPUs and the CPU")
      ->delimiter(',')
      ->multi_option_policy(CLI::MultiOptionPolicy::Join);
  add_text("placement", "WAY", "cost, or order; by default order if --backends is given");
  add_text("preference", "GOAL", "latency (the default), throughput or low_power");
  add_switch("fast_math", "--fast-math", "Allow faster, less exact methods");
  add_switch("fp16", "--fp16", "Store tensors in half precision where that gains");
  add_text("threads", "N", "CPU threads; by default, one for each core that gains");
  add_text("tuning", "EFFORT", "none, quick (the default) or full");
  add_switch("cache", "--no-cache", "Keep no kernels or measurements");
  add_text("cache_dir", "FOLDER", "Keep them here; by default in ~/.cache/treadle");
  add_text("cache_file", "FILE", "Keep them in this one file");
  add_text("loop_timeout", "SECONDS", "The limit on each open-ended loop; by default 60");
  add_text("deadline", "SECONDS", "The limit on each run");
  add_text("memory_limit", "BYTES", "Such as 512M or 4G; by default the machine's memory");
  add_text("seed", "N", "For random numbers to which the model gives none");
  app.add_option_function<std::vector<std::string>>(
         "--backend-option", [set](const auto& words) { set_backend_options(set, words); },
         "An option for one backend; repeatable")
      ->allow_extra_args(false)
      ->option_text("BACKEND.NAME=VALUE")
      ->group(kOptionsGroup);
}

/// It is not among the others, since `treadle exec` cannot pass it on.
CLI::Option* add_libraries(CLI::App& app, std::vector<std::filesystem::path>& libraries) {
  return add_list(app, "--backend-libraries", libraries, "A,B", "Files with further backends")
      ->delimiter(',');
}

void add_session_options(CLI::App& app, Options& options) {
  add_libraries(app, options.backend_libraries)->group(kOptionsGroup);
  add_option_flags(app, [&options](const std::string& name, const std::string& value) {
    set_option(options, name, value);
  });
}

void add_shapes(CLI::App& app, std::vector<std::string>& shapes) {
  add_list(app, "--shape", shapes, "[NAME=]1,3,224,224", "An input's shape; repeatable");
}

void add_inputs(CLI::App& app, std::vector<std::string>& files, MediaOptions& media) {
  add_list(app, "--input", files, "[NAME=]FILE", "A .npy, .npz, picture or WAV file; repeatable");
  app.add_option("--sample-rate", media.sample_rate, "Resample WAV files to the model's rate")
      ->check(positive())
      ->option_text("HZ");

  PixelOptions& pixels = media.pixels;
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

CLI::Option* add_json(CLI::App& app, bool& json) {
  return app.add_flag("--json", json, "Print JSON");
}

void add_arguments(CLI::App& app, RunCommand& command) {
  add_model(app, command.model);
  add_inputs(app, command.inputs, command.media);
  // So that the shell may expand "--input photos/*.jpg".
  const auto append = [&](const std::vector<std::string>& files) {
    command.inputs.insert(command.inputs.end(), files.begin(), files.end());
  };
  app.add_option_function<std::vector<std::string>>(
         "FILE", append, "More inputs. Many files, or a folder, give a line of JSON each")
      ->option_text("...");
  app.add_option("--output", command.output, "Write all outputs to a .npz file")
      ->option_text("FILE");
  CLI::Option* top = app.add_option("--top", command.top, "Print the first output's best classes")
                         ->check(positive())
                         ->option_text("N");
  app.add_option("--labels", command.labels, "The classes' names for --top, one on each line")
      ->needs(top)
      ->option_text("FILE");
  add_json(app, command.json);
  add_session_options(app, command.options);
  app.footer(
      "Examples:\n  treadle run model.onnx --input cat.jpg --top 5 --labels labels.txt\n"
      "  treadle run model.onnx --input ids=ids.npy --input mask=mask.npy --output out.npz\n"
      "  treadle run model.onnx --input photos/ --top 1 >classes.jsonl");
}

void add_arguments(CLI::App& app, BenchCommand& command) {
  add_model(app, command.model);
  add_inputs(app, command.inputs, command.media);
  add_shapes(app, command.shapes);
  app.add_option("--runs", command.runs, "Timed runs; by default, about two seconds of them")
      ->check(positive())
      ->option_text("N");
  app.add_flag("--profile", command.profile, "Time each kernel too");
  app.add_option("--trace", command.trace, "Write one run's kernels to a file that Perfetto opens")
      ->option_text("FILE");
  add_json(app, command.json);
  add_session_options(app, command.options);
  app.footer("Example:\n  treadle bench model.onnx --shape image=8,3,224,224 --backends opencl");
}

void add_arguments(CLI::App& app, PlanCommand& command) {
  add_model(app, command.model);
  add_shapes(app, command.shapes);
  app.add_flag("--dot", command.dot, "Print a Graphviz graph")
      ->excludes(add_json(app, command.json));
  add_session_options(app, command.options);
  app.footer("Example:\n  treadle plan model.onnx --dot | dot -Tsvg >plan.svg");
}

void add_arguments(CLI::App& app, VerifyCommand& command) {
  add_model(app, command.model);
  add_inputs(app, command.inputs, command.media);
  add_shapes(app, command.shapes);
  app.add_option("--tolerance", command.tolerance, "The largest relative error that passes")
      ->check(positive())
      ->option_text("X");
  add_session_options(app, command.options);
  app.footer("Example:\n  treadle verify model.onnx --backends opencl,cpu --input cat.jpg");
}

void add_arguments(CLI::App& app, InfoCommand& command) {
  add_model(app, command.model);
  app.footer("Example:\n  treadle info model.tflite");
}

void add_arguments(CLI::App& app, DevicesCommand& command) {
  add_json(app, command.json);
  app.add_option_function<std::string>(
         "--check", [&command](const std::string& id) { command.check = id; },
         "Test the kernels of that device, or of the first, and print a report")
      ->type_name("[ID]")
      ->expected(0, 1)
      ->excludes(add_libraries(app, command.libraries));
  app.footer("Examples:\n  treadle devices --json\n  treadle devices --check opencl:0");
}

void add_arguments(CLI::App& app, ExecCommand& command) {
  const auto misplaced = [](const std::vector<std::string>& words) {
    throw UsageError("put '--' before the command, as in 'treadle exec -- " + words.front() + "'");
  };
  app.add_option_function<std::vector<std::string>>("COMMAND", misplaced,
                                                    "After --, the program and its arguments")
      ->option_text("...");
  // A mistake in the variable would otherwise show only with the program's first model.
  app.preparse_callback([](std::size_t) { Options::from_environment(); });
  add_option_flags(app, [&command](const std::string& name, const std::string& value) {
    Options checked;
    set_option(checked, name, value);
    command.options.emplace_back(name, value);
  });
  app.footer(
      "Examples:\n  treadle exec -- python app.py\n"
      "  treadle exec --backends opencl,cpu --fp16 -- yolo predict model=yolo11n.onnx");
}

/// Takes what follows the "--" of `treadle exec` off `arguments`. Those words are another
/// program's, and CLI11 would rewrite some of them, such as "[a,b]".
std::vector<std::string> take_program(std::span<char*>& arguments) {
  if (arguments.size() < 2 || std::string_view(arguments[1]) != "exec") return {};
  const auto mark = std::find(arguments.begin(), arguments.end(), std::string_view("--"));
  if (mark == arguments.end()) return {};
  std::vector<std::string> program(mark + 1, arguments.end());
  arguments = {arguments.begin(), mark};
  return program;
}

template <typename Command>
void add_command(CLI::App& app, const std::string& name, const std::string& description,
                 Command given = {}) {
  const auto command = std::make_shared<Command>(std::move(given));
  CLI::App* subcommand = app.add_subcommand(name, description);
  add_arguments(*subcommand, *command);
  if constexpr (requires { command->options.backends; }) {
    start_from_environment(*subcommand, command->options);
  }
  subcommand->callback([command] { execute(*command); });
}

std::string suggest_flag(const CLI::App& command) {
  std::vector<std::string> known;
  for (const CLI::Option* option : command.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }
  const std::vector<std::string> unknown = command.remaining();
  return unknown.empty() ? "" : suggestion(unknown[0].substr(0, unknown[0].find('=')), known);
}

std::string suggest_command(const CLI::App& app, const std::string& word) {
  std::vector<std::string> known;
  for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  return suggestion(word, known);
}

std::string explain(const CLI::App& app, const CLI::ParseError& error) {
  if (!app.get_subcommands().empty()) {
    const CLI::App& command = *app.get_subcommands().front();
    return error.what() + suggest_flag(command) + "; see 'treadle " + command.get_name() +
           " --help'";
  }
  const std::vector<std::string> unknown = app.remaining();
  if (unknown.empty()) return "a command is needed; see 'treadle --help'";
  return fmt::format("'{}' is not a command{}; see 'treadle --help'", unknown.front(),
                     suggest_command(app, unknown.front()));
}

}  // namespace

void execute_command_line(std::span<char*> arguments) {
  CLI::App app("Runs neural networks on OpenCL GPUs and on the CPU.", "treadle");
  app.set_version_flag("--version", "treadle " + std::string(version()), "Print the version");
  app.require_subcommand(1);
  app.footer(
      "Examples:\n  treadle run model.onnx --input cat.jpg --top 5 --labels labels.txt\n"
      "  treadle bench model.tflite --backends opencl\n  treadle run --help");
  add_command(app, "exec", "Run a Python program with its ONNX and TFLite models on treadle",
              ExecCommand{.program = take_program(arguments)});
  add_command<RunCommand>(app, "run", "Run a model on arrays, pictures or audio");
  add_command<BenchCommand>(app, "bench", "Time a model, from host memory to host memory");
  add_command<PlanCommand>(app, "plan", "Show where each node runs, and why");
  add_command<VerifyCommand>(app, "verify", "Check the chosen backends against the plain kernels");
  add_command<InfoCommand>(app, "info", "Show a model's inputs, outputs and operators");
  add_command<DevicesCommand>(app, "devices", "List the devices that treadle can compute on");
  add_command<ExecuteNetworkCommand>(app, "execute-network",
                                     "Run a model with the flags of Arm NN's ExecuteNetwork");
  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (const CLI::Success& help_or_version) {
    app.exit(help_or_version);
  } catch (const CLI::ParseError& error) {
    throw UsageError(explain(app, error));
  }
}

}  // namespace treadle::cli
