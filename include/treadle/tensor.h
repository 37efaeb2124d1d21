// Tensors, alone and by name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "treadle/data_type.h"

namespace treadle {

/// The size of each axis, outermost first. A scalar has no axes.
using Shape = std::vector<std::int64_t>;

class DeviceMemory;

/// A dense, row-major array. Copies share their elements, as a shared_ptr does. It is in host
/// memory, unless it is an output that Execution::keep_on_device has left on a device. A boolean is
/// a `bool`: a byte that is 0 or 1.
class TREADLE_API Tensor {
 public:
  /// A float32 tensor of shape [0].
  Tensor() = default;

  /// A new tensor, filled with zeros.
  Tensor(DataType dtype, Shape shape);

  /// A tensor over the caller's memory, which must be aligned to the element size. The memory must
  /// outlive the tensor and its copies; they keep `owner` alive, if one is given.
  static Tensor view(DataType dtype, Shape shape, void* data,
                     std::shared_ptr<const void> owner = nullptr);

  DataType dtype() const { return dtype_; }
  const Shape& shape() const { return shape_; }

  /// The number of elements.
  std::size_t size() const { return size_; }
  std::size_t byte_size() const { return size_ * size_of(dtype_); }

  bool is_on_device() const { return device_ != nullptr; }

  /// The tensor itself if it is in host memory, else a copy there.
  Tensor to_host() const;

  /// Null if the tensor is on a device.
  void* data() { return data_; }
  const void* data() const { return data_; }

  /// The elements. Throws if `T` is not the tensor's type, or if they are on a device.
  template <typename T>
  std::span<T> values() {
    expect(data_type_of<T>());
    return {static_cast<T*>(data_), size_};
  }
  template <typename T>
  std::span<const T> values() const {
    expect(data_type_of<T>());
    return {static_cast<const T*>(data_), size_};
  }

 private:
  friend struct Memory;

  void expect(DataType dtype) const;

  DataType dtype_ = DataType::float32;
  Shape shape_ = {0};
  std::size_t size_ = 0;
  void* data_ = nullptr;
  const DeviceMemory* device_ = nullptr;
  std::shared_ptr<const void> owner_;
};

/// Tensors with names, in the order in which they were added.
class TREADLE_API NamedTensors {
 public:
  using Entry = std::pair<std::string, Tensor>;

  NamedTensors() = default;
  NamedTensors(std::initializer_list<Entry> entries);

  /// Adds a tensor at the end, or replaces the one of that name.
  void set(std::string name, Tensor tensor);

  /// The tensor of that name, or null.
  const Tensor* find(std::string_view name) const;

  /// The tensor of that name, or at that position. Throws if there is none.
  const Tensor& at(std::string_view name) const;
  const Tensor& at(std::size_t index) const;

  std::size_t size() const { return entries_.size(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

}  // namespace treadle
