// What a delegate needs of LiteRT's published interface, under the names that it has there, less
// their prefix `TfLite`.
//
// LiteRT only ever appends to these structures. Those that it allocates end here after the last
// member that we use, and so must not be copied. Its Python package exports none of its functions:
// all calls go through a Context.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>

namespace treadle::plugins::litert::host {

enum class Status : int { ok = 0, error = 1 };

/// In the place of a tensor's index, for an input that is left out.
constexpr int kOptionalTensor = -1;

/// A count, which that many elements follow.
template <typename T>
struct Array {
  int size;
};
using IntArray = Array<int>;

/// A null array has none.
template <typename T>
std::span<const T> elements(const Array<T>* array) {
  if (array == nullptr) return {};
  return {reinterpret_cast<const T*>(array + 1), static_cast<std::size_t>(array->size)};
}

struct Free {
  void operator()(void* memory) const { std::free(memory); }
};

/// It comes from malloc, since the host frees the arrays that it takes over.
template <typename Integers>
std::unique_ptr<IntArray, Free> make_array(const Integers& values) {
  auto* const memory = static_cast<int*>(std::malloc((1 + values.size()) * sizeof(int)));
  if (memory == nullptr) throw std::bad_alloc();
  int* next = memory + 1;
  for (const auto value : values) *next++ = static_cast<int>(value);
  return std::unique_ptr<IntArray, Free>(new (memory) IntArray{static_cast<int>(values.size())});
}

/// Only those that are treated apart have names here.
enum class Type : int { complex64 = 8, complex128 = 12, resource = 14 };

enum class AllocationType : int { constant = 1, arena = 2, dynamic = 4, set_in_prepare = 5 };

enum class QuantizationType : int { none, affine, blockwise };

struct AffineQuantization {
  const Array<float>* scale;
  const IntArray* zero_point;
  std::int32_t quantized_dimension;
};

struct BlockwiseQuantization {
  std::int32_t scale;       ///< The index of a tensor.
  std::int32_t zero_point;  ///< Likewise.
  std::int32_t blocksize;
};

struct DimensionMetadata {
  int format;
  int dense_size;
  const IntArray* array_segments;
  const IntArray* array_indices;
};

struct Sparsity {
  const IntArray* traversal_order;
  const IntArray* block_map;
  const DimensionMetadata* dim_metadata;
  int dim_metadata_size;
};

/// The memory that holds a model's file. It is the one C++ class among these.
class Allocation {
 public:
  virtual ~Allocation() = default;
  virtual const void* base() const = 0;
  virtual std::size_t bytes() const = 0;
};

struct Context;
struct Delegate;

struct Tensor {
  Type type;
  void* data;
  const IntArray* dims;
  float scale;
  std::int32_t zero_point;
  AllocationType allocation_type;
  std::size_t bytes;
  const Allocation* allocation;
  const char* name;
  Delegate* delegate;
  int buffer_handle;
  bool data_is_stale;
  bool is_variable;
  struct {
    QuantizationType type;
    const void* params;
  } quantization;
  const Sparsity* sparsity;
  const IntArray* dims_signature;
};

struct Node {
  const IntArray* inputs;
  const IntArray* outputs;
  const IntArray* intermediates;
  const IntArray* temporaries;
  void* user_data;
  const void* builtin_data;
  const void* custom_initial_data;
  int custom_initial_data_size;
};

struct Registration {
  void* (*init)(Context*, const char* buffer, std::size_t length);
  void (*free)(Context*, void* user_data);
  Status (*prepare)(Context*, Node*);
  Status (*invoke)(Context*, Node*);
  const char* (*profiling_string)(const Context*, const Node*);
  std::int32_t builtin_code;
  const char* custom_name;
  int version;
  void* registration_external;
  void* async_kernel;
  std::uint64_t inplace_operator;
};

/// Nodes that become one, with the tensors that cross their boundary.
struct DelegateParams {
  Delegate* delegate;
  const IntArray* nodes_to_replace;
  const IntArray* input_tensors;
  const IntArray* output_tensors;
};

/// One subgraph of an interpreter.
struct Context {
  std::size_t tensors_size;
  Status (*GetExecutionPlan)(Context*, IntArray** plan);
  Tensor* tensors;
  void* impl;
  Status (*ResizeTensor)(Context*, Tensor*, IntArray* taken_over);
  void (*ReportError)(Context*, const char* format, ...);
  void* AddTensors;
  Status (*GetNodeAndRegistration)(Context*, int index, Node**, Registration**);
  Status (*ReplaceNodeSubsetsWithDelegateKernels)(Context*, Registration, const IntArray* nodes,
                                                  Delegate*);
  int recommended_num_threads;
  void* GetExternalContext;
  void* SetExternalContext;
  bool allow_fp32_relax_to_fp16;
  void* profiler;
  void* AllocatePersistentBuffer;
  void* AllocateBufferForEval;
  void* RequestScratchBufferInArena;
  void* GetScratchBuffer;
  void* ResizeTensorExplicit;
  Status (*PreviewDelegatePartitioning)(Context*, const IntArray* nodes, DelegateParams** list,
                                        int* count);
  void* GetTensor;
  void* GetEvalTensor;
  void* GetModelMetadata;
  Status (*AcquireSubgraphContext)(Context*, int index, Context** acquired);
  Status (*ReleaseSubgraphContext)(Context*, int index);
};

/// The delegate stays applied when an input is resized, and may size its outputs as it runs.
constexpr std::int64_t kAllowDynamicTensors = 1;

struct Delegate {
  void* data;
  Status (*Prepare)(Context*, Delegate*);
  void* CopyFromBufferHandle;
  void* CopyToBufferHandle;
  void* FreeBufferHandle;
  std::int64_t flags;
  void* opaque_delegate_builder;
};

}  // namespace treadle::plugins::litert::host
