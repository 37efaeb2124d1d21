// Products of floats in half precision, for `fp16`. Each block first rounds its rows of the lhs,
// which for a convolution are its windows, and then multiplies them by whole panels of halves.
#include <cmath>

#include "backend/cpu/microkernels/half_kernels.h"
#include "backend/cpu/ops/elementwise/epilogue.h"
#include "backend/cpu/ops/gemm/blocks.h"
#include "backend/cpu/ops/gemm/gemm.h"
#include "core/data_type.h"

namespace treadle::cpu {
namespace {

constexpr int64_t kHalfPanelWidth = HalfKernels::kPanelWidth;

/// A block's rounded rows stay in the second-level cache.
constexpr int64_t kBlockHalves = int64_t{32} * 1024;

/// The one matrix of a constant rhs, from its view's first element.
struct WeightMatrix {
  explicit WeightMatrix(const Gemm& gemm)
      : k_size(gemm.k_size()),
        columns(gemm.columns()),
        strides{gemm.rhs.view.strides.end()[-2], gemm.rhs.view.strides.back()} {}

  /// Zero outside it.
  float at(const float* data, int64_t row, int64_t column) const {
    return row < k_size && column < columns ? data[row * strides.row + column * strides.column] : 0;
  }

  int64_t k_size;
  int64_t columns;
  MatrixStrides strides;
};

/// Whether the largest weight neither overflows a half nor is near its denormals.
bool fits_halves(Builder& builder, const Gemm& gemm) {
  const auto find_largest = [matrix = WeightMatrix(gemm)](const void* data) {
    Tensor largest(DataType::float32, {});
    float& so_far = largest.values<float>()[0];
    for (int64_t row = 0; row < matrix.k_size; ++row) {
      for (int64_t column = 0; column < matrix.columns; ++column) {
        so_far =
            std::max(so_far, std::abs(matrix.at(static_cast<const float*>(data), row, column)));
      }
    }
    return largest;
  };
  const float largest = builder.derived(gemm.rhs, "largest", find_largest).values<float>()[0];
  return largest > 0.001F && largest <= Half::kLargest;
}

Packing half_packing(const WeightMatrix& matrix, const PanelLayout& layout) {
  const auto loops = [=](std::span<const Address> sources, Address packed) {
    const auto pack = [=, source = sources[0]](const Frame& frame, Range panels) {
      Half* target = frame.at<Half>(packed, panels.first * layout.k_size() * kHalfPanelWidth);
      for (int64_t panel = panels.first; panel < panels.end; ++panel) {
        for (int64_t at = 0; at < layout.k_size() * kHalfPanelWidth; ++at) {
          const int64_t column = panel * kHalfPanelWidth + at % kHalfPanelWidth;
          *target++ = Half(matrix.at(frame.at(source), at / kHalfPanelWidth, column));
        }
      }
    };
    constexpr int64_t kCyclesPerWeight = 8;
    return ParallelLoops{{layout.count(), layout.size() * kCyclesPerWeight, pack}};
  };
  return {"half panels", layout.size() / 2, loops};
}

class HalfGemm {
 public:
  HalfGemm(Builder& builder, const Gemm& gemm, const Formula& formula)
      : kernels_(builder.kernels().halves),
        lhs_(gemm.lhs.address),
        lhs_rows_(gemm.lhs),
        k_spans_(
            builder.per_shape(ShapeFunction<std::vector<KSpan>>(k_spans_from, gemm.lhs.k_spans))),
        instances_(gemm.instances),
        epilogue_(builder.kernels(), formula),
        columns_(gemm.columns()),
        layout_(builder.kernels(), round_up(gemm.k_size(), HalfKernels::kSteps),
                round_up(columns_, kHalfPanelWidth), [](int) { return HalfKernels::kTileRows; }),
        rhs_(builder.packed({gemm.rhs}, half_packing(WeightMatrix(gemm), layout_))),
        cycles_(gemm_cycles(gemm, layout_.size() / kHalfPanelWidth) + epilogue_.cycles()) {
    const int64_t max_rows = kBlockHalves / layout_.k_size();
    const auto cut = [=, layout = layout_, pieces = builder.pieces()](int64_t instances,
                                                                      int64_t rows) {
      return Blocks(instances, rows, layout, max_rows, pieces);
    };
    const ShapeFunction<Blocks> blocks(cut, gemm.instances.count().size(), gemm.lhs.row_count());
    blocks_ = builder.per_shape(blocks);
    items_ = blocks.size_of(&Blocks::count);
    halves_per_thread_ = Blocks::height(layout_, max_rows) * layout_.k_size();
    scratch_ = builder.temporary(builder.threads() * halves_per_thread_, sizeof(Half));
  }

