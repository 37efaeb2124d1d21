// Attention with an online softmax, so that only a tile of the scores exists at a time.
#include <algorithm>
#include <cmath>
#include <limits>

#include "backend/cpu/ops/copy.h"
#include "backend/cpu/ops/ops.h"

namespace treadle::cpu {
namespace {

using ir::Attention;

constexpr float kLowestScore = std::numeric_limits<float>::lowest();

/// An operand [batch, heads, rows, columns] with dense rows. An axis of size 1 broadcasts.
class HeadRows {
 public:
  HeadRows(Builder& builder, const Access& access)
      : address_(builder.address(access)), bytes_(size_of(builder.dtype(access))) {
    for (size_t axis = 0; axis < 3; ++axis) {
      strides_.push_back(access.view.shape[axis] == 1 ? Size(0) : access.view.strides[axis]);
    }
  }

  /// For a packed copy in float32. A transposed one is [batch, heads, columns, rows].
  HeadRows(const Strided& packed, const Sizes& shape, bool are_transposed)
      : address_(packed.address),
        bytes_(sizeof(float)),
        strides_{shape[0] == 1 ? Size(0) : packed.strides[0], packed.strides[1],
                 packed.strides[are_transposed ? 3 : 2]} {}

  bool has_halves() const { return bytes_ == sizeof(Half); }
  int64_t head_stride(const Frame& frame) const { return frame[strides_[1]]; }
  int64_t row_stride(const Frame& frame) const { return frame[strides_[2]]; }

  template <typename T = float>
  const T* at(const Frame& frame, int64_t batch, int64_t head, int64_t row) const {
    const int64_t offset =
        batch * frame[strides_[0]] + head * head_stride(frame) + row * row_stride(frame);
    return reinterpret_cast<const T*>(frame.at(address_, offset, bytes_));
  }

 private:
  Address address_;
  size_t bytes_;
  Dims strides_;
};

/// What both methods know of the node.
struct AttentionProblem {
  AttentionProblem(Builder& builder, const Group& group, const Attention& attention)
      : kernels(builder.kernels()),
        op(attention),
        queries(builder, group.inputs[Attention::kQueries]),
        keys(builder, group.inputs[Attention::kKeys]),
        values(builder, group.inputs[Attention::kValues]),
        bounds(builder.address(group.inputs[Attention::kBounds])),
        bounds_stride(group.inputs[Attention::kBounds].view.shape[0] == 1 ? 0 : 2),
        output(builder.address(group.outputs[0])) {
    const Sizes& shape = group.inputs[Attention::kQueries].view.shape;
    const Sizes& value_shape = group.inputs[Attention::kValues].view.shape;
    batch = shape[0];
    heads = shape[1];
    group_size = shape[1] / value_shape[1];
    query_count = shape[2];
    key_count = value_shape[2];
    head_size = shape[3];
    value_size = value_shape[3];
    if (group.inputs.size() > Attention::kBias) bias.emplace(builder, group.inputs.back());
    if (keys.has_halves()) widened = builder.temporary(builder.threads() * widened_size());
  }

  int64_t widened_size() const { return kMaxSpanKeys * std::max(head_size, value_size) * 2; }
  ScoreRule rule() const { return {static_cast<float>(op.scale), static_cast<float>(op.softcap)}; }

  int64_t position(const Frame& frame, int64_t entry, int64_t query) const {
    return *frame.at<std::int32_t>(bounds, entry * bounds_stride) + query;
  }

  Range keys_seen(const Frame& frame, int64_t entry, int64_t query) const {
    const int64_t count = *frame.at<std::int32_t>(bounds, entry * bounds_stride + 1);
    const auto [first, end] =
        op.reach.keys(position(frame, entry, query), std::min(count, frame[key_count]));
    return {first, end};
  }

