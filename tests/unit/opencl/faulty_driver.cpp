#include "opencl/faulty_driver.h"

#include <string_view>
#include <tuple>

#include "backend/opencl/devices.h"

namespace treadle::test {
namespace {

FaultyDriver* installed_driver = nullptr;

}  // namespace

template <auto kFunction, typename Function>
struct Wrapper;

template <auto kFunction, typename Result, typename... Arguments>
struct Wrapper<kFunction, Result (*)(Arguments...)> {
  static inline const char* name = nullptr;

  static Result call(Arguments... arguments) {
    const auto real = opencl::all_devices()[0].platform.api.*kFunction;
    const cl_int status = installed_driver->next_status(name);
    const auto last = std::get<sizeof...(Arguments) - 1>(std::tuple(arguments...));
    if constexpr (std::is_pointer_v<Result>) {
      *last = status;
      const Result object = status == CL_SUCCESS ? real(arguments...) : nullptr;
      if (object != nullptr) ++installed_driver->live_objects_;
      return object;
    } else {
      // A driver that fails to wait, or to let go, does not go on using the caller's memory.
      const std::string_view call = name;
      const bool lets_go = call.starts_with("clRelease") || call == "clEnqueueUnmapMemObject";
      if (status != CL_SUCCESS && !lets_go && call != "clFinish") return status;
      if (lets_go) --installed_driver->live_objects_;
      if constexpr (std::is_same_v<decltype(last), cl_event* const>) {
        if (last != nullptr) ++installed_driver->live_objects_;
      }
      const cl_int outcome = real(arguments...);
      return status == CL_SUCCESS ? outcome : status;
    }
  }
};

FaultyDriver::FaultyDriver(std::int64_t first_failure, std::int64_t last_failure, cl_int status)
    : first_failure_(first_failure), last_failure_(last_failure), status_(status) {
  installed_driver = this;
}

FaultyDriver::~FaultyDriver() { installed_driver = nullptr; }

opencl::Api FaultyDriver::api() {
  opencl::Api api;
#define TREADLE_WRAP(function)                                               \
  Wrapper<&opencl::Api::function, decltype(api.function)>::name = #function; \
  api.function = Wrapper<&opencl::Api::function, decltype(api.function)>::call;
  TREADLE_OPENCL_FUNCTIONS(TREADLE_WRAP)
#undef TREADLE_WRAP
  return api;
}

cl_int FaultyDriver::next_status(const char* call) {
  const std::int64_t number = calls_++;
  if (number < first_failure_ || number > last_failure_) return CL_SUCCESS;
  if (number == first_failure_) failed_call_ = call;
  return status_;
}

}  // namespace treadle::test
