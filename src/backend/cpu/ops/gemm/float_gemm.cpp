// Products of floats. The lhs is read where it lies, a block of K at a time.
#include "backend/cpu/ops/elementwise/epilogue.h"
#include "backend/cpu/ops/gemm/blocks.h"
#include "backend/cpu/ops/gemm/gemm.h"

namespace treadle::cpu {
namespace {

// A block's rows of the lhs, two K blocks of a panel and the block's results should fit the
// second-level cache together. Sizes count floats.
constexpr int64_t kMaxKBlockSize = 384;

/// If the rhs stays in that cache, low blocks cost nothing, and their results are still in the
/// first-level cache for the epilogue.
constexpr int64_t kLowBlockResults = 4096;
constexpr int64_t kMinFloatBlockRows = 48;

/// Some of K. The blocks' products are summed in the output.
struct KBlock {
  std::vector<KSpan> k_spans;
  Range k_size;
};

std::vector<KBlock> cut_into_k_blocks(const Integers& k_spans, int64_t k_size) {
  const int64_t most =
      round_up(ceil_divide(k_size, ceil_divide(k_size, kMaxKBlockSize)), kMaxLanes);
  std::vector<KBlock> k_blocks(1);
  for (KSpan rest : k_spans_from(k_spans)) {
    while (rest.length > 0) {
      const Range done = k_blocks.back().k_size;
      if (done.size() == most) k_blocks.push_back({{}, {done.end, done.end}});
      KBlock& k_block = k_blocks.back();
      const int64_t length = std::min(rest.length, most - k_block.k_size.size());
      k_block.k_spans.push_back({rest.offset, length});
      k_block.k_size.end += length;
      rest = {rest.offset + length, rest.length - length};
    }
  }
  return k_blocks;
}

bool is_resident(const Panels& panels) { return panels.size() <= kResidentSize; }

int64_t block_rows(const Panels& panels) {
  return is_resident(panels) ? std::max(kLowBlockResults / panels.columns(), kMinFloatBlockRows)
                             : kMaxBlockRows;
}

ShapeFunction<Panels> panels_for(const Kernels& kernels, const Gemm& gemm) {
  return ShapeFunction<Panels>([&kernels](auto... sizes) { return Panels(kernels, sizes...); },
                               gemm.k_size(), gemm.columns(), gemm.k_span_length);
}

ShapeFunction<Blocks> blocks_for(const Builder& builder, const Gemm& gemm) {
  const auto cut = [&kernels = builder.kernels(), pieces = builder.pieces()](
                       int64_t instances, int64_t rows, auto... panel_sizes) {
    const Panels panels(kernels, panel_sizes...);
    return Blocks(instances, rows, panels, block_rows(panels), pieces);
  };
  return ShapeFunction<Blocks>(cut, gemm.instances.count().size(), gemm.lhs.row_count(),
                               gemm.k_size(), gemm.columns(), gemm.k_span_length);
}

/// What the kernel reads after this block of K of the panel at `column`.
Range next_extent(const Panels& panels, std::span<const KBlock> k_blocks, size_t k_block,
                  int64_t column, Range columns) {
  const int64_t next = column + panels.width();
  if (next < columns.end) return panels.extent(next, k_blocks[k_block].k_size);
  if (k_block + 1 < k_blocks.size()) {
    return panels.extent(columns.first, k_blocks[k_block + 1].k_size);
  }
  return next < panels.columns() ? panels.extent(next, k_blocks[0].k_size) : Range{};
}

class FloatGemm {
 public:
  FloatGemm(Builder& builder, const Gemm& gemm, const Formula& formula)
      : lhs_(gemm.lhs.address),
        lhs_rows_(gemm.lhs),
        padded_axis_(gemm.lhs.padded_axis),
        instances_(gemm.instances),
        epilogue_(builder.kernels(), formula),
        k_blocks_(builder.per_shape(ShapeFunction<std::vector<KBlock>>(
            cut_into_k_blocks, gemm.lhs.k_spans, gemm.k_size()))),
        output_rows_(element_count(formula.shape) / formula.shape.back()) {
    const Kernels& kernels = builder.kernels();
    const ShapeFunction<Panels> panels = panels_for(kernels, gemm);
    const ShapeFunction<Blocks> blocks = blocks_for(builder, gemm);
    const Size padded_columns = panels.size_of(&Panels::padded_columns);
    panels_ = builder.per_shape(panels, hash_of("panels"));
    blocks_ = builder.per_shape(blocks, hash_of("float blocks"));
    rhs_ = builder.packed(
        {gemm.rhs},
        panel_packing(kernels, gemm.rhs.view, panels.size_of(&Panels::width), padded_columns));
    items_ = blocks.size_of(&Blocks::count);
    cycles_ = gemm_cycles(gemm, gemm.k_size() * padded_columns / (2 * kernels.lanes)) +
              epilogue_.cycles();
  }

