#pragma once

/// @file
/// The concepts that describe device types, and the rules for which values may meet in an
/// operation.

#include <bit>
#include <concepts>
#include <cstdint>
#include <new>
#include <type_traits>

#include "cubist/detail/recording.hpp"
#include "cubist/host_element.hpp"

namespace cubist {

/// The width of a `Vec` whose width is chosen at launch.
inline constexpr int dynamic_width = 0;

template <class Host>
class Scalar;
template <class T, int Width = dynamic_width>
class Vec;
template <class T>
class Comptime;

namespace detail {

/// Stands for the host type of a scalar that has none.
template <Element E>
struct DeviceOnly {};
/// The same for `Index`. A compiler prints this name in its error for `int i = absolute_pos()`, and
/// for a host array's subscript, neither of which a library can word.
// NOLINTNEXTLINE(readability-identifier-naming): a message
struct not_an_int_declare_an_Index_and_subscript_slices {};
using IndexHost = not_an_int_declare_an_Index_and_subscript_slices;
/// Stands for the host type of a scalar whose element is chosen at launch.
template <Family F>
struct AnyOf {};

/// `element` is the type itself if it is fixed, and otherwise one of its family.
template <class Host>
struct LaneTraits {
  static constexpr bool fixed = true;
  static constexpr Element element = host_element<Host>();
  static constexpr Family family = Family::any;
};
template <Element E>
struct LaneTraits<DeviceOnly<E>> {
  static constexpr bool fixed = true;
  static constexpr Element element = E;
  static constexpr Family family = Family::any;
};
template <>
struct LaneTraits<IndexHost> : LaneTraits<DeviceOnly<Element::index>> {};
template <Family F>
struct LaneTraits<AnyOf<F>> {
  static constexpr bool fixed = false;
  static constexpr Element element = F == Family::integer ? Element::i32 : Element::f32;
  static constexpr Family family = F;
};

template <class V>
struct Traits {
  static constexpr bool is_device = false;
};
template <class Host>
struct Traits<Scalar<Host>> : LaneTraits<Host> {
  static constexpr bool is_device = true;
  static constexpr bool is_vector = false;
  static constexpr int width = 1;
  using Lane = Scalar<Host>;
  template <class Other>
  using WithLane = Other;
};
// A `Vec` of three lanes is a struct of scalars.
template <class T, int Width>
  requires(Width != 3)
struct Traits<Vec<T, Width>> : Traits<T> {
  static constexpr bool is_vector = true;
  static constexpr int width = Width;
  template <class Other>
  using WithLane = Vec<Other, Width>;
};

template <class V>
using LaneOf = typename Traits<V>::Lane;
/// The shape of `V` with lanes of another type.
template <class V, class Lane>
using WithLane = typename Traits<V>::template WithLane<Lane>;

}  // namespace detail

/// A `Scalar` or a `Vec`.
template <class V>
concept DeviceValue = detail::Traits<V>::is_device;
/// A `Scalar`, such as `F32`, `Index` or `Float`.
template <class V>
concept DeviceScalar = DeviceValue<V> && !detail::Traits<V>::is_vector;
/// A `Vec`, even of one lane.
template <class V>
concept DeviceVector = DeviceValue<V> && detail::Traits<V>::is_vector;
/// A device type with nothing left to be chosen at launch.
template <class V>
concept FixedType =
    DeviceValue<V> && detail::Traits<V>::fixed && detail::Traits<V>::width != dynamic_width;

namespace detail {

template <class T>
struct Unwrapped {
  using type = T;
};
template <class T>
struct Unwrapped<Comptime<T>> {
  using type = T;
};
template <class T>
  requires std::is_enum_v<T> && std::is_convertible_v<T, int>
struct Unwrapped<T> {
  using type = std::underlying_type_t<T>;
};
template <class T>
using HostType = typename Unwrapped<T>::type;

template <class T>
concept HostNumber = std::is_arithmetic_v<HostType<T>> || is_small_float<HostType<T>>;

template <class V>
inline constexpr bool is_any_number = Traits<V>::family == Family::number;
/// Whether `V` is of the family, or may turn out to be at launch.
template <class V, Family F>
concept InFamily = DeviceValue<V> && (is_any_number<V> || belongs({Traits<V>::element}, F));

template <class From, class To>
concept LaneConverts = std::same_as<From, To> ||
                       (Traits<From>::fixed && Traits<From>::element == Element::u32 &&
                        Traits<To>::element == Element::index) ||
                       (is_any_number<From> && !Traits<To>::fixed);

template <class From, class To>
concept ShapeConverts =
    DeviceScalar<From> || (DeviceVector<To> && Traits<From>::width == Traits<To>::width);

template <class From, class To>
concept NumberFor = HostNumber<From> && std::is_same_v<HostType<From>, bool> ==
                                            (Traits<To>::element == Element::boolean);

/// `Float` and `Int` may be stored in a `Number`. As operands the conversion goes the other way.
template <class From, class To>
concept WidensToNumber =
    DeviceValue<From> && is_any_number<To> && !Traits<From>::fixed && ShapeConverts<From, To>;

/// Whether `From` may be an operand of an operation on `To`.
template <class From, class To>
concept OperandOf =
    NumberFor<From, To> ||
    (DeviceValue<From> && ShapeConverts<From, To> && LaneConverts<LaneOf<From>, LaneOf<To>>) ||
    (DeviceScalar<From> && DeviceVector<To> && WidensToNumber<From, To>);

template <class From, class To>
concept AssignableTo = OperandOf<From, To> || WidensToNumber<From, To>;

/// The type of a `V`, with what it leaves open taken from `given`.
template <class V>
Type complete(Type given, Location where) {
  Type type{Traits<V>::element, Traits<V>::width};
  if constexpr (!Traits<V>::fixed) {
    require(given, Traits<V>::family, where);
    type.element = given.element;
  }
  if constexpr (Traits<V>::width == dynamic_width) type.width = given.width;
  return type;
}

/// Reaches inside the language's classes.
struct Access {
  template <class V>
  static auto& handle(V& value) {
    return value.handle_;
  }
  template <class V>
  static const Handle& intact(const V& value, Location where) {
    return value.intact(where);
  }
  template <class S>
  static auto& buffer(const S& slice) {
    return slice.buffer_;
  }
  template <class S>
  static auto& range(const S& slice) {
    return slice.range_;
  }
  template <class T>
  static typename T::lists_members lists_members();
  template <class Object, class Visit>
  static void visit_members(Object& object, const Visit& visit) {
    std::remove_const_t<Object>::visit_members(object, visit);
  }
  template <class V>
  static V wrap(Handle handle) {
    return V(Access{}, handle);
  }
  template <class S>
  static S declare(Op op, const Operand& count) {
    return S(Access{}, op, count);
  }
  /// A real reference to a memory element or a lane, so that `auto` copies and `auto&` aliases.
  template <class V>
  static V& reference(Handle place, Location where) {
    return *new (reference_storage(place, where)) V(Access{}, place);
  }
};

template <HostNumber T>
Handle number(const T& wrapped) {
  using Host = HostType<T>;
  const Host value = wrapped;
  if constexpr (std::is_same_v<Host, bool>) {
    return {value ? 1U : 0U, Element::boolean, 1, Origin::number};
  } else if constexpr (std::is_integral_v<Host>) {
    using Wide = std::conditional_t<std::is_signed_v<Host>, std::int64_t, std::uint64_t>;
    return {static_cast<std::uint64_t>(Wide{value}), host_element<Wide>(), 1, Origin::number};
  } else if constexpr (is_small_float<Host>) {
    return number(decode_float(Host::format, value.bits()));
  } else if constexpr (std::is_same_v<Host, double>) {
    return {std::bit_cast<std::uint64_t>(value), Element::f64, 1, Origin::number};
  } else {
    return {encode_host_number(Element::f64, value), Element::f64, 1, Origin::number};
  }
}

template <class T>
Operand operand(const T& value, Location where) {
  if constexpr (DeviceValue<T>) {
    return {Access::intact(value, where), where, DeviceScalar<T>};
  } else {
    using Host = HostType<T>;
    return {number(value),
            where,
            true,
            {.has_64_bits = std::is_integral_v<Host> && sizeof(Host) == 8,
             .is_long_long =
                 std::is_same_v<Host, long long> || std::is_same_v<Host, unsigned long long>}};
  }
}

/// An operand of an operation on `V`. Operators cannot have default arguments, but the conversion
/// to this type can, and so captures the user's line.
template <class V>
struct In : Operand {
  template <OperandOf<V> T>
  CUBIST_RECORDING In(const T& value, Location location = Location::current())
      : Operand(operand(value, location)) {
    static_assert(
        !HostNumber<T> || std::is_integral_v<HostType<T>> || InFamily<V, Family::floating>,
        "a fraction cannot meet an integer type: cast the device value to a float first");
  }
};

/// Of all integers only a literal 0 converts to a pointer, and that beats its conversion to `In`.
/// So the tracer can refuse `i - 1 >= 0` on an unsigned type, and accept a bound that happens to be
/// 0.
struct LiteralZero;

inline Operand literal_zero(Location where) {
  return {number(0), where, true, {.is_literal = true}};
}

template <class V>
concept Unsigned = InFamily<V, Family::integer> && Traits<V>::fixed &&
                   !Type{Traits<V>::element}.is_signed_integer();
template <class V, class T>
concept UnsignedAndHost = Unsigned<V> && std::integral<T>;

template <class T>
concept IntegerOperand = (DeviceScalar<T> && InFamily<T, Family::integer>) ||
                         (std::is_integral_v<HostType<T>> && !std::is_same_v<HostType<T>, bool>);

/// A subscript: any integer, of the device or the host.
struct Subscript : Operand {
  template <IntegerOperand T>
  CUBIST_RECORDING Subscript(const T& value, Location location = Location::current())
      : Operand(operand(value, location)) {
    if constexpr (DeviceValue<T>) {
      if constexpr (is_any_number<T>) require(handle.type(), Family::integer, where);
    } else if (handle.bits > INT32_MAX) {
      handle.origin = Origin::constant;  // it need not fit an Index: out of range is defined
    }
  }
};

template <class First, class... Rest>
struct Widest {
  using type = First;
};
template <class First, class Second, class... Rest>
struct Widest<First, Second, Rest...>
    : Widest<std::conditional_t<!DeviceValue<Second>, First, Second>, Rest...> {};
template <DeviceValue First, OperandOf<First> Second, class... Rest>
struct Widest<First, Second, Rest...> : Widest<First, Rest...> {};

/// The device type of an operation on these operands.
template <class... Operands>
using Common = typename Widest<Operands...>::type;

template <Family F, class... Operands>
concept Mixable =
    InFamily<Common<Operands...>, F> && (OperandOf<Operands, Common<Operands...>> && ...);

template <class Result, class... Operands>
CUBIST_RECORDING Result lanewise(Op op, Location where, const Operands&... operands) {
  return Access::wrap<Result>(apply(op, {In<Common<Operands...>>(operands, where)...}));
}

template <class...>
inline constexpr bool never = false;

}  // namespace detail
}  // namespace cubist
