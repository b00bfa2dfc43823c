#pragma once

// Large random tensors, made on the device, and the timing of work on them.

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>

#include <cubist/cubist.hpp>

#include "timing.hpp"

namespace cubist::bench {

/// A tensor's bytes on the host.
class HostCopy {
 public:
  explicit HostCopy(const AnyTensor& tensor)
      : tensor_(tensor), bytes_(tensor.buffer().size_bytes()) {
    tensor.buffer().read_bytes(bytes_);
  }

  [[nodiscard]] std::span<std::byte> bytes() { return bytes_; }
  [[nodiscard]] double operator[](const Dimensions& at) const {
    return element(
        std::inner_product(at.begin(), at.end(), tensor_.strides().begin(), std::uint64_t{0}));
  }
  [[nodiscard]] double element(std::uint64_t offset) const {
    const Type type = tensor_.element_type();
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes_[offset * type.bytes()], type.bytes());
    if (type.is_float()) return detail::decode_float(type.element, bits);
    return type.bytes() == 1 ? static_cast<std::int8_t>(bits) : static_cast<std::int32_t>(bits);
  }

 private:
  AnyTensor tensor_;
  std::vector<std::byte> bytes_;
};

/// The sum of a hash's four bytes is nearly normal.
inline void fill_randomly(Slice<Number> out, U32 seed, F32 deviation) {
  U32 bits = cast<U32>(absolute_pos()) + seed;
  for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 15)) * 0x9E3779B1U;
  const F32 sum = lane_sum(cast<F32>(bit_cast<Vec<U8, 4>>(bits ^ (bits >> 16))));
  const F32 dither = cast<F32>(bits * 0x9E3779B1U >> 8) * 0x1p-24;
  out[absolute_pos()] = cast(out.element_type(), (sum + dither - 510.5) * deviation / 147.8);
}

inline AnyTensor random_tensor(const Device& device, Type type, const Dimensions& shape,
                               float deviation = 1) {
  const AnyBuffer buffer = device.empty(
      type, std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, std::multiplies{}));
  launch<fill_randomly>(device, cover(buffer.size()), buffer, std::random_device{}(), deviation);
  return {buffer, shape};
}

/// Random positions in a tensor, after its first and its last.
inline std::vector<Dimensions> sample_positions(const Dimensions& shape, int count) {
  std::mt19937_64 random(std::random_device{}());
  std::vector<Dimensions> positions(count, shape);
  for (int k = 0; k < count; ++k) {
    for (int axis = 0; axis < shape.rank(); ++axis)
      positions[k][axis] = k < 2 ? k * (shape[axis] - 1) : random() % shape[axis];
  }
  return positions;
}

inline void require_within(const std::string& whose, const Dimensions& at, double found,
                           double expected, double tolerance) {
  if (std::abs(found - expected) <= tolerance) return;
  throw std::runtime_error(whose + " gives " + std::to_string(found) + " at " + at.to_string() +
                           ", not " + std::to_string(expected));
}

/// The empty name, which is the tuned choice; or, for tuning by hand, the names that contain
/// `CUBIST_BENCH_ALGORITHMS`.
inline std::vector<std::string> algorithms_to_time(std::vector<std::string> names) {
  const char* part = std::getenv("CUBIST_BENCH_ALGORITHMS");
  if (part == nullptr) return {""};
  std::erase_if(names,
                [&](const std::string& name) { return name.find(part) == std::string::npos; });
  return names;
}

/// Gives the seconds that one of so many calls takes.
using Batch = std::function<double(int count)>;

/// In turns of about 10 ms. A sweep over algorithms takes fewer.
inline Times time_batches(const Batch& ours, const Batch& theirs, bool is_sweep) {
  const int count = std::clamp(static_cast<int>(10e-3 / ours(2)), 2, 500);
  return take_turns(is_sweep ? 3 : 15, [&] { return ours(count); }, [&] { return theirs(count); });
}

inline Row throughput_row(std::string name, std::string peer, double operations, Times times,
                          double target) {
  Row row = bandwidth_row(std::move(name), std::move(peer), operations / 1e3, times, target);
  row.unit = "TFLOP/s";
  return row;
}

}  // namespace cubist::bench
