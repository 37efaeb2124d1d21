// `treadle bench`: reports how long a model takes, as a whole and kernel by kernel.
#include <fmt/format.h>

#include "commands/commands.h"
#include "commands/measure.h"
#include "formats/trace.h"
#include "support/files.h"
#include "support/json.h"
#include "support/table.h"

namespace treadle::cli {
namespace {

double billions_per_second(double amount, const KernelTime& kernel) {
  return kernel.milliseconds > 0 ? amount / kernel.milliseconds / 1e6 : 0;
}

Json to_json(const KernelTime& kernel) {
  return {{"node", kernel.node},
          {"backend", kernel.backend},
          {"method", kernel.method},
          {"median_ms", kernel.milliseconds},
          {"gflop_per_s", billions_per_second(kernel.operations, kernel)},
          {"gb_per_s", billions_per_second(kernel.bytes, kernel)}};
}

Json to_json(const Measurements& measured, bool with_profile) {
  Json json = {{"devices", measured.devices},     {"runs", measured.runs},
               {"median_ms", measured.median_ms}, {"p90_ms", measured.p90_ms},
               {"load_ms", measured.load_ms},     {"peak_memory_mb", measured.peak_memory_mb}};
  if (with_profile) {
    json["kernels"] = Json::array();
    for (const KernelTime& kernel : measured.kernels) json["kernels"].push_back(to_json(kernel));
  }
  return json;
}

void print_profile(const std::vector<KernelTime>& kernels) {
  KernelTime total = {.node = "total"};
  for (const KernelTime& kernel : kernels) {
    total.milliseconds += kernel.milliseconds;
    total.operations += kernel.operations;
    total.bytes += kernel.bytes;
  }

  Table table("rrrrlll");
  const auto add_row = [&](const KernelTime& kernel) {
    const double share = total.milliseconds > 0 ? kernel.milliseconds / total.milliseconds : 0;
    table.add({fmt::format("{:.4f}", kernel.milliseconds), fmt::format("{:.1f}%", 100 * share),
               fmt::format("{:.1f}", billions_per_second(kernel.operations, kernel)),
               fmt::format("{:.1f}", billions_per_second(kernel.bytes, kernel)), kernel.backend,
               kernel.method, kernel.node});
  };
  table.add({"ms", "share", "GFLOP/s", "GB/s", "backend", "method", "node"});
  for (const KernelTime& kernel : kernels) add_row(kernel);
  add_row(total);
  table.print();
  fmt::print("\n");
}

void print_summary(const Measurements& measured) {
  Table table("ll");
  table.add({"device", fmt::to_string(fmt::join(measured.devices, " + "))});
  table.add({"median", fmt::format("{:.3f} ms", measured.median_ms)});
  table.add({"90th percentile", fmt::format("{:.3f} ms", measured.p90_ms)});
  table.add({"runs", fmt::to_string(measured.runs)});
  table.add({"first result", fmt::format("{:.1f} ms", measured.load_ms)});
  table.add({"peak memory", fmt::format("{:.1f} MB", measured.peak_memory_mb)});
  table.print();
}

}  // namespace

void execute(const BenchCommand& command) {
  const Measurements measured = measure(command);
  if (command.trace) write_file(*command.trace, serialize_trace(measured.trace));
  if (command.json) {
    print_json(to_json(measured, command.profile));
    return;
  }
  if (command.profile) print_profile(measured.kernels);
  print_summary(measured);
}

}  // namespace treadle::cli
