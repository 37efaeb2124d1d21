// Making a model in code, layer by layer.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "treadle/layer_options.h"
#include "treadle/model.h"
#include "treadle/operand.h"
#include "treadle/tensor.h"

namespace treadle {

/// Builds a Model. Each layer is a function that takes operands and gives new ones.
///
/// Layers compute with the real numbers that a quantised operand stands for, and give float32. So a
/// quantised layer is that layer followed by `quantize`. Layers that only move elements keep their
/// operands' quantisation, if that is one and the same scale and zero point.
///
/// A call whose arguments do not fit throws an Error and adds nothing. What depends on a free axis
/// is checked when the model runs. A Builder is for one thread at a time.
class TREADLE_API Builder {
 public:
  Builder();
  Builder(Builder&& other) noexcept;
  Builder& operator=(Builder&& other) noexcept;
  ~Builder();

  // The model's ends.

  /// Adds an input of the model. An axis of size -1 is free.
  Operand input(const std::string& name, DataType dtype, const Shape& shape,
                const std::optional<Quantization>& quantization = {});

  /// The tensor is copied.
  Operand constant(const Tensor& tensor, const std::optional<Quantization>& quantization = {});

  /// A constant that holds `value` everywhere. With an empty shape, it is a scalar.
  Operand fill(DataType dtype, const Shape& shape, double value);

  /// Adds an output of the model.
  void output(const std::string& name, const Operand& x);

  /// The model as it is so far.
  Model finish() const;

  // Types.

  /// From floats to integers, it rounds towards zero and saturates.
  Operand cast(const Operand& x, DataType dtype);

  /// Rounds to the nearest step, ties to even, and saturates.
  Operand quantize(const Operand& x, DataType dtype, const Quantization& quantization);
  Operand dequantize(const Operand& x);

  // Functions of each element.

  Operand abs(const Operand& x);
  Operand ceil(const Operand& x);
  Operand clamp(const Operand& x, double low, double high);
  Operand elu(const Operand& x, double alpha = 1);
  Operand exp(const Operand& x);
  Operand floor(const Operand& x);
  Operand gelu(const Operand& x);
  Operand hard_swish(const Operand& x);
  Operand leaky_relu(const Operand& x, double slope);
  Operand linear(const Operand& x, double scale, double offset);  ///< scale * x + offset
  Operand log(const Operand& x);
  Operand logical_not(const Operand& x);
  Operand negate(const Operand& x);
  Operand relu(const Operand& x);
  Operand rsqrt(const Operand& x);
  Operand scaled_tanh(const Operand& x, double a, double b);  ///< a * tanh(b * x)
  Operand sigmoid(const Operand& x);
  Operand sin(const Operand& x);
  Operand softplus(const Operand& x);
  Operand sqrt(const Operand& x);
  Operand square(const Operand& x);
  Operand tanh(const Operand& x);

  // Functions of two operands of one type, which broadcast as in NumPy.

  Operand add(const Operand& a, const Operand& b);
  Operand divide(const Operand& a, const Operand& b);  ///< Integers round towards zero.
  Operand floor_divide(const Operand& a, const Operand& b);
  Operand maximum(const Operand& a, const Operand& b);
  Operand minimum(const Operand& a, const Operand& b);
  Operand multiply(const Operand& a, const Operand& b);
  Operand power(const Operand& a, const Operand& b);
  Operand prelu(const Operand& x, const Operand& slope);
  Operand squared_difference(const Operand& a, const Operand& b);
  Operand subtract(const Operand& a, const Operand& b);

  // The same, with boolean results.

  Operand equal(const Operand& a, const Operand& b);
  Operand greater(const Operand& a, const Operand& b);
  Operand greater_equal(const Operand& a, const Operand& b);
  Operand less(const Operand& a, const Operand& b);
  Operand less_equal(const Operand& a, const Operand& b);
  Operand logical_and(const Operand& a, const Operand& b);
  Operand logical_or(const Operand& a, const Operand& b);
  Operand not_equal(const Operand& a, const Operand& b);

  // Products. A bias has one entry for each output channel. If it is int32 and not quantised
  // itself, it counts in steps of the input's scale times the weights'.

  /// Over one to three spatial axes. The weights have the layout of x, with filters for its batch:
  /// [filters, window..., channels / groups] or [filters, channels / groups, window...].
  Operand convolution(const Operand& x, const Operand& weights, const Operand& bias = {},
                      const ConvolutionOptions& options = {});

  /// In either layout, the weights are [1, window..., channels * multiplier].
  Operand depthwise_convolution(const Operand& x, const Operand& weights, const Operand& bias = {},
                                const ConvolutionOptions& options = {});

  /// The weights are as for `convolution`, and the pads are cut off the result. If its spatial
  /// `sizes` are given, they decide where it ends.
  Operand transposed_convolution(const Operand& x, const Operand& weights, const Operand& bias = {},
                                 const ConvolutionOptions& options = {}, const Shape& sizes = {});

  /// x is [..., inputs], and the weights are [outputs, inputs].
  Operand fully_connected(const Operand& x, const Operand& weights, const Operand& bias = {});

  /// Multiplies the matrices in the last two axes. The axes before those broadcast.
  Operand matmul(const Operand& a, const Operand& b, const MatmulOptions& options = {});

  // Pictures and volumes. `window`, `sizes` and `block` have an entry for each spatial axis.

  Operand average_pool(const Operand& x, const Shape& window, const PoolOptions& options = {});
  Operand l2_pool(const Operand& x, const Shape& window, const PoolOptions& options = {});
  Operand max_pool(const Operand& x, const Shape& window, const PoolOptions& options = {});
  Operand resize(const Operand& x, const Shape& sizes, const ResizeOptions& options = {});

