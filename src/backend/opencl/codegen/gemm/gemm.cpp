#include "backend/opencl/codegen/gemm/gemm.h"

#include <algorithm>
#include <numeric>

#include "backend/opencl/codegen/bundle.h"
#include "backend/opencl/codegen/gemm/narrow.h"
#include "backend/opencl/codegen/gemm/row_products.h"
#include "backend/opencl/codegen/source.h"
#include "backend/opencl/codegen/window.h"
#include "ir/numbers.h"

namespace treadle::opencl {
namespace {

using Method = Variant::Method;
using Arithmetic = Variant::Arithmetic;

/// Tensor cores' operands are copied in chunks of this many bytes.
constexpr int64_t kChunkBytes = 16;
constexpr int64_t kMaxFusedTaps = 25;
constexpr int64_t kMaxUnrolledK = 32;

struct ArithmeticCode {
  const char* operand;
  const char* file;
  int terms_between_joins;  ///< Of narrow sums to wide ones. 0 if it has only the wide.
};

/// In the order of Arithmetic.
constexpr auto kArithmeticCodes = std::to_array<ArithmeticCode>({{"Value", "plain_sums.cl", 0},
                                                                 {"half", "half_sums.cl", 16},
                                                                 {"uint", "dot_sums.cl", 0},
                                                                 {"float", "float_sums.cl", 256}});

bool is_whole_vectors(ir::View view, const SymbolicLoop& batch, size_t array, int64_t width = 4) {
  view.shape.insert(view.shape.begin(), batch.shape.begin(), batch.shape.end());
  view.strides.insert(view.strides.begin(), batch.strides[array].begin(),
                      batch.strides[array].end());
  return is_vectorizable(view, width);
}

int64_t chunk_k(const Gemm& gemm) {
  return kChunkBytes / static_cast<int64_t>(size_of(gemm.input_location.dtype));
}

bool is_lhs_in_chunks(const Gemm& gemm) {
  return is_whole_vectors(gemm.input, gemm.batch, 0, chunk_k(gemm));
}

bool suits_tensor_cores(const Gemm& gemm, const Task& task) {
  if (!task.traits.has_tensor_cores || !gemm.constant_weights) return false;
  const DataType input = gemm.input_location.dtype;
  if (backend::is_integer_gemm(*task.group.anchor)) return true;
  return input == gemm.constant_weights->constant->type.dtype &&
         (input == DataType::float16 || (input == DataType::float32 && task.storage.fast_math));
}

/// On the GPUs of `can_be_image`. The copies of a kernel cannot choose among images.
bool suits_images(const Gemm& gemm, const Task& task, int64_t copies) {
  if (!task.traits.shares_host_memory || !gemm.constant_weights || copies > 1) return false;
  const Matrices& weights = *gemm.constant_weights;
  const DataType dtype = weights.constant->type.dtype;
  return (dtype == DataType::float32 || dtype == DataType::float16) &&
         std::max(weights.count() * weights.k_size, ceil_divide(weights.columns, 4)) <=
             task.traits.max_image_side;
}

/// Besides the plain one.
std::optional<Arithmetic> narrow_arithmetic(const Gemm& gemm, const Task& task) {
  const Traits& traits = task.traits;
  if (!gemm.constant_weights || traits.has_tensor_cores) return std::nullopt;
  if (backend::is_integer_gemm(*task.group.anchor)) {
    if (traits.dot_product != DotProduct::none) return Arithmetic::dot_products;
    if (traits.architecture->integer_slowness > 1) return Arithmetic::floats;
  }
  const bool are_halves = gemm.input_location.dtype == DataType::float16 &&
                          gemm.constant_weights->constant->type.dtype == DataType::float16;
  if (are_halves && traits.has_half_arithmetic &&
      task.storage.half_gemms.contains(task.group.anchor)) {
    return Arithmetic::half;
  }
  return std::nullopt;
}

/// The bit that turns a byte of that type into an int8, and the number that then becomes 0.
int flip_to_int8(DataType dtype) { return dtype == DataType::uint8 ? 0x80 : 0; }

/// Whether the zero points of an integer gemm's weights are 0 once those are int8.
bool is_symmetric(const Task& task) {
  const ir::ConstantPointer& constant = task.graph.values[task.input(3).value].constant;
  if (!constant) return false;
  const int64_t middle = flip_to_int8(constant->type.dtype);
  return std::ranges::all_of(ir::numbers_of<int64_t>(constant->load()),
                             [&](int64_t zero) { return zero == middle; });
}

Candidates tilings_for(const Gemm& gemm, const Task& task, int64_t copies, int64_t lhs_reads) {
  GemmCost cost{gemm.size.hints(), std::max<int64_t>(size_of(task.result_dtype()), 4), lhs_reads};
  cost.size.batches *= copies;
  cost.is_lhs_gathered = !is_whole_vectors(gemm.input, gemm.batch, 0);
  cost.has_zero_points = backend::is_integer_gemm(*task.group.anchor);
  cost.has_word_operands = size_of(task.result_dtype()) == 4;
  Candidates list = plain_tilings(cost, task.traits);
  if (const auto arithmetic = narrow_arithmetic(gemm, task); arithmetic && lhs_reads == 1) {
    cost.has_zero_points = cost.has_zero_points && !is_symmetric(task);
    std::ranges::copy(plain_tilings(cost, task.traits, *arithmetic), std::back_inserter(list));
  }
  for (auto [variant, time] : suits_images(gemm, task, copies) ? list : Candidates()) {
    variant.method = Method::images;
    list.push_back({variant, time * task.traits.architecture->image_slowness});
  }
  if (suits_tensor_cores(gemm, task)) {
    cost.value_bytes = static_cast<int64_t>(size_of(gemm.input_location.dtype));
    std::ranges::copy(tensor_tilings(cost, task.traits), std::back_inserter(list));
  }
  return list;
}

Candidates ranked(Candidates list) {
  std::ranges::stable_sort(list, {}, &Candidate::nanoseconds);
  return list;
}

/// Writes one kernel of gemm.cl or gemm_tensor_cores.cl.
class GemmWriter {
 public:
  GemmWriter(const Gemm& gemm, const Task& task)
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
    define_operand_types();
    if (backend::is_integer_gemm(*task.group.anchor)) {
      kernel_.define("HAS_WEIGHTS_ZEROS", is_symmetric(task) ? 0 : 1);
      kernel_.define("WEIGHTS_FLIP", flip_to_int8(task.graph.type(task.input(1).value).dtype));
    }
    if (has_half_weights() && task.variant.arithmetic != Arithmetic::half) method_ += ", half";
    kernel_.define("TILE_ROWS", tiling_.tile_rows);
    kernel_.define("TILE_COLUMNS", tiling_.tile_columns);
    kernel_.define("ITEM_ROWS", tiling_.item_rows);
    kernel_.define("ITEM_COLUMNS", tiling_.item_columns);
    kernel_.define("LOCAL_SPLIT_K", tiling_.local_split_k);
    kernel_.define("SPLIT_K", tiling_.split_k);
    kernel_.size("ROW_TILES", ceil_divide(size.rows, tiling_.tile_rows));
    kernel_.size("COLUMN_TILES", ceil_divide(size.columns, tiling_.tile_columns));
  }

