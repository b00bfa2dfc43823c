#pragma once

/// @file
/// Scopes that tighten or relax the float rules. The innermost one counts.

#include <cstdint>

#include "cubist/detail/recording.hpp"

namespace cubist {
namespace detail {

class MathScope {
 public:
  explicit MathScope(std::uint8_t bits) : outer_(exchange_relaxations(bits)) {}
  MathScope(const MathScope&) = delete;
  MathScope& operator=(const MathScope&) = delete;
  ~MathScope() { exchange_relaxations(outer_); }

 private:
  std::uint8_t outer_;
};

}  // namespace detail

/// `--fmad=false` for a scope: while one lives, every float operation rounds by itself, and
/// `a * b + c` does not fuse.
class StrictMath : detail::MathScope {
 public:
  /// Starts the scope: `StrictMath strict;`.
  [[nodiscard]] StrictMath() : MathScope(0) {}
};

/// The rules that a `FastMath` scope relaxes: `{.approximate = true}` relaxes that one alone.
struct FastMathRules {
  bool reassociate = false;       ///< `(a + b) + c` may become `a + (b + c)`.
  bool assume_finite = false;     ///< Results are unspecified for NaN and infinity.
  bool ignore_zero_sign = false;  ///< -0 and +0 may be exchanged.
  bool reciprocal = false;        ///< `a / b` may become `a * (1 / b)`.
  bool approximate = false;  ///< Functions may use the hardware's approximations, like `__expf`.
};

/// `--use_fast_math` for a scope: while one lives, float operations may break the given rules.
class FastMath : detail::MathScope {
 public:
  /// Relaxes all five rules: `FastMath fast;`.
  [[nodiscard]] explicit FastMath() : FastMath(FastMathRules{true, true, true, true, true}) {}
  /// Relaxes only those that are set: `FastMath fast({.approximate = true});`.
  [[nodiscard]] explicit FastMath(FastMathRules rules) : MathScope(bits(rules)) {}

 private:
  static std::uint8_t bits(FastMathRules rules) {
    using namespace detail::relax;
    return static_cast<std::uint8_t>(
        fuse | (rules.reassociate ? reassociate : 0) | (rules.assume_finite ? assume_finite : 0) |
        (rules.ignore_zero_sign ? ignore_zero_sign : 0) | (rules.reciprocal ? reciprocal : 0) |
        (rules.approximate ? approximate : 0));
  }
};

}  // namespace cubist
