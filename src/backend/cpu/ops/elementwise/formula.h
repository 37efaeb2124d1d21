// A fused elementwise expression with its addresses, from whose start a microkernel can take the
// operations that it applies itself.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "backend/cpu/lower/builder.h"

namespace treadle::cpu {

using backend::Term;

/// A group's expression, with an address for all that it reads and writes. It computes in float32,
/// to which an operand is converted as it is read, and from which the result as it is written.
struct Formula {
  struct Operand {
    Address address;
    DataType dtype;
    Sizes strides;  ///< In the output's shape.
  };

  Sizes shape;
  Address output;
  DataType dtype = DataType::float32;

  /// The last gives the result. An anchor's result is the first: an operand that lies at `output`.
  std::vector<Term> terms;
  std::vector<Operand> operands;

  Size row_gap = 0;  ///< The elements to skip between two rows of the output.

  Size row_stride() const { return shape.back() + row_gap; }
  Sizes output_strides() const;

  /// Leaves the floats at `output` as they are.
  static Formula identity(const Sizes& shape, Address output);
  bool is_identity() const { return terms.size() == 1; }

  /// If `op` is the only reader of the first term, and `accept` takes its other argument, removes
  /// `op`. The caller applies it instead, and the first term is its result from then on.
  bool take_first(ir::ScalarOp op, const std::function<bool(const Term&)>& accept = nullptr);

  /// Whether the result is a function of the first term and of numbers.
  bool reads_only_first() const;

  struct Strides {
    Size row;
    Size column;
  };

  /// Those of a term that is a float32 operand with evenly spaced rows.
  std::optional<Strides> float_matrix(const Term& term) const;
};

/// With all addresses left open, for deciding what a kernel could do.
Formula outline_of(const ir::Graph& graph, const Group& group);

Formula formula_of(Builder& builder, const Group& group);

/// How many arguments a term has.
int arity_of(const Term& term);

/// A maximum with one number, and then a minimum with another.
struct Bounds {
  float low = -kInfinity;
  float high = kInfinity;

  static Bounds take_from(Formula& formula);
};

}  // namespace treadle::cpu
