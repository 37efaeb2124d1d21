#include "common/report.h"

#include "printable.h"
#include "treadle/devices.h"

namespace treadle::plugins {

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
