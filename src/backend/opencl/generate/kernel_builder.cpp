#include "backend/opencl/generate/kernel_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "backend/opencl/generate/scalar_code.h"
#include "backend/opencl/source.h"
#include "base/strided_loop.h"
#include "base/text.h"

namespace treadle::opencl {
namespace {

using backend::Term;

/// Small enough that a small tensor still spreads over many compute units.
constexpr int64_t kIndependentWorkItems = 128;

std::string vector_type(DataType dtype, int width) {
  return fmt::format("{}{}", value_type(dtype), width == 1 ? "" : "4");
}

}  // namespace

bool is_vectorizable(const ir::View& view) {
  if (view.offset % 4 != 0 || view.strides.back() != 1 || view.shape.back() % 4 != 0) return false;
  for (size_t axis = 0; axis + 1 < view.shape.size(); ++axis) {
    if (view.shape[axis] > 1 && view.strides[axis] % 4 != 0) return false;
  }
  return true;
}

KernelBuilder::KernelBuilder(const Task& task, DataType dtype, int width)
    : task_(task), dtype_(dtype), width_(width) {
  define("WIDTH", width);
  define("Value", value_type(dtype));
  define("Value4", vector_type(dtype, 4));
  define("Vector", vector_type(dtype, width));
}

void KernelBuilder::define(std::string_view name, std::string_view text) {
  kernel_.definitions += fmt::format("#define {} {}\n", name, text);
}

void KernelBuilder::size(std::string name, int64_t value) {
  kernel_.sizes.push_back({std::move(name), static_cast<std::int32_t>(value)});
}

std::string KernelBuilder::size(int64_t value) {
  size(fmt::format("SIZE_{}", kernel_.sizes.size()), value);
  return kernel_.sizes.back().name;
}

std::string KernelBuilder::offset_code(std::string_view position, const Shape& shape,
                                       const Integers& strides) {
  const StridedLoop loop = simplified({shape, {strides}});
  const Integers periods = dense_strides(loop.shape);
  std::vector<std::string> terms;
  for (size_t axis = 0; axis < loop.shape.size(); ++axis) {
    const int64_t stride = loop.strides[0][axis];
    if (stride == 0) continue;
    std::string term = fmt::format("(uint)({})", position);
    if (periods[axis] > 1) term += " / " + size(periods[axis]);
    if (axis > 0) term += " % " + size(loop.shape[axis]);
    terms.push_back(fmt::format("(int)({}){}", term, stride == 1 ? "" : " * " + size(stride)));
  }
  return terms.empty() ? "0" : "(" + join(terms, " + ") + ")";
}

void KernelBuilder::buffer(const std::string& name, const Location& location, bool is_written) {
  kernel_.buffers.push_back({name, location, is_written});
  const char* kind = location.dtype == DataType::float16 ? "HALF" : "PLAIN";
  define(fmt::format("LOAD_{}(at)", name), fmt::format("LOAD_{}({} + (at))", kind, name));
  define(fmt::format("LOAD4_{}(at)", name),
         fmt::format("LOAD4_{}({}, {} + (at))", kind, vector_type(location.dtype, 4), name));
}

Location KernelBuilder::scratch(DataType dtype, int64_t count) {
  if (dtype == DataType::float16) dtype = DataType::float32;  // Partial results keep their digits.
  kernel_.scratch_bytes = count * size_of(dtype);
  return {.kind = Location::Kind::scratch, .dtype = dtype};
}

void KernelBuilder::input(const std::string& name, const backend::Access& access, int width) {
  const Location location = task_.locate(access);
  buffer(name, location);
  const StridedLoop loop = simplified({access.view.shape, {access.view.strides}});
  const ir::View view{loop.shape, loop.strides[0], access.view.offset};
  const std::string offset = offset_code("at", view.shape, view.strides);
  define(fmt::format("READ1_{}(at)", name), fmt::format("LOAD_{}({})", name, offset));

  std::string read = fmt::format("READ1_{}(at)", name);
  const std::string vector = vector_type(location.dtype, 4);
  if (width == 4 && is_vectorizable(view)) {
    read = fmt::format("LOAD4_{}({})", name, offset);
  } else if (width == 4 && view.strides.back() == 0 && view.shape.back() % 4 == 0) {
    read = fmt::format("(({})({}))", vector, read);
  } else if (width == 4) {
    read = fmt::format("GATHER4({}, READ1_{}, at)", vector, name);
  }
  define(fmt::format("READ_{}(at)", name), read);
}

void KernelBuilder::output(const std::string& name, const Location& location) {
  buffer(name, location, true);
  const char* kind = location.dtype == DataType::float16 ? "HALF" : "PLAIN";
  define(fmt::format("WRITE_{}(at, value)", name),
         fmt::format("WRITE{}_{}({}, {} + (at), value)", width_, kind,
                     vector_type(location.dtype, width_), name));
}

void KernelBuilder::output(const std::string& name, ir::ValueId value) {
  output(name, task_.locate({value, {}}));
}

/// The expression on scalars, as a function of the anchor's result and the operands.
std::string KernelBuilder::expression_function() {
  const std::vector<Term>& terms = task_.group.expression;
  std::string parameters = "PARAMETERS";
  std::string body;
  for (size_t index = 0; index < terms.size(); ++index) {
    const Term& term = terms[index];
    const std::string variable = fmt::format("const {} t{}", value_type(term.dtype), index);
    if (term.kind == Term::Kind::number) {
      body +=
          fmt::format("  {} = as_float({});\n", variable, size(std::bit_cast<int>(term.number)));
    } else if (term.kind == Term::Kind::function) {
      const auto used = std::span(term.arguments).first(info_of(term.op).arity);
      std::vector<std::string> names;
      for (const size_t argument : used) names.push_back(fmt::format("t{}", argument));
      body += fmt::format("  {} = {};\n", variable,
                          scalar_code(term.op, terms[used.back()].dtype, term.dtype, names));
    } else {
      parameters += ", " + variable;
    }
  }
  return fmt::format("INLINE {} OWN(expression)({}) {{\n{}  return t{};\n}}\n",
                     value_type(terms.back().dtype), parameters, body, terms.size() - 1);
}

void KernelBuilder::store_through_expression() {
  const backend::Group& group = task_.group;
  output("output", group.outputs[0]);
  std::string loads;
  std::vector<std::string> leaves;
  if (group.anchor != nullptr) leaves.emplace_back("result");
  for (size_t index = 0; index < group.operands.size(); ++index) {
    const backend::Access& operand = group.operands[index];
    input(fmt::format("operand{}", index), operand);
    loads += fmt::format("  const {0} x{1} = READ_operand{1}(at);\n",
                         vector_type(task_.graph.type(operand.value).dtype, width_), index);
    leaves.push_back(fmt::format("x{}", index));
  }

  std::vector<std::string> lanes;
  for (int lane = 0; lane < width_; ++lane) {
    std::string call = "OWN(expression)(ARGUMENTS";
    for (const std::string& leaf : leaves) {
      call += width_ == 1 ? ", " + leaf : fmt::format(", {}.s{}", leaf, lane);
    }
    lanes.push_back(call + ")");
  }
  kernel_.definitions += expression_function();
  kernel_.definitions += fmt::format(
      "INLINE void OWN(store)(PARAMETERS, const int at, const Vector result) {{\n"
      "{}  WRITE_output(at, (({})({})));\n}}\n",
      loads, vector_type(task_.output().dtype, width_), join(lanes));
  define("STORE(at, result)", "OWN(store)(ARGUMENTS, at, result)");
}

void KernelBuilder::reduction(ir::Reduction reduction) {
  define("COMBINE(a, b)", reduction_code(reduction, dtype_));
  define("IDENTITY", identity_code(reduction, dtype_));
}

void KernelBuilder::check_indices() {
  buffer("status", {.kind = Location::Kind::status, .dtype = DataType::int32}, true);
  size("LAUNCH", static_cast<int64_t>(task_.first_launch + 1));
  kernel_.sizes.back().is_argument = true;  // Else no two launches could share a kernel.
  define("CHECKED(index, size)", "checked_index(index, size, status, LAUNCH)");
}

Kernel KernelBuilder::finish(std::string_view file, std::string method, int64_t item_count) {
  size("ITEM_COUNT", item_count);
  const int64_t work_items = std::min(kIndependentWorkItems, task_.traits.most_work_items);
  return finish({file}, std::move(method), work_items, {ceil_divide(item_count, work_items), 1, 1});
}

Kernel KernelBuilder::finish(std::vector<std::string_view> files, std::string method,
                             int64_t work_items, std::array<int64_t, 3> groups) {
  kernel_.templates = std::move(files);
  kernel_.method = std::move(method);
  kernel_.work_items = work_items;
  std::ranges::copy(groups, kernel_.groups.begin());
  return std::move(kernel_);
}

}  // namespace treadle::opencl
