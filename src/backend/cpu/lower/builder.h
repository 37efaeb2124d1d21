// Collecting a Program's loops, constants and temporary memory, one op after another.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "backend/common/arena.h"
#include "backend/common/fusion.h"
#include "backend/common/shared_cache.h"
#include "backend/cpu/microkernels/kernels.h"
#include "backend/cpu/program.h"

namespace treadle::cpu {

using backend::Access;
using backend::Group;
using backend::is_integer_gemm;

/// What the Builders of one Program share. All but `functions` are the Backend's.
struct Resources {
  const Kernels& kernels;
  ThreadPool& pool;
  int64_t pieces;  ///< Work that is cut into so many can be shared by the speeds of the cores.
  backend::SharedCache<Tensor>& constants;
  ShapeFunctions& functions;
  bool fast_math;
  bool fp16;
};

/// How to pack weights into the layout that a microkernel reads.
struct Packing {
  std::string name;  ///< Together with the sources and their views, it determines the result.
  Size words;        ///< Its size, in elements of four bytes.
  std::function<ParallelLoops(std::span<const Address> sources, Address packed)> loops;

  /// Writes the first source back from the packed form, and owns all that it needs for that. With
  /// it, the weights need not stay in memory as the file had them. Null if packing loses anything.
  std::function<ParallelLoops(Address packed, Address source)> unpacking_loops = nullptr;
};

/// The position of a value inside a larger one, such as a part of a Concat inside the result.
struct Embedding {
  ir::ValueId whole;
  Size offset;
  Size row_stride = 0;  ///< Zero if the value is dense there.
};

/// A buffer's id is its value's. Those that the ops add come after the graph's.
class Builder {
 public:
  Builder(const ir::Graph& graph, const Resources& resources);

  const ir::Graph& graph() const { return *graph_; }
  const Resources& resources() const { return resources_; }
  const Kernels& kernels() const { return resources_.kernels; }
  int64_t threads() const { return resources_.pool.threads(); }
  int64_t pieces() const { return resources_.pieces; }
  bool has_fast_math() const { return resources_.fast_math; }
  DataType dtype(const Access& access) const { return graph_->type(access.value).dtype; }
  bool is_constant(const Access& access) const { return graph_->is_constant(access.value); }

  /// Where a value starts, or a view's first element is. The current op keeps it alive.
  Address address(ir::ValueId value);
  Address address(const Access& access);

  /// Must come before any op uses the value.
  void place(ir::ValueId value, Embedding embedding) { embeddings_.emplace(value, embedding); }
  std::optional<Embedding> embedding(ir::ValueId value) const;

  template <typename T>
  PerShape<T> per_shape(const ShapeFunction<T>& function, Hash name = unique_hash()) {
    return resources_.functions.add(function, name);
  }

  /// Where there is a float32 zero.
  Address zero();

  /// Gives no memory to a value that the current op alone uses, and that only in line buffers.
  void omit(ir::ValueId value) { lifetimes_[value] = {}; }

  /// Memory for the current op alone.
  Address temporary(Size elements, size_t element_bytes = sizeof(float));

  /// Constants are packed now, unless a living Program has done so; other values in each run.
  Address packed(const std::vector<Access>& sources, const Packing& packing);

  /// The same for a constant that is no value of the graph, such as a part of a narrow matrix.
  Address packed(const ir::ConstantPointer& constant, const ir::View& view, const Packing& packing);

  /// The result of `derive` on a constant, given its view's first element. It is cached as packed
  /// weights are.
  const Tensor& derived(const Access& constant, std::string_view name,
                        const std::function<Tensor(const void*)>& derive);

  void add(ParallelLoop loop) { loops_.push_back(std::move(loop)); }
  void add(ParallelLoops loops) { std::ranges::move(loops, std::back_inserter(loops_)); }
  ParallelLoop take_last_loop();
  void end_op(backend::KernelInfo kernel);

  /// `outputs` are where the ops leave the graph's outputs.
  Listing finish(std::span<const Access> outputs) &&;

 private:
  using ConstantViews = std::vector<std::pair<ir::ConstantPointer, ir::View>>;

  static Hash key_of(const ConstantViews& constants, std::string_view name);
  Address packed_constants(const ConstantViews& constants, const Packing& packing);
  std::shared_ptr<const Tensor> find_or_pack(const ConstantViews& constants,
                                             const Packing& packing) const;
  Tensor pack_now(const ConstantViews& constants, const Packing& packing) const;
  bool is_in_arena(size_t buffer) const { return !is_known_equal(lifetimes_[buffer].bytes, 0); }
  size_t add_buffer();
  void keep(size_t buffer, std::shared_ptr<const Tensor> constant);
  void place_output(const Access& output, size_t index);

  const ir::Graph* graph_;
  Resources resources_;
  Listing listing_;
  ParallelLoops loops_;
  std::vector<backend::Lifetime> lifetimes_;  ///< By buffer. Empty for those outside the arena.
  std::map<size_t, Buffer> outside_arena_;
  std::map<ir::ValueId, Embedding> embeddings_;
};

}  // namespace treadle::cpu
