// A driver that wraps the real one, fails the calls that it is told to, and counts its objects.
#pragma once

#include <atomic>
#include <cstdint>
#include <string>

#include "backend/opencl/api.h"

namespace treadle::test {

/// OpenCL's functions have no argument for a wrapper's state, so only one may exist at a time.
class FaultyDriver {
 public:
  /// Calls count from 0. Those from `first_failure` to `last_failure` fail with `status`.
  explicit FaultyDriver(std::int64_t first_failure = INT64_MAX,
                        std::int64_t last_failure = INT64_MAX, cl_int status = CL_OUT_OF_RESOURCES);
  FaultyDriver(const FaultyDriver&) = delete;
  FaultyDriver& operator=(const FaultyDriver&) = delete;
  ~FaultyDriver();

  static opencl::Api api();

  /// The name of the first call that has failed, if any.
  std::string failed_call() const { return failed_call_ == nullptr ? "" : failed_call_.load(); }

  /// Contexts, queues, buffers, programs, kernels, events and mappings.
  int live_objects() const { return live_objects_; }

 private:
  template <auto kFunction, typename Function>
  friend struct Wrapper;

  cl_int next_status(const char* call);

  std::int64_t first_failure_;
  std::int64_t last_failure_;
  cl_int status_;
  std::atomic<std::int64_t> calls_ = 0;
  std::atomic<const char*> failed_call_ = nullptr;
  std::atomic<int> live_objects_ = 0;
};

}  // namespace treadle::test
