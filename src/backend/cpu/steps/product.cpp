#include "backend/cpu/steps/product.h"

namespace treadle::cpu {
namespace {

// A block's rows of the left factor, two slices of a panel and the block's results should fit the
// second-level cache together. Sizes count floats.
constexpr int64_t kMostSliceDepth = 512;
constexpr int64_t kMostBlockRows = 256;
constexpr int64_t kMostBlockResults = int64_t{64} * 1024;

/// A right factor up to this size stays in that cache. Then low blocks cost nothing, and their
/// results are still in the first-level cache for the epilogue.
constexpr int64_t kResidentSize = int64_t{48} * 1024;
constexpr int64_t kLowBlockRows = 48;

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
        multiply_(builder.kernels().multiply),
        slices_(cut_depth(product_.left.segments, product_.panels.depth())),
        rows_(element_count(product_.left.rows.shape)) {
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

  void operator()(const Frame& frame, Range items) const {
    const Panels& panels = product_.panels;
    for_each_run(items, row_blocks_ * column_blocks_, [&](int64_t instance, Range blocks) {
      for (int64_t block = blocks.first; block < blocks.end; ++block) {
        const Range rows =
            Range{0, rows_}.part(block / column_blocks_, row_blocks_, panels.tile_rows());
        const Range columns =
            Range{0, panels.columns()}.part(block % column_blocks_, column_blocks_, panels.width());
        compute_block(frame, product_.instances[instance], rows, columns);
      }
    });
  }

 private:
  void choose_blocks(int64_t threads) {
    const Panels& panels = product_.panels;
    const bool is_resident = panels.floats() <= kResidentSize;
    const int64_t tiles = ceil_divide(rows_, panels.tile_rows());
    row_blocks_ =
        ceil_divide(tiles, (is_resident ? kLowBlockRows : kMostBlockRows) / panels.tile_rows());
    const int64_t results = ceil_divide(rows_, row_blocks_) * panels.columns();
    column_blocks_ = std::min(panels.count(), ceil_divide(results, kMostBlockResults));

    // Then cut further until the threads get equal shares. Cutting the rows has each thread read
    // all of the right factor, and cutting the columns all of the left.
    const bool prefers_rows = is_resident || rows_ > panels.columns();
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

  /// The first slice takes the additions, later ones add to it, and the last is clamped.
  Finish finish_of_slice(size_t slice, Finish whole, const float* output) const {
    if (slice > 0) whole = {nullptr, output, epilogue_.columns(), whole.low, whole.high};
    if (slice + 1 < slices_.size()) whole = {whole.bias, whole.addend, whole.addend_stride};
    return whole;
  }

  void compute_block(const Frame& frame, const ProductInstance& instance, Range rows,
                     Range columns) const {
    const Panels& panels = product_.panels;
    std::array<int64_t, kMostBlockRows> offsets;  // NOLINT(*-member-init): filled next.
    locate_rows(rows, offsets);
    const float* right = frame.at(product_.right, instance.right_index * panels.floats());
    const int64_t output_row = instance.output_row + rows.first;

    for (size_t slice = 0; slice < slices_.size(); ++slice) {
      const auto& [segments, depth] = slices_[slice];
      for (int64_t column = columns.first; column < columns.end; column += panels.width()) {
        const int64_t output_column = instance.output_column + column;
        float* output = epilogue_.output(frame, output_row, output_column);
        const Finish finish = epilogue_.finish(frame, output_row, output_column);
        const Range next = next_extent(slice, column, columns);
        multiply_({.left = frame.at(product_.left.address, instance.left_offset),
                   .row_offsets = std::span(offsets).first(rows.size()),
                   .segments = segments,
                   .depth = depth.size(),
                   .panel = right + panels.extent(column, depth).first,
                   .columns = std::min(panels.width(), columns.end - column),
                   .next_panel = {right + next.first, right + next.end},
                   .output = output,
                   .output_stride = epilogue_.columns(),
                   .finish = finish_of_slice(slice, finish, output)});
      }
    }
    epilogue_.complete(
        frame, {output_row, output_row + rows.size()},
        {instance.output_column + columns.first, instance.output_column + columns.end});
  }

  Product product_;
  Epilogue epilogue_;
  decltype(Kernels::multiply) multiply_;
  std::vector<Slice> slices_;
  int64_t rows_;
  int64_t row_blocks_ = 1;
  int64_t column_blocks_ = 1;
};

}  // namespace

Pass product_pass(const Builder& builder, Product product, const Formula& formula) {
  BlockedProduct blocked(builder, std::move(product), formula);
  return {blocked.items(), blocked.cycles(builder.kernels().lanes), std::move(blocked)};
}

}  // namespace treadle::cpu
