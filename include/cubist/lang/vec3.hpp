#pragma once

/// @file
/// Vectors of three lanes, and the lengths and directions of vectors.

#include <array>

#include "cubist/lang/float_parts.hpp"
#include "cubist/lang/math.hpp"
#include "cubist/lang/plane.hpp"

namespace cubist {
namespace detail {

template <class T>
inline constexpr bool is_triple = false;
template <class T>
inline constexpr bool is_triple<Vec<T, 3>> = true;

/// A lane of a triple. A scalar stands for all three.
template <class T>
const auto& lane_of_three(const T& value, int lane) {
  if constexpr (is_triple<T>) {
    return value[lane];
  } else {
    return value;  // NOLINT(bugprone-return-const-ref-from-parameter): the caller's operand
  }
}

/// The triple of `function(lane)`.
template <class Function>
auto by_lanes(const Function& function) {
  return Vec<decltype(function(0)), 3>{function(0), function(1), function(2)};
}

/// As `In`, for an operation on triples.
template <class T>
struct InThree {
  template <class U>
    requires OperandOf<std::remove_cvref_t<decltype(lane_of_three(std::declval<U>(), 0))>, T>
  InThree(const U& value, Location where = Location::current())
      : lanes{In<T>(lane_of_three(value, 0), where), In<T>(lane_of_three(value, 1), where),
              In<T>(lane_of_three(value, 2), where)} {}

  std::array<In<T>, 3> lanes;
};

}  // namespace detail

/// CUDA's `float3`. It has the operators and the math functions of other vectors, but is a struct
/// of three scalars, so it takes no room for a fourth in memory, and may be a kernel's parameter.
template <class T>
class Vec<T, 3> {
  static_assert(DeviceScalar<T>, "the lanes of a Vec are device scalars, as in Vec<F32, 3>");
  using In = detail::InThree<T>;

 public:
  /// Zero in every lane.
  Vec() = default;
  /// One value in every lane.
  template <detail::AssignableTo<T> U>
  Vec(const U& value, Location where = Location::current())
      : lanes_{T(value, where), T(value, where), T(value, where)} {}
  /// One value for each lane.
  template <detail::AssignableTo<T> X, detail::AssignableTo<T> Y, detail::AssignableTo<T> Z>
  Vec(const X& x, const Y& y, const Z& z, Location where = Location::current())
      : lanes_{T(x, where), T(y, where), T(z, where)} {}

  Vec(const Vec&) = default;
  Vec& operator=(const Vec&) & = default;
  ~Vec() = default;

  /// 3.
  [[nodiscard]] static constexpr int width() { return 3; }

