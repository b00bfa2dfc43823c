#pragma once

/// @file
/// Short vectors, for wide memory accesses and SIMD.

#include <bit>
#include <type_traits>

#include "cubist/detail/value.hpp"
#include "cubist/lang/scalar.hpp"

namespace cubist {

/// Several lanes of one scalar type, like `float4`: 1, 2, 4 and so on up to 64, or 3. Operators
/// work lane by lane, and scalars broadcast. Without a width, each value has the one chosen at
/// launch.
template <class T, int Width>
class Vec : public detail::Value<Vec<T, Width>> {
  static_assert(DeviceScalar<T>, "the lanes of a Vec are device scalars, as in Vec<F32, 4>");
  static_assert(Width == dynamic_width ||
                    (Width <= max_vector_width && std::has_single_bit(unsigned{Width})),
                "the width of a Vec is 1, 2, 3, 4, 8, 16, 32 or 64");
  using Base = detail::Value<Vec>;

 public:
  /// Zero in every lane.
  Vec()
    requires FixedType<Vec>
      : Base(detail::make(Base::static_type(), {{.element = type_of<T>.element}, {}})) {}

  /// A new variable with the same lanes.
  CUBIST_RECORDING Vec(const Vec& other, Location where = Location::current())
      : Base(detail::make(other.type(), detail::operand(other, where))) {}

  /// One value in every lane.
  template <detail::AssignableTo<Vec> U>
    requires(FixedType<Vec> || DeviceVector<U> || (DeviceScalar<U> && Width != dynamic_width))
  Vec(const U& value, Location where = Location::current())
      : Base(detail::make(detail::complete<Vec>(detail::operand(value, where).handle.type(), where),
                          Base::source(value, where))) {}

  /// One value in every lane. `type` supplies whichever of the element and the width are open.
  template <detail::AssignableTo<Vec> U>
    requires(!FixedType<Vec>)
  Vec(Type type, const U& value, Location where = Location::current())
      : Base(detail::make(detail::complete<Vec>(type, where), Base::source(value, where))) {}

  /// One value for each lane.
  template <detail::OperandOf<T>... Rest>
    requires(sizeof...(Rest) + 1 == Width && Width > 1)
  Vec(detail::In<T> first, const Rest&... rest)
      : Base(detail::make(detail::complete<Vec>(first.handle.type(), first.where), first)) {
    int lane = 0;
    (((*this)[{++lane, first.where}] = rest), ...);
  }

  /// Three lanes and a fourth.
  template <std::same_as<T> Lane>
    requires(Width == 4)
  Vec(const Vec<Lane, 3>& xyz, const detail::In<T>& w)
      : Vec({xyz.x(), w.where}, xyz.y(), xyz.z(), xyz.z()) {
    detail::assign(detail::Access::handle(lane_at({3, w.where})), w);
  }

  ~Vec() = default;

  // By value: an operator has no default arguments, but making its parameter notes the line.
  /// Assigns to every lane on the device. The type and the width stay as they are.
  CUBIST_RECORDING Vec& operator=(Vec other) & {
    this->set(detail::operand(other, {}));
    return *this;
  }
  template <detail::AssignableTo<Vec> U>
    requires(!FixedType<Vec>)
  Vec& operator=(const U& value) & {
    this->set(Base::source(value, {}));
    return *this;
  }

  /// The number of lanes, as a host value.
  [[nodiscard]] int width() const { return this->type().width; }

