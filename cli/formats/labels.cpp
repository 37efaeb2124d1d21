#include "formats/labels.h"

#include <algorithm>
#include <map>
#include <optional>

#include "formats/encoding.h"
#include "support/failure.h"
#include "support/text.h"

namespace treadle::cli {
namespace {

using Lines = std::vector<std::string_view>;
using Labels = std::vector<std::string>;
using NumberedLabels = std::map<std::size_t, std::string_view>;

constexpr std::string_view kAfterIndex = " \t:,;)=";

bool is_blank(std::string_view line) { return trim(line).empty(); }

// The name in what follows an index. A spreadsheet may have quoted it, or added empty cells.
std::string_view name_in(std::string_view rest) {
  const char separator = rest.front();
  if (kAfterIndex.find(separator) == std::string_view::npos) return rest;
  const std::string_view name = trim(rest.substr(1));
  if (name.empty()) return rest;  // The name is itself a punctuation mark.
  const bool is_cell = (separator == ',' || separator == ';') && name.size() > 1;
  return is_cell ? trim(trim(name, {&separator, 1}), "\"") : name;
}

// Succeeds if every line is like "7 horse", "7: horse" or "7,horse", each with another number.
std::optional<NumberedLabels> split_numbers(const Lines& lines) {
  NumberedLabels labels;
  for (std::string_view line : lines) {
    if (trim(line, kAfterIndex).empty()) continue;
    line = trim(line);
    // A point ends the index in "7. horse", but not in "7.5 tonnes".
    const std::string_view first_word = line.substr(0, line.find_first_of(kAfterIndex));
    const std::optional<std::int64_t> number = parse_natural(trim(first_word, "\"."));
    const std::string_view rest = trim(line.substr(first_word.size()));
    if (!number || rest.empty() || !labels.emplace(*number, name_in(rest)).second) return {};
  }
  return labels;
}

// The numbers are indices only if they fit the classes. In "1 euro", "2 euros", "5 euros" they are
// part of the names.
std::optional<Labels> place_by_index(const NumberedLabels& numbered, std::size_t classes) {
  if (numbered.empty()) return std::nullopt;
  const std::size_t last = numbered.rbegin()->first;
  const bool counts_from_one = numbered.size() == classes && !numbered.contains(0);
  const std::size_t first = counts_from_one ? 1 : 0;
  if (last != first + classes - 1) return std::nullopt;

  Labels labels(classes);
  for (const auto& [number, name] : numbered) labels[number - first] = name;
  return labels;
}

Labels place_by_line(Lines lines, std::size_t classes) {
  // A blank line counts only where the count needs it: a space is a class in text recognition. An
  // empty last line never counts, or a file that lacks a class would pass with its labels shifted.
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  if (lines.size() != classes) std::erase_if(lines, is_blank);
  if (lines.size() != classes) {
    const bool off_by_one = lines.size() + 1 == classes || lines.size() == classes + 1;
    fail("it has {} labels, but the output has {} classes{}", lines.size(), classes,
         off_by_one ? "; one of the two may begin with a background class or a title" : "");
  }
  Labels labels(classes);
  std::ranges::transform(lines, labels.begin(), [](std::string_view line) { return trim(line); });
  return labels;
}

}  // namespace

std::vector<std::string> parse_labels(std::string_view bytes, std::size_t classes) {
  const std::string text = decode_text(bytes);
  const Lines lines = split(text, '\n');
  if (const std::optional<NumberedLabels> numbered = split_numbers(lines)) {
    if (std::optional<Labels> labels = place_by_index(*numbered, classes)) return *labels;
  }
  return place_by_line(lines, classes);
}

}  // namespace treadle::cli
