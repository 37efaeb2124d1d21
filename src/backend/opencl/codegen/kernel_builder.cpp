#include "backend/opencl/codegen/kernel_builder.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "backend/opencl/codegen/scalar_code.h"
#include "backend/opencl/codegen/source.h"
#include "core/strided_loop.h"
#include "util/text.h"

namespace treadle::opencl {
namespace {

using backend::Term;

std::string vector_type(DataType dtype, int width) {
  return fmt::format("{}{}", value_type(dtype), width == 1 ? "" : "4");
}

/// How the names of common.cl's loads and writes for it end.
std::string_view access_kind(const Location& location) {
  return location.dtype == DataType::float16 ? "HALF" : "PLAIN";
}

/// Whether four neighbours from a multiple of four on are such neighbours after the move too.
bool keeps_vectors(const Move& move) {
  if (!move.shift) return is_vectorizable(simplest(move.view));
  return is_vectorizable(move.view) && is_known_multiple(*move.shift, 4);
}

}  // namespace

bool is_vectorizable(const ir::View& view, int64_t width) {
  if (!is_known_multiple(view.offset, width) || view.strides.back() != 1 ||
      !is_known_multiple(view.shape.back(), width)) {
    return false;
  }
  for (size_t axis = 0; axis + 1 < view.shape.size(); ++axis) {
    if (view.shape[axis] > 1 && !is_known_multiple(view.strides[axis], width)) return false;
  }
  return true;
}

// An input, or a cache that grows in place, would first have to be copied from the caller's memory.
bool can_be_image(const Task& task, const Location& location) {
  if (!task.traits.shares_host_memory || location.kind != Location::Kind::value) return false;
  const size_t producer = task.graph.values[location.value].producer;
  return producer != ir::kNone && ir::as<ir::Update>(task.graph.nodes[producer]) == nullptr &&
         (location.dtype == DataType::float32 || location.dtype == DataType::float16) &&
         task.graph.type(location.value).size() <= 4 * task.traits.max_image_buffer_pixels;
}

KernelBuilder::KernelBuilder(const Task& task, DataType dtype, int width)
    : task_(task), dtype_(dtype), width_(width) {
  define("WIDTH", width);
  define("Value", value_type(dtype));
  define("Value4", vector_type(dtype, 4));
  define("Vector", vector_type(dtype, width));
  kernel_.buffers.push_back(
      {"status", {{.kind = Location::Kind::status, .dtype = DataType::int32}}, true});
}

void KernelBuilder::define(std::string_view name, std::string_view text) {
  kernel_.definitions += fmt::format("#define {} {}\n", name, text);
}

void KernelBuilder::size(std::string name, Size value) {
  kernel_.sizes.push_back({std::move(name), value, !value.is_constant()});
}

std::string KernelBuilder::size(Size value) {
  size(fmt::format("SIZE_{}", kernel_.sizes.size()), value);
  return kernel_.sizes.back().name;
}

std::string KernelBuilder::offset_code(std::string_view position, const Sizes& shape,
                                       const Sizes& strides) {
  const SymbolicLoop loop = simplified<Sizes>({shape, {strides}});
  const Sizes periods = dense_strides(loop.shape);
  std::vector<std::string> terms;
  for (size_t axis = 0; axis < loop.shape.size(); ++axis) {
    const Size stride = loop.strides[0][axis];
    if (stride == 0) continue;
    std::string term = fmt::format("(uint)({})", position);
    if (periods[axis] > 1) term += " / " + size(periods[axis]);
    if (axis > 0) term += " % " + size(loop.shape[axis]);
    terms.push_back(fmt::format("(int)({}){}", term, stride == 1 ? "" : " * " + size(stride)));
  }
  return terms.empty() ? "0" : "(" + join(terms, " + ") + ")";
}

void KernelBuilder::buffer(const std::string& name, const Location& location, bool is_written) {
  kernel_.buffers.push_back({name, {location}, is_written});
  const std::string_view kind = access_kind(location);
  define(fmt::format("LOAD_{}(at)", name), fmt::format("LOAD_{}({} + (at))", kind, name));
  define(fmt::format("LOAD4_{}(at)", name),
         fmt::format("LOAD4_{}({}, {} + (at))", kind, vector_type(location.dtype, 4), name));
}

void KernelBuilder::operand(const std::string& name, Location location, bool is_in_vectors) {
  const std::string halves = fmt::format("LOAD_HALF4_{}(at)", name);
  location.is_image = task_.variant.method == Variant::Method::images && is_in_vectors &&
                      can_be_image(task_, location);
  if (!location.is_image) {
    buffer(name, location);
    return define(halves, fmt::format("LOAD4_PLAIN(half4, {} + (at))", name));
  }
  kernel_.buffers.push_back({name, {location}, false});
  const std::string pixel = fmt::format("QUOTIENT({} + (at), 4)", size(location.offset));
  define(fmt::format("LOAD4_{}(at)", name), fmt::format("read_imagef({}, {})", name, pixel));
  define(halves, fmt::format("read_imageh({}, {})", name, pixel));
}

void KernelBuilder::input(const std::string& name, const backend::Access& access, int width) {
  const Location location = task_.locate(access);
  buffer(name, location);
  const ir::View view = simplest(access.view);
  std::string position = "at";
  std::string moves;
  bool is_in_order = true;
  for (const ir::View& outer : access.outer_views) {
    moves += move_code({outer});
    is_in_order = is_in_order && keeps_vectors({outer});
  }
  if (!moves.empty()) {
    kernel_.definitions += fmt::format(
        "INLINE int OWN({}_at)(PARAMETERS, int at) {{\n{}  return at;\n}}\n", name, moves);
    position = fmt::format("OWN({}_at)(ARGUMENTS, at)", name);
  }
  const std::string offset = offset_code(position, view.shape, view.strides);
  define(fmt::format("READ1_{}(at)", name), fmt::format("LOAD_{}({})", name, offset));

  std::string read = fmt::format("READ1_{}(at)", name);
  const std::string vector = vector_type(location.dtype, 4);
  const bool repeats_one = view.strides.back() == 0 && vector_width(view.shape.back()) == 4;
  if (width == 4 && is_in_order && is_vectorizable(view)) {
    read = fmt::format("LOAD4_{}({})", name, offset);
  } else if (width == 4 && is_in_order && repeats_one) {
    read = fmt::format("(({})({}))", vector, read);
  } else if (width == 4) {
    read = fmt::format("GATHER4({}, READ1_{}, at)", vector, name);
  }
  define(fmt::format("READ_{}(at)", name), read);
}

void KernelBuilder::output(const std::string& name, const Location& location) {
  buffer(name, location, true);
  const std::string_view kind = access_kind(location);
  define(fmt::format("WRITE_{}(at, value)", name),
         fmt::format("WRITE{}_{}({}, {} + (at), value)", width_, kind,
                     vector_type(location.dtype, width_), name));
}

void KernelBuilder::output(const std::string& name, ir::ValueId value) {
  output(name, task_.locate({value, {}}));
}

void KernelBuilder::scalar_expression(const std::string& name, const backend::Group& group) {
  const std::vector<Term>& terms = group.expression;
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
      if (checks_divisor(term.op, term.dtype)) check_divisors();
      const bool may_be_native = task_.storage.fast_math && term.dtype == DataType::float32;
      std::string code = may_be_native ? native_code(term.op, names[0]) : "";
      uses_native_functions_ = uses_native_functions_ || !code.empty();
      if (code.empty()) code = scalar_code(term.op, terms[used.back()].dtype, term.dtype, names);
      body += fmt::format("  {} = {};\n", variable, code);
    } else {
      parameters += ", " + variable;
    }
  }
  kernel_.definitions +=
      fmt::format("INLINE {} OWN({})({}) {{\n{}  return t{};\n}}\n", value_type(terms.back().dtype),
                  name, parameters, body, terms.size() - 1);
}

