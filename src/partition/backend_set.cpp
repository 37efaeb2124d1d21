#include "partition/backend_set.h"

#include <algorithm>

#include "core/guard.h"
#include "core/run_control.h"
#include "core/undisturbed.h"
#include "platform/threads/fork_barrier.h"
#include "treadle/treadle.h"
#include "util/text.h"

namespace treadle::runtime {
namespace {

/// Disturbed speeds are not kept, but they are returned: no plan can be made without any.
backend::Speeds cached_speeds(backend::Backend& backend, Cache& cache, Hash key) {
  {
    const ForkBarrier barrier;  // A forked child goes on using the host's cache, and its lock.
    if (const auto known = cache.find_value<backend::Speeds>(key)) return *known;
  }
  backend::Speeds speeds;
  // The probes' tensors are not the model's, so its memory limit does not apply to them.
  const auto measure = [&] { speeds = RunControl().call({}, [&] { return backend.measure(); }); };
  if (!guarded([&] { return is_undisturbed(measure); })) return speeds;
  const ForkBarrier barrier;
  cache.store_value(key, speeds);
  cache.flush();
  return speeds;
}

}  // namespace

BackendSet::BackendSet(backend::BackendEntries entries, const Options& options)
    : entries_(std::move(entries)), options_(options), records_(entries_.size()) {
  if (size() > kMaxBackends) {
    fail(ErrorCode::invalid_argument, "a Session can use at most {} devices", kMaxBackends);
  }
}

const std::string& BackendSet::name(size_t index) const {
  const Device& device = backend(index).device();
  const auto is_alike = [&](const backend::BackendEntry& entry) {
    return entry.backend->device().backend == device.backend;
  };
  return std::ranges::count_if(entries_, is_alike) == 1 ? device.backend : device.id;
}

Hash BackendSet::identity(size_t index) const {
  const Device& device = backend(index).device();
  const backend::Settings& settings = entries_[index].settings;
  return hash_of(fmt::format("{} {} {} {} {} {} {}", version(), device.backend, device.name,
                             device.details, settings.fast_math, settings.fp16,
                             settings.lets_threads_sleep));
}

std::optional<MemoryId> BackendSet::memory_of(const Tensor& tensor) const {
  if (!tensor.is_on_device()) return kHostMemory;
  for (size_t index = 0; index < size(); ++index) {
    const backend::MemorySpace* space = backend(index).memory();
    if (space != nullptr && space->holds(*Memory::device_of(tensor))) return index;
  }
  return std::nullopt;
}

std::vector<MemoryId> BackendSet::memories() const {
  std::vector<MemoryId> memories = {kHostMemory};
  for (size_t index = 0; index < size(); ++index) {
    if (memory_of(index) != kHostMemory) memories.push_back(index);
  }
  return memories;
}

bool BackendSet::places_by_cost() const {
  const Placement usual = options_.backends.empty() ? Placement::cost : Placement::order;
  return size() > 1 && options_.placement.value_or(usual) == Placement::cost;
}

std::vector<backend::Refusals> BackendSet::refusals(const ir::Graph& graph) const {
  std::vector<backend::Refusals> all;
  for (size_t index = 0; index < size(); ++index) {
    const Record& record = records_[index];
    backend::Refusals& refused = all.emplace_back();
    if (!record.breakdown) refused = backend(index).refusals(graph);
    for (size_t node = 0; node < graph.nodes.size(); ++node) {
      const auto failure = record.failures.find(graph.nodes[node].origin.get());
      if (failure != record.failures.end()) refused[node] = failure->second;
      if (record.breakdown) refused[node] = *record.breakdown;
    }
  }
  return all;
}

std::vector<CostTable> BackendSet::support_tables(const ir::Graph& graph) {
  std::vector<CostTable> tables;
  for (size_t index = 0; index < size(); ++index) {
    tables.push_back({.has_memory = memory_of(index) != kHostMemory,
                      .is_cpu = backend(index).device().backend == backend::host_backend_name()});
  }
  const std::vector<backend::Refusals> refused = refusals(graph);
  std::map<std::string, std::string> unsupported;
  for (size_t node = 0; node < graph.nodes.size(); ++node) {
    std::vector<std::string> reasons;
    for (size_t index = 0; index < size(); ++index) {
      const bool is_refused = refused[index].contains(node);
      tables[index].nodes.push_back(is_refused ? kImpossible : 0);
      if (is_refused) reasons.push_back(name(index) + " " + refused[index].at(node));
    }
    if (reasons.size() < size()) continue;
    const std::string reason = join(reasons, " and ");
    const ir::Origin& origin = *graph.nodes[node].origin;
    unsupported.try_emplace(origin.op + reason,
                            fmt::format("{} (node '{}': {})", origin.op, origin.name, reason));
  }
  if (unsupported.empty()) return tables;
  std::vector<std::string> list;
  list.reserve(unsupported.size());
  for (const auto& entry : unsupported) list.push_back(entry.second);
  fail(ErrorCode::unsupported, "the chosen backends cannot run {}; add '{}' to them", join(list),
       backend::host_backend_name());
}

std::vector<CostTable> BackendSet::times(const ir::Graph& graph) {
  for (size_t index = 0; index < size(); ++index) speeds(index);  // It may rule a backend out.
  std::vector<CostTable> tables = support_tables(graph);
  for (size_t index = 0; index < size(); ++index) {
    const backend::Speeds& measured = speeds(index);
    tables[index].partition = measured.start_ms;
    tables[index].transfer = measured.transfer_ms;
    tables[index].transferred_byte = measured.transferred_byte_ms;
    if (records_[index].breakdown) continue;  // All its nodes are impossible.
    std::ranges::transform(tables[index].nodes, backend(index).estimate(graph, measured),
                           tables[index].nodes.begin(), std::plus{});
  }
  return tables;
}

std::vector<CostTable> BackendSet::weigh(std::vector<CostTable> times) const {
  for (size_t index = 0; index < size(); ++index) {
    CostTable& table = times[index];
    if (options_.preference == Preference::throughput) table.partition = table.transfer = 0;
    if (options_.preference != Preference::low_power) continue;
    const double watts = entries_[index].watts;
    for (double* cost : {&table.partition, &table.transfer, &table.transferred_byte})
      *cost *= watts;
    for (double& cost : table.nodes) cost *= watts;
  }
  return times;
}

void BackendSet::note_failure(const Partition& partition, const Error& error, size_t replacement) {
  Record& record = records_[partition.backend];
  bool is_news = false;
  for (const ir::Node& node : partition.graph.nodes) {
    is_news |= record.warned.insert(node.origin.get()).second;
    if (error.code() == ErrorCode::out_of_memory) continue;
    record.failures.try_emplace(node.origin.get(), failure_text(error));
  }
  if (!is_news) return;
  backend::warn(options_, fmt::format("the step that starts at node '{}' moves from {} to {}: {}",
                                      partition.graph.nodes[0].origin->name,
                                      name(partition.backend), name(replacement), error.what()));
}

const backend::Speeds& BackendSet::speeds(size_t index) {
  Record& record = records_[index];
  if (record.speeds) return *record.speeds;
  try {
    record.speeds = cached_speeds(backend(index), cache(index), hash_of("speeds", identity(index)));
  } catch (const Error& error) {
    if (error.code() == ErrorCode::cancelled) throw;
    record.speeds.emplace();
    if (places_by_cost()) record.breakdown = failure_text(error);
    const char* consequence = record.breakdown ? "is not used" : "has no estimates in the plan";
    backend::warn(options_, fmt::format("{} {}: {}", name(index), consequence, error.what()));
  }
  return *record.speeds;
}

std::string failure_text(const Error& error) {
  const std::string_view text = error.what();
  return fmt::format("failed: {}", text.substr(0, text.find('\n')));
}

}  // namespace treadle::runtime