  Size items() const { return items_; }
  Size cycles() const { return cycles_; }
  const Blocks& blocks(const Frame& frame) const { return frame[blocks_]; }

  auto start(const Frame& frame) const {
    return [this, &frame](const Block& block) { compute_block(frame, block); };
  }

 private:
  void compute_block(const Frame& frame, const Block& block) const {
    const GemmInstance instance = instances_.at(frame, block.instance);
    std::array<int64_t, kMaxBlockRows> offsets;  // NOLINT(*-member-init): filled next.
    const LhsRows::Located located = lhs_rows_.locate(frame, block.rows, offsets);
    const HalfRows lhs{
        frame.at(lhs_, instance.lhs_offset + located.first), located.offsets, frame[k_spans_],
        frame.at<std::uint16_t>(scratch_, frame.thread() * halves_per_thread_), layout_.k_size()};
    // Else the block before had the same rows.
    if (block.is_first || block.columns.first == 0) kernels_->round_rows(lhs);

    const Range rows = block.rows.shifted(instance.output_row);
    const Range columns{block.columns.first, std::min(block.columns.end, columns_)};
    for (int64_t column = columns.first; column < columns.end; column += kHalfPanelWidth) {
      kernels_->multiply({lhs, frame.at<std::uint16_t>(rhs_, column * layout_.k_size()),
                          std::min(kHalfPanelWidth, columns.end - column),
                          epilogue_.at(frame, rows.first, instance.output_column + column)});
    }
    epilogue_.complete(frame, rows, columns.shifted(instance.output_column));
  }

  const HalfKernels* kernels_;
  Address lhs_;
  LhsRows lhs_rows_;
  PerShape<std::vector<KSpan>> k_spans_;
  GemmInstances instances_;
  Epilogue epilogue_;
  int64_t columns_;
  PanelLayout layout_;  ///< With its padding, along both axes.
  Address rhs_;
  Size cycles_;
  PerShape<Blocks> blocks_;
  Size items_;
  int64_t halves_per_thread_ = 0;
  Address scratch_;
};

}  // namespace

bool suits_halves(Builder& builder, const Group& group, const Gemm& gemm) {
  // Below these, the padding and the rounding cost more than the halves save.
  constexpr int64_t kMinSize = 16;
  constexpr int64_t kMinResults = 4096;
  const auto is_direct = [&](ir::ValueId value) {
    return builder.graph().values[value].sensitivity == ir::Sensitivity::direct;
  };
  const ir::ValueId result = group.anchor->outputs[0];
  return builder.resources().fp16 && builder.kernels().halves != nullptr &&
         builder.is_constant(gemm.rhs) && are_constant(gemm.rhs.view.shape) &&
         element_count(gemm.rhs.view.shape) == gemm.k_size() * gemm.columns() &&
         gemm.k_size() >= kMinSize && gemm.columns() >= kMinSize &&
         builder.graph().type(result).size().hint() >= kMinResults && !is_direct(result) &&
         fits_halves(builder, gemm);
}

ParallelLoop half_gemm_loop(Builder& builder, const Gemm& gemm, const Formula& formula) {
  return loop_over_blocks(std::make_shared<const HalfGemm>(builder, gemm, formula));
}

}  // namespace treadle::cpu
