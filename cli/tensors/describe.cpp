#include "tensors/describe.h"

#include <fmt/format.h>

#include <vector>

namespace treadle::cli {

std::string describe(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

std::string describe_shape(const TensorInfo& info) {
  if (!info.shape) return "of any shape";
  std::vector<std::string> axes;
  for (const Dimension& axis : *info.shape) {
    const std::string name = axis.name.empty() ? "?" : axis.name;
    axes.push_back(axis.size ? std::to_string(*axis.size) : name);
  }
  return fmt::format("[{}]", fmt::join(axes, ", "));
}

std::string describe(const TensorInfo& input) {
  return fmt::format("input '{}' ({} {})", input.name, name_of(input.dtype), describe_shape(input));
}

std::string describe_step(const Plan::Step& step, std::size_t index) {
  const std::string repeats = step.repeats == 1 ? "" : fmt::format(", {:g} times", step.repeats);
  return fmt::format("step {}: {} ({}), about {:.3g} ms{}", index + 1, step.backend, step.device,
                     step.estimated_ms, repeats);
}

}  // namespace treadle::cli
