#pragma once

// Gravity between all pairs of stars, and a picture of where they are.

#include <cubist/cubist.hpp>

namespace nbody {

using namespace cubist;

using Point = Vec<F32, 3>;

struct Star {
  Point at;
  F32 mass;
};

inline constexpr int cube_size = 128;
/// Added to each squared distance, so that stars which meet are not flung away.
inline constexpr float softening = 0.01F;

/// Stages the other stars through shared memory in tiles, so each cube loads each star only once.
inline void accelerate(Slice<const Star> stars, Slice<Point> velocities, F32 seconds) {
  const FastMath fast;
  const auto tile = shared<Star>(cube_size);
  const Index last = stars.size() - 1;
  const Point own = stars[min(absolute_pos(), last)].at;
  Point pull;
  for (const Index first : range(0, stars.size(), cube_size)) {
    const Index loaded = first + unit_pos();
    tile[unit_pos()] = select(loaded <= last, stars[min(loaded, last)], Star{});
    sync_cube();
    for (const Star& other : tile) {
      const Point apart = other.at - own;
      const F32 nearness = rsqrt(dot(apart, apart) + softening);
      pull += apart * (other.mass * nearness * nearness * nearness);
    }
    sync_cube();
  }
  if_ (absolute_pos() <= last) velocities[absolute_pos()] += pull * seconds;
}

inline void drift(Slice<Star> stars, Slice<const Point> velocities, F32 seconds) {
  const Index i = absolute_pos();
  if_ (i < stars.size()) stars[i].at += velocities[i] * seconds;
}

/// Splats each star onto nearby pixels with atomics. A pixel has one counter for each galaxy.
inline void shine(Slice<const Star> stars, Slice<Atomic<U32>> light, I32 side) {
  const Index i = absolute_pos();
  if_ (i >= stars.size()) return;
  const Vec<I32, 3> place = cast<I32>(((stars[i].at * Point(1, -1, 0) / 12) + 0.5) * F32(side));
  const I32 column = place.x(), row = place.y();
  if_ (min(column, row) < 1 || max(column, row) >= side - 1) return;
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx) {
      const I32 pixel = ((row + dy) * side) + column + dx;
      light[(2 * pixel) + cast<I32>(i % 2)].fetch_add(16U >> (2 * ((dx * dx) + (dy * dy))));
    }
  }
}

/// One galaxy is orange and the other blue. Bright parts saturate to white, as on film.
inline void develop(Slice<const Vec<U32, 2>> light, Slice<U32> pixels, F32 exposure) {
  const Index i = absolute_pos();
  if_ (i >= pixels.size()) return;
  const Vec<F32, 2> galaxies = cast<F32>(light[i]) * exposure;
  const Point colour = (Point(1, 0.55, 0.2) * galaxies[0]) + (Point(0.25, 0.55, 1) * galaxies[1]);
  const Vec<U32, 3> bytes = cast<U32>(255 * sqrt(1 - exp(-colour)));
  pixels[i] = bytes[0] | (bytes[1] << 8) | (bytes[2] << 16) | 0xff000000U;
}

}  // namespace nbody