  /// A lane, by a host or a device index. Out of range it reads as 0 and ignores writes.
  T& operator[](detail::Subscript lane) { return lane_at(lane); }
  const T& operator[](detail::Subscript lane) const { return lane_at(lane); }

#define CUBIST_NAMED_LANE(name, lane)                                     \
  T& name(Location where = Location::current())                           \
    requires(Width > (lane))                                              \
  {                                                                       \
    return lane_at({lane, where});                                        \
  }                                                                       \
  [[nodiscard]] const T& name(Location where = Location::current()) const \
    requires(Width > (lane))                                              \
  {                                                                       \
    return lane_at({lane, where});                                        \
  }
  /// @{
  /// The first lanes by name.
  CUBIST_NAMED_LANE(x, 0)
  CUBIST_NAMED_LANE(y, 1)
  CUBIST_NAMED_LANE(z, 2)
  CUBIST_NAMED_LANE(w, 3)
  /// @}
#undef CUBIST_NAMED_LANE
  /// A copy of the first three of four lanes.
  [[nodiscard]] auto xyz(Location where = Location::current()) const
    requires(Width == 4)
  {
    const Vec lanes(*this, where);
    return Vec<T, Width - 1>(lanes.x(where), lanes.y(where), lanes.z(where));
  }

 private:
  friend detail::Access;
  Vec(detail::Access /*key*/, detail::Handle handle) : Base(handle) {}

  [[nodiscard]] T& lane_at(const detail::Subscript& lane) const {
    const detail::Handle place =
        detail::record(detail::Op::lane, this->type().lane(),
                       {detail::operand(*this, lane.where), lane}, 0, lane.where);
    return detail::Access::reference<T>(place, lane.where);
  }
};

namespace detail {

template <class T>
inline constexpr bool is_bool_vector = false;
template <int Width>
inline constexpr bool is_bool_vector<Vec<Bool, Width>> = true;

/// Combines the lanes in order. A scalar is its own result.
template <DeviceValue V>
LaneOf<V> fold_lanes(Op op, const V& value, Location where) {
  if constexpr (DeviceScalar<V>) {
    return {value, where};
  } else {
    const V lanes(value, where);
    Handle total = make(lanes.type().lane(), operand(lanes[{0, where}], where));
    for (int lane = 1; lane < lanes.width(); ++lane) {
      total = apply(op, {{total, where}, operand(lanes[{lane, where}], where)});
    }
    return Access::wrap<LaneOf<V>>(total);
  }
}

}  // namespace detail

/// @{
/// On vectors they work lane by lane, and both sides are always evaluated.
template <class A, class B>
  requires detail::is_bool_vector<detail::Common<A, B>> &&
           detail::Mixable<detail::Family::any, A, B>
auto operator&&(const A& a, const B& b) {
  return detail::lanewise<detail::Common<A, B>>(detail::Op::bit_and, {}, a, b);
}
template <class A, class B>
  requires detail::is_bool_vector<detail::Common<A, B>> &&
           detail::Mixable<detail::Family::any, A, B>
auto operator||(const A& a, const B& b) {
  return detail::lanewise<detail::Common<A, B>>(detail::Op::bit_or, {}, a, b);
}
/// @}

/// Whether any lane is true.
template <DeviceValue V>
  requires std::is_same_v<detail::LaneOf<V>, Bool>
Bool any(const V& lanes, Location where = Location::current()) {
  return detail::fold_lanes(detail::Op::bit_or, lanes, where);
}

/// Whether every lane is true.
template <DeviceValue V>
  requires std::is_same_v<detail::LaneOf<V>, Bool>
Bool all(const V& lanes, Location where = Location::current()) {
  return detail::fold_lanes(detail::Op::bit_and, lanes, where);
}

/// The sum of the lanes, from the first to the last.
template <detail::InFamily<detail::Family::number> V>
detail::LaneOf<V> lane_sum(const V& lanes, Location where = Location::current()) {
  return detail::fold_lanes(detail::Op::add, lanes, where);
}

/// The sum of the lanes' products.
template <class A, class B>
  requires detail::Mixable<detail::Family::number, A, B>
auto dot(const A& a, const B& b, Location where = Location::current()) {
  return lane_sum(detail::lanewise<detail::Common<A, B>>(detail::Op::mul, where, a, b), where);
}

}  // namespace cubist
