#include "ir/loops/counted_loop.h"

#include <algorithm>
#include <array>
#include <set>

#include "core/limits.h"
#include "ir/loops/linear_values.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "ir/ops/scan.h"

namespace treadle::ir {
namespace {

/// The counters' values for all steps are tensors.
constexpr int64_t kMaxCountedSteps = 1 << 24;

/// What a loop does with a part of its state.
struct Role {
  enum Kind : std::uint8_t { unchanged, counter, carried };
  Kind kind;
  Size start = 0;  ///< Of a counter.
  Size stride = 0;

  Size at(Size step) const { return start + step * stride; }
};

bool is_same_value(const Value& a, const Value& b) {
  return a.id() == b.id() ||
         (a.is_constant() && b.is_constant() && a.constant()->key == b.constant()->key);
}

bool is_countable(const Value& x) {
  const bool is_index = x.dtype() == DataType::int32 || x.dtype() == DataType::int64;
  return is_index && x.is_known() && x.size() == 1 && x.as_size() <= INT32_MAX &&
         x.as_size() >= INT32_MIN;
}

/// A guess from the first iteration, which the others may prove wrong.
Role guess_role(const Value& before, const Value& after) {
  if (is_same_value(before, after)) return {Role::unchanged};
  if (before.type() != after.type() || !is_countable(before) || !is_countable(after)) {
    return {Role::carried};
  }
  return {Role::counter, before.as_size(), after.as_size() - before.as_size()};
}

/// The body, expanded once on values that stand for any iteration.
struct Iteration {
  Values state;
  Values outputs;  ///< Empty if it needs a value that does not follow from the counters.
  Values assumed;  ///< The values whose contents it took to be those of the first iteration.

  const Value& condition() const { return outputs[0]; }
  const Value& next(size_t part) const { return outputs[1 + part]; }
};

class CountedLoop {
 public:
  CountedLoop(const Loop& loop, const Values& state, const Values& invariants, int64_t min_steps)
      : loop_(loop),
        state_(state),
        invariants_(invariants),
        min_steps_(min_steps),
        builder_(state[0].builder()) {}

  Values as_scan() {
    if (!guess_roles()) return {};
    while (std::ranges::count(roles_, Role::counter, &Role::kind) > 0) {
      const Iteration iteration = expand_on_placeholders();
      const std::optional<Size> steps = count_steps(iteration);
      if (!steps) return {};
      if (correct_roles(iteration, *steps)) continue;
      return holds_throughout(iteration, *steps) ? emit_scan(*steps) : Values();
    }
    return {};
  }

 private:
  Values expand_body(Values inputs) const {
    inputs.insert(inputs.end(), invariants_.begin(), invariants_.end());
    return expand(loop_.body, builder_, inputs);
  }

  bool guess_roles() {
    const Values outputs = builder_.if_known([&] { return expand_body(state_); });
    if (outputs.empty() || !outputs[0].is_known()) return false;
    for (size_t part = 0; part < state_.size(); ++part) {
      roles_.push_back(guess_role(state_[part], outputs[1 + part]));
    }
    return true;
  }

  /// Over the steps from `first` to `last`.
  LinearValues values_over(const Values& state, Size first, Size last) const {
    std::map<ValueId, std::optional<Ends>> counters;
    for (size_t part = 0; part < state.size(); ++part) {
      if (roles_[part].kind != Role::counter) continue;
      const auto at = [&](Size step) {
        return builder_.size_list({DataType::int64, state[part].shape()}, {roles_[part].at(step)});
      };
      counters[state[part].id()] = {at(first), at(last)};
    }
    return LinearValues(std::move(counters));
  }

  Iteration expand_on(const Values& state) const {
    Iteration iteration{state};
    LinearValues first_step = values_over(state, 0, 0);
    const auto assume = [&](const Value& x) {
      const std::optional<Ends> ends = first_step.ends_of(x);
      if (!ends) return Value();
      iteration.assumed.push_back(x);
      return cast(ends->first, x.dtype());
    };
    iteration.outputs = builder_.if_known([&] { return expand_body(state); }, assume);
    return iteration;
  }

