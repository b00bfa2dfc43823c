#include "math/numbers.hpp"

#include <cstdlib>
#include <cstring>
#include <string>

namespace cubist::test {

using detail::decode_float;
using detail::encode_float;

double rounded(Element element, double value) {
  return decode_float(element, encode_float(element, value));
}

double stepped(Element element, double value, int steps) {
  const std::uint64_t all_ones = UINT64_MAX >> (64 - (8 * Type{element}.bytes()));
  return decode_float(
      element, (encode_float(element, value) + static_cast<std::uint64_t>(steps)) & all_ones);
}

AnyBuffer upload_bits(const Device& device, Element element, std::span<const std::uint64_t> bits) {
  const std::size_t size = Type{element}.bytes();
  std::vector<std::byte> bytes(bits.size() * size);
  for (std::size_t k = 0; k < bits.size(); ++k) std::memcpy(&bytes[k * size], &bits[k], size);
  AnyBuffer buffer = device.empty({element}, bits.size());
  buffer.write_bytes(bytes);
  return buffer;
}

std::vector<std::uint64_t> read_bits(const AnyBuffer& buffer) {
  const std::size_t size = buffer.element_type().bytes();
  std::vector<std::byte> bytes(buffer.size_bytes());
  buffer.read_bytes(bytes);
  std::vector<std::uint64_t> bits(buffer.size());
  for (std::size_t k = 0; k < bits.size(); ++k) std::memcpy(&bits[k], &bytes[k * size], size);
  return bits;
}

AnyBuffer upload_floats(const Device& device, Element element, std::span<const double> numbers) {
  std::vector<std::uint64_t> bits;
  for (const double number : numbers) bits.push_back(encode_float(element, number));
  return upload_bits(device, element, bits);
}

std::vector<double> read_floats(const AnyBuffer& buffer) {
  std::vector<double> numbers;
  for (const std::uint64_t bits : read_bits(buffer)) {
    numbers.push_back(decode_float(buffer.element_type().element, bits));
  }
  return numbers;
}

std::size_t setting(const char* variable, std::size_t usual) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoul(text) : usual;
}

}  // namespace cubist::test
