#pragma once

#include <cstdint>

namespace cubist::trace {

/// What becomes of an access's bounds check.
enum class Bounds : std::uint8_t {
  of_launch,
  proved,  ///< The language's own access is in bounds by construction, and has none.
  masked,  ///< Out of bounds is no mistake: every launch checks, and none reports.
};

/// Sets that for later operations, and gives the earlier setting.
Bounds exchange_bounds(Bounds bounds) noexcept;

class BoundsScope {
 public:
  explicit BoundsScope(Bounds bounds) : outer_(exchange_bounds(bounds)) {}
  BoundsScope(const BoundsScope&) = delete;
  BoundsScope& operator=(const BoundsScope&) = delete;
  ~BoundsScope() { exchange_bounds(outer_); }

 private:
  Bounds outer_;
};

}  // namespace cubist::trace
