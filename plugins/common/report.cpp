#include "common/report.h"

#include "printable.h"
#include "treadle/devices.h"

namespace treadle::plugins {

std::string reason_in(std::string_view message, const std::string& op) {
  const auto drop = [&](std::string_view start) {
    if (!message.starts_with(start)) return false;
    message.remove_prefix(start.size());
    return true;
  };
  drop("cannot load the model: ");
  if (!drop("it has operators that are not supported: ")) return std::string(message);
  if (message == op) return "not supported";
  if (drop(op + " (")) return std::string(message.substr(0, message.size() - 1));
  return "it goes with " + std::string(message);
}

std::string describe(const Report& report, const Options& options, std::string_view host) {
  std::string line =
      std::to_string(report.taken) + " of " + std::to_string(report.total) + " nodes";
  if (report.taken > 0) {
    for (const char* joint = " on "; const Device& device : devices(options)) {
      line.append(joint).append(device.backend == "opencl" ? device.name : device.id);
      joint = " and ";
    }
  }
  std::string joint = "; left to " + std::string(host) + ": ";
  for (const auto& [op, reason] : report.left) {
    line.append(joint).append(op).append(" (").append(reason).append(")");
    joint = ", ";
  }
  return printable(line);
}

}  // namespace treadle::plugins
