#include "onnxruntime/fallback.h"

#include <algorithm>

#include "onnxruntime/graph.h"

namespace treadle::plugins::ort {
namespace {

void add_weights(OrtSessionOptions* options, const Model::Weights& weights) {
  std::vector<const char*> locations;
  std::vector<char*> contents;
  std::vector<size_t> sizes;
  for (const auto& [location, bytes] : weights) {
    locations.push_back(location.c_str());
    contents.push_back(reinterpret_cast<char*>(const_cast<std::byte*>(bytes.data())));
    sizes.push_back(bytes.size());
  }
  check(api().AddExternalInitializersFromFilesInMemory(options, locations.data(), contents.data(),
                                                       sizes.data(), weights.size()));
}

std::vector<const char*> c_strings(const std::vector<std::string>& names) {
  std::vector<const char*> pointers;
  for (const std::string& name : names) pointers.push_back(name.c_str());
  return pointers;
}

}  // namespace

Fallback::Fallback(const std::string& file, const Model::Weights& weights, int threads) {
  // A process has one environment, which the program keeps for as long as it has sessions.
  const Owned<OrtEnv> environment(get<OrtEnv*>(api().CreateEnv, ORT_LOGGING_LEVEL_WARNING, ""));
  const Owned<OrtSessionOptions> options(get<OrtSessionOptions*>(api().CreateSessionOptions));
  // The outer session logs any failure.
  check(api().SetSessionLogSeverityLevel(options.get(), ORT_LOGGING_LEVEL_FATAL));
  check(api().SetIntraOpNumThreads(options.get(), threads));
  if (!weights.empty()) add_weights(options.get(), weights);
  session_.reset(get<OrtSession*>(api().CreateSessionFromArray, environment.get(), file.data(),
                                  file.size(), options.get()));
}

void Fallback::run(const Operands& operands, OrtKernelContext* context) const {
  std::vector<const OrtValue*> inputs;
  for (size_t index = 0; index < operands.inputs.size(); ++index) {
    inputs.push_back(input_value(context, index));
  }
  std::vector<OrtValue*> results(operands.outputs.size());
  check(api().Run(session_.get(), nullptr, c_strings(operands.inputs).data(), inputs.data(),
                  inputs.size(), c_strings(operands.outputs).data(), results.size(),
                  results.data()));
  const std::vector<Owned<OrtValue>> owned(results.begin(), results.end());
  for (size_t index = 0; index < results.size(); ++index) {
    const HostTensor result(results[index]);
    std::ranges::copy(result.bytes(),
                      static_cast<std::byte*>(output_memory(context, index, result.shape)));
  }
}

}  // namespace treadle::plugins::ort
