#pragma once

#include <bit>
#include <cstdint>

namespace cubist::check {

/// Some units of one plane, by their positions in it. It is its own iterator.
struct UnitSet {
  std::uint64_t bits = 0;

  /// The units below `count`, which is from 1 to 64.
  static UnitSet first(unsigned count) { return {~std::uint64_t{0} >> (64 - count)}; }

  [[nodiscard]] bool empty() const { return bits == 0; }
  [[nodiscard]] unsigned size() const { return std::popcount(bits); }
  [[nodiscard]] bool has(std::uint64_t unit) const {
    return unit < 64 && ((bits >> unit) & 1) != 0;
  }
  [[nodiscard]] unsigned front() const { return std::countr_zero(bits); }
  [[nodiscard]] UnitSet without(UnitSet other) const { return {bits & ~other.bits}; }
  /// Those among the `count` units from `start`.
  [[nodiscard]] UnitSet within(unsigned start, unsigned count) const {
    return {bits & (first(count).bits << start)};
  }

  [[nodiscard]] UnitSet begin() const { return *this; }
  [[nodiscard]] static UnitSet end() { return {}; }
  unsigned operator*() const { return front(); }
  void operator++() { bits &= bits - 1; }
  friend bool operator==(UnitSet, UnitSet) = default;
};

}  // namespace cubist::check
