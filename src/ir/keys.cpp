#include "ir/keys.h"

#include <type_traits>

namespace treadle::ir {
namespace {

template <typename Attribute>
Hash extended(Hash key, const Attribute& attribute) {
  if constexpr (std::is_scalar_v<Attribute>) {
    return hash_of({reinterpret_cast<const char*>(&attribute), sizeof(attribute)}, key);
  } else if constexpr (std::is_same_v<Attribute, Integers>) {
    return hash_of_numbers(attribute, key);
  } else {
    std::apply([&](const auto&... parts) { ((key = extended(key, parts)), ...); },
               attribute.attributes());
    return key;
  }
}

}  // namespace

Hash key_of(DataType dtype, IntegerSpan shape, Hash previous) {
  return hash_of_numbers(shape, extended(previous, dtype));
}

Hash key_of(const Primitive& primitive) {
  return std::visit([](const auto& op) { return extended(hash_of(op.kName), op); }, primitive);
}

}  // namespace treadle::ir