  void read_lhs() {
    const bool is_in_vectors = is_whole_vectors(gemm_.input, gemm_.batch, 0);
    kernel_.operand("input", gemm_.input_location, is_in_vectors);
    define_window(kernel_, gemm_.window, gemm_.input, gemm_.output);
    kernel_.size("CHANNELS", gemm_.input.shape.back());
    kernel_.define("INPUT_IS_VECTORS", is_in_vectors ? 1 : 0);
    define_batch("INPUT_BATCH(batch)", gemm_.batch.strides[0]);
    files_ = {"window.cl", has_dot_products() ? "word_operands.cl" : "gemm_lhs.cl"};
  }

  Kernel finish_row(const Task* norm) {
    files_ = define_row_lhs(kernel_, task_, norm, tiling_.workers());
    files_.insert(files_.end(), {"gemm_rhs.cl", "dense_row.cl", "row_product.cl"});
    read_rhs();
    define_split(split_size(tiling_, gemm_.size, k_step(tiling_)), 1);
    kernel_.store_through_expression();
    return kernel_.finish(files_, method_, tiling_.workers(),
                          {work_groups(tiling_, gemm_.size), 1, 1});
  }

  void compute_lhs(const Task& depthwise) {
    kernel_.operand("input", depthwise.locate(depthwise.input(0)), true);
    define_window(kernel_, *depthwise.group.window(), depthwise.input(0).view,
                  depthwise.output().shape);
    kernel_.buffer("filters", depthwise_filters(depthwise));
    kernel_.expression("AFTER_DEPTHWISE", depthwise.group, 4);
    files_ = {"window.cl", "separable_lhs.cl"};
    method_ += ", with the depthwise before";
    computes_lhs_ = true;
  }

  Kernel finish_into(const Location& result) {
    kernel_.size("OUTPUTS", task_.output().size());
    kernel_.output("partials", result);
    kernel_.define("STORE(at, sums)", "WRITE_partials(split * OUTPUTS + (at), sums)");
    return finish_kernel();
  }

