// Taking the measurements that `treadle bench` reports.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "commands/commands.h"
#include "treadle/plan.h"

namespace treadle::cli {

struct Measurements {
  std::vector<std::string> devices;
  double load_ms = 0;  ///< From opening the file to the first result.
  std::size_t runs = 0;
  double median_ms = 0;
  double p90_ms = 0;
  double peak_memory_mb = 0;
  std::vector<KernelTime> kernels;  ///< Each with its median time, if a profile was asked for.
  std::vector<KernelTime> trace;    ///< Those of one run, if that was asked for.
};

Measurements measure(const BenchCommand& command);

}  // namespace treadle::cli
