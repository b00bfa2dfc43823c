#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "cubist/kernels/quantize.hpp"

namespace cubist::kernels {

struct StorageFacts {
  enum class Kind : std::uint8_t { signed_integer, unsigned_integer, floating, exponent };

  [[nodiscard]] bool is_integer() const { return kind <= Kind::unsigned_integer; }
  /// What a signed integer's code, with its top bit flipped, exceeds its value by.
  [[nodiscard]] unsigned offset() const {
    return kind == Kind::signed_integer ? 1U << (bits - 1) : 0;
  }
  [[nodiscard]] int bias() const { return (1 << (bits - 2 - fraction_bits)) - 1; }

  std::string_view name;
  Kind kind;
  int bits;
  float largest;
  int fraction_bits = 0;
  std::optional<Element> element{};  ///< The language's own type with these bits.
};

inline const StorageFacts& facts_of(Storage storage) {
  using enum StorageFacts::Kind;
  static constexpr auto table = std::to_array<StorageFacts>({
      {"i8", signed_integer, 8, 127, 0, Element::i8},
      {"u8", unsigned_integer, 8, 255, 0, Element::u8},
      {"i4", signed_integer, 4, 7},
      {"u4", unsigned_integer, 4, 15},
      {"i2", signed_integer, 2, 1},
      {"u2", unsigned_integer, 2, 3},
      {"e4m3", floating, 8, 448, 3, Element::e4m3},
      {"e5m2", floating, 8, 57344, 2, Element::e5m2},
      {"e2m3", floating, 6, 7.5, 3},
      {"e3m2", floating, 6, 28, 2},
      {"e2m1", floating, 4, 6, 1},
      {"ue8m0", exponent, 8, 0x1p127F},
  });
  return table.at(static_cast<std::size_t>(storage));
}

/// From an element of a tensor of scales.
inline F32 scale_from(const Number& stored) {
  return stored.type().is_float() ? cast<F32>(stored) : decode(Storage::ue8m0, cast<U32>(stored));
}

/// Some positions along an axis as it is stored. They start with a block, and with a byte; or the
/// axis has only one block.
QuantizedTensor sliced(const QuantizedTensor& tensor, int axis, std::uint64_t first,
                       std::uint64_t count);

/// Rows of bytes as unsigned integers of `bytes`, if they are aligned and whole.
std::optional<AnyTensor> as_words(const AnyTensor& rows, std::uint64_t bytes);

}  // namespace cubist::kernels
