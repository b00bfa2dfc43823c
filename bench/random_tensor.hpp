#pragma once

// Large random tensors, made on the device, and samples of them on the host.

#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <stdexcept>

#include <cubist/cubist.hpp>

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

}  // namespace cubist::bench
