#include "ir/ops/recurrent.h"

#include "base/error.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/movement.h"
#include "ir/ops/product.h"
#include "ir/ops/reduction.h"

namespace treadle::ir {
namespace {

constexpr double kNormEpsilon = 1e-8;

Value clipped(const Value& x, double bound) { return bound > 0 ? clamp(x, -bound, bound) : x; }

Value apply_if_any(const Activation& function, const Value& x) {
  return function ? function(x) : x;
}

}  // namespace

Recurrence recur(const Cell& cell, const Value& inputs, Values state, bool backwards,
                 const Value& lengths) {
  require(inputs.rank() == 3, "a sequence must have rank 3, not {}", inputs.rank());
  const int64_t steps = inputs.size(0);
  if (steps == 0) return {slice(unsqueeze(state[0], {0}), 0, 0, 0), state};
  Values outputs(steps);
  for (int64_t count = 0; count < steps; ++count) {
    const int64_t step = backwards ? steps - 1 - count : count;
    Values next = cell(entry(inputs, 0, step), state);
    outputs[step] = next[0];
    if (lengths) {
      const Value is_live = less(step, along_axis(lengths, 0, 2));
      outputs[step] = select(is_live, next[0], 0);
      for (size_t part = 0; part < next.size(); ++part) {
        next[part] = select(is_live, next[part], state[part]);
      }
    }
    state = std::move(next);
  }
  return {stack(outputs, 0), state};
}

Values Lstm::operator()(const Value& input, const Values& state) const {
  const Values parts = split_evenly(input + linear(state[0], recurrent_weights), 1, part_count);
  const auto gate = [&](Gate which, const Value& cells) {
    Value x = parts.at(order.at(which));
    if (peepholes.at(which)) x = x + cells * peepholes.at(which);
    if (norm_scales.at(which)) {
      x = affine(normalize(x, 1, kNormEpsilon), norm_scales.at(which), norm_biases.at(which));
    }
    return activations.at(which == candidate ? 1 : 0)(x);
  };

  Value admit = coupling == Coupling::input_from_forget ? Value() : gate(input_gate, state[1]);
  const Value keep =
      coupling == Coupling::forget_from_input ? 1 - admit : gate(forget_gate, state[1]);
  if (!admit) admit = 1 - keep;
  const Value cells =
      apply_if_any(storage[1], clipped(keep * state[1] + admit * gate(candidate, {}), cell_clip));
  Value output = gate(output_gate, cells) * activations[2](cells);
  if (projection) output = clipped(linear(output, projection, projection_bias), projection_clip);
  return {apply_if_any(storage[0], output), cells};
}

}  // namespace treadle::ir
