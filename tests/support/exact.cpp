#include "support/exact.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <iomanip>
#include <sstream>

#include <gtest/gtest.h>

#include "support/guarantees.hpp"

namespace cubist::test {
namespace {

constexpr Exact infinity = std::numeric_limits<Exact>::infinity();

std::vector<NumberType> supported(std::vector<NumberType> types, bool has_64_bits) {
  std::erase_if(types, [&](NumberType type) { return type.bits() == 64 && !has_64_bits; });
  return types;
}

struct FloatFormat {
  int fraction_bits;
  int least_exponent;
  Exact highest;
};

FloatFormat format_of(NumberType type) {
  switch (type.element.element) {
    case Element::e4m3: return {3, -6, 448};
    case Element::e5m2: return {2, -14, 57344};
    case Element::f16: return {10, -14, 65504};
    case Element::bf16: return {7, -126, 0x1.fep127};
    case Element::tf32: return {10, -126, 0x1.ffcp127};
    case Element::f64: return {52, -1022, std::numeric_limits<double>::max()};
    default: return {23, -126, std::numeric_limits<float>::max()};
  }
}

}  // namespace

std::string NumberType::name() const {
  return element.name() + (element == storage ? "" : " as " + storage.name());
}

Exact NumberType::highest() const {
  if (element.is_float()) return format_of(*this).highest;
  return std::ldexp(Exact{1}, bits() - (element.is_signed_integer() ? 1 : 0)) - 1;
}

Exact NumberType::lowest() const {
  if (element.is_float()) return -highest();
  return element.is_signed_integer() ? -highest() - 1 : 0;
}

std::vector<NumberType> integer_types() {
  using enum Element;
  return supported({i8, i16, i32, i64, u8, u16, u32, u64, {index, u32}, {index, u64}},
                   supports_under_test().int64);
}

std::vector<NumberType> float_types() {
  using enum Element;
  return supported({e4m3, e5m2, f16, bf16, {tf32, f32}, {flex32, f32}, f32, f64},
                   supports_under_test().float64);
}

std::vector<NumberType> number_types() {
  std::vector<NumberType> types = integer_types();
  for (const NumberType type : float_types()) types.push_back(type);
  return types;
}

Exact wrapped(NumberType type, Int128 value) {
  const Int128 modulus = Int128{1} << type.bits();
  const Int128 low = value & (modulus - 1);
  return static_cast<Exact>(static_cast<Exact>(low) > type.highest() ? low - modulus : low);
}

Exact rounded(NumberType type, Exact value) {
  const FloatFormat format = format_of(type);
  if (std::isfinite(value) && value != 0) {
    const int unit = std::max(std::ilogb(value), format.least_exponent) - format.fraction_bits;
    value = std::ldexp(std::nearbyint(std::ldexp(value, -unit)), unit);
  }
  if (std::abs(value) > format.highest) {
    return std::copysign(type.bits() == 8 ? format.highest : infinity, value);
  }
  return value;
}

Exacts edge_values(NumberType type) {
  Exacts values;
  if (type.element.is_float()) {
    const FloatFormat format = format_of(type);
    const Exact epsilon = std::ldexp(Exact{1}, -format.fraction_bits);
    const Exact least_normal = std::ldexp(Exact{1}, format.least_exponent);
    for (const Exact value :
         Exacts{0, -0.0, 1, -1, 2, 3, infinity, std::numeric_limits<Exact>::quiet_NaN(), -infinity,
                format.highest, least_normal * epsilon, -least_normal, 0.5, -2.5, 1 + epsilon,
                1 / 3.0}) {
      values.push_back(rounded(type, value));
    }
    return values;
  }
  const int bits = type.bits();
  const Int128 top = Int128{1} << (bits - 1);
  for (const Int128 value :
       std::vector<Int128>{0, 1, -1, top, top - 1, 4, 7, bits, 2, -2, -7, top + 1, top - 2,
                           bits - 1, bits + 1, 0x5A3C'96E1'0F78'D2B4}) {
    values.push_back(wrapped(type, value));
  }
  return values;
}

AnyBuffer upload(const Device& device, NumberType type, const Exacts& values) {
  const std::size_t each = type.storage.bytes();
  std::vector<std::byte> bytes(values.size() * each);
  for (std::size_t k = 0; k < values.size(); ++k) {
    const std::uint64_t bits =
        type.storage.is_float()
            ? detail::encode_float(type.storage.element, static_cast<double>(values[k]))
            : static_cast<std::uint64_t>(static_cast<Int128>(values[k]));
    std::memcpy(&bytes[k * each], &bits, each);
  }
  AnyBuffer buffer = device.empty(type.storage, values.size());
  buffer.write_bytes(bytes);
  return buffer;
}

AnyBuffer prefilled(const Device& device, NumberType type, std::size_t count) {
  return upload(device, type, Exacts(count, 112));
}

Exacts read(const AnyBuffer& buffer) {
  const Type type = buffer.element_type();
  std::vector<std::byte> bytes(buffer.size_bytes());
  buffer.read_bytes(bytes);
  Exacts values(buffer.size());
  for (std::size_t k = 0; k < values.size(); ++k) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes[k * type.bytes()], type.bytes());
    values[k] =
        type.is_float() ? detail::decode_float(type.element, bits) : wrapped(type.element, bits);
  }
  return values;
}

Numbers literal(Type type, Exact value) {
  if (type.is_float()) return {type, static_cast<double>(value)};
  if (value < 0) return {type, static_cast<std::int64_t>(value)};
  return {type, static_cast<std::uint64_t>(value)};
}

bool identical(Exact a, Exact b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

std::string spell(Exact value) {
  std::ostringstream text;
  text << std::setprecision(20) << value;
  return text.str();
}

Mismatches::~Mismatches() {
  if (count_ > 0) ADD_FAILURE() << title_ << ": " << count_ << " wrong" << shown_;
}

void Mismatches::add(const std::string& what, Exact found, Exact expected) {
  constexpr int most_shown = 8;
  if (++count_ > most_shown) return;
  shown_ += "\n  " + what + " is " + spell(found) + ", not " + spell(expected);
}

}  // namespace cubist::test