void KernelBuilder::expression(const std::string& name, const backend::Group& group, int width,
                               size_t given) {
  const std::string own = lower_case(name);
  std::string loads;
  std::vector<std::string> leaves;
  if (group.anchor != nullptr) leaves.emplace_back("result");
  for (size_t index = 0; index < group.operands.size(); ++index) {
    leaves.push_back(index == given ? "result" : fmt::format("x{}", index));
    if (index == given) continue;
    const backend::Access& operand = group.operands[index];
    input(fmt::format("{}{}", own, index), operand, width);
    loads += fmt::format("  const {0} x{2} = READ_{1}{2}(at);\n",
                         vector_type(task_.graph.type(operand.value).dtype, width), own, index);
  }
  std::vector<std::string> lanes;
  for (int lane = 0; lane < width; ++lane) {
    std::string call = fmt::format("OWN({}_lane)(ARGUMENTS", own);
    for (const std::string& leaf : leaves) {
      call += width == 1 ? ", " + leaf : fmt::format(", {}.s{}", leaf, lane);
    }
    lanes.push_back(call + ")");
  }
  scalar_expression(own + "_lane", group);
  const ir::ValueId stood_for = group.anchor != nullptr ? group.anchor->outputs[0]
                                : given != ir::kNone    ? group.operands[given].value
                                                        : group.outputs[0];
  kernel_.definitions += fmt::format(
      "INLINE {0} OWN({1})(PARAMETERS, const int at, const {2} result) {{\n{3}  return "
      "({0})({4});\n}}\n",
      vector_type(group.expression.back().dtype, width), own,
      vector_type(task_.graph.type(stood_for).dtype, width), loads, join(lanes));
  define(name + "(at, result)", fmt::format("OWN({})(ARGUMENTS, at, result)", own));
}

