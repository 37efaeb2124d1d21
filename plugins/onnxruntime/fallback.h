// A partition on the host's own CPU provider.
//
// Some refusals come only with a run's shapes or values, long after the host has given the nodes
// away. A nested session then runs them, so that a model that ran without treadle still does.
#pragma once

#include <string>
#include <vector>

#include "onnxruntime/host.h"
#include "treadle/model.h"

namespace treadle::plugins::ort {

/// The names of a fused node's operands, in its order.
struct Operands {
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

class Fallback {
 public:
  /// The host copies the weights.
  Fallback(const std::string& file, const Model::Weights& weights, int threads);

  /// Any number of threads may call it at once.
  void run(const Operands& operands, OrtKernelContext* context) const;

 private:
  Owned<OrtSession> session_;
};

}  // namespace treadle::plugins::ort