  Size items() const { return items_; }
  Size cycles() const { return cycles_; }
  const Blocks& blocks(const Frame& frame) const { return frame[blocks_]; }

  auto start(const Frame& frame) const {
    return [this, &frame](const Block& block) { compute_block(frame, block); };
  }

 private:
  /// With the rhs in the cache, the waiting would be for the addend and the output of the next
  /// block. This is the part of them to fetch during one panel.
  std::span<const float> next_results(const Frame& frame, Range rows, int64_t panel) const {
    const int64_t stride = epilogue_.stride(frame);
    const Finish finish = epilogue_.finish(frame, rows.end, 0);
    const float* start = epilogue_.output(frame, rows.end, 0);
    int64_t parts = frame[panels_].count();
    if (finish.addend != nullptr && finish.addend_stride == stride) {
      if (panel % 2 == 0) start = finish.addend;
      parts = (parts + 1 - panel % 2) / 2;
      panel /= 2;
    }
    const int64_t height = std::min(rows.size(), frame[output_rows_] - rows.end);
    const Range part = Range{0, height * stride}.part(panel, parts);
    return {start + part.first, start + part.end};
  }

  std::span<const KBlock> needed_k_blocks(const Frame& frame, Range rows) const {
    std::span<const KBlock> k_blocks = frame[k_blocks_];
    if (!padded_axis_) return k_blocks;
    const Range needed = padded_axis_->needed_k(frame, rows);
    while (k_blocks.front().k_size.end <= needed.first) k_blocks = k_blocks.subspan(1);
    while (k_blocks.back().k_size.first >= needed.end)
      k_blocks = k_blocks.first(k_blocks.size() - 1);
    return k_blocks;
  }

  void compute_block(const Frame& frame, const Block& block) const {
    const Panels& panels = frame[panels_];
    const std::span k_blocks = needed_k_blocks(frame, block.rows);
    const GemmInstance instance = instances_.at(frame, block.instance);
    const Range columns = block.columns;
    const bool streams =
        is_resident(panels) && !block.is_first && columns.size() == panels.columns();
    std::array<int64_t, kMaxBlockRows> offsets;  // NOLINT(*-member-init): filled next.
    const LhsRows::Located rows = lhs_rows_.locate(frame, block.rows, offsets);
    const float* lhs = frame.at(lhs_, instance.lhs_offset + rows.first);
    const float* rhs = frame.at(rhs_, instance.rhs_index * panels.size());
    const Range output_rows = block.rows.shifted(instance.output_row);

    for (size_t k_block = 0; k_block < k_blocks.size(); ++k_block) {
      const auto& [k_spans, k_size] = k_blocks[k_block];
      for (int64_t column = columns.first, width = 0; column < columns.end; column += width) {
        width = panels.columns_at_once(block.rows.size(), columns.end - column);
        const FloatDestination whole =
            epilogue_.at(frame, output_rows.first, instance.output_column + column);
        const Range next = next_extent(panels, k_blocks, k_block, column, columns);
        const std::span<const float> upcoming =
            streams ? next_results(frame, output_rows, quotient(column, panels.width()))
                    : std::span(rhs + next.first, rhs + next.end);
        panels.multiply({.lhs = lhs,
                         .row_offsets = rows.offsets,
                         .k_spans = k_spans,
                         .k_size = k_size.size(),
                         .panel = rhs + panels.extent(column, k_size).first,
                         .columns = width,
                         .upcoming = upcoming,
                         .destination = for_k_block(whole, k_block, k_blocks.size())});
      }
    }
    epilogue_.complete(frame, output_rows, columns.shifted(instance.output_column));
  }

  Address lhs_;
  LhsRows lhs_rows_;
  std::optional<PaddedAxis> padded_axis_;
  GemmInstances instances_;
  Epilogue epilogue_;
  PerShape<std::vector<KBlock>> k_blocks_;
  Dim output_rows_;
  PerShape<Panels> panels_;
  PerShape<Blocks> blocks_;
  Address rhs_;
  Size items_;
  Size cycles_;
};

}  // namespace

ParallelLoop float_gemm_loop(Builder& builder, const Gemm& gemm, const Formula& formula) {
  return loop_over_blocks(std::make_shared<const FloatGemm>(builder, gemm, formula));
}

}  // namespace treadle::cpu
