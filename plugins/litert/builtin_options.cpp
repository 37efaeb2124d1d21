#include "litert/builtin_options.h"

#include <algorithm>
#include <cstring>
#include <string_view>

namespace treadle::plugins::litert {
namespace {

/// How a member is stored in the structure, and so how it goes into the table.
enum class Kind {
  integer,
  real,
  flag,
  choice,    ///< An enumeration, which takes one byte in the table.
  padding,   ///< The same, but the structure's starts with a value for "unknown".
  subgraph,  ///< An index.
  text,
  integers,  ///< Room for eight, and then their count.
  reals,     ///< A count, and then a pointer.
};

/// `field` is its position in the schema's table, where that differs from the structure's order.
struct Member {
  Member(Kind stored_as, int in_field = -1) : kind(stored_as), field(in_field) {}

  Kind kind;
  int field;
};

/// The members at the start of some operators' structure, up to the last that the importer reads.
struct Layout {
  std::vector<std::string_view> operators;
  std::vector<Member> members;
};

/// The random operators are missing on purpose: a seed should keep giving the host's numbers.
const std::vector<Layout>& layouts() {
  using enum Kind;
  static const std::vector<Layout> list = {
      {{"ARG_MAX", "ARG_MIN", "CAST", "SHAPE", "SPARSE_TO_DENSE", "SPLIT", "SPLIT_V", "UNIQUE"},
       {}},
      // The activation.
      {{"ADD", "DIV", "L2_NORMALIZATION", "MUL", "RNN", "SUB"}, {choice}},
      // Two strides and a window, or two strides, an activation and two dilations.
      {{"AVERAGE_POOL_2D", "L2_POOL_2D", "MAX_POOL_2D"},
       {padding, integer, integer, integer, integer, choice}},
      {{"CONV_2D"}, {padding, integer, integer, choice, integer, integer}},
      {{"DEPTHWISE_CONV_2D"}, {padding, integer, integer, integer, choice, integer, integer}},
      {{"TRANSPOSE_CONV"}, {padding, integer, integer, choice}},
      // The structure has width, height and depth; the table has the depth first.
      {{"CONV_3D", "CONV_3D_TRANSPOSE"},
       {padding,
        {integer, 2},
        {integer, 3},
        {integer, 1},
        {integer, 6},
        {integer, 7},
        {integer, 5},
        {choice, 4}}},
      {{"FULLY_CONNECTED"}, {choice, choice, flag}},
      {{"LSTM"}, {choice, real, real, choice}},
      {{"UNIDIRECTIONAL_SEQUENCE_LSTM"}, {choice, real, real, flag, flag, flag}},
      {{"BIDIRECTIONAL_SEQUENCE_LSTM"}, {choice, real, real, flag, flag}},
      {{"UNIDIRECTIONAL_SEQUENCE_RNN"}, {flag, choice}},
      {{"BIDIRECTIONAL_SEQUENCE_RNN"}, {flag, choice, flag}},
      {{"CONCATENATION", "SVDF"}, {integer, choice}},
      {{"GELU", "MEAN", "REDUCE_ALL", "REDUCE_ANY", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_PROD",
        "SUM"},
       {flag}},
      {{"BATCH_MATMUL", "CUMSUM", "RESIZE_NEAREST_NEIGHBOR"}, {flag, flag}},
      // Its table starts with two retired fields.
      {{"RESIZE_BILINEAR"}, {{flag, 2}, {flag, 3}}},
      {{"DEPTH_TO_SPACE", "ONE_HOT", "SPACE_TO_DEPTH"}, {integer}},
      {{"GATHER", "PACK", "REVERSE_SEQUENCE", "UNPACK"}, {integer, integer}},
      {{"STRIDED_SLICE"}, {integer, integer, integer, integer, integer, flag}},
      {{"RESHAPE", "SQUEEZE"}, {integers}},
      {{"MIRROR_PAD"}, {padding}},
      {{"LEAKY_RELU", "SOFTMAX"}, {real}},
      {{"LOCAL_RESPONSE_NORMALIZATION"}, {integer, real, real, real}},
      {{"FAKE_QUANT"}, {real, real, integer, flag}},
      {{"BUCKETIZE"}, {reals}},
      {{"IF", "WHILE"}, {subgraph, subgraph}},
      {{"CALL_ONCE"}, {subgraph}},
      {{"STABLEHLO_COMPOSITE"}, {text, subgraph}},
      {{"VAR_HANDLE"}, {text, text}},
  };
  return list;
}

const Layout& layout_of(const Node& node) {
  for (const Layout& layout : layouts()) {
    if (std::ranges::count(layout.operators, node.name) > 0) return layout;
  }
  refuse("not supported");
}

/// Steps through the members of a C structure.
class MemberReader {
 public:
  explicit MemberReader(const void* structure) : structure_(static_cast<const char*>(structure)) {}

  template <typename T>
  T next() {
    offset_ += flatbuffers::PaddingBytes(offset_, alignof(T));
    T value;
    std::memcpy(&value, structure_ + offset_, sizeof(T));
    offset_ += sizeof(T);
    return value;
  }

 private:
  const char* structure_;
  size_t offset_ = 0;
};

TableWriter& add_member(TableWriter& table, int field, MemberReader& members, Kind kind,
                        const std::function<int(int)>& renumber) {
  switch (kind) {
    case Kind::integer: return table.scalar(field, members.next<int>());
    case Kind::real: return table.scalar(field, members.next<float>());
    case Kind::flag: return table.scalar(field, members.next<std::uint8_t>());
    case Kind::choice: return table.scalar<std::uint8_t>(field, members.next<int>());
    case Kind::padding: return table.scalar<std::uint8_t>(field, members.next<int>() - 1);
    case Kind::subgraph: return table.scalar(field, renumber(members.next<int>()));
    case Kind::text: {
      const char* const text = members.next<const char*>();
      return table.list(field, std::string_view(text != nullptr ? text : ""));
    }
    case Kind::integers: {
      const auto values = members.next<std::array<int, 8>>();
      return table.list(field, std::span(values).first(members.next<int>()));
    }
    case Kind::reals: break;
  }
  const int count = members.next<int>();
  return table.list(field, std::span(members.next<const float*>(), count));
}

}  // namespace

TableOffset write_options(FlatBuilder& builder, const Node& node,
                          const std::function<int(int)>& renumber) {
  if (node.builtin_options == nullptr) return {};
  MemberReader reader(node.builtin_options);
  TableWriter table(builder);
  for (int index = 0; const Member& member : layout_of(node).members) {
    add_member(table, member.field < 0 ? index : member.field, reader, member.kind, renumber);
    ++index;
  }
  return table.finish();
}

}  // namespace treadle::plugins::litert
