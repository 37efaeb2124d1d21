#include "audio/resample.h"

#include <soxr.h>

#include "support/failure.h"
#include "support/shared_library.h"

namespace treadle::cli {
namespace {

struct LibSoxr : SharedLibrary {
  LibSoxr() : SharedLibrary(TREADLE_SONAME_SOXR, "changing the sample rate") {}

  TREADLE_IMPORT(soxr_oneshot);
  TREADLE_IMPORT(soxr_quality_spec);
};

}  // namespace

Audio resample(const Audio& audio, int sample_rate) {
  static const LibSoxr library;
  const soxr_quality_spec_t quality = library.soxr_quality_spec(SOXR_HQ, 0);
  const std::size_t capacity = audio.frames() * sample_rate / audio.sample_rate + 1;
  Audio result = {sample_rate, audio.channels, std::vector<float>(capacity * audio.channels)};
  std::size_t frames = 0;
  const soxr_error_t error = library.soxr_oneshot(
      audio.sample_rate, sample_rate, audio.channels, audio.samples.data(), audio.frames(), nullptr,
      result.samples.data(), capacity, &frames, nullptr, &quality, nullptr);
  if (error != nullptr) fail("the audio cannot be resampled to {} Hz: {}", sample_rate, error);
  if (frames == 0) fail("the audio is too short to have any samples at {} Hz", sample_rate);
  result.samples.resize(frames * audio.channels);
  return result;
}

}  // namespace treadle::cli
