#pragma once

// The immediates of the asynchronous operations. Each fills the 64 bits that the record has.

#include <array>
#include <cstdint>

namespace cubist::detail {

/// What `Op::async_commit` groups: `cp.async`, TMA stores (until read, or until written) or wgmma.
/// The immediate of `Op::async_wait` adds four times its count.
enum class Pending { copies, box_reads, box_writes, products };

inline constexpr int max_box_rank = 5;
/// Of a tensor that TMA takes. A box that starts there still fits 31 bits.
inline constexpr std::uint32_t max_box_extent = 0x7fff'0000;

/// The box of a TMA tensor map.
struct BoxShape {
  std::array<std::uint8_t, max_box_rank> last{};  ///< Each extent, less one.
  std::uint8_t rank = 0;
  std::uint8_t swizzle_bytes = 0;  ///< 0 for none.
  std::uint8_t unused = 0;
};

/// How a wgmma operand lies in shared memory, for its matrix descriptor. See `SharedTile`.
struct PanelShape {
  std::uint8_t bytes = 0;       ///< Of a row of one panel; 0 for an operand in registers.
  std::uint8_t row_groups = 0;  ///< The distance between panels, in groups of 8 rows.
  bool rows_are_depth = false;  ///< Whether K runs across the rows: the operand is MN-major.
};

/// A wgmma's shape: M is 64, N is `8 * column_groups`, and K fills `32 * steps` bytes.
struct WarpgroupProduct {
  PanelShape a;
  PanelShape b;
  std::uint8_t column_groups = 0;
  std::uint8_t steps = 0;
};

}  // namespace cubist::detail
