// `treadle devices`: lists what `--backends` can name on this machine.
#include "treadle/devices.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

#include "commands/commands.h"
#include "commands/device_check.h"
#include "support/json.h"
#include "support/table.h"

namespace treadle::cli {
namespace {

constexpr std::string_view kNoGpuHint =
    "No OpenCL GPU was found. If there is one, install its OpenCL driver. Mesa's driver, rusticl,\n"
    "shows a GPU only if RUSTICL_ENABLE names it: panfrost (Mali), iris (Intel) or radeonsi (AMD).";

/// Those of the libraries come first, as they do in a Session.
std::vector<Device> devices_with(const std::vector<std::filesystem::path>& libraries) {
  const std::vector<Device> built_in = devices();
  std::vector<Device> found = devices(Options{.backend_libraries = libraries});
  std::erase_if(found, [&](const Device& device) {
    return std::ranges::count(built_in, device.id, &Device::id) > 0;
  });
  found.insert(found.end(), built_in.begin(), built_in.end());
  return found;
}

Json devices_as_json(const std::vector<Device>& found) {
  Json list = Json::array();
  for (const Device& device : found) {
    list.push_back({{"id", device.id},
                    {"backend", device.backend},
                    {"name", device.name},
                    {"kind", device.kind},
                    {"details", device.details},
                    {"why_left_out", device.why_left_out}});
  }
  return list;
}

void print_device_table(const std::vector<Device>& found) {
  Table table("llll");
  table.add({"id", "kind", "name", "details"});
  for (const Device& device : found)
    table.add({device.id, device.kind, device.name, device.details});
  table.print();
  for (const Device& device : found) {
    if (!device.why_left_out.empty())
      fmt::print("{} is left out: {}\n", device.id, device.why_left_out);
  }
}

}  // namespace

void execute(const DevicesCommand& command) {
  if (command.check) return check_and_report(*command.check, command.json);
  const std::vector<Device> found = devices_with(command.libraries);
  if (command.json) {
    print_json(devices_as_json(found));
  } else {
    print_device_table(found);
  }
  if (std::ranges::count(found, "gpu", &Device::kind) == 0) fmt::print(stderr, "{}\n", kNoGpuHint);
}

}  // namespace treadle::cli
