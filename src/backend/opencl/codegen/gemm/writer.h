// Filling in the templates of a matrix product.
#pragma once

#include "backend/opencl/codegen/gemm/matrices.h"
#include "backend/opencl/codegen/kernel_builder.h"

namespace treadle::opencl {

/// Writes one kernel of gemm.cl, gemm_tensor_cores.cl or row_product.cl, for the task's variant.
class GemmWriter {
 public:
  /// Both must outlive it.
  GemmWriter(const Gemm& gemm, const Task& task);

  /// One of these two comes before `finish` or `finish_into`.
  void read_lhs();
  void compute_lhs(const Task& depthwise);

  Kernels finish();

  /// Writes the raw sums to `result`.
  Kernel finish_into(const Location& result);

  /// A part for row_bundle.cl. `norm` may be null.
  Kernel finish_row(const Task* norm);

 private:
  bool has_dot_products() const;
  bool has_half_weights() const;
  bool is_short_gather() const;

  void define_batch(std::string_view name, Sizes strides, Size factor = 1);
  void define_split(Size operands, int64_t elements_in_each);
  void define_runs(Size split);
  void define_words();
  void read_rhs(bool by_columns = false, int64_t multiple = 4);

  Kernel finish_kernel();
  Kernel finish_on_tensor_cores();

  const Gemm& gemm_;
  const Task& task_;
  Tiling tiling_;
  KernelBuilder kernel_;
  std::string method_;
  std::vector<std::string_view> files_;
  bool computes_lhs_ = false;
};

}  // namespace treadle::opencl
