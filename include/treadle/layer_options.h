// The options of the Builder's layers. Later releases only ever append fields and values.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "treadle/operand.h"

namespace treadle {

/// A list of axes. Here and in every single axis, a negative number counts from the end.
using Axes = std::vector<std::int64_t>;

/// Where the channels are in a tensor that has a batch, channels and spatial axes.
enum class Layout {
  channels_last,   ///< NHWC, NDHWC
  channels_first,  ///< NCHW, NCDHW
};

/// Each list has an entry for each spatial axis, outermost first, or is empty for the default.
struct ConvolutionOptions {
  Shape strides = {};
  Shape dilations = {};
  Shape pad_before = {};
  Shape pad_after = {};
  bool pad_same = false;  ///< In place of pads: those that only the strides change the size with.
  std::int64_t groups = 1;
  Layout layout = Layout::channels_last;
};

/// The lists are as in ConvolutionOptions. A window that covers only padding gives zero.
struct PoolOptions {
  Shape strides = {};
  Shape pad_before = {};
  Shape pad_after = {};
  bool pad_same = false;
  bool ceil_mode = false;      ///< Whether a last window that only partly fits counts too.
  bool count_padding = false;  ///< Whether a mean takes the padding as zeros, or leaves it out.
  Layout layout = Layout::channels_last;
};

enum class ResizeMode { linear, nearest };

/// How the output's pixels are laid over the input's.
enum class ResizeGrid {
  half_pixel,     ///< The outer edges meet.
  align_corners,  ///< The centres of the first pixels meet, and those of the last.
  asymmetric,     ///< Output pixel i lies at input pixel i * input size / output size.
};

struct ResizeOptions {
  ResizeMode mode = ResizeMode::linear;
  ResizeGrid grid = ResizeGrid::half_pixel;
  Layout layout = Layout::channels_last;
};

/// For a layer that computes (x - mean) / sqrt(variance + epsilon) * scale + bias.
struct NormalizationOptions {
  Operand scale = {};  ///< One number, or one for each channel. So is the bias.
  Operand bias = {};
  double epsilon = 1e-5;
  Layout layout = Layout::channels_last;
};

/// For x / (bias + alpha * sum of the squares within the radius) ^ beta.
struct LocalResponseOptions {
  std::int64_t radius = 2;
  double bias = 1;
  double alpha = 1;
  double beta = 0.5;
  bool within_channel = false;  ///< Sum along the spatial axes, and not across the channels.
  Layout layout = Layout::channels_last;
};

struct ReduceOptions {
  Axes axes = {};          ///< Left empty, all of them.
  bool keep_axes = false;  ///< Whether the reduced axes stay, with size 1.
};

struct MatmulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
};

/// What comes before `a b c`, with two entries of padding.
enum class PadMode {
  constant,   ///< value value
  reflect,    ///< c b
  symmetric,  ///< b a
};

struct PadOptions {
  PadMode mode = PadMode::constant;
  double value = 0;  ///< A real number, even where the operand is quantised.
};

/// Python's start:end:step. A bound may count from the end, and one that is left out is open.
struct SliceRange {
  std::optional<std::int64_t> start = {};
  std::optional<std::int64_t> end = {};
  std::int64_t step = 1;
};

/// The border of the spatial axes: added by space_to_batch, and cut off by batch_to_space.
struct BlockOptions {
  Shape before = {};
  Shape after = {};
  Layout layout = Layout::channels_last;
};

/// How an update is combined with the entry that it meets.
enum class ScatterMode { replace, add, subtract, multiply, minimum, maximum };

/// The weights of one of an LSTM's gates. The last three may be left out.
struct LstmGate {
  Operand input_weights = {};      ///< [cells, features]
  Operand recurrent_weights = {};  ///< [cells, units]
  Operand bias = {};               ///< [cells]
  Operand peephole = {};           ///< [cells]. The cell gate has none.
  Operand norm_scale = {};         ///< [cells]. With it, the sum is normalised before the bias.
};

struct LstmWeights {
  LstmGate input = {};  ///< Left out, it is one minus the forget gate (CIFG).
  LstmGate forget = {};
  LstmGate cell = {};
  LstmGate output = {};
  Operand projection = {};  ///< [units, cells]. Without it, there are as many units as cells.
  Operand projection_bias = {};
};

struct LstmState {
  Operand output = {};  ///< [batch, units]
  Operand cell = {};    ///< [batch, cells]
};

enum class LstmActivation { tanh, sigmoid, relu, relu6, none };

struct LstmOptions {
  LstmActivation activation = LstmActivation::tanh;  ///< Of the cell gate and the cell's output.
  double cell_clip = 0;                              ///< A bound on the size, or 0 for none.
  double projection_clip = 0;
  bool time_major = false;  ///< Whether a sequence is [steps, batch, ...] or [batch, steps, ...].

  /// If given, what goes into the projection is rounded to these int8 steps.
  std::optional<Quantization> hidden = {};
};

struct LstmResult {
  Operand outputs;  ///< Of each step, laid out as the input is.
  LstmState state;  ///< After the last step.
};

struct DetectionOptions {
  std::int64_t classes = 1;  ///< The last so many scores count; any before them are background.
  std::int64_t max_detections = 10;
  std::int64_t classes_per_detection = 1;   ///< For fast suppression.
  std::int64_t detections_per_class = 100;  ///< For regular suppression.
  bool regular_suppression = false;  ///< Suppress within each class, and not by each best score.
  double score_threshold = 0;
  double overlap_threshold = 0.5;  ///< Of the intersection over the union.

  /// What a box's encoding is divided by.
  double y_scale = 10;
  double x_scale = 10;
  double height_scale = 5;
  double width_scale = 5;
};

/// All are float32, with the best first, and zeros in the places that are left over.
struct Detections {
  Operand boxes;    ///< [1, places, 4]: top, left, bottom, right.
  Operand classes;  ///< [1, places]
  Operand scores;   ///< [1, places]
  Operand count;    ///< [1]
};

}  // namespace treadle
