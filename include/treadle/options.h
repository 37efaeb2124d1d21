// How a Session runs its model.
#pragma once

#include <string>
#include <vector>

namespace treadle {

/// The options of a Session. Later releases only ever append fields.
struct Options {
  /// Any of "opencl", "cpu" and "reference". Each node goes to the first that supports it. Bare
  /// "opencl" is the first GPU, else any OpenCL device; "opencl:1" and "opencl:nvidia" name one.
  /// Left empty, treadle chooses among the CPU and the OpenCL GPUs and accelerators.
  std::vector<std::string> backends = {};

  /// CPU threads. 0 means the cores that this process may use, by affinity and cgroup limits.
  int threads = 0;

  /// The limit, in seconds, on each loop whose turns are not all known before the run.
  double loop_timeout = 60;
};

}  // namespace treadle
