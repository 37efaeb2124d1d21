// Cutting a batch of matrix products into blocks, for the caches and the threads.
#pragma once

#include <memory>

#include "backend/cpu/ops/gemm/panels.h"
#include "backend/cpu/parallel_loop.h"

namespace treadle::cpu {

/// No block is higher.
inline constexpr int64_t kMaxBlockRows = 256;

/// An rhs of up to so many floats or words stays in the second-level cache.
inline constexpr int64_t kResidentSize = int64_t{64} * 1024;

struct Block {
  int64_t instance;
  Range rows;
  Range columns;
  bool is_first;  ///< Of its instance, among those that a thread takes in one go.
};

class Blocks {
 public:
  /// `max_rows` is approximate: a block has whole tiles, and at least one. Where it can be,
  /// the count of blocks is a multiple of `pieces`.
  Blocks(int64_t instances, int64_t rows, const PanelLayout& panels, int64_t max_rows,
         int64_t pieces);

  int64_t count() const { return instances_ * down_ * across_; }

  /// That of the highest block, if there are rows enough.
  static int64_t height(const PanelLayout& panels, int64_t max_rows) {
    const int64_t tile_rows = panels.tile_rows();
    return std::clamp(max_rows, tile_rows, kMaxBlockRows) / tile_rows * tile_rows;
  }

  template <typename Visit>
  void for_each(Range blocks, Visit visit) const {
    for_each_run(blocks, down_ * across_, [&](int64_t instance, Range run) {
      for (int64_t block = run.first; block < run.end; ++block) {
        const int64_t down = quotient(block, across_);
        visit(Block{instance, rows_.part(down, down_, tile_rows_),
                    columns_.part(block - down * across_, across_, panel_width_),
                    block == run.first});
      }
    });
  }

  /// Cuts just these rows of each instance, and with all their columns.
  template <typename Visit>
  void for_each_within(Range rows, Visit visit) const {
    const int64_t parts = quotient(rows.size() + max_rows_ - 1, max_rows_);
    for (int64_t part = 0; part < parts; ++part) {
      for (int64_t instance = 0; instance < instances_; ++instance) {
        visit(Block{instance, rows.part(part, parts, tile_rows_), columns_, true});
      }
    }
  }

 private:
  int64_t instances_;
  Range rows_;
  Range columns_;
  int64_t tile_rows_;
  int64_t panel_width_;
  int64_t max_rows_;
  int64_t down_;
  int64_t across_;
};

/// The loop over a product's blocks. `start(frame)` gives what computes them on one thread. Its
/// rows are those of a convolution, whose groups all have the same.
template <typename Product>
ParallelLoop loop_over_blocks(std::shared_ptr<const Product> product) {
  const auto compute = [product](const Frame& frame, Range items) {
    product->blocks(frame).for_each(items, product->start(frame));
  };
  const auto compute_rows = [product](const Frame& frame, Range rows) {
    product->blocks(frame).for_each_within(rows, product->start(frame));
  };
  return {product->items(), product->cycles(), compute, compute_rows};
}

}  // namespace treadle::cpu
