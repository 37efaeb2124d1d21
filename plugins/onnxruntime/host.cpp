#include "onnxruntime/host.h"

#include <array>
#include <atomic>
#include <cstdio>

#include "treadle/error.h"

namespace treadle::plugins::ort {
namespace {

using Version = std::array<int, 3>;

/// Before this, the fused nodes of two graphs got the same name, and the session failed.
constexpr Version kOldestHost = {1, 24, 4};
constexpr Version kFirstToPassCaptures = {1, 27, 0};

std::atomic<const OrtApi*> host_api = nullptr;
std::atomic<bool> host_passes_captures = false;

OrtErrorCode host_code(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument: return ORT_INVALID_ARGUMENT;
    case ErrorCode::file: return ORT_NO_SUCHFILE;
    case ErrorCode::invalid_model: return ORT_INVALID_GRAPH;
    case ErrorCode::unsupported: return ORT_NOT_IMPLEMENTED;
    case ErrorCode::device: return ORT_EP_FAIL;
    default: return ORT_FAIL;
  }
}

}  // namespace

bool connect(const OrtApiBase& host) {
  Version version = {};
  std::sscanf(host.GetVersionString(), "%d.%d.%d", &version[0], &version[1], &version[2]);
  if (version < kOldestHost) return false;
  host_passes_captures = version >= kFirstToPassCaptures;
  host_api = host.GetApi(kApiVersion);
  return host_api != nullptr;
}

const OrtApi& api() { return *host_api; }

bool passes_captures() { return host_passes_captures; }

void check(OrtStatus* status) {
  if (status == nullptr) return;
  const Owned<OrtStatus> owned(status);
  throw HostError(api().GetErrorCode(status), api().GetErrorMessage(status));
}

OrtStatus* current_status() noexcept {
  try {
    throw;
  } catch (const HostError& error) {
    return api().CreateStatus(error.code(), error.what());
  } catch (const Error& error) {
    return api().CreateStatus(host_code(error.code()), error.what());
  } catch (const std::exception& error) {
    return api().CreateStatus(ORT_RUNTIME_EXCEPTION, error.what());
  } catch (...) {
    return api().CreateStatus(ORT_RUNTIME_EXCEPTION, "an unknown failure in treadle");
  }
}

void warn(const OrtLogger& logger, const std::string& message) {
  const Owned<OrtStatus> ignored(api().Logger_LogMessage(&logger, ORT_LOGGING_LEVEL_WARNING,
                                                         message.c_str(), "treadle", 0, "warn"));
}

}  // namespace treadle::plugins::ort