  Kernels finish() {
    if (tiling_.split_k == 1) {
      kernel_.store_through_expression();
      return {finish_kernel()};
    }
    return {finish_into(scratch(task_.result_dtype(), task_.output().size() * tiling_.split_k)),
            combine_partials(task_, ir::Reduction::sum, tiling_.split_k)};
  }

 private:
  bool has_dot_products() const { return task_.variant.arithmetic == Arithmetic::dot_products; }

  const ArithmeticCode& arithmetic_code() const {
    return kArithmeticCodes.at(static_cast<size_t>(task_.variant.arithmetic));
  }

  bool has_half_weights() const {
    return gemm_.constant_weights && gemm_.constant_weights->constant->type.dtype !=
                                         task_.graph.type(task_.input(1).value).dtype;
  }

  void define_operand_types() {
    const std::string type = arithmetic_code().operand;
    kernel_.define("OPERANDS_ARE_HALVES", task_.variant.arithmetic == Arithmetic::half ? 1 : 0);
    kernel_.define("Operand", type);
    kernel_.define("Operand4", type + "4");
  }

  void define_batch(std::string_view name, Sizes strides, Size factor = 1) {
    for (Size& stride : strides) stride *= factor;
    kernel_.define(name, kernel_.offset_code("batch", gemm_.batch.shape, strides));
  }

  Kernel finish_kernel() {
    const std::array<Size, 3> groups = {work_groups(tiling_, gemm_.size), 1, 1};
    if (task_.variant.method == Method::tensor_cores) {
      define_tensor_cores();
      files_.insert(files_.end(), {"gemm_tile.cl", "ptx.cl", "gemm_tensor_cores.cl"});
      return kernel_.finish(files_, method_, tiling_.workers() * kWarp, groups);
    }
    if (const ir::NarrowMatrix* weights = quantized_weights(task_)) {
      define_quantized_weights(kernel_, *weights);
      method_ += fmt::format(", {} weights", weights->name());
      files_.insert(files_.end(), {"narrow_weights.cl", "narrow_rhs.cl"});
    } else if (has_dot_products()) {
      define_words();
    } else {
      read_rhs();
      files_.emplace_back("gemm_rhs.cl");
    }
    kernel_.define("STAGED_K", tiling_.staged_k);
    kernel_.define("LOCAL_VECTORS", local_values(task_.variant) / 4);
    const GemmShape size = in_operands(gemm_.size, task_.variant.arithmetic);
    define_split(split_size(tiling_, size, k_step(tiling_)), has_dot_products() ? 4 : 1);
    kernel_.define("HAS_FEW_REGISTERS", task_.traits.architecture->has_few_registers() ? 1 : 0);
    define_runs(split_size(tiling_, size, k_step(tiling_)));
    const bool uses_subgroups = tiling_.uses_subgroups != 0;
    if (uses_subgroups) kernel_.define("SUBGROUP_SIZE", kFixedSubgroupSize);
    kernel_.define("UNROLLS_K", uses_subgroups && is_short_gather() ? 1 : 0);
    const char* operands = uses_subgroups ? "subgroup_operands.cl" : "own_operands.cl";
    files_.insert(files_.end(), {"gemm_tile.cl", arithmetic_code().file, operands, "gemm.cl"});
    return kernel_.finish(files_, method_, tiling_.workers(), groups);
  }

  /// gemm.cl takes K in runs, through which the tap stays the same and no sums need joining.
  void define_runs(Size split) {
    constexpr int64_t kTermsInPair = 8;
    const int64_t pair = 2 * k_step(tiling_);
    const int64_t in_operand = has_dot_products() ? 4 : 1;
    const Size channels = gemm_.input.shape.back();
    const bool holds_taps = tiling_.staged_k == 0 && element_count(gemm_.window.size) > 1 &&
                            is_known_multiple(channels, pair * in_operand) &&
                            is_known_multiple(split, pair);
    const int64_t pairs_at_tap =
        holds_taps ? std::gcd<int64_t, int64_t>(channels / in_operand, split) / pair : 0;
    kernel_.define("HOLDS_TAPS", holds_taps ? 1 : 0);
    kernel_.define("K_IN_OPERAND", in_operand);
    kernel_.define("RUN_PAIRS",
                   std::gcd(pairs_at_tap, arithmetic_code().terms_between_joins / kTermsInPair));
  }

