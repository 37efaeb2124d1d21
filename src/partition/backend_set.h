// A Session's backends, with their measured speeds and their failures so far.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "backend/registry.h"
#include "partition/partitions.h"

namespace treadle::runtime {

/// `refusals` and the functions that are not const need the SegmentCompiler's lock. The others are
/// safe in any thread.
class BackendSet {
 public:
  BackendSet(backend::BackendEntries entries, const Options& options);

  const Options& options() const { return options_; }
  size_t size() const { return entries_.size(); }
  backend::Backend& backend(size_t index) const { return *entries_[index].backend; }
  Cache& cache(size_t index) const { return *entries_[index].settings.measurement_cache; }

  /// The shortest name that tells it from the others.
  const std::string& name(size_t index) const;

  /// A cache key for measurements: it changes with the device, the driver and the settings.
  Hash identity(size_t index) const;

  MemoryId memory_of(size_t index) const { return backend(index).memory() ? index : kHostMemory; }

  /// Where a tensor is. Nothing if that is a device which is not in this set.
  std::optional<MemoryId> memory_of(const Tensor& tensor) const;

  /// Null for the host's memory.
  const backend::MemorySpace* space_of(MemoryId memory) const {
    return memory == kHostMemory ? nullptr : backend(memory).memory();
  }

  /// The host, and each device that has its own memory.
  std::vector<MemoryId> memories() const;

  /// Whether there is anything to choose by cost.
  bool places_by_cost() const;

  /// For each backend, the nodes that it cannot run, or has failed.
  std::vector<backend::Refusals> refusals(const ir::Graph& graph) const;

  /// For each backend, a table in which a node costs 0 if it is supported, and else kImpossible.
  /// Throws, naming each operator that no backend supports.
  std::vector<CostTable> support_tables(const ir::Graph& graph);

  /// The same with estimated milliseconds. This measures the devices, unless the cache knows them.
  std::vector<CostTable> times(const ir::Graph& graph);

  /// Times, turned into what the preference minimises.
  std::vector<CostTable> weigh(std::vector<CostTable> times) const;

  /// Warns that a partition moves to the backend `replacement`, once for these nodes. They are
  /// never given to their old backend again, unless it only ran out of memory: other shapes may
  /// fit.
  void note_failure(const Partition& partition, const Error& error, size_t replacement);

 private:
  const backend::Speeds& speeds(size_t index);

  struct Record {
    std::optional<backend::Speeds> speeds;
    std::optional<std::string> breakdown;  ///< Why it could not even be measured.
    std::map<const ir::Origin*, std::string> failures;
    std::set<const ir::Origin*> warned;
  };

  backend::BackendEntries entries_;
  Options options_;
  std::vector<Record> records_;
};

/// An error's text as part of a reason: its first line.
std::string failure_text(const Error& error);

}  // namespace treadle::runtime
