#pragma once

// The kernels of the photo program. A pixel is a U32 with red in its low byte, then green, blue
// and alpha. All arithmetic is exact or correctly rounded, so devices agree on every bit.

#include <vector>

#include <cubist/cubist.hpp>

namespace photo {

using namespace cubist;

/// Red, green, blue and alpha, each from 0 to 255.
using Colour = Vec<F32, 4>;

inline Colour unpack(U32 pixel) {
  return cast<F32>(Vec<U32, 4>(pixel, pixel >> 8, pixel >> 16, pixel >> 24) & 255);
}

/// Rounds and clamps each channel. NaN becomes 0.
inline U32 pack(Colour colour) {
  Vec<U32, 4> bytes = cast<U32>(cast<U8>(rint(colour)));
  return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | bytes[3] << 24;
}

/// The brightness, from 0 to 255, by the weights of BT.709. That of a grey pixel is its level.
inline U32 luma(U32 pixel) {
  return (54 * (pixel & 255) + 183 * (pixel >> 8 & 255) + 19 * (pixel >> 16 & 255) + 128) >> 8;
}

struct Size {
  Index width;
  Index height;
};

// ---- A picture to work on ----

/// A Julia set, one pixel for each unit.
inline void fractal(Size size, Slice<U32> out) {
  constexpr int most_steps = 400;
  const StrictMath strict;  // a fused multiply-add would send a chaotic orbit elsewhere
  if_ (absolute_pos_x() >= size.width || absolute_pos_y() >= size.height) return;

  F32 pitch = 3.2F / cast<F32>(size.width);
  F32 x = (cast<F32>(absolute_pos_x()) - cast<F32>(size.width) / 2) * pitch;
  F32 y = (cast<F32>(absolute_pos_y()) - cast<F32>(size.height) / 2) * pitch;
  F32 steps = 0;
  while_ (x * x + y * y < 256 && steps < most_steps) {
    F32 next_x = x * x - y * y - 0.8F;
    y = 2 * x * y + 0.156F;
    x = next_x;
    steps += 1;
  }

  // A fractional escape time, from how far the orbit overshot, removes the colour bands.
  F32 overshoot = sqrt(sqrt(sqrt(x * x + y * y))) / 2 - 1;
  F32 glow = (steps - overshoot) / (steps - overshoot + 8);
  out[absolute_pos_y() * size.width + absolute_pos_x()] =
      pack(Colour(300 * glow * glow, 220 * glow, 90 + 60 * glow, 255));
}

// ---- Blur: a binomial filter of 5 by 5, first down the columns and then along the rows ----

inline constexpr int blur_radius = 2;
inline constexpr int blur_units = 128;
/// The pixels that one cube writes. It also reads a halo of `blur_radius` around them.
inline constexpr int tile_width = blur_units - (2 * blur_radius);
inline constexpr int tile_height = 8;
/// The rows staged in shared memory at once. Fewer rows give higher occupancy.
inline constexpr int band_height = 4;

/// 16 times the weighted mean of `sample(0)` to `sample(4)`.
Colour binomial(auto sample) {
  return sample(0) + sample(4) + 4 * (sample(1) + sample(3)) + 6 * sample(2);
}

/// Colours in shared memory, with an array for each channel to avoid bank conflicts.
class SharedColours {
 public:
  explicit SharedColours(int count) {
    for (int channel = 0; channel < 4; ++channel) channels_.push_back(shared<F32>(count));
  }
  void store(Index i, Colour colour) const {
    for (int channel = 0; channel < 4; ++channel) channels_[channel][i] = colour[channel];
  }
  [[nodiscard]] Colour load(Index i) const {
    return {channels_[0][i], channels_[1][i], channels_[2][i], channels_[3][i]};
  }

