#include "execute_network/backends.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "support/failure.h"
#include "support/text.h"
#include "support/warning.h"
#include "treadle/devices.h"

namespace treadle::cli {
namespace {

constexpr std::array<std::string_view, 4> kCpuBackends = {"CpuAcc", "CpuRef", "cpu", "reference"};

bool is_available(std::string_view name) {
  if (std::ranges::count(kCpuBackends, name) > 0) return true;
  constexpr std::string_view kDevicePrefix = "opencl:";
  const bool names_device = name.starts_with(kDevicePrefix);
  if (name != "GpuAcc" && name != "opencl" && !names_device) return false;
  // A device that is named by a word, as in "opencl:mali", is for the library to find.
  const bool is_id = names_device && parse_natural(name.substr(kDevicePrefix.size()));
  return std::ranges::any_of(devices(), [&](const Device& device) {
    return is_id ? device.id == name : device.backend == "opencl" && device.why_left_out.empty();
  });
}

}  // namespace

std::vector<std::string> available_backends(std::string_view flag,
                                            const std::vector<std::string>& names) {
  std::vector<std::string> available;
  std::vector<std::string> absent;
  for (const std::string& name : names) {
    (is_available(trim(name)) ? available : absent).emplace_back(trim(name));
  }
  if (available.empty() && !absent.empty()) {
    fail("{} names no backend that this machine has ({}); add CpuAcc, or see 'treadle devices'",
         flag, fmt::join(absent, ", "));
  }
  for (const std::string& name : absent) {
    warn("{} skips {}, which this machine does not have", flag, name);
  }
  return available;
}

}  // namespace treadle::cli
