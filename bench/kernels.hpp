#pragma once

// Kernels that are timed on more than one device, each with its check.

#include <algorithm>
#include <cmath>
#include <random>
#include <span>
#include <string_view>
#include <vector>

#include <cubist/cubist.hpp>

#include "data.hpp"
#include "timing.hpp"

namespace cubist::bench {

inline void gelu(Slice<const Vec<Float>> in, Slice<Vec<Float>> out) {
  Index i = absolute_pos();
  if_ (i >= in.size()) return;
  auto x = in[i];
  out[i] = x * (erf(x / std::sqrt(2.0)) + 1) / 2;
}

inline constexpr float gelu_input_limit = 4;

inline void require_gelu(std::string_view whose, std::span<const float> in,
                         std::span<const float> out) {
  require_close(whose, out, 2e-6,
                [&](std::size_t i) { return in[i] * (std::erf(in[i] / std::sqrt(2.0)) + 1) / 2; });
}

inline void saxpy(F32 a, Slice<const F32> x, Slice<F32> y) {
  Index i = absolute_pos();
  if_ (i >= y.size()) return;
  y[i] = a * x[i] + y[i];
}

using Quad = Vec<F32, 4>;

/// One sum for each cube. The cubes stride over the tiles, and a unit issues all its loads of a
/// tile before it uses any. Reads past the end give 0.
inline void cube_sums(Slice<const Quad> in, Slice<F32> out, Comptime<int> loads) {
  Index tile = cube_dim() * loads;
  Quad total;
  for (Index start : range(cube_pos() * tile, in.size(), cube_count() * tile)) {
    std::vector<Quad> loaded;
    for (int k = 0; k < *loads; ++k) loaded.push_back(in[start + k * cube_dim() + unit_pos()]);
    for (const Quad& quad : loaded) total += quad;
  }

  auto plane_totals = shared<F32>(target().max_units / target().plane_size);
  F32 sum = plane_sum(lane_sum(total));
  if_ (unit_pos_plane() == 0) plane_totals[plane_pos()] = sum;
  sync_cube();
  if_ (plane_pos() != 0) return;
  sum = plane_sum(plane_totals.subslice(0, plane_count())[unit_pos()]);
  if_ (unit_pos() == 0) out[cube_pos()] = sum;
}

/// Ten operations. Each `scale` makes it a kernel that no cache has seen.
inline void small_kernel(Slice<const F32> in, Slice<F32> out, Comptime<float> scale) {
  Index i = absolute_pos();
  if_ (i >= in.size()) return;
  F32 x = in[i];
  out[i] = max(x * scale + 1, 0) / (x * x + 1);
}

/// The time from asking for a new `small_kernel` to having its result on the host.
class NewKernel {
 public:
  static constexpr unsigned size = 256;

  explicit NewKernel(const Device& device)
      : device_(device), in_(device.upload(input_)), out_(device.zeros<float>(size)) {}

  [[nodiscard]] const std::vector<float>& input() const { return input_; }

  /// The same for a peer: `run(scale, result)` compiles and runs the kernel, and fills `result`.
  template <class Run>
  [[nodiscard]] double sample(std::string_view whose, const Run& run,
                              float scale = new_scale()) const {
    std::vector<float> result(size);
    const double elapsed = seconds([&] { run(scale, std::span(result)); });
    require_close(whose, result, 2e-6, [&](std::size_t i) {
      const double x = input_[i];
      return std::max((x * scale) + 1, 0.0) / ((x * x) + 1);
    });
    return elapsed;
  }

  [[nodiscard]] double sample(float which = new_scale()) const {
    return sample(
        "Cubist",
        [&](float scale, std::span<float> result) {
          launch<small_kernel>(device_, cover(size), in_, out_, scale);
          out_.read(result);
        },
        which);
  }

 private:
  static float new_scale() {
    std::random_device entropy;
    return std::uniform_real_distribution<float>(1, 4)(entropy);
  }

  Device device_;
  std::vector<float> input_ = random_floats(size, 1);
  Buffer<float> in_;
  Buffer<float> out_;
};

}  // namespace cubist::bench
