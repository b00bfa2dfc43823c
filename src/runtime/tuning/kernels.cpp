#include "runtime/tuning/kernels.hpp"

#include <algorithm>
#include <limits>

#include "cubist/cubist.hpp"

namespace cubist::runtime {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr int units_in_cube = 256;

/// Each unit writes its own two maxima, which needs neither atomics nor planes.
void compare_outputs(Tensor<const Number> expected, Tensor<const Number> found,
                     Slice<Float> maxima) {
  const Type real = maxima.element_type();
  const Index size = expected.size();
  const auto flat = [&](const Tensor<const Number>& tensor) {
    return tensor.rank() == 1 ? tensor.view() : tensor.view().reshape({size});
  };
  const View<const Number> wanted_at = flat(expected);
  const View<const Number> given_at = flat(found);
  const Index share = (size + cube_count() - 1) / cube_count();
  const Index first = cube_pos() * share;
  Float difference(real, 0);
  Float magnitude(real, 0);
  for (const Index i : range(first + unit_pos(), min(first + share, size), units_in_cube)) {
    if (expected.element_type().is_float()) {
      const Float wanted = cast<Float>(real, Number(wanted_at[i]));
      const Float given = cast<Float>(real, Number(given_at[i]));
      const Bool is_same = (wanted == given) | (isnan(wanted) & isnan(given));
      const Bool is_finite = isfinite(wanted);
      const Float gap = select(is_finite & isfinite(given), abs(wanted - given), infinity);
      difference = select((!is_same) & (gap > difference), gap, difference);
      magnitude = select(is_finite & (abs(wanted) > magnitude), abs(wanted), magnitude);
    } else {
      difference = select(Number(wanted_at[i]) != Number(given_at[i]), infinity, difference);
    }
  }
  maxima[absolute_pos() * 2] = difference;
  maxima[(absolute_pos() * 2) + 1] = magnitude;
}

AnyTensor as_numbers(const AnyTensor& tensor) {
  const AnyBuffer numbers = tensor.element_type().is_bool()
                                ? tensor.buffer().reinterpreted(type_of<std::uint8_t>)
                                : tensor.buffer();
  if (tensor.is_contiguous()) return {numbers, {tensor.size()}};
  return {numbers, tensor.shape(), tensor.strides()};
}

template <class Real>
Buffer<Real> queue_comparison(const Stream& stream, const AnyTensor& expected,
                              const AnyTensor& found) {
  const DeviceProperties& device = stream.device().properties();
  const std::uint64_t cubes = std::min<std::uint64_t>((expected.size() / 4096) + 1,
                                                      std::max(4 * device.multiprocessors, 64));
  Buffer<Real> maxima = stream.empty<Real>(2 * cubes * units_in_cube);
  launch<compare_outputs>(stream, Grid{.cubes = cubes, .units = units_in_cube},
                          as_numbers(expected), as_numbers(found), maxima);
  return maxima;
}

template <class Real>
Difference difference_in(const Stream& stream, const AnyTensor& expected, const AnyTensor& found) {
  const std::vector<Real> pairs = stream.read(queue_comparison<Real>(stream, expected, found));
  Difference difference;
  for (std::size_t k = 0; k < pairs.size(); k += 2) {
    difference.largest = std::max<double>(difference.largest, pairs[k]);
    difference.largest_expected = std::max<double>(difference.largest_expected, pairs[k + 1]);
  }
  return difference;
}

void wait_a_little(U32 steps, Slice<U32> out) {
  U32 state = steps;
  for (const U32 step : range(steps)) state = (state * state) + step;
  out[0] = state;
}

/// Such bytes make a finite number of at most 2 in every float format.
void write_noise(Slice<U8> bytes, U32 first) {
  for (const Index i : range(absolute_pos(), bytes.size(), cube_count() * cube_dim())) {
    U32 bits = cast<U32>(i) + first;
    for (int round = 0; round < 2; ++round) bits = (bits ^ (bits >> 15)) * 0x9E37'79B1U;
    bytes[i] = cast<U8>(((bits >> 24) & 0x87) | 0x38);
  }
}

}  // namespace

void fill_decoy(const Stream& stream, const AnyBuffer& bytes, Type type, std::uint64_t address) {
  if (!type.is_float() && type != type_of<I8> && type != type_of<U8>) return stream.clear(bytes);
  const std::uint64_t cubes =
      std::min<std::uint64_t>((bytes.size() / units_in_cube) + 1, 1U << 15U);
  launch<write_noise>(stream, Grid{.cubes = cubes, .units = units_in_cube}, bytes,
                      static_cast<std::uint32_t>(address));
}

void queue_contest_kernels(const Stream& stream, std::span<const TuningOutput> outputs) {
  if (stream.device().properties().is_gpu) hold_back(stream);
  for (const auto& [tensor] : outputs) {
    if (tensor.element_type() == type_of<double>) {
      queue_comparison<double>(stream, tensor, tensor);
    } else {
      queue_comparison<float>(stream, tensor, tensor);
    }
  }
}

Difference difference_between(const Stream& stream, const AnyTensor& expected,
                              const AnyTensor& found) {
  if (expected.size() == 0) return {};
  return expected.element_type() == type_of<double> ? difference_in<double>(stream, expected, found)
                                                    : difference_in<float>(stream, expected, found);
}

void hold_back(const Stream& stream) {
  launch<wait_a_little>(stream, Grid{}, 30'000U, stream.empty<std::uint32_t>(1));
}

}  // namespace cubist::runtime
