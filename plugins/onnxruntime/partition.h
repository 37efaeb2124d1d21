// The nodes that the host has fused into one, as a Session that runs on the host's memory.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "common/idle_pool.h"
#include "onnxruntime/default_input.h"
#include "onnxruntime/fallback.h"
#include "onnxruntime/onnx_writer.h"
#include "treadle/error.h"
#include "treadle/session.h"

namespace treadle::plugins::ort {

struct Settings {
  Options options;
  /// Whether the host's CPU provider may run what treadle refuses.
  bool may_fall_back = true;
};

class Partition : public OrtNodeComputeInfo {
 public:
  Partition(const OnnxModel& model, Operands operands, Settings settings);
  ~Partition();

  /// Why no run will be treadle's, if compiling has shown that.
  const std::optional<std::string>& unsupported_reason() const { return unsupported_reason_; }

 private:
  class Runner;

  size_t index_of_input(const std::string& name) const;
  bool may_fall_back_on(const Error& error) const;

  /// Any number of threads may call it at once.
  void run(OrtKernelContext* context);
  void run_on_treadle(OrtKernelContext* context);
  void fall_back(OrtKernelContext* context, const Error& refusal);
  void keep_fallback(std::shared_ptr<const Fallback> fallback, const Error& refusal);
  std::shared_ptr<const Fallback> make_fallback() const;
  std::vector<Shape> input_shapes(const OrtKernelContext* context) const;
  std::shared_ptr<const Fallback> fallback_if_refused_before(const OrtKernelContext* context);

  Operands operands_;
  Settings settings_;
  std::string file_;
  std::vector<std::string> weight_locations_;
  std::optional<Model> model_;
  std::optional<Session> session_;
  std::optional<std::string> unsupported_reason_;
  std::vector<size_t> input_indices_;  ///< For each of the Session's inputs, the fused node's.
  std::deque<DefaultInput> defaults_;

  IdlePool<Runner> runners_;

  std::mutex mutex_;
  std::shared_ptr<const Fallback> fallback_;
  std::set<std::vector<Shape>> refused_shapes_;
};

}  // namespace treadle::plugins::ort
