#include "support/reals.hpp"

#include <cmath>
#include <cstring>
#include <random>

namespace cubist::test {
namespace {

std::uint64_t encode(Type type, double value) {
  if (type.is_float()) return detail::encode_float(type.element, value);
  return static_cast<std::uint64_t>(std::llround(value));
}

double decode(Type type, std::uint64_t bits) {
  if (type.is_float()) return detail::decode_float(type.element, bits);
  if (!type.is_signed_integer()) return static_cast<double>(bits);
  const std::size_t unused = 64 - (8 * type.bytes());
  return static_cast<double>(static_cast<std::int64_t>(bits << unused) >> unused);
}

}  // namespace

Reals random_reals(Type type, std::size_t count, double limit) {
  static std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): failures must repeat
  std::uniform_real_distribution draw(type.is_float() || type.is_signed_integer() ? -limit : 0,
                                      limit);
  Reals values(count);
  for (double& value : values) value = decode(type, encode(type, draw(random)));
  return values;
}

AnyBuffer upload_reals(const Device& device, Type type, const Reals& values) {
  const std::size_t size = type.bytes();
  std::vector<std::byte> bytes(values.size() * size);
  for (std::size_t k = 0; k < values.size(); ++k) {
    const std::uint64_t bits = encode(type, values[k]);
    std::memcpy(&bytes[k * size], &bits, size);
  }
  AnyBuffer buffer = device.empty(type, values.size());
  buffer.write_bytes(bytes);
  return buffer;
}

Reals read_reals(const AnyBuffer& buffer) {
  const Type type = buffer.element_type();
  const std::size_t size = type.bytes();
  std::vector<std::byte> bytes(buffer.size_bytes());
  buffer.read_bytes(bytes);
  Reals values(buffer.size());
  for (std::size_t k = 0; k < values.size(); ++k) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[k * size], size);
    values[k] = decode(type, bits);
  }
  return values;
}

}  // namespace cubist::test
