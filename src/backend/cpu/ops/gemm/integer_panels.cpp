#include "backend/cpu/ops/gemm/integer_panels.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "backend/cpu/ops/bytes.h"
#include "core/strided_loop.h"
#include "ir/numbers.h"

namespace treadle::cpu {
namespace {

/// Neighbours along K, as int8.
using Quad = std::array<std::int8_t, 4>;

/// The weights as they are stored.
class Matrices {
 public:
  Matrices(const Integers& shape, const Integers& strides, DataType dtype)
      : batch_(shape.begin(), shape.end() - 2),
        batch_strides_(strides),
        k_size_(shape[batch_.size()]),
        columns_(shape.back()),
        strides_{strides[batch_.size()], strides.back()},
        dtype_(dtype) {}

  int64_t count() const { return element_count(batch_); }
  int64_t k_size() const { return k_size_; }
  int64_t columns() const { return columns_; }
  int64_t offset(int64_t matrix) const { return offset_at(matrix, batch_, batch_strides_); }
  std::int8_t as_int8(std::uint8_t byte) const { return cpu::as_int8(byte, dtype_); }

  /// Beyond the end of K there is `filler`.
  template <size_t kCount>
  std::array<std::int8_t, kCount> read(const std::uint8_t* matrix, int64_t word, int64_t column,
                                       std::int8_t filler = 0) const {
    std::array<std::int8_t, kCount> weights = {};
    int64_t row = word * static_cast<int64_t>(kCount);
    for (std::int8_t& weight : weights) {
      weight =
          row < k_size_ ? as_int8(matrix[row * strides_.row + column * strides_.column]) : filler;
      ++row;
    }
    return weights;
  }

  /// The same for each of `columns`, as words, and much quicker. K must hold the whole quad.
  void read_quads(const std::uint8_t* matrix, int64_t word, Range columns, Word* quads) const {
    const auto [row_stride, column_stride] = strides_;
    const std::uint8_t* first = matrix + 4 * word * row_stride + columns.first * column_stride;
    const std::uint32_t flips = flip_between(dtype_, DataType::int8) * 0x01010101U;
    for (Word& quad : std::span(quads, columns.size())) {
      const std::uint32_t low = first[0] | first[row_stride] << 8U;
      const std::uint32_t high = first[2 * row_stride] | first[3 * row_stride] << 8U;
      quad = std::bit_cast<Word>((low | high << 16U) ^ flips);
      first += column_stride;
    }
  }

  /// The inverse of `read`.
  template <size_t kCount>
  void write(const std::array<std::int8_t, kCount>& weights, std::uint8_t* matrix, int64_t word,
             int64_t column) const {
    int64_t row = word * static_cast<int64_t>(kCount);
    for (const std::int8_t weight : weights) {
      if (row == k_size_) return;
      // as_int8 flips one bit or none, so it is its own inverse.
      matrix[row++ * strides_.row + column * strides_.column] =
          static_cast<std::uint8_t>(as_int8(static_cast<std::uint8_t>(weight)));
    }
  }

