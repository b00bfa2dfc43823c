#pragma once

// Matches a device struct with the host's, at compile time, and finds where each of its values
// lies.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <tuple>

#include "cubist/detail/aggregate.hpp"
#include "cubist/host_struct.hpp"
#include "cubist/lang/slice.hpp"

namespace cubist::detail {

/// A device value or an atomic.
template <class T>
concept Leaf = DeviceValue<StoredValue<T>>;

template <class T>
using DeviceMembers = MemberTypes<T, member_count<T>()>;

template <class T>
consteval std::size_t leaf_count() {
  if constexpr (Leaf<T>) {
    static_assert(FixedType<StoredValue<T>>,
                  "the members of a struct in memory need fixed types: F32, not Float");
    return 1;
  } else if constexpr (IsSequence<T>) {
    return Sequence<T>::count * leaf_count<typename Sequence<T>::Part>();
  } else if constexpr (PlainStruct<T>) {
    return []<class... Members>(TypeList<Members...>) {
      return (leaf_count<Members>() + ...);
    }(DeviceMembers<T>{});
  } else {
    static_assert(
        never<T>,
        "a Slice holds device values, and structs and std::arrays of them: write a twin of "
        "the host's struct, with F32 for float");
    return 1;
  }
}

/// An object whose values have no meaning yet.
template <class T>
T blank() {
  if constexpr (is_a<T, Atomic>) {
    return Access::wrap<T>(
        {.element = type_of<StoredValue<T>>.element, .width = type_of<StoredValue<T>>.width});
  } else if constexpr (is_std_array<T>) {
    return []<std::size_t... K>(std::index_sequence<K...>) {
      return T{(void(K), blank<typename T::value_type>())...};
    }(std::make_index_sequence<std::tuple_size_v<T>>{});
  } else if constexpr (PlainStruct<T>) {
    return []<class... Members>(TypeList<Members...>) {
      return T{blank<Members>()...};
    }(DeviceMembers<T>{});
  } else {
    return T();
  }
}

/// Storage for a `T` that is never made, and only gives its members' addresses.
template <class T>
union Unmade {
  constexpr Unmade() : nothing() {}
  Unmade(const Unmade&) = delete;
  Unmade& operator=(const Unmade&) = delete;
  constexpr ~Unmade() {}  // NOLINT(modernize-use-equals-default): that may be deleted

