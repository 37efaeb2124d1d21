// Checking the estimates by trial, where they are too close to call.
//
// An estimate can be off by a factor of two or three. So where two devices come that close, the
// stage is timed on each, and the ratio of time to estimate then serves for all its shapes. And a
// plan that shares the work between devices has to show that it beats the best one alone.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "runtime/route.h"

namespace treadle::runtime {

class Calibration {
 public:
  using Compile = std::function<RoutePointer(Layout)>;

  explicit Calibration(Fleet& fleet) : fleet_(fleet) {}

  /// Holds the trials that this graph calls for, unless one of its structure has, or the cache
  /// knows.
  void calibrate(const ir::Graph& graph, const Compile& compile);

  /// Fleet::times, with what has been learnt.
  std::vector<plan::Prices> times(const ir::Graph& graph) const;

  /// False if a trial has shown that one device alone does as well.
  bool may_split(const ir::Graph& graph) const;

 private:
  struct Findings {
    std::vector<double> factors;  ///< For each backend; empty until there has been a close call.
    std::optional<bool> splitting_pays;
  };

  std::vector<double> find_factors(const plan::CostModel& model, const Compile& compile);
  std::optional<bool> try_splitting(const plan::CostModel& model, const Compile& compile);

  /// Nothing if it fails.
  std::optional<double> time(const ir::Graph& graph, const plan::Assignment& assignment,
                             const Compile& compile);

  Fleet& fleet_;
  std::map<Hash, Findings> findings_;  ///< By the structure of a graph.
};

}  // namespace treadle::runtime
