#include "backend/cpu/lower/depth_first_fusion.h"

#include <atomic>
#include <cstring>
#include <exception>
#include <functional>
#include <utility>

#include "backend/cpu/lower/rules.h"
#include "backend/cpu/ops/ops.h"
#include "core/memory/host_memory.h"
#include "core/run_control.h"
#include "platform/cpu_info.h"

namespace treadle::cpu {
namespace {

constexpr size_t kMaxFusedGroups = 6;

/// A larger window is not bound by memory, and its first band could take too long to interrupt.
constexpr int64_t kMaxFusedTaps = 1024;

/// The bytes that one core's cache holds with room to spare. A value that the threads' caches hold
/// between them gains nothing from fusion, and weights beyond it would be read again for each band.
constexpr int64_t kCachedBytes = int64_t{384} * 1024;

/// Half of the second-level cache, where the system knows that to be larger than usual.
int64_t band_budget() {
  constexpr int64_t kMaxBytes = int64_t{1024} * 1024;
  return std::clamp(cpu_info().level2_cache_bytes, kCachedBytes, kMaxBytes) / 2;
}

/// Which rows of its input a group reads.
struct Reach {
  int64_t extent = 1;
  int64_t stride = 1;
};

Size bytes_of(const ir::Graph& graph, ir::ValueId value) { return graph.type(value).byte_size(); }

/// What is symbolic may be large at any time, and fusing it costs little when it is not.
bool may_exceed(Size bytes, int64_t limit) { return !bytes.is_constant() || bytes > limit; }

/// Whether the group's last ParallelLoop can compute any pixels of an image on their own.
bool can_lead(const ir::Graph& graph, const Group& group) {
  const ir::TensorType& type = graph.type(group.outputs[0]);
  if (type.rank() != 4) return false;
  if (group.anchor == nullptr) {
    return type.dtype == DataType::float32 && group.expression.size() > 1 &&
           may_exceed(type.shape[3], kMaxLanes - 1);
  }
  const ir::Node& node = *group.anchor;
  if (group.window() == nullptr || !is_tuned(graph, node) || !stores_result(graph, group))
    return false;
  if (element_count(group.window()->size) > kMaxFusedTaps) return false;
  return ir::as<ir::Conv>(node) == nullptr || (winograd_tile_size(graph, node) == 0 &&
                                               bytes_of(graph, node.inputs[1]) <= kCachedBytes / 4);
}

/// Whether, besides, that ParallelLoop is the only one to read `value`, and does so row by row.
bool can_follow(const ir::Graph& graph, const Group& group, ir::ValueId value) {
  const ir::Window* window = group.window();
  if (window == nullptr || !can_lead(graph, group) || group.anchor->inputs[0] != value)
    return false;
  // A row that reads only the padding below the image would find nothing in the line buffer.
  if (window->pads_after[0] >= window->extent(0)) return false;
  const auto is_none = [](const Sizes& pads) {
    return std::ranges::all_of(pads, std::bind_front(is_known_equal, 0));
  };
  return group.anchor_as<ir::Conv>() == nullptr || is_depthwise(graph, *group.anchor) ||
         (is_none(window->pads_before) && is_none(window->pads_after));
}

/// How many rows of the last layer are computed at a time, and where each earlier layer has the
/// rows which that needs.
class Bands {
 public:
  Bands(std::span<const Reach> reaches, const Integers& heights, const Integers& row_bytes) {
    // Each further row adds as much as the second does.
    const double first_row = busy_bytes(reaches, row_bytes, 1);
    const double further_row = busy_bytes(reaches, row_bytes, 2) - first_row;
    const double further_rows = (static_cast<double>(band_budget()) - first_row) / further_row;
    rows_ += static_cast<int64_t>(
        std::clamp(further_rows, 0.0, static_cast<double>(heights.back() - 1)));
    int64_t rows = rows_;
    for (size_t index = reaches.size() - 1; index-- > 0;) {
      const Reach& reach = reaches[index + 1];
      rows = std::min(heights[index], (rows - 1) * reach.stride + reach.extent);
      offsets_.at(index) = bytes_;
      bytes_ += round_up(rows * row_bytes[index], kAlignment);
    }
  }

