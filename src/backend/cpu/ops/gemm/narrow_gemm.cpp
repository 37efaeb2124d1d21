// Products of floats and of weights that stay as narrow as the file has them.
#include "backend/cpu/microkernels/integers/integer_kernels.h"
#include "backend/cpu/ops/elementwise/epilogue.h"
#include "backend/cpu/ops/gemm/gemm.h"
#include "backend/cpu/ops/gemm/panels.h"

namespace treadle::cpu {
namespace {

/// So many rows of the lhs stay in the second-level cache, while all panels pass them.
constexpr int64_t kNarrowBlockRows = 128;

/// How much of K is unpacked at a time. It is whole words in any format.
constexpr int64_t kUnpackedK = 256;

/// The epilogue follows after so many panels, while their results are still in a cache.
constexpr int64_t kPanelsPerEpilogue = 8;

/// Null unless the lhs may be rounded to 8 bits, and the processor gains by that.
const RoundedMultiplier* rounded_multiplier(const Builder& builder,
                                            const ir::NarrowMatrix& weights) {
  const bool is_allowed = weights.allows_int8 || builder.has_fast_math();
  if (!weights.has_integers() || !is_allowed || weights.block_size % RoundedGroup::kSize != 0)
    return nullptr;
  return builder.kernels().integers->rounded.at(static_cast<size_t>(weights.format));
}

/// The parts of a narrow matrix, each packed into panels of the greatest width.
class NarrowPanels {
 public:
  NarrowPanels(Builder& builder, const ir::NarrowMatrix& weights)
      : width_(builder.kernels().max_panel_vectors * builder.kernels().lanes),
        k_size_(weights.is_transposed ? weights.length : weights.rows),
        columns_(weights.is_transposed ? weights.rows : weights.length),
        block_size_(weights.block_size),
        codes_(pack(builder, weights.codes, weights.is_transposed)) {
    if (weights.scales) scales_ = pack(builder, weights.scales, true);
    if (weights.offsets) offsets_ = pack(builder, weights.offsets, true);
  }

  int64_t width() const { return width_; }
  int64_t count() const { return ceil_divide(columns_, width_); }
  int64_t k_size() const { return k_size_; }
  int64_t columns() const { return columns_; }

  NarrowPanel at(const Frame& frame, int64_t index) const {
    const auto start = [&](const Part& part) {
      return frame.at<std::byte>(part.address, index * part.panel_bytes);
    };
    const auto floats = [&](const std::optional<Part>& part) {
      return part ? reinterpret_cast<const float*>(start(*part)) : nullptr;
    };
    return {start(codes_), floats(scales_), floats(offsets_),
            block_size_,   k_size_,         std::min(width_, columns_ - index * width_)};
  }

 private:
  struct Part {
    Address address;
    int64_t panel_bytes;
  };

  Part pack(Builder& builder, const ir::ConstantPointer& part, bool is_by_columns) const {
    const auto& [dtype, shape] = part->type;
    const int64_t rows = element_count(shape) / columns_;
    const ir::View view{{rows, columns_}, is_by_columns ? Sizes{1, rows} : Sizes{columns_, 1}};
    const Packing packing = panel_packing(builder.kernels(), view, width_, count() * width_, dtype);
    return {builder.packed(part, view, packing),
            rows * width_ * static_cast<int64_t>(size_of(dtype))};
  }

  int64_t width_;
  int64_t k_size_;
  int64_t columns_;
  int64_t block_size_;
  Part codes_;
  std::optional<Part> scales_;
  std::optional<Part> offsets_;
};

/// An item is one panel, for one block of rows.
class NarrowGemm {
 public:
  NarrowGemm(Builder& builder, const Gemm& gemm, const ir::NarrowMatrix& weights,
             const Formula& formula)
      : kernels_(builder.kernels()),
        narrow_(kernels_.narrow(weights.format)),
        rounded_(rounded_multiplier(builder, weights)),
        panels_(builder, weights),
        lhs_(gemm.lhs.address),
        lhs_rows_(gemm.lhs),
        rows_(gemm.lhs.row_count()),
        blocks_(ceil_divide(rows_.size(), kNarrowBlockRows)),
        epilogue_(kernels_, formula),
        scratch_(rounded_ != nullptr
                     ? builder.temporary(rows_.size() * groups(), sizeof(RoundedGroup))
                     : builder.temporary(builder.threads() * unpacked_size())) {}

