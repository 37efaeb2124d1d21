#include "tensors/input_names.h"

#include <algorithm>

#include "support/failure.h"
#include "support/suggest.h"
#include "tensors/describe.h"

namespace treadle::cli {
namespace {

// Goes by the names that the model has, since names and paths may both contain "=".
Assignment split_assignment(const std::string& word, const std::vector<TensorInfo>& inputs) {
  for (const TensorInfo& input : inputs) {
    if (word.starts_with(input.name + "=")) return {&input, word.substr(input.name.size() + 1)};
  }
  return {nullptr, word};
}

}  // namespace

std::vector<Assignment> match_inputs(const std::vector<std::string>& words,
                                     const std::vector<TensorInfo>& inputs) {
  std::vector<Assignment> matches;
  matches.reserve(words.size());
  for (const std::string& word : words) matches.push_back(split_assignment(word, inputs));
  std::stable_partition(matches.begin(), matches.end(),
                        [](const auto& match) { return match.input != nullptr; });
  return matches;
}

void fail_unknown(std::string_view kind, std::string_view name,
                  const std::vector<TensorInfo>& all) {
  std::vector<std::string> known(all.size());
  std::ranges::transform(all, known.begin(), &TensorInfo::name);
  fail("the model has no {} '{}'{}; it has {}", kind, name, suggestion(name, known),
       list_names(all));
}

void fail_unknown_input(std::string_view word, const std::vector<TensorInfo>& inputs) {
  fail_unknown("input", word.substr(0, word.find('=')), inputs);
}

const TensorInfo& next_input(const NamedTensors& tensors, const std::vector<TensorInfo>& inputs) {
  for (const TensorInfo& input : inputs) {
    if (tensors.find(input.name) == nullptr) return input;
  }
  fail("more inputs are given than the model has ({})", list_names(inputs));
}

void add_input(NamedTensors& tensors, const TensorInfo& input, Tensor tensor) {
  if (tensors.find(input.name) != nullptr) fail("input '{}' is given twice", input.name);
  tensors.set(input.name, std::move(tensor));
}

}  // namespace treadle::cli
