// The first OpenCL device in other guises, and running a Scenario on it.
#pragma once

#include <gtest/gtest.h>

#include <atomic>

#include "backend/differential/scenario.h"
#include "backend/opencl/opencl_backend.h"

namespace treadle::test {

/// Stands in for one function of the driver, and counts its calls.
template <auto kFunction>
struct Spy {
  static inline std::atomic<int> calls = 0;

  template <typename... Arguments>
  static auto call(Arguments... arguments) {
    ++calls;
    return (opencl::all_devices().at(0).platform.api.*kFunction)(arguments...);
  }

  static void install(opencl::DeviceInfo& device) { device.platform.api.*kFunction = &call; }
  static int take_count() { return calls.exchange(0); }
};

using Launches = Spy<&opencl::Api::clEnqueueNDRangeKernel>;

/// As it is, but a variant that is wrong does not give way to the plain one.
opencl::DeviceInfo own_device();

opencl::DeviceInfo discrete_gpu();

/// With work-groups of at most 64 work-items.
opencl::DeviceInfo mobile_gpu();

struct Outcome {
  std::vector<Tensor> outputs;
  std::vector<std::string> methods;  ///< Of each launch.
};

/// Compiles again whenever the backend asks for that, as the runtime does.
Outcome run_on(backend::Backend& backend, const Scenario& scenario);
Outcome run_on(const opencl::DeviceInfo& device, const backend::Settings& settings,
               const Scenario& scenario);

/// Each output is within that share of the largest element that `reference` gives for it.
testing::AssertionResult is_near(const Outcome& outcome, const Scenario& scenario, double share);

/// Its weights are scaled so that the result is about as large as `x`.
ir::Value convolution(Scenario& scenario, const ir::Value& x, int64_t filters, int64_t side,
                      int64_t groups = 1);
/// [length, columns] of 4 bits, as a product's rhs.
ir::Value four_bit_weights(Scenario& scenario, int64_t length, int64_t columns);

ir::Value dense(Scenario& scenario, const ir::Value& x, int64_t columns);

/// For one token [1, 1, 384], with four heads and a cache of 9 entries, which becomes an output.
ir::Value decoder_layer(Scenario& scenario, const ir::Value& x, bool is_narrow,
                        int64_t hidden_size);

}  // namespace treadle::test
