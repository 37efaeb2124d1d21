// Running a fused chain of elementwise functions.
//
// Each function is a vector kernel that sweeps a piece of the output small enough for the
// first-level cache. So any chain runs at nearly the speed of code written for it.
#pragma once

#include <array>
#include <vector>

#include "backend/cpu/ops/elementwise/formula.h"

namespace treadle::cpu {

/// A Formula made ready to run. It sees the last axis as columns, and all the others as rows.
class Expression {
 public:
  Expression(const Kernels& kernels, const Formula& formula);

  void apply(const Frame& frame, Range rows, Range columns) const;

  /// Roughly what it takes for the whole output.
  Size cycles() const { return cycles_; }

 private:
  struct Operand {
    Address address;
    DataType dtype;
    Dims row_strides;
    Dim column_stride;
    CopyKernel convert;
    bool repeats;  ///< Whether the column stride is 0.
    bool is_read_in_place = false;
  };

  struct Instruction {
    Term term;
    size_t index;      ///< Of the term.
    int arity = 0;     ///< How many of the term's arguments count. An idiom brings its own.
    int64_t slot = 0;  ///< Where in the scratch memory its result goes.
    MapKernel kernel = nullptr;
    std::array<CopyKernel, 2> through_bytes = {};  ///< For a cast: to bytes, and back to floats.
    std::array<float, kRepeats> numbers = {};
  };

  struct Piece;

  void choose_instructions(const Kernels& kernels, const std::vector<Term>& terms);
  void add_operands(const Kernels& kernels, const Formula& formula);
  void assign_slots();
  void apply_evenly(const Frame& frame, Range rows, Range columns) const;
  void apply_to_piece(const Frame& frame, const Piece& piece) const;
  MapArgument read(const Frame& frame, size_t index, const Piece& piece, float* slot) const;

  std::vector<Instruction> instructions_;
  std::vector<Operand> operands_;
  Dims row_shape_;
  Dim columns_;
  Address output_;
  Dim output_stride_;
  DataType dtype_;
  CopyKernel write_ = nullptr;  ///< Unless the last function can store the result itself.
  bool is_flat_;            ///< Whether each operand's rows follow each other, as the output's do.
  bool is_narrow_ = false;  ///< Whether rows fill so few lanes that they are gathered into one.
  int64_t slot_size_ = 0;
  Size cycles_ = 0;
};

/// Computes all of a Formula that has no anchor, or whose anchor is done.
ParallelLoop map_loop(const Kernels& kernels, Formula formula);

}  // namespace treadle::cpu
