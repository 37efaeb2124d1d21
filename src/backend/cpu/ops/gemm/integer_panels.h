// The rhs of an 8-bit product, packed for the quickest kernel that is exact for it.
#pragma once

#include <vector>

#include "backend/cpu/microkernels/integers/integer_kernels.h"
#include "backend/cpu/ops/gemm/panels.h"

namespace treadle::cpu {

/// Each matrix is its panels of words, and then the two lists of a Correction for its columns.
///
/// The kernel for small weights also serves if a few pairs exceed kMaxSafePair. The second weight
/// of such a pair moves to an extra row at the end of its panel, which is multiplied by the same
/// word of the lhs.
class IntegerPanels {
 public:
  /// `outliers` is null, or lists the rows of each panel that have such pairs.
  IntegerPanels(const Kernels& kernels, const IntegerMultiplier& multiplier, int64_t k_size,
                int64_t columns, const Tensor* outliers);

  const IntegerMultiplier& multiplier() const { return *multiplier_; }
  const PanelLayout& layout() const { return layout_; }

  /// The words in a row of the lhs.
  int64_t row_words() const { return row_words_; }

  int64_t matrix_words() const { return layout_.size() + 2 * layout_.padded_columns(); }

  /// The words of the lhs by which the rows of a panel are multiplied.
  std::span<const KSpan> k_spans(int64_t matrix, int64_t panel) const {
    return k_spans_[k_spans_.size() == 1 ? 0 : matrix * layout_.count() + panel];
  }

  /// For the panel of `matrix` that starts at `column`. The lhs's part is left open.
  Correction correction(const Word* matrix, int64_t column) const;

 private:
  const IntegerMultiplier* multiplier_;
  int64_t row_words_;
  PanelLayout layout_;
  std::vector<std::vector<KSpan>> k_spans_;  ///< For each panel, or one list for all.
};

struct IntegerRhs {
  /// From K and the number of columns.
  std::function<IntegerPanels(int64_t, int64_t)> lay_out;
  Address address = {};
  bool needs_row_sums = false;
};

/// `weights` has the matrices [K, columns] in its last two axes. `zero_points` are for the columns
/// of each, or for those of one matrix after another.
IntegerRhs pack_integer_rhs(Builder& builder, const Access& weights, const Access& zero_points);

}  // namespace treadle::cpu