  /// @{
  /// A lane, by a host index from 0 to 2, or by name.
  T& operator[](int lane) { return lanes_.at(static_cast<std::size_t>(lane)); }
  const T& operator[](int lane) const { return lanes_.at(static_cast<std::size_t>(lane)); }
  T& x() { return lanes_[0]; }
  T& y() { return lanes_[1]; }
  T& z() { return lanes_[2]; }
  [[nodiscard]] const T& x() const { return lanes_[0]; }
  [[nodiscard]] const T& y() const { return lanes_[1]; }
  [[nodiscard]] const T& z() const { return lanes_[2]; }
  /// @}
  /// A copy of the lane at a device index; 0 if it is out of range.
  template <detail::InFamily<detail::Family::integer> Lane>
  const T operator[](const Lane& lane) const {  // NOLINT(*-const-return-type): it takes no `=`
    const T none = detail::converted_like(x(), detail::Op::cast, U32(0), {});
    return select(lane == 0, x(), select(lane == 1, y(), select(lane == 2, z(), none)));
  }

#define CUBIST_OPERATOR(symbol, op, family, Lane)                                                 \
  friend Vec<Lane, 3> operator symbol(const In& a, const In& b)                                   \
    requires detail::InFamily<T, detail::Family::family>                                          \
  {                                                                                               \
    return detail::by_lanes([&](std::size_t k) {                                                  \
      return detail::Access::wrap<Lane>(detail::apply(detail::Op::op, {a.lanes[k], b.lanes[k]})); \
    });                                                                                           \
  }
#define CUBIST_UPDATE(symbol, op, family)                \
  CUBIST_OPERATOR(symbol, op, family, T)                 \
  Vec& operator symbol## = (const In& other) &           \
    requires detail::InFamily<T, detail::Family::family> \
  {                                                      \
    return *this = *this symbol other;                   \
  }
  /// @{
  /// Lane by lane, as on scalars. A scalar or a host number stands for all three lanes.
  CUBIST_UPDATE(+, add, number)
  CUBIST_UPDATE(-, sub, number)
  CUBIST_UPDATE(*, mul, number)
  CUBIST_UPDATE(/, div, number)
  CUBIST_UPDATE(%, rem, integer)
  CUBIST_UPDATE(<<, shl, integer)
  CUBIST_UPDATE(>>, shr, integer)
  CUBIST_UPDATE(&, bit_and, bits)
  CUBIST_UPDATE(|, bit_or, bits)
  CUBIST_UPDATE(^, bit_xor, bits)
  CUBIST_OPERATOR(==, eq, any, Bool)
  CUBIST_OPERATOR(!=, ne, any, Bool)
  CUBIST_OPERATOR(<, lt, number, Bool)
  CUBIST_OPERATOR(<=, le, number, Bool)
  CUBIST_OPERATOR(>, gt, number, Bool)
  CUBIST_OPERATOR(>=, ge, number, Bool)
  Vec operator-() const { return {-x(), -y(), -z()}; }
  Vec operator~() const { return {~x(), ~y(), ~z()}; }
  Vec operator!() const { return {!x(), !y(), !z()}; }
  /// @}
#undef CUBIST_UPDATE
#undef CUBIST_OPERATOR

