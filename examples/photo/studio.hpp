#pragma once

// The host's side of the kernels: their buffers and their grids.

#include <cstddef>
#include <cstdint>

#include <cubist/cubist.hpp>

#include "photo/kernels.hpp"

namespace photo {

using Pixels = Buffer<std::uint32_t>;

/// Works on pictures of one size. Its calls queue their work and return.
class Studio {
 public:
  /// The memory that `blur` and `equalise` move together: three reads and two writes.
  static constexpr std::size_t bytes_per_pixel = 5 * sizeof(std::uint32_t);

  Studio(const Device& device, std::size_t width, std::size_t height)
      : device_(device), width_(width), height_(height) {}

  [[nodiscard]] Pixels render_fractal() const {
    Pixels out = device_.empty<std::uint32_t>(width_ * height_);
    const Grid grid{.cubes = {parts(width_, 32), parts(height_, 8)}, .units = {32, 8}};
    launch<fractal>(device_, grid, {width_, height_}, out);
    return out;
  }

  void blur(const Pixels& in, const Pixels& out) const {
    const Grid grid{.cubes = {parts(width_, tile_width), parts(height_, tile_height)},
                    .units = blur_units};
    launch<photo::blur>(device_, grid, {width_, height_}, in, out);
  }

  void equalise(const Pixels& pixels) const {
    const std::size_t histograms = parts(pixels.size(), pixels_per_histogram);
    launch<count_levels>(device_, Grid{.cubes = histograms, .units = levels}, pixels, histogram_);
    launch<rank_levels>(device_, Grid{.cubes = 1, .units = levels}, histogram_, shifts_);
    launch<shift_levels>(device_, cover(pixels.size()), shifts_, pixels);
  }

 private:
  static std::size_t parts(std::size_t whole, std::size_t part) {
    return (whole + part - 1) / part;
  }

  Device device_;
  std::size_t width_;
  std::size_t height_;
  Buffer<std::uint32_t> histogram_ = device_.zeros<std::uint32_t>(levels);
  Buffer<float> shifts_ = device_.empty<float>(levels);
};

}  // namespace photo
