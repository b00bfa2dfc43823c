// The photo program's kernels against plain C++, bit for bit.

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <set>
#include <utility>
#include <vector>

#include "photo/studio.hpp"
#include "support/every_device.hpp"

namespace {

using cubist::Device;
using Picture = std::vector<std::uint32_t>;

int channel(std::uint32_t pixel, int which) { return static_cast<int>(pixel >> (8 * which) & 255); }

std::uint32_t pixel_of(std::array<float, 4> channels) {
  std::uint32_t pixel = 0;
  for (int which = 0; which < 4; ++which) {
    const float level = std::clamp(std::rint(channels[which]), 0.0F, 255.0F);
    pixel |= static_cast<std::uint32_t>(level) << (8 * which);
  }
  return pixel;
}

Picture blurred(const Picture& in, int width, int height) {
  constexpr std::array weights{1, 4, 6, 4, 1};
  Picture out;
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      std::array<float, 4> sum{};
      for (int tap = 0; tap < 25; ++tap) {
        const std::uint32_t pixel = in[(std::clamp(y + (tap / 5) - 2, 0, height - 1) * width) +
                                       std::clamp(x + (tap % 5) - 2, 0, width - 1)];
        const int weight = weights[tap / 5] * weights[tap % 5] * channel(pixel, 3);
        for (int which = 0; which < 3; ++which) sum[which] += weight * channel(pixel, which);
        sum[3] += weight;
      }
      const float weight = std::max(sum[3], 1.0F);
      out.push_back(pixel_of({sum[0] / weight, sum[1] / weight, sum[2] / weight, sum[3] / 256}));
    }
  }
  return out;
}

int luma(std::uint32_t pixel) {
  return ((54 * channel(pixel, 0)) + (183 * channel(pixel, 1)) + (19 * channel(pixel, 2)) + 128) /
         256;
}

Picture equalised(Picture picture) {
  std::array<int, 256> counts{};
  for (const std::uint32_t pixel : picture) counts[luma(pixel)] += channel(pixel, 3) != 0 ? 1 : 0;
  std::array<float, 256> shifts{};
  for (int level = 0; level < 256; ++level) {
    const float darker = std::accumulate(counts.begin(), counts.begin() + level, 0);
    const float lighter = std::accumulate(counts.begin() + level + 1, counts.end(), 0);
    if (darker + lighter > 0)
      shifts[level] = std::rint(255 * (darker / (darker + lighter))) - level;
  }
  for (std::uint32_t& pixel : picture) {
    const float shift = shifts[luma(pixel)];
    pixel = pixel_of({channel(pixel, 0) + shift, channel(pixel, 1) + shift,
                      channel(pixel, 2) + shift, static_cast<float>(channel(pixel, 3))});
  }
  return picture;
}

std::uint32_t fractal_at(int column, int row, int width, int height) {
#pragma STDC FP_CONTRACT OFF
  const float pitch = 3.2F / width;
  float x = (column - (width / 2.0F)) * pitch;
  float y = (row - (height / 2.0F)) * pitch;
  int steps = 0;
  for (; (x * x) + (y * y) < 256 && steps < 400; ++steps) {
    y = (2 * std::exchange(x, (x * x) - (y * y) - 0.8F) * y) + 0.156F;
  }
  const float overshoot = (std::sqrt(std::sqrt(std::sqrt((x * x) + (y * y)))) / 2) - 1;
  const float glow = (steps - overshoot) / (steps - overshoot + 8);
  return pixel_of({300 * glow * glow, 220 * glow, 90 + (60 * glow), 255});
}

/// Runs of opaque, of invisible and of translucent pixels.
Picture random_picture(int count) {
  std::mt19937 random(count);
  Picture picture(count);
  for (int i = 0; i < count; ++i) {
    picture[i] = random();
    if (i / 7 % 3 == 0) picture[i] |= 0xFF000000;
    if (i / 7 % 3 == 1) picture[i] &= 0x00FFFFFF;
  }
  return picture;
}

