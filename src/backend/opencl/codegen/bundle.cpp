#include "backend/opencl/codegen/bundle.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "backend/opencl/codegen/source.h"
#include "util/text.h"

namespace treadle::opencl {
namespace {

/// Gives the bundle the part's parameters under new names, and its text with macros for the old.
void add_part(Kernel& whole, const Kernel& part, const std::string& name, Size first_group) {
  std::string macros = fmt::format("#define PART_NAME {}\n", name);
  const auto adopt = [&](auto parameter, auto& list) {
    macros += fmt::format("#define {1} {0}_{1}\n", name, parameter.name);
    parameter.name = fmt::format("{}_{}", name, parameter.name);
    list.push_back(std::move(parameter));
  };
  // The first is the Status, which they share.
  for (const BufferParameter& buffer : std::span(part.buffers).subspan(1)) {
    adopt(buffer, whole.buffers);
  }
  for (const SizeParameter& size : part.sizes) adopt(size, whole.sizes);
  adopt(SizeParameter{"FIRST_GROUP", first_group, !first_group.is_constant()}, whole.sizes);
  whole.parts += with_own_macros(macros.append(kernel_template("part.cl")) + body_of(part));
}

}  // namespace

// FOR_OWN_PARTS(X) calls X(part, position) for each of a work-group's parts.
Kernel bundle(const std::vector<BundlePart>& parts, std::string_view file) {
  const Kernel& first = parts[0].kernel;
  Kernel whole{.templates = {file},
               .buffers = {first.buffers[0]},
               .work_items = first.work_items,
               .groups = {0, first.groups[1], 1}};
  std::vector<std::string> methods;
  std::vector<std::string> ranges;
  Size first_group = 0;
  size_t position = 0;
  size_t max_parts = 1;
  for (size_t index = 0; const auto& [kernel, follows] : parts) {
    const std::string name = fmt::format("piece{}", index++);
    if (!follows) {
      first_group = std::exchange(whole.groups[0], whole.groups[0] + kernel.groups[0]);
      ranges.push_back(fmt::format("if (GROUP_INDEX >= {}_FIRST_GROUP) {{", name));
      position = 0;
    }
    ranges.back() += fmt::format(" X({}, {})", name, position++);
    max_parts = std::max(max_parts, position);
    add_part(whole, kernel, name, first_group);
    if (std::ranges::count(methods, kernel.method) == 0) methods.push_back(kernel.method);
  }
  std::ranges::reverse(ranges);
  whole.definitions = fmt::format("#define MAX_PARTS {}\n#define FOR_OWN_PARTS(X) {} }}\n",
                                  max_parts, join(ranges, " } else "));
  whole.method = join(methods, " and ");
  if (parts.size() > 1) whole.method += fmt::format(", {} at once", parts.size());
  return whole;
}

// The numbers of steps are arguments, so that one kernel serves all launches and every length.
Kernels in_stages(const Kernel& kernel, Size steps, double share) {
  const auto most = static_cast<int64_t>(std::clamp<double>(share, 1, kMaxElements));
  Kernels kernels;
  for (Size first = 0, end = 0; first < steps; first = end) {
    end = steps - first > most ? first + most : steps;
    Kernel& launch = kernels.emplace_back(kernel);
    launch.sizes.insert(launch.sizes.end(), {{"FIRST_STEP", first, true}, {"END_STEP", end, true}});
    launch.is_awaited = end < steps;
  }
  return kernels;
}

}  // namespace treadle::opencl