  /// At most kMaxSpanKeys of the keys, and of their values, as floats.
  std::array<FloatRows, 2> span(const Frame& frame, int64_t entry, int64_t group,
                                Range range) const {
    const auto rows_of = [&](const HeadRows& x, int64_t size, int64_t place) -> FloatRows {
      if (!x.has_halves()) return {x.at(frame, entry, group, range.first), x.row_stride(frame)};
      float* floats = frame.at(widened, frame.thread() * widened_size() + place);
      kernels.widen_halves({x.at<Half>(frame, entry, group, range.first),
                            {x.row_stride(frame), 1},
                            floats,
                            {size, 1},
                            range.size(),
                            size});
      return {floats, size};
    };
    return {rows_of(keys, head_size, 0), rows_of(values, value_size, widened_size() / 2)};
  }

  float* result(const Frame& frame, int64_t entry, int64_t query, int64_t head) const {
    return frame.at(output,
                    ((entry * frame[query_count] + query) * frame[heads] + head) * value_size);
  }

  Size cycles() const {
    const Size scores = batch.size() * heads.size() * query_count.size() * key_count.size();
    return scores * (head_size + value_size) / kernels.lanes;
  }

  const Kernels& kernels;
  Attention op;
  HeadRows queries;
  HeadRows keys;
  HeadRows values;
  std::optional<HeadRows> bias;
  Address bounds;
  int64_t bounds_stride;
  Address output;
  Address widened;
  Dim batch;
  Dim heads;
  Dim group_size;
  Dim query_count;
  Dim key_count;
  int64_t head_size;
  int64_t value_size;
};

/// For many queries. Those of one panel lie along the lanes of all that is computed for them, so
/// the keys and values are the lhs of two products, which read them where they lie.
class TiledAttention {
 public:
  TiledAttention(Builder& builder, AttentionProblem problem)
      : problem_(std::move(problem)),
        width_(problem_.kernels.max_panel_vectors * problem_.kernels.lanes),
        panels_(ceil_divide(problem_.query_count.size(), width_)),
        scratch_(builder.temporary(builder.threads() * scratch_rows() * width_)) {}

  /// Rows that lie far apart share a few sets of a cache, and push each other out. So for many
  /// queries, the keys of each head are first copied side by side, and its values are transposed.
  void pack_keys_and_values(Builder& builder, const Group& group, Size is_used) {
    constexpr int64_t kMinQueries = 64;
    if (problem_.keys.has_halves() || problem_.query_count.size().hint() < kMinQueries) return;
    const auto pack = [&](const Access& source, bool transposes) {
      ir::View view = source.view;
      if (transposes) view = apply_view(ir::Transpose{{0, 1, 3, 2}}, view).value();
      Sizes room = view.shape;
      if (transposes) value_pitch_ = room.back() = round_up(room.back(), 2 * kMaxLanes) + kMaxLanes;
      const Strided packed{builder.temporary(element_count(room)), dense_strides(room)};
      ParallelLoop loop = copy_loop(problem_.kernels, DataType::float32, view.shape,
                                    {builder.address(source), view.strides}, packed);
      loop.items = loop.items.size() * is_used;
      builder.add(std::move(loop));
      return HeadRows(packed, view.shape, transposes);
    };
    problem_.keys = pack(group.inputs[Attention::kKeys], false);
    problem_.values = pack(group.inputs[Attention::kValues], true);
  }

  Size items() const { return problem_.batch.size() * problem_.heads.size() * panels_.size(); }

  void operator()(const Frame& frame, Range items) const {
    const Range all{0, frame[problem_.query_count]};
    for_each_run(items, frame[panels_], [&](int64_t matrix, Range panels) {
      const int64_t heads = frame[problem_.heads];
      for (int64_t panel = panels.first; panel < panels.end; ++panel) {
        attend(frame, start(frame, matrix / heads, matrix % heads,
                            all.part(panel, frame[panels_], problem_.kernels.lanes)));
      }
    });
  }

 private:
  /// Some queries of one head. Each buffer has rows of `width` floats, one for each query.
  struct Panel {
    int64_t entry;
    int64_t head;
    Range queries;
    int64_t width;
    float* transposed_queries;
    float* scores;
    float* bias;
    RunningSoftmax softmax;
  };

