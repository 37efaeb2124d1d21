// The layout in which the matrix kernel reads a right factor.
#pragma once

#include "backend/cpu/builder.h"

namespace treadle::cpu {

/// A matrix [depth, columns], cut into panels of a few vectors' width that each lie dense. One
/// with too few columns to fill a vector may be cut into single columns instead.
class Panels {
 public:
  /// The left factor's rows come in dense runs of `segment_length`.
  Panels(const Kernels& kernels, int64_t depth, int64_t columns, int64_t segment_length);

  void multiply(const PanelProduct& product) const { multiply_(product); }

  int64_t depth() const { return depth_; }
  int64_t columns() const { return columns_; }

  /// Of all panels but the last, which may be narrower.
  int64_t width() const { return width_; }
  int64_t count() const { return ceil_divide(columns_, width_); }
  int64_t floats() const { return depth_ * padded_columns_; }
  int64_t tile_rows() const { return tile_rows_; }

  /// Where some rows lie, of the panel that starts at `column`.
  Range extent(int64_t column, Range rows) const {
    const int64_t stride = std::min(width_, padded_columns_ - column);
    return {column * depth_ + rows.first * stride, column * depth_ + rows.end * stride};
  }

  /// Packs the matrices that `view` has in its last two axes, one after the other.
  Packing packing(const Kernels& kernels, const ir::View& view) const;

 private:
  int64_t depth_;
  int64_t columns_;
  int64_t padded_columns_;
  int64_t width_;
  int64_t tile_rows_;
  decltype(Kernels::multiply) multiply_;
};

}  // namespace treadle::cpu
