#include "ir/constant.h"

#include <mutex>

#include "core/error.h"
#include "core/memory/host_memory.h"
#include "ir/keys.h"
#include "platform/threads/fork_barrier.h"

namespace treadle::ir {
namespace {

/// Up to this size, a constant is copied out of the file, and its key is that of its contents.
constexpr size_t kMaxCopiedBytes = 1024;

Tensor read_stored(const TensorType& type, const Bytes& bytes) {
  const char* data = bytes.view().data();
  if (reinterpret_cast<std::uintptr_t>(data) % size_of(type.dtype) != 0) {
    return copy_to_tensor(type.dtype, type.shape, data);
  }
  return Tensor::view(type.dtype, type.shape, const_cast<char*>(data),
                      std::make_shared<Bytes>(bytes));
}

/// Where a stored constant's elements are at present. The Sessions of one Model share it.
class ReplaceableSource {
 public:
  explicit ReplaceableSource(ConstantLoader loader) : loader_(std::move(loader)) {}

  Tensor load() { return present()(); }

  void replace(ConstantLoader loader) {
    const ForkBarrier barrier;
    const std::scoped_lock lock(mutex_);
    loader_.swap(loader);
  }

 private:
  ConstantLoader present() {
    const ForkBarrier barrier;
    const std::scoped_lock lock(mutex_);
    return loader_;
  }

  std::mutex mutex_;
  ConstantLoader loader_;
};

}  // namespace

size_t Constant::kept_bytes() const {
  if (!narrow) return type.byte_size();
  size_t bytes = 0;
  for (const ConstantPointer& part : {narrow->codes, narrow->scales, narrow->offsets}) {
    if (part) bytes += part->type.byte_size();
  }
  return bytes;
}

std::shared_ptr<const NarrowMatrix> narrow_floats(NarrowMatrix::Format format,
                                                  const ConstantPointer& elements) {
  const TensorType& type = elements->type;
  if (type.rank() < 2 || type.size() <= NarrowMatrix::kMaxWidened) return nullptr;
  const NarrowMatrix matrix{format, type.shape.end()[-2], type.shape.back(), elements};
  return matrix.rows * matrix.length == type.size() ? std::make_shared<NarrowMatrix>(matrix)
                                                    : nullptr;
}

ConstantPointer make_subbyte_constant(const TensorType& type, const ConstantPointer& bytes,
                                      int bits) {
  require(bytes->type.size() == ceil_divide(type.size() * bits, 8),
          "{} integers of {} bits do not fill {} bytes", type.size(), bits, bytes->type.size());
  const auto load = [=] {
    Tensor wide = uninitialized_tensor(type.dtype, type.shape);
    const int sign = is_signed_integer(type.dtype) ? 1 << (bits - 1) : 0;
    const Tensor packed = bytes->load();
    const std::span stored = packed.values<std::uint8_t>();
    auto* element = static_cast<std::uint8_t*>(wide.data());
    for (size_t bit = 0, end = wide.size() * bits; bit < end; bit += bits) {
      const int field = stored[bit / 8] >> (bit % 8) & ((1 << bits) - 1);
      *element++ = static_cast<std::uint8_t>((field ^ sign) - sign);
    }
    return wide;
  };
  return std::make_shared<Constant>(
      Constant{.type = type,
               .key = key_of(type, hash_of(Hash{static_cast<std::uint64_t>(bits)}, bytes->key)),
               .load = load,
               .stored_bits = bits});
}

Hash content_key(const Tensor& tensor) {
  const std::string_view bytes(static_cast<const char*>(tensor.data()), tensor.byte_size());
  return hash_of(bytes, key_of(tensor.dtype(), tensor.shape()));
}

ConstantPointer make_constant(Tensor tensor) {
  Constant constant{type_of(tensor), content_key(tensor)};
  constant.load = [held = std::move(tensor)] { return held; };
  return std::make_shared<Constant>(std::move(constant));
}

ConstantPointer make_constant(const TensorType& type, const Bytes& bytes) {
  const std::string_view data = bytes.view();
  require(data.size() == type.byte_size(), "a {} tensor needs {} bytes, but has {}", describe(type),
          type.byte_size(), data.size());
  if (data.size() <= kMaxCopiedBytes) {
    return make_constant(copy_to_tensor(type.dtype, type.shape, data.data()));
  }
  const auto source =
      std::make_shared<ReplaceableSource>([type, bytes] { return read_stored(type, bytes); });
  return std::make_shared<Constant>(
      Constant{.type = type,
               .key = unique_hash(),
               .load = std::bind_front(&ReplaceableSource::load, source),
               .replace_source = std::bind_front(&ReplaceableSource::replace, source)});
}

}  // namespace treadle::ir
