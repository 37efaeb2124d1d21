#include "formats/encoding.h"

#include <iconv.h>
#include <magic.h>

#include <algorithm>
#include <cstdint>
#include <new>

#include "support/failure.h"
#include "support/handle.h"

namespace treadle::cli {
namespace {

constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
constexpr std::string_view kNoBreakSpace = "\xc2\xa0";

[[noreturn]] void fail_not_text(const std::string& reason) {
  fail("it is not a text file: {}; use UTF-8, or UTF-16 with a byte-order mark", reason);
}

/// libmagic goes by byte-order marks and by validity. Detectors that go by statistics, such as
/// uchardet's and ICU's, misread short lists of words in sound UTF-8.
std::string detect_encoding(std::string_view bytes) {
  const std::size_t size = bytes.size();
  const Handle<magic_set> magic(magic_open(MAGIC_MIME_ENCODING), magic_close);
  // Encodings need none of the patterns in its database.
  const bool is_ready = magic && magic_load(magic.get(), "/dev/null") == 0 &&
                        magic_setparam(magic.get(), MAGIC_PARAM_ENCODING_MAX, &size) == 0;
  if (!is_ready) throw std::bad_alloc();
  const char* name = magic_buffer(magic.get(), bytes.data(), size);
  if (name == nullptr) fail_not_text("it has a code that is no character");
  return name;
}

/// iconv's name for one of libmagic's. As on the web, all 8-bit text is Windows-1252. "Binary" also
/// stands for text with control characters, which vocabularies have.
std::string iconv_name(const std::string& encoding) {
  if (encoding == "us-ascii" || encoding == "iso-8859-1" || encoding == "unknown-8bit") {
    return "windows-1252";
  }
  return encoding.starts_with("utf-") ? encoding : "utf-8";
}

std::string to_utf8(std::string bytes, const std::string& encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding.c_str());
  if (reinterpret_cast<std::intptr_t>(opened) == -1) fail("this system cannot read {}", encoding);
  const Handle<void> converter(opened, iconv_close);

  std::string text(3 * bytes.size(), '\0');  // No byte becomes more than three.
  char* input = bytes.data();
  char* output = text.data();
  std::size_t input_left = bytes.size();
  std::size_t output_left = text.size();
  iconv(converter.get(), &input, &input_left, &output, &output_left);
  if (input_left > 0) {
    const std::size_t position = bytes.size() - input_left + 1;
    fail_not_text(fmt::format("byte {} is not valid {}", position, encoding));
  }
  return text.erase(text.size() - output_left);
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
  if (bytes.empty()) return "";
  std::string text = to_utf8(std::string(bytes), iconv_name(detect_encoding(bytes)));
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  text = replace_all(replace_all(text, "\r\n", "\n"), "\r", "\n");
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
    const auto line = 1 + std::count(text.begin(), text.begin() + zero, '\n');
    fail_not_text(fmt::format("line {} has a zero byte", line));
  }
  return replace_all(text, kNoBreakSpace, " ");
}

}  // namespace treadle::cli
