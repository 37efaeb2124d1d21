#include "treadle/tensor.h"

#include <algorithm>
#include <cstring>

#include "core/error.h"
#include "core/memory/device_memory.h"
#include "core/memory/host_memory.h"
#include "core/shape.h"

namespace treadle {

Tensor::Tensor(DataType dtype, Shape shape)
    : Tensor(uninitialized_tensor(dtype, std::move(shape))) {
  std::memset(data_, 0, byte_size());
}

Tensor Tensor::view(DataType dtype, Shape shape, void* data, std::shared_ptr<const void> owner) {
  Tensor tensor;
  tensor.dtype_ = dtype;
  tensor.size_ = element_count(shape);
  tensor.shape_ = std::move(shape);
  tensor.data_ = data;
  tensor.owner_ = std::move(owner);
  const bool aligned = reinterpret_cast<std::uintptr_t>(data) % size_of(dtype) == 0;
  if (tensor.size_ > 0 && (data == nullptr || !aligned)) {
    fail(ErrorCode::invalid_argument, "a {} tensor needs memory that is aligned to {} bytes",
         name_of(dtype), size_of(dtype));
  }
  return tensor;
}

Tensor Tensor::to_host() const {
  if (!is_on_device()) return *this;
  Tensor copy = uninitialized_tensor(dtype_, shape_);
  copy_elements(*this, copy);
  return copy;
}

void Tensor::expect(DataType dtype) const {
  if (is_on_device()) fail(ErrorCode::invalid_argument, "the tensor is on a device; use to_host()");
  if (dtype != dtype_) {
    fail(ErrorCode::invalid_argument, "the tensor holds {}, not {}", name_of(dtype_),
         name_of(dtype));
  }
}

NamedTensors::NamedTensors(std::initializer_list<Entry> entries) {
  for (const auto& [name, tensor] : entries) set(name, tensor);
}

void NamedTensors::set(std::string name, Tensor tensor) {
  const auto entry = std::ranges::find(entries_, name, &Entry::first);
  if (entry == entries_.end()) {
    entries_.emplace_back(std::move(name), std::move(tensor));
  } else {
    entry->second = std::move(tensor);
  }
}

const Tensor* NamedTensors::find(std::string_view name) const {
  const auto entry = std::ranges::find(entries_, name, &Entry::first);
  return entry == entries_.end() ? nullptr : &entry->second;
}

const Tensor& NamedTensors::at(std::string_view name) const {
  const Tensor* tensor = find(name);
  if (tensor == nullptr) fail(ErrorCode::invalid_argument, "no tensor is named '{}'", name);
  return *tensor;
}

const Tensor& NamedTensors::at(size_t index) const {
  if (index >= size()) {
    fail(ErrorCode::invalid_argument, "there is no tensor {} among {}", index, size());
  }
  return entries_[index].second;
}

}  // namespace treadle
