#include "formats/text_tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>

#include "formats/encoding.h"
#include "support/failure.h"
#include "tensors/elements.h"

namespace treadle::cli {
namespace {

/// Parentheses are not among them, since spreadsheets put negative numbers in those.
constexpr std::string_view kSeparators = " \t\n,:;[]{}\"";
constexpr std::size_t kLongestQuote = 30;

std::size_t line_at(std::string_view text, std::size_t position) {
  return 1 + std::count(text.begin(), text.begin() + position, '\n');
}

double parse_number(std::string_view text, std::size_t start, std::size_t end) {
  double value = 0;
  const char* first = text.data() + start + (text[start] == '+' ? 1 : 0);
  const auto [stop, error] = std::from_chars(first, text.data() + end, value);
  if (error != std::errc() || stop != text.data() + end) {
    fail("line {}: '{}' is not a number", line_at(text, start),
         text.substr(start, std::min(end - start, kLongestQuote)));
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
