// One function of booleans or wide integers: the masks and indices that an Expression's floats
// could not stand for. The compiler vectorises its loops.
#include <array>

#include "backend/cpu/ops/ops.h"
#include "core/limits.h"
#include "core/strided_loop.h"
#include "eval/scalar_functions.h"

namespace treadle::cpu {
namespace {

/// A function takes so many elements at a time.
constexpr int64_t kIntegerBlock = 64;

/// An item of the loop has at most so many.
constexpr int64_t kIntegerItem = 64 * kIntegerBlock;

struct IntegerRow {
  std::array<const void*, 3> operands;
  std::array<bool, 3> repeats;  ///< Whether one element stands for the whole row.
  void* output;
  int64_t count;
};

using IntegerKernel = void (*)(const IntegerRow&);

/// One operand of a row, a block at a time.
template <typename T>
class BlockReader {
 public:
  // NOLINTNEXTLINE(*-member-init): `repeated_` is read only as far as it is filled.
  BlockReader(const IntegerRow& row, size_t index)
      : data_(static_cast<const T*>(row.operands.at(index))), repeats_(row.repeats.at(index)) {
    if (repeats_) std::fill_n(repeated_.begin(), std::min(row.count, kIntegerBlock), *data_);
  }

  const T* from(int64_t first) const { return repeats_ ? repeated_.data() : data_ + first; }

 private:
  const T* data_;
  bool repeats_;
  std::array<T, kIntegerBlock> repeated_;
};

template <typename Function, typename Count, typename Result, typename First, typename T>
void map_block(Count count, Result* __restrict output, const First* a, const T* b, const T* c) {
  for (int64_t at = 0; at < count; ++at)
    output[at] = static_cast<Result>(Function()(a[at], b[at], c[at]));
}

template <typename Function, typename Result, typename T, typename First = T>
void map_integers(const IntegerRow& row) {
  const BlockReader<First> a(row, 0);
  const BlockReader<T> b(row, 1);
  const BlockReader<T> c(row, 2);
  const auto map = [&](int64_t first, auto count) {
    map_block<Function>(count, static_cast<Result*>(row.output) + first, a.from(first),
                        b.from(first), c.from(first));
  };
  int64_t first = 0;
  for (; first + kIntegerBlock <= row.count; first += kIntegerBlock) {
    map(first, std::integral_constant<int64_t, kIntegerBlock>());
  }
  map(first, row.count - first);
}

using Boolean = std::uint8_t;

template <typename T>
IntegerKernel find_cast(DataType target) {
  using Same = decltype([](T x, T, T) { return x; });
  using IsTrue = decltype([](T x, T, T) { return x != 0; });
  if (target == DataType::boolean) return map_integers<IsTrue, Boolean, T>;
  if (target == DataType::int32) return map_integers<Same, std::int32_t, T>;
  return target == DataType::int64 ? map_integers<Same, int64_t, T> : nullptr;
}

template <typename Function>
struct WithoutThird {
  auto operator()(auto a, auto b, auto /*unused*/) const { return Function()(a, b); }
};

/// Whether its result is 0 or 1 if its operands are.
bool keeps_booleans(ir::ScalarOp op) {
  using enum ir::ScalarOp;
  return info_of(op).is_comparison || op == bit_and || op == bit_or || op == bit_xor ||
         op == minimum || op == maximum;
}

template <typename T>
IntegerKernel find_integer_function(const ir::Elementwise& map) {
  using Select = decltype([](Boolean condition, T a, T b) { return condition != 0 ? a : b; });
  if (map.op == ir::ScalarOp::cast) return find_cast<T>(map.dtype);
  if (map.op == ir::ScalarOp::select) return map_integers<Select, T, T, Boolean>;
  if (std::is_same_v<T, Boolean> && !keeps_booleans(map.op)) return nullptr;
  IntegerKernel kernel = nullptr;
  eval::with_function<T>(map.op, [&]<typename Function>(Function function) {
    constexpr bool kIsTest = std::is_same_v<decltype(function(T(), T())), bool>;
    kernel = map_integers<WithoutThird<Function>, std::conditional_t<kIsTest, Boolean, T>, T>;
  });
  return kernel;
}

IntegerKernel find_integer_kernel(const ir::Elementwise& op, DataType operands) {
  switch (operands) {
    case DataType::boolean: return find_integer_function<Boolean>(op);
    case DataType::int32: return find_integer_function<std::int32_t>(op);
    case DataType::uint32: return find_integer_function<std::uint32_t>(op);
    case DataType::int64: return find_integer_function<int64_t>(op);
    default: return nullptr;
  }
}

class IntegerMap {
 public:
  IntegerMap(Builder& builder, const Group& group, IntegerKernel kernel)
      : kernel_(kernel),
        output_(builder.address(group.outputs[0])),
        output_bytes_(size_of(builder.graph().type(group.outputs[0]).dtype)) {
    SymbolicLoop loop{builder.graph().shape(group.outputs[0])};
    for (const Access& input : group.inputs) {
      Sizes& strides = loop.strides.emplace_back(input.view.strides);
      for (size_t axis = 0; axis < strides.size(); ++axis) {
        if (input.view.shape[axis] == 1) strides[axis] = 0;
      }
    }
    loop = simplified(loop);
    shape_ = dims_of(loop.shape);
    // A function of fewer operands reads its last one again.
    for (size_t index = 0; index < operands_.size(); ++index) {
      const size_t own = std::min(index, group.inputs.size() - 1);
      operands_.at(index) = {builder.address(group.inputs[own]),
                             size_of(builder.dtype(group.inputs[own])), dims_of(loop.strides[own])};
    }
  }

  /// Of the output's elements.
  void compute(const Frame& frame, Range elements) const {
    const int64_t length = frame[shape_.back()];
    for_each_run(elements, length, [&](int64_t outer, Range part) {
      const int64_t first = outer * length + part.first;
      IntegerRow row{.output = frame.at(output_, first, output_bytes_), .count = part.size()};
      for (size_t index = 0; const auto& [address, bytes, strides] : operands_) {
        row.repeats.at(index) = frame[strides.back()] == 0;
        row.operands.at(index++) =
            frame.at(address, frame.offset_at(first, shape_, strides), bytes);
      }
      kernel_(row);
    });
  }

 private:
  struct Operand {
    Address address;
    size_t bytes = 0;
    Dims strides;
  };

  IntegerKernel kernel_;
  Address output_;
  size_t output_bytes_;
  Dims shape_;
  std::array<Operand, 3> operands_;
};

}  // namespace

std::string add_integer_map(Builder& builder, const Group& group, const ir::Elementwise& op) {
  const IntegerKernel kernel = find_integer_kernel(op, builder.dtype(group.inputs.back()));
  if (kernel == nullptr) return add_reference(builder, group);

  // A division may fail, which only a loop of one item may.
  const bool may_fail = op.op == ir::ScalarOp::divide || op.op == ir::ScalarOp::remainder;
  const int64_t most = may_fail ? kMaxSize : kIntegerItem;
  const Size size = builder.graph().type(group.outputs[0]).size();
  const auto compute = [map = IntegerMap(builder, group, kernel), most, count = Dim(size)](
                           const Frame& frame, Range items) {
    map.compute(frame, {items.first * most, std::min(items.end * most, frame[count])});
  };
  builder.add({may_fail ? Size(1) : ceil_divide(size, most), size, compute});
  return "integer elementwise";
}

}  // namespace treadle::cpu
