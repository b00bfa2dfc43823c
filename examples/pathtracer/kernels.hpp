#pragma once

// A path tracer for spheres under a sky. Structs, operators and helpers are plain C++; each unit's
// path diverges from its neighbours', with its own branches and number of bounces.

#include <numbers>

#include <cubist/cubist.hpp>
#include <cubist/kernels/random.hpp>

namespace pathtracer {

using namespace cubist;

/// A point, a direction or a colour.
using Triple = Vec<F32, 3>;

struct Ray {
  Triple from;
  Triple along;  ///< Of length 1.
};

enum Material : std::uint32_t { matte, mirror, glass };

struct Sphere {
  Triple centre;
  F32 radius;
  Triple colour;
  U32 material;
};

struct Scene {
  Slice<const Sphere> spheres;
  Triple horizon;
  Triple zenith;
};

struct Hit {
  F32 distance;
  Index sphere;
};

inline Optional<Hit> first_hit(const Scene& scene, const Ray& ray) {
  constexpr float nearest = 1e-3F, nowhere = 1e9F;  // the minimum avoids self-intersection
  Hit first{nowhere, 0};
  for (const Index k : range(scene.spheres.size())) {
    const Sphere& sphere = scene.spheres[k];
    const Triple to_centre = sphere.centre - ray.from;
    const F32 closest = dot(to_centre, ray.along);
    const Triple miss = to_centre - (ray.along * closest);
    const F32 overlap = (sphere.radius * sphere.radius) - dot(miss, miss);
    if_ (overlap <= 0) continue;
    const F32 half_chord = sqrt(overlap);
    const F32 distance =
        select(closest - half_chord > nearest, closest - half_chord, closest + half_chord);
    if_ (distance > nearest && distance < first.distance) first = {distance, k};
  }
  if_ (first.distance == nowhere) return std::nullopt;
  return first;
}

/// Samples the direction of the next bounce. `dice` are uniform random numbers from 0 to 1.
inline Triple scatter(const Triple& along, const Triple& outward, const U32& material,
                      const Vec<F32, 4>& dice) {
  const Bool enters = dot(along, outward) < 0;
  const Triple normal = outward * select(enters, 1.0F, -1.0F);
  const F32 cosine = -dot(along, normal);
  if_ (material == matte) {
    // The normal plus a random unit vector is cosine-weighted, as Lambertian reflection is.
    const F32 z = (2 * dice[0]) - 1, turn = 2 * std::numbers::pi * dice[1],
              radius = sqrt(1 - (z * z));
    return normalize((normal * 1.001F) + Triple{radius * cos(turn), radius * sin(turn), z});
  }
  const F32 ratio = select(enters, 1 / 1.5F, 1.5F);
  const F32 bent = 1 - (ratio * ratio * (1 - (cosine * cosine)));
  const F32 reflectance = 0.04 + (0.96 * pow(max(1 - cosine, 0), 5));
  if_ (material == mirror || bent < 0 || dice[2] < reflectance)
    return normalize(along + (normal * (2 * cosine)));
  return normalize((along * ratio) + (normal * ((ratio * cosine) - sqrt(bent))));
}

inline Vec<F32, 4> roll(const U32& pixel, const U32& sample, const U32& bounce) {
  return cast<F32>(kernels::philox({pixel, sample, bounce, 0}, {0, 0}) >> 8) * 0x1p-24;
}

inline Triple light_along(const Scene& scene, Ray ray, const U32& pixel, const U32& sample) {
  Triple tint{1, 1, 1};
  for (const U32 bounce : range(U32(1), U32(32))) {
    const Optional<Hit> hit = call([&] { return first_hit(scene, ray); });
    if_ (!hit.has_value()) return tint * lerp(scene.horizon, scene.zenith, max(ray.along.y(), 0));
    const Sphere sphere = scene.spheres[hit->sphere];
    ray.from += ray.along * hit->distance;
    const Triple outward = normalize(ray.from - sphere.centre);
    const Vec<F32, 4> dice = roll(pixel, sample, bounce);
    ray.along = call([&] { return scatter(ray.along, outward, sphere.material, dice); });
    tint *= sphere.colour;
  }
  return {};
}

/// Adds some samples to each pixel. A single launch for all samples could trigger the
/// driver's watchdog timeout.
inline void trace(Scene scene, Tensor<Vec<F32, 4>> sums, U32 first_sample, U32 samples) {
  const FastMath fast;
  const Index x = absolute_pos_x(), y = absolute_pos_y();
  if_ (!sums.contains({y, x})) return;
  const U32 pixel((y * sums.shape(1)) + x);
  const F32 width(sums.shape(1)), height(sums.shape(0));
  Triple sum;
  for (const U32 sample : range(first_sample, first_sample + samples)) {
    const Vec<F32, 4> jitter = roll(pixel, sample, 0);
    const F32 right = (F32(x) + jitter[0] - (width / 2)) / height;
    const F32 up = 0.5 - ((F32(y) + jitter[1]) / height);
    const Ray ray{{0, 1.6, -8}, normalize(Triple(right, up - 0.2, 2))};
    sum += call([&] { return light_along(scene, ray, pixel, sample); });
  }
  sums[{y, x}] += Vec<F32, 4>(sum, F32(samples));
}

inline void develop(Slice<const Vec<F32, 4>> sums, Slice<U32> pixels) {
  const Index i = absolute_pos();
  if_ (i >= pixels.size()) return;
  const Vec<U32, 4> bytes = cast<U32>(255.5 * pow(min(sums[i] / sums[i][3], 1), 1 / 2.2));
  pixels[i] = bytes[0] | (bytes[1] << 8) | (bytes[2] << 16) | 0xff000000U;
}

}  // namespace pathtracer
