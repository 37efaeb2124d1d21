// Products of 8-bit integers. Each block first encodes its rows of the lhs, which for a convolution
// are its windows, and then multiplies them by whole panels.
#include "backend/cpu/ops/bytes.h"
#include "backend/cpu/ops/elementwise/rescaling.h"
#include "backend/cpu/ops/gemm/blocks.h"
#include "backend/cpu/ops/gemm/gemm.h"
#include "backend/cpu/ops/gemm/integer_panels.h"

namespace treadle::cpu {
namespace {

// The words of a block's encoded rows. They stay in the first-level cache if the rhs is in the
// second, and else in the second, so that the rhs is read from memory less often.
constexpr int64_t kLowBlockWords = 4096;
constexpr int64_t kHighBlockWords = int64_t{96} * 1024;
constexpr int64_t kMinIntegerBlockRows = 24;

int64_t integer_block_rows(const IntegerPanels& panels) {
  const bool is_resident = panels.layout().size() <= kResidentSize;
  return is_resident ? std::max(kLowBlockWords / panels.row_words(), kMinIntegerBlockRows)
                     : kHighBlockWords / panels.row_words();
}

/// The panels, and how the encoded rows of a block lie.
struct Encoded {
  explicit Encoded(IntegerPanels rhs) : panels(std::move(rhs)) {
    const int64_t rows = Blocks::height(panels.layout(), integer_block_rows(panels));
    for (int64_t row = 0; row < rows; ++row) row_offsets.push_back(row * panels.row_words());
  }

  IntegerPanels panels;
  std::vector<int64_t> row_offsets;
};

class IntegerGemm {
 public:
  IntegerGemm(Builder& builder, const Group& group, const Gemm& gemm, const Formula& formula)
      : lhs_(gemm.lhs.address),
        lhs_rows_(gemm.lhs),
        k_spans_(
            builder.per_shape(ShapeFunction<std::vector<KSpan>>(k_spans_from, gemm.lhs.k_spans))),
        instances_(gemm.instances),
        dtype_(builder.dtype(group.inputs[0])),
        zero_point_(builder.address(group.inputs[2])),
        rhs_(pack_integer_rhs(builder, gemm.rhs, group.inputs[3])),
        rescaling_(builder.kernels(), formula) {
    const ShapeFunction<Encoded> encoded(rhs_.lay_out, gemm.k_size(), gemm.columns());
    encoded_ = builder.per_shape(encoded);
    const Size row_words = encoded.size_of([](const Encoded& x) { return x.panels.row_words(); });
    const Size height = encoded.size_of([](const Encoded& x) { return std::ssize(x.row_offsets); });
    const Size rows = symbolic_min(height, gemm.lhs.row_count());
    words_per_thread_ = round_up(rows * (row_words + 1), kMaxLanes);
    scratch_ = builder.temporary(builder.threads() * words_per_thread_.size());

    const SymbolicLoop lhs_rows = simplified(gemm.lhs.rows);
    if (lhs_rows.shape.size() == 1) row_stride_ = lhs_rows.strides[0][0];
    cut_into_blocks(builder, gemm);
    const Size words = encoded.size_of([](const Encoded& x) { return x.panels.layout().size(); });
    cycles_ = gemm_cycles(gemm, words / builder.kernels().lanes) + rescaling_.cycles();
  }

  Size items() const { return items_; }
  Size cycles() const { return cycles_; }
  const Blocks& blocks(const Frame& frame) const { return frame[blocks_]; }

  auto start(const Frame& frame) const {
    return [this, &frame, lhs = EncodedLhs()](const Block& block) mutable {
      if (block.is_first || block.columns.first == 0) lhs = encode(frame, block);
      multiply(frame, block, lhs);
    };
  }

 private:
  struct EncodedLhs {
    const Word* words = nullptr;
    const std::int32_t* row_sums = nullptr;
    std::int32_t zero_point = 0;
  };

  void cut_into_blocks(Builder& builder, const Gemm& gemm) {
    const auto cut = [lay_out = rhs_.lay_out, fixed = encoded_.fixed, pieces = builder.pieces()](
                         int64_t instances, int64_t rows, int64_t k_size, int64_t columns) {
      const auto over = [&](const IntegerPanels& panels) {
        return Blocks(instances, rows, panels.layout(), integer_block_rows(panels), pieces);
      };
      return fixed ? over(fixed->panels) : over(lay_out(k_size, columns));
    };
    const ShapeFunction<Blocks> blocks(cut, gemm.instances.count().size(), gemm.lhs.row_count(),
                                       gemm.k_size(), gemm.columns());
    blocks_ = builder.per_shape(blocks);
    items_ = blocks.size_of(&Blocks::count);
  }

