// Loads a model, plans it, and runs it on `cpu`, with a series of shapes if it has free axes. The
// seeds decide which format is explored.
#include <algorithm>
#include <chrono>
#include <cstdint>

#include "treadle/treadle.h"

namespace {

using namespace treadle;  // NOLINT(google-build-using-namespace)

// Small, so that the time goes into new inputs and not into large tensors.
constexpr std::size_t kMemoryLimit = 1 << 20;
constexpr std::chrono::milliseconds kTimeLimit{100};

/// The lowest byte of each element is `fill`.
NamedTensors inputs_for(const Session& session, int fill, std::int64_t free_size) {
  NamedTensors inputs;
  for (const TensorInfo& info : session.inputs()) {
    Shape shape;
    double size = 1;
    for (const Dimension& axis : info.shape.value_or(std::vector<Dimension>())) {
      size *= static_cast<double>(shape.emplace_back(axis.size.value_or(free_size)));
    }
    if (size > kMemoryLimit) return {};
    Tensor tensor(info.dtype, shape);
    for (std::size_t at = 0; at < tensor.byte_size(); at += size_of(info.dtype)) {
      static_cast<std::uint8_t*>(tensor.data())[at] = fill;
    }
    inputs.set(info.name, tensor);
  }
  return inputs;
}

bool has_free_axis(const TensorInfo& info) {
  return info.shape && !std::ranges::all_of(*info.shape, [](const Dimension& axis) {
           return axis.size.has_value();
         });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const auto end = std::chrono::steady_clock::now() + kTimeLimit;
  const Options options = {.backends = {"cpu"},
                           .threads = 1,
                           .cache = false,
                           .memory_limit = kMemoryLimit,
                           .should_stop = [end] { return std::chrono::steady_clock::now() > end; }};
  try {
    const Session session(Model::load(std::as_bytes(std::span(data, size))), options);
    // The second makes the sizes symbols, and each later one tries their guards.
    for (const std::int64_t free_size : {2, 3, 17, 1, 4, 0}) {
      session.run(inputs_for(session, static_cast<int>(size % 4), free_size));
      if (std::ranges::none_of(session.inputs(), has_free_axis)) break;
    }
  } catch (const Error& error) {
    if (error.code() == ErrorCode::internal) throw;
  }
  return 0;
}
