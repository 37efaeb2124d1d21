// Calling ONNX Runtime, the host, and being called by it. No exception crosses in either direction.
#pragma once

#include <onnxruntime_c_api.h>

#include <cstdint>
#include <exception>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace treadle::plugins::ort {

/// The release of the interface that this is written for, whichever headers it is built with.
constexpr std::uint32_t kApiVersion = 24;

/// Comes before all else. False if the host is too old.
bool connect(const OrtApiBase& host);
const OrtApi& api();

/// Whether a fused node is given the values that its subgraphs read from outside.
bool passes_captures();

/// A failure that the host has reported.
class HostError : public std::runtime_error {
 public:
  HostError(OrtErrorCode code, const char* message) : std::runtime_error(message), code_(code) {}
  OrtErrorCode code() const { return code_; }

 private:
  OrtErrorCode code_;
};

/// Releases the status, and throws a HostError if it is one of failure.
void check(OrtStatus* status);

/// The exception that is being handled, as the host's own kind of error.
OrtStatus* current_status() noexcept;

/// The body of each function that the host calls.
template <typename Function>
OrtStatus* status_of(const Function& function) noexcept {
  try {
    function();
    return nullptr;
  } catch (...) {
    return current_status();
  }
}

/// Calls a function of the host whose last parameter is the place for its result.
template <typename Result, typename Function, typename... Arguments>
Result get(Function function, Arguments... arguments) {
  Result result{};
  check(function(arguments..., &result));
  return result;
}

/// Reads a list, for which the host has one function to count and one to fill.
template <typename Element, typename Count, typename Fill, typename Owner>
std::vector<Element> get_list(Count count, Fill fill, Owner owner) {
  std::vector<Element> list(get<std::size_t>(count, owner));
  if (!list.empty()) check(fill(owner, list.data(), list.size()));
  return list;
}

struct Release {
  void operator()(OrtEnv* object) const { api().ReleaseEnv(object); }
  void operator()(OrtKeyValuePairs* object) const { api().ReleaseKeyValuePairs(object); }
  void operator()(OrtSession* object) const { api().ReleaseSession(object); }
  void operator()(OrtSessionOptions* object) const { api().ReleaseSessionOptions(object); }
  void operator()(OrtStatus* object) const { api().ReleaseStatus(object); }
  void operator()(OrtValue* object) const { api().ReleaseValue(object); }
};

template <typename Object>
using Owned = std::unique_ptr<Object, Release>;

void warn(const OrtLogger& logger, const std::string& message);

}  // namespace treadle::plugins::ort
