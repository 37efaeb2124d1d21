#include "backend/cpu/ops/gemm/gemm.h"

#include "backend/cpu/ops/ops.h"

namespace treadle::cpu {

std::vector<KSpan> k_spans_from(const Integers& offsets_and_lengths) {
  std::vector<KSpan> k_spans;
  for (size_t index = 0; index < offsets_and_lengths.size(); index += 2) {
    k_spans.push_back({offsets_and_lengths[index], offsets_and_lengths[index + 1]});
  }
  return k_spans;
}

Range PaddedAxis::needed_k(const Frame& frame, Range rows) const {
  const int64_t first_line = rows.first / frame[rows_per_output];
  const int64_t first = first_line % frame[output_size];
  const int64_t last = first + (rows.end - 1) / frame[rows_per_output] - first_line;
  const auto position = [&](int64_t output, int64_t tap) {
    return output * stride + tap * dilation - frame[padding_before];
  };
  Range needed{0, taps};
  if (last < frame[output_size]) {  // Else they reach into the next image.
    while (needed.size() > 1 && position(last, needed.first) < 0) ++needed.first;
    while (needed.size() > 1 && position(first, needed.end - 1) >= frame[input_size]) --needed.end;
  }
  return {needed.first * k_per_tap, needed.end * k_per_tap};
}

LhsRows::LhsRows(const Lhs& lhs) {
  const SymbolicLoop rows = simplified(lhs.rows);
  shape_ = dims_of(rows.shape);
  strides_ = dims_of(rows.strides[0]);
}

LhsRows::Located LhsRows::locate(const Frame& frame, Range rows, std::span<int64_t> room) const {
  const int64_t run = frame[shape_.back()];
  const int64_t step = frame[strides_.back()];
  int64_t first = 0;
  auto offset = room.begin();
  for_each_run(rows, run, [&](int64_t outer, Range inner) {
    const int64_t start = outer == 0 ? 0 : frame.offset_at(outer * run, shape_, strides_);
    if (offset == room.begin()) first = start + inner.first * step;
    for (int64_t row = inner.first; row < inner.end; ++row) *offset++ = start - first + row * step;
  });
  return {first, room.first(rows.size())};
}

GemmInstances::GemmInstances(const SymbolicLoop& batch, Size row_step, Size column_step)
    : count_(element_count(batch.shape)), row_step_(row_step), column_step_(column_step) {
  const SymbolicLoop simplest = simplified(batch);
  shape_ = dims_of(simplest.shape);
  lhs_strides_ = dims_of(simplest.strides[0]);
  rhs_strides_ = dims_of(simplest.strides[1]);
}

GemmInstance GemmInstances::at(const Frame& frame, int64_t index) const {
  if (index == 0) return {};
  return {frame.offset_at(index, shape_, lhs_strides_),
          frame.offset_at(index, shape_, rhs_strides_), index * frame[row_step_],
          index * frame[column_step_]};
}

Size gemm_cycles(const Gemm& gemm, Size row_cycles) {
  // Reading the rhs from memory takes as long as this many more rows would.
  constexpr int64_t kRowsPerRead = 8;
  return gemm.instances.count().size() * (gemm.lhs.row_count() + kRowsPerRead) * row_cycles;
}

FloatDestination for_k_block(FloatDestination whole, size_t k_block, size_t k_blocks) {
  auto& [output, stride, finish] = whole;
  if (k_block > 0) finish = {nullptr, output, stride, finish.low, finish.high};
  if (k_block + 1 < k_blocks) finish = {finish.bias, finish.addend, finish.addend_stride};
  return whole;
}

std::string add_gemm(Builder& builder, const Group& group, const Gemm& gemm, const Formula& formula,
                     const std::string& method) {
  if (is_integer_gemm(*group.anchor)) {
    builder.add(integer_gemm_loop(builder, group, gemm, formula));
    return "integer " + method;
  }
  if (const auto* weights = backend::narrow_weights(builder.graph(), *group.anchor)) {
    return method + ", " + add_narrow_gemm(builder, gemm, *weights, formula);
  }
  if (suits_halves(builder, group, gemm)) {
    builder.add(half_gemm_loop(builder, gemm, formula));
    return method + ", half arithmetic";
  }
  builder.add(float_gemm_loop(builder, gemm, formula));
  return method;
}

}  // namespace treadle::cpu
