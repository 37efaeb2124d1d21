// Supplying what a template leaves open: sizes, loads and the store with its epilogue.
//
// Templates address tensors by the flat, row-major position of an element. The macros that are
// written here turn that into each tensor's own strides.
#pragma once

#include <algorithm>
#include <bit>
#include <string>
#include <string_view>

#include "backend/opencl/codegen/generate.h"

namespace treadle::opencl {

/// The largest that does not exceed `value`, and at least 1.
inline int64_t power_of_two_below(int64_t value) {
  return static_cast<int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::max<int64_t>(value, 1))));
}

/// 4 if runs of `count` elements can always be cut into vectors, else 1.
inline int vector_width(Size count) { return is_known_multiple(count, 4) ? 4 : 1; }

/// Whether each `width` elements along the last axis, from the first on, are one aligned vector.
bool is_vectorizable(const ir::View& view, int64_t width = 4);

/// Whether a value that is only read in aligned vectors can be an image. Only on GPUs that share
/// the host's memory, since images are known to gain on no others.
bool can_be_image(const Task& task, const Location& location);

class KernelBuilder {
 public:
  /// Defines `Value` as the type in which `dtype` is computed, `Value4`, and `Vector`, which is
  /// `WIDTH` Values. That many neighbouring elements are read and stored at a time.
  KernelBuilder(const Task& task, DataType dtype, int width = 1);

  /// A macro. Only these may be used in `#if` and in the sizes of arrays.
  void define(std::string_view name, std::string_view text);
  void define(std::string_view name, int64_t number) { define(name, std::to_string(number)); }

  /// An int, which may be compiled in or be an argument.
  void size(std::string name, Size value);

  /// The same without a name. Returns how to refer to it.
  std::string size(Size value);

  /// Code for the offset of the element at flat position `position` of a view.
  std::string offset_code(std::string_view position, const Sizes& shape, const Sizes& strides);

  /// Makes `name` a pointer, and `LOAD_name(offset)` and `LOAD4_name(offset)` read through it.
  void buffer(const std::string& name, const Location& location, bool is_written = false);

  /// The same for what a window reads many times. If that is only in aligned vectors, the variant
  /// may make it an image, which has no `LOAD_name`. `LOAD_HALF4_name` gives halves as they are.
  void operand(const std::string& name, Location location, bool is_in_vectors);

  /// Also makes `READ_name(position)` give `width` elements of the view.
  void input(const std::string& name, const backend::Access& access, int width);
  void input(const std::string& name, const backend::Access& access) {
    input(name, access, width_);
  }

  /// Makes `WRITE_name(position, vector)` store into dense memory.
  void output(const std::string& name, const Location& location);
  void output(const std::string& name, ir::ValueId value);

  /// Makes `name(position, vector)` give a group's expression of `width` elements. The vector is
  /// its anchor's result or, if it has none, stands for the operand `given`.
  void expression(const std::string& name, const backend::Group& group, int width,
                  size_t given = ir::kNone);

  /// Makes `OWN(name)(ARGUMENTS, leaves...)` give a group's expression of one element. The leaves
  /// are its anchor's result, if it has one, and then its operands.
  void scalar_expression(const std::string& name, const backend::Group& group);

  /// Makes `STORE(position, vector)` do that for the task's group, and take the result to its home.
  void store_through_expression(size_t given = ir::kNone);

  /// Defines `COMBINE(a, b)` and `IDENTITY`.
  void reduction(ir::Reduction reduction);

  /// Makes `CHECKED(index, size)` bring an index into range, and report one that was not.
  void check_indices();

  /// Makes `CHECKED_HALVES(float4)` report a number that is too large for a half.
  void check_halves();

  /// For templates whose work-items each do one of `ITEM_COUNT` things on their own.
  Kernel finish(std::string_view file, std::string method, Size item_count);

  Kernel finish(std::vector<std::string_view> files, std::string method, int64_t work_items,
                std::array<Size, 3> groups);

 private:
  /// A statement that changes `at`.
  std::string move_code(const Move& move);
  void define_route(const std::string& name, Route route, DataType dtype, int width);
  void define_store(const std::string& name, const backend::Group& group, size_t given);
  void check_divisors();
  void pass_launch_number();

  const Task& task_;
  DataType dtype_;
  int width_;
  Kernel kernel_;
  bool has_launch_number_ = false;
  bool uses_native_functions_ = false;
};

}  // namespace treadle::opencl