 private:
  std::array<T, 3> lanes_;
};

/// @cond
template <class T>
struct detail::Sequence<Vec<T, 3>> {
  using Part = T;
  static constexpr std::size_t count = 3;
  static auto& at(auto& lanes, std::size_t k) { return lanes[static_cast<int>(k)]; }
};

inline Vec<Bool, 3> operator&&(const Vec<Bool, 3>& a, const Vec<Bool, 3>& b) { return a & b; }
inline Vec<Bool, 3> operator||(const Vec<Bool, 3>& a, const Vec<Bool, 3>& b) { return a | b; }
inline Bool any(const Vec<Bool, 3>& lanes) { return lanes.x() | lanes.y() | lanes.z(); }
inline Bool all(const Vec<Bool, 3>& lanes) { return lanes.x() & lanes.y() & lanes.z(); }
template <class T>
T lane_sum(const Vec<T, 3>& lanes) {
  return lanes.x() + lanes.y() + lanes.z();
}
template <class T>
T dot(const Vec<T, 3>& a, const Vec<T, 3>& b) {
  return lane_sum(a * b);
}
template <DeviceScalar To, class T>
Vec<To, 3> cast(const Vec<T, 3>& value, Location where = Location::current()) {
  return detail::by_lanes([&](int k) { return cast<To>(value[k], where); });
}

#define CUBIST_ONE(name)                                                       \
  template <int..., class T>                                                   \
  auto name(const Vec<T, 3>& x, Location where = Location::current()) {        \
    return detail::by_lanes([&](int k) { return cubist::name(x[k], where); }); \
  }
#define CUBIST_TWO(name)                                                                    \
  template <class A, class B>                                                               \
    requires(detail::is_triple<A> || detail::is_triple<B>)                                  \
  auto name(const A& a, const B& b, Location where = Location::current()) {                 \
    return detail::by_lanes([&](int k) {                                                    \
      return cubist::name(detail::lane_of_three(a, k), detail::lane_of_three(b, k), where); \
    });                                                                                     \
  }                                                                                         \
  template <int..., class T> /* more specialised than its namesake in std */                \
  auto name(const Vec<T, 3>& a, const Vec<T, 3>& b, Location where = Location::current()) { \
    return detail::by_lanes([&](int k) { return cubist::name(a[k], b[k], where); });        \
  }
#define CUBIST_THREE(name)                                                                       \
  template <class A, class B, class C>                                                           \
    requires(detail::is_triple<A> || detail::is_triple<B> || detail::is_triple<C>)               \
  auto name(const A& a, const B& b, const C& c, Location where = Location::current()) {          \
    return detail::by_lanes([&](int k) {                                                         \
      using detail::lane_of_three;                                                               \
      return cubist::name(lane_of_three(a, k), lane_of_three(b, k), lane_of_three(c, k), where); \
    });                                                                                          \
  }
// clang-format off
CUBIST_ONE(abs) CUBIST_ONE(fabs) CUBIST_ONE(floor) CUBIST_ONE(ceil)
CUBIST_ONE(trunc) CUBIST_ONE(rint) CUBIST_ONE(nearbyint) CUBIST_ONE(round)
CUBIST_ONE(sqrt) CUBIST_ONE(rsqrt) CUBIST_ONE(cbrt) CUBIST_ONE(exp)
CUBIST_ONE(exp2) CUBIST_ONE(expm1) CUBIST_ONE(log) CUBIST_ONE(log2)
CUBIST_ONE(log10) CUBIST_ONE(log1p) CUBIST_ONE(logb) CUBIST_ONE(sin)
CUBIST_ONE(cos) CUBIST_ONE(tan) CUBIST_ONE(asin) CUBIST_ONE(acos)
CUBIST_ONE(atan) CUBIST_ONE(sinh) CUBIST_ONE(cosh) CUBIST_ONE(tanh)
CUBIST_ONE(asinh) CUBIST_ONE(acosh) CUBIST_ONE(atanh) CUBIST_ONE(erf)
CUBIST_ONE(erfc) CUBIST_ONE(tgamma) CUBIST_ONE(lgamma) CUBIST_ONE(isnan)
CUBIST_ONE(isinf) CUBIST_ONE(isfinite) CUBIST_ONE(signbit) CUBIST_ONE(plane_sum)
CUBIST_ONE(plane_min) CUBIST_ONE(plane_max)
CUBIST_TWO(min) CUBIST_TWO(max) CUBIST_TWO(floor_mod) CUBIST_TWO(fmin)
CUBIST_TWO(fmax) CUBIST_TWO(copysign) CUBIST_TWO(fdim) CUBIST_TWO(fmod)
CUBIST_TWO(remainder) CUBIST_TWO(hypot) CUBIST_TWO(pow) CUBIST_TWO(atan2)
CUBIST_THREE(clamp) CUBIST_THREE(fma) CUBIST_THREE(lerp) CUBIST_THREE(select)
// clang-format on
#undef CUBIST_THREE
#undef CUBIST_TWO
#undef CUBIST_ONE
    /// @endcond

    /// The cross product.
    template <class T>
    Vec<T, 3> cross(const Vec<T, 3>& a, const Vec<T, 3>& b) {
  return {(a.y() * b.z()) - (a.z() * b.y()), (a.z() * b.x()) - (a.x() * b.z()),
          (a.x() * b.y()) - (a.y() * b.x())};
}

/// `sqrt(dot(v, v))`. As in GLSL, the squares may overflow or underflow.
template <class T, int Width>
T length(const Vec<T, Width>& v, Location where = Location::current()) {
  return sqrt(dot(v, v), where);
}

/// `length(a - b)`.
template <class T, int Width>
T distance(const Vec<T, Width>& a, const Vec<T, Width>& b, Location where = Location::current()) {
  return length(a - b, where);
}

/// `v` scaled to a length of 1. A vector of zeros gives NaN.
template <class T, int Width>
Vec<T, Width> normalize(const Vec<T, Width>& v, Location where = Location::current()) {
  return v * rsqrt(dot(v, v), where);
}

}  // namespace cubist
