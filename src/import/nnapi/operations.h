// The tables of NNAPI's operations. NNAPI has no attributes: parameters are inputs like any other.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "import/encoding.h"
#include "ir/ops/nn/recurrent.h"
#include "treadle/layer_options.h"

namespace treadle::nnapi {

using ir::Results;
using ir::Value;
using ir::Values;

/// An operation's inputs, and how they and its outputs are stored.
struct Call : ir::Arguments {
  std::span<const Encoding> inputs;
  std::span<const Encoding> outputs;

  /// The parameter at that position.
  int64_t integer(size_t index) const;
  double real(size_t index) const;

  /// The same, of one that may be left out.
  int64_t integer_or(size_t index, int64_t otherwise) const;
  bool flag(size_t index) const { return integer_or(index, 0) != 0; }
  Layout layout(size_t index) const {
    return flag(index) ? Layout::channels_first : Layout::channels_last;
  }

  /// Applies the FuseCode at that position.
  Value fuse(size_t index, const Value& x) const;

  /// The same for a recurrent layer, which has two more codes.
  ir::Activation activation(size_t index) const;
};

/// What an operation computes with.
enum class Elements : std::uint8_t {
  real,    ///< Quantised integers and halves come as float32.
  biased,  ///< The same, and input 2 counts in steps of the scales of inputs 0 and 1.
  moved,   ///< Stored elements if all have the same quantisation, else real numbers.
  stored,
};

struct Operation {
  std::string_view name;
  Results (*expand)(const Call& in);
  Elements elements = Elements::real;
};

std::span<const Operation> arithmetic_operations();
std::span<const Operation> detection_operations();
std::span<const Operation> movement_operations();
std::span<const Operation> recurrent_operations();
std::span<const Operation> spatial_operations();

}  // namespace treadle::nnapi