  EncodedLhs encode(const Frame& frame, const Block& block) const {
    const IntegerPanels& panels = frame[encoded_].panels;
    const bool is_signed = panels.multiplier().encoding == Encoding::signed_bytes;
    const DataType encoded = is_signed ? DataType::int8 : DataType::uint8;
    const std::uint8_t flip = flip_between(dtype_, encoded);
    const int zero_point = number_of(*frame.at<std::uint8_t>(zero_point_) ^ flip, encoded);
    Word* words = frame.at<Word>(scratch_, frame.thread() * frame[words_per_thread_]);
    Word* sums = rhs_.needs_row_sums ? words + block.rows.size() * panels.row_words() : nullptr;

    // Rows that follow each other, before and after, are one long row.
    const std::span<const KSpan> k_spans = frame[k_spans_];
    const int64_t row_size = panels.row_words() * elements_per_word(panels.multiplier().encoding);
    const KSpan whole{0, block.rows.size() * row_size};
    const bool is_one_row =
        frame[row_stride_] == row_size && k_spans[0].length == row_size && sums == nullptr;
    const Range rows = is_one_row ? Range{block.rows.first, block.rows.first + 1} : block.rows;
    std::array<int64_t, kMaxBlockRows> offsets;  // NOLINT(*-member-init): filled next.
    const int64_t lhs_offset = instances_.at(frame, block.instance).lhs_offset;
    const LhsRows::Located located = lhs_rows_.locate(frame, rows, offsets);
    panels.multiplier().encode_rows({frame.at<std::uint8_t>(lhs_, lhs_offset + located.first),
                                     located.offsets, is_one_row ? std::span(&whole, 1) : k_spans,
                                     flip, static_cast<std::int16_t>(zero_point), words,
                                     panels.row_words(), sums});
    return {words, sums, zero_point};
  }

  void multiply(const Frame& frame, const Block& block, const EncodedLhs& lhs) const {
    const auto& [panels, row_offsets] = frame[encoded_];
    const PanelLayout& layout = panels.layout();
    const GemmInstance instance = instances_.at(frame, block.instance);
    const Word* matrix = frame.at<Word>(rhs_.address, instance.rhs_index * panels.matrix_words());
    const Range rows = block.rows.shifted(instance.output_row);
    const Range k_size{0, layout.k_size()};
    int64_t panel = quotient(block.columns.first, layout.width());
    for (int64_t column = block.columns.first; column < block.columns.end;
         column += layout.width(), ++panel) {
      const int64_t next = column + layout.width();
      const Range upcoming = next < layout.columns() ? layout.extent(next, k_size) : Range{};
      Correction correction = panels.correction(matrix, column);
      correction.lhs_zero = lhs.zero_point;
      correction.row_sums = lhs.row_sums;
      panels.multiplier().multiply(
          {.lhs = lhs.words,
           .row_offsets = std::span(row_offsets).first(rows.size()),
           .k_spans = panels.k_spans(instance.rhs_index, panel),
           .k_size = panels.row_words(),
           .panel = matrix + layout.extent(column, k_size).first,
           .columns = std::min(layout.width(), layout.columns() - column),
           .upcoming = {matrix + upcoming.first, matrix + upcoming.end},
           .destination = {correction,
                           rescaling_.at(frame, rows.first, instance.output_column + column)}});
    }
    rescaling_.complete(frame, rows, block.columns.shifted(instance.output_column));
  }

  Address lhs_;
  LhsRows lhs_rows_;
  Dim row_stride_;  ///< 0 unless the rows are evenly spaced.
  PerShape<std::vector<KSpan>> k_spans_;
  GemmInstances instances_;
  DataType dtype_;  ///< Of the lhs.
  Address zero_point_;
  IntegerRhs rhs_;
  Rescaling rescaling_;
  PerShape<Encoded> encoded_;
  PerShape<Blocks> blocks_;
  Size items_;
  Size cycles_;
  Dim words_per_thread_;
  Address scratch_;
};

}  // namespace

ParallelLoop integer_gemm_loop(Builder& builder, const Group& group, const Gemm& gemm,
                               const Formula& formula) {
  return loop_over_blocks(std::make_shared<const IntegerGemm>(builder, group, gemm, formula));
}

}  // namespace treadle::cpu
