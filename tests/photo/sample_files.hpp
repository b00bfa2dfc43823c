#pragma once

// Picture files of every kind, made for the tests.

#include <filesystem>
#include <string>
#include <vector>

namespace photo::test {

struct PngSample {
  int width;
  int height;
  int colour_type;
  int bit_depth;
  std::vector<unsigned char> rows;  ///< As the format packs them.
  bool interlaced = false;
  std::string exif{};
};
/// A palette is red, then half-transparent green.
std::string png_file(const PngSample& sample);

struct JpegSample {
  int width;
  int height;
  int channels;  ///< Grey, RGB or CMYK.
  std::vector<unsigned char> rows;
  bool progressive = false;
  std::vector<std::string> app1_segments{};
};
std::string jpeg_file(JpegSample sample);

std::string exif_with_orientation(int orientation, bool big_endian);

/// A new folder, removed with its contents when this is destroyed.
class Folder {
 public:
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { std::filesystem::remove_all(path_); }

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path write(const std::string& name, const std::string& content) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  [[nodiscard]] std::vector<std::string> names() const;

 private:
  std::filesystem::path path_;
};

}  // namespace photo::test
