#include <png.h>

#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "photo/image/formats.hpp"

namespace photo {
namespace {

[[noreturn]] void throw_error(png_struct* /*png*/, const char* message) {
  throw std::runtime_error(message);
}

/// libpng warns about chunks that the pixels do not depend on.
void ignore_warning(png_struct* /*png*/, const char* /*message*/) {}

struct Reader {
  ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }
  png_struct* png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_error, ignore_warning);
  png_info* info = png_create_info_struct(png);
};

struct Writer {
  ~Writer() { png_destroy_write_struct(&png, &info); }
  png_struct* png =
      png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, throw_error, ignore_warning);
  png_info* info = png_create_info_struct(png);
};

void read_exactly(png_struct* png, png_byte* bytes, std::size_t count) {
  auto* file = static_cast<std::FILE*>(png_get_io_ptr(png));
  if (std::fread(bytes, 1, count, file) != count) throw_error(png, "the PNG is cut short");
}

std::string exif_of(const Reader& reader) {
  png_uint_32 size = 0;
  png_byte* data = nullptr;
  png_get_eXIf_1(reader.png, reader.info, &size, &data);
  return std::string(exif_marker).append(data, data + size);
}

}  // namespace

Image decode_png(std::FILE* file) {
  const Reader reader;
  const auto& [png, info] = reader;
  png_set_read_fn(png, file, read_exactly);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_read_info(png, info);

  Image image(png_get_image_width(png, info), png_get_image_height(png, info));
  image.has_colour = (png_get_color_type(png, info) & PNG_COLOR_MASK_COLOR) != 0;
  image.has_alpha = (png_get_color_type(png, info) & PNG_COLOR_MASK_ALPHA) != 0 ||
                    png_get_valid(png, info, PNG_INFO_tRNS) != 0;
  png_set_expand(png);
  png_set_scale_16(png);
  png_set_gray_to_rgb(png);
  png_set_add_alpha(png, 255, PNG_FILLER_AFTER);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t y = 0; y < image.height; ++y) {
      png_read_row(png, reinterpret_cast<png_byte*>(&image.pixels[y * image.width]), nullptr);
    }
  }
  png_read_end(png, info);
  return upright(std::move(image), exif_of(reader));
}

void encode_png(const Image& image, std::FILE* file) {
  const Writer writer;
  const auto& [png, info] = writer;
  png_init_io(png, file);
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_compression_level(png, 2);  // the usual 6 takes far longer than all the rest
  const int colour_type =
      (image.has_colour ? PNG_COLOR_MASK_COLOR : 0) | (image.has_alpha ? PNG_COLOR_MASK_ALPHA : 0);
  png_set_IHDR(png, info, image.width, image.height, 8, colour_type, PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  png_write_info(png, info);

  std::vector<int> shifts = image.has_colour ? std::vector{0, 8, 16} : std::vector{0};
  if (image.has_alpha) shifts.push_back(24);
  std::vector<png_byte> row;
  for (std::size_t y = 0; y < image.height; ++y) {
    row.clear();
    for (const std::uint32_t pixel : std::span(&image.pixels[y * image.width], image.width)) {
      for (const int shift : shifts) row.push_back(static_cast<png_byte>(pixel >> shift));
    }
    png_write_row(png, row.data());
  }
  png_write_end(png, info);
}

}  // namespace photo
