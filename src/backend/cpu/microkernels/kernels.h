// What the vector kernels take, and the table of them that each instruction set fills.
//
// Kernels know pointers and sizes. They neither allocate nor start threads, and touch no byte
// outside the elements that they are given. All strides count elements.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>

#include "ir/constant.h"
#include "ir/primitives.h"

namespace treadle::cpu {

/// The floats in the widest vector of any instruction set.
inline constexpr int64_t kMaxLanes = 16;

/// So many sums hide the latency of a multiply-add. One row of one panel has too few.
inline constexpr int kRowVectors = 8;

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// The epilogue that a microkernel applies while the results are in registers, in this order.
struct Finish {
  const float* bias = nullptr;    ///< One for each column, if not null.
  const float* addend = nullptr;  ///< A matrix, if not null. It may be the output itself.
  int64_t addend_stride = 0;
  float low = -kInfinity;
  float high = kInfinity;
};

/// A contiguous range along K, in each row of the lhs.
struct KSpan {
  int64_t offset;
  int64_t length;
};

/// Rows of the lhs times one panel of the rhs. A row is made of spans, so that it can be a
/// convolution's window just as it lies in the image.
template <typename Element, typename Destination>
struct BasicPanelGemm {
  const Element* lhs;
  std::span<const int64_t> row_offsets;
  std::span<const KSpan> k_spans;
  int64_t k_size;  ///< About the spans' total length.

  const Element* panel;  ///< [K, columns rounded up to whole vectors]
  int64_t columns;
  std::span<const Element> upcoming;  ///< To be prefetched meanwhile.

  Destination destination;
};

struct FloatDestination {
  float* output;
  int64_t stride;
  Finish finish;
};

using PanelGemm = BasicPanelGemm<float, FloatDestination>;

/// Neighbouring taps of a window, along the last spatial axis.
struct TapRun {
  int64_t row_offset;     ///< Where the row of the input that they read starts.
  int64_t first_pixel;    ///< What the first tap reads for the first output. May be in the padding.
  int64_t weight_offset;  ///< Where their weights, [taps, channels], start.
};

/// Consecutive rows of output pixels of a window operator that keeps its channels apart.
struct RowGeometry {
  std::span<const TapRun> runs;
  int64_t input_width;
  int64_t output_width;
  int64_t stride;
  int64_t channels;
  int64_t row_step = 0;  ///< How much further on in the input the runs of each next row are.
  int64_t count = 1;
};

template <typename Element, typename Weight, typename Ends>
struct BasicWindowRows : RowGeometry {
  const Element* input;
  const Weight* weights;  ///< Null for a pool.
  Ends ends;
};

using WindowRows = BasicWindowRows<float, float, FloatDestination>;

/// A window of two equal sizes without dilation, and its stride along a row. All zero for others.
struct SquareWindow {
  int64_t size = 0;
  int64_t stride = 0;
};

template <typename Row>
struct BasicWindowKernel {
  void (*compute)(const Row&);
  int64_t run_length;  ///< The taps in each TapRun.
};

using WindowKernel = BasicWindowKernel<WindowRows>;

/// A tile of 2x2, 4x4 or 6x6 uses the points 0, infinity, and half as many of these as its side,
/// with either sign. All are exact in few bits. For 4x4 they round far less than the usual 1 and 2.
constexpr std::array<float, 3> winograd_points(int64_t tile_size) {
  if (tile_size == 2) return {1};
  if (tile_size == 4) return {0.625, 1.5};
  return {0.5, 1, 2};
}

/// One tile of an image [height, width, channels], to be evaluated at Winograd's points.
struct WinogradInput {
  const float* image;
  int64_t height;
  int64_t width;
  int64_t channels;
  int64_t top;  ///< Of the pixels that the tile reads. Those outside the image are zero.
  int64_t left;
  int64_t output_rows;  ///< Of the tile's results, that lie inside the output.
  int64_t output_columns;
  float* points;
  int64_t point_stride;
};

/// One tile of an image that is `width` wide, to be interpolated from the points.
struct WinogradOutput {
  const float* points;
  int64_t point_stride;
  int64_t channels;
  int64_t width;
  int64_t rows;  ///< Of the tile, that lie inside the image.
  int64_t columns;
  FloatDestination destination;
};

struct WinogradKernels {
  /// Whether the tile's rounding errors stay as small as those of the direct method; see
  /// winograd.h.
  bool (*is_well_scaled)(const WinogradInput&);
  void (*input)(const WinogradInput&);
  void (*output)(const WinogradOutput&);
};

/// A matrix that an elementwise function reads.
struct MapArgument {
  const float* data;
  int64_t stride;
  int64_t column_mask;  ///< And-ed with each column. Zero reads the same kRepeats floats always.
};

inline constexpr int64_t kRepeats = 4 * kMaxLanes;

inline constexpr int64_t kEveryColumn = -1;

struct Map {
  std::array<MapArgument, 3> arguments;
  float* output;
  int64_t output_stride;
  int64_t rows;
  int64_t columns;
};

using MapKernel = void (*)(const Map&);

/// Functions of a, b and c that models write as several nodes, and one microkernel computes.
enum class Idiom : std::uint8_t {
  hard_swish,
  leaky,  ///< a, or a * b where a is negative.
  gelu,
  twice_gelu,    ///< What is left once the half has moved into the next product.
  sigmoid_gate,  ///< sigmoid(a) * b
  clamp,         ///< Neither bound is NaN.
  multiply_add,
  subtract_multiply,
  round_add,
  square,
};

struct MatrixStrides {
  int64_t row;
  int64_t column;
};

struct MatrixCopy {
  const void* source;
  MatrixStrides source_strides;
  void* target;
  MatrixStrides target_strides;
  int64_t rows;
  int64_t columns;
};

using CopyKernel = void (*)(const MatrixCopy&);

/// The lines along the middle axis of an input [outer, size, inner], for the first `count` of
/// inner.
struct AxisLines {
  const float* input;
  float* output;
  AxisSplit shape;
  int64_t count;
};

/// The first largest or smallest element of each such line, and its position. NaN is the largest.
/// Either `outer` or `inner` is 1.
template <typename T>
struct Extremes {
  const T* input;
  T* values;
  int64_t* positions;
  AxisSplit shape;
  int64_t count;
  bool largest;
};

template <typename T>
struct BoxFields {
  T top, left, bottom, right, area;
};
using Box = BoxFields<float>;
/// An array for each field.
using BoxList = BoxFields<float*>;

/// Rows of a product of dense matrices.
struct DoubleGemm {
  const double* lhs;
  const double* rhs;
  double* output;
  int64_t rows;
  int64_t columns;
  int64_t k_size;
};

/// Row i of the output is the sum of weights[i][tap] times the input's row indices[i][tap].
struct Blend {
  const float* input;
  const std::int32_t* indices;
  const float* weights;
  int64_t taps;
  float* output;
  int64_t rows;
  int64_t length;
};

/// Scores that a product has just given, and what turns them into those of a softmax.
struct ScoreRule {
  float scale;
  float softcap;
};

/// The running softmax of some queries, over the keys so far. Each list has one entry for each.
struct RunningSoftmax {
  float* maxima;
  float* totals;
  float* sums;  ///< Of the values, weighted by the exponentials.
  int64_t value_size;
};

/// The next keys' scores, [keys, queries], which become their exponentials. The queries are whole
/// vectors, and the sums are [value_size, queries].
struct ScoreTile {
  float* scores;
  const float* bias;  ///< Laid out alike, or null.
  int64_t keys;
  int64_t queries;
  ScoreRule rule;