std::string KernelBuilder::move_code(const Move& move) {
  const ir::View& view = move.view;
  if (!move.shift && view.is_dense() && view.offset == 0) return "";
  const std::string start = view.offset == 0 ? "" : size(view.offset) + " + ";
  if (!move.shift) {
    return fmt::format("  at = {}{};\n", start, offset_code("at", view.shape, view.strides));
  }
  return fmt::format("  at += REMAINDER(REMAINDER(at, {0}) + {1}, {0}) - REMAINDER(at, {0});\n",
                     size(view.shape.back()), size(*move.shift));
}

/// Makes `OWN(name)(ARGUMENTS, position, elements)` take that many elements along a route, and
/// write them at its end.
void KernelBuilder::define_route(const std::string& name, Route route, DataType dtype, int width) {
  // Kernels that differ only in where their part of a concatenation starts can share their code.
  Move* last = route.moves.empty() ? nullptr : &route.moves.back();
  const Size start =
      last != nullptr && last->map == nullptr ? std::exchange(last->view.offset, 0) : Size(0);
  std::string body;
  const char* value = "own";
  for (const Move& move : route.moves) {
    body += move_code(move);
    if (move.map == nullptr) continue;
    expression(name + "_MAP", *move.map, width, move.given);
    body += fmt::format("  const {} mapped = {}_MAP(at, own);\n",
                        vector_type(move.map->expression.back().dtype, width), name);
    value = "mapped";
  }
  const Location home = task_.locate({route.home, {.offset = start}});
  if (home.dtype != task_.graph.type(route.home).dtype) {
    check_halves();
    body += fmt::format("  CHECKED_HALVES((float4)({}));\n", value);
  }
  buffer(name + "_home", home, true);
  kernel_.definitions += fmt::format(
      "INLINE void OWN({0})(PARAMETERS, int at, const {1} own) {{\n{2}"
      "  WRITE{3}_{4}({5}, {0}_home + at, {6});\n}}\n",
      name, vector_type(dtype, width), body, width, access_kind(home),
      vector_type(home.dtype, width), value);
}

