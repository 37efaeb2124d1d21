#include "formats/text_tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cstdint>

#include "formats/encoding.h"
#include "support/failure.h"
#include "support/warning.h"
#include "tensors/elements.h"

namespace treadle::cli {
namespace {

/// Parentheses are not among them, since spreadsheets put negative numbers in those.
constexpr std::string_view kSeparators = " \t\n,:;[]{}\"";
constexpr std::size_t kMaxQuoteLength = 30;

/// A type that Arm NN may name in a file's header.
struct ArmType {
  std::string_view name;
  bool is_byte = false;
  bool is_signed = false;
};

constexpr auto kArmTypes = std::to_array<ArmType>({
    {.name = "Float16"},
    {.name = "Float32"},
    {.name = "BFloat16"},
    {.name = "Signed32"},
    {.name = "Signed64"},
    {.name = "QSymmS16"},
    {.name = "QSymm16"},
    {.name = "Boolean", .is_byte = true},
    {.name = "QAsymmU8", .is_byte = true},
    {.name = "QAsymmS8", .is_byte = true, .is_signed = true},
    {.name = "QSymmS8", .is_byte = true, .is_signed = true},
});

/// A file that begins like "scores, Float32 : ".
struct TypedText {
  std::string_view name;
  ArmType type;
  std::string_view values;
};

std::optional<TypedText> split_typed_header(std::string_view bytes) {
  const std::string_view line = bytes.substr(0, bytes.find('\n'));
  for (const ArmType& type : kArmTypes) {
    const std::string mark = fmt::format(", {} : ", type.name);
    const std::size_t at = line.find(mark);
    if (at != line.npos) return TypedText{line.substr(0, at), type, bytes.substr(at + mark.size())};
  }
  return std::nullopt;
}

/// Some releases of Arm NN write each 8-bit value as one raw byte and a space, and others write
/// numbers. A file of single digits could be either, and is taken as numbers.
std::optional<std::vector<double>> parse_raw_bytes(const TypedText& text) {
  const bool is_numbers = text.values.find_first_not_of("0123456789 ") == std::string_view::npos &&
                          text.values.find("  ") == std::string_view::npos;
  if (!text.type.is_byte || is_numbers || text.values.size() % 2 != 0) return std::nullopt;
  std::vector<double> values;
  for (std::size_t at = 0; at < text.values.size(); at += 2) {
    if (text.values[at + 1] != ' ') return std::nullopt;
    const char byte = text.values[at];
    values.push_back(text.type.is_signed ? static_cast<std::int8_t>(byte)
                                         : static_cast<std::uint8_t>(byte));
  }
  return values;
}

std::size_t line_at(std::string_view text, std::size_t position) {
  return 1 + std::count(text.begin(), text.begin() + position, '\n');
}

double parse_number(std::string_view text, std::size_t start, std::size_t end) {
  double value = 0;
  const bool has_plus = text[start] == '+' && !text.substr(start).starts_with("+-");
  const char* first = text.data() + start + (has_plus ? 1 : 0);
  const auto [stop, error] = std::from_chars(first, text.data() + end, value);
  if (error != std::errc() || stop != text.data() + end) {
    fail("line {}: '{}' is not a number", line_at(text, start),
         text.substr(start, std::min(end - start, kMaxQuoteLength)));
  }
  return value;
}

/// Empties the lines that start with "# ", such as the header that NumPy writes.
void remove_comments(std::string& text) {
  for (std::size_t at = text.find("# "); at != std::string::npos; at = text.find("# ", at + 1)) {
    if (at == 0 || text[at - 1] == '\n') text.erase(at, text.find('\n', at) - at);
  }
}

/// The first comma between two digits, in a text in which that may be a decimal comma.
std::size_t find_decimal_comma(std::string_view text) {
  if (text.find('.') != std::string_view::npos) return std::string_view::npos;
  const auto is_digit = [&](std::size_t at) {
    return std::isdigit(static_cast<unsigned char>(text[at])) != 0;
  };
  for (std::size_t at = 1; at + 1 < text.size(); ++at) {
    if (text[at] == ',' && is_digit(at - 1) && is_digit(at + 1)) return at;
  }
  return std::string_view::npos;
}

void check_count(std::string_view text, std::size_t found, std::optional<std::size_t> count) {
  const std::size_t comma = find_decimal_comma(text);
  const bool may_be_decimal = comma != std::string_view::npos;
  const std::string hint =
      may_be_decimal
          ? fmt::format("; if the comma on line {} is a decimal comma, write points instead",
                        line_at(text, comma))
          : "";
  if (count && found != *count) fail("it has {} numbers, but {} are needed{}", found, *count, hint);
  // With no count to go by, commas are in doubt wherever something else separates numbers too.
  const bool has_other_separators = text.find_first_of(" \t\n;") < text.find_last_of("0123456789");
  if (!count && may_be_decimal && has_other_separators) {
    fail("its commas can be read in two ways, so the shape must be given{}", hint);
  }
}

}  // namespace

std::vector<double> parse_text_tensor(std::string_view bytes, std::string_view name,
                                      std::optional<std::size_t> count) {
  if (const std::optional<TypedText> typed = split_typed_header(bytes)) {
    if (typed->name != name) warn("the values of '{}' are taken for '{}'", typed->name, name);
    if (const std::optional<std::vector<double>> values = parse_raw_bytes(*typed)) {
      check_count("", values->size(), count);
      return *values;
    }
    bytes = typed->values;
  }
  std::string decoded = decode_text(bytes);
  remove_comments(decoded);
  std::string_view text = decoded;
  if (text.starts_with(fmt::format("{}: ", name))) text.remove_prefix(name.size() + 1);

  std::vector<double> values;
  for (std::size_t start = text.find_first_not_of(kSeparators); start != std::string_view::npos;) {
    const std::size_t end = std::min(text.find_first_of(kSeparators, start), text.size());
    values.push_back(parse_number(text, start, end));
    start = text.find_first_not_of(kSeparators, end);
  }
  check_count(text, values.size(), count);
  return values;
}

bool is_written_text_tensor(std::string_view start) {
  if (split_typed_header(start)) return true;
  // One line, in which a space follows each value.
  const std::size_t colon = start.rfind(": ");
  if (colon == std::string_view::npos) return false;
  if (start.ends_with(" \n")) start.remove_suffix(1);
  return start.find('\n') == std::string_view::npos &&
         start.find_first_not_of("0123456789+-.e naif", colon + 1) == std::string_view::npos;
}

std::string serialize_text_tensor(std::string_view name, const Tensor& tensor) {
  const bool is_real = is_float(tensor.dtype());
  std::string text = fmt::format("{}: ", name);
  for (std::size_t index = 0; index < tensor.size(); ++index) {
    text += is_real ? fmt::format("{:.6f}", element(tensor, index)) : integer_text(tensor, index);
    text += ' ';
  }
  return text + "\n";
}

}  // namespace treadle::cli
