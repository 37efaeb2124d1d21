#include "specialize/size_history.h"

#include "platform/threads/fork_barrier.h"

namespace treadle::runtime {
namespace {

bool can_be_symbol(int64_t size) { return size >= kMinSymbol && size <= kMaxSymbol; }

}  // namespace

std::optional<Integers> SizePattern::match(IntegerSpan sizes) const {
  Integers symbols;
  for (size_t index = 0; index < entries_.size(); ++index) {
    const auto [number, is_symbol] = entries_[index];
    const int64_t size = sizes[index];
    if (is_symbol && number == std::ssize(symbols)) {
      if (!can_be_symbol(size)) return std::nullopt;
      symbols.push_back(size);
    } else if (size != (is_symbol ? symbols[number] : number)) {
      return std::nullopt;
    }
  }
  return symbols;
}

Size SizePattern::size(size_t index, const ShapeEnv& env) const {
  const auto [number, is_symbol] = entries_[index];
  return is_symbol ? env.symbol(number) : Size(number);
}

SizeHistory::SizeHistory(SizeSpan first, size_t varying_count) {
  for (const Size size : first) {
    const bool is_presumed = entries_.size() + varying_count >= first.size();
    const size_t kin = size.is_constant() ? 0 : 1 + size.expression()->id;
    entries_.push_back({size.hint(), !size.is_constant() || is_presumed, kin});
  }
}

SizePattern SizeHistory::observe(IntegerSpan sizes) {
  SizePattern pattern;
  std::map<std::tuple<size_t, int64_t, int64_t>, size_t> kins;
  std::map<size_t, int64_t> symbols;
  for (size_t index = 0; index < entries_.size(); ++index) {
    Entry& entry = entries_[index];
    const int64_t size = sizes[index];
    const size_t kin = kins.try_emplace({entry.kin, entry.last, size}, kins.size()).first->second;
    entry = {size, entry.varies || size != entry.last, kin};
    if (!entry.varies || !can_be_symbol(size)) {
      pattern.entries_.push_back({size});
      continue;
    }
    const auto [symbol, is_new] = symbols.try_emplace(kin, std::ssize(symbols));
    if (is_new) pattern.hints_.push_back(size);
    pattern.entries_.push_back({symbol->second, true});
  }
  return pattern;
}

SizeHistories::Observation SizeHistories::observe(Hash key, SizeHistory fresh, IntegerSpan sizes) {
  const ForkBarrier barrier;
  const std::scoped_lock lock(mutex_);
  std::erase_if(histories_, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<SizeHistory> history = histories_[key].lock();
  if (!history) histories_[key] = history = std::make_shared<SizeHistory>(std::move(fresh));
  return {history, history->observe(sizes)};
}

}  // namespace treadle::runtime
