#include "formats/encoding.h"

#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include "support/failure.h"

namespace treadle::cli {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kNoBreakSpace = "\xc2\xa0";

std::optional<std::string> to_utf8(std::string bytes, const char* encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) fail("this system cannot read {}", encoding);
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);

  std::string text(3 * bytes.size(), '\0');  // No byte becomes more than three.
  char* input = bytes.data();
  char* output = text.data();
  std::size_t input_left = bytes.size();
  std::size_t output_left = text.size();
  iconv(converter.get(), &input, &input_left, &output, &output_left);
  if (input_left > 0) return std::nullopt;
  return text.erase(text.size() - output_left);
}

/// UTF-16 has a zero byte for each ASCII character, and so for each line end. Other text may have
/// a stray one. The margin is for characters of which one half looks like a line end.
bool has_zeros_of_utf16(std::string_view bytes) {
  return 2 * std::ranges::count(bytes, '\0') > std::ranges::count(bytes, '\n');
}

std::optional<std::string> convert(const std::string& bytes) {
  if (bytes.starts_with("\xff\xfe")) return to_utf8(bytes, "UTF-16LE");
  if (bytes.starts_with("\xfe\xff")) return to_utf8(bytes, "UTF-16BE");
  if (has_zeros_of_utf16(bytes)) {
    return to_utf8(bytes, bytes.find('\0') % 2 == 1 ? "UTF-16LE" : "UTF-16BE");
  }
  if (auto text = to_utf8(bytes, "UTF-8")) return text;
  return to_utf8(bytes, "WINDOWS-1252");
}

std::string replace_all(std::string_view text, std::string_view from, std::string_view to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  std::optional<std::string> text = convert(std::string(bytes));
  if (!text) fail("it is not a text file");
  if (text->starts_with(kByteOrderMark)) text->erase(0, kByteOrderMark.size());
  const std::string unix_lines = replace_all(replace_all(*text, "\r\n", "\n"), "\r", "\n");
  if (const std::size_t zero = unix_lines.find('\0'); zero != std::string::npos) {
    const auto line = 1 + std::ranges::count(std::string_view(unix_lines).substr(0, zero), '\n');
    fail("it is not a text file: line {} has a zero byte", line);
  }
  return replace_all(unix_lines, kNoBreakSpace, " ");
}

}  // namespace treadle::cli