  int64_t scratch_rows() const {
    return problem_.head_size + problem_.value_size + 2 * kMaxSpanKeys + 2;
  }

  void copy(const MatrixCopy& matrix) const { problem_.kernels.copy(sizeof(float))(matrix); }

  Panel start(const Frame& frame, int64_t entry, int64_t head, Range queries) const {
    const int64_t width = round_up(queries.size(), problem_.kernels.lanes);
    float* next = frame.at(scratch_, frame.thread() * scratch_rows() * width_);
    const auto take = [&](int64_t rows) { return std::exchange(next, next + rows * width); };
    const Panel panel{entry,
                      head,
                      queries,
                      width,
                      take(problem_.head_size),
                      take(kMaxSpanKeys),
                      take(kMaxSpanKeys),
                      {take(1), take(1), take(problem_.value_size), problem_.value_size}};
    if (queries.size() < width) {
      std::fill_n(panel.transposed_queries, problem_.head_size * width, 0.0F);
      if (problem_.bias) std::fill_n(panel.bias, kMaxSpanKeys * width, 0.0F);
    }
    std::fill_n(panel.softmax.maxima, width, kLowestScore);
    std::fill(panel.softmax.totals, next, 0.0F);
    copy({problem_.queries.at(frame, entry, head, queries.first),
          {1, problem_.queries.row_stride(frame)},
          panel.transposed_queries,
          {width, 1},
          problem_.head_size,
          queries.size()});
    return panel;
  }

  void attend(const Frame& frame, const Panel& panel) const {
    const Range seen{problem_.keys_seen(frame, panel.entry, panel.queries.first).first,
                     problem_.keys_seen(frame, panel.entry, panel.queries.end - 1).end};
    const int64_t tiles = ceil_divide(seen.size(), kMaxSpanKeys);
    for (int64_t tile = 0; tile < tiles; ++tile) {
      const Range range = seen.part(tile, tiles);
      const auto [keys, values] =
          problem_.span(frame, panel.entry, panel.head / frame[problem_.group_size], range);
      score(panel, keys, range.size());
      problem_.kernels.advance_softmax(tile_of(frame, panel, range), panel.softmax);
      add_values(panel, values, range.size(), frame[value_pitch_]);
    }
    finish(frame, panel);
  }

  void score(const Panel& panel, FloatRows keys, int64_t count) const {
    std::array<int64_t, kMaxSpanKeys> offsets;  // NOLINT(*-member-init): filled next.
    for (int64_t key = 0; key < count; ++key) offsets.at(key) = key * keys.stride;
    const KSpan head{0, problem_.head_size};
    problem_.kernels.multiply({.lhs = keys.data,
                               .row_offsets = std::span(offsets).first(count),
                               .k_spans = {&head, 1},
                               .k_size = head.length,
                               .panel = panel.transposed_queries,
                               .columns = panel.width,
                               .destination = {panel.scores, panel.width}});
  }

  ScoreTile tile_of(const Frame& frame, const Panel& panel, Range keys) const {
    if (problem_.bias) {
      copy({problem_.bias->at(frame, panel.entry, panel.head, panel.queries.first) + keys.first,
            {1, problem_.bias->row_stride(frame)},
            panel.bias,
            {panel.width, 1},
            keys.size(),
            panel.queries.size()});
    }
    const int64_t own = problem_.position(frame, panel.entry, panel.queries.first) - keys.first;
    const auto [before, after] = problem_.op.reach;
    const auto within_tile = [&](int64_t distance) {
      return std::clamp(distance, -panel.width, keys.size());
    };
    return {panel.scores,
            problem_.bias ? panel.bias : nullptr,
            keys.size(),
            panel.width,
            problem_.rule(),
            within_tile(before < 0 ? INT64_MIN : own - before),
            within_tile(after < 0 ? INT64_MAX : own + after)};
  }

