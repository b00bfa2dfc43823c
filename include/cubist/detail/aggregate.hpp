#pragma once

// Visits the members of plain structs and standard containers, so that none needs registration.

#include <array>
#include <cstddef>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include "cubist/detail/operand.hpp"

namespace cubist::detail {

inline constexpr std::size_t max_members = 32;

struct AnyMember {
  template <class T>
  operator T() const&& {
    __builtin_unreachable();  // never called, but `std::optional` of a local type needs a body
  }
};

template <class T, std::size_t... I>
consteval bool takes_initialisers(std::index_sequence<I...> /*count*/) {
  return requires { T{(void(I), AnyMember{})...}; };
}

/// The most initialisers that `T` takes. It may refuse fewer, if members have no default.
template <class T, std::size_t Count = 1, bool FewerFit = false>
consteval std::size_t member_count() {
  if constexpr (Count > max_members + 1) {
    return Count;
  } else if constexpr (takes_initialisers<T>(std::make_index_sequence<Count>{})) {
    return member_count<T, Count + 1, true>();
  } else if constexpr (FewerFit) {
    return Count - 1;
  } else {
    return member_count<T, Count + 1, false>();
  }
}

template <class T, class Visit>
void visit_struct(T& object, const Visit& visit) {
  constexpr std::size_t count = member_count<std::remove_const_t<T>>();
  static_assert(count <= max_members, "a struct may have at most 32 members: nest some of them");
  const auto each = [&](auto&... members) { (visit(members), ...); };
#define CUBIST_MEMBERS(n, ...)    \
  if constexpr (count == (n)) {   \
    auto& [__VA_ARGS__] = object; \
    each(__VA_ARGS__);            \
  }
#define CUBIST_FOUR_COUNTS(n, a, b, c, d, ...)                \
  CUBIST_MEMBERS((n) + 1, a __VA_OPT__(, ) __VA_ARGS__)       \
  CUBIST_MEMBERS((n) + 2, a, b __VA_OPT__(, ) __VA_ARGS__)    \
  CUBIST_MEMBERS((n) + 3, a, b, c __VA_OPT__(, ) __VA_ARGS__) \
  CUBIST_MEMBERS((n) + 4, a, b, c, d __VA_OPT__(, ) __VA_ARGS__)
#define CUBIST_FOUR(p) p##0, p##1, p##2, p##3
#define CUBIST_GROUP(n, ...) CUBIST_FOUR_COUNTS(n, m0, m1, m2, m3, __VA_ARGS__)
  // clang-format off
  CUBIST_GROUP(0, )
  CUBIST_GROUP(4, CUBIST_FOUR(a))
  CUBIST_GROUP(8, CUBIST_FOUR(a), CUBIST_FOUR(b))
  CUBIST_GROUP(12, CUBIST_FOUR(a), CUBIST_FOUR(b), CUBIST_FOUR(c))
  CUBIST_GROUP(16, CUBIST_FOUR(a), CUBIST_FOUR(b), CUBIST_FOUR(c), CUBIST_FOUR(d))
  CUBIST_GROUP(20, CUBIST_FOUR(a), CUBIST_FOUR(b), CUBIST_FOUR(c), CUBIST_FOUR(d), CUBIST_FOUR(e))
  CUBIST_GROUP(24, CUBIST_FOUR(a), CUBIST_FOUR(b), CUBIST_FOUR(c), CUBIST_FOUR(d), CUBIST_FOUR(e),
               CUBIST_FOUR(f))
  CUBIST_GROUP(28, CUBIST_FOUR(a), CUBIST_FOUR(b), CUBIST_FOUR(c), CUBIST_FOUR(d), CUBIST_FOUR(e),
               CUBIST_FOUR(f), CUBIST_FOUR(g))
  // clang-format on
#undef CUBIST_GROUP
#undef CUBIST_FOUR
#undef CUBIST_FOUR_COUNTS
#undef CUBIST_MEMBERS
}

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
concept Composite = ListsMembers<T> || Container<T> || is_a<T, std::optional> ||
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
  } else if constexpr (is_a<T, std::optional>) {
    shape(object.has_value());
    if (object) visit(*object);
  } else if constexpr (is_a<T, std::variant>) {
    shape(object.index());
    std::visit(visit, object);
  } else if constexpr (is_a<T, std::tuple> || is_a<T, std::pair>) {
    std::apply([&](auto&... members) { (visit(members), ...); }, object);
  } else if constexpr (!std::is_empty_v<T>) {
    visit_struct(object, visit);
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

}  // namespace cubist::detail
