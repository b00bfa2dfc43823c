#pragma once

/// @file
/// Strided tensors as kernel parameters.

#include <array>
#include <concepts>
#include <cstdint>
#include <type_traits>

#include "cubist/detail/arguments.hpp"
#include "cubist/lang/view.hpp"
#include "cubist/runtime/any_tensor.hpp"

namespace cubist {
namespace detail {

/// The shape and strides of a `Tensor`, in vectors. As handles, copying them records nothing.
struct CUBIST_API TensorAxes {
  using lists_members = void;

  TensorAxes(const AnyTensor& tensor, int width);

  [[nodiscard]] Layout layout() const;
  [[nodiscard]] Index stride(int axis, Location where) const;

  template <class Self, class Visit>
  static void visit_members(Self& self, const Visit& visit) {
    const auto pass = [&](auto& handle) {
      auto number = Access::wrap<Index>(handle);
      visit(number);
      if constexpr (!std::is_const_v<Self>) handle = Access::handle(number);
    };
    visit(self.kind);
    visit(self.longest);
    for (std::size_t axis = 0; axis < self.kind->rank; ++axis) {
      pass(self.extents[axis]);
      if (!self.kind->is_constant(axis)) pass(self.strides[axis]);
    }
  }

  /// Strides of 0 and 1 are compiled in: they decide between broadcasts, vector loads and gathers.
  struct Kind {
    std::uint8_t rank;
    std::uint8_t zero_strides;  ///< A bit for each axis.
    std::uint8_t unit_strides;

    [[nodiscard]] bool is_constant(std::size_t axis) const {
      return ((unsigned{zero_strides} | unit_strides) & (1U << axis)) != 0;
    }
  };
  Comptime<Kind> kind;
  IndexedLength longest{};
  std::array<Handle, max_rank> extents;
  std::array<Handle, max_rank> strides;
};

/// The buffer of a slice that is a launch argument.
CUBIST_API const AnyBuffer& buffer_for_tensor(const AnyBuffer& buffer, const Handle& slice,
                                              Location where);

/// A `Location` that strides in braces, such as `{0, 1}`, cannot be taken for.
struct Caller {
  Caller(Location location) : where(location) {}
  Location where;
};

}  // namespace detail

/// A parameter: a buffer with a shape and strides, of at most 8 axes. `tensor[{i, j}]` is
/// bounds-checked on every axis. The rank, and which strides are 0 or 1, select the compiled
/// kernel; the other numbers do not.
///
/// The host counts in scalars and the kernel in elements of `T`, as for a buffer and its slice.
template <class T>
class Tensor {
 public:
  /// `{buffer, {rows, columns}}`, for any buffer that a `Slice<T>` takes. See `AnyTensor`.
  Tensor(const Slice<T>& data, const Dimensions& shape, detail::Caller caller = Location::current())
      : data_(data), axes_({buffer_of(data, caller.where), shape}, width()) {}
  Tensor(const Slice<T>& data, const Dimensions& shape, const Dimensions& strides,
         detail::Caller caller = Location::current())
      : data_(data), axes_({buffer_of(data, caller.where), shape, strides}, width()) {}

  /// From a host tensor, or for vectors from `tensor.vectorized(width)`. Throws if its element type
  /// does not suit `T`.
  Tensor(const AnyTensor& tensor, Location where = Location::current())
      : data_(whole_vectors(tensor), where), axes_(tensor, element_type().width) {}
  Tensor(const VectorizedTensor& vectors, Location where = Location::current())
    requires DeviceVector<detail::StoredValue<T>>
      : data_(vectors.tensor.buffer().vectorized(vectors.width), where),
        axes_(vectors.tensor, vectors.width) {}

  /// Adds `const`.
  template <std::same_as<std::remove_const_t<T>> Mutable>
    requires std::is_const_v<T>
  Tensor(const Tensor<Mutable>& other) : data_(other.data_), axes_(other.axes_) {}

  /// The memory, from the element whose coordinates are all 0.
  [[nodiscard]] const Slice<T>& data() const { return data_; }
  /// Its shape and strides, without the memory.
  [[nodiscard]] Layout layout() const { return axes_.layout(); }
  /// The same elements as a `View`, which has `permute`, `slice`, `tile` and the rest.
  [[nodiscard]] View<T> view() const { return *this; }

  /// The type of `T` as a host value, with what the launch chose filled in.
  [[nodiscard]] Type element_type() const { return data_.element_type(); }
  /// The number of axes, as a host value.
  [[nodiscard]] int rank() const { return axes_.kind->rank; }
  /// The extents of all axes, or of one.
  [[nodiscard]] Coordinates shape() const { return layout().shape(); }
  [[nodiscard]] Index shape(int axis, Location where = Location::current()) const {
    return layout().shape(axis, where);
  }
  /// The elements from one position along an axis to the next.
  [[nodiscard]] Index stride(int axis, Location where = Location::current()) const {
    return axes_.stride(axis, where);
  }
  /// The number of elements.
  [[nodiscard]] Index size() const { return layout().size(); }

  /// A reference to the element at `{i, j}`. Out of range on any axis, a read gives 0 and a write
  /// is dropped.
  decltype(auto) operator[](const detail::At& at) const { return view()[at]; }
  /// Whether a position is in range.
  [[nodiscard]] Bool contains(const detail::At& at) const { return layout().contains(at); }

 private:
  template <class>
  friend class Tensor;
  friend detail::Access;
  using lists_members = void;

  [[nodiscard]] int width() const {
    if constexpr (DeviceStruct<std::remove_const_t<T>>) {
      return 1;
    } else {
      return element_type().width;
    }
  }
  /// For structs, any buffer with as many elements.
  static AnyBuffer buffer_of(const Slice<T>& data, Location where) {
    if constexpr (DeviceStruct<std::remove_const_t<T>>) {
      return Tensor<const Number>::buffer_of(data.memory_, where)
          .subbuffer(0, data.range_.size.bits);
    } else {
      return detail::buffer_for_tensor(detail::Access::buffer(data), detail::Access::handle(data),
                                       where);
    }
  }
  /// Fails in terms of the shape, before the slice would in terms of the buffer.
  static AnyBuffer whole_vectors(const AnyTensor& tensor) {
    constexpr int width = detail::Traits<detail::StoredValue<T>>::width;
    return width > 1 ? tensor.vectorized(width).tensor.buffer() : tensor.buffer();
  }

  template <class Self, class Visit>
  static void visit_members(Self& self, const Visit& visit) {
    visit(self.data_);
    visit(self.axes_);
  }

  Slice<T> data_;
  detail::TensorAxes axes_;
};

}  // namespace cubist
