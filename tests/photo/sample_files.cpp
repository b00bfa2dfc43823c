#include "sample_files.hpp"

#include <jpeglib.h>
#include <png.h>

#include <array>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <stdexcept>

namespace photo::test {

std::string png_file(const PngSample& sample) {
  std::string file;
  png_struct* png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_info* info = png_create_info_struct(png);
  const auto append = [](png_struct* writer, png_byte* bytes, std::size_t count) {
    static_cast<std::string*>(png_get_io_ptr(writer))->append(bytes, bytes + count);
  };
  png_set_write_fn(png, &file, append, [](png_struct*) {});
  png_set_IHDR(png, info, sample.width, sample.height, sample.bit_depth, sample.colour_type,
               sample.interlaced ? PNG_INTERLACE_ADAM7 : PNG_INTERLACE_NONE, 0, 0);
  if (sample.colour_type == PNG_COLOR_TYPE_PALETTE) {
    const std::array<png_color, 2> palette{{{255, 0, 0}, {0, 255, 0}}};
    const std::array<png_byte, 2> alphas{255, 128};
    png_set_PLTE(png, info, palette.data(), palette.size());
    png_set_tRNS(png, info, alphas.data(), alphas.size(), nullptr);
  }
  std::vector<png_byte> exif(sample.exif.begin(), sample.exif.end());
  if (!exif.empty()) png_set_eXIf_1(png, info, exif.size(), exif.data());
  png_write_info(png, info);
  for (int passes = png_set_interlace_handling(png); passes > 0; --passes) {
    for (int y = 0; y < sample.height; ++y) {
      png_write_row(png, &sample.rows[y * sample.rows.size() / sample.height]);
    }
  }
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return file;
}

std::string jpeg_file(JpegSample sample) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct encoder{};
  encoder.err = jpeg_std_error(&errors);
  jpeg_create_compress(&encoder);
  unsigned char* bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&encoder, &bytes, &size);
  encoder.image_width = sample.width;
  encoder.image_height = sample.height;
  encoder.input_components = sample.channels;
  encoder.in_color_space = sample.channels == 1   ? JCS_GRAYSCALE
                           : sample.channels == 3 ? JCS_RGB
                                                  : JCS_CMYK;
  jpeg_set_defaults(&encoder);
  jpeg_set_quality(&encoder, 100, TRUE);
  if (sample.progressive) jpeg_simple_progression(&encoder);
  jpeg_start_compress(&encoder, TRUE);
  for (const std::string& segment : sample.app1_segments) {
    jpeg_write_marker(&encoder, JPEG_APP0 + 1, reinterpret_cast<const JOCTET*>(segment.data()),
                      segment.size());
  }
  for (int y = 0; y < sample.height; ++y) {
    JSAMPLE* row = &sample.rows[y * sample.width * sample.channels];
    jpeg_write_scanlines(&encoder, &row, 1);
  }
  jpeg_finish_compress(&encoder);
  jpeg_destroy_compress(&encoder);
  std::string file(bytes, bytes + size);
  std::free(bytes);
  return file;
}

std::string exif_with_orientation(int orientation, bool big_endian) {
  std::string exif = big_endian ? "MM" : "II";
  const auto append = [&](int bytes, int number) {
    for (int k = 0; k < bytes; ++k) {
      exif += static_cast<char>(number >> (8 * (big_endian ? bytes - 1 - k : k)));
    }
  };
  append(2, 42);
  append(4, 8);       // where the directory starts
  append(2, 1);       // its entries
  append(2, 0x0112);  // orientation
  append(2, 3);       // 16 bits
  append(4, 1);       // one of them
  append(2, orientation);
  append(2, 0);
  append(4, 0);  // no further directory
  return exif;
}

Folder::Folder() {
  std::string name = std::filesystem::temp_directory_path() / "photo-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw std::runtime_error("cannot make " + name);
  path_ = name;
}

std::filesystem::path Folder::write(const std::string& name, const std::string& content) const {
  std::ofstream(path_ / name, std::ios::binary) << content;
  return path_ / name;
}

std::string Folder::read(const std::string& name) const {
  std::ifstream file(path_ / name, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::vector<std::string> Folder::names() const {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::directory_iterator(path_)) {
    names.push_back(entry.path().filename());
  }
  return names;
}

}  // namespace photo::test