  /// As in a first layer. Unrolled, each element's place in the window is a constant.
  bool is_short_gather() const {
    const Size k_size = gemm_.size.k_size;
    return !is_whole_vectors(gemm_.input, gemm_.batch, 0) && k_size.is_constant() &&
           k_size <= kMaxUnrolledK && tiling_.local_split_k * tiling_.split_k == 1;
  }

  /// Without a ragged end, no read needs to be checked against it.
  void define_split(Size operands, int64_t elements_in_each) {
    kernel_.size("SPLIT_SIZE", operands);
    const Size covered = operands * elements_in_each * tiling_.split_k;
    kernel_.define("STEPS_END_WITH_K", is_known_equal(covered, gemm_.size.k_size) ? 1 : 0);
  }

  void define_words() {
    const Matrices& matrices = *gemm_.constant_weights;
    const Location words = matrices.packed_in_words();
    kernel_.buffer("weights", words);
    define_batch("WEIGHTS_BATCH(batch)", gemm_.batch.strides[1],
                 words.weights->type.size() / matrices.count());
    kernel_.define("INPUT_FLIP", flip_to_int8(gemm_.input_location.dtype));
    const bool is_in_words = is_whole_vectors(gemm_.input, gemm_.batch, 0);
    kernel_.define("INPUT_ALIGNMENT", is_lhs_in_chunks(gemm_) ? kChunkBytes : is_in_words ? 4 : 1);
    const DotProduct form = task_.traits.dot_product;
    kernel_.define("IS_KHRONOS", form == DotProduct::khronos ? 1 : 0);
    kernel_.define("IS_ARM", form == DotProduct::arm ? 1 : 0);
    kernel_.define("IS_ARM_ACCUMULATING", form == DotProduct::arm_accumulating ? 1 : 0);
  }

  void read_rhs() {
    const bool is_image = task_.variant.method == Method::images;
    Location weights = gemm_.weights;
    ir::View view = gemm_.weights_view;
    if (gemm_.constant_weights) {
      weights = gemm_.constant_weights->packed(false, 4);
      view = ir::View::dense({gemm_.size.k_size, weights.weights->type.shape[1]});
    }
    weights.is_image = is_image;
    kernel_.buffer("weights", weights);
    kernel_.define("WEIGHTS_ARE_BFLOAT16",
                   is_float(task_.dtype()) && weights.dtype == DataType::uint16 ? 1 : 0);
    kernel_.define("WEIGHTS_ARE_IMAGE", is_image ? 1 : 0);
    kernel_.define("WEIGHTS_ARE_VECTORS",
                   gemm_.constant_weights || is_whole_vectors(view, gemm_.batch, 1) ? 1 : 0);
    kernel_.size("WEIGHTS_K_STRIDE", is_image ? Size(1) : view.strides[0]);
    kernel_.size("WEIGHTS_COLUMN_STRIDE", view.strides[1]);
    const Size matrix = is_image ? view.shape[0] : element_count(view.shape);
    define_batch("WEIGHTS_BATCH(batch)", gemm_.batch.strides[1],
                 gemm_.constant_weights ? matrix : Size(1));
  }

  void define_tensor_cores() {
    const auto ptx_type = [](DataType dtype) {
      if (is_float(dtype)) return dtype == DataType::float16 ? "\"f16\"" : "\"tf32\"";
      return dtype == DataType::int8 ? "\"s8\"" : "\"u8\"";
    };
    const Location weights = gemm_.constant_weights->packed(true, chunk_k(gemm_));
    const int64_t pitch = weights.weights->type.shape[1];
    kernel_.buffer("weights", weights);
    kernel_.size("WEIGHTS_PITCH", pitch);
    define_batch("WEIGHTS_BATCH(batch)", gemm_.batch.strides[1], pitch * gemm_.size.columns);
    kernel_.define("LHS_TYPE", ptx_type(gemm_.input_location.dtype));
    kernel_.define("RHS_TYPE", ptx_type(weights.dtype));
    kernel_.define("CHUNK_K", chunk_k(gemm_));
    kernel_.define("LHS_IS_CHUNKS", !computes_lhs_ && is_lhs_in_chunks(gemm_) ? 1 : 0);
    const int64_t chunks = tiling_.staged_k / kChunkBytes;
    kernel_.define("CHUNKS", chunks);
    kernel_.define("STAGES", tensor_stages(tiling_, task_.traits));
    kernel_.size("SPLIT_SIZE", split_size(tiling_, gemm_.size, chunks * chunk_k(gemm_)));
    kernel_.define("STEPS_END_WITH_K", 0);
    kernel_.define("HOLDS_TAPS", 0);
    if (computes_lhs_ && weights.dtype == DataType::float16) {
      kernel_.check_halves();
      kernel_.define("AS_HALVES", "CHECKED_HALVES");
    } else {
      kernel_.define("AS_HALVES", "");
    }
    if (weights.dtype == DataType::float32) method_ += ", tf32";
  }