 private:
  Integers batch_;
  Integers batch_strides_;
  int64_t k_size_;
  int64_t columns_;
  MatrixStrides strides_;
  DataType dtype_;
};

Range columns_of(const PanelLayout& layout, int64_t panel) {
  return {panel * layout.width(), std::min((panel + 1) * layout.width(), layout.columns())};
}

/// What must leave a quad, so that both of its pairs keep within kMaxSafePair.
Quad excess_of(const Quad& quad) {
  const auto excess = [](std::int8_t first, std::int8_t second) {
    return std::abs(first + second) > kMaxSafePair ? second : std::int8_t{0};
  };
  return {0, excess(quad[0], quad[1]), 0, excess(quad[2], quad[3])};
}

/// For each panel of each matrix, the rows of quads that have some excess, and then -1. A scalar if
/// so many have that the kernel for small weights would gain nothing.
Tensor find_outliers(const Matrices& matrices, const PanelLayout& layout, const void* data) {
  std::vector<Integers> lists;
  size_t longest = 0;
  for (int64_t panel = 0; panel < matrices.count() * layout.count(); ++panel) {
    const auto* matrix =
        static_cast<const std::uint8_t*>(data) + matrices.offset(panel / layout.count());
    const Range columns = columns_of(layout, panel % layout.count());
    Integers& rows = lists.emplace_back();
    for (int64_t row = 0; row < layout.k_size(); ++row) {
      for (int64_t column = columns.first; column < columns.end; ++column) {
        if (excess_of(matrices.read<4>(matrix, row, column)) == Quad{}) continue;
        rows.push_back(row);
        break;
      }
      if (std::ssize(rows) > layout.k_size() / 4) return {DataType::int64, {}};
    }
    longest = std::max(longest, rows.size());
  }
  Integers table;
  for (Integers& rows : lists) {
    rows.resize(longest, -1);
    table.insert(table.end(), rows.begin(), rows.end());
  }
  return ir::tensor_of(table, DataType::int64, {std::ssize(lists), static_cast<int64_t>(longest)});
}

std::vector<std::vector<KSpan>> k_spans_of(const Tensor& outliers, int64_t row_words) {
  const int64_t longest = outliers.shape()[1];
  std::vector<std::vector<KSpan>> lists(longest == 0 ? 1 : outliers.shape()[0], {{0, row_words}});
  for (size_t at = 0; at < outliers.size(); ++at) {
    const int64_t row = outliers.values<int64_t>()[at];
    if (row >= 0) lists[at / longest].push_back({row, 1});
  }
  return lists;
}

Word add_quad(Word quad, Word sum) {
  const auto [a, b, c, d] = std::bit_cast<Quad>(quad);
  return static_cast<Word>(int64_t{sum} + a + b + c + d);
}

/// Writes one panel, and its columns' part of the lists. Their sums wrap, as the kernel's do.
struct Packer {
  Matrices matrices;
  IntegerPanels panels;
  bool moves_excess;
  PanelLayout layout = panels.layout();
  Encoding encoding = panels.multiplier().encoding;

  void pack(const std::uint8_t* source, const std::uint8_t* zero_points, Range columns,
            std::span<const KSpan> k_spans, Word* target) const {
    Word* sums = target + layout.size();
    Word* zeros = sums + layout.padded_columns();
    for (int64_t column = columns.first; column < columns.end; ++column) {
      zeros[column] = matrices.as_int8(zero_points[column]);
      sums[column] = static_cast<Word>(-zeros[column] * matrices.k_size());
    }
    int64_t place = 0;
    for (const KSpan& k_span : k_spans) {
      for (int64_t row = k_span.offset; row < k_span.offset + k_span.length; ++row, ++place) {
        Word* word = target + layout.extent(columns.first, {place, place}).first;
        if (encoding != Encoding::centered && !moves_excess && 4 * row + 4 <= matrices.k_size()) {
          matrices.read_quads(source, row, columns, word);
          std::transform(word, word + columns.size(), sums + columns.first, sums + columns.first,
                         add_quad);
          continue;
        }
        for (int64_t column = columns.first; column < columns.end; ++column) {
          *word++ = encoding == Encoding::centered
                        ? pair(source, row, column, static_cast<std::int8_t>(zeros[column]))
                        : quad(source, row, column, place != row, sums[column]);
        }
      }
    }
    if (panels.multiplier().pairs_rows) interleave_rows(columns, target);
  }

  void interleave_rows(Range columns, Word* matrix) const {
    std::array<Word, kMaxLanes> first = {};
    for (int64_t row = 0; row + 1 < layout.k_size(); row += 2) {
      const Range extent = layout.extent(columns.first, {row, row + 1});
      Word* words = matrix + extent.first;
      std::copy_n(words, extent.size(), first.begin());
      for (int64_t column = 0; column < extent.size(); ++column) {
        words[2 * column] = first.at(column);
        words[2 * column + 1] = words[extent.size() + column];
      }
    }
  }

