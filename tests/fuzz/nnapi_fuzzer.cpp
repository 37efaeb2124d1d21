// Builds models through NNAPI's interface, and computes the last on `cpu`. seeds.py writes the
// format, which is a list of 32-bit words.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <memory>
#include <span>
#include <vector>

#include "treadle/nnapi/android/NeuralNetworks.h"

namespace {

constexpr std::uint32_t kMaxCount = 64;
constexpr std::uint32_t kMaxBytes = 1 << 12;
constexpr std::uint64_t kNanoseconds = 100'000'000;

using Bytes = std::vector<std::uint8_t>;
using ModelHandle = std::unique_ptr<ANeuralNetworksModel, decltype(&ANeuralNetworksModel_free)>;

enum Role : std::uint8_t { kTemporary, kInput, kOutput, kConstant, kModel, kRoleCount };

/// Past its end it gives zeros.
class Words {
 public:
  explicit Words(std::span<const std::uint8_t> bytes) : rest_(bytes) {}

  template <typename T = std::uint32_t>
  T next() {
    T word = 0;
    if (rest_.size() < sizeof(word)) return word;
    std::memcpy(&word, rest_.data(), sizeof(word));
    rest_ = rest_.subspan(sizeof(word));
    return word;
  }

  template <typename T = std::uint32_t>
  std::vector<T> list() {
    std::vector<T> words(next() % kMaxCount);
    for (T& word : words) word = next<T>();
    return words;
  }

  Bytes bytes() {
    Bytes taken(next() % kMaxBytes);
    for (std::uint8_t& byte : taken) byte = next<std::uint8_t>();
    return taken;
  }

 private:
  std::span<const std::uint8_t> rest_;
};

/// Before a computation, OP_FAILED can only stand for a bug in treadle.
bool succeeds(int result) {
  if (result == ANEURALNETWORKS_OP_FAILED) std::abort();
  return result == ANEURALNETWORKS_NO_ERROR;
}

struct ModelCase {
  void add_operand(Words& words, std::int32_t index, std::span<const ModelCase> earlier) {
    const auto code = words.next<std::int32_t>();
    const std::vector dimensions = words.list();
    const ANeuralNetworksOperandType type = {code, static_cast<std::uint32_t>(dimensions.size()),
                                             dimensions.data(), words.next<float>(),
                                             words.next<std::int32_t>()};
    succeeds(ANeuralNetworksModel_addOperand(model.get(), &type));
    if (const std::vector scales = words.list<float>(); !scales.empty()) {
      const ANeuralNetworksSymmPerChannelQuantParams channels = {
          words.next(), static_cast<std::uint32_t>(scales.size()), scales.data()};
      succeeds(
          ANeuralNetworksModel_setOperandSymmPerChannelQuantParams(model.get(), index, &channels));
    }
    const std::uint32_t role = words.next() % kRoleCount;
    const Bytes& value = values.emplace_back(words.bytes());
    if (role == kConstant) {
      succeeds(
          ANeuralNetworksModel_setOperandValue(model.get(), index, value.data(), value.size()));
    } else if (role == kModel && !value.empty() && value[0] < earlier.size()) {
      succeeds(ANeuralNetworksModel_setOperandValueFromModel(model.get(), index,
                                                             earlier[value[0]].model.get()));
    }
  }

  bool build(Words& words, std::span<const ModelCase> earlier) {
    ANeuralNetworksModel* handle = nullptr;
    ANeuralNetworksModel_create(&handle);
    model.reset(handle);
    const auto operands = static_cast<std::int32_t>(words.next() % (2 * kMaxCount));
    for (std::int32_t index = 0; index < operands; ++index) add_operand(words, index, earlier);
    for (std::uint32_t left = words.next() % kMaxCount; left > 0; --left) {
      const auto code = words.next<std::int32_t>();
      const std::vector from = words.list();
      const std::vector to = words.list();
      succeeds(ANeuralNetworksModel_addOperation(handle, code, from.size(), from.data(), to.size(),
                                                 to.data()));
    }
    inputs = words.list();
    outputs = words.list();
    return succeeds(ANeuralNetworksModel_identifyInputsAndOutputs(
               handle, inputs.size(), inputs.data(), outputs.size(), outputs.data())) &&
           succeeds(ANeuralNetworksModel_finish(handle));
  }

  void compute(ANeuralNetworksCompilation* compilation) {
    ANeuralNetworksExecution* execution = nullptr;
    if (!succeeds(ANeuralNetworksExecution_create(compilation, &execution))) return;
    ANeuralNetworksExecution_setTimeout(execution, kNanoseconds);
    // After a refused operand, the model has fewer than `values`, never more.
    for (std::int32_t at = 0; const std::uint32_t index : inputs) {
      const Bytes& value = values[index];
      succeeds(
          ANeuralNetworksExecution_setInput(execution, at++, nullptr, value.data(), value.size()));
    }
    for (std::int32_t at = 0; const std::uint32_t index : outputs) {
      Bytes& value = values[index];
      succeeds(
          ANeuralNetworksExecution_setOutput(execution, at++, nullptr, value.data(), value.size()));
    }
    ANeuralNetworksExecution_compute(execution);
    ANeuralNetworksExecution_free(execution);
  }

  ModelHandle model{nullptr, ANeuralNetworksModel_free};
  std::vector<Bytes> values;
  std::vector<std::uint32_t> inputs;
  std::vector<std::uint32_t> outputs;
};

/// With no driver, it is the first.
const ANeuralNetworksDevice* cpu_device() {
  setenv("OCL_ICD_VENDORS", "/nonexistent", 1);
  setenv("TREADLE_OPTIONS", "threads=1 cache=false memory_limit=1M", 1);
  if (std::getenv("TREADLE_TEST_MESSAGES") == nullptr) std::cerr.setstate(std::ios::failbit);
  ANeuralNetworksDevice* device = nullptr;
  ANeuralNetworks_getDevice(0, &device);
  return device;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const ANeuralNetworksDevice* const device = cpu_device();
  Words words({data, size});
  std::vector<ModelCase> models(1 + words.next() % 8);
  for (size_t index = 0; index < models.size(); ++index) {
    if (!models[index].build(words, std::span(models).first(index))) return 0;
  }
  ANeuralNetworksCompilation* compilation = nullptr;
  ANeuralNetworksCompilation_createForDevices(models.back().model.get(), &device, 1, &compilation);
  ANeuralNetworksCompilation_setTimeout(compilation, kNanoseconds);
  if (succeeds(ANeuralNetworksCompilation_finish(compilation))) models.back().compute(compilation);
  ANeuralNetworksCompilation_free(compilation);
  return 0;
}
