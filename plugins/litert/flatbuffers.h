// FlatBuffers' own builder and tables, without generated code.
#pragma once

// No number is parsed from text here, and the locale for that would need libflatbuffers.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <flatbuffers/flatbuffers.h>

#include <functional>
#include <vector>

namespace treadle::plugins::litert {

using FlatBuilder = flatbuffers::FlatBufferBuilder;
using TableOffset = flatbuffers::Offset<flatbuffers::Table>;
using Tables = flatbuffers::Vector<TableOffset>;

/// Where a table's vtable has the field at that position of the schema.
inline flatbuffers::voffset_t slot(int position) {
  return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(position));
}

/// The fields of a table. Its lists and inner tables must be written before it starts.
class TableWriter {
 public:
  explicit TableWriter(FlatBuilder& builder) : builder_(builder) {}

  template <typename T>
  TableWriter& scalar(int field, T value) {
    fields_.emplace_back([=, this] { builder_.AddElement(slot(field), value); });
    return *this;
  }

  template <typename T>
  TableWriter& child(int field, flatbuffers::Offset<T> offset) {
    fields_.emplace_back([=, this] { builder_.AddOffset(slot(field), offset); });
    return *this;
  }

  template <typename List>
  TableWriter& list(int field, const List& values) {
    return child(field, builder_.CreateVector(values.data(), values.size()));
  }

  TableOffset finish() {
    const auto start = builder_.StartTable();
    for (const auto& add : fields_) add();
    return builder_.EndTable(start);
  }

 private:
  FlatBuilder& builder_;
  std::vector<std::function<void()>> fields_;
};

}  // namespace treadle::plugins::litert