  Word pair(const std::uint8_t* source, int64_t row, int64_t column, std::int8_t zero) const {
    const auto [first, second] = matrices.read<2>(source, row, column, zero);
    return std::bit_cast<Word>(std::array{static_cast<std::int16_t>(first - zero),
                                          static_cast<std::int16_t>(second - zero)});
  }

  Word quad(const std::uint8_t* source, int64_t row, int64_t column, bool is_further,
            Word& sum) const {
    Quad weights = matrices.read<4>(source, row, column);
    const Quad excess = moves_excess ? excess_of(weights) : Quad{};
    if (is_further) return std::bit_cast<Word>(excess);
    sum = add_quad(std::bit_cast<Word>(weights), sum);
    return std::bit_cast<Word>(weights) ^ std::bit_cast<Word>(excess);
  }

  /// The inverse of `pack`.
  void unpack(const Word* packed, Range columns, std::span<const KSpan> k_spans,
              std::uint8_t* matrix) const {
    const Word* zeros = packed + layout.size() + layout.padded_columns();
    int64_t place = 0;
    for (const KSpan& k_span : k_spans) {
      for (int64_t row = k_span.offset; row < k_span.offset + k_span.length; ++row, ++place) {
        const bool is_paired = panels.multiplier().pairs_rows && (place | 1) < layout.k_size();
        const int64_t step = is_paired ? 2 : 1;
        const int64_t start = place - place % step;
        const Word* word =
            packed + layout.extent(columns.first, {start, start}).first + place % step;
        for (int64_t column = columns.first; column < columns.end; ++column, word += step) {
          if (encoding == Encoding::centered) {
            matrices.write(uncentered(*word, zeros[column]), matrix, row, column);
            continue;
          }
          // A further row holds what was taken out of a quad that has been written already.
          const Quad rest = place == row ? Quad{} : matrices.read<4>(matrix, row, column);
          matrices.write(std::bit_cast<Quad>(*word ^ std::bit_cast<Word>(rest)), matrix, row,
                         column);
        }
      }
    }
  }

