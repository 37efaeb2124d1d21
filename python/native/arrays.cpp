#include "arrays.h"

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "treadle/error.h"

namespace treadle::python {
namespace {

namespace nb = nanobind;

struct TypePair {
  DataType ours;
  nb::dlpack::dtype dlpack;
};

template <typename T>
constexpr TypePair kPairOf = {data_type_of<T>(), nb::dtype<T>()};

constexpr std::array kTypes = {
    TypePair{DataType::float16, {static_cast<std::uint8_t>(nb::dlpack::dtype_code::Float), 16, 1}},
    kPairOf<float>,
    kPairOf<double>,
    kPairOf<std::int8_t>,
    kPairOf<std::int16_t>,
    kPairOf<std::int32_t>,
    kPairOf<std::int64_t>,
    kPairOf<std::uint8_t>,
    kPairOf<std::uint16_t>,
    kPairOf<std::uint32_t>,
    kPairOf<std::uint64_t>,
    kPairOf<bool>,
};

template <typename Key>
const TypePair& find_type(Key key, Key TypePair::*side) {
  const auto* pair = std::ranges::find(kTypes, key, side);
  if (pair == kTypes.end()) {
    throw Error(ErrorCode::unsupported, "NumPy and treadle do not share this element type");
  }
  return *pair;
}

}  // namespace

Tensor to_tensor(nb::handle value) {
  if (nb::isinstance<Tensor>(value)) return nb::cast<Tensor>(value);
  const auto array = std::make_shared<InputArray>(nb::cast<InputArray>(value, false));
  const DataType dtype = find_type(array->dtype(), &TypePair::dlpack).ours;
  // Inputs are never written, and the package has checked that an output may be.
  void* data = const_cast<void*>(array->data());
  return Tensor::view(dtype, Shape(array->shape_ptr(), array->shape_ptr() + array->ndim()), data,
                      array);
}

nb::object from_tensor(const Tensor& tensor) {
  if (tensor.is_on_device()) return nb::cast(tensor, nb::rv_policy::copy);
  const std::vector<std::size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const nb::dlpack::dtype dtype = find_type(tensor.dtype(), &TypePair::ours).dlpack;

  auto copy = std::make_unique<Tensor>(tensor);
  const nb::capsule owner(copy.get(),
                          [](void* held) noexcept { delete static_cast<Tensor*>(held); });
  void* data = copy.release()->data();
  return nb::ndarray<nb::numpy>(data, shape.size(), shape.data(), owner, nullptr, dtype).cast();
}

nb::object to_text(std::string_view bytes) {
  const auto size = static_cast<Py_ssize_t>(bytes.size());
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), size, "backslashreplace");
  if (text == nullptr) throw nb::python_error();
  return nb::steal(text);
}

}  // namespace treadle::python