  char nothing;
  T value;
};
template <class T>
CUBIST_LOCAL inline constexpr Unmade<T> any_of_type{};

template <class T>
struct Member {
  const T* address;
};
template <std::size_t K>
struct TakeMember {
  template <class... Members>
  constexpr auto operator()(const Members&... members) const {
    return Member<std::tuple_element_t<K, std::tuple<Members...>>>{
        std::get<K>(std::tuple{__builtin_addressof(members)...})};
  }
};
/// As a template argument, a compiler prints it with the member's name.
template <class T, std::size_t Count, std::size_t K>
consteval auto member_at() {
  return apply_members<Count>(any_of_type<T>.value, TakeMember<K>{});
}

template <auto Address>
consteval auto spelt_with() {
  return static_cast<const char*>(__PRETTY_FUNCTION__);
}
consteval std::string_view last_name_in(std::string_view text) {
  constexpr std::string_view letters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  text = text.substr(0, text.find_last_of(letters) + 1);
  return text.substr(text.find_last_not_of(letters) + 1);
}
template <class T, std::size_t Count>
consteval auto member_names() {
  return []<std::size_t... K>(std::index_sequence<K...>) consteval {
    return std::array{last_name_in(spelt_with<member_at<T, Count, K>()>())...};
  }(std::make_index_sequence<Count>{});
}

// These are never defined, so that the compiler's error has their names and their arguments.
template <auto HostMember, class DeviceType>
struct this_host_member_does_not_match;
template <auto Member>
struct this_member_is_missing_from_the_other_struct;
template <auto HostMember>
struct this_member_has_another_place_in_the_device_struct;
template <class HostType, class DeviceType>
struct this_host_type_does_not_match;

template <class T>
concept HostComposite = IsSequence<T> || (PlainStruct<T> && !HostElement<T>);

/// The types of the members, or of the parts of a sequence that is matched with a struct.
template <class T, bool IsHost>
consteval auto parts_of() {
  if constexpr (IsSequence<T>) {
    return []<std::size_t... K>(std::index_sequence<K...>) {
      return TypeList<std::conditional_t<K == K, typename Sequence<T>::Part, void>...>{};
    }(std::make_index_sequence<Sequence<T>::count>{});
  } else if constexpr (IsHost) {
    return HostMembers<T>{};
  } else {
    return DeviceMembers<T>{};
  }
}

/// Whether the numbers agree, one by one.
template <class Device, class Host>
consteval bool matches() {
  if constexpr (Leaf<Device>) {
    using V = StoredValue<Device>;
    using Sole = typename SoleElement<Host>::type;
    if constexpr (std::is_void_v<Sole>) {
      return false;
    } else {
      return StorageFor<Sole, V> && sizeof(Host) == Traits<V>::width * sizeof(Sole);
    }
  } else if constexpr (!HostComposite<Host>) {
    return false;
  } else if constexpr (IsSequence<Device> && IsSequence<Host>) {
    return Sequence<Device>::count == Sequence<Host>::count &&
           matches<typename Sequence<Device>::Part, typename Sequence<Host>::Part>();
  } else {
    return []<class... D, class... H>(TypeList<D...>, TypeList<H...>) {
      if constexpr (sizeof...(D) == sizeof...(H)) {
        return (matches<D, H>() && ...);
      } else {
        return false;
      }
    }(parts_of<Device, false>(), parts_of<Host, true>());
  }
}

/// The first of `names` that `others` has at another place, or if `or_lacks` at none.
consteval std::size_t first_astray(const auto& names, const auto& others, bool or_lacks) {
  for (std::size_t k = 0; k < names.size(); ++k) {
    std::size_t place = 0;
    while (place < others.size() && others[place] != names[k]) ++place;
    if (or_lacks ? place == others.size() : place != others.size() && place != k) return k;
  }
  return names.size();
}

template <class Device, class Host>
consteval void require_match();

template <class Host, std::size_t Count, std::size_t K, class Wanted, class Given>
consteval void require_member() {
  if constexpr (matches<Wanted, Given>() || (PlainStruct<Wanted> && PlainStruct<Given>)) {
    require_match<Wanted, Given>();
  } else {
    this_host_member_does_not_match<member_at<Host, Count, K>(), Wanted>{};
  }
}
template <class Host, class... D, class... H, std::size_t... K>
consteval void require_each_member(TypeList<D...> /*device*/, TypeList<H...> /*host*/,
                                   std::index_sequence<K...> /*places*/) {
  (require_member<Host, sizeof...(K), K, D, H>(), ...);
}

template <class Device, class Host, class... D, class... H>
consteval void require_matching_members(TypeList<D...> /*device*/, TypeList<H...> /*host*/) {
  constexpr auto device_names = member_names<Device, sizeof...(D)>();
  constexpr auto host_names = member_names<Host, sizeof...(H)>();
  if constexpr (sizeof...(D) > sizeof...(H)) {
    this_member_is_missing_from_the_other_struct<
        member_at<Device, sizeof...(D), first_astray(device_names, host_names, true)>()>{};
  } else if constexpr (sizeof...(D) < sizeof...(H)) {
    this_member_is_missing_from_the_other_struct<
        member_at<Host, sizeof...(H), first_astray(host_names, device_names, true)>()>{};
  } else if constexpr (constexpr std::size_t moved = first_astray(host_names, device_names, false);
                       moved < sizeof...(H)) {
    this_member_has_another_place_in_the_device_struct<member_at<Host, sizeof...(H), moved>()>{};
  } else {
    require_each_member<Host>(TypeList<D...>{}, TypeList<H...>{}, std::index_sequence_for<H...>{});
  }
}

/// Does not compile unless they match. Two structs may name their members differently, but a name
/// that both use must have the same place.
template <class Device, class Host>
consteval void require_match() {
  if constexpr (PlainStruct<Device> && PlainStruct<Host> && !HostElement<Host>) {
    require_matching_members<Device, Host>(DeviceMembers<Device>{}, HostMembers<Host>{});
  } else if constexpr (!matches<Device, Host>()) {
    this_host_type_does_not_match<Host, Device>{};
  } else if constexpr (IsSequence<Device> && IsSequence<Host>) {
    require_match<typename Sequence<Device>::Part, typename Sequence<Host>::Part>();
  }
}

/// Where one value of the struct at position `i` lies: at the byte
/// `column * capacity + i * stride + offset`. Only a struct of arrays has columns.
struct MemberPlace {
  std::uint32_t column = 0;
  std::uint32_t stride = 0;
  std::uint32_t offset = 0;
};

/// A struct of arrays has room for a multiple of this many elements, so each array is aligned.
inline constexpr std::size_t column_granule = 16;

/// Calls `visit(std::type_identity<DevicePart>, host_part)` for each pair of parts.
template <class Device, class Host, class Visit>
void zip_parts(const Host& host, const Visit& visit) {
  if constexpr (IsSequence<Device> && IsSequence<Host>) {
    for (std::size_t k = 0; k < Sequence<Host>::count; ++k)
      visit(std::type_identity<typename Sequence<Device>::Part>{}, Sequence<Host>::at(host, k));
  } else {
    [&]<class... Parts>(TypeList<Parts...>) {
      if constexpr (IsSequence<Host>) {
        std::size_t k = 0;
        (visit(std::type_identity<Parts>{}, Sequence<Host>::at(host, k++)), ...);
      } else {
        apply_members<sizeof...(Parts)>(host, [&](const auto&... members) {
          (visit(std::type_identity<Parts>{}, members), ...);
        });
      }
    }(parts_of<Device, false>());
  }
}

/// Appends the places of the values in `host`, which is a part of the element at `start`.
template <class Device, class Host>
void place_leaves(const Host& host, const void* start, MemberPlace array, MemberPlace*& next) {
  if constexpr (Leaf<Device>) {
    array.offset = static_cast<std::uint32_t>(reinterpret_cast<const char*>(&host) -
                                              static_cast<const char*>(start));
    *next++ = array;
  } else {
    zip_parts<Device>(host, [&](auto part, const auto& member) {
      place_leaves<typename decltype(part)::type>(member, start, array, next);
    });
  }
}

template <class Device, class Host>
auto places_in(bool has_columns) {
  require_match<Device, Host>();
  std::array<MemberPlace, leaf_count<Device>()> places;
  MemberPlace* next = places.data();
  const Unmade<Host> sample;
  if (!has_columns) {
    place_leaves<Device>(sample.value, &sample.value, {.stride = sizeof(Host)}, next);
    return places;
  }
  std::uint32_t column = 0;
  zip_parts<Device>(sample.value, [&](auto part, const auto& member) {
    place_leaves<typename decltype(part)::type>(member, &member, {column, sizeof member}, next);
    column += sizeof member;
  });
  return places;
}

}  // namespace cubist::detail
