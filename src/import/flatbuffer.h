// A table of a FlatBuffer, without generated code. Each field is verified as it is read.
#pragma once

#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "import/reading_budget.h"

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

  /// The bytes of a vector whose elements have that size, for those who do not copy them.
  std::string_view data(int field, size_t element_size = 1) const;

  // The rest is charged to the file's ReadingBudget.

  /// A string, or a vector of bytes.
  std::string_view bytes(int field) const;

  template <typename T, typename Result = T>
  std::vector<Result> list(int field) const {
    const std::string_view stored = data(field, sizeof(T));
    spend(stored.size() / sizeof(T) * sizeof(Result));
    std::vector<T> values(stored.size() / sizeof(T));
    if (!values.empty()) std::memcpy(values.data(), stored.data(), stored.size());
    return {values.begin(), values.end()};
  }

  FlatTable table(int field) const;
  std::vector<FlatTable> tables(int field) const;

  /// For further copies of what was read from this table.
  void spend(size_t bytes) const;

 private:
  FlatTable(std::string_view buffer, const std::uint8_t* table,
            std::shared_ptr<ReadingBudget> budget);

  const void* find_scalar(int field, size_t size) const;

  std::string_view buffer_;
  const std::uint8_t* table_ = nullptr;
  std::shared_ptr<ReadingBudget> budget_;
};

/// The number under `key` in a FlexBuffer map, if there is one.
std::optional<double> flex_number(std::string_view map, const char* key);

}  // namespace treadle
