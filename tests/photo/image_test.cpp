// Reading and writing pictures.

#include "photo/image/image.hpp"

#include <png.h>

#include <algorithm>
#include <array>
#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "sample_files.hpp"

namespace photo::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Image decode(const std::string& content) { return read_image(Folder().write("in", content)); }

std::vector<unsigned char> noise(int count) {
  std::vector<unsigned char> bytes(count);
  std::ranges::generate(bytes, std::mt19937());
  return bytes;
}

TEST(Png, ReadsEveryKind) {
  struct Case {
    PngSample sample;
    std::vector<std::uint32_t> pixels;
    bool has_colour;
    bool has_alpha;
  };
  const std::vector<Case> cases{
      {{2, 1, PNG_COLOR_TYPE_GRAY, 1, {0x80}}, {0xFFFFFFFF, 0xFF000000}, false, false},
      {{1, 1, PNG_COLOR_TYPE_GRAY, 8, {0x12}}, {0xFF121212}, false, false},
      {{1, 1, PNG_COLOR_TYPE_GRAY, 16, {0x12, 0xFF}}, {0xFF131313}, false, false},
      {{1, 1, PNG_COLOR_TYPE_GA, 8, {0x12, 0x34}}, {0x34121212}, false, true},
      {{1, 2, PNG_COLOR_TYPE_RGB, 8, {1, 2, 3, 4, 5, 6}}, {0xFF030201, 0xFF060504}, true, false},
      {{1, 1, PNG_COLOR_TYPE_RGBA, 16, {1, 1, 2, 2, 3, 3, 4, 4}}, {0x04030201}, true, true},
      {{2, 1, PNG_COLOR_TYPE_PALETTE, 4, {0x10}}, {0x8000FF00, 0xFF0000FF}, true, true}};
  for (const Case& expected : cases) {
    const Image image = decode(png_file(expected.sample));
    EXPECT_EQ(image.width, expected.sample.width);
    EXPECT_EQ(image.pixels, expected.pixels);
    EXPECT_EQ(image.has_colour, expected.has_colour);
    EXPECT_EQ(image.has_alpha, expected.has_alpha);
  }
}

TEST(Png, InterlacingChangesNothing) {
  PngSample sample{11, 9, PNG_COLOR_TYPE_RGB, 16, noise(11 * 9 * 6)};
  const Image plain = decode(png_file(sample));
  sample.interlaced = true;
  EXPECT_EQ(decode(png_file(sample)).pixels, plain.pixels);
}

TEST(Png, WritesTheChannelsThatItRead) {
  const Folder folder;
  for (const auto& [type, channels] : {std::pair{PNG_COLOR_TYPE_GRAY, 1},
                                       {PNG_COLOR_TYPE_GA, 2},
                                       {PNG_COLOR_TYPE_RGB, 3},
                                       {PNG_COLOR_TYPE_RGBA, 4}}) {
    const Image image = decode(png_file({5, 3, type, 8, noise(5 * 3 * channels)}));
    write_png(image, folder.path() / "out.png");
    EXPECT_EQ(folder.read("out.png").at(25), type);
    EXPECT_EQ(read_image(folder.path() / "out.png").pixels, image.pixels);
  }
  EXPECT_THAT(folder.names(), ElementsAre("out.png"));
}

TEST(Png, MayBeOverAMillionPixelsWide) {
  const Folder folder;
  write_png(Image(1'000'001, 1), folder.path() / "out.png");
  EXPECT_EQ(read_image(folder.path() / "out.png").width, 1'000'001);
}

TEST(Png, RefusesDamageToAnyByte) {
  const std::string file = png_file({4, 4, PNG_COLOR_TYPE_RGB, 8, noise(4 * 4 * 3)});
  for (std::size_t position = 0; position < file.size(); ++position) {
    std::string damaged = file;
    damaged[position] ^= 1;
    EXPECT_THROW(decode(damaged), std::runtime_error) << position;
  }
}