  const Gemm& gemm_;
  const Task& task_;
  Tiling tiling_;
  KernelBuilder kernel_;
  std::string method_;
  std::vector<std::string_view> files_;
  bool computes_lhs_ = false;
};

/// A fingerprint leaves out the sizes that are arguments.
bool are_twins(const Kernel& one, const Kernel& other) {
  return fingerprint(one) == fingerprint(other) &&
         std::ranges::equal(one.sizes, other.sizes, is_known_equal, &SizeParameter::value,
                            &SizeParameter::value);
}

Kernels generate_gemm(const Task& task) {
  const Gemm gemm = gemm_of(task);
  if (task.variant.method == Method::winograd) return generate_winograd(task, gemm);
  GemmWriter writer(gemm, task);
  writer.read_lhs();
  return writer.finish();
}

}  // namespace

bool is_gemm(const Task& task) {
  return task.group.anchor != nullptr &&
         backend::is_one_of<ir::Conv, ir::MatMul>(*task.group.anchor) && !is_depthwise(task) &&
         !is_narrow_rows(task);
}

// The kernels that are compared here are plain ones, whose text does not say what fits a chunk, nor
// what another arithmetic would need.
bool are_alike(const Task& one, const Task& other) {
  const Gemm first = gemm_of(one);
  const Gemm second = gemm_of(other);
  return first.constant_weights && second.constant_weights &&
         narrow_arithmetic(first, one) == narrow_arithmetic(second, other) &&
         is_lhs_in_chunks(first) == is_lhs_in_chunks(second) &&
         are_twins(generate(one)[0], generate(other)[0]);
}

bool is_separable(const Task& depthwise, const Task& pointwise) {
  return is_depthwise(depthwise) && depthwise.dtype() == DataType::float32 &&
         depthwise.output().dtype == DataType::float32 &&
         is_vectorizable(depthwise.input(0).view) &&
         element_count(depthwise.group.window()->size) <= kMaxFusedTaps && is_gemm(pointwise) &&
         gemm_of(pointwise).is_dense_layer() &&
         pointwise.input_shape(0).back() == depthwise.output().shape.back();
}

Candidates gemm_candidates(const Task& task, int64_t copies) {
  const Gemm gemm = gemm_of(task);
  Candidates list = tilings_for(gemm, task, copies, 1);
  std::ranges::copy(winograd_candidates(task, gemm, copies), std::back_inserter(list));
  return ranked(std::move(list));
}

Candidates separable_candidates(const Task& depthwise, const Task& pointwise) {
  const Gemm gemm = gemm_of(pointwise);
  Candidates list = tilings_for(gemm, pointwise, 1, 1);
  for (Candidate& apart : list) apart.nanoseconds += pointwise.traits.times().launch;
  // Without local memory, each work-item would compute all of its rows' depthwise results itself.
  const int64_t taps = element_count(depthwise.group.window()->size);
  for (Candidate fused : tilings_for(gemm, pointwise, 1, taps)) {
    fused.variant.is_fused = 1;
    if (fused.variant.tiling.staged_k > 0) list.push_back(fused);
  }
  return ranked(std::move(list));
}

Kernels generate_separable(const Task& depthwise, const Task& pointwise) {
  if (pointwise.variant.is_fused == 0) {
    return generate_apart(pointwise, std::array{&depthwise.group, &pointwise.group});
  }
  const Gemm gemm = gemm_of(pointwise);
  GemmWriter writer(gemm, pointwise);
  writer.compute_lhs(depthwise);
  return writer.finish();
}

Kernel dense_row_part(const Task& task, const Task* norm) {
  const Gemm gemm = gemm_of(task);
  return GemmWriter(gemm, task).finish_row(norm);
}

Kernel generate_sums(const Gemm& gemm, const Task& task, const Location& result) {
  GemmWriter writer(gemm, task);
  writer.read_lhs();
  return writer.finish_into(result);
}

Kernels generate(const ir::Conv& op, const Task& task) {
  return is_depthwise(task) ? generate_depthwise(op, task) : generate_gemm(task);
}

Kernels generate(const ir::MatMul& /*op*/, const Task& task) {
  if (!is_narrow_rows(task)) return generate_gemm(task);
  return {bundle({{narrow_row_part(task, nullptr)}}, "row_bundle.cl")};
}

}  // namespace treadle::opencl
