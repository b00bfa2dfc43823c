#pragma once

/// @file
/// The math functions under the names that ported code uses: `sqrtf(x)` and `std::sqrt(x)`.

#include "cubist/lang/complex.hpp"
#include "cubist/lang/vec3.hpp"

/// @cond
// NOLINTBEGIN(bugprone-std-namespace-modification): these take only Cubist's own types
#define CUBIST_IN_STD(name) \
  namespace std {           \
  using cubist::name;       \
  }
#define CUBIST_WITH_F(name)                        \
  namespace cubist {                               \
  template <class... Operands>                     \
    requires(std::is_same_v<Operands, F32> || ...) \
  F32 name##f(const Operands&... operands) {       \
    return cubist::name(operands...);              \
  }                                                \
  }
#define CUBIST_BOTH(name) CUBIST_IN_STD(name) CUBIST_WITH_F(name)
// clang-format off
CUBIST_BOTH(fabs) CUBIST_BOTH(floor) CUBIST_BOTH(ceil) CUBIST_BOTH(trunc)
CUBIST_BOTH(rint) CUBIST_BOTH(nearbyint) CUBIST_BOTH(round) CUBIST_BOTH(sqrt)
CUBIST_BOTH(cbrt) CUBIST_BOTH(exp) CUBIST_BOTH(exp2) CUBIST_BOTH(expm1)
CUBIST_BOTH(log) CUBIST_BOTH(log2) CUBIST_BOTH(log10) CUBIST_BOTH(log1p)
CUBIST_BOTH(logb) CUBIST_BOTH(sin) CUBIST_BOTH(cos) CUBIST_BOTH(tan)
CUBIST_BOTH(asin) CUBIST_BOTH(acos) CUBIST_BOTH(atan) CUBIST_BOTH(sinh)
CUBIST_BOTH(cosh) CUBIST_BOTH(tanh) CUBIST_BOTH(asinh) CUBIST_BOTH(acosh)
CUBIST_BOTH(atanh) CUBIST_BOTH(erf) CUBIST_BOTH(erfc) CUBIST_BOTH(tgamma)
CUBIST_BOTH(lgamma) CUBIST_BOTH(fmin) CUBIST_BOTH(fmax) CUBIST_BOTH(copysign)
CUBIST_BOTH(fdim) CUBIST_BOTH(fmod) CUBIST_BOTH(remainder) CUBIST_BOTH(hypot)
CUBIST_BOTH(pow) CUBIST_BOTH(atan2) CUBIST_BOTH(fma)
CUBIST_WITH_F(rsqrt)
CUBIST_IN_STD(abs) CUBIST_IN_STD(min) CUBIST_IN_STD(max) CUBIST_IN_STD(clamp)
CUBIST_IN_STD(isnan) CUBIST_IN_STD(isinf) CUBIST_IN_STD(isfinite) CUBIST_IN_STD(signbit)
// clang-format on
#undef CUBIST_BOTH
#undef CUBIST_WITH_F
#undef CUBIST_IN_STD
    // NOLINTEND(bugprone-std-namespace-modification)
    /// @endcond
