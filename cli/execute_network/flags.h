// ExecuteNetwork's flags. This is a header so that CLI11 is compiled only once, in
// command_line.cpp.
#pragma once

#include <CLI/CLI.hpp>
#include <string>
#include <vector>

#include "execute_network/command.h"
#include "support/failure.h"
#include "support/warning.h"

namespace treadle::cli {
namespace execute_network {

/// An empty value, as in -d '', gives an empty list.
inline CLI::Option* add_list(CLI::App& app, const char* flag, std::vector<std::string>& list,
                             const char* syntax, const char* description, char separator = ',') {
  const auto set = [&list](const std::vector<std::string>& words) {
    list = words;
    std::erase(list, "");
  };
  return app.add_option_function<std::vector<std::string>>(flag, set, description)
      ->delimiter(separator)
      ->option_text(syntax);
}

inline void add_tensor_flags(CLI::App& app, ExecuteNetworkCommand& command) {
  add_list(app, "-i,--input-name", command.input_names, "A,B", "The order of the inputs");
  add_list(app, "-d,--input-tensor-data", command.input_files, "FILE,FILE",
           "A text or .npy file for each input, or several such sets; by default zeros");
  add_list(app, "-s,--input-tensor-shape", command.input_shapes, "1,3,8,8:1,4",
           "The shape of each input", ':');
  app.add_flag("-q,--quantize-input", command.quantize_inputs, "The files hold real numbers");
  add_list(app, "-o,--output-name", command.output_names, "A,B", "The outputs, in order");
  app.add_flag("-l,--dequantize-output", command.dequantize_outputs, "Give real numbers");
  add_list(app, "-w,--write-outputs-to-file", command.output_files, "FILE,FILE",
           "A file for each output, or several such sets");
  app.add_flag("-N,--do-not-print-output", command.hide_outputs, "Print no outputs");
}

inline void add_run_flags(CLI::App& app, ExecuteNetworkCommand& command) {
  const auto add_number = [&](const char* flag, auto& number, int least, const char* description) {
    app.add_option(flag, number, description)
        ->check(CLI::Range(1.0 * least, 1e9))
        ->option_text("N");
  };
  add_number("-x,--subgraph-number", command.subgraph, 0, "Which graph of a TFLite file to run");
  add_number("-I,--iterations", command.iterations, 1, "Run so many times");
  add_number("-r,--threshold-time", command.threshold_ms, 0, "Fail if a run takes more ms");
  app.add_flag("-n,--concurrent", command.concurrent, "Run the iterations at the same time");
  add_number("-P,--thread-pool-size", command.thread_pool_size, 0, "The same, on so many threads");
  add_number("--number-of-threads", command.options.threads, 0, "CPU threads within each run");
  app.add_flag("--enable-fast-math", command.options.fast_math, "Allow less exact methods");
  app.add_flag("--fp16-turbo-mode", command.options.fp16, "Store tensors in half precision");
}

/// These are options of Arm NN's OpenCL backend, which the library knows by Arm NN's names.
inline void add_cache_flags(CLI::App& app, Options& options) {
  const auto add_text = [&](const char* flag, const char* name, const char* syntax,
                            const char* description) {
    const auto set = [&options, name](const std::string& value) {
      options.backend_options["GpuAcc"][name] = value;
    };
    return app.add_option_function<std::string>(flag, set, description)->option_text(syntax);
  };
  CLI::Option* path =
      add_text("--cached-network-filepath", "CachedNetworkFilePath", "FILE", "Compiled kernels");
  // As in Arm NN, the file is only read unless the next flag is given.
  path->each([&options](const std::string&) {
    options.backend_options["GpuAcc"].try_emplace("SaveCachedNetwork", "false");
  });
  app.add_flag_callback(
         "--save-cached-network",
         [&options] { options.backend_options["GpuAcc"]["SaveCachedNetwork"] = "true"; },
         "Write that file")
      ->needs(path);
  add_text("--tuning-level", "TuningLevel", "N", "From 0, for no search, to 3");
  add_text("--tuning-path", "TuningFile", "FILE", "The results of tuning");
}

inline void add_inspection_flags(CLI::App& app, ExecuteNetworkCommand& command) {
  app.add_flag("-e,--event-based-profiling", command.profile, "Print each kernel's time as JSON");
  app.add_flag("-v,--visualize-optimized-model", command.write_graph,
               "Write the plan beside the model, as a .dot file");
  app.add_flag("-p,--print-intermediate-layers", command.print_layers, "Print each layer's result");
  app.add_flag("-F,--print-intermediate-layers-to-file", command.write_layers,
               "Write each as a .npy file");
  add_list(app, "-C,--compare-output", command.expected_files, "FILE,FILE",
           "Compare the outputs with files that -w wrote");
  add_list(app, "-B,--compare-output-with-backend", command.other_backends, "A,B",
           "Compare them with those of other backends");
}

[[noreturn]] inline void refuse(const std::string& flags, const std::string& advice) {
  throw UsageError(flags + " does not apply to treadle; " + advice);
}

/// These are accepted with a warning, so that Arm NN's scripts run. The help does not show them.
inline void add_ignored_flags(CLI::App& app) {
  const auto add_switch = [&](const char* flag, const char* reason) {
    app.add_flag_callback(flag, [=] { warn("{} is ignored: {}", flag, reason); })->group("");
  };
  for (const char* flag : {"-R,--reuse-buffers", "--import-inputs-if-aligned"}) {
    add_switch(flag, "treadle manages its buffers by itself");
  }
  for (const char* flag : {"--infer-output-shape", "--allow-expanded-dims"}) {
    add_switch(flag, "treadle always infers shapes");
  }
  add_switch("--bf16-turbo-mode", "only --fp16-turbo-mode lowers the precision");
  add_switch("--parse-unsupported", "an unsupported operator is always an error");
  add_switch("--serialize-to-armnn", "treadle reads .armnn files, but writes none");

  for (const char* flag : {"-f,--model-format", "-y,--input-type", "-z,--output-type"}) {
    const auto report = [=](const std::string&) { warn("{} is ignored: the model decides", flag); };
    app.add_option_function<std::string>(flag, report)->group("");
  }
  const auto check_executor = [](const std::string& value) {
    if (value != "parser" && value != "delegate" && value != "opaquedelegate") {
      refuse("-T,--tflite-executor " + value, "use '-c CpuRef' for plain kernels");
    }
    warn("-T,--tflite-executor is ignored: treadle has one way to run a TFLite file");
  };
  app.add_option_function<std::string>("-T,--tflite-executor", check_executor)->group("");
}

inline void add_refused_flags(CLI::App& app) {
  const auto add = [&](const std::string& flags, const std::string& advice) {
    const auto complain = [=](const std::vector<std::string>&) { refuse(flags, advice); };
    app.add_option_function<std::vector<std::string>>(flags, complain)->expected(0, 1)->group("");
  };
  for (const char* flags :
       {"-a,--enable-external-profiling", "-g,--file-only-external-profiling",
        "-j,--outgoing-capture-file", "-k,--incoming-capture-file", "-u,--counter-capture-period",
        "--file-format", "--timeline-profiling"}) {
    add(flags, "use -e, or 'treadle bench --trace FILE'");
  }
  add("--output-network-details", "use 'treadle plan'");
  add("--output-network-details-only", "use 'treadle plan'");
  add("--MLGOTuningFilePath", "use --tuning-level and --tuning-path");
  add("-b,--dynamic-backends-path", "Arm NN's cannot be loaded, and -c chooses among treadle's");
  add("-A,--compare-with-tflite", "use '-B CpuRef', or -C with a file of TFLite's outputs");
}

}  // namespace execute_network

inline void add_arguments(CLI::App& app, ExecuteNetworkCommand& command) {
  app.add_option("-m,--model-path", command.model, "An .armnn, TFLite or ONNX file")
      ->required()
      ->option_text("FILE");
  execute_network::add_list(app, "-c,--compute", command.options.backends, "A,B",
                            "Any of GpuAcc, CpuAcc and CpuRef, in order; repeatable");
  execute_network::add_tensor_flags(app, command);
  execute_network::add_run_flags(app, command);
  execute_network::add_cache_flags(app, command.options);
  execute_network::add_inspection_flags(app, command);
  execute_network::add_ignored_flags(app);
  execute_network::add_refused_flags(app);
  app.footer("Example:\n  ExecuteNetwork -m model.armnn -c GpuAcc,CpuAcc -d input.txt -I 10");
}

}  // namespace treadle::cli
