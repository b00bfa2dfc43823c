#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "cubist/cubist.hpp"

namespace cubist::kernels {

/// A kernel's parameter that gives each unit one position of a tensor, neighbours in memory to
/// neighbouring units.
struct Positions {
  /// Those of `tensor`, whose last axis is counted in vectors of `width`, and the launch's grid. A
  /// CPU's unit takes up to `steps` positions of a line, which only `for_each_own` gives.
  static std::pair<Positions, Grid> of(const Target& target, const AnyTensor& tensor, int width = 1,
                                       int steps = 1);
  /// The `steps` for so little work at each position that finding it would cost more.
  static constexpr int long_walk = 64;

  /// Whether this unit has one.
  [[nodiscard]] Bool exists() const;
  [[nodiscard]] Coordinates own() const;
  void for_each_own(const std::function<void(const Coordinates&)>& visit) const;
  void walk_line(const std::function<void(const Coordinates&)>& visit) const;
  /// That of the unit, or of its plane.
  [[nodiscard]] Index own_number() const;

  Comptime<std::vector<int>> order;  ///< The axes, the fastest last.
  std::vector<Divisor> shape;        ///< In that order.
  Index count;
  /// A line's length, if each plane stays on one line, so that a CPU finds one address and gathers
  /// nothing. `count` and the last of `shape` then count planes.
  std::optional<Index> line;
  Comptime<int> steps;
};

}  // namespace cubist::kernels
