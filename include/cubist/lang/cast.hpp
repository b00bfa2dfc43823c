#pragma once

/// @file
/// Conversions and selection. Device types do not convert implicitly.

#include <type_traits>
#include <vector>

#include "cubist/detail/aggregate.hpp"
#include "cubist/lang/scalar.hpp"
#include "cubist/lang/vec.hpp"

namespace cubist {
namespace detail {

template <class T>
concept Castable = DeviceValue<T> || HostNumber<T>;

/// An operand in which a host number keeps the host's type.
template <Castable T>
Operand typed_operand(const T& value, Location where) {
  if constexpr (DeviceValue<T>) {
    return operand(value, where);
  } else if constexpr (HostElement<HostType<T>>) {
    return {make(type_of<HostType<T>>, operand(value, where)), where};
  } else {
    return {make({Element::f64}, operand(value, where)), where};
  }
}

/// A scalar `To` takes the shape of a vector `From`.
template <class To, class From>
struct CastResult {
  using type = To;
};
template <DeviceScalar To, DeviceVector From>
struct CastResult<To, From> {
  using type = WithLane<From, To>;
};

template <class Result>
Result cast_to(Element element, const Operand& value) {
  if constexpr (!Traits<Result>::fixed) require({element}, Traits<Result>::family, value.where);
  Handle result = convert(Op::cast, value.handle.type().with_element(element), value);
  if constexpr (DeviceVector<Result> && Traits<Result>::width != dynamic_width) {
    result = make({element, Traits<Result>::width}, {result, value.where, value.broadcasts});
  }
  return Access::wrap<Result>(result);
}

template <class Result>
Result bit_cast_to(Element element, const Operand& value) {
  Type type{element, Traits<Result>::width};
  if constexpr (Traits<Result>::width == dynamic_width) {
    const auto lanes = static_cast<int>(value.handle.type().bytes() / type.lane().bytes());
    type.width = lanes > 0 ? lanes : 1;
  }
  return Access::wrap<Result>(convert(Op::bit_cast, type, value));
}

/// The lanes of `value` as the type of `model`.
template <DeviceValue V, DeviceValue From>
V converted_like(const V& model, Op op, const From& value, Location where) {
  return Access::wrap<V>(convert(op, model.type(), operand(value, where)));
}

}  // namespace detail

/// Converts the value, lane by lane: `cast<F32>(v)` of a vector is a vector. A float result rounds
/// to nearest even. A float becomes an integer by truncating and saturating, and NaN gives 0. A
/// cast to `Float`, `Int` or `Number` keeps the element that the value has.
template <DeviceValue To, detail::Castable From>
auto cast(const From& value, Location where = Location::current()) {
  const detail::Operand source = detail::typed_operand(value, where);
  return detail::cast_to<typename detail::CastResult<To, From>::type>(
      detail::Traits<To>::fixed ? detail::Traits<To>::element : source.handle.element, source);
}

/// Converts to the element of a type chosen at launch. The value keeps its width.
template <DeviceValue To = Number, detail::Castable From>
  requires(!detail::Traits<To>::fixed)
auto cast(Type type, const From& value, Location where = Location::current()) {
  return detail::cast_to<typename detail::CastResult<To, From>::type>(
      type.element, detail::typed_operand(value, where));
}

/// The same bits as another type of the same size, like `__float_as_int`, with lane 0 in the low
/// bits. A `Vec` without a width gets as many lanes as the bits fill.
template <DeviceValue To, detail::Castable From>
  requires detail::Traits<To>::fixed
To bit_cast(const From& value, Location where = Location::current()) {
  return detail::bit_cast_to<To>(detail::Traits<To>::element, detail::typed_operand(value, where));
}

/// The same bits as lanes of the element of a type chosen at launch.
template <DeviceValue From>
auto bit_cast(Type type, const From& value, Location where = Location::current()) {
  using Result = std::conditional_t<DeviceVector<From>, Vec<Number>, Number>;
  return detail::bit_cast_to<Result>(type.element, detail::operand(value, where));
}

/// `condition ? yes : no` with both sides evaluated; lane by lane if the condition is a vector.
/// Two host numbers give their common host type.
template <class Condition, detail::Castable Yes, detail::Castable No>
  requires(detail::Mixable<detail::Family::any, Yes, No> ||
           (DeviceValue<Condition> && detail::HostNumber<Yes> && detail::HostNumber<No>))
auto select(const Condition& condition, const Yes& yes, const No& no,
            Location where = Location::current()) {
  if constexpr (!DeviceValue<Yes> && !DeviceValue<No>) {
    using Lane = Scalar<std::common_type_t<detail::HostType<Yes>, detail::HostType<No>>>;
    return select(condition, Lane(yes, where), no, where);
  } else {
    using Arm = detail::Common<Yes, No>;
    static_assert(detail::OperandOf<Condition, Bool> || detail::is_bool_vector<Condition>,
                  "the condition of select is a Bool or a Vec<Bool>");
    return detail::Access::wrap<typename detail::CastResult<Arm, Condition>::type>(
        detail::select(detail::operand(condition, where), detail::In<Arm>(yes, where),
                       detail::In<Arm>(no, where)));
  }
}

/// The same for two structs, member by member.
template <DeviceStruct T>
T select(const detail::In<Bool>& condition, const T& yes, const T& no) {
  const Location where = condition.where;
  const detail::Operand chooses{detail::make({Element::boolean}, condition), where};
  std::vector<detail::Operand> firsts;
  detail::for_each_leaf(
      yes, [&](const auto& value) { firsts.push_back(detail::operand(value, where)); });
  auto first = firsts.begin();
  return detail::map_leaves(no, [&](const auto& value) {
    return detail::select(chooses, *first++, detail::operand(value, where));
  });
}

}  // namespace cubist