  /// The lhs is the values' transpose. Unless they lie so, each key is a span of its own along K.
  void add_values(const Panel& panel, FloatRows values, int64_t count, int64_t pitch) const {
    std::array<int64_t, Attention::kMaxHeadSize> columns;  // NOLINT(*-member-init): filled next.
    for (int64_t at = 0; at < problem_.value_size; ++at) columns.at(at) = at * pitch;
    const int64_t length = values.stride == 1 ? count : 1;
    std::array<KSpan, kMaxSpanKeys> spans;  // NOLINT(*-member-init): filled next.
    for (int64_t key = 0; key < count; key += length) spans.at(key) = {key * values.stride, length};
    float* sums = panel.softmax.sums;
    problem_.kernels.multiply({.lhs = values.data,
                               .row_offsets = std::span(columns).first(problem_.value_size),
                               .k_spans = std::span(spans).first(count / length),
                               .k_size = count,
                               .panel = panel.scores,
                               .columns = panel.width,
                               .destination = {sums, panel.width, {nullptr, sums, panel.width}}});
  }

  void finish(const Frame& frame, const Panel& panel) const {
    const auto [factors, totals, sums, size] = panel.softmax;
    for (int64_t query = 0; query < panel.width; ++query) factors[query] = 1 / totals[query];
    const MapArgument all{sums, panel.width, kEveryColumn};
    problem_.kernels.map(ir::ScalarOp::multiply)(
        {{all, {factors, 0, kEveryColumn}, all}, sums, panel.width, size, panel.width});

    float* result = problem_.result(frame, panel.entry, panel.queries.first, panel.head);
    const int64_t stride = frame[problem_.heads] * size;
    copy({sums, {1, panel.width}, result, {stride, 1}, panel.queries.size(), size});
    for (int64_t query = 0; query < panel.queries.size(); ++query) {
      if (problem_.op.gives_zeros(totals[query])) std::fill_n(result + query * stride, size, 0.0F);
    }
  }

  AttentionProblem problem_;
  int64_t width_;
  Dim panels_;
  Dim value_pitch_ = 1;  ///< From one element of a value to the next.
  Address scratch_;
};

/// For a few queries, whose time goes into reading the cache. The keys are split into spans, each
/// with a softmax of its own for all heads of a group, and those are then merged.
class SplitAttention {
 public:
  /// `rows` counts the queries of all groups and of all of the batch.
  SplitAttention(Builder& builder, AttentionProblem problem, Size rows)
      : problem_(std::move(problem)),
        spans_(ceil_divide(problem_.key_count.size(), kMaxSpanKeys)),
        partial_size_(problem_.group_size.size() * (problem_.value_size + 2)),
        partials_(builder.temporary(symbolic_max(rows * spans_.size() * partial_size_.size(), 1))) {
  }

  Size spans() const { return spans_.size(); }

  void attend(const Frame& frame, Range items) const {
    for_each_run(items, frame[spans_], [&](int64_t index, Range spans) {
      const Row row = row_at(frame, index);
      for (int64_t span = spans.first; span < spans.end; ++span) {
        if (keys_of(row, span).size() > 0) attend(frame, row, span);
      }
    });
  }

  void merge(const Frame& frame, Range rows) const {
    for (int64_t index = rows.first; index < rows.end; ++index) {
      const Row row = row_at(frame, index);
      for (int64_t head = 0; head < frame[problem_.group_size]; ++head) merge(frame, row, head);
    }
  }

 private:
  /// One query of each head of a group.
  struct Row {
    int64_t index;
    int64_t entry;
    int64_t group;
    int64_t query;
    Range seen;
  };

  Row row_at(const Frame& frame, int64_t index) const {
    const int64_t groups = frame[problem_.heads] / frame[problem_.group_size];
    const int64_t matrix = index / frame[problem_.query_count];
    const int64_t query = index % frame[problem_.query_count];
    return {index, matrix / groups, matrix % groups, query,
            problem_.keys_seen(frame, matrix / groups, query)};
  }