  int64_t rows() const { return rows_; }
  int64_t offset(size_t layer) const { return offsets_.at(layer); }
  int64_t bytes_per_thread() const { return bytes_; }

 private:
  /// What the layers touch for each band after the first, which has to compute all that it reads.
  /// The product of several strides may not fit an integer.
  static double busy_bytes(std::span<const Reach> reaches, const Integers& row_bytes,
                           int64_t band) {
    auto new_rows = static_cast<double>(band);
    double size = 0;
    for (size_t index = reaches.size() - 1; index-- > 0;) {
      const auto stride = static_cast<double>(reaches[index + 1].stride);
      const auto extent = static_cast<double>(reaches[index + 1].extent);
      size += ((new_rows - 1) * stride + extent) * static_cast<double>(row_bytes[index]);
      new_rows *= stride;
    }
    return size;
  }

  int64_t rows_ = 1;
  std::array<int64_t, kMaxFusedGroups> offsets_ = {};
  int64_t bytes_ = 0;
};

/// Lets all threads leave a loop, in which none may throw, once the run is interrupted.
class EarlyExit {
 public:
  bool is_due() {
    if (is_due_) return true;
    try {
      check_interrupt();
    } catch (...) {
      if (!is_due_.exchange(true)) interruption_ = std::current_exception();
    }
    return is_due_;
  }

  /// For when the loop has ended.
  void throw_if_taken() const {
    if (interruption_) std::rethrow_exception(interruption_);
  }

 private:
  std::atomic<bool> is_due_ = false;
  std::exception_ptr interruption_;
};

class DepthFirstFusion {
 public:
  DepthFirstFusion(Builder& builder, std::span<const Group> groups, ParallelLoops loops) {
    std::vector<Reach> reaches;
    Sizes heights;
    Sizes row_bytes;
    for (size_t index = 0; index < groups.size(); ++index) {
      const ir::ValueId output = groups[index].outputs[0];
      const Sizes& shape = builder.graph().shape(output);
      heights.push_back(shape[1]);
      row_bytes.push_back(shape[2] * shape[3] * size_of(builder.graph().type(output).dtype));
      Layer layer{std::move(loops[index].compute_rows), output, shape[1], shape[2],
                  row_bytes.back()};
      if (const ir::Window* window = groups[index].window()) {
        layer.reach = {window->extent(0), window->strides[0]};
        layer.pad = window->pads_before[0];
      }
      reaches.push_back(layers_.emplace_back(std::move(layer)).reach);
    }
    const auto make = [reaches](const auto&... sizes) { return Bands(reaches, sizes...); };
    const ShapeFunction<Bands> bands(make, heights, row_bytes);
    bands_ = builder.per_shape(bands);
    scratch_ = builder.temporary(builder.threads() * bands.size_of(&Bands::bytes_per_thread), 1);
  }

  /// `rows` counts through all the images of the output.
  void compute(const Frame& frame, Range rows, EarlyExit& early_exit) const {
    const Bands& bands = frame[bands_];
    State state{bands, early_exit,
                frame.at<std::byte>(scratch_, frame.thread() * bands.bytes_per_thread())};
    const Frame inner = frame.with(std::span(state.line_buffers).first(layers_.size() - 1));
    for_each_run(rows, frame[layers_.back().height], [&](int64_t image, Range part) {
      for (int64_t first = part.first; first < part.end; first += bands.rows()) {
        if (early_exit.is_due()) return;
        produce(inner, state, layers_.size() - 1, image,
                {first, std::min(first + bands.rows(), part.end)});
      }
    });
  }

 private:
  struct Layer {
    LoopBody compute_rows;
    size_t buffer;
    Dim height;
    Dim width;
    Dim row_bytes;
    Reach reach;
    Dim pad = 0;
  };

  /// Which rows of each layer's output a thread has at the moment.
  struct State {
    const Bands& bands;
    EarlyExit& early_exit;
    std::byte* scratch;
    std::array<Range, kMaxFusedGroups> held;
    std::array<LineBuffer, kMaxFusedGroups> line_buffers;
  };

