#pragma once

/// @file
/// Device memory. Buffers come from `Device` and `Stream`.

#include <cstddef>
#include <iterator>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "cubist/export.hpp"
#include "cubist/host_struct.hpp"
#include "cubist/type.hpp"

namespace cubist {
namespace runtime {
class Allocation;
}
namespace detail {

struct BufferAccess;

template <class Range>
using RangeElement =
    std::remove_cvref_t<std::iter_value_t<decltype(std::begin(std::declval<Range&>()))>>;

/// Calls `use` with the elements of `range` as one span, copying only if they are not one already.
///
/// Spans are made from pointers, as the constructor for ranges names two inline variables of
/// libstdc++, which would keep a plug-in from being unloaded.
template <class T, class Range, class Use>
decltype(auto) with_span(Range& range, const Use& use) {
  if constexpr (std::is_constructible_v<std::span<const T>, Range&> &&
                requires { std::data(range) + std::size(range); }) {
    return use(std::span<const T>(std::data(range), std::size(range)));
  } else {
    // std::vector<bool> has no array inside.
    std::vector<std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>> copy;
    for (auto&& element : range) copy.push_back(element);
    return use(std::span(std::as_const(copy).data(), copy.size()));
  }
}

/// The `count` elements that `fill` puts into a span of bytes.
template <class T, class Fill>
std::vector<T> filled_vector(std::size_t count, const Fill& fill) {
  std::vector<std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>> elements(count);
  fill(std::as_writable_bytes(std::span(elements.data(), count)));
  if constexpr (std::is_same_v<T, bool>) {
    return {elements.begin(), elements.end()};
  } else {
    return elements;
  }
}

}  // namespace detail

class Device;
template <Storable T>
class Buffer;
template <class T>
struct Vectorized;

/// A buffer whose element type is known only at run time. Copies of it share the memory, which
/// lives until the last of them is gone and the device has finished with it. A call that cannot
/// take its argument throws `ErrorKind::invalid_argument`.
class CUBIST_API AnyBuffer {
 public:
  /// No elements, on no device.
  AnyBuffer() noexcept;
  // Out of line: every slice in a kernel holds one, and inlining these slows users' builds.
  AnyBuffer(const AnyBuffer& other) noexcept;
  AnyBuffer(AnyBuffer&& other) noexcept;
  AnyBuffer& operator=(const AnyBuffer& other) noexcept;
  AnyBuffer& operator=(AnyBuffer&& other) noexcept;
  ~AnyBuffer();

  /// Always a scalar type.
  [[nodiscard]] Type element_type() const { return {element_}; }
  /// @{
  /// The length, in elements and in bytes.
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t size_bytes() const;
  /// @}
  /// Where the memory is. Throws for a buffer on no device.
  [[nodiscard]] Device device() const;
  /// Its distance from the start of its allocation, which is aligned for the widest access.
  [[nodiscard]] std::size_t offset_bytes() const { return offset_bytes_; }
  /// Whether the two have a byte in common.
  [[nodiscard]] bool overlaps(const AnyBuffer& other) const;

  /// The same bytes as elements of another type. Throws unless they make whole, aligned ones.
  [[nodiscard]] AnyBuffer reinterpreted(Type type) const;
  /// `count` elements from `offset`, in the same memory. Throws if they are not all there.
  [[nodiscard]] AnyBuffer subbuffer(std::size_t offset, std::size_t count) const;
  /// The argument for a `Slice` of vectors. Throws unless `width` divides the size.
  [[nodiscard]] Vectorized<void> vectorized(int width) const;

  /// The typed handle. Throws unless the elements are of type `T`, or make whole structs of it.
  template <Storable T>
  [[nodiscard]] Buffer<T> as() const {
    require_element(detail::storage_type<T>(), detail::storage_count<T>(1));
    return Buffer<T>(*this);
  }

  /// Waits for earlier writes, then copies to the host. `bytes` must have the buffer's size.
  void read_bytes(std::span<std::byte> bytes) const;
  /// Copies from the host, after earlier launches. `bytes` must have the buffer's size.
  void write_bytes(std::span<const std::byte> bytes) const;

 private:
  friend detail::BufferAccess;
  void require_element(Type type, std::size_t in_each) const;

  runtime::Allocation* allocation_ = nullptr;  ///< Reference-counted.
  std::size_t offset_bytes_ = 0;
  std::size_t size_ = 0;
  Element element_ = Element::u8;
};

/// A buffer seen as vectors, from `Buffer::vectorized`: the argument for a `Slice<Vec<T>>`.
template <class T>
struct Vectorized {
  AnyBuffer buffer;  ///< Still counted in scalars.
  int width = 1;     ///< The lanes of each vector.
};

/// A reference-counted handle to elements in a device's memory: the argument for a `Slice`.
/// Dropping the last handle frees them in stream order, as `cudaFreeAsync` does.
template <Storable T>
class Buffer {
 public:
  /// No elements, on no device.
  Buffer() = default;

  /// @{
  /// The length, in elements and in bytes.
  [[nodiscard]] std::size_t size() const { return any_.size() / detail::storage_count<T>(1); }
  [[nodiscard]] std::size_t size_bytes() const { return size() * sizeof(T); }
  /// @}
  /// `type_of<T>`. For a struct, the type that all its members have, or else an unsigned integer.
  [[nodiscard]] Type element_type() const { return detail::storage_type<T>(); }

  /// `count` elements from `offset`, in the same memory. Throws if they are not all there.
  [[nodiscard]] Buffer subbuffer(std::size_t offset, std::size_t count) const {
    return Buffer(
        any_.subbuffer(detail::storage_count<T>(offset), detail::storage_count<T>(count)));
  }
  /// The argument for a `Slice` of vectors, such as `float4`. Throws unless `width` divides the
  /// size.
  [[nodiscard]] Vectorized<T> vectorized(int width) const
    requires HostElement<T>
  {
    return {any_.vectorized(width).buffer, width};
  }

  /// Waits for earlier writes, on any stream, then copies the elements to the host.
  [[nodiscard]] std::vector<T> read() const {
    return detail::filled_vector<T>(size(), [&](auto bytes) { any_.read_bytes(bytes); });
  }
  /// The same, into memory of the buffer's size.
  void read(std::span<T> elements) const { any_.read_bytes(std::as_writable_bytes(elements)); }

  /// Replaces all the elements with a range of as many, after earlier launches. The range may be
  /// reused at once.
  template <class Range = std::initializer_list<T>>
    requires std::is_same_v<detail::RangeElement<Range>, T>
  void write(Range&& elements) const {
    detail::with_span<T>(elements, [&](auto span) { any_.write_bytes(std::as_bytes(span)); });
  }

  /// The same memory without its static type.
  operator const AnyBuffer&() const { return any_; }

 private:
  friend AnyBuffer;
  explicit Buffer(AnyBuffer any) : any_(std::move(any)) {}

  AnyBuffer any_;
};

}  // namespace cubist