  bool rounds() const { return rounded_ != nullptr; }
  Size items() const { return blocks_.size() * panels_.count(); }
  Size epilogue_cycles() const { return epilogue_.cycles(); }

  void round(const Frame& frame, Range rows) const {
    for (int64_t row = rows.first; row < rows.end; ++row) {
      int64_t offset = 0;
      const float* lhs =
          frame.at(lhs_, lhs_rows_.locate(frame, {row, row + 1}, {&offset, 1}).first);
      rounded_->round(lhs, panels_.k_size(), frame.at<RoundedGroup>(scratch_, row * groups()));
    }
  }

  void multiply(const Frame& frame, Range items) const {
    for_each_run(items, panels_.count(), [&](int64_t block, Range panels) {
      constexpr int64_t kTileRows = 6;
      const Range rows = Range{0, frame[rows_]}.part(block, frame[blocks_], kTileRows);
      for (int64_t first = panels.first; first < panels.end; first += kPanelsPerEpilogue) {
        const int64_t end = std::min(first + kPanelsPerEpilogue, panels.end);
        for (int64_t panel = first; panel < end; ++panel) multiply_panel(frame, rows, panel);
        epilogue_.complete(
            frame, rows,
            {first * panels_.width(), std::min(end * panels_.width(), panels_.columns())});
      }
    });
  }

 private:
  int64_t groups() const { return ceil_divide(panels_.k_size(), RoundedGroup::kSize); }
  int64_t unpacked_size() const { return kUnpackedK * panels_.width(); }

  void multiply_panel(const Frame& frame, Range rows, int64_t index) const {
    const NarrowPanel panel = panels_.at(frame, index);
    const FloatDestination whole = epilogue_.at(frame, rows.first, index * panels_.width());
    if (rounds()) {
      return rounded_->multiply(panel, frame.at<RoundedGroup>(scratch_, rows.first * groups()),
                                rows.size(), whole);
    }
    std::array<int64_t, 2 * kNarrowBlockRows> offsets;  // NOLINT(*-member-init): filled next.
    const LhsRows::Located located = lhs_rows_.locate(frame, rows, offsets);
    const float* lhs = frame.at(lhs_, located.first);
    if (rows.size() == 1) return narrow_.multiply_row(panel, lhs, whole);

    float* unpacked = frame.at(scratch_, frame.thread() * unpacked_size());
    const int64_t k_blocks = ceil_divide(panel.k_size, kUnpackedK);
    for (int64_t k_block = 0; k_block < k_blocks; ++k_block) {
      const Range part = Range{0, panel.k_size}.part(k_block, k_blocks, RoundedGroup::kSize);
      const KSpan span{part.first, part.size()};
      narrow_.unpack(panel, span.offset, span.length, unpacked);
      kernels_.multiply({.lhs = lhs,
                         .row_offsets = located.offsets,
                         .k_spans = {&span, 1},
                         .k_size = span.length,
                         .panel = unpacked,
                         .columns = panel.columns,
                         .destination = for_k_block(whole, k_block, k_blocks)});
    }
  }

  const Kernels& kernels_;
  NarrowKernels narrow_;
  const RoundedMultiplier* rounded_;
  NarrowPanels panels_;
  Address lhs_;
  LhsRows lhs_rows_;
  Dim rows_;
  Dim blocks_;
  Epilogue epilogue_;
  Address scratch_;  ///< The rounded lhs, or else an unpacked panel for each thread.
};

}  // namespace

std::string add_narrow_gemm(Builder& builder, const Gemm& gemm, const ir::NarrowMatrix& weights,
                            const Formula& formula) {
  const auto self = std::make_shared<const NarrowGemm>(builder, gemm, weights, formula);
  const Size rows = gemm.lhs.row_count();
  if (self->rounds())
    builder.add({rows, rows * gemm.k_size(), std::bind_front(&NarrowGemm::round, self)});
  const Size row_cycles =
      gemm.k_size() * gemm.columns() / (builder.kernels().lanes * (self->rounds() ? 8 : 2));
  builder.add({self->items(), gemm_cycles(gemm, row_cycles) + self->epilogue_cycles(),
               std::bind_front(&NarrowGemm::multiply, self)});
  return fmt::format("{} weights{}", weights.name(), self->rounds() ? ", int8" : "");
}

}  // namespace treadle::cpu
