#include "nnapi/signatures.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string>

namespace treadle::neuralnetworks {
namespace {

/// A letter for each OperandCode. Small ones are scalars.
constexpr std::string_view kLetters = "fiuFIUbZHBhPDYSm";

/// A form is its inputs, '>' and its outputs. An operand is a letter from above, or one of:
///
///   T  the operation's own type     r  a real scalar of T's precision
///   W  weights for T                e  a scalar that holds an element of T
///   A  a bias for T                 X  boxes that go with T
///   *  any tensor                   C  what CAST converts to
///
/// A number repeats the operand before it, and '+' does so at will. A list may end at any '|'.
struct Signature {
  std::string_view name;
  std::string_view types;  ///< What T may be.
  std::string_view forms;  ///< With spaces between them.
  unsigned traits = 0;
};

constexpr unsigned kOptional = 1;  ///< Some inputs may be left out.
constexpr unsigned kUpTo4 = 2;     ///< No input may have more axes.

/// For each OperationCode.
constexpr auto kSignatures = std::to_array<Signature>({
    {"ADD", "FHUSI", "TTi>T", kUpTo4},
    {"AVERAGE_POOL_2D", "FHUS", "Ti6|b>T Ti9|b>T", kUpTo4},
    {"CONCATENATION", "FHUS", "T+i>T", kUpTo4},
    {"CONV_2D", "FHUS", "TWAi4|b|ii>T TWAi7|b|ii>T", kUpTo4},
    {"DEPTHWISE_CONV_2D", "FHUS", "TWAi5|b|ii>T TWAi8|b|ii>T", kUpTo4},
    {"DEPTH_TO_SPACE", "FHUS", "Ti|b>T", kUpTo4},
    {"DEQUANTIZE", "USYP", "T>F T>H", kUpTo4},
    {"EMBEDDING_LOOKUP", "FHUSI", "IT>T"},
    {"FLOOR", "FH", "T>T", kUpTo4},
    {"FULLY_CONNECTED", "FHUS", "TTAi>T", kUpTo4},
    {"HASHTABLE_LOOKUP", "FUI", "IIT>TU"},
    {"L2_NORMALIZATION", "FHUS", "T|i>T", kUpTo4},
    {"L2_POOL_2D", "FH", "Ti6|b>T Ti9|b>T", kUpTo4},
    {"LOCAL_RESPONSE_NORMALIZATION", "FH", "Tir3|i>T", kUpTo4},
    {"LOGISTIC", "FHUS", "T>T", kUpTo4},
    {"LSH_PROJECTION", "FH", "T*Ti>I", kOptional},
    {"LSTM", "FH", "T20irr|T4>T4", kOptional},
    {"MAX_POOL_2D", "FHUS", "Ti6|b>T Ti9|b>T", kUpTo4},
    {"MUL", "FHUSI", "TTi>T", kUpTo4},
    {"RELU", "FHUS", "T>T", kUpTo4},
    {"RELU1", "FHUS", "T>T", kUpTo4},
    {"RELU6", "FHUS", "T>T", kUpTo4},
    {"RESHAPE", "FHUSI", "TI>T", kUpTo4},
    {"RESIZE_BILINEAR", "FHUS", "Tii|b|b|b>T Trr|b|b|b>T", kUpTo4},
    {"RNN", "FH", "T5i>TT"},
    {"SOFTMAX", "FHUS", "Tr|i>T", kUpTo4},
    {"SPACE_TO_DEPTH", "FHUS", "Ti|b>T", kUpTo4},
    {"SVDF", "FH", "T5ii>TT", kOptional},
    {"TANH", "FHUS", "T>T", kUpTo4},
    {"BATCH_TO_SPACE_ND", "FHUS", "TI|b>T", kUpTo4},
    {"DIV", "FHI", "TTi>T", kUpTo4},
    {"MEAN", "FHUS", "TIi>T", kUpTo4},
    {"PAD", "FHUS", "TI>T", kUpTo4},
    {"SPACE_TO_BATCH_ND", "FHUS", "TII|b>T", kUpTo4},
    {"SQUEEZE", "FHUS", "TI>T", kUpTo4 | kOptional},
    {"STRIDED_SLICE", "FHUS", "TI3i3>T", kUpTo4},
    {"SUB", "FHUSI", "TTi>T", kUpTo4},
    {"TRANSPOSE", "FHUS", "TI>T", kUpTo4 | kOptional},
    {"ABS", "FHI", "T>T"},
    {"ARGMAX", "FHUSI", "Ti>I"},
    {"ARGMIN", "FHUSI", "Ti>I"},
    {"AXIS_ALIGNED_BBOX_TRANSFORM", "FHUS", "XTIX>X"},
    {"BIDIRECTIONAL_SEQUENCE_LSTM", "FH", "T48irrbbT8>T|T4 T48irrbbT8>TT|T4", kOptional},
    {"BIDIRECTIONAL_SEQUENCE_RNN", "FH", "T12ibb>T|T|T|T", kOptional},
    {"BOX_WITH_NMS_LIMIT", "FHUS", "TXIriir3>TXII"},
    {"CAST", "FHUISBYZD", "T>T F>C H>C U>C I>C"},
    {"CHANNEL_SHUFFLE", "FHUS", "Tii>T", kUpTo4},
    {"DETECTION_POSTPROCESSING", "FH", "T3r4bi3rrb>TTII"},
    {"EQUAL", "FHUSIB", "TT>B"},
    {"EXP", "FH", "T>T"},
    {"EXPAND_DIMS", "FHUSI", "Ti>T"},
    {"GATHER", "FHUSI", "TiI>T"},
    {"GENERATE_PROPOSALS", "FHUS", "TT*Xrriirrb>TXI"},
    {"GREATER", "FHUSIB", "TT>B"},
    {"GREATER_EQUAL", "FHUSIB", "TT>B"},
    {"GROUPED_CONV_2D", "FHUS", "TWAi5b>T TWAi8b>T", kUpTo4},
    {"HEATMAP_MAX_KEYPOINT", "FHUS", "TXb>TX", kUpTo4},
    {"INSTANCE_NORMALIZATION", "FH", "Tr3b>T", kUpTo4},
    {"LESS", "FHUSIB", "TT>B"},
    {"LESS_EQUAL", "FHUSIB", "TT>B"},
    {"LOG", "FH", "T>T"},
    {"LOGICAL_AND", "B", "TT>T"},
    {"LOGICAL_NOT", "B", "T>T"},
    {"LOGICAL_OR", "B", "TT>T"},
    {"LOG_SOFTMAX", "FH", "Tri>T"},
    {"MAXIMUM", "FHUSI", "TT>T"},
    {"MINIMUM", "FHUSI", "TT>T"},
    {"NEG", "FHI", "T>T"},
    {"NOT_EQUAL", "FHUSIB", "TT>B"},
    {"PAD_V2", "FHUS", "TIe>T", kUpTo4},
    {"POW", "FH", "TT>T"},
    {"PRELU", "FHUS", "TT>T"},
    {"QUANTIZE", "FH", "T>U T>S"},
    {"QUANTIZED_16BIT_LSTM", "U", "T9I4ZT>ZT"},
    {"RANDOM_MULTINOMIAL", "FH", "TiI>I"},
    {"REDUCE_ALL", "B", "TIb>T", kUpTo4},
    {"REDUCE_ANY", "B", "TIb>T", kUpTo4},
    {"REDUCE_MAX", "FHUS", "TIb>T", kUpTo4},
    {"REDUCE_MIN", "FHUS", "TIb>T", kUpTo4},
    {"REDUCE_PROD", "FH", "TIb>T", kUpTo4},
    {"REDUCE_SUM", "FH", "TIb>T", kUpTo4},
    {"ROI_ALIGN", "FHUS", "TXIiirriib>T", kUpTo4},
    {"ROI_POOLING", "FHUS", "TXIiirrb>T", kUpTo4},
    {"RSQRT", "FHUS", "T>T"},
    {"SELECT", "FHUSI", "BTT>T"},
    {"SIN", "FH", "T>T"},
    {"SLICE", "FHUSI", "TII>T"},
    {"SPLIT", "FHUSI", "Tii>T+"},
    {"SQRT", "FH", "T>T"},
    {"TILE", "FHUSI", "TI>T"},
    {"TOPK_V2", "FHUSI", "Ti>TI"},
    {"TRANSPOSE_CONV_2D", "FHUS", "TWAIi4b>T TWAi7b>T", kUpTo4},
    {"UNIDIRECTIONAL_SEQUENCE_LSTM", "FH", "T20irrbT4>T|TT", kOptional},
    {"UNIDIRECTIONAL_SEQUENCE_RNN", "FH", "T5ii>T|T"},
    {"RESIZE_NEAREST_NEIGHBOR", "FHUS", "Tiib|b|b>T Trrb|b|b>T", kUpTo4},
    {"QUANTIZED_LSTM", "S", "TY8Z3I4YITZ5f6if>TZT", kOptional},
    {"IF", "", "", kOptional},
    {"WHILE", "", "", kOptional},
    {"ELU", "FH", "Tr>T"},
    {"HARD_SWISH", "FHUS", "T>T"},
    {"FILL", "FHI", "Ie>T"},
    {"RANK", "F", "*>i"},
    {"BATCH_MATMUL", "FHSI", "TTbb>T"},
    {"PACK", "FHUSI", "iT+>T"},
    {"MIRROR_PAD", "FHUSI", "TIi>T"},
    {"REVERSE", "FHUSI", "TI>T"},
});
static_assert(kSignatures.size() == ANEURALNETWORKS_REVERSE + 1);

const Signature& signature_of(std::int32_t code) {
  check(code >= 0 && code < std::ssize(kSignatures), "there is no such OperationCode");
  return kSignatures.at(code);
}

bool is_among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

bool suits(char given, char wanted, char own) {
  const bool is_float = is_among(own, "FH");
  const char real = own == 'H' ? 'h' : 'f';
  switch (wanted) {
    case 'T': return given == own;
    case 'W': return given == own || (given == 'P' && !is_float);
    case 'A': return given == (is_float ? own : 'I');
    case 'X': return given == (is_float ? own : 'D');
    case 'C': return is_among(given, "FHUI");
    case 'r': return given == real;
    case 'e': return given == (is_float ? real : 'i');
    case '*': return given >= 'A' && given <= 'Z';
    default: return given == wanted;
  }
}

bool matches(OperandTypes types, std::string_view list, char own) {
  const auto take = [&](char wanted) {
    if (types.empty() || !suits(kLetters[types.front()->code], wanted, own)) return false;
    types = types.subspan(1);
    return true;
  };
  for (size_t place = 0; place < list.size();) {
    const char symbol = list[place++];
    if (symbol == '|') {
      if (types.empty()) return true;
    } else if (symbol == '+') {
      while (take(list[place - 2])) {
      }
    } else {
      int count = 1;
      place =
          std::from_chars(list.data() + place, list.data() + list.size(), count).ptr - list.data();
      for (; count > 0; --count) {
        if (!take(symbol)) return false;
      }
    }
  }
  return types.empty();
}

}  // namespace

std::string_view name_of_operation(std::int32_t code) { return signature_of(code).name; }

bool has_optional_inputs(std::int32_t code) { return (signature_of(code).traits & kOptional) != 0; }

void check_signature(std::int32_t code, OperandTypes inputs, OperandTypes outputs) {
  const Signature& signature = signature_of(code);
  const auto has_many_axes = [](const OperandType* type) {
    return type->shape && type->shape->size() > 4;
  };
  check((signature.traits & kUpTo4) == 0 || std::ranges::none_of(inputs, has_many_axes),
        "the operation takes at most four axes");
  for (std::string_view rest = signature.forms; !rest.empty();) {
    const std::string_view form = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(rest.size(), form.size() + 1));
    const size_t arrow = form.find('>');
    const auto is_form = [&](char own) {
      return matches(inputs, form.substr(0, arrow), own) &&
             matches(outputs, form.substr(arrow + 1), own);
    };
    if (std::ranges::any_of(signature.types, is_form)) return;
  }
  throw Refusal(ANEURALNETWORKS_BAD_DATA,
                std::string(signature.name) + " does not take operands of these numbers and types");
}

}  // namespace treadle::neuralnetworks
