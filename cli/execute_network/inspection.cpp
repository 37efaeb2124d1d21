#include "execute_network/inspection.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "formats/npy.h"
#include "support/files.h"
#include "support/json.h"
#include "tensors/elements.h"

namespace treadle::cli {

void print_profile(const Session& session, const NamedTensors& inputs) {
  Json kernels = Json::array();
  for (const KernelTime& kernel : session.profile(inputs)) {
    kernels.push_back({{"node", kernel.node},
                       {"backend", kernel.backend},
                       {"method", kernel.method},
                       {"ms", kernel.milliseconds}});
  }
  print_json({{"kernels", kernels}});
}

void print_layers(const Session& session, const NamedTensors& inputs) {
  session.observe(inputs, [](const Session::Observation& seen) {
    const std::vector<double> values = elements(seen.tensor);
    Json line = {{"layerName", seen.name}, {"shape", seen.tensor.shape()}};
    if (!values.empty()) {
      line["min"] = std::ranges::min(values);
      line["max"] = std::ranges::max(values);
    }
    line["data"] = values;
    fmt::print("{}\n", to_text(line));
  });
}

void write_layers(const Session& session, const NamedTensors& inputs) {
  constexpr std::size_t kLongestName = 100;
  const auto folder = std::filesystem::temp_directory_path() / "ArmNNIntermediateLayerOutputs";
  std::filesystem::create_directories(folder);
  int count = 0;
  session.observe(inputs, [&](const Session::Observation& seen) {
    std::string name = seen.name.substr(0, kLongestName);
    std::ranges::replace_if(
        name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    write_file(folder / fmt::format("{:04}_{}.npy", count++, name), serialize_npy(seen.tensor));
  });
  fmt::print("Info: Wrote {} intermediate tensors to {}\n", count, folder.string());
}

}  // namespace treadle::cli
