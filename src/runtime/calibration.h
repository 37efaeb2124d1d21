// Correcting the estimates where they are too close to call.
//
// An estimate can be off by a factor of two or three. So where two devices come that close, the
// stage is timed on each, and the ratio of time to estimate then serves for all its shapes.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "runtime/route.h"

namespace treadle::runtime {

class Calibration {
 public:
  explicit Calibration(Fleet& fleet) : fleet_(fleet) {}

  /// Fleet::times, with what has been learnt about graphs of this structure.
  std::vector<plan::Prices> times(const ir::Graph& graph) const;

  /// Does nothing unless it is a close call on a new structure, and the cache does not know it.
  void calibrate(const ir::Graph& graph, const std::function<RoutePointer(Layout)>& compile);

 private:
  Fleet& fleet_;
  std::map<Hash, std::vector<double>> factors_;  ///< For each structure, one for each backend.
};

}  // namespace treadle::runtime
