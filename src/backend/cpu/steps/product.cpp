#include "backend/cpu/steps/product.h"

namespace treadle::cpu {
namespace {

// A block's rows of the left factor, two slices of a panel and the block's results should fit the
// second-level cache together. Sizes count floats.
constexpr int64_t kMostSliceDepth = 384;
constexpr int64_t kMostBlockRows = 256;
constexpr int64_t kMostBlockResults = int64_t{64} * 1024;

/// A right factor up to this size stays in that cache. Then low blocks cost nothing, and their
/// results are still in the first-level cache for the epilogue.
constexpr int64_t kResidentSize = int64_t{64} * 1024;
constexpr int64_t kLowBlockResults = 4096;
constexpr int64_t kLeastBlockRows = 48;

/// Some of the depth. The slices' products are summed in the output.
struct Slice {
  std::vector<Segment> segments;
  Range depth;
};

std::vector<Slice> cut_depth(const std::vector<Segment>& segments, int64_t depth) {
  const int64_t most =
      round_up(ceil_divide(depth, ceil_divide(depth, kMostSliceDepth)), kMostLanes);
  std::vector<Slice> slices(1);
  for (Segment rest : segments) {
    while (rest.length > 0) {
      const Range done = slices.back().depth;
      if (done.size() == most) slices.push_back({{}, {done.end, done.end}});
      Slice& slice = slices.back();
      const int64_t length = std::min(rest.length, most - slice.depth.size());
      slice.segments.push_back({rest.offset, length});
      slice.depth.end += length;
      rest = {rest.offset + length, rest.length - length};
    }
  }
  return slices;
}

class BlockedProduct {
 public:
  BlockedProduct(const Builder& builder, Product product, const Formula& formula)
      : product_(std::move(product)),
        epilogue_(builder.kernels(), formula),
        slices_(cut_depth(product_.left.segments, product_.panels.depth())),
        rows_(element_count(product_.left.rows.shape)),
        output_rows_(element_count(formula.shape) / formula.shape.back()) {
    product_.left.rows = simplified(product_.left.rows);
    choose_blocks(builder.threads());
  }

  int64_t items() const { return std::ssize(product_.instances) * row_blocks_ * column_blocks_; }

  int64_t cycles(int64_t lanes) const {
    // Reading the right factor from memory takes as long as this many more rows would.
    constexpr int64_t kRowsPerRead = 8;
    const int64_t work = (rows_ + kRowsPerRead) * product_.panels.floats() / (2 * lanes);
    return std::ssize(product_.instances) * work + epilogue_.cycles();
  }

  void compute_blocks(const Frame& frame, Range items) const {
    const Panels& panels = product_.panels;
    for_each_run(items, row_blocks_ * column_blocks_, [&](int64_t instance, Range blocks) {
      for (int64_t block = blocks.first; block < blocks.end; ++block) {
        const int64_t down = quotient(block, column_blocks_);
        const int64_t across = block - down * column_blocks_;
        const Range rows = Range{0, rows_}.part(down, row_blocks_, panels.tile_rows());
        const Range columns =
            Range{0, panels.columns()}.part(across, column_blocks_, panels.width());
        const bool streams = is_resident() && block > blocks.first && column_blocks_ == 1;
        compute_block(frame, product_.instances[instance], rows, columns, streams);
      }
    });
  }

  /// For a convolution, whose instances all have the same rows.
  void compute_rows(const Frame& frame, Range rows) const {
    const Panels& panels = product_.panels;
    const int64_t blocks = quotient(rows.size() + block_rows_ - 1, block_rows_);
    for (int64_t block = 0; block < blocks; ++block) {
      for (const ProductInstance& instance : product_.instances) {
        compute_block(frame, instance, rows.part(block, blocks, panels.tile_rows()),
                      {0, panels.columns()}, false);
      }
    }
  }

 private:
  bool is_resident() const { return product_.panels.floats() <= kResidentSize; }

  void choose_blocks(int64_t threads) {
    const Panels& panels = product_.panels;
    const int64_t tiles = ceil_divide(rows_, panels.tile_rows());
    if (is_resident()) {
      block_rows_ =
          std::clamp(kLowBlockResults / panels.columns(), kLeastBlockRows, kMostBlockRows);
    }
    block_rows_ -= block_rows_ % panels.tile_rows();
    row_blocks_ = ceil_divide(rows_, block_rows_);
    const int64_t results = ceil_divide(rows_, row_blocks_) * panels.columns();
    column_blocks_ = std::min(panels.count(), ceil_divide(results, kMostBlockResults));

    // Then cut further until the threads get equal shares. Cutting the rows has each thread read
    // all of the right factor, and cutting the columns all of the left.
    const bool prefers_rows = is_resident() || rows_ > panels.columns();
    while (items() % threads != 0 && items() < 8 * threads) {
      const bool can_cut_columns = column_blocks_ < panels.count();
      if (row_blocks_ < tiles && (prefers_rows || !can_cut_columns)) {
        ++row_blocks_;
      } else if (can_cut_columns) {
        ++column_blocks_;
      } else {
        break;
      }
    }
  }

