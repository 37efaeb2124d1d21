// Running a fused chain of elementwise functions.
//
// Each function is a vector kernel that sweeps a piece of the output small enough for the
// first-level cache. So any chain runs at nearly the speed of code written for it.
#pragma once

#include <array>
#include <vector>

#include "backend/cpu/builder.h"

namespace treadle::cpu {

using backend::Term;

/// A group's expression, with an address for all that it reads and writes.
struct Formula {
  struct Operand {
    Address address;
    DataType dtype;
    Integers strides;  ///< In the output's shape.
  };

  Shape shape;
  Address output;
  DataType dtype = DataType::float32;  ///< Or boolean.

  /// The last gives the result. An anchor's result is the first: an operand that lies at `output`.
  std::vector<Term> terms;
  std::vector<Operand> operands;

  /// Leaves the floats at `output` as they are.
  static Formula identity(const Shape& shape, Address output);
};

Formula formula_of(Builder& builder, const Group& group);

/// How many arguments a term has.
int arity_of(const Term& term);

/// A Formula made ready to run. It sees the last axis as columns, and all the others as rows.
class Expression {
 public:
  Expression(const Kernels& kernels, const Formula& formula);

  void apply(const Frame& frame, Range rows, Range columns) const;

  /// Roughly what it takes for the whole output.
  int64_t cycles() const { return cycles_; }

 private:
  struct Operand {
    Address address;
    DataType dtype;
    Integers row_strides;
    int64_t column_stride;

    bool is_read_in_place() const { return dtype == DataType::float32 && column_stride == 1; }
  };

  struct Instruction {
    Term term;
    size_t index;      ///< Of the term.
    int64_t slot = 0;  ///< Where in the scratch memory its result goes.
    MapKernel kernel = nullptr;
    std::array<float, kRepeats> numbers = {};
  };

  struct Piece;

  void choose_instructions(const Kernels& kernels, const std::vector<Term>& terms);
  void assign_slots();
  void apply_evenly(const Frame& frame, Range rows, Range columns) const;
  void apply_to_piece(const Frame& frame, const Piece& piece) const;
  MapArgument read(const Frame& frame, size_t index, const Piece& piece, float* slot) const;

  std::vector<Instruction> instructions_;
  std::vector<Operand> operands_;
  Shape row_shape_;
  int64_t columns_;
  Address output_;
  bool gives_floats_;
  bool is_flat_ = true;  ///< Whether each operand's rows follow each other, as the output's do.
  int64_t slot_size_ = 0;
  int64_t cycles_ = 0;
  CopyKernel copy_;
};

/// Computes all of a Formula that has no anchor, or whose anchor is done.
Pass map_pass(const Kernels& kernels, Formula formula);

}  // namespace treadle::cpu