  /// A query sees a key if the key's index less its own lies within these, both included.
  int64_t least_distance;
  int64_t greatest_distance;
};

/// Rows of floats that lie `stride` apart.
struct FloatRows {
  const float* data;
  int64_t stride;
};

inline constexpr int64_t kMaxSpanKeys = 128;

/// A few queries, and some keys and values that all of them see. The sums are [queries,
/// value_size].
struct KeySpan {
  FloatRows queries;
  FloatRows keys;
  FloatRows values;
  FloatRows bias;  ///< A row for each query, or null.
  int64_t query_count;
  int64_t key_count;  ///< At most kMaxSpanKeys.
  int64_t head_size;
  ScoreRule rule;
};

/// Weights in one of the formats of ir::NarrowMatrix, for as many columns as the widest panel has.
/// Each row of the lists has one entry for each column.
struct NarrowPanel {
  const void* codes;     ///< A row for each word along K; or for 16-bit floats, for each element.
  const float* scales;   ///< A row for each block.
  const float* offsets;  ///< Likewise, or null.
  int64_t block_size;
  int64_t k_size;
  int64_t columns;  ///< Those that are wanted.
};

struct NarrowKernels {
  /// Writes `count` of K, from `first` on, as a panel for `multiply`. `first` starts a word.
  void (*unpack)(const NarrowPanel&, int64_t first, int64_t count, float* panel);

  void (*multiply_row)(const NarrowPanel&, const float* row, const FloatDestination&);
};

struct HalfKernels;
struct IntegerKernels;

struct Kernels {
  int64_t lanes;
  int64_t max_panel_vectors;

  /// How many rows `multiply` takes at a time, from a panel of so many vectors.
  int (*tile_rows)(int vectors);
  void (*multiply)(const PanelGemm&);

  /// The same, to the bit, for one row and several panels of the greatest width, which together
  /// have kRowVectors. `panel_stride` is the distance between them.
  void (*multiply_row)(const PanelGemm&, int64_t panel_stride);

  /// The same for a panel that is one column, not rounded up. Its lanes run along K.
  void (*multiply_column)(const PanelGemm&);
  WinogradKernels (*winograd)(int64_t tile_size);

  WindowKernel (*depthwise)(SquareWindow);
  WindowKernel (*pool)(ir::Reduction, SquareWindow);

  /// Null for a function without a vector form. Booleans are the floats 0 and 1.
  MapKernel (*map)(ir::ScalarOp);
  MapKernel (*idiom)(Idiom);
  CopyKernel (*copy)(size_t element_bytes);

  void (*reduce)(const AxisLines&, ir::Reduction);
  void (*running_sums)(const AxisLines&);
  void (*softmax)(const AxisLines&, bool logarithm);
  void (*normalize)(const AxisLines&, float epsilon, bool centered);
  void (*blend)(const Blend&);
  void (*extremes)(const Extremes<float>&);
  /// Whether its intersection over union with any of the list's first `count` exceeds `overlap`.
  bool (*is_hidden)(const Box&, const BoxList&, int64_t count, float overlap);
  void (*multiply_doubles)(const DoubleGemm&);

  /// Takes the tile's keys into the softmax, and rescales the sums, to which a product adds next.
  void (*advance_softmax)(const ScoreTile&, const RunningSoftmax&);

  /// Starts a softmax with these keys.
  void (*attend)(const KeySpan&, const RunningSoftmax&);

  NarrowKernels (*narrow)(ir::NarrowMatrix::Format);
  /// For dense rows.
  CopyKernel widen_halves;
  CopyKernel round_to_halves;

  const IntegerKernels* integers = nullptr;
  const HalfKernels* halves = nullptr;  ///< Null unless the processor has half arithmetic.
};

}  // namespace treadle::cpu
