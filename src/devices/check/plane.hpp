#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "compiler/ir/evaluate.hpp"
#include "devices/check/operands.hpp"
#include "devices/check/ordering.hpp"
#include "devices/check/unit_set.hpp"

namespace cubist::check {

/// A register's contents in one plane.
struct View {
  ir::Bits* data;
  std::size_t unit_stride;
  std::size_t lane_stride;

  ir::Bits& operator()(unsigned unit, std::size_t lane = 0) const {
    return data[(unit * unit_stride) + (lane * lane_stride)];
  }
};

/// Between a value's lanes and its bytes in memory.
void unpack(const std::byte* memory, Register shape, ir::Bits* lanes);
void pack(const ir::Bits* lanes, Register shape, std::byte* memory);

struct Plane {
  unsigned first_unit = 0;  ///< In its cluster, as `Actor` counts.
  unsigned size = 0;        ///< That of a full plane.
  ir::Bits* registers = nullptr;
  ir::Bits* uniforms = nullptr;  ///< Those of its cube.
  std::uint32_t next = 0;
  UnitSet active;
  std::vector<UnitSet> suspended;  ///< For each open branch and loop, those that go on after it.
  bool is_waiting = false;         ///< For the cube, at the instruction before `next`.
  bool is_blocked = false;         ///< At `next`, until another plane has done something.

  [[nodiscard]] unsigned rank() const { return Actor::rank_of(first_unit); }

  [[nodiscard]] View view(Register value) const {
    const std::size_t lane_stride = value.lanes > 1 ? 1 : 0;
    if (value.is_uniform) return {uniforms + value.slot, 0, lane_stride};
    return {registers + (std::size_t{value.slot} * size), value.lanes, lane_stride};
  }

  /// A register that holds an index, which is signed.
  [[nodiscard]] std::int64_t index(Register value, unsigned unit) const {
    return llvm::SignExtend64(view(value)(unit), value.lane_bits);
  }

  /// The active units in which a condition holds.
  [[nodiscard]] UnitSet where(Register condition) const {
    const View holds = view(condition);
    UnitSet units;
    for (const unsigned unit : active) units.bits |= holds(unit) << unit;
    return units;
  }
};

}  // namespace cubist::check
