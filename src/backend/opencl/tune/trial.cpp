#include "backend/opencl/tune/trial.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <set>

#include "core/guard.h"
#include "core/memory/host_memory.h"
#include "core/run_control.h"
#include "ir/numbers.h"

namespace treadle::opencl {
namespace {

/// What one more launch costs a run, beyond the time of its kernel.
constexpr double kLaunchMilliseconds = 0.003;
constexpr int kRepeats = 6;
/// A kernel that takes longer is timed well enough by one run.
constexpr double kLongMilliseconds = 2;

/// A prime, so that no two rows or channels get the same numbers.
constexpr size_t kPeriod = 16381;

/// Of a larger tensor, this many elements from all over it are compared.
constexpr size_t kMaxCompared = size_t{1} << 17U;

// Of the largest element. Sums in another order explain the first; TF32, Winograd's transforms, or
// a half or an integer that rounds the other way, the second.
constexpr double kExactTolerance = 1e-4;
constexpr double kRoughTolerance = 1e-2;

Tensor random_like(const Tensor& like) {
  std::minstd_rand random;
  std::uniform_real_distribution<double> uniform(-1, 1);
  std::vector<double> numbers(std::min(kPeriod, like.size()));
  for (double& number : numbers)
    number = is_float(like.dtype()) ? uniform(random) : 50 + 50 * uniform(random);
  const Tensor period = ir::tensor_of(numbers, like.dtype(), {std::ssize(numbers)});
  Tensor tensor = uninitialized_tensor(like.dtype(), like.shape());
  for (size_t at = 0; at < tensor.byte_size(); at += period.byte_size()) {
    copy_bytes(static_cast<std::byte*>(tensor.data()) + at, period.data(),
               std::min(period.byte_size(), tensor.byte_size() - at));
  }
  return tensor;
}

std::vector<double> sample_of(const Tensor& tensor) {
  const size_t count = std::min(tensor.size(), kMaxCompared);
  const size_t width = size_of(tensor.dtype());
  Tensor sample = uninitialized_tensor(tensor.dtype(), {static_cast<int64_t>(count)});
  // Backwards, since faults gather in the last tiles.
  for (size_t index = 0; index < count; ++index) {
    const size_t position =
        tensor.size() - 1 - index * (count < tensor.size() ? kPeriod : 1) % tensor.size();
    std::memcpy(static_cast<std::byte*>(sample.data()) + index * width,
                static_cast<const std::byte*>(tensor.data()) + position * width, width);
  }
  return ir::numbers_of<double>(sample);
}

bool agree(const Tensor& actual, const Tensor& expected, bool is_exact) {
  const std::vector<double> wanted = sample_of(expected);
  double largest = 0;
  for (const double value : wanted)
    largest = std::isfinite(value) ? std::max(largest, std::abs(value)) : largest;
  const bool is_rounded = expected.dtype() != DataType::float32;
  const double allowed = largest * (is_exact && !is_rounded ? kExactTolerance : kRoughTolerance);
  return std::ranges::equal(sample_of(actual), wanted, [&](double got, double want) {
    return got == want || std::abs(got - want) <= allowed || (std::isnan(got) && std::isnan(want));
  });
}

}  // namespace

Listing trial_listing(Kernels kernels, const std::vector<ir::ValueId>& outputs) {
  Listing listing;
  std::set<ir::ValueId> seen;
  for (const Kernel& kernel : kernels) {
    for (const BufferParameter& buffer : kernel.buffers) {
      for (Location location : buffer.locations) {
        if (location.kind != Location::Kind::value || !seen.insert(location.value).second) continue;
        location.offset = 0;
        location.is_image = false;
        if (!buffer.is_written) listing.inputs.push_back({location, location.extent});
        if (std::ranges::count(outputs, location.value) > 0)
          listing.outputs.push_back({location, location.extent});
      }
    }
  }
  listing.fused_ops = {std::move(kernels)};
  return listing;
}

Trial::Trial(std::shared_ptr<const Context> context, Hardware hardware, const Listing& listing,
             Executable executable)
    : context_(std::move(context)), hardware_(hardware), workspace_(context_) {
  Outcome outcome = run(listing, std::move(executable), 2);
  plain_milliseconds_ = outcome.milliseconds;
  expected_ = std::move(outcome.outputs);
}

double Trial::milliseconds(const Listing& listing, Executable executable, bool is_exact) {
  // A launch can fail because it needs more registers than a work-group of its size can have.
  Outcome outcome;
  if (!attempt([&] { outcome = run(listing, std::move(executable), kRepeats); })) return INFINITY;
  const auto agrees = [&](const Tensor& one, const Tensor& other) {
    return agree(one, other, is_exact);
  };
  return std::ranges::equal(outcome.outputs, expected_, agrees) ? outcome.milliseconds : INFINITY;
}

Trial::Outcome Trial::run(const Listing& listing, Executable executable, int repeats) {
  std::vector<Tensor> inputs;
  std::vector<Tensor> outputs;
  for (const Listing::Endpoint& input : listing.inputs) inputs.push_back(tensor_for(input));
  for (const Listing::Endpoint& output : listing.outputs) {
    // What an earlier variant has left must not pass for this one's.
    copy_elements(random_like(tensor_for(output)), outputs.emplace_back(tensor_for(output)));
  }
  executable.fails_on_bad_data = false;
  const Program program(*context_, ShapedExecutable(std::move(executable)));
  Outcome outcome{INFINITY, {}};
  undisturbed([&] { outcome.milliseconds = least_time(program, inputs, outputs, repeats); },
              hardware_);
  for (const Tensor& output : outputs) outcome.outputs.push_back(output.to_host());
  return outcome;
}

double Trial::least_time(const Program& program, std::span<const Tensor> inputs,
                         std::span<Tensor> outputs, int repeats) {
  std::vector<backend::Interval> times(program.kernels().size());
  double least = INFINITY;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    check_interrupt();
    program.run(workspace_, inputs, outputs, times);
    double total = 0;
    for (const auto& [start, end] : times) total += end - start + kLaunchMilliseconds;
    least = std::min(least, total);
    if (repeat > 0 && total > kLongMilliseconds) break;
  }
  return least;
}

Tensor& Trial::tensor_for(const Listing::Endpoint& endpoint) {
  const auto [entry, is_new] = tensors_.try_emplace(endpoint.location.value);
  if (is_new) {
    const DataType dtype = endpoint.location.dtype;
    DeviceBuffer::allocate(context_, endpoint.bytes.hint())
        .lend(entry->second, dtype, Integers{(endpoint.bytes / size_of(dtype)).hint()});
    copy_elements(random_like(entry->second), entry->second);
  }
  return entry->second;
}

}  // namespace treadle::opencl
