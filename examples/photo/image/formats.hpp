#pragma once

// The file formats. These throw on any damage that their libraries find.

#include <cstdio>
#include <string_view>

#include "photo/image/image.hpp"

namespace photo {

Image decode_jpeg(std::FILE* file);
Image decode_png(std::FILE* file);
void encode_png(const Image& image, std::FILE* file);

/// What precedes the EXIF data in a JPEG.
inline constexpr std::string_view exif_marker{"Exif\0\0", 6};

/// Turns and mirrors a picture as its EXIF data, which starts with `exif_marker`, asks.
Image upright(Image stored, std::string_view exif);

}  // namespace photo
