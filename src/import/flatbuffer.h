// A table of a FlatBuffer, without generated code. Each field is verified as it is read.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>
#include <vector>

namespace treadle {

/// Fields are named by their position in the schema. A missing table reads as one with no fields.
class FlatTable {
 public:
  FlatTable() = default;
  static FlatTable root(std::string_view buffer);

  explicit operator bool() const { return table_ != nullptr; }
  bool has(int field) const;

  /// One more than the last field that it may have.
  int field_count() const;

  template <typename T>
  T scalar(int field, T fallback = {}) const {
    const void* value = find_scalar(field, sizeof(T));
    if (value != nullptr) std::memcpy(&fallback, value, sizeof(T));
    return fallback;
  }

  /// The bytes of a string, or of a vector whose elements have that size.
  std::string_view bytes(int field, size_t element_size = 1) const;

  template <typename T, typename Result = T>
  std::vector<Result> list(int field) const {
    const std::string_view data = bytes(field, sizeof(T));
    std::vector<T> values(data.size() / sizeof(T));
    if (!values.empty()) std::memcpy(values.data(), data.data(), data.size());
    return {values.begin(), values.end()};
  }

  FlatTable table(int field) const;
  std::vector<FlatTable> tables(int field) const;

 private:
  FlatTable(std::string_view buffer, const std::uint8_t* table);

  const void* find_scalar(int field, size_t size) const;

  std::string_view buffer_;
  const std::uint8_t* table_ = nullptr;
};

/// The number under `key` in a FlexBuffer map, if there is one.
std::optional<double> flex_number(std::string_view map, const char* key);

}  // namespace treadle
