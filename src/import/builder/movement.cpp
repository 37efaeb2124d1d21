// The Builder's layers that reshape, reorder, cut, join, pad and index.
#include "import/builder/movement.h"

#include <algorithm>

#include "core/error.h"
#include "core/limits.h"
#include "import/builder/layout.h"
#include "ir/ops/arithmetic.h"
#include "ir/ops/indexing.h"
#include "ir/ops/nn/blocks.h"
#include "ir/ops/padding.h"
#include "ir/ops/slicing.h"

namespace treadle {

Operands building::add_movement(Draft& draft, std::string_view name, const Operands& data,
                                Composite composite, const Operands& indices, size_t count) {
  require_argument(!data.empty(), name, "there is nothing to join");
  const Encoding encoding = Draft::info(data[0]).encoding;
  const auto is_alike = [&](const Operand& x) { return Draft::info(x).encoding == encoding; };
  Operands inputs = data;
  inputs.insert(inputs.end(), indices.begin(), indices.end());
  if (encoding.scales.size() <= 1 && std::ranges::all_of(data, is_alike)) {
    return draft.add(name, inputs, std::vector(count, encoding), std::move(composite));
  }
  const Encoding decoded{encoding.decoded_dtype()};
  return draft.compute(name, inputs, std::vector(count, decoded), std::move(composite));
}

ir::Value building::shuffle_channels(const Value& x, int64_t groups, int64_t axis) {
  const auto [outer, size, inner] = split_at(x.shape(), normalize_axis(axis, x.rank()));
  require(groups > 0 && size % groups == 0, "{} channels do not split into {} groups", size,
          groups);
  const Value grouped = ir::reshape(x, {outer, groups, size / groups, inner});
  return ir::reshape(move_axis(grouped, 1, 2), x.shape());
}

namespace {

using building::add_movement;
using building::Draft;
using building::from_layout;
using building::to_layout;
using ir::Arguments;
using ir::Value;

using Function = std::function<Value(const Value&)>;

Operand moved(Draft& draft, std::string_view name, const Operand& x, const Function& function) {
  return add_movement(draft, name, {x}, [=](const Arguments& in) { return function(in[0]); })[0];
}

/// For a layer that adds a border, which is a real number and so must be quantised.
Operand bordered(Draft& draft, std::string_view name, const Operand& x, const Function& function) {
  const Encoding& own = Draft::info(x).encoding;
  const Encoding result = own.scales.size() <= 1 ? own : Encoding{own.decoded_dtype()};
  return draft.compute(name, {x}, {result},
                       [=](const Arguments& in) { return function(in[0]); })[0];
}

Function in_layout(Layout layout, const Function& function) {
  return [=](const Value& x) { return to_layout(function(from_layout(x, layout)), layout); };
}

Integers checked_permutation(std::string_view name, Axes axes) {
  const int64_t rank = std::ssize(axes);
  for (int64_t& axis : axes) axis += axis < 0 ? rank : 0;
  building::require_argument(std::ranges::is_permutation(axes, integer_range(0, rank)), name,
                             fmt::format("{} is no permutation", to_string(axes)));
  return axes;
}

Operand transposed(Draft& draft, std::string_view name, const Operand& x, const Integers& sources) {
  Encoding encoding = Draft::info(x).encoding;
  if (encoding.scales.size() > 1) {
    encoding.axis =
        inverse_permutation(sources)[normalize_axis(encoding.axis, std::ssize(sources))];
  }
  return draft.add(name, {x}, {encoding},
                   [=](const Arguments& in) { return transpose(in[0], sources); })[0];
}

Shape or_zeros(const Shape& border, const Shape& block) {
  return border.empty() ? Shape(block.size()) : border;
}

std::optional<ir::Reduction> reduction_of(ScatterMode mode) {
  switch (mode) {
    case ScatterMode::add:
    case ScatterMode::subtract: return ir::Reduction::sum;
    case ScatterMode::multiply: return ir::Reduction::product;
    case ScatterMode::minimum: return ir::Reduction::minimum;
    case ScatterMode::maximum: return ir::Reduction::maximum;
    case ScatterMode::replace: break;
  }
  return std::nullopt;
}

}  // namespace

Operand Builder::broadcast_to(const Operand& x, const Shape& shape) {
  return moved(draft(), "broadcast_to", x,
               [=](const Value& input) { return ir::broadcast_to(input, shape); });
}

Operand Builder::channel_shuffle(const Operand& x, int64_t groups, int64_t axis) {
  return moved(draft(), "channel_shuffle", x,
               [=](const Value& input) { return building::shuffle_channels(input, groups, axis); });
}

Operand Builder::concat(const Operands& parts, int64_t axis) {
  return add_movement(draft(), "concat", parts,
                      [=](const Arguments& in) { return ir::concat(in.all(), axis); })[0];
}

Operand Builder::pad(const Operand& x, const Shape& before, const Shape& after,
                     const PadOptions& options) {
  if (options.mode == PadMode::constant) {
    return bordered(draft(), "pad", x, [=](const Value& input) {
      return ir::pad(input, before, after, ir::Border::constant, scalar_like(input, options.value));
    });
  }
  const auto border =
      options.mode == PadMode::reflect ? ir::Border::reflect : ir::Border::symmetric;
  return moved(draft(), "pad", x,
               [=](const Value& input) { return ir::pad(input, before, after, border); });
}

Operand Builder::reshape(const Operand& x, const Shape& shape) {
  return moved(draft(), "reshape", x,
               [=](const Value& input) { return ir::reshape(input, shape); });
}

Operand Builder::reverse(const Operand& x, const Axes& axes) {
  return moved(draft(), "reverse", x,
               [=](const Value& input) { return reverse_axes(input, axes); });
}

Operand Builder::slice(const Operand& x, const Shape& starts, const Shape& sizes) {
  return moved(draft(), "slice", x, [=](const Value& input) {
    return slice_by_size(input, integer_list(input.builder(), starts), sizes);
  });
}

Operands Builder::split(const Operand& x, const Shape& sizes, int64_t axis) {
  const auto expand = [=](const Arguments& in) { return ir::split(in[0], axis, sizes); };
  return add_movement(draft(), "split", {x}, expand, {}, sizes.size());
}

Operand Builder::stack(const Operands& parts, int64_t axis) {
  return add_movement(draft(), "stack", parts,
                      [=](const Arguments& in) { return ir::stack(in.all(), axis); })[0];
}

Operand Builder::strided_slice(const Operand& x, const std::vector<SliceRange>& ranges) {
  return moved(draft(), "strided_slice", x, [=](Value input) {
    for (int64_t axis = 0; const auto& [start, end, step] : ranges) {
      const int64_t far = step > 0 ? kMaxSize : -kMaxSize;
      input = ir::slice(input, axis++, start.value_or(-far), end.value_or(far), step);
    }
    return input;
  });
}

Operand Builder::tile(const Operand& x, const Shape& repeats) {
  return moved(draft(), "tile", x, [=](const Value& input) { return ir::tile(input, repeats); });
}

Operand Builder::transpose(const Operand& x, const Axes& sources) {
  return transposed(draft(), "transpose", x, checked_permutation("transpose", sources));
}

Operand Builder::permute(const Operand& x, const Axes& destinations) {
  return transposed(draft(), "permute", x,
                    inverse_permutation(checked_permutation("permute", destinations)));
}

Operand Builder::depth_to_space(const Operand& x, int64_t block, Layout layout) {
  const auto function = [=](const Value& input) { return ir::depth_to_space(input, block); };
  return moved(draft(), "depth_to_space", x, in_layout(layout, function));
}

Operand Builder::space_to_depth(const Operand& x, int64_t block, Layout layout) {
  const auto function = [=](const Value& input) { return ir::space_to_depth(input, block); };
  return moved(draft(), "space_to_depth", x, in_layout(layout, function));
}

Operand Builder::batch_to_space(const Operand& x, const Shape& block, const BlockOptions& options) {
  const auto function = [=](const Value& input) {
    return ir::batch_to_space(input, block, or_zeros(options.before, block),
                              or_zeros(options.after, block));
  };
  return moved(draft(), "batch_to_space", x, in_layout(options.layout, function));
}

Operand Builder::space_to_batch(const Operand& x, const Shape& block, const BlockOptions& options) {
  const auto function = [=](const Value& input) {
    return ir::space_to_batch(input, block, or_zeros(options.before, block),
                              or_zeros(options.after, block));
  };
  return bordered(draft(), "space_to_batch", x, in_layout(options.layout, function));
}

Operand Builder::gather(const Operand& x, const Operand& indices, int64_t axis) {
  const auto expand = [=](const Arguments& in) { return ir::gather(in[0], in[1], axis); };
  return add_movement(draft(), "gather", {x}, expand, {indices})[0];
}

Operand Builder::gather_nd(const Operand& x, const Operand& indices) {
  const auto expand = [](const Arguments& in) { return ir::gather_nd(in[0], in[1]); };
  return add_movement(draft(), "gather_nd", {x}, expand, {indices})[0];
}

Operand Builder::scatter_nd(const Operand& x, const Operand& indices, const Operand& updates,
                            ScatterMode mode) {
  return draft().compute("scatter_nd", {x, indices, updates}, [=](const Arguments& in) {
    const Value signed_updates = mode == ScatterMode::subtract ? -in[2] : in[2];
    return ir::scatter_nd(in[0], in[1], signed_updates, reduction_of(mode));
  });
}

Operand Builder::rank_of(const Operand& x) {
  return draft().compute("rank_of", {x}, {{DataType::int32}}, [](const Arguments& in) {
    return integer_scalar(in.builder(), in[0].rank());
  })[0];
}

Operand Builder::shape_of(const Operand& x) {
  return draft().compute("shape_of", {x}, {{DataType::int32}}, [](const Arguments& in) {
    return integer_list(in.builder(), in[0].shape());
  })[0];
}

}  // namespace treadle
