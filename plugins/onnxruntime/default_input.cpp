#include "onnxruntime/default_input.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace treadle::plugins::ort {

DefaultInput::DefaultInput(size_t index, const HostTensor& initial)
    : index_(index), digest_(digest_of(initial)), address_(initial.bytes().data()) {}

bool DefaultInput::is_overridden(const OrtKernelContext* context) {
  const auto* given = input_value(context, index_);
  const bool is_at_address = get<const void*>(api().GetTensorData, given) == address_;
  if (is_at_address && is_address_trusted_) return false;
  if (digest_of(HostTensor(given)) != digest_) return true;
  if (is_at_address) is_address_trusted_ = true;
  return false;
}

DefaultInput::Digest DefaultInput::digest_of(const HostTensor& tensor) {
  const std::span bytes = tensor.bytes();
  const XXH64_hash_t seed = XXH3_64bits(tensor.shape.data(), tensor.shape.size_bytes());
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return {hash.high64, hash.low64};
}

}  // namespace treadle::plugins::ort