  void locate_rows(Range rows, std::span<int64_t> offsets) const {
    const StridedLoop& loop = product_.left.rows;
    auto offset = offsets.begin();
    for_each_run(rows, loop.shape.back(), [&](int64_t outer, Range run) {
      const int64_t start = offset_at(outer * loop.shape.back(), loop.shape, loop.strides[0]);
      for (int64_t row = run.first; row < run.end; ++row) {
        *offset++ = start + row * loop.strides[0].back();
      }
    });
  }

  /// What the kernel reads after this slice of the panel at `column`.
  Range next_extent(size_t slice, int64_t column, Range columns) const {
    const Panels& panels = product_.panels;
    const int64_t next = column + panels.width();
    if (next < columns.end) return panels.extent(next, slices_[slice].depth);
    if (slice + 1 < slices_.size()) return panels.extent(columns.first, slices_[slice + 1].depth);
    return next < panels.columns() ? panels.extent(next, slices_[0].depth) : Range{};
  }

  /// With the right factor in the cache, the waiting would be for the addend and the output of the
  /// next block. This is the part of them to fetch during one panel.
  std::span<const float> next_results(const Frame& frame, Range rows, int64_t panel) const {
    const int64_t stride = epilogue_.columns();
    const Finish finish = epilogue_.finish(frame, rows.end, 0);
    const float* start = epilogue_.output(frame, rows.end, 0);
    int64_t parts = product_.panels.count();
    if (finish.addend != nullptr && finish.addend_stride == stride) {
      if (panel % 2 == 0) start = finish.addend;
      parts = (parts + 1 - panel % 2) / 2;
      panel /= 2;
    }
    const int64_t height = std::min(rows.size(), output_rows_ - rows.end);
    const Range part = Range{0, height * stride}.part(panel, parts);
    return {start + part.first, start + part.end};
  }

  /// The first slice takes the additions, later ones add to it, and the last is clamped.
  Finish finish_of_slice(size_t slice, Finish whole, const float* output) const {
    if (slice > 0) whole = {nullptr, output, epilogue_.columns(), whole.low, whole.high};
    if (slice + 1 < slices_.size()) whole = {whole.bias, whole.addend, whole.addend_stride};
    return whole;
  }

  /// `streams` says that the right factor is in the cache by now.
  void compute_block(const Frame& frame, const ProductInstance& instance, Range rows, Range columns,
                     bool streams) const {
    const Panels& panels = product_.panels;
    std::array<int64_t, kMostBlockRows> offsets;  // NOLINT(*-member-init): filled next.
    locate_rows(rows, offsets);
    const float* right = frame.at(product_.right, instance.right_index * panels.floats());
    const Range output_rows{instance.output_row + rows.first, instance.output_row + rows.end};

    for (size_t slice = 0; slice < slices_.size(); ++slice) {
      const auto& [segments, depth] = slices_[slice];
      for (int64_t column = columns.first; column < columns.end; column += panels.width()) {
        const int64_t output_column = instance.output_column + column;
        float* output = epilogue_.output(frame, output_rows.first, output_column);
        const Finish finish = epilogue_.finish(frame, output_rows.first, output_column);
        const Range next = next_extent(slice, column, columns);
        const std::span<const float> upcoming =
            streams ? next_results(frame, output_rows, quotient(column, panels.width()))
                    : std::span(right + next.first, right + next.end);
        panels.multiply({.left = frame.at(product_.left.address, instance.left_offset),
                         .row_offsets = std::span(offsets).first(rows.size()),
                         .segments = segments,
                         .depth = depth.size(),
                         .panel = right + panels.extent(column, depth).first,
                         .columns = std::min(panels.width(), columns.end - column),
                         .upcoming = upcoming,
                         .output = output,
                         .output_stride = epilogue_.columns(),
                         .finish = finish_of_slice(slice, finish, output)});
      }
    }
    epilogue_.complete(
        frame, output_rows,
        {instance.output_column + columns.first, instance.output_column + columns.end});
  }

  Product product_;
  Epilogue epilogue_;
  std::vector<Slice> slices_;
  int64_t rows_;  ///< Of one instance.
  int64_t output_rows_;
  int64_t block_rows_ = kMostBlockRows;
  int64_t row_blocks_ = 1;
  int64_t column_blocks_ = 1;
};

}  // namespace

Pass product_pass(const Builder& builder, Product product, const Formula& formula) {
  const auto blocked = std::make_shared<const BlockedProduct>(builder, std::move(product), formula);
  return {blocked->items(), blocked->cycles(builder.kernels().lanes),
          std::bind_front(&BlockedProduct::compute_blocks, blocked),
          std::bind_front(&BlockedProduct::compute_rows, blocked)};
}

}  // namespace treadle::cpu