  static std::array<std::int8_t, 2> uncentered(Word word, Word zero) {
    const auto [first, second] = std::bit_cast<std::array<std::int16_t, 2>>(word);
    return {static_cast<std::int8_t>(first + zero), static_cast<std::int8_t>(second + zero)};
  }
};

/// `sources` are the weights and their zero points. Each item is a panel.
LoopBody packing_body(const PerShape<Packer>& packers, std::span<const Address> sources,
                      bool shares_zero_points, Address target) {
  return [=, weights = sources[0], zeros = sources[1]](const Frame& frame, Range items) {
    const Packer& packer = frame[packers];
    const PanelLayout& layout = packer.layout;
    for_each_run(items, layout.count(), [&](int64_t matrix, Range run) {
      for (int64_t panel = run.first; panel < run.end; ++panel) {
        packer.pack(
            frame.at<std::uint8_t>(weights, packer.matrices.offset(matrix)),
            frame.at<std::uint8_t>(zeros, shares_zero_points ? 0 : matrix * layout.columns()),
            columns_of(layout, panel), packer.panels.k_spans(matrix, panel),
            frame.at<Word>(target, matrix * packer.panels.matrix_words()));
      }
    });
  };
}

LoopBody unpacking_body(const PerShape<Packer>& packers, Address packed, Address weights) {
  return [=](const Frame& frame, Range items) {
    const Packer& packer = frame[packers];
    for_each_run(items, packer.layout.count(), [&](int64_t matrix, Range run) {
      for (int64_t panel = run.first; panel < run.end; ++panel) {
        packer.unpack(frame.at<Word>(packed, matrix * packer.panels.matrix_words()),
                      columns_of(packer.layout, panel), packer.panels.k_spans(matrix, panel),
                      frame.at<std::uint8_t>(weights, packer.matrices.offset(matrix)));
      }
    });
  };
}

/// Nothing unless the kernel for small weights suits them.
std::optional<Tensor> outliers_of_small_weights(Builder& builder, const Access& weights) {
  const IntegerMultiplier* multiplier = builder.kernels().integers->for_small_weights;
  if (multiplier == nullptr || !builder.is_constant(weights)) return std::nullopt;
  const Matrices matrices(weights.view.shape, weights.view.strides, builder.dtype(weights));
  const IntegerPanels plain(builder.kernels(), *multiplier, matrices.k_size(), matrices.columns(),
                            nullptr);
  const Tensor& outliers = builder.derived(weights, "outliers", [&](const void* data) {
    return find_outliers(matrices, plain.layout(), data);
  });
  return outliers.shape().empty() ? std::nullopt : std::optional(outliers);
}

/// Whether the zero points are known to be zero once the weights are int8.
bool is_symmetric(Builder& builder, const Access& zero_points) {
  const ir::ConstantPointer& constant = builder.graph().values[zero_points.value].constant;
  if (!constant) return false;
  const Tensor tensor = constant->load();
  const std::span bytes(static_cast<const std::uint8_t*>(tensor.data()), tensor.size());
  return std::ranges::all_of(bytes, [&](auto byte) { return as_int8(byte, tensor.dtype()) == 0; });
}

}  // namespace

IntegerRhs pack_integer_rhs(Builder& builder, const Access& weights, const Access& zero_points) {
  const Kernels& kernels = builder.kernels();
  const std::optional<Tensor> outliers = outliers_of_small_weights(builder, weights);
  const IntegerMultiplier& multiplier =
      outliers ? *kernels.integers->for_small_weights : kernels.integers->multiplier;
  const auto lay_out = [&kernels, &multiplier, outliers](int64_t k_size, int64_t columns) {
    return IntegerPanels(kernels, multiplier, k_size, columns, outliers ? &*outliers : nullptr);
  };
  const auto make_packer = [=, dtype = builder.dtype(weights)](const Integers& shape,
                                                               const Integers& strides) {
    return Packer{
        {shape, strides, dtype}, lay_out(shape.end()[-2], shape.back()), outliers.has_value()};
  };
  const ShapeFunction<Packer> packer(make_packer, weights.view.shape, weights.view.strides);
  const Size items =
      packer.size_of([](const Packer& one) { return one.matrices.count() * one.layout.count(); });
  const Size words = packer.size_of(
      [](const Packer& one) { return one.matrices.count() * one.panels.matrix_words(); });
  const PerShape<Packer> packers = builder.per_shape(packer);

  const bool shares_zero_points = zero_points.view.shape[0] == weights.view.shape.back();
  const auto loops = [&](std::span<const Address> sources, Address target) {
    constexpr int64_t kCyclesPerWord = 8;
    return ParallelLoops{{items, words * kCyclesPerWord,
                          packing_body(packers, sources, shares_zero_points, target)}};
  };
  const auto unpacking_loops = [=](Address packed, Address source) {
    return ParallelLoops{{.items = items, .compute = unpacking_body(packers, packed, source)}};
  };
  return {lay_out,
          builder.packed({weights, zero_points}, {"integer panels", words, loops, unpacking_loops}),
          multiplier.encoding != Encoding::centered && !is_symmetric(builder, zero_points)};
}

IntegerPanels::IntegerPanels(const Kernels& kernels, const IntegerMultiplier& multiplier,
                             int64_t k_size, int64_t columns, const Tensor* outliers)
    : multiplier_(&multiplier),
      row_words_(ceil_divide(k_size, elements_per_word(multiplier.encoding))),
      layout_(kernels, row_words_ + (outliers != nullptr ? outliers->shape()[1] : 0), columns,
              multiplier.tile_rows),
      k_spans_(outliers != nullptr ? k_spans_of(*outliers, row_words_)
                                   : std::vector<std::vector<KSpan>>{{{0, row_words_}}}) {}

Correction IntegerPanels::correction(const Word* matrix, int64_t column) const {
  const Word* sums = matrix + layout_.size() + column;
  return {.column_sums = sums, .rhs_zeros = sums + layout_.padded_columns()};
}

}  // namespace treadle::cpu
