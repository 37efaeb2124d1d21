// How fast a device is, and from that how long a node will take on it.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace treadle::backend {

class Backend;

struct Speeds {
  double start_ms = 0;   ///< To start a Program and wait for it.
  double launch_ms = 0;  ///< For each kernel, however small.
  double operation_ms = 0;
  double byte_ms = 0;
  double transfer_ms = 0;  ///< For each copy to or from the host, however small.
  double transferred_byte_ms = 0;
};

/// Times a few small graphs, which takes a fraction of a second. Where the backend refuses them,
/// it is taken to do 100 GFLOP/s and 10 GB/s.
Speeds measure_speeds(Backend& backend);

/// The milliseconds of each node, on a backend that fuses as fusion.h describes.
std::vector<double> estimate_times(const ir::Graph& graph, const Speeds& speeds);

}  // namespace treadle::backend
