#include "backend/opencl/support.h"

#include <algorithm>
#include <cmath>

#include "ir/numbers.h"
#include "ir/ops/indexing.h"
#include "ir/ops/matmul.h"
#include "ir/ops/nn/attention.h"
#include "ir/ops/nn/block_quantization.h"
#include "ir/ops/nn/window.h"
#include "support/tensors.h"

namespace treadle::test {

using ir::Value;

Value four_bit_weights(Scenario& scenario, int64_t length, int64_t columns) {
  return transpose_matrix(dequantize(ir::BlockQuantized{
      .codes = scenario.constant({columns, length / 2}, DataType::uint8, 0, 255),
      .is_packed = true,
      .bits = 4,
      .length = length,
      .block_size = 32,
      .scales = scenario.constant({columns, length / 32}, DataType::float32, -0.02, 0.02)}));
}

opencl::DeviceInfo own_device() {
  opencl::DeviceInfo device = opencl::all_devices().at(0);
  device.hides_faults = false;
  return device;
}

opencl::DeviceInfo discrete_gpu() {
  opencl::DeviceInfo device = opencl::all_devices().at(0);
  device.traits.architecture = &opencl::kNvidia;
  device.traits.has_half_arithmetic = false;
  device.traits.dot_product = opencl::DotProduct::none;
  device.traits.subgroups = opencl::Subgroups::none;
  device.traits.can_fix_subgroups = device.traits.imports_host_memory = false;
  device.traits.has_command_buffers = false;
  device.traits.compute_units = 132;
  device.traits.local_memory_bytes = std::min<int64_t>(device.traits.local_memory_bytes, 49152);
  device.traits.has_fast_local_memory = true;
  device.traits.shares_host_memory = false;
  return device;
}

opencl::DeviceInfo mobile_gpu() {
  static const opencl::Architecture kTestedMali = [] {
    opencl::Architecture mali = opencl::kMaliValhall;
    mali.is_tested = mali.uses_host_memory_in_place = true;
    return mali;
  }();
  opencl::DeviceInfo device = opencl::all_devices().at(0);
  device.traits.architecture = &kTestedMali;
  device.traits.dot_product = std::max(device.traits.dot_product, opencl::DotProduct::plain);
  device.traits.can_fix_subgroups = false;
  device.traits.compute_units = 4;
  device.traits.max_work_items = std::min<int64_t>(device.traits.max_work_items, 64);
  device.traits.has_fast_local_memory = false;
  device.traits.shares_host_memory = true;
  device.traits.has_tensor_cores = false;
  device.traits.max_chain_buffers = 0;
  return device;
}

Outcome run_on(backend::Backend& backend, const Scenario& scenario) {
  const ir::Graph graph = scenario.graph();
  const auto workspace = backend.make_workspace();
  while (true) {
    const auto program = backend.compile(graph);
    Outcome outcome;
    for (const ir::ValueId output : graph.outputs) {
      outcome.outputs.push_back(poisoned(graph.type(output)));
    }
    const auto result = program->run(*workspace, scenario.inputs(), outcome.outputs, {});
    if (result == backend::RunResult::needs_recompiling) continue;
    for (const backend::KernelInfo& kernel : program->kernels()) {
      outcome.methods.push_back(kernel.method);
    }
    return outcome;
  }
}

Outcome run_on(const opencl::DeviceInfo& device, const backend::Settings& settings,
               const Scenario& scenario) {
  return run_on(*opencl::create_backend(device, settings), scenario);
}

testing::AssertionResult is_near(const Outcome& outcome, const Scenario& scenario, double share) {
  const std::vector<Tensor> expected = run_reference(scenario.graph(), scenario.inputs());
  for (size_t output = 0; output < expected.size(); ++output) {
    const std::vector<double> wanted = ir::numbers_of<double>(expected[output]);
    const std::vector<double> got = ir::numbers_of<double>(outcome.outputs[output]);
    const double largest = std::max(std::ranges::max(wanted), -std::ranges::min(wanted));
    for (size_t index = 0; index < wanted.size(); ++index) {
      if (std::abs(got[index] - wanted[index]) <= share * largest) continue;
      return testing::AssertionFailure()
             << "element " << index << " of output " << output << " is " << got[index] << ", not "
             << wanted[index] << ", by " << testing::PrintToString(outcome.methods);
    }
  }
  return testing::AssertionSuccess();
}

ir::Value convolution(Scenario& scenario, const ir::Value& x, int64_t filters, int64_t side,
                      int64_t groups) {
  const int64_t channels = x.size(-1) / groups;
  const double scale = std::sqrt(3.0 / static_cast<double>(side * side * channels));
  const ir::Value weights =
      scenario.constant({filters, side, side, channels}, DataType::float32, -scale, scale);
  const ir::Window window{{side, side}, {1, 1}, {1, 1}, {side / 2, side / 2}, {side / 2, side / 2}};
  return convolve(x, weights, scenario.constant({filters}), window, groups);
}

ir::Value dense(Scenario& scenario, const ir::Value& x, int64_t columns) {
  const double scale = std::sqrt(3.0 / static_cast<double>(x.size(-1)));
  return matmul(x, scenario.constant({x.size(-1), columns}, DataType::float32, -scale, scale)) +
         scenario.constant({columns});
}

Value decoder_layer(Scenario& scenario, const Value& x, bool is_narrow, int64_t hidden_size) {
  constexpr int64_t kWidth = 384;
  const auto project = [&](const Value& row, int64_t columns) {
    return is_narrow && row.size(-1) % 32 == 0
               ? matmul(row, four_bit_weights(scenario, row.size(-1), columns))
               : dense(scenario, row, columns);
  };
  const auto normalized = [&](const Value& row, bool is_centered) {
    return ir::emit(ir::Norm{{2}, 1e-5, is_centered}, {row}) * scenario.constant({kWidth});
  };
  const Value row = normalized(x, false);
  const Value queries = split_heads(project(row, kWidth), 4);
  const Value keys = split_heads(project(row, kWidth / 2), 2);
  const Value values = split_heads(project(row, kWidth / 2), 2);
  const Value angles = scenario.constant({48});
  const Value start = scenario.input({1}, DataType::int32, 9, 9);
  const auto cached = [&](const Value& entry) {
    Value cache = update(scenario.input({1, 2, 9, 96}), entry, start, 2, 10);
    scenario.check(cache);
    return cache;
  };
  const Value turned = rotate_pairs(queries, angles, angles, false);
  const Value all_keys = cached(rotate_pairs(keys, angles, angles, false));
  const Value mixed =
      x + project(merge_heads(attend(turned, all_keys, cached(values), {})), kWidth);
  const Value second_row = normalized(mixed, true);
  const Value gate = sigmoid(project(second_row, hidden_size));
  const Value hidden = gate * project(second_row, hidden_size);
  return mixed + project(hidden, kWidth);
}

}  // namespace treadle::test
