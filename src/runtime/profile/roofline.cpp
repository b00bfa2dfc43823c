#include <algorithm>
#include <bit>
#include <functional>
#include <limits>

#include "cubist/cubist.hpp"
#include "cubist/lang/box_copy.hpp"
#include "cubist/lang/plane_matrix.hpp"
#include "cubist/lang/warpgroup.hpp"
#include "cubist/runtime/profile.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/device_state.hpp"
#include "runtime/streams/rehearsal.hpp"
#include "runtime/streams/span.hpp"

namespace cubist {
namespace {

constexpr int cube_units = 256;

double shortest_seconds(const Stream& stream, const std::function<void()>& queue_work) {
  queue_work();
  double shortest = std::numeric_limits<double>::max();
  for (int sample = 0; sample < 3; ++sample) {
    // The first run keeps the device busy while the host queues the second.
    queue_work();
    const Event start = stream.record();
    queue_work();
    shortest = std::min(shortest, stream.record().seconds_since(start));
  }
  return shortest;
}

using Words = Vec<U32>;
constexpr int reads_per_unit = 4;

void copy_words(Slice<const Words> in, Slice<Words> out) {
  out[absolute_pos()] = in[absolute_pos()];
}

void read_words(Slice<const Words> in, Slice<Words> out, U32 absent) {
  const Index first = (cube_pos() * (reads_per_unit * cube_units)) + unit_pos();
  Words total = in[first];
  for (int k = 1; k < reads_per_unit; ++k) total |= in[first + (k * cube_units)];
  if_ (any(total == absent)) out[0] = total;
}

void update_words(Slice<Words> io) { io[absolute_pos()] += 1; }

/// The best of copying, reading alone, and updating in place, which spares a CPU a read.
double measure_bandwidth(const Stream& stream, bool is_emulated) {
  const DeviceProperties& device = stream.device().properties();
  const std::size_t mebibytes = is_emulated ? 1 : device.is_gpu ? 512 : 128;
  const std::size_t bytes = std::bit_floor(
      std::min({mebibytes << 20U, device.memory_bytes / 8, device.max_buffer_bytes}));
  const int width = device.is_gpu ? 4 : 1;
  const std::size_t vectors = bytes / sizeof(std::uint32_t) / width;
  const auto a = stream.zeros<std::uint32_t>(vectors * width).vectorized(width);
  const auto b = stream.empty<std::uint32_t>(vectors * width).vectorized(width);
  const double copying =
      shortest_seconds(stream, [&] { launch<copy_words>(stream, cover(vectors), a, b); });
  const double reading = shortest_seconds(stream, [&] {
    launch<read_words>(stream, cover(vectors / reads_per_unit), a, b, ~0U);
    launch<read_words>(stream, cover(vectors / reads_per_unit), b, a, ~0U);
  });
  const double updating = shortest_seconds(stream, [&] {
    launch<update_words>(stream, cover(vectors), a);
    launch<update_words>(stream, cover(vectors), b);
  });
  return 2.0 * bytes / std::min({copying, reading, updating / 2});
}

// Each of these kernels repeats independent products, on values that no compiler can know.

constexpr int chains = 12;
constexpr int links = 8;

void multiply_scalars(Comptime<Type> type, U32 steps, Slice<F32> out) {
  // Under the exact rules, WGSL guards each step against rewriting, and the guards would be timed.
  const FastMath plain(
      {.assume_finite = true, .ignore_zero_sign = true, .reciprocal = true, .approximate = true});
  const Float factor = cast<Float>(type, 1 / cast<F32>(unit_pos() + 2));
  std::vector<Float> sums;
  for (int k = 0; k < chains; ++k) sums.push_back(factor + k);
  for ([[maybe_unused]] const U32 step : range(steps)) {
    for (int k = 0; k < chains * links; ++k)
      sums[k % chains] = (sums[k % chains] * factor) + factor;
  }
  for (int k = 1; k < chains; ++k) sums[0] += sums[k];
  out[absolute_pos()] = cast<F32>(sums[0]);
}

Type sum_type(Type type) { return {type.is_float() ? Element::f32 : Element::i32}; }

/// Two tiles each way hide an instruction's latency. Mesa takes minutes to compile many more.
int plane_extent(const Target& target) { return std::max(2 * target.matrix_tiles.size, 16); }
int plane_depth(Type type) { return type.bytes() == 1 ? 32 : 16; }

void multiply_plane_matrices(Comptime<Type> type, U32 steps, Slice<F32> out) {
  const int extent = plane_extent(target());
  PlaneMatrix<Number> left(type, MatrixUse::left, extent, plane_depth(type));
  PlaneMatrix<Number> right(type, MatrixUse::right, plane_depth(type), extent);
  PlaneMatrix<Number> sums(sum_type(type), MatrixUse::accumulator, extent, extent);
  for (PlaneMatrix<Number>* factor : {&left, &right}) {
    for (int k = 0; k < factor->size(); ++k) (*factor)[k] = cast(type, (unit_pos() * k) % 3);
  }
  for ([[maybe_unused]] const U32 step : range(steps)) multiply_accumulate(sums, left, right);
  F32 total = 0;
  for (int k = 0; k < sums.size(); ++k) total += cast<F32>(sums[k]);
  out[absolute_pos()] = total;
}

constexpr int warpgroup_rows = 64;
constexpr int warpgroup_columns = 256;
/// It fills a row of 128 bytes.
int warpgroup_depth(Type type) { return 128 / static_cast<int>(type.bytes()); }

void multiply_in_warpgroups(Comptime<Type> type, U32 steps, Slice<F32> out) {
  const SharedTile tile({type, warpgroup_columns, warpgroup_depth(type)});
  for (const Index i : range(unit_pos(), tile.data().size(), cube_units)) {
    tile.data()[i] = cast(type, i % 3);
  }
  fence_async();
  sync_cube();
  WarpgroupMatrix<Number> sums(sum_type(type), warpgroup_columns);
  for ([[maybe_unused]] const U32 step : range(steps)) {
    warpgroup_multiply(sums, tile.rows(0, warpgroup_rows), transposed(tile));
    warpgroup_wait(1);
  }
  warpgroup_wait();
  out[absolute_pos()] = cast<F32>(sums[0][0]);
}

template <auto Kernel>
Roofline::Peak measure_peak(const Stream& stream, Type type, double products_per_unit) {
  const DeviceProperties& device = stream.device().properties();
  const hal::Traits& traits = detail::RuntimeAccess::state(stream.device()).backend().traits();
  const int cubes =
      device.is_gpu && !traits.counts_multiprocessors ? 4096 : 8 * device.multiprocessors;
  const Buffer<float> out = stream.empty<float>(cubes * cube_units);
  constexpr double long_enough = 1e-3;
  for (unsigned steps = 4;; steps *= 4) {
    const double seconds = shortest_seconds(stream, [&] {
      launch<Kernel>(stream, Grid{.cubes = cubes, .units = cube_units}, type, steps, out);
    });
    if (seconds > long_enough) {
      return {type.element, 2 * products_per_unit * out.size() * steps / seconds};
    }
  }
}

Roofline::Peak measure_matrix_peak(const Stream& stream, Type type) {
  const Target& target = stream.device().properties().target;
  if (target.supports.warpgroup_products) {
    const double products = warpgroup_rows * warpgroup_columns * warpgroup_depth(type);
    return measure_peak<multiply_in_warpgroups>(stream, type, products / warpgroup_dim);
  }
  const double products = plane_extent(target) * plane_extent(target) * plane_depth(type);
  return measure_peak<multiply_plane_matrices>(stream, type, products / target.plane_size);
}

}  // namespace

double Roofline::operations_per_second(Element element) const {
  const auto own = std::ranges::find(peaks, element, &Peak::element);
  if (own != peaks.end()) return own->operations_per_second;
  return peaks.empty() ? 0 : peaks.front().operations_per_second;
}

double Roofline::least_seconds(const Work& work) const {
  return std::max(work.bytes / bytes_per_second,
                  work.operations / operations_per_second(work.element));
}

Roofline measure_roofline(const Device& device) {
  const runtime::Unprofiled own_work;
  const runtime::Rehearsal::Pause must_run;  // a device may be opened during a warm-up
  const Stream stream = device;
  const Target& target = device.properties().target;
  Roofline roofline{measure_bandwidth(stream, detail::RuntimeAccess::state(device).is_emulated()),
                    {measure_peak<multiply_scalars>(stream, type_of<F32>, chains * links)}};
  if (target.supports.float64) {
    roofline.peaks.push_back(measure_peak<multiply_scalars>(stream, type_of<F64>, chains * links));
  }
  using enum Element;
  // Types of one size run equally fast, so one of each pair is measured.
  for (const auto& [element, twin] : {std::pair{tf32, tf32}, {f16, bf16}, {e4m3, e5m2}, {i8, u8}}) {
    const Type type{element};
    if (!has_matrix_products(target, type)) continue;
    const Roofline::Peak peak = measure_matrix_peak(stream, type);
    roofline.peaks.push_back(peak);
    if (twin != element && has_matrix_products(target, {twin})) {
      roofline.peaks.push_back({twin, peak.operations_per_second});
    }
  }
  return roofline;
}

}  // namespace cubist
