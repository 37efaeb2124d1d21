#include "backend/opencl/codegen/gemm/writer.h"

#include <numeric>

#include "backend/opencl/codegen/gemm/narrow.h"
#include "backend/opencl/codegen/gemm/row_products.h"
#include "backend/opencl/codegen/ops/window.h"

namespace treadle::opencl {
namespace {

constexpr int64_t kMaxUnrolledK = 32;
constexpr int64_t kWarmGroups = 8;

struct ArithmeticCode {
  const char* operand;
  const char* file;
  int terms_between_joins;  ///< Of narrow sums to wide ones. 0 if it has only the wide.
};

ArithmeticCode code_of(Variant::Arithmetic arithmetic) {
  switch (arithmetic) {
    case Variant::Arithmetic::half: return {"half", "half_sums.cl", 16};
    case Variant::Arithmetic::dot_products: return {"uint", "dot_sums.cl", 0};
    case Variant::Arithmetic::floats: return {"float", "float_sums.cl", 256};
    default: return {"Value", "plain_sums.cl", 0};
  }
}

const char* ptx_type(DataType dtype) {
  if (is_float(dtype)) return dtype == DataType::float16 ? "\"f16\"" : "\"tf32\"";
  return dtype == DataType::int8 ? "\"s8\"" : "\"u8\"";
}

}  // namespace

GemmWriter::GemmWriter(const Gemm& gemm, const Task& task)
    : gemm_(gemm),
      task_(task),
      tiling_(task.variant.tiling),
      kernel_(task, task.result_dtype(), vector_width(gemm.size.columns)),
      method_(define_zero_points(kernel_, task, describe(task.variant))) {
  const GemmShape& size = gemm.size;
  kernel_.size("ROWS", size.rows);
  kernel_.size("COLUMNS", size.columns);
  kernel_.size("K_SIZE", size.k_size);
  kernel_.size("GROUP_COLUMNS", gemm.output_row_stride > size.columns ? size.columns : Size(0));
  kernel_.size("OUTPUT_ROW_STRIDE", gemm.output_row_stride);
  define_batch("OUTPUT_BATCH(batch)", gemm.batch.strides[2]);

  const bool has_half_arithmetic = task.variant.arithmetic == Variant::Arithmetic::half;
  const std::string operand = code_of(task.variant.arithmetic).operand;
  kernel_.define("OPERANDS_ARE_HALVES", has_half_arithmetic ? 1 : 0);
  kernel_.define("Operand", operand);
  kernel_.define("Operand4", operand + "4");
  if (backend::is_integer_gemm(*task.group.anchor)) {
    kernel_.define("HAS_WEIGHTS_ZEROS", is_symmetric(task) ? 0 : 1);
    kernel_.define("WEIGHTS_FLIP", flip_to_int8(task.graph.type(task.input(1).value).dtype));
  }
  if (has_half_weights() && !has_half_arithmetic) method_ += ", half";

  kernel_.define("TILE_ROWS", tiling_.tile_rows);
  kernel_.define("TILE_COLUMNS", tiling_.tile_columns);
  kernel_.define("ITEM_ROWS", tiling_.item_rows);
  kernel_.define("ITEM_COLUMNS", tiling_.item_columns);
  kernel_.define("LOCAL_SPLIT_K", tiling_.local_split_k);
  kernel_.define("SPLIT_K", tiling_.split_k);
  kernel_.size("ROW_TILES", ceil_divide(size.rows, tiling_.tile_rows));
  kernel_.size("COLUMN_TILES", ceil_divide(size.columns, tiling_.tile_columns));
}

void GemmWriter::read_lhs() {
  kernel_.operand("input", gemm_.input_location, gemm_.is_lhs_in_vectors());
  define_window(kernel_, gemm_.window, gemm_.input, gemm_.output);
  kernel_.size("CHANNELS", gemm_.input.shape.back());
  kernel_.define("INPUT_IS_VECTORS", gemm_.is_lhs_in_vectors() ? 1 : 0);
  define_batch("INPUT_BATCH(batch)", gemm_.batch.strides[0]);
  files_ = {"window.cl", has_dot_products() ? "word_operands.cl" : "gemm_lhs.cl"};
}

void GemmWriter::compute_lhs(const Task& depthwise) {
  kernel_.operand("input", depthwise.locate(depthwise.input(0)), true);
  define_window(kernel_, *depthwise.group.window(), depthwise.input(0).view,
                depthwise.output().shape);
  kernel_.buffer("filters", depthwise_filters(depthwise));
  kernel_.expression("AFTER_DEPTHWISE", depthwise.group, 4);
  files_ = {"window.cl", "separable_lhs.cl"};
  method_ += ", with the depthwise before";
  computes_lhs_ = true;
}

Kernels GemmWriter::finish() {
  if (tiling_.split_k == 1) {
    kernel_.store_through_expression();
    return {finish_kernel()};
  }
  return {finish_into(scratch(task_.result_dtype(), task_.output().size() * tiling_.split_k)),
          combine_partials(task_, ir::Reduction::sum, tiling_.split_k)};
}

Kernel GemmWriter::finish_into(const Location& result) {
  kernel_.size("OUTPUTS", task_.output().size());
  kernel_.output("partials", result);
  kernel_.define("STORE(at, sums)", "WRITE_partials(split * OUTPUTS + (at), sums)");
  return finish_kernel();
}

Kernel GemmWriter::finish_row(const Task* norm) {
  files_ = define_row_lhs(kernel_, task_, norm, tiling_.workers());
  read_rhs();
  files_.insert(files_.end(), {"dense_row.cl", "row_product.cl"});
  define_split(split_size(tiling_, gemm_.size, k_step(tiling_)), 1);
  kernel_.store_through_expression();
  return kernel_.finish(files_, method_, tiling_.workers(),
                        {work_groups(tiling_, gemm_.size), 1, 1});
}

bool GemmWriter::has_dot_products() const {
  return task_.variant.arithmetic == Variant::Arithmetic::dot_products;
}

bool GemmWriter::has_half_weights() const {
  if (task_.variant.method == Variant::Method::tensor_cores) {
    return tensor_core_operand(gemm_, task_) == DataType::float16;
  }
  return gemm_.constant_weights && gemm_.constant_weights->constant->type.dtype !=
                                       task_.graph.type(task_.input(1).value).dtype;
}

/// Whether K is short and the lhs is read element by element, as in a first layer. If the loop over
/// K is then unrolled, each element's place in the window is a constant.
bool GemmWriter::is_short_gather() const {
  const Size k_size = gemm_.size.k_size;
  return !gemm_.is_lhs_in_vectors() && k_size.is_constant() && k_size <= kMaxUnrolledK &&
         tiling_.local_split_k * tiling_.split_k == 1;
}

void GemmWriter::define_batch(std::string_view name, Sizes strides, Size factor) {
  for (Size& stride : strides) stride *= factor;
  kernel_.define(name, kernel_.offset_code("batch", gemm_.batch.shape, strides));
}

/// Without a ragged end, no read needs to be checked against it.
void GemmWriter::define_split(Size operands, int64_t elements_in_each) {
  kernel_.size("SPLIT_SIZE", operands);
  const Size covered = operands * elements_in_each * tiling_.split_k;
  kernel_.define("STEPS_END_WITH_K", is_known_equal(covered, gemm_.size.k_size) ? 1 : 0);
}

/// gemm.cl takes K in runs, through which the tap stays the same and no sums need joining.
void GemmWriter::define_runs(Size split) {
  constexpr int64_t kTermsInPair = 8;
  const int64_t pair = 2 * k_step(tiling_);
  const int64_t in_operand = has_dot_products() ? 4 : 1;
  const Size channels = gemm_.input.shape.back();
  const bool holds_taps = tiling_.staged_k == 0 && element_count(gemm_.window.size) > 1 &&
                          is_known_multiple(channels, pair * in_operand) &&
                          is_known_multiple(split, pair);
  const int64_t pairs_at_tap =
      holds_taps ? std::gcd<int64_t, int64_t>(channels / in_operand, split) / pair : 0;
  const int64_t pairs_to_join =
      code_of(task_.variant.arithmetic).terms_between_joins / kTermsInPair;
  kernel_.define("HOLDS_TAPS", holds_taps ? 1 : 0);
  kernel_.define("K_IN_OPERAND", in_operand);
  kernel_.define("RUN_PAIRS", std::gcd(pairs_at_tap, pairs_to_join));
}

void GemmWriter::define_words() {
  const Matrices& matrices = *gemm_.constant_weights;
  const Location words = matrices.packed_in_words();
  kernel_.buffer("weights", words);
  define_batch("WEIGHTS_BATCH(batch)", gemm_.batch.strides[1],
               words.weights->type.size() / matrices.count());
  kernel_.define("INPUT_FLIP", flip_to_int8(gemm_.input_location.dtype));
  kernel_.define("INPUT_ALIGNMENT", gemm_.is_lhs_in_vectors(kChunkBytes) ? kChunkBytes
                                    : gemm_.is_lhs_in_vectors()          ? 4
                                                                         : 1);
  const DotProduct form = task_.traits.dot_product;
  kernel_.define("IS_KHRONOS", form == DotProduct::khronos ? 1 : 0);
  kernel_.define("IS_ARM", form == DotProduct::arm ? 1 : 0);
  kernel_.define("IS_ARM_ACCUMULATING", form == DotProduct::arm_accumulating ? 1 : 0);
}

/// Constant weights are packed as Matrices::packed says.
void GemmWriter::read_rhs(bool by_columns, int64_t multiple) {
  if (const ir::NarrowMatrix* weights = quantized_weights(task_)) {
    define_quantized_weights(kernel_, *weights);
    method_ += fmt::format(", {} weights", weights->name());
    files_.insert(files_.end(), {"narrow_weights.cl", "narrow_rhs.cl"});
    return;
  }
  Location weights = gemm_.weights;
  ir::View view = gemm_.weights_view;
  Size matrix = 1;
  if (gemm_.constant_weights) {
    weights = gemm_.constant_weights->packed(by_columns, multiple);
    const int64_t pitch = weights.weights->type.shape[1];
    view.strides = by_columns ? Sizes{1, pitch} : Sizes{pitch, 1};
    matrix = weights.weights->type.size() / gemm_.constant_weights->count();
  }
  weights.is_image = task_.variant.method == Variant::Method::images;
  kernel_.buffer("weights", weights);
  kernel_.define("WEIGHTS_ARE_BFLOAT16",
                 is_float(task_.dtype()) && weights.dtype == DataType::uint16 ? 1 : 0);
  kernel_.define("WEIGHTS_ARE_IMAGE", weights.is_image ? 1 : 0);
  const bool are_vectors = gemm_.constant_weights ? !by_columns : gemm_.is_rhs_in_vectors(view);
  kernel_.define("WEIGHTS_ARE_VECTORS", are_vectors ? 1 : 0);
  kernel_.size("WEIGHTS_K_STRIDE", weights.is_image ? Size(1) : view.strides[0]);
  kernel_.size("WEIGHTS_COLUMN_STRIDE", view.strides[1]);
  define_batch("WEIGHTS_BATCH(batch)", gemm_.batch.strides[1],
               weights.is_image ? gemm_.size.k_size : matrix);
  files_.emplace_back("gemm_rhs.cl");
}

Kernel GemmWriter::finish_kernel() {
  if (task_.variant.method == Variant::Method::tensor_cores) return finish_on_tensor_cores();
  has_dot_products() ? define_words() : read_rhs();
  kernel_.define("STAGED_K", tiling_.staged_k);
  kernel_.define("LOCAL_VECTORS", local_values(task_.variant) / 4);
  const GemmShape size = in_operands(gemm_.size, task_.variant.arithmetic);
  const Size split = split_size(tiling_, size, k_step(tiling_));
  define_split(split, has_dot_products() ? 4 : 1);
  define_runs(split);
  kernel_.define("HAS_FEW_REGISTERS", task_.traits.architecture->has_few_registers() ? 1 : 0);
  const bool uses_subgroups = tiling_.uses_subgroups != 0;
  if (uses_subgroups) kernel_.define("SUBGROUP_SIZE", kFixedSubgroupSize);
  kernel_.define("UNROLLS_K", uses_subgroups && is_short_gather() ? 1 : 0);
  if (task_.variant.arithmetic == Variant::Arithmetic::half) files_.emplace_back("exact_sums.cl");
  files_.insert(files_.end(),
                {"gemm_tile.cl", code_of(task_.variant.arithmetic).file,
                 uses_subgroups ? "subgroup_operands.cl" : "own_operands.cl", "gemm.cl"});
  return kernel_.finish(files_, method_, tiling_.workers(),
                        {work_groups(tiling_, gemm_.size), 1, 1});
}

Kernel GemmWriter::finish_on_tensor_cores() {
  const DataType operand = tensor_core_operand(gemm_, task_);
  const int64_t chunk_k = elements_in_chunk(operand);
  const bool has_rhs_chunks = is_rhs_in_chunks(gemm_, task_);
  has_rhs_chunks ? read_rhs(true, chunk_k) : read_rhs();
  const DataType rhs = task_.graph.type(task_.input(1).value).dtype;
  kernel_.define("LHS_TYPE", ptx_type(operand));
  kernel_.define("RHS_TYPE", ptx_type(is_float(operand) ? operand : rhs));
  kernel_.define("CHUNK_K", chunk_k);
  kernel_.define("LHS_IS_CHUNKS", !computes_lhs_ && is_lhs_in_chunks(gemm_, task_) ? 1 : 0);
  kernel_.define("RHS_IS_CHUNKS", has_rhs_chunks ? 1 : 0);
  const int64_t chunks = tiling_.staged_k / kChunkBytes;
  kernel_.define("CHUNKS", chunks);
  kernel_.define("STAGES", tensor_stages(tiling_, task_.traits));
  define_split(split_size(tiling_, gemm_.size, chunks * chunk_k), 1);
  kernel_.define("HOLDS_TAPS", 0);

  const bool makes_halves = computes_lhs_ || quantized_weights(task_) != nullptr;
  const bool may_overflow = operand == DataType::float16 && makes_halves;
  if (may_overflow) kernel_.check_halves();
  kernel_.define("AS_HALVES", may_overflow ? "CHECKED_HALVES" : "");
  const bool is_split = task_.variant.arithmetic == Variant::Arithmetic::split;
  kernel_.define("SPLITS_FLOATS", is_split ? 1 : 0);
  // An epilogue for each of a lane's sums is much code. It pays only if many work-groups find it
  // in the instruction cache.
  const bool comes_often =
      work_groups(tiling_, gemm_.size).hint() >= kWarmGroups * task_.traits.compute_units;
  kernel_.define("STORES_DIRECTLY", comes_often && tiling_.local_split_k == 1 && !is_split ? 1 : 0);
  if (is_split) files_.emplace_back("exact_sums.cl");
  if (operand == DataType::float32 && !is_split) method_ += ", tf32";
  files_.insert(files_.end(), {"gemm_tile.cl", "ptx.cl", "fragments.cl", "tensor_core_operands.cl",
                               "gemm_tensor_cores.cl"});
  return kernel_.finish(files_, method_, tiling_.workers() * kWarp,
                        {work_groups(tiling_, gemm_.size), 1, 1});
}

}  // namespace treadle::opencl
