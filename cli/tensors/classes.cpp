#include "tensors/classes.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "formats/labels.h"
#include "support/failure.h"
#include "support/files.h"
#include "tensors/elements.h"

namespace treadle::cli {
namespace {

// The size of the last axis that is not 1, since classifiers end in [N, C] or in [N, C, 1, 1].
std::size_t class_count(const Shape& shape) {
  const auto axis = std::find_if(shape.rbegin(), shape.rend(), [](auto size) { return size != 1; });
  return axis == shape.rend() ? 1 : *axis;
}

std::vector<std::size_t> best_indices(std::span<const double> scores, std::size_t count) {
  std::vector<std::size_t> indices(scores.size());
  std::iota(indices.begin(), indices.end(), 0);
  std::ranges::stable_sort(indices, [&](std::size_t a, std::size_t b) {
    return scores[a] > scores[b] || (std::isnan(scores[b]) && !std::isnan(scores[a]));
  });
  indices.resize(std::min(count, indices.size()));
  return indices;
}

}  // namespace

void require_classes(const Tensor& output) {
  if (output.size() == 0) fail("the first output is empty, so it has no best classes");
}

std::vector<RankedClass> Ranker::rank(const Tensor& output) {
  require_classes(output);
  const std::size_t classes = class_count(output.shape());
  if (labels_path_ && labels_.size() != classes) {
    labels_ = parse_file(*labels_path_, [&](auto bytes) { return parse_labels(bytes, classes); });
  }
  labels_.resize(classes);

  const std::vector<double> all_scores = elements(output);
  std::vector<RankedClass> best;
  for (std::size_t row = 0; row < all_scores.size() / classes; ++row) {
    const auto scores = std::span(all_scores).subspan(row * classes, classes);
    for (const std::size_t index : best_indices(scores, count_)) {
      best.push_back({row, index, scores[index], labels_[index]});
    }
  }
  return best;
}

}  // namespace treadle::cli