TEST(Jpeg, ReadsGreyColourAndInks) {
  struct Case {
    std::vector<unsigned char> samples;
    std::array<int, 4> channels;
  };
  const std::vector<Case> cases{{{90}, {90, 90, 90, 255}},
                                {{200, 100, 50}, {200, 100, 50, 255}},
                                {{200, 100, 50, 153}, {120, 60, 30, 255}}};
  for (const auto& [samples, channels] : cases) {
    const Image image = decode(jpeg_file({1, 1, static_cast<int>(samples.size()), samples}));
    EXPECT_EQ(image.has_colour, samples.size() > 1);
    EXPECT_FALSE(image.has_alpha);
    for (int which = 0; which < 4; ++which) {
      EXPECT_NEAR(image.pixels.at(0) >> (8 * which) & 255, channels[which], 1);
    }
  }
}

TEST(Jpeg, ProgressiveGivesTheSamePixels) {
  JpegSample sample{19, 21, 3, noise(19 * 21 * 3)};
  const Image baseline = decode(jpeg_file(sample));
  sample.progressive = true;
  EXPECT_EQ(decode(jpeg_file(sample)).pixels, baseline.pixels);
}

TEST(Jpeg, IgnoresWhatFollowsThePicture) {
  const std::string file = jpeg_file({8, 8, 1, noise(64)});
  EXPECT_EQ(decode(file + "a phone's video clip").pixels, decode(file).pixels);
}

TEST(Jpeg, RefusesAnAbsurdSize) {
  std::string file = jpeg_file({8, 8, 1, noise(64)});
  file.replace(file.find("\xFF\xC0") + 5, 4, "\xF0\x01\xF0\x01");
  EXPECT_THAT([&] { decode(file); },
              ThrowsMessage<std::runtime_error>(HasSubstr("61441 x 61441 pixels")));
}

/// The rows of a picture whose levels are 30 times the digits.
std::string digits(const Image& image) {
  std::string text;
  for (std::size_t i = 0; i < image.pixels.size(); ++i) {
    if (i > 0 && i % image.width == 0) text += '/';
    text += std::to_string(((image.pixels[i] & 255) + 15) / 30);
  }
  return text;
}

TEST(Exif, TurnsThePictureUpright) {
  const std::vector<unsigned char> stored{30, 60, 90, 120, 150, 180};
  // 0 and 9 mean nothing.
  const std::array shown{"123/456",  "123/456",  "321/654",  "654/321",  "456/123",
                         "14/25/36", "41/52/63", "63/52/41", "36/25/14", "123/456"};
  for (int orientation = 0; orientation < 10; ++orientation) {
    for (const bool big_endian : {false, true}) {
      const std::string exif = exif_with_orientation(orientation, big_endian);
      const std::vector segments{std::string("other metadata"), std::string("Exif\0\0", 6) + exif};
      EXPECT_EQ(digits(decode(jpeg_file({3, 2, 1, stored, false, segments}))), shown[orientation]);
      EXPECT_EQ(digits(decode(png_file({3, 2, PNG_COLOR_TYPE_GRAY, 8, stored, false, exif}))),
                shown[orientation]);
    }
  }
}

TEST(Exif, DamageToItLeavesThePictureAsStored) {
  const std::string exif = std::string("Exif\0\0", 6) + exif_with_orientation(6, true);
  for (std::size_t size = 1; size < 25; ++size) {
    EXPECT_EQ(digits(decode(jpeg_file({2, 1, 1, {30, 60}, false, {exif.substr(0, size)}}))), "12");
  }
}

TEST(Image, RefusesEveryTruncation) {
  const Folder folder;
  for (const std::string& file :
       {png_file({9, 9, PNG_COLOR_TYPE_RGB, 8, noise(9 * 9 * 3)}),
        jpeg_file({9, 9, 3, noise(9 * 9 * 3)}), jpeg_file({9, 9, 3, noise(9 * 9 * 3), true})}) {
    const std::filesystem::path path = folder.write("in", file);
    EXPECT_EQ(read_image(path).width, 9);
    for (std::size_t size = file.size(); size-- > 0;) {
      std::filesystem::resize_file(path, size);
      EXPECT_THROW(read_image(path), std::runtime_error) << size << " of " << file.size();
    }
  }
}

}  // namespace
}  // namespace photo::test
