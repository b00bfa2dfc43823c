#pragma once

// What plane matrices tell the importer and ask of the tracer.

#include <bit>
#include <cstdint>

#include "cubist/detail/recording.hpp"

namespace cubist::detail {

/// The immediate of `Op::matrix_load`, `Op::matrix_store` and `Op::matrix_multiply`.
struct TileImmediate {
  std::uint8_t use = 0;  ///< A `MatrixUse`.
  std::uint8_t column_major = 0;
  std::uint16_t rows = 0;
  std::uint16_t columns = 0;
  std::uint16_t depth = 0;

  [[nodiscard]] std::uint64_t pack() const { return std::bit_cast<std::uint64_t>(*this); }
  static TileImmediate unpack(std::uint64_t bits) { return std::bit_cast<TileImmediate>(bits); }
};

/// The immediate of `Op::block_product`. Its counts are of AMX tiles, which are 16 x 16 words.
struct BlockImmediate {
  Element operand;
  std::uint8_t depth;
  std::uint8_t rows;  ///< 1 or 2, as are the columns.
  std::uint8_t columns;
  std::uint8_t accumulates;
};

/// What is known, while recording, of the whole buffer or array that a slice is a part of.
struct MemoryFacts {
  Op root;  ///< What made it.
  unsigned alignment;
  bool is_checked;  ///< Whether the launch checks bounds.
  bool may_change;  ///< Whether the kernel can write it, also through another argument.
};
MemoryFacts describe_memory(Handle slice, Location where);

}  // namespace cubist::detail