void KernelBuilder::define_store(const std::string& name, const backend::Group& group,
                                 size_t given) {
  const Route route = task_.storage.route_of(group.outputs[0]);
  const int width = std::ranges::all_of(route.moves, keeps_vectors) ? width_ : 1;
  const DataType dtype = group.expression.back().dtype;
  define_route(name + "_route", route, dtype, width);
  expression(name + "_EPILOGUE", group, width_, given);
  std::string calls;
  for (int lane = 0; lane < width_; lane += width) {
    calls += fmt::format("  OWN({}_route)(ARGUMENTS, at + {}, value{});\n", name, lane,
                         width == width_ ? "" : fmt::format(".s{}", lane));
  }
  kernel_.definitions += fmt::format(
      "INLINE void OWN({0})(PARAMETERS, const int at, const Vector result) {{\n"
      "  const {1} value = {0}_EPILOGUE(at, result);\n{2}}}\n",
      name, vector_type(dtype, width_), calls);
}

void KernelBuilder::store_through_expression(size_t given) {
  const backend::Group* own = &task_.group;
  const std::span groups = task_.copies.empty() ? std::span(&own, 1) : task_.copies;
  std::string choices;
  for (size_t copy = 0; copy < groups.size(); ++copy) {
    const std::string name = fmt::format("store{}", copy);
    define_store(name, *groups[copy], given);
    if (copy + 1 < groups.size()) choices += fmt::format("get_group_id(2) == {} ? ", copy);
    choices += fmt::format("OWN({})(ARGUMENTS, at, result){}", name,
                           copy + 1 < groups.size() ? " : " : "");
  }
  define("STORE(at, result)", "(" + choices + ")");
}

void KernelBuilder::reduction(ir::Reduction reduction) {
  define("COMBINE(a, b)", reduction_code(reduction, dtype_));
  define("IDENTITY", identity_code(reduction, dtype_));
}

void KernelBuilder::pass_launch_number() {
  if (std::exchange(has_launch_number_, true)) return;
  size("LAUNCH", static_cast<int64_t>(task_.first_launch + 1));
  kernel_.sizes.back().is_argument = true;  // Else no two launches could share a kernel.
}

void KernelBuilder::check_indices() {
  pass_launch_number();
  define("CHECKED(index, size)", "checked_index(index, size, status, LAUNCH)");
}

void KernelBuilder::check_divisors() {
  pass_launch_number();
  define("ZERO_DIVISOR", "zero_divisor(status, LAUNCH)");
}

void KernelBuilder::check_halves() {
  pass_launch_number();
  define("CHECKED_HALVES(four)", "checked_halves(four, status, LAUNCH)");
}

Kernel KernelBuilder::finish(std::string_view file, std::string method, Size item_count) {
  size("ITEM_COUNT", item_count);
  const int64_t work_items =
      std::min<int64_t>(task_.variant.work_items, task_.traits.max_work_items);
  return finish({file}, std::move(method), work_items, {ceil_divide(item_count, work_items), 1, 1});
}

Kernel KernelBuilder::finish(std::vector<std::string_view> files, std::string method,
                             int64_t work_items, std::array<Size, 3> groups) {
  kernel_.templates = std::move(files);
  kernel_.method = std::move(method) + (uses_native_functions_ ? ", native functions" : "");
  const auto is_activation_image = [](const BufferParameter& buffer) {
    return buffer.locations[0].is_image && !buffer.locations[0].weights;
  };
  if (std::ranges::any_of(kernel_.buffers, is_activation_image)) {
    kernel_.method += ", input in an image";
  }
  kernel_.work_items = work_items;
  std::ranges::copy(groups, kernel_.groups.begin());
  return std::move(kernel_);
}

}  // namespace treadle::opencl
