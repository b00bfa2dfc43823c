#pragma once

/// @file
/// Slices of structs.

#include <new>
#include <span>
#include <vector>

#include "cubist/detail/struct_layout.hpp"
#include "cubist/lang/comptime.hpp"
#include "cubist/runtime/struct_of_arrays.hpp"

namespace cubist {
namespace detail {

/// The part of a slice of structs that does not depend on their type. Handles, so that a copy
/// records nothing.
struct CUBIST_API StructRange {
  /// An element's position in the whole, and the coordinates and extents that guard it.
  struct Position {
    Handle index;
    std::vector<Operand> bounds;
  };

  /// `outer_bounds` are a view's.
  [[nodiscard]] Position locate(const Operand& index, std::span<const Operand> outer_bounds) const;
  [[nodiscard]] Handle in_buffer(Handle buffer, Type type, MemberPlace place, const Position& at,
                                 Location where) const;
  [[nodiscard]] static Handle in_array(Handle array, const Position& at, Location where);
  [[nodiscard]] StructRange part(const Subscript& offset, const Subscript& count) const;

  Handle first{0, Element::index};
  Handle size{0, Element::index};
  Handle whole_size{0, Element::index};
  /// In shared or local memory, an array for each value. A buffer has none.
  std::vector<Handle> arrays{};
};

}  // namespace detail

/// A slice of structs, whose members are device values, `Atomic`s, `std::array`s and further
/// structs. `p[i]` is a reference, so `p[i].x += 1` touches only that member.
///
/// It binds a buffer of the host's struct with the matching members, in the host's layout. A
/// mismatch does not compile, and the error names the member.
template <class T>
  requires DeviceStruct<std::remove_const_t<T>>
class Slice<T> {
  using P = std::remove_const_t<T>;
  using Places = std::array<detail::MemberPlace, detail::leaf_count<P>()>;

 public:
  /// @{
  /// The launch argument, in either layout.
  template <HostStruct H>
  Slice(const Buffer<H>& buffer, Location where = Location::current())
      : Slice(buffer, buffer.size(), detail::places_in<P, H>(false), where) {}
  template <class H>
  Slice(const StructOfArrays<H>& arrays, Location where = Location::current())
      : Slice(arrays.buffer(), arrays.size(), detail::places_in<P, H>(true), where) {}
  /// @}
  /// A slice of three-lane vectors or of complex numbers also takes their numbers in a row.
  template <HostElement Part>
    requires detail::IsSequence<P>
  Slice(const Buffer<Part>& numbers, Location where = Location::current())
      : Slice(static_cast<const AnyBuffer&>(numbers)
                  .template as<std::array<Part, detail::Sequence<P>::count>>(),
              where) {}

  /// Adds `const`.
  template <std::same_as<P> Mutable>
    requires std::is_const_v<T>
  Slice(const Slice<Mutable>& other)
      : memory_(other.memory_), places_(other.places_), range_(other.range_) {}

  /// The number of structs.
  [[nodiscard]] Index size(Location where = Location::current()) const {
    return {detail::Access::wrap<Index>(range_.size), where};
  }

  /// A reference to the struct at an index of any integer type. Each member is read when an
  /// operator uses it, so `auto` copies and `auto&` aliases.
  CUBIST_RECORDING T& operator[](const detail::Subscript& index) const { return at(index, {}); }

  /// `count` structs from `offset`, or as many of them as there are.
  [[nodiscard]] Slice subslice(detail::Subscript offset, detail::Subscript count) const {
    Slice part = *this;
    part.range_ = range_.part(offset, count);
    return part;
  }

  /// @{
  /// For a device loop over all the elements: `for (Particle& p : particles)`.
  [[nodiscard]] auto begin(Location where = Location::current()) const {
    return detail::ElementTrips<Slice>(*this, where);
  }
  [[nodiscard]] detail::LoopEnd end() const { return {}; }
  /// @}

 private:
  template <class>
  friend class Slice;
  template <class>
  friend class View;
  template <class>
  friend class Tensor;
  friend detail::Access;
  using lists_members = void;
  using Memory = Slice<std::conditional_t<std::is_const_v<T>, const Number, Number>>;

  Slice(const AnyBuffer& buffer, std::uint64_t count, const Places& places, Location where)
      : memory_(buffer, where),
        places_(places),
        range_{.size = {count, Element::index}, .whole_size = {count, Element::index}} {}

  /// In new shared or local arrays.
  Slice(detail::Access /*key*/, detail::Op op, const detail::Operand& count)
      : memory_(detail::Access::wrap<Memory>({})), places_(Places{}) {
    const P model = detail::blank<P>();
    detail::for_each_leaf(model, [&]<class V>(const V&) {
      range_.arrays.push_back(detail::allocate(op, type_of<detail::StoredValue<V>>, count));
    });
    range_.size = detail::make({Element::index}, count);
  }

  CUBIST_RECORDING T& at(const detail::Operand& index,
                         std::span<const detail::Operand> outer_bounds) const {
    const auto position = range_.locate(index, outer_bounds);
    struct Reference {
      detail::Handle key;
      P value;
    };
    auto* reference =
        new (detail::reference_storage(position.index, index.where, sizeof(Reference)))
            Reference{position.index, detail::blank<P>()};
    std::size_t k = 0;
    detail::for_each_leaf(reference->value, [&]<class V>(V& value) {
      static_assert(DeviceValue<V> || !std::is_const_v<T>,
                    "a struct with an Atomic needs a Slice without const");
      detail::Access::handle(value) =
          range_.arrays.empty()
              ? range_.in_buffer(detail::Access::handle(memory_), type_of<detail::StoredValue<V>>,
                                 (*places_)[k], position, index.where)
              : detail::StructRange::in_array(range_.arrays[k], position, index.where);
      ++k;
    });
    return reference->value;
  }

  template <class Self, class Visit>
  static void visit_members(Self& self, const Visit& visit) {
    visit(self.memory_);
    visit(self.places_);
    auto size = detail::Access::wrap<Index>(self.range_.size);
    visit(size);
    if constexpr (!std::is_const_v<Self>)
      self.range_.size = self.range_.whole_size = detail::Access::handle(size);
  }

  Memory memory_;
  Comptime<Places> places_;
  detail::StructRange range_;
};

}  // namespace cubist
