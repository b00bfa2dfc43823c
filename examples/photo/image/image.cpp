#include "photo/image/image.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <system_error>

#include "photo/image/formats.hpp"

namespace photo {
namespace {

namespace fs = std::filesystem;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

constexpr std::size_t most_pixels = std::size_t{1} << 29;

[[noreturn]] void throw_errno() { throw std::system_error(errno, std::generic_category()); }

File open(const fs::path& path, const char* mode) {
  File file(std::fopen(path.c_str(), mode), std::fclose);
  if (!file) throw_errno();
  return file;
}

Image decode(std::FILE* file) {
  const int first_byte = std::ungetc(std::fgetc(file), file);
  if (std::ferror(file) != 0) throw_errno();
  switch (first_byte) {
    case 0xFF: return decode_jpeg(file);
    case 0x89: return decode_png(file);
    case EOF: throw std::runtime_error("the file is empty");
    default: throw std::runtime_error("it is neither a JPEG nor a PNG");
  }
}

}  // namespace

Image::Image(std::size_t columns, std::size_t rows) : width(columns), height(rows) {
  if (width * height > most_pixels) {
    throw std::runtime_error("it has " + std::to_string(width) + " x " + std::to_string(height) +
                             " pixels, and the limit is " + std::to_string(most_pixels));
  }
  pixels.resize(width * height);
}

Image read_image(const fs::path& file) {
  try {
    return decode(open(file, "rb").get());
  } catch (const std::exception& error) {
    throw std::runtime_error("cannot read " + file.string() + ": " + error.what());
  }
}

void write_png(const Image& image, const fs::path& file) {
  fs::path draft;
  try {
    const fs::path target = fs::weakly_canonical(file);  // a link stays a link
    draft = target.parent_path() / (".photo-" + std::to_string(getpid()));
    File stream = open(draft, "wbx");
    encode_png(image, stream.get());
    if (std::fclose(stream.release()) != 0) throw_errno();
    if (fs::exists(target)) fs::permissions(draft, fs::status(target).permissions());
    if (std::rename(draft.c_str(), target.c_str()) != 0) throw_errno();
  } catch (const std::exception& error) {
    std::remove(draft.c_str());
    throw std::runtime_error("cannot write " + file.string() + ": " + error.what());
  }
}

}  // namespace photo
