#include "backend/cpu/steps/panels.h"

#include <fmt/core.h>

#include "backend/cpu/steps/copy.h"

namespace treadle::cpu {
namespace {

/// The fewest panels, and those as even as they can be, since a narrow one runs slowly.
int64_t panel_vectors(const Kernels& kernels, int64_t columns) {
  const int64_t vectors = ceil_divide(columns, kernels.lanes);
  return ceil_divide(vectors, ceil_divide(vectors, kernels.most_panel_vectors));
}

Integers joined(Integers first, std::initializer_list<int64_t> second) {
  first.insert(first.end(), second);
  return first;
}

}  // namespace

PanelLayout::PanelLayout(const Kernels& kernels, int64_t depth, int64_t columns,
                         int (*rows_for)(int vectors))
    : depth_(depth),
      columns_(columns),
      padded_columns_(round_up(columns, kernels.lanes)),
      width_(panel_vectors(kernels, columns) * kernels.lanes),
      count_(ceil_divide(columns, width_)),
      tile_rows_(rows_for(static_cast<int>(width_ / kernels.lanes))) {}

void PanelLayout::use_single_columns() {
  padded_columns_ = count_ = columns_;
  width_ = 1;
}

Panels::Panels(const Kernels& kernels, int64_t depth, int64_t columns, int64_t segment_length)
    : PanelLayout(kernels, depth, columns, kernels.tile_rows), multiply_(kernels.multiply) {
  // In cycles for a row. A column takes one for each vector, and then some to add up the lanes.
  constexpr int64_t kLaneSumCycles = 6;
  const int64_t vectors = depth / segment_length * ceil_divide(segment_length, kernels.lanes);
  if (columns * (vectors + kLaneSumCycles) < depth * 3 / 4) {
    use_single_columns();
    multiply_ = kernels.multiply_column;
  }
}

// The lanes past the last column are left as they are. What is computed from them is never stored.
Packing Panels::packing(const Kernels& kernels, const ir::View& view) const {
  const Sizes batch(view.shape.begin(), view.shape.end() - 2);
  const auto passes = [=, *this, &kernels](std::span<const Address> sources, Address target) {
    const Integers source_batch(view.strides.begin(), view.strides.end() - 2);
    const MatrixStrides strides{view.strides[batch.size()], view.strides.back()};
    Integers target_batch = dense_strides(batch);
    for (int64_t& stride : target_batch) stride *= size();

    Passes copies;
    const auto copy = [&](int64_t first, int64_t panels, int64_t across) {
      if (panels * across == 0) return;
      const Range first_row = extent(first, {0, 1});
      copies.push_back(
          copy_pass(kernels, DataType::float32, joined(batch, {panels, depth(), across}),
                    {sources[0].plus(first * strides.column),
                     joined(source_batch, {across * strides.column, strides.row, strides.column})},
                    {target.plus(first_row.first),
                     joined(target_batch, {depth() * across, first_row.size(), 1})}));
    };
    copy(0, columns() / width(), width());
    copy(columns() - columns() % width(), 1, columns() % width());
    return copies;
  };
  return {fmt::format("panels {} wide of {}", width(), to_string(view.shape)),
          element_count(batch) * size(), passes};
}

}  // namespace treadle::cpu
