// JPEG, through libjpeg-turbo. Its callbacks throw, which unwinds its frames as its longjmp would.
#include <algorithm>
#include <array>
#include <cstdio>

// jpeglib.h needs <cstdio>, and jerror.h needs jpeglib.h.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "pictures/decoders.h"
#include "support/handle.h"

namespace treadle::cli {
namespace {

/// Up to this size a picture is decoded whole, so that resizing alone decides the result.
constexpr std::size_t kMaxUnshrunkPixels = 1 << 24;
constexpr unsigned kMaxShrinkFactor = 8;
/// Encoders write about ten. Each is a pass over the picture, so thousands would take hours.
constexpr int kMaxScans = 500;
constexpr int kExifMarker = JPEG_APP0 + 1;

[[noreturn]] void fail_jpeg(j_common_ptr decoder) {
  std::array<char, JMSG_LENGTH_MAX> message;
  decoder->err->format_message(decoder, message.data());
  fail_decoding(message.data());
}

bool has_several_scans(const jpeg_decompress_struct& decoder) {
  return decoder.progressive_mode != 0 || decoder.comps_in_scan < decoder.num_components;
}

/// libjpeg only warns where it makes up pixels for missing or damaged data.
void check_jpeg_warning(j_common_ptr decoder, int /*level*/) {
  switch (decoder->err->msg_code) {
    case JWRN_HIT_MARKER:
    case JWRN_HUFF_BAD_CODE:
    case JWRN_ARITH_BAD_CODE:
    case JWRN_MUST_RESYNC: fail_jpeg(decoder);
    case JWRN_JPEG_EOF:
      // A file of one scan may lack only its end marker, but any other may lack whole scans.
      if (has_several_scans(*reinterpret_cast<j_decompress_ptr>(decoder))) fail_jpeg(decoder);
      break;
    default: break;
  }
}

void limit_scans(j_common_ptr decoder) {
  if (reinterpret_cast<j_decompress_ptr>(decoder)->input_scan_number <= kMaxScans) return;
  fail_decoding("it has too many scans");
}

Orientation jpeg_orientation(const jpeg_decompress_struct& decoder) {
  for (jpeg_saved_marker_ptr marker = decoder.marker_list; marker; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with(kExifPrefix)) return Orientation::from_exif(data);
  }
  return {};
}

/// Leaves at least twice the wanted size, so that the resizer's filter still shapes the result.
unsigned shrink_factor(PictureSize size, PictureSize wanted) {
  const std::size_t room = std::min(size.height / wanted.height, size.width / wanted.width) / 2;
  unsigned factor = 1;
  while (size.height * size.width / (factor * factor) > kMaxUnshrunkPixels &&
         2 * factor <= std::min<std::size_t>(room, kMaxShrinkFactor)) {
    factor *= 2;
  }
  return factor;
}

/// The four channels are stored inverted, as Photoshop writes them: 255 is no ink.
void convert_cmyk_row(std::uint8_t* pixel, std::size_t width) {
  for (std::size_t x = 0; x < width; ++x, pixel += 4) {
    for (int ink = 0; ink < 3; ++ink) pixel[ink] = (pixel[ink] * pixel[3] + 127) / 255;
  }
}

}  // namespace

Bitmap decode_jpeg(std::string_view bytes, const ChooseStoredSize& wanted_size) {
  jpeg_error_mgr errors;
  jpeg_progress_mgr progress = {.progress_monitor = limit_scans};
  jpeg_decompress_struct decoder = {.err = jpeg_std_error(&errors)};
  errors.error_exit = fail_jpeg;
  errors.emit_message = check_jpeg_warning;
  const Handle<jpeg_decompress_struct> owner(&decoder, jpeg_destroy_decompress);
  jpeg_create_decompress(&decoder);
  decoder.progress = &progress;
  jpeg_mem_src(&decoder, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
  jpeg_save_markers(&decoder, kExifMarker, 0xffff);
  jpeg_read_header(&decoder, TRUE);

  const PictureSize full_size = {decoder.image_height, decoder.image_width};
  const Orientation orientation = jpeg_orientation(decoder);
  decoder.scale_denom = shrink_factor(full_size, wanted_size(full_size, orientation));
  jpeg_calc_output_dimensions(&decoder);
  Bitmap bitmap({decoder.output_height, decoder.output_width}, decoder.output_components);
  bitmap.full_size = full_size;
  bitmap.orientation = orientation;

  jpeg_start_decompress(&decoder);
  while (decoder.output_scanline < decoder.output_height) {
    JSAMPROW row = bitmap.row(decoder.output_scanline);
    jpeg_read_scanlines(&decoder, &row, 1);
    if (decoder.out_color_space == JCS_CMYK) convert_cmyk_row(row, decoder.output_width);
  }
  return bitmap;
}

}  // namespace treadle::cli
