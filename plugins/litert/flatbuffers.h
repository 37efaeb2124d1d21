// FlatBuffers' own builder and tables, without generated code.
#pragma once

// No number is parsed from text here, and the locale for that would need libflatbuffers.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <flatbuffers/flatbuffers.h>

namespace treadle::plugins::litert {

using FlatBuilder = flatbuffers::FlatBufferBuilder;
using TableOffset = flatbuffers::Offset<flatbuffers::Table>;
using Tables = flatbuffers::Vector<TableOffset>;

/// Where a table's vtable has the field at that position of the schema.
inline flatbuffers::voffset_t slot(int position) {
  return flatbuffers::FieldIndexToOffset(static_cast<flatbuffers::voffset_t>(position));
}

}  // namespace treadle::plugins::litert