  static Range keys_of(const Row& row, int64_t span) {
    const int64_t first = row.seen.first + span * kMaxSpanKeys;
    return {first, std::min(first + kMaxSpanKeys, row.seen.end)};
  }

  RunningSoftmax partial(const Frame& frame, const Row& row, int64_t span) const {
    float* start = frame.at(partials_, (row.index * frame[spans_] + span) * frame[partial_size_]);
    const int64_t heads = frame[problem_.group_size];
    return {start, start + heads, start + 2 * heads, problem_.value_size};
  }

  void attend(const Frame& frame, const Row& row, int64_t span) const {
    const Range range = keys_of(row, span);
    const int64_t heads = frame[problem_.group_size];
    const auto of_heads = [&](const HeadRows& x, int64_t column) {
      return FloatRows{x.at(frame, row.entry, row.group * heads, row.query) + column,
                       x.head_stride(frame)};
    };
    const auto [keys, values] = problem_.span(frame, row.entry, row.group, range);
    const FloatRows bias = problem_.bias ? of_heads(*problem_.bias, range.first) : FloatRows{};
    problem_.kernels.attend({of_heads(problem_.queries, 0), keys, values, bias, heads, range.size(),
                             problem_.head_size, problem_.rule()},
                            partial(frame, row, span));
  }

  void merge(const Frame& frame, const Row& row, int64_t head) const {
    const int64_t spans = ceil_divide(row.seen.size(), kMaxSpanKeys);
    const int64_t size = problem_.value_size;
    float maximum = kLowestScore;
    for (int64_t span = 0; span < spans; ++span)
      maximum = std::max(maximum, partial(frame, row, span).maxima[head]);

    std::array<float, Attention::kMaxHeadSize> sums;  // NOLINT(*-member-init): filled next.
    std::fill_n(sums.begin(), size, 0.0F);
    float total = 0;
    for (int64_t span = 0; span < spans; ++span) {
      const RunningSoftmax part = partial(frame, row, span);
      const float correction = std::exp(part.maxima[head] - maximum);
      total += part.totals[head] * correction;
      for (int64_t at = 0; at < size; ++at) sums[at] += part.sums[head * size + at] * correction;
    }
    float* result =
        problem_.result(frame, row.entry, row.query, row.group * frame[problem_.group_size] + head);
    const float factor = 1 / total;
    const bool gives_zeros = problem_.op.gives_zeros(total);
    for (int64_t at = 0; at < size; ++at) result[at] = gives_zeros ? 0 : sums[at] * factor;
  }

  AttentionProblem problem_;
  Dim spans_;
  Dim partial_size_;
  Address partials_;
};

}  // namespace

// Which method suits is decided for each shape, so that it costs no guard: one has no items.
std::string add_attention(Builder& builder, const Group& group, const Attention& op,
                          const Formula& /*formula*/) {
  const AttentionProblem problem(builder, group, op);
  const int64_t max_split_queries = std::max<int64_t>(builder.kernels().lanes / 4, 1);
  const Size is_tiled = symbolic_min((problem.query_count.size() - 1) / max_split_queries, 1);
  if (!is_known_equal(is_tiled, 0)) {
    TiledAttention tiled(builder, problem);
    tiled.pack_keys_and_values(builder, group, is_tiled);
    builder.add({is_tiled * tiled.items(), problem.cycles(), tiled});
  }
  if (!is_known_equal(is_tiled, 1)) {
    const Size rows = (1 - is_tiled) * problem.batch.size() *
                      group.inputs[Attention::kKeys].view.shape[1] * problem.query_count.size();
    const auto split = std::make_shared<const SplitAttention>(builder, problem, rows);
    builder.add({rows * split->spans(), 2 * problem.cycles(),
                 [split](const Frame& frame, Range items) { split->attend(frame, items); }});
    builder.add({rows, problem.cycles() / kMaxLanes,
                 [split](const Frame& frame, Range items) { split->merge(frame, items); }});
  }
  return is_tiled.hint() == 1 ? "attention" : "attention, split keys";
}

}  // namespace treadle::cpu
