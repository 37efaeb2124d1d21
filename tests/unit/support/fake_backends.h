// Scripted backends, and a model to run on them.
#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "ir/loops/loop.h"
#include "support/model_runner.h"

namespace treadle::test {

using Numbers = std::vector<double>;
using Names = std::set<std::string>;

/// How a fake backend behaves, and what it has been asked to do. It computes as `reference` does.
/// Nodes are known by the names of their origins.
struct Script {
  std::string name;  ///< Any but "cpu" has memory of its own.
  double node_ms = 1;
  std::map<std::string, double> special_ms = {};
  backend::Speeds speeds = {};
  double watts = 1;
  Names refuses = {};

  Names fails_to_compile = {};
  Names fails_to_run = {};
  ErrorCode failure = ErrorCode::device;
  bool fails_to_measure = false;
  bool fails_to_download = false;
  std::function<void()> on_compile = {};
  std::function<void()> on_run = {};

  std::atomic<int> measurements = 0;
  std::atomic<int> compiles = 0;
  std::atomic<int> runs = 0;
  std::atomic<int> uploads = 0;
  std::atomic<int> downloads = 0;
  std::atomic<int> allocations = 0;
  std::atomic<int> live_buffers = 0;
};

/// A model with one float input, and the backends "gpu" and "cpu".
class Rig {
 public:
  static constexpr ir::ValueId kInput = 0;

  Rig();

  /// Adds a node, whose result becomes the only output.
  ir::ValueId add(const std::string& name, ir::ValueIds inputs, ir::Composite composite);
  /// A node that adds 1 to the sum of its inputs.
  ir::ValueId add(const std::string& name, ir::ValueIds inputs);
  /// Such nodes in a row, after `first`.
  ir::ValueId add_chain(const std::vector<std::string>& names, ir::ValueId first = kInput);

  /// The first output. The first call of any of these three makes the backends.
  Numbers run(const Numbers& input);
  Plan plan(int64_t input_size = 0);
  ModelRunner& runner();

  /// Such as "gpu: a b | cpu: c".
  std::string steps(int64_t input_size = 0);
  std::string reason(const std::string& node);

  void unload();

  /// A backend for each script, in order.
  backend::BackendEntries make_backends();

  std::deque<Script> scripts;
  Script& gpu;
  Script& cpu;
  Options options = {.tuning = Tuning::none};
  CachePointer cache = std::make_shared<Cache>();
  ir::SourceModel model;
  std::vector<std::string> warnings;
  std::shared_ptr<runtime::Executor> executor;

 private:
  std::optional<ModelRunner> runner_;
};

/// Adds `value`'s later nodes under this name.
void name_next(const ir::Value& value, const std::string& name);

}  // namespace treadle::test
