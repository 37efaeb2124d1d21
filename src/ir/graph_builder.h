// Adding primitives to a graph, through handles that know their types.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "ir/graph.h"
#include "ir/shape_inference.h"

namespace treadle::ir {

class GraphBuilder;
struct Loop;

/// A value of a graph that is being built. One made by default stands for an omitted input.
class Value {
 public:
  Value() = default;
  Value(GraphBuilder& builder, ValueId id) : builder_(&builder), id_(id) {}

  explicit operator bool() const { return builder_ != nullptr; }

  /// Throws if the value was omitted, as do all the accessors below.
  GraphBuilder& builder() const {
    if (builder_ == nullptr) fail_as_omitted();
    return *builder_;
  }
  ValueId id() const { return id_; }

  // These return copies, because the graph's storage moves as it grows.
  TensorType type() const { return info().type; }
  Sizes shape() const { return info().type.shape; }
  DataType dtype() const { return info().type.dtype; }
  int64_t rank() const { return info().type.rank(); }
  Size size() const { return info().type.size(); }

  /// The size of an axis, which may count from the end.
  Size size(int64_t axis) const { return info().type.shape[normalize_axis(axis, rank())]; }

  /// Null unless the value is constant.
  ConstantPointer constant() const { return info().constant; }
  bool is_constant() const { return info().constant != nullptr; }

  /// Whether its elements can be read without a graph break: it is constant, or follows from sizes.
  bool is_known() const;

  /// The elements, for operators whose result's shape depends on them. See GraphBuilder::contents.
  /// Only `sizes` keeps them symbolic.
  Sizes sizes() const;
  Integers integers() const;
  std::vector<double> reals() const;

  /// The same, of a value that has one element.
  Size as_size() const;
  int64_t integer() const;
  double real() const;

 private:
  const ValueInfo& info() const;
  [[noreturn]] static void fail_as_omitted();

  GraphBuilder* builder_ = nullptr;
  ValueId id_ = kNone;
};

using Values = SmallVector<Value, 4>;

/// Gives the elements of a table, such as a resize's taps, for the values of its arguments. It owns
/// all that it needs, and many threads may call it.
using Tabulator = std::function<Tensor(IntegerSpan arguments)>;

/// Gives a known value to stand for one that is not, or else an empty Value.
using Assumption = std::function<Value(const Value&)>;

/// Appends exactly what it is given. passes::FoldingBuilder simplifies as it goes.
class GraphBuilder {
 public:
  GraphBuilder() = default;
  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;
  virtual ~GraphBuilder() = default;

  /// Makes room for about so many nodes.
  void reserve(size_t nodes);

  Value input(const TensorType& type);
  Value constant(ConstantPointer constant);

  /// A value that nothing computes. The nodes that depend on it are only there to be extracted.
  Value placeholder(const TensorType& type) { return {*this, graph_.add_value({type})}; }

  /// Throws once the constants that were added in this way together exceed the memory limit.
  Value constant(Tensor tensor);

  /// A tensor that depends only on sizes. If those are symbolic, the builder in src/specialize has
  /// it computed for each shape. This base class pins them, and makes a constant.
  virtual Value table(const TensorType& type, const Sizes& arguments, const Tabulator& tabulate);

  /// The same for a few integers. Arithmetic on them, as on an ONNX Shape, stays symbolic.
  virtual Value size_list(const TensorType& type, const Sizes& elements);

  /// A tensor without elements.
  Value empty(const TensorType& type);

  /// Throws if the inputs do not suit the primitive.
  virtual Values add(Primitive primitive, const Values& inputs);

  /// A value's elements. This base class knows only constants. The builder in src/specialize also
  /// handles other values, by a graph break.
  virtual Tensor contents(const Value& value);
  virtual Sizes sizes_in(const Value& value);
  virtual bool is_known(const Value& value) const { return value.is_constant(); }

  /// Gives a loop's final state and, if it ran at all, its scan outputs. The inputs are the initial
  /// condition, the state and the invariants. Only the builder in src/specialize implements it, by
  /// a graph break.
  virtual Values run_loop(const std::shared_ptr<const Loop>& loop, const Values& inputs);

  /// A composite is expanded again after its graph break. What it has passed through here is then
  /// taken over from the segment before, and not computed again.
  virtual Value keep_through_break(const Value& value) { return value; }

  /// The result of `expand`, or nothing if `expand` would cause a graph break. Where it needs the
  /// contents of a value, `assume` is asked first.
  Values if_known(const std::function<Values()>& expand, const Assumption& assume = nullptr) {
    return expand_without_break(expand, assume);
  }

  /// Notes that `state` is carried from run to run, and is all or the start of a larger buffer.
  /// What is appended to it is then written into that buffer.
  void allow_appends(const Value& state, const Value& buffer) { buffers_[state.id()] = buffer; }

  /// An empty Value for any other.
  Value buffer_of(const Value& state) const {
    const auto entry = buffers_.find(state.id());
    return entry != buffers_.end() ? entry->second : Value();
  }

  /// The origin of the nodes that are added from now on.
  void set_origin(OriginPointer origin) { origin_ = std::move(origin); }
  const OriginPointer& origin() const { return origin_; }

  const Graph& graph() const { return graph_; }

  /// The graph of all inputs and these outputs, without the nodes that they do not need.
  Graph finish(const Values& outputs) const;

 protected:
  virtual Values expand_without_break(const std::function<Values()>& expand,
                                      const Assumption& /*assume*/) {
    return expand();
  }

  OutputTypes infer(const Primitive& primitive, const Values& inputs);
  Values append(Primitive primitive, const Values& inputs, const OutputTypes& output_types);

 private:
  Graph graph_;
  std::map<ValueId, Value> buffers_;
  size_t tensor_bytes_ = 0;
  std::vector<TensorType> input_types_;  ///< Only so that `infer` need not allocate it each time.
  OriginPointer origin_ = std::make_shared<Origin>();
};

inline const ValueInfo& Value::info() const { return builder().graph().values[id_]; }
inline bool Value::is_known() const { return builder().is_known(*this); }

/// Adds a primitive that has one output to the graph of its inputs.
Value emit(Primitive primitive, const Values& inputs);

/// Unrolls a loop: calls `iteration` with each number below `count`. If the first few iterations
/// show that all would exceed the limit on values, it throws at once.
void unroll(GraphBuilder& builder, int64_t count, const std::function<void(int64_t)>& iteration);

}  // namespace treadle::ir
