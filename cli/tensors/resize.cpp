#include "tensors/resize.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace treadle::cli {
namespace {

struct Tap {
  std::size_t source;
  float weight;
};

// A triangle around the target pixel. When shrinking it widens, so that every source pixel counts.
std::vector<Tap> taps_for(std::size_t target, std::size_t target_size, std::size_t source_size) {
  const double step = static_cast<double>(source_size) / static_cast<double>(target_size);
  const double centre = (static_cast<double>(target) + 0.5) * step - 0.5;
  const double radius = std::max(step, 1.0);

  std::vector<Tap> taps;
  float total = 0;
  const auto first = static_cast<std::size_t>(std::max(std::ceil(centre - radius), 0.0));
  for (std::size_t source = first; source < source_size; ++source) {
    const double distance = (static_cast<double>(source) - centre) / radius;
    if (distance >= 1) break;
    taps.push_back({source, static_cast<float>(1 - std::abs(distance))});
    total += taps.back().weight;
  }
  for (Tap& tap : taps) tap.weight /= total;
  return taps;
}

// Resamples each row to `size` pixels and transposes, so that two calls do both axes.
Picture resample_and_transpose(const Picture& picture, std::size_t size) {
  Picture result(size, picture.height);
  for (std::size_t x = 0; x < size; ++x) {
    const std::vector<Tap> taps = taps_for(x, size, picture.width);
    for (std::size_t y = 0; y < picture.height; ++y) {
      for (const Tap& tap : taps) {
        for (std::size_t channel = 0; channel < Picture::kChannels; ++channel) {
          result.pixel(x, y)[channel] += tap.weight * picture.pixel(y, tap.source)[channel];
        }
      }
    }
  }
  return result;
}

}  // namespace

Picture resize(const Picture& picture, std::size_t height, std::size_t width) {
  return resample_and_transpose(resample_and_transpose(picture, width), height);
}

}  // namespace treadle::cli
