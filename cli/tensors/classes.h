// Reading a classifier's output: its best classes and their names.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "treadle/tensor.h"

namespace treadle::cli {

struct RankedClass {
  std::size_t row;  ///< Of the batch.
  std::size_t index;
  double score;
  std::string label;
};

/// Throws if the output is empty, and so cannot be ranked.
void require_classes(const Tensor& output);

class Ranker {
 public:
  Ranker(std::size_t count, std::optional<std::string> labels_path)
      : count_(count), labels_path_(std::move(labels_path)) {}

  /// The best of each row in turn: the highest first, ties by index, and NaN last.
  std::vector<RankedClass> rank(const Tensor& output);

 private:
  std::size_t count_;
  std::optional<std::string> labels_path_;
  std::vector<std::string> labels_;  ///< Read again if the number of classes changes.
};

}  // namespace treadle::cli
