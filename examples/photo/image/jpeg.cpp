// clang-format off: jerror.h needs jpeglib.h, which needs FILE
#include <cstdio>
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <array>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "photo/image/formats.hpp"

namespace photo {
namespace {

[[noreturn]] void throw_error(j_common_ptr decoder) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  decoder->err->format_message(decoder, message.data());
  throw std::runtime_error(message.data());
}

/// libjpeg only warns about lost data, and paints the rest grey.
void throw_unless_harmless(j_common_ptr decoder, int level) {
  const int code = decoder->err->msg_code;
  const bool is_a_camera_quirk = code == JWRN_EXTRANEOUS_DATA || code == JWRN_NOT_SEQUENTIAL ||
                                 code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM;
  if (level < 0 && !is_a_camera_quirk) throw_error(decoder);
}

std::string_view exif_of(const jpeg_decompress_struct& decoder) {
  for (auto* marker = decoder.marker_list; marker != nullptr; marker = marker->next) {
    const std::string_view data(reinterpret_cast<const char*>(marker->data), marker->data_length);
    if (data.starts_with(exif_marker)) return data;
  }
  return {};
}

/// Print files hold how much light each of cyan, magenta, yellow and black lets through.
std::uint32_t from_inks(std::uint32_t inks) {
  std::uint32_t pixel = 0xFF000000;
  for (const int shift : {0, 8, 16}) pixel |= ((inks >> shift & 255) * (inks >> 24) / 255) << shift;
  return pixel;
}

}  // namespace

Image decode_jpeg(std::FILE* file) {
  jpeg_error_mgr errors{};
  jpeg_decompress_struct decoder{};
  decoder.err = jpeg_std_error(&errors);
  errors.error_exit = throw_error;
  errors.emit_message = throw_unless_harmless;
  jpeg_create_decompress(&decoder);
  const std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> owner(
      &decoder, jpeg_destroy_decompress);
  jpeg_stdio_src(&decoder, file);
  jpeg_save_markers(&decoder, JPEG_APP0 + 1, 0xFFFF);
  jpeg_read_header(&decoder, TRUE);
  const std::string exif(exif_of(decoder));

  Image image(decoder.image_width, decoder.image_height);
  image.has_colour = decoder.out_color_space != JCS_GRAYSCALE;
  const bool has_inks = decoder.out_color_space == JCS_CMYK;
  if (!has_inks) decoder.out_color_space = JCS_EXT_RGBA;
  jpeg_start_decompress(&decoder);
  while (decoder.output_scanline < image.height) {
    auto* row = reinterpret_cast<JSAMPLE*>(&image.pixels[decoder.output_scanline * image.width]);
    jpeg_read_scanlines(&decoder, &row, 1);
  }
  jpeg_finish_decompress(&decoder);
  if (has_inks) {
    for (std::uint32_t& pixel : image.pixels) pixel = from_inks(pixel);
  }
  return upright(std::move(image), exif);
}

}  // namespace photo
