#include "audio/wav.h"

#include <sndfile.h>

#include <cstdint>
#include <cstdio>

#include "support/bytes.h"
#include "support/failure.h"
#include "support/handle.h"
#include "support/memory_stream.h"
#include "support/shared_library.h"

namespace treadle::cli {
namespace {

constexpr std::size_t kFramesPerRead = 4096;

struct LibSndfile : SharedLibrary {
  LibSndfile() : SharedLibrary(TREADLE_SONAME_SNDFILE, "reading WAV") {}

  TREADLE_IMPORT(sf_close);
  TREADLE_IMPORT(sf_error);
  TREADLE_IMPORT(sf_open_virtual);
  TREADLE_IMPORT(sf_readf_float);
  TREADLE_IMPORT(sf_strerror);
};

/// libsndfile reads what there is of a file that is cut short, and reports nothing.
void require_whole_file(std::string_view bytes) {
  // A writer to a pipe cannot go back to fill in the size, and leaves one of about 2 or 4 GB.
  constexpr std::uint64_t kMinPlaceholderSize = 0x7fff0000;
  const std::endian order = bytes.starts_with("RIFX") ? std::endian::big : std::endian::little;
  // RF64 has a size of 64 bits, in the chunk that comes first.
  const bool is_rf64 = bytes.starts_with("RF64");
  const std::uint64_t declared =
      ByteReader(bytes, order).skip(is_rf64 ? 20 : 4).integer(is_rf64 ? 8 : 4);
  const bool is_placeholder = is_rf64 ? declared == UINT64_MAX : declared >= kMinPlaceholderSize;
  // Writers differ in whether the size counts the file's first 8 bytes, so it is not added here.
  if (declared > bytes.size() && !is_placeholder) {
    fail("the audio is cut short: the file has {} of {} bytes", bytes.size(), declared + 8);
  }
}

}  // namespace

bool is_wav(std::string_view bytes) {
  const bool is_riff =
      bytes.starts_with("RIFF") || bytes.starts_with("RIFX") || bytes.starts_with("RF64");
  return is_riff && bytes.size() >= 12 && bytes.substr(8, 4) == "WAVE";
}

Audio parse_wav(std::string_view bytes) {
  require_whole_file(bytes);
  static const LibSndfile library;
  const File stream = open_memory(bytes);
  SF_VIRTUAL_IO io = {
      .get_filelen = stream_size,
      .seek = [](sf_count_t by, int origin, void* from) { return stream_seek(from, by, origin); },
      .read = [](void* to, sf_count_t count, void* from) { return stream_read(from, to, count); },
      .tell = [](void* from) { return stream_seek(from, 0, SEEK_CUR); }};
  SF_INFO info = {};
  const Handle<SNDFILE> file(library.sf_open_virtual(&io, SFM_READ, &info, stream.get()),
                             library.sf_close);
  const auto check = [&] {
    if (file && library.sf_error(file.get()) == SF_ERR_NO_ERROR) return;
    fail("the audio cannot be decoded: {}", library.sf_strerror(file.get()));
  };
  check();

  // The result grows with what really comes out, since the declared length may be wrong.
  Audio audio = {info.samplerate, static_cast<std::size_t>(info.channels)};
  std::vector<float> block(kFramesPerRead * audio.channels);
  while (const sf_count_t count =
             library.sf_readf_float(file.get(), block.data(), kFramesPerRead)) {
    audio.samples.insert(audio.samples.end(), block.begin(), block.begin() + count * info.channels);
  }
  check();
  if (audio.samples.empty()) fail("the audio has no samples");
  return audio;
}

}  // namespace treadle::cli
