#include "ir/numbers.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace treadle::ir {
namespace {

template <typename Target, typename Source>
Target convert(Source value) {
  if constexpr (std::is_same_v<Source, Half>) return convert<Target>(static_cast<float>(value));
  if constexpr (std::is_integral_v<Target> && std::is_floating_point_v<Source>) {
    using Limits = std::numeric_limits<Target>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<Source>(Limits::min())) return Limits::min();
    if (value >= static_cast<Source>(Limits::max())) return Limits::max();
  }
  return static_cast<Target>(value);
}

}  // namespace

template <typename Wide>
void read_numbers(const Tensor& tensor, std::span<Wide> numbers, size_t first) {
  visit_type(tensor.dtype(), [&]<typename Element>(Element) {
    const Element* elements = static_cast<const Element*>(tensor.data()) + first;
    std::transform(elements, elements + numbers.size(), numbers.begin(),
                   [](Element element) { return convert<Wide>(element); });
  });
}

template <typename Wide>
void write_numbers(std::span<const Wide> numbers, Tensor& tensor, size_t first) {
  visit_type(tensor.dtype(), [&]<typename Element>(Element) {
    std::ranges::transform(numbers, static_cast<Element*>(tensor.data()) + first,
                           [](Wide number) { return convert<Element>(number); });
  });
}

template void read_numbers(const Tensor&, std::span<double>, size_t);
template void read_numbers(const Tensor&, std::span<int64_t>, size_t);
template void read_numbers(const Tensor&, std::span<std::uint64_t>, size_t);
template void write_numbers(std::span<const double>, Tensor&, size_t);
template void write_numbers(std::span<const int64_t>, Tensor&, size_t);
template void write_numbers(std::span<const std::uint64_t>, Tensor&, size_t);

}  // namespace treadle::ir
