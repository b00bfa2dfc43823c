#pragma once

// Finds the members of plain structs and the parts of fixed sequences, so that none needs
// registration.

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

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

/// The same for a struct of the host's, which may hold C arrays. Each takes one pair of braces.
template <class T>
consteval std::size_t host_member_count() {
  std::size_t count = 0;
#define CUBIST_TRY(...) count += requires { T{__VA_ARGS__}; } ? 1 : 0;
#define CUBIST_TRY_4(...)           \
  CUBIST_TRY(__VA_ARGS__{})         \
  CUBIST_TRY(__VA_ARGS__{}, {})     \
  CUBIST_TRY(__VA_ARGS__{}, {}, {}) \
  CUBIST_TRY(__VA_ARGS__{}, {}, {}, {})
#define CUBIST_TRY_8(...) CUBIST_TRY_4(__VA_ARGS__) CUBIST_TRY_4(__VA_ARGS__{}, {}, {}, {}, )
#define CUBIST_TRY_16(...) \
  CUBIST_TRY_8(__VA_ARGS__) CUBIST_TRY_8(__VA_ARGS__{}, {}, {}, {}, {}, {}, {}, {}, )
  CUBIST_TRY_16()
  CUBIST_TRY_16({}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, {}, )
#undef CUBIST_TRY_16
#undef CUBIST_TRY_8
#undef CUBIST_TRY_4
#undef CUBIST_TRY
  return count;
}

/// Gives `each(members...)`.
template <std::size_t Count, class T, class Each>
constexpr decltype(auto) apply_members(T& object, const Each& each) {
  static_assert(Count <= max_members, "a struct may have at most 32 members: nest some of them");
#define CUBIST_MEMBERS(n, ...)    \
  if constexpr (Count == (n)) {   \
    auto& [__VA_ARGS__] = object; \
    return each(__VA_ARGS__);     \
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

template <class... Types>
struct TypeList {};

struct ListTypes {
  template <class... Members>
  constexpr auto operator()(Members&... /*members*/) const {
    return TypeList<Members...>{};
  }
};

template <class T, std::size_t Count>
using MemberTypes = decltype(apply_members<Count>(std::declval<T&>(), ListTypes{}));

/// A fixed number of parts of one type: `Part`, `count`, and `at(object, k)`.
template <class T>
struct Sequence {};

template <class T, std::size_t Count>
struct SubscriptedSequence {
  using Part = T;
  static constexpr std::size_t count = Count;
  static auto& at(auto& object, std::size_t k) { return object[k]; }
};
template <class T, std::size_t Count>
struct Sequence<std::array<T, Count>> : SubscriptedSequence<T, Count> {};
template <class T, std::size_t Count>
struct Sequence<T[Count]> : SubscriptedSequence<T, Count> {};  // NOLINT(*-c-arrays)

/// `std::complex`, whose header is slow to compile. The standard lays it out as an array.
template <template <class> class Complex, class T>
  requires(std::is_floating_point_v<T> && sizeof(Complex<T>) == 2 * sizeof(T) &&
           requires(Complex<T> z) { z.imag(z.real()); })
struct Sequence<Complex<T>> {
  using Part = T;
  static constexpr std::size_t count = 2;
  static const T& at(const Complex<T>& z, std::size_t k) {
    return reinterpret_cast<const T*>(&z)[k];
  }
};

template <class T>
concept IsSequence = requires { typename Sequence<T>::Part; };

template <class T>
concept PlainStruct =
    std::is_aggregate_v<T> && std::is_class_v<T> && !std::is_empty_v<T> && !IsSequence<T>;

}  // namespace cubist::detail
