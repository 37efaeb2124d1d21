// Deciding which of the sizes that a segment starts from are symbols: those that were seen to vary.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "core/shape.h"
#include "core/symbolic/shape_env.h"

namespace treadle::runtime {

/// For each size, either the constant that it must be, or the symbol that it is.
class SizePattern {
 public:
  /// The values of the symbols for which it was made.
  const Integers& hints() const { return hints_; }

  /// The values of the symbols, if those sizes fit.
  std::optional<Integers> match(IntegerSpan sizes) const;

  /// `env` has been made from the hints.
  Size size(size_t index, const ShapeEnv& env) const;

 private:
  friend class SizeHistory;

  struct Entry {
    int64_t number;  ///< The constant, or the symbol's index.
    bool is_symbol = false;
  };

  std::vector<Entry> entries_;
  Integers hints_;
};

/// Sizes that have always been equal to each other are one symbol, as the lengths of a text's
/// tokens and its mask are. If that was chance, the pattern soon fails, and the next one knows it.
class SizeHistory {
 public:
  /// `first` has the sizes as the segment before left them. Those that are symbolic there count as
  /// having varied, and so do the last `varying_count`.
  SizeHistory(SizeSpan first, size_t varying_count);

  /// Notes these sizes, and gives a pattern that they fit.
  SizePattern observe(IntegerSpan sizes);

 private:
  struct Entry {
    int64_t last;
    bool varies;
    size_t kin;  ///< The same for sizes that have always been equal.
  };

  std::vector<Entry> entries_;
};

/// A SizeHistory for each key, for as long as something holds it. Safe to use from many threads.
///
/// A Session's Executors share one. So a plan that is compiled late is at once made for the sizes
/// that have varied meanwhile.
class SizeHistories {
 public:
  struct Observation {
    std::shared_ptr<const SizeHistory> history;
    SizePattern pattern;
  };

  /// `fresh` serves if there is no history for the key.
  Observation observe(Hash key, SizeHistory fresh, IntegerSpan sizes);

 private:
  std::mutex mutex_;
  std::map<Hash, std::weak_ptr<SizeHistory>> histories_;
};

}  // namespace treadle::runtime