 private:
  std::vector<Slice<F32>> channels_;
};

/// One tile for each cube, and one column of it for each unit. Pixels are weighted by alpha, so
/// that invisible colours do not bleed out. Coordinates are clamped to the picture's edge.
inline void blur(Size size, Slice<const U32> in, Slice<U32> out) {
  const auto nearest = [](Index position_in_border, Index extent) {
    return min(max(position_in_border, blur_radius) - blur_radius, extent - 1);
  };
  Index x = cube_pos_x() * tile_width + unit_pos();
  Index top = cube_pos_y() * tile_height;

  std::vector<Colour> column;
  for (int row = 0; row < tile_height + (2 * blur_radius); ++row) {
    Colour colour =
        unpack(in[nearest(top + row, size.height) * size.width + nearest(x, size.width)]);
    column.push_back(colour * Colour(colour[3], colour[3], colour[3], 1));
  }
  const SharedColours band(band_height * blur_units);
  for (int first = 0; first < tile_height; first += band_height) {
    if (first > 0) sync_cube();
    for (int row = 0; row < band_height; ++row) {
      band.store(row * blur_units + unit_pos(),
                 binomial([&](int k) { return column[first + row + k]; }));
    }
    sync_cube();

    if_ (unit_pos() < tile_width && x < size.width) {
      for (Index row : range(first, min(size.height - top, first + band_height))) {
        Index start = (row - first) * blur_units + unit_pos();
        Colour sum = binomial([&](int k) { return band.load(start + k); });
        out[(top + row) * size.width + x] = pack(sum / Colour(sum[3], sum[3], sum[3], 256));
      }
    }
  }
}

// ---- Histogram equalisation: count the levels, rank them, and move each pixel to its rank ----

inline constexpr int levels = 256;
/// Large enough that atomics on the global histogram are rare.
inline constexpr int pixels_per_histogram = 32 * levels;

/// Adds the visible pixels to `histogram`. A cube has a unit for each level.
inline void count_levels(Slice<const U32> pixels, Slice<Atomic<U32>> histogram) {
  auto counts = shared<Atomic<U32>>(levels);
  counts[unit_pos()].store(0);
  sync_cube();
  Index first = cube_pos() * pixels_per_histogram;
  for (Index start : range(first, first + pixels_per_histogram, levels)) {
    if_ (start + unit_pos() >= pixels.size()) continue;
    U32 pixel = pixels[start + unit_pos()];
    if_ ((pixel >> 24) != 0) counts[luma(pixel)].fetch_add(1);
  }
  sync_cube();
  U32 count = counts[unit_pos()].load();
  if_ (count != 0) histogram[unit_pos()].fetch_add(count);
}

/// Finds how far each level must move: its new brightness is the share of the other pixels that
/// are darker. Empties the histogram for the next picture. One cube, with a unit for each level.
inline void rank_levels(Slice<U32> histogram, Slice<F32> shifts) {
  Index level = unit_pos();
  U32 count = histogram[level];
  histogram[level] = 0;

  auto plane_totals = shared<U32>(levels);
  U32 plane_total = plane_sum(count);
  U32 darker = plane_exclusive_sum(count);
  if_ (unit_pos_plane() == 0) plane_totals[plane_pos()] = plane_total;
  sync_cube();
  U32 total = 0;
  for (Index plane : range(plane_count())) {
    total += plane_totals[plane];
    if_ (plane < plane_pos()) darker += plane_totals[plane];
  }

  U32 others = total - count;
  F32 rank = rint(255 * (cast<F32>(darker) / cast<F32>(others)));
  shifts[level] = select(others == 0, 0, rank - cast<F32>(level));
}

/// Moves red, green and blue by the same amount, which keeps the hue.
inline void shift_levels(Slice<const F32> shifts, Slice<U32> pixels) {
  if_ (absolute_pos() >= pixels.size()) return;
  U32 pixel = pixels[absolute_pos()];
  F32 shift = shifts[luma(pixel)];
  pixels[absolute_pos()] = pack(unpack(pixel) + Colour(shift, shift, shift, 0));
}

}  // namespace photo
