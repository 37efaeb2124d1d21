#include "nnapi/compilation.h"

#include <algorithm>
#include <iostream>

#include "treadle/error.h"

namespace treadle::neuralnetworks {
namespace {

constexpr size_t kMaxVariations = 8;

const TimeLimit*& limit_of_this_thread() {
  static thread_local const TimeLimit* limit = nullptr;
  return limit;
}

/// Nothing if only an execution can tell them.
std::optional<InputRanks> declared_ranks(const Graph& graph) {
  InputRanks ranks;
  for (const std::uint32_t index : graph.inputs()) {
    const std::optional<Shape>& shape = graph.operands()[index].type.shape;
    if (!shape) return std::nullopt;
    ranks.emplace_back(shape->size());
  }
  return ranks;
}

bool has_control_flow(const Graph& graph) {
  return std::ranges::count(graph.operands(), Graph::Role::model, &Graph::Entry::role) > 0;
}

Options options_for(const std::vector<std::string>& backends) {
  Options options = Options::from_environment();
  if (backends.empty()) return options;
  options.backends = backends;
  options.placement = backends.size() == 1 ? Placement::order : Placement::cost;
  return options;
}

/// A relaxed model allows halves but does not ask for them, so a device without them is no news.
void warn_unless_of_fp16(const std::string& message) {
  if (!message.starts_with("fp16 is ignored")) std::cerr << "treadle: warning: " << message << '\n';
}

/// It is false where that cannot be told before an execution.
bool can_plan(const Graph& graph, Options options) {
  const std::optional<InputRanks> ranks = declared_ranks(graph);
  if (!ranks) return false;
  options.tuning = Tuning::none;
  try {
    Session(lower(graph, *ranks), options).plan();
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

TimeLimit::TimeLimit(Nanoseconds limit) : limit_(limit) { limit_of_this_thread() = this; }

TimeLimit::~TimeLimit() { limit_of_this_thread() = nullptr; }

Compilation::Compilation(std::shared_ptr<const Graph> graph, std::vector<std::string> backends)
    : graph_(std::move(graph)), backends_(std::move(backends)), options_(options_for(backends_)) {
  graph_->check_finished();
  has_control_flow_ = has_control_flow(*graph_);
  if (graph_->is_relaxed() && !options_.fp16) {
    options_.fp16 = true;
    options_.on_warning = warn_unless_of_fp16;
  }
  if (backends_.size() == 1) {
    options_.should_stop = [] {
      return limit_of_this_thread() != nullptr && limit_of_this_thread()->has_passed();
    };
  }
}

void Compilation::set_preference(std::int32_t code) {
  check_open();
  switch (code) {
    case ANEURALNETWORKS_PREFER_LOW_POWER: options_.preference = Preference::low_power; break;
    case ANEURALNETWORKS_PREFER_FAST_SINGLE_ANSWER:
      options_.preference = Preference::latency;
      break;
    case ANEURALNETWORKS_PREFER_SUSTAINED_SPEED:
      options_.preference = Preference::throughput;
      break;
    default: check(false, "there is no such PreferenceCode");
  }
}

void Compilation::set_priority(int code) const {
  check_open();
  check(code == ANEURALNETWORKS_PRIORITY_LOW || code == ANEURALNETWORKS_PRIORITY_MEDIUM ||
            code == ANEURALNETWORKS_PRIORITY_HIGH,
        "there is no such PriorityCode");
}

void Compilation::set_cache_folder(std::filesystem::path folder) {
  check_open();
  options_.cache = true;
  options_.cache_dir = std::move(folder);
  options_.cache_file.clear();
}

void Compilation::set_timeout(Nanoseconds timeout) {
  check_open();
  check_single_device();
  timeout_ = timeout;
}

void Compilation::finish() {
  check_open();
  is_closed_ = true;
  const TimeLimit limit(timeout_);
  if (const std::optional<InputRanks> ranks = declared_ranks(*graph_)) {
    try {
      pool_for({*ranks});
    } catch (const Error& error) {
      // The inputs that do not suit each other may be those that executions will leave out.
      if (error.code() != ErrorCode::invalid_model || !graph_->has_optional_input()) throw;
    }
  }
  limit.enforce();
  is_compiled_ = true;
}

std::shared_ptr<ExecutionPool> Compilation::pool_for(Variation variation) const {
  if (!has_control_flow_) variation.loop_timeout = kDefaultLoopTimeout;
  const std::scoped_lock lock(mutex_);
  const auto found = std::ranges::find(pools_, variation, &decltype(pools_)::value_type::first);
  if (found != pools_.end()) {
    pools_.splice(pools_.begin(), pools_, found);
    return found->second;
  }
  Options options = options_;
  options.loop_timeout = std::chrono::duration<double>(variation.loop_timeout).count();
  auto pool = std::make_shared<ExecutionPool>(lower(*graph_, variation.ranks), options);
  pools_.emplace_front(std::move(variation), pool);
  if (pools_.size() > kMaxVariations) pools_.pop_back();
  return pool;
}

std::vector<bool> supported_operations(const Graph& graph,
                                       const std::vector<std::string>& backends) {
  graph.check_finished();
  const Options options = options_for(backends);
  const bool runs_all =
      std::ranges::count(backends, "cpu") + std::ranges::count(backends, "reference") > 0 ||
      can_plan(graph, options);
  std::vector<bool> flags;
  for (const Graph::Operation& operation : graph.operations()) {
    flags.push_back(is_implemented(graph, operation) &&
                    (runs_all || can_plan(graph.isolate(operation), options)));
  }
  return flags;
}

}  // namespace treadle::neuralnetworks