  Iteration expand_on_placeholders() const {
    Values state = state_;
    for (size_t part = 0; part < state.size(); ++part) {
      if (roles_[part].kind != Role::unchanged)
        state[part] = builder_.placeholder(state[part].type());
    }
    return expand_on(state);
  }

  /// The first step at which the two sides of a comparison of integers meet or pass each other.
  std::optional<Size> turning_step(const Iteration& iteration, const Node& comparison) const {
    std::array<Size, 2> gaps;
    for (const int64_t step : {0, 1}) {
      LinearValues values = values_over(iteration.state, step, step);
      for (const size_t side : {0, 1}) {
        const std::optional<Ends> x = values.ends_of({builder_, comparison.inputs[side]});
        if (!x || x->first.size() != 1) return std::nullopt;
        const Size number = x->first.as_size();
        if (number > kMaxSize || number < -kMaxSize) return std::nullopt;
        gaps.at(step) += side == 0 ? -number : number;
      }
    }
    // The gap is how far the right side is ahead. For `<=`, equal sides count as still in order.
    const Size closing = gaps[0] - gaps[1];
    const ScalarOp op = as<Elementwise>(comparison)->op;
    if (op == ScalarOp::less_equal) gaps[0] += 1;
    if (closing > 0 && gaps[0] > 0) return ceil_divide(gaps[0], closing);
    if (closing >= 0 || gaps[0] > 0) return std::nullopt;
    return ceil_divide((op == ScalarOp::equal ? 0 : 1) - gaps[0], -closing);
  }

  /// The earliest turning step of the comparisons from which a boolean is made.
  std::optional<Size> earliest_turn(const Iteration& iteration, ValueId condition) const {
    std::optional<Size> earliest;
    std::set<ValueId> pending = {condition};
    while (!pending.empty()) {
      // Taking the latest first visits each value once.
      const ValueId value = pending.extract(std::prev(pending.end())).value();
      const size_t producer = builder_.graph().values[value].producer;
      if (producer == kNone) continue;
      const Node node = builder_.graph().nodes[producer];
      const auto* map = as<Elementwise>(node);
      if (builder_.graph().type(node.inputs[0]).dtype == DataType::boolean) {
        pending.insert(node.inputs.begin(), node.inputs.end());
      } else if (map != nullptr && info_of(map->op).is_comparison) {
        const std::optional<Size> turn = turning_step(iteration, node);
        if (turn && (!earliest || *turn < *earliest)) earliest = turn;
      }
    }
    return earliest;
  }

  /// A guess, which `holds_throughout` checks.
  std::optional<Size> count_steps(const Iteration& iteration) const {
    if (iteration.outputs.empty()) return std::nullopt;
    const std::optional<Size> last = earliest_turn(iteration, iteration.condition().id());
    if (!last) return std::nullopt;
    const Size steps = *last + 1;
    if (steps < min_steps_ || steps > kMaxCountedSteps) return {};
    return steps;
  }

  /// Makes each part that does not keep to its role a carried one. Returns whether there was any.
  bool correct_roles(const Iteration& iteration, Size steps) {
    LinearValues values = values_over(iteration.state, 0, steps - 1);
    const auto keeps_role = [&](const Role& role, size_t part) {
      if (role.kind == Role::unchanged) return is_same_value(iteration.next(part), state_[part]);
      if (role.kind == Role::carried) return true;
      const std::optional<Ends> next = values.ends_of(iteration.next(part));
      return next && next->first.size() == 1 && next->first.as_size() == role.at(1) &&
             next->last.as_size() == role.at(steps);
    };
    bool has_changed = false;
    for (size_t part = 0; part < roles_.size(); ++part) {
      if (keeps_role(roles_[part], part)) continue;
      roles_[part] = {Role::carried};
      has_changed = true;
    }
    return has_changed;
  }

