#include <libexif/exif-data.h>

#include <memory>
#include <utility>

#include "photo/image/formats.hpp"

namespace photo {
namespace {

/// From 1 to 8, if the data is sound. 1 is upright.
int orientation_in(std::string_view exif) {
  const std::unique_ptr<ExifData, void (*)(ExifData*)> data(
      exif_data_new_from_data(reinterpret_cast<const unsigned char*>(exif.data()), exif.size()),
      exif_data_unref);
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
}

}  // namespace

Image upright(Image stored, std::string_view exif) {
  const int orientation = orientation_in(exif);
  if (orientation < 2 || orientation > 8) return stored;
  const bool transposed = orientation >= 5;
  const bool mirrored = orientation % 4 >= 2;
  const bool upside_down = orientation % 4 == 3 || orientation % 4 == 0;

  Image shown = stored;
  if (transposed) std::swap(shown.width, shown.height);
  for (std::size_t y = 0; y < shown.height; ++y) {
    for (std::size_t x = 0; x < shown.width; ++x) {
      std::size_t column = mirrored ? shown.width - 1 - x : x;
      std::size_t row = upside_down ? shown.height - 1 - y : y;
      if (transposed) std::swap(column, row);
      shown.pixels[(y * shown.width) + x] = stored.pixels[(row * stored.width) + column];
    }
  }
  return shown;
}

}  // namespace photo