Picture blur_on(const Device& device, const Picture& picture, int width, int height) {
  const photo::Pixels out = device.upload(Picture(picture.size(), 0xDEADBEEF));
  photo::Studio(device, width, height).blur(device.upload(picture), out);
  return out.read();
}

Picture equalise_on(const Device& device, const Picture& picture) {
  const photo::Pixels pixels = device.upload(picture);
  photo::Studio(device, picture.size(), 1).equalise(pixels);
  return pixels.read();
}

Picture greys(std::initializer_list<std::uint32_t> levels) {
  Picture picture;
  for (const std::uint32_t level : levels) picture.push_back(0xFF000000 | (level * 0x010101));
  return picture;
}

}  // namespace

DEVICE_TEST(Photo, BlursEverySizeAroundATile) {
  const std::vector<std::pair<int, int>> sizes{{1, 1},   {2, 1},   {1, 9},   {3, 3},
                                               {123, 7}, {124, 8}, {125, 9}, {251, 17}};
  for (const auto& [width, height] : sizes) {
    const Picture picture = random_picture(width * height);
    EXPECT_EQ(blur_on(device, picture, width, height), blurred(picture, width, height))
        << width << " x " << height;
  }
}

DEVICE_TEST(Photo, BlurSpreadsAPointByBinomialWeights) {
  const Picture point = greys({0, 0, 0, 160, 0, 0, 0});
  EXPECT_EQ(blur_on(device, point, 7, 1), greys({0, 10, 40, 60, 40, 10, 0}));
  EXPECT_EQ(blur_on(device, point, 1, 7), greys({0, 10, 40, 60, 40, 10, 0}));
}

DEVICE_TEST(Photo, InvisibleColoursDoNotBleed) {
  const Picture red_then_invisible_green{0xFF0000FF, 0x0000FF00, 0x0000FF00, 0x0000FF00};
  EXPECT_EQ(blur_on(device, red_then_invisible_green, 4, 1),
            (Picture{0xAF0000FF, 0x500000FF, 0x100000FF, 0}));
}

DEVICE_TEST(Photo, EqualisesEverySizeAroundAHistogram) {
  for (const int count : {1, 2, 257, 8192, 8193, 20000}) {
    const Picture picture = random_picture(count);
    EXPECT_EQ(equalise_on(device, picture), equalised(picture)) << count;
  }
}

DEVICE_TEST(Photo, EqualisingSpreadsLevelsOverTheWholeRange) {
  EXPECT_EQ(equalise_on(device, greys({101, 100, 103, 102})), greys({85, 0, 255, 170}));
}

DEVICE_TEST(Photo, EqualisingLeavesAFlatOrInvisiblePictureAlone) {
  EXPECT_EQ(equalise_on(device, greys({77, 77, 77})), greys({77, 77, 77}));
  EXPECT_EQ(equalise_on(device, {0x00102030, 0x00807060}), (Picture{0x00102030, 0x00807060}));
}

DEVICE_TEST(Photo, OnePictureDoesNotAffectTheNext) {
  const photo::Studio studio(device, 3, 1);
  studio.equalise(device.upload(greys({0, 0, 0})));
  const photo::Pixels second = device.upload(greys({50, 60, 60}));
  studio.equalise(second);
  EXPECT_EQ(second.read(), greys({0, 255, 255}));
}

DEVICE_TEST(Photo, FractalMatchesPlainCpp) {
  constexpr int width = 75;
  constexpr int height = 42;
  Picture expected;
  for (int i = 0; i < width * height; ++i) {
    expected.push_back(fractal_at(i % width, i / width, width, height));
  }
  EXPECT_GT(std::set(expected.begin(), expected.end()).size(), 100U);
  EXPECT_EQ(photo::Studio(device, width, height).render_fractal().read(), expected);
}
