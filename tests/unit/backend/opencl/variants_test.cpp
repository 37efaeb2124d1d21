// Every variant of every product against `reference`. The differential test meets only those that
// are chosen for its sizes. Tensor cores are tried where the device has them.
#include <algorithm>
#include <cfloat>
#include <set>
#include <span>

#include "backend/opencl/support.h"
#include "ir/ops/matmul.h"
#include "ir/ops/movement.h"
#include "ir/ops/nn/attention.h"
#include "ir/ops/reduction.h"
#include "support/tensors.h"

namespace treadle::test {
namespace {

using ir::Value;
using opencl::Variant;

struct Case {
  std::string name;
  backend::Settings settings;
  double tolerance;
  std::function<Value(Scenario&)> build;
};

const ir::Window kWindow = {{3, 3}, {1, 1}, {1, 1}, {1, 1}, {1, 1}};

/// Sizes are no multiples of any tile.
Value picture(Scenario& scenario, int64_t channels) { return scenario.input({2, 9, 10, channels}); }

/// Its result is stored as a half.
Value stored_picture(Scenario& scenario, int64_t channels) {
  return maximum(picture(scenario, channels), -1);
}

Value separable(Scenario& scenario, const Value& x) {
  return convolution(scenario, maximum(convolution(scenario, x, x.size(-1), 3, x.size(-1)), 0), 44,
                     1);
}

Value integer_sums(Scenario& scenario, DataType left, DataType right, int64_t channels) {
  const auto least = [](DataType dtype) { return dtype == DataType::int8 ? -128 : 0; };
  const auto constant = [&](const Shape& shape, DataType dtype) {
    return scenario.constant(shape, dtype, least(dtype), least(dtype) + 255);
  };
  const Value x = scenario.input({2, 9, 10, 2 * channels}, left, least(left), least(left) + 255);
  return ir::emit(ir::Conv{kWindow, 2}, {x, constant({74, 3, 3, channels}, right),
                                         constant({}, left), constant({74}, right)});
}

const backend::Settings kFast = {.fast_math = true};
const backend::Settings kHalf = {.fp16 = true};

const std::vector<Case> kPortableCases = {
    {"float", {}, 1e-5, [](Scenario& s) { return convolution(s, picture(s, 36), 76, 3); }},
    {"fast", kFast, 2e-3, [](Scenario& s) { return convolution(s, picture(s, 36), 76, 3); }},
    {"half", kHalf, 3e-3, [](Scenario& s) { return convolution(s, stored_picture(s, 40), 76, 3); }},
    {"separable", {}, 1e-5, [](Scenario& s) { return separable(s, picture(s, 36)); }},
};

/// Of two activations. The rhs has either K or its columns side by side.
auto batched_product(int64_t k_size, bool is_transposed) {
  return [=](Scenario& s) {
    const auto stored = [&](int64_t rows, int64_t columns) {
      return maximum(s.input({3, rows, columns}), -1);
    };
    const Value lhs = stored(50, k_size);
    return matmul(lhs, is_transposed ? transpose_matrix(stored(70, k_size)) : stored(k_size, 70));
  };
}

Value narrow_product(Scenario& s) {
  return matmul(maximum(s.input({50, 96}), -1), four_bit_weights(s, 96, 70));
}

const std::vector<Case> kOperandCases = {
    {"split", {}, 1e-6, [](Scenario& s) { return convolution(s, picture(s, 36), 76, 3); }},
    {"split_ragged", {}, 1e-6, [](Scenario& s) { return convolution(s, picture(s, 3), 45, 5); }},
    {"split_rows", {}, 1e-6, batched_product(45, false)},
    {"half_rows", kHalf, 3e-3, batched_product(45, false)},
    {"half_columns", kHalf, 3e-3, batched_product(72, true)},
    {"split_narrow", {}, 1e-6, narrow_product},
    {"half_narrow", kHalf, 3e-3, narrow_product},
};

const std::vector<Case> kTensorCases = {
    {"ragged_tf32", kFast, 2e-3, [](Scenario& s) { return convolution(s, picture(s, 3), 45, 5); }},
    {"ragged_half", kHalf, 3e-3,
     [](Scenario& s) { return convolution(s, stored_picture(s, 70), 90, 3, 2); }},
    {"separable_half", kHalf, 3e-3,
     [](Scenario& s) { return separable(s, stored_picture(s, 76)); }},
    {"signed",
     {},
     0,
     [](Scenario& s) { return integer_sums(s, DataType::int8, DataType::int8, 32); }},
    {"mixed",
     {},
     0,
     [](Scenario& s) { return integer_sums(s, DataType::uint8, DataType::int8, 21); }},
    {"unsigned",
     {},
     0,
     [](Scenario& s) { return integer_sums(s, DataType::uint8, DataType::uint8, 48); }},
};

/// The variants that the last fused op of the scenario has.
std::vector<Variant> variants_of(opencl::DeviceInfo device, const Case& tried,
                                 const Scenario& scenario) {
  std::vector<Variant> variants;
  device.filter_variants = [&](opencl::Candidates& candidates) {
    variants.clear();
    for (const opencl::Candidate& candidate : candidates) variants.push_back(candidate.variant);
  };
  opencl::create_backend(device, tried.settings)->compile(scenario.graph());
  return variants;
}

/// Returns how many it has tried.
int try_variants(opencl::DeviceInfo device, const Case& tried,
                 const std::function<bool(const Variant&)>& is_wanted) {
  Scenario scenario(0);
  scenario.check(tried.build(scenario));
  int count = 0;
  for (const Variant& variant : variants_of(device, tried, scenario)) {
    if (!is_wanted(variant)) continue;
    device.filter_variants = [&](opencl::Candidates& candidates) {
      if (std::ranges::count(candidates, variant, &opencl::Candidate::variant) > 0)
        candidates = {{variant}};
    };
    EXPECT_TRUE(is_near(run_on(device, tried.settings, scenario), scenario, tried.tolerance))
        << tried.name;
    ++count;
  }
  return count;
}

/// Splitting works alike for all tilings, and what a case adds to "float" alike for most.
bool is_worth_trying(const Case& tried, const Variant& variant) {
  const opencl::Tiling& tiling = variant.tiling;
  if (tiling.split_k != 1)
    return tiling.split_k == 3 && tiling.tile_rows == 32 && tiling.local_split_k <= 2 &&
           tried.name != "fast";
  if (tried.name == "float" || variant.is_fused != 0 ||
      variant.method == Variant::Method::tensor_cores)
    return true;
  return tiling.tile_rows == 32 && tiling.local_split_k == 1;
}

TEST(Variants, OfADiscreteGpuAgreeWithReference) {
  for (const Case& tried : kPortableCases) {
    EXPECT_GT(try_variants(discrete_gpu(), tried, std::bind_front(is_worth_trying, tried)), 1);
  }
}

TEST(Variants, OfAMobileGpuAgreeWithReference) {
  for (const Case& tried : kPortableCases) {
    EXPECT_GT(try_variants(mobile_gpu(), tried, std::bind_front(is_worth_trying, tried)), 1);
  }
}

/// A tiling of each method, for each kind of fused op that has products.
TEST(Variants, OfProductsThatShareALaunchAgreeWithReference) {
  const auto normalized = [](int64_t rows) {
    return [rows](Scenario& s) {
      const Value x = ir::emit(ir::Norm{{1}, 1e-5, true}, {s.input({rows, 64})});
      const Value first = dense(s, x, 48);
      return ir::concat({first, dense(s, x, 48)}, 0);
    };
  };
  const auto pair = [](Scenario& s) {
    const Value x = stored_picture(s, 16);
    const Value first = convolution(s, x, 24, 3);
    return ir::concat({first, convolution(s, x, 24, 3)}, 0);
  };
  for (const Case& tried :
       {Case{"rows", {}, 1e-5, normalized(40)}, Case{"row", {}, 1e-5, normalized(1)},
        Case{"windows", kFast, 2e-3, pair}}) {
    std::set<Variant::Method> methods;
    const auto is_new = [&](const Variant& variant) {
      return methods.insert(variant.method).second;
    };
    EXPECT_GT(try_variants(mobile_gpu(), tried, is_new), 0);
  }
}

TEST(Variants, OnAnAdrenoReadActivationsFromImagesThatTheyDoNotWrite) {
  Scenario scenario(0);
  const Value x = convolution(scenario, picture(scenario, 24), 32, 1);
  const Value y =
      convolution(scenario, ir::emit(ir::Pool{ir::Reduction::maximum, kWindow}, {x}), 32, 3);
  scenario.check(y);
  const Value z = convolution(scenario, convolution(scenario, y, 32, 3, 32) + y, 32, 3) + x;
  scenario.check(convolution(scenario, ir::slice(z, 3, 8, 24), 20, 1));
  opencl::Architecture adreno = opencl::kAdreno;
  adreno.is_tested = true;
  opencl::DeviceInfo device = mobile_gpu();
  device.traits.architecture = &adreno;
  const auto count_images = [&](const backend::Settings& settings, double tolerance) {
    const Outcome outcome = run_on(device, settings, scenario);
    EXPECT_TRUE(is_near(outcome, scenario, tolerance));
    return std::ranges::count_if(outcome.methods, [](const std::string& method) {
      return method.ends_with("input in an image");
    });
  };
  EXPECT_EQ(count_images({}, 1e-5), 5);
  EXPECT_EQ(count_images(kHalf, 5e-3), 5);
  device.traits.max_image_buffer_pixels = 100;
  EXPECT_EQ(count_images({}, 1e-5), 0);
}

TEST(Variants, OnTensorCoresAgreeWithReferenceAndExistOnlyThere) {
  const auto is_on_tensor_cores = [](const Variant& variant) {
    return variant.method == Variant::Method::tensor_cores &&
           (variant.tiling.split_k == 1 ||
            (variant.tiling.split_k == 3 && variant.tiling.tile_rows == 16));
  };
  for (const Case& tried : kTensorCases) {
    EXPECT_EQ(try_variants(discrete_gpu(), tried, is_on_tensor_cores) > 0,
              discrete_gpu().traits.has_tensor_cores);
  }
}

TEST(Variants, OnTensorCoresTakeAnyOperandsAndKeepFloat32Precise) {
  const auto is_wanted = [](const Variant& variant) {
    const opencl::Tiling& tiling = variant.tiling;
    return variant.method == Variant::Method::tensor_cores &&
           tiling.tile_rows == tiling.tile_columns && tiling.staged_k == 128 &&
           tiling.split_k == (tiling.tile_rows == 32 ? 2 : 1);
  };
  for (const Case& tried : kOperandCases) {
    EXPECT_EQ(try_variants(discrete_gpu(), tried, is_wanted) > 0,
              discrete_gpu().traits.has_tensor_cores);
  }
}

TEST(Variants, OfFloat32CarryInfinitiesAndTheLargestNumbers) {
  Tensor special(DataType::float32, {64, 1});
  special.values<float>()[3] = -INFINITY;
  special.values<float>()[40] = FLT_MAX;
  Scenario scenario(0);
  const Value x = ir::concat({scenario.input({64, 63}), scenario.builder().constant(special)}, 1);
  scenario.check(dense(scenario, x, 64));
  const Tensor expected = run_reference(scenario.graph(), scenario.inputs())[0];
  opencl::DeviceInfo device = discrete_gpu();
  device.filter_variants = [](opencl::Candidates& candidates) {
    std::stable_partition(candidates.begin(), candidates.end(),
                          [](const opencl::Candidate& candidate) {
                            return candidate.variant.arithmetic == Variant::Arithmetic::split;
                          });
  };
  EXPECT_TRUE(agree(run_on(device, {}, scenario).outputs[0], expected));
}

TEST(Variants, OfFloat32KeepANaNWhoseBitsAreAllSet) {
  Tensor special(DataType::float32, {64, 1});
  special.values<float>()[3] = std::bit_cast<float>(INT32_MAX);  // NVIDIA's GPUs make this one.
  Scenario scenario(0);
  scenario.check(
      dense(scenario, ir::concat({scenario.input({64, 63}), scenario.input(special)}, 1), 64));
  opencl::DeviceInfo device = discrete_gpu();
  device.filter_variants = [](opencl::Candidates& candidates) {
    std::stable_partition(candidates.begin(), candidates.end(),
                          [](const opencl::Candidate& candidate) {
                            return candidate.variant.method == Variant::Method::tensor_cores;
                          });
  };
  for (const backend::Settings& settings : {backend::Settings(), kFast}) {
    const Tensor result = run_on(device, settings, scenario).outputs[0];
    EXPECT_EQ(std::ranges::count_if(result.values<float>(), [](float x) { return std::isnan(x); }),
              64);
  }
}

TEST(Variants, InStripsAgreeWithReference) {
  const ir::Window strided = {{5, 5}, {2, 2}, {1, 1}, {2, 1}, {2, 2}};
  const ir::Window unpadded = {{2, 3}, {1, 1}, {2, 1}, {0, 0}, {0, 0}};
  const std::vector<Case> cases = {
      {"large", {}, 1e-5, [](Scenario& s) { return convolution(s, picture(s, 8), 8, 7, 8); }},
      {"ragged", {}, 1e-5, [](Scenario& s) { return convolution(s, picture(s, 7), 7, 3, 7); }},
      {"pool",
       {},
       0,
       [&](Scenario& s) {
         return ir::emit(ir::Pool{ir::Reduction::maximum, strided}, {picture(s, 8)});
       }},
      {"bytes", {}, 0, [&](Scenario& s) {
         const auto bytes = [&](const Shape& shape) {
           return s.constant(shape, DataType::uint8, 0, 255);
         };
         return ir::emit(ir::Conv{unpadded, 8}, {s.input({2, 5, 9, 8}, DataType::uint8, 0, 255),
                                                 bytes({8, 2, 3, 1}), bytes({}), bytes({8})});
       }}};
  const auto has_them = [](const Variant& variant) {
    return variant.strip > 1 && variant.work_items == Variant().work_items;
  };
  for (const Case& tried : cases) EXPECT_EQ(try_variants(discrete_gpu(), tried, has_them), 2);
}

TEST(Variants, WithDotProductsAgreeWithReference) {
  const auto has_them = [](const Variant& variant) {
    const opencl::Tiling& tiling = variant.tiling;
    return variant.arithmetic == Variant::Arithmetic::dot_products && tiling.tile_columns == 16 &&
           tiling.tile_rows <= 64 && tiling.split_k == (tiling.staged_k > 0 ? 1 : 3);
  };
  opencl::DeviceInfo device = mobile_gpu();
  device.traits.max_work_items = 128;
  for (const Case& tried : std::span(kTensorCases).last(3)) {
    EXPECT_EQ(try_variants(device, tried, has_them), 2);
  }
}

TEST(Variants, InSubgroupsAgreeWithReference) {
  if (!own_device().traits.can_fix_subgroups) GTEST_SKIP() << "scripts/test_gpus has subgroups";
  for (const Case& tried : {kPortableCases[0], kTensorCases[5]}) {
    const auto has_them = [&](const Variant& variant) {
      const opencl::Tiling& tiling = variant.tiling;
      return tiling.uses_subgroups != 0 && tiling.split_k == (tiling.tile_rows == 64 ? 3 : 1) &&
             (variant.arithmetic == Variant::Arithmetic::plain) == (tried.name == "float") &&
             variant.method == Variant::Method::buffers;
    };
    EXPECT_EQ(try_variants(own_device(), tried, has_them), 4);
  }
}

TEST(Variants, OfReductionsInSubgroupsAgreeWithReference) {
  if (own_device().traits.subgroups == opencl::Subgroups::none) {
    GTEST_SKIP() << "scripts/test_gpus has subgroups";
  }
  Scenario scenario(0);
  for (const int64_t length : {131, 700}) {
    const Value x = scenario.input({5, length});
    scenario.check(softmax(x, 1));
    scenario.check(ir::emit(ir::Norm{{1}, 1e-5, true}, {x}));
    scenario.check(sum(x, {1}));
    const Value keys = scenario.input({4, 2, 150, 16});
    scenario.check(attend(scenario.input({4, 4, length / 50, 16}), keys, keys, {}));
  }
  const Outcome outcome = run_on(own_device(), {}, scenario);
  EXPECT_TRUE(is_near(outcome, scenario, 1e-5));
  for (const std::string& method : outcome.methods) EXPECT_TRUE(method.ends_with("subgroups"));
}

/// All terms are near 2^16, so that a float would round a sum of many more than 256.
Value large_integer_sums(Scenario& scenario) {
  const auto zeros = [&](const Shape& shape) {
    return scenario.constant(shape, DataType::uint8, 0, 0);
  };
  return ir::emit(
      ir::Conv{kWindow, 1},
      {scenario.input({1, 5, 6, 68}, DataType::uint8, 250, 255),
       scenario.constant({20, 3, 3, 68}, DataType::uint8, 250, 255), zeros({}), zeros({20})});
}

TEST(Variants, ThatMultiplyBytesAsFloatsAreExact) {
  const auto has_them = [](const Variant& variant) {
    const opencl::Tiling& tiling = variant.tiling;
    return variant.arithmetic == Variant::Arithmetic::floats && tiling.tile_columns == 16 &&
           tiling.tile_rows <= 64 && tiling.split_k == 1;
  };
  opencl::DeviceInfo device = own_device();
  device.traits.architecture = &opencl::kAmdVega;
  device.traits.dot_product = opencl::DotProduct::none;
  device.traits.has_tensor_cores = false;
  for (const Case& tried : {kTensorCases[4], Case{"large", {}, 0, large_integer_sums}}) {
    EXPECT_EQ(try_variants(device, tried, has_them), 2);
  }
}

/// Each term is 40,000, so two of them overflow a half, however a tiling shares them out. The whole
/// sum would fit.
Value cancelling_sums(Scenario& scenario) {
  Tensor weights(DataType::float32, {128, 40});
  for (size_t at = 0; float& weight : weights.values<float>()) {
    const size_t k = at++ / 40;
    weight = k < 64 ? 200 : k < 127 ? -200 : 1;
  }
  const Value x = maximum(scenario.input({90, 128}), 200);
  return ir::emit(ir::MatMul{}, {x, scenario.builder().constant(weights)});
}

TEST(Variants, WithHalfArithmeticAgreeWithReferenceEvenIfASumOverflows) {
  const auto has_it = [](const Variant& variant) {
    return variant.arithmetic == Variant::Arithmetic::half && variant.tiling.split_k == 1 &&
           variant.method == Variant::Method::buffers;
  };
  opencl::DeviceInfo device = mobile_gpu();
  device.traits.max_work_items = 128;
  const Case overflowing = {"overflowing", kHalf, 1e-5, cancelling_sums};
  for (const Case& tried : {kPortableCases[2], kTensorCases[1], overflowing}) {
    EXPECT_EQ(try_variants(device, tried, has_it) > 0, device.traits.has_half_arithmetic);
  }
}

TEST(Variants, ThatAreLessExactNeedFastMath) {
  for (const bool fast_math : {false, true}) {
    Scenario scenario(0);
    scenario.check(sigmoid(convolution(scenario, scenario.input({1, 32, 32, 64}), 64, 3)));
    const Outcome outcome = run_on(mobile_gpu(), {.fast_math = fast_math}, scenario);
    EXPECT_TRUE(is_near(outcome, scenario, fast_math ? 1e-3 : 1e-5));
    EXPECT_EQ(outcome.methods.front().starts_with("winograd"), fast_math);
    EXPECT_EQ(outcome.methods.back().ends_with("native functions"), fast_math);
    const auto is_rough = [](const Variant& variant) { return !variant.is_exact(); };
    EXPECT_EQ(std::ranges::any_of(
                  variants_of(discrete_gpu(), {.settings = {.fast_math = fast_math}}, scenario),
                  is_rough),
              fast_math);
  }
}

}  // namespace
}  // namespace treadle::test
