#pragma once

/// @file
/// Visits the members of plain structs and standard containers, so that none needs registration.

#include <array>
#include <cstddef>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include "cubist/detail/members.hpp"
#include "cubist/detail/operand.hpp"

namespace cubist::detail {

template <class T, template <class...> class Template>
inline constexpr bool is_a = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool is_a<Template<Arguments...>, Template> = true;

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t N>
inline constexpr bool is_std_array<std::array<T, N>> = true;

/// A container that owns its elements.
template <class T>
concept Container = is_std_array<T> || requires(T container) {
  typename T::allocator_type;
  container.begin();
};

/// One of Cubist's own classes that lists its members through `visit_members`.
template <class T>
concept ListsMembers = requires { Access::lists_members<T>(); };

template <class T>
concept Composite = ListsMembers<T> || Container<T> || IsSequence<T> || is_a<T, std::optional> ||
                    is_a<T, std::variant> || is_a<T, std::tuple> || is_a<T, std::pair> ||
                    std::is_empty_v<T> || (std::is_aggregate_v<T> && std::is_class_v<T>);

/// Calls `visit` on each direct member, and `shape` on a length, a presence or an alternative.
template <class Object, class Visit, class Shape>
void visit_composite(Object& object, const Visit& visit, const Shape& shape) {
  using T = std::remove_const_t<Object>;
  if constexpr (ListsMembers<T>) {
    Access::visit_members(object, visit);
  } else if constexpr (Container<T>) {
    shape(object.size());
    for (auto&& item : object) visit(item);
  } else if constexpr (IsSequence<T>) {
    for (std::size_t k = 0; k < Sequence<T>::count; ++k) visit(Sequence<T>::at(object, k));
  } else if constexpr (is_a<T, std::optional>) {
    shape(object.has_value());
    if (object) visit(*object);
  } else if constexpr (is_a<T, std::variant>) {
    shape(object.index());
    std::visit(visit, object);
  } else if constexpr (is_a<T, std::tuple> || is_a<T, std::pair>) {
    std::apply([&](auto&... members) { (visit(members), ...); }, object);
  } else if constexpr (!std::is_empty_v<T>) {
    apply_members<member_count<T>()>(object, [&](auto&... members) { (visit(members), ...); });
  }
}

/// Calls `visitor.leaf` on everything in `object` that is not composite, at any depth.
template <class Object, class Visitor>
void walk(Object& object, Visitor& visitor) {
  if constexpr (Composite<std::remove_const_t<Object>>) {
    visit_composite(
        object, [&](auto& member) -> void { walk(member, visitor); },
        [&](std::size_t shape) { visitor.shape(shape); });
  } else {
    visitor.leaf(object);
  }
}

template <class Leaf>
struct EachLeaf {
  const Leaf& visit;

  void shape(std::size_t /*shape*/) {}
  void leaf(auto& value) { visit(value); }
};

template <class Object, class Leaf>
void for_each_leaf(Object& object, const Leaf& visit) {
  EachLeaf<Leaf> visitor{visit};
  walk(object, visitor);
}

/// A copy of a value or a struct, with each device value replaced by `handle_of(value)`.
template <class T, class Map>
T map_leaves(const T& object, const Map& handle_of) {
  T result = object;
  for_each_leaf(result, [&]<class V>(V& value) {
    static_assert(DeviceValue<V>, "this takes a struct only if all its members are device values");
    Access::handle(value) = handle_of(value);
  });
  return result;
}

}  // namespace cubist::detail

namespace cubist {

/// A plain struct, a `std::array`, a `Vec` of three lanes or a `Complex`. Its members must be
/// device values, or further such types.
template <class T>
concept DeviceStruct = detail::PlainStruct<T> || (detail::IsSequence<T> && std::is_class_v<T>);

/// What `select` and the shuffles take.
template <class T>
concept DeviceData = DeviceValue<T> || DeviceStruct<T>;

}  // namespace cubist
