#include "formats/encoding.h"

#include <iconv.h>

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

std::optional<std::string> convert(const std::string& bytes) {
  if (bytes.starts_with("\xff\xfe")) return to_utf8(bytes, "UTF-16LE");
  if (bytes.starts_with("\xfe\xff")) return to_utf8(bytes, "UTF-16BE");
  // Only UTF-16 has zero bytes: the high halves of ASCII characters, such as the line ends.
  if (const std::size_t zero = bytes.find('\0'); zero != std::string::npos) {
    return to_utf8(bytes, zero % 2 == 1 ? "UTF-16LE" : "UTF-16BE");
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
  if (!text || text->find('\0') != std::string::npos) fail("it is not a text file");
  if (text->starts_with(kByteOrderMark)) text->erase(0, kByteOrderMark.size());
  const std::string unix_lines = replace_all(replace_all(*text, "\r\n", "\n"), "\r", "\n");
  return replace_all(unix_lines, kNoBreakSpace, " ");
}

}  // namespace treadle::cli