  /// Makes these rows of a layer's output exist, computing those that do not yet.
  void produce(const Frame& frame, State& state, size_t index, int64_t image, Range rows) const {
    const Layer& layer = layers_[index];
    const int64_t top = image * frame[layer.height];
    if (index + 1 < layers_.size()) {
      rows.first += slide(state, index, rows.shifted(top), frame[layer.row_bytes]);
    }
    if (rows.size() == 0) return;
    if (index > 0) {
      const auto [extent, stride] = layer.reach;
      const auto inside = [&](int64_t y) {
        return std::clamp<int64_t>(y - frame[layer.pad], 0, frame[layers_[index - 1].height]);
      };
      produce(frame, state, index - 1, image,
              {inside(rows.first * stride), inside((rows.end - 1) * stride + extent)});
    }
    if (state.early_exit.is_due()) return;
    const int64_t width = frame[layer.width];
    layer.compute_rows(frame, {(top + rows.first) * width, (top + rows.end) * width});
  }

  /// Moves a layer's line buffer on to `rows`. Returns how many of them it had already.
  int64_t slide(State& state, size_t index, Range rows, int64_t row_bytes) const {
    const Range before = std::exchange(state.held.at(index), rows);
    const int64_t kept = std::max<int64_t>(before.end - rows.first, 0);
    std::byte* memory = state.scratch + state.bands.offset(index);
    if (kept > 0) {
      std::memmove(memory, memory + (rows.first - before.first) * row_bytes, kept * row_bytes);
    }
    state.line_buffers.at(index) = {layers_[index].buffer, memory, rows.first * row_bytes};
    return kept;
  }

  std::vector<Layer> layers_;
  PerShape<Bands> bands_;
  Address scratch_;
};

}  // namespace

size_t depth_first_length(const Builder& builder, std::span<const Group> groups,
                          std::span<const int> readers) {
  const ir::Graph& graph = builder.graph();
  if (!can_lead(graph, groups[0])) return 1;
  size_t length = 1;
  for (; length < std::min(groups.size(), kMaxFusedGroups); ++length) {
    const ir::ValueId value = groups[length - 1].outputs[0];
    const Size image_bytes = bytes_of(graph, value) / graph.shape(value)[0];
    const bool is_large = may_exceed(bytes_of(graph, value), builder.threads() * kCachedBytes) &&
                          may_exceed(image_bytes, kCachedBytes / 4);
    if (!is_large || readers[value] != 1 || !can_follow(graph, groups[length], value)) break;
  }
  return length;
}

ParallelLoop depth_first_loop(Builder& builder, std::span<const Group> groups,
                              ParallelLoops loops) {
  Size cycles = 0;
  for (const ParallelLoop& loop : loops) cycles += loop.cycles.size();
  for (const Group& group : groups.first(groups.size() - 1)) builder.omit(group.outputs[0]);

  // No more shares than the threads need, since the rows at a share's edges are computed twice.
  const Sizes& shape = builder.graph().shape(groups.back().outputs[0]);
  const Dim row_count = shape[0] * shape[1];
  const Dim share_count = symbolic_min(builder.pieces(), row_count.size());
  const auto run_shares = [row_count, share_count, all_cycles = Dim(cycles),
                           pool = &builder.resources().pool,
                           fusion = DepthFirstFusion(builder, groups, std::move(loops))](
                              const Frame& frame, Range /*items*/) {
    const Range rows{0, frame[row_count]};
    const int64_t shares = frame[share_count];
    EarlyExit early_exit;
    const auto compute = [&](const Frame& own, Range items) {
      const Range part{rows.part(items.first, shares).first, rows.part(items.end - 1, shares).end};
      fusion.compute(own, part, early_exit);
    };
    run_items(shares, frame[all_cycles], std::cref(compute), frame, *pool);
    early_exit.throw_if_taken();
  };
  // A single item, so that it may throw.
  return {.compute = run_shares};
}

}  // namespace treadle::cpu