  // Normalisations.

  Operand batch_normalization(const Operand& x, const Operand& mean, const Operand& variance,
                              const NormalizationOptions& options = {});

  /// By the mean and variance of each channel of each entry of the batch.
  Operand instance_normalization(const Operand& x, const NormalizationOptions& options = {});

  /// x / sqrt(max(sum of squares, epsilon))
  Operand l2_normalization(const Operand& x, std::int64_t axis = -1, double epsilon = 1e-12);
  Operand local_response_normalization(const Operand& x, const LocalResponseOptions& options = {});

  /// Of beta * x.
  Operand softmax(const Operand& x, std::int64_t axis = -1, double beta = 1);
  Operand log_softmax(const Operand& x, std::int64_t axis = -1, double beta = 1);

  // Reductions.

  Operand reduce_max(const Operand& x, const ReduceOptions& options = {});
  Operand reduce_mean(const Operand& x, const ReduceOptions& options = {});
  Operand reduce_min(const Operand& x, const ReduceOptions& options = {});
  Operand reduce_product(const Operand& x, const ReduceOptions& options = {});
  Operand reduce_sum(const Operand& x, const ReduceOptions& options = {});

  /// The int32 index of the first extreme entry along an axis, which is removed.
  Operand arg_max(const Operand& x, std::int64_t axis = -1);
  Operand arg_min(const Operand& x, std::int64_t axis = -1);

  // Layers that only move elements.

  Operand broadcast_to(const Operand& x, const Shape& shape);

  /// Reads the axis as [groups, rest], and transposes that.
  Operand channel_shuffle(const Operand& x, std::int64_t groups, std::int64_t axis = -1);
  Operand concat(const Operands& parts, std::int64_t axis);
  Operand pad(const Operand& x, const Shape& before, const Shape& after,
              const PadOptions& options = {});

  /// One size may be -1, for whatever keeps the number of elements.
  Operand reshape(const Operand& x, const Shape& shape);
  Operand reverse(const Operand& x, const Axes& axes);

  /// A size of -1 reaches to the end of its axis.
  Operand slice(const Operand& x, const Shape& starts, const Shape& sizes);
  Operands split(const Operand& x, const Shape& sizes, std::int64_t axis);

  /// Joins the parts along a new axis.
  Operand stack(const Operands& parts, std::int64_t axis);

  /// The ranges are for the first axes; any further axes stay whole.
  Operand strided_slice(const Operand& x, const std::vector<SliceRange>& ranges);
  Operand tile(const Operand& x, const Shape& repeats);

  /// Axis i of the result is axis `sources[i]` of x. These two also keep scales for each entry.
  Operand transpose(const Operand& x, const Axes& sources);

  /// Axis i of x becomes axis `destinations[i]` of the result.
  Operand permute(const Operand& x, const Axes& destinations);

  /// Among the deep tensor's channels, the position in the block varies slowest.
  Operand depth_to_space(const Operand& x, std::int64_t block,
                         Layout layout = Layout::channels_last);
  Operand space_to_depth(const Operand& x, std::int64_t block,
                         Layout layout = Layout::channels_last);
  Operand batch_to_space(const Operand& x, const Shape& block, const BlockOptions& options = {});
  Operand space_to_batch(const Operand& x, const Shape& block, const BlockOptions& options = {});

  // Indices are int32 or int64, and may count from the end. One that is out of range fails the run.

  /// The axis is replaced by the axes of `indices`.
  Operand gather(const Operand& x, const Operand& indices, std::int64_t axis = 0);

  /// The last axis of `indices` holds coordinates along the first axes of x.
  Operand gather_nd(const Operand& x, const Operand& indices);

  /// x, with the updates applied in order where gather_nd would read.
  Operand scatter_nd(const Operand& x, const Operand& indices, const Operand& updates,
                     ScatterMode mode = ScatterMode::replace);

  /// An int32 scalar, and an int32 list.
  Operand rank_of(const Operand& x);
  Operand shape_of(const Operand& x);

  // Larger layers.

  /// One step on x [batch, features], or a sequence of steps if x has three axes.
  ///
  /// The results have the type and quantisation of the state, which is rounded at each step. So
  /// this is also the int8 cell (QLSTM) and the uint8 cell with int16 state. An int32 bias that is
  /// not quantised counts as a product's does, or in steps of its norm_scale's scale / 1024.
  LstmResult lstm(const Operand& x, const LstmState& state, const LstmWeights& weights,
                  const LstmOptions& options = {});

  /// The end of an SSD detector: decodes `boxes` [1, n, 4] against `anchors` [n, 4], which are both
  /// y, x, height and width, and keeps the best by `scores` [1, n, classes].
  Detections detection_post_process(const Operand& boxes, const Operand& scores,
                                    const Operand& anchors, const DetectionOptions& options);

  // Control flow. Each function is called once, here, to add its layers to this Builder. It may use
  // operands from outside, but those that it makes leave it only by being returned. A condition is
  // one boolean.

  /// The results of one of two branches, which must agree in their types.
  Operands if_else(const Operand& condition, const std::function<Operands()>& if_true,
                   const std::function<Operands()>& if_false);

  /// Replaces the state by `body(state)` for as long as `condition(state)` holds, and gives the
  /// last. The body must keep the state's types and shapes.
  Operands while_loop(const Operands& state,
                      const std::function<Operand(const Operands&)>& condition,
                      const std::function<Operands(const Operands&)>& body);

 private:
  friend class building::Draft;

  TREADLE_HIDDEN building::Draft& draft() const;

  std::unique_ptr<building::Draft> draft_;
};

}  // namespace treadle