  /// Whether the loop ends after so many steps, and all its assumptions hold until then.
  bool holds_throughout(const Iteration& iteration, Size steps) const {
    const auto condition_is = [&](int64_t truth, Size first, Size last) {
      const auto ends = values_over(iteration.state, first, last).ends_of(iteration.condition());
      return ends && ends->first.integers() == Integers{truth};
    };
    LinearValues values = values_over(iteration.state, 0, steps - 1);
    return condition_is(1, 0, steps - 2) && condition_is(0, steps - 1, steps - 1) &&
           std::ranges::all_of(iteration.assumed,
                               [&](const Value& x) { return values.is_fixed(x); });
  }

  /// Those of `parts` that have the role.
  Values parts_with(Role::Kind kind, std::span<const Value> parts) const {
    Values chosen;
    for (size_t part = 0; part < roles_.size(); ++part) {
      if (roles_[part].kind == kind) chosen.push_back(parts[part]);
    }
    return chosen;
  }

  /// The whole state, from its parts that change.
  Values state_from(std::span<const Value> carried, std::span<const Value> counters) const {
    Values state = state_;
    auto next_carried = carried.begin();
    auto next_counter = counters.begin();
    for (size_t part = 0; part < state.size(); ++part) {
      if (roles_[part].kind == Role::carried) state[part] = *next_carried++;
      if (roles_[part].kind == Role::counter) state[part] = *next_counter++;
    }
    return state;
  }

  /// See IndexForecast.
  Value forecast(const Values& state, const Value& indices, Size steps) const {
    if (!values_over(state, 0, steps - 1).ends_of(indices)) return {};
    const std::optional<Ends> start = values_over(state, 0, 1).ends_of(indices);
    if (!start) return {};
    return unsqueeze(iota(builder_, steps), {1}) * (start->last - start->first) + start->first;
  }

  Values emit_scan(Size steps) const {
    Values sequences;
    Values final_counters;
    for (size_t part = 0; part < roles_.size(); ++part) {
      const Role& role = roles_[part];
      if (role.kind != Role::counter) continue;
      const TensorType type = state_[part].type();
      Sizes shape = type.shape;
      shape.insert(shape.begin(), steps);
      const Value numbers = iota(builder_, steps) * role.stride + role.start;
      sequences.push_back(reshape(cast(numbers, type.dtype), shape));
      final_counters.push_back(builder_.size_list(type, {role.at(steps)}));
    }
    Values traced;
    const auto step = [&](const Values& carried, const Values& counters) {
      traced = state_from(carried, counters);
      const Values outputs = expand_on(traced).outputs;
      Values results = parts_with(Role::carried, std::span(outputs).subspan(1));
      results.insert(results.end(), outputs.begin() + 1 + std::ssize(state_), outputs.end());
      return results;
    };
    const Values carried = parts_with(Role::carried, state_);
    if (carried.empty() && loop_.collected_count() == 0) return state_from({}, final_counters);
    const Values scanned =
        scan_as_region(step, carried, sequences, false,
                       [&](const Value& indices) { return forecast(traced, indices, steps); });
    if (scanned.empty()) return {};
    Values results = state_from(scanned, final_counters);
    results.insert(results.end(), scanned.begin() + std::ssize(carried), scanned.end());
    return results;
  }

  const Loop& loop_;
  const Values& state_;
  const Values& invariants_;
  int64_t min_steps_;
  GraphBuilder& builder_;
  std::vector<Role> roles_;
};

}  // namespace

Values repeat_as_scan(const Loop& loop, const Values& state, const Values& invariants,
                      int64_t min_steps) {
  if (std::ranges::none_of(state, is_countable)) return {};
  return CountedLoop(loop, state, invariants, min_steps).as_scan();
}

}  // namespace treadle::ir
