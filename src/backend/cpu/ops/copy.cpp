#include "backend/cpu/ops/copy.h"

#include "core/strided_loop.h"

namespace treadle::cpu {
namespace {

/// The elements in one item of the ParallelLoop. Source and target fit the first-level cache
/// together.
constexpr int64_t kCopyItemSize = 4096;

/// One loop of a copy.
struct CopyAxis {
  Dim size = 1;
  Dim source_stride = 0;
  Dim target_stride = 0;
};

/// Takes one loop out of a nest.
CopyAxis take_loop(SymbolicLoop& loop, size_t axis) {
  const auto take = [&](Sizes& values) {
    const Size value = values[axis];
    values.erase(values.begin() + static_cast<int64_t>(axis));
    return value;
  };
  return {take(loop.shape), take(loop.strides[0]), take(loop.strides[1])};
}

/// Which outer loop gives the rows of the matrices. For a transposition it is the one that is dense
/// in the source, unless that is very short. Else it is the innermost whose matrices are not tiny.
size_t choose_row_axis(const SymbolicLoop& outer, bool transposes, int64_t columns) {
  constexpr int64_t kMinMatrixSize = 128;
  constexpr int64_t kMinTransposedRows = 3;
  const size_t dense =
      std::ranges::find(outer.strides[0], 1, &Size::hint) - outer.strides[0].begin();
  if (transposes && dense < outer.shape.size() && outer.shape[dense].hint() >= kMinTransposedRows) {
    return dense;
  }
  for (size_t axis = outer.shape.size(); axis-- > 0;) {
    if (outer.shape[axis].hint() * columns >= kMinMatrixSize) return axis;
  }
  return outer.shape.size() - 1;
}

/// Copies a batch of matrices. Each is cut into blocks, which are the items.
class BlockedCopy {
 public:
  BlockedCopy(const Kernels& kernels, DataType dtype, const Sizes& shape, const Strided& source,
              const Strided& target)
      : bytes_(size_of(dtype)),
        kernel_(kernels.copy(bytes_)),
        source_(source.address),
        target_(target.address) {
    // Borders and panels are often equal to other sizes by chance, which is not worth a guard.
    SymbolicLoop outer =
        simplified<Sizes>({shape, {source.strides, target.strides}}, is_known_equal);
    columns_ = take_loop(outer, outer.shape.size() - 1);
    const bool transposes = columns_.source_stride.size().hint() > 1;
    if (!outer.shape.empty())
      rows_ = take_loop(outer, choose_row_axis(outer, transposes, columns_.size.size().hint()));
    batch_ = dims_of(outer.shape);
    source_batch_ = dims_of(outer.strides[0]);
    target_batch_ = dims_of(outer.strides[1]);

    // A transposition needs several rows at a time to use whole cache lines of the source.
    const int64_t least_rows = transposes ? 4 * kMaxLanes : 1;
    const Size rows = rows_.size.size();
    const Size columns = columns_.size.size();
    const Size widest = kCopyItemSize / symbolic_max(symbolic_min(least_rows, rows), 1);
    const Size item_columns = symbolic_max(symbolic_min(columns, widest), 1);
    item_columns_ = item_columns;
    item_rows_ = round_up(kCopyItemSize / item_columns, least_rows);
    across_ = ceil_divide(columns, item_columns);
    per_matrix_ = across_.size() * ceil_divide(rows, item_rows_.size());
    items_ = product_of(outer.shape) * per_matrix_.size();
  }

  Dim items() const { return items_; }

  void operator()(const Frame& frame, Range items) const {
    const MatrixStrides from{frame[rows_.source_stride], frame[columns_.source_stride]};
    const MatrixStrides to{frame[rows_.target_stride], frame[columns_.target_stride]};
    for_each_run(items, frame[per_matrix_], [&](int64_t matrix, Range blocks) {
      const int64_t source = frame.offset_at(matrix, batch_, source_batch_);
      const int64_t target = frame.offset_at(matrix, batch_, target_batch_);
      for (int64_t block = blocks.first; block < blocks.end; ++block) {
        const int64_t row = block / frame[across_] * frame[item_rows_];
        const int64_t column = block % frame[across_] * frame[item_columns_];
        kernel_({frame.at(source_, source + row * from.row + column * from.column, bytes_), from,
                 frame.at(target_, target + row * to.row + column * to.column, bytes_), to,
                 std::min(frame[item_rows_], frame[rows_.size] - row),
                 std::min(frame[item_columns_], frame[columns_.size] - column)});
      }
    });
  }

 private:
  size_t bytes_;
  CopyKernel kernel_;
  Address source_;
  Address target_;
  CopyAxis rows_;
  CopyAxis columns_;
  Dims batch_;
  Dims source_batch_;
  Dims target_batch_;
  Dim item_rows_;
  Dim item_columns_;
  Dim across_;
  Dim per_matrix_;
  Dim items_;
};

}  // namespace

ParallelLoop copy_loop(const Kernels& kernels, DataType dtype, const Sizes& shape,
                       const Strided& source, const Strided& target) {
  const BlockedCopy copy(kernels, dtype, shape, source, target);
  return {copy.items(), product_of(shape) / 2, copy};
}

Sizes padded_shape(Sizes shape, const ir::Pad& pad) {
  for (size_t axis = 0; axis < shape.size(); ++axis)
    shape[axis] += pad.before[axis] + pad.after[axis];
  return shape;
}

ParallelLoops pad_loops(const Kernels& kernels, DataType dtype, const Sizes& shape,
                        const Strided& source, const ir::Pad& pad, Address filler, Address target) {
  // Each axis in turn has its two slabs filled and cut off, until only the inside remains.
  Sizes remaining = padded_shape(shape, pad);
  const Sizes strides = dense_strides(remaining);
  ParallelLoops loops;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    const auto fill = [&](Size first, Size count) {
      if (is_known_equal(count, 0)) return;
      remaining[axis] = count;
      loops.push_back(copy_loop(kernels, dtype, remaining, {filler, Sizes(shape.size())},
                                {target.plus(first * strides[axis], size_of(dtype)), strides}));
    };
    fill(0, pad.before[axis]);
    fill(pad.before[axis] + shape[axis], pad.after[axis]);
    remaining[axis] = shape[axis];
    target = target.plus(pad.before[axis] * strides[axis], size_of(dtype));
  }
  loops.push_back(copy_loop(kernels, dtype, shape, source, {target, strides}));
  return loops;
}

}  // namespace treadle::cpu
