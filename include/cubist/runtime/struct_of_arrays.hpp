#pragma once

/// @file
/// Structs in device memory, with one array for each member.

#include <cstring>
#include <span>
#include <vector>

#include "cubist/detail/struct_layout.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist {

/// What a `Buffer<H>` holds, laid out as one array for each member of `H` (SoA). It binds the same
/// `Slice` or `Tensor`, and is faster for kernels that touch few of the members. Copies share the
/// memory.
template <HostStruct H>
  requires detail::PlainStruct<H>
class StructOfArrays {
 public:
  /// No elements, on no device.
  StructOfArrays() = default;
  /// `count` elements whose bytes are all 0.
  StructOfArrays(const Stream& stream, std::size_t count)
      : size_(count),
        buffer_(stream.zeros(detail::storage_type<H>(), detail::storage_count<H>(capacity()))) {}
  /// A copy of the elements.
  StructOfArrays(const Stream& stream, const std::vector<H>& elements)
      : size_(elements.size()),
        buffer_(stream.empty(detail::storage_type<H>(), detail::storage_count<H>(capacity()))) {
    stream.write_bytes(buffer_, transposed(elements));
  }

  /// The number of elements.
  [[nodiscard]] std::size_t size() const { return size_; }
  /// The memory of all the arrays, in the order of the members. Each is padded to a multiple of 16
  /// elements.
  [[nodiscard]] const AnyBuffer& buffer() const { return buffer_; }

  /// One member's array, in the same memory: `particles.member(&Particle::mass)`.
  template <Storable M>
  [[nodiscard]] Buffer<M> member(M H::* which) const {
    const H sample{};
    std::size_t start = 0;
    for_each_column(sample, [&](const auto& member, std::size_t column) {
      if (static_cast<const void*>(&member) == &(sample.*which)) start = column;
    });
    return buffer_.reinterpreted(type_of<std::uint8_t>)
        .subbuffer(start, size_ * sizeof(M))
        .reinterpreted(detail::storage_type<M>())
        .template as<M>();
  }

  /// Waits for earlier writes, then copies the elements to the host.
  [[nodiscard]] std::vector<H> read() const {
    std::vector<std::byte> bytes(buffer_.size_bytes());
    buffer_.read_bytes(bytes);
    std::vector<H> elements(size_);
    for (std::size_t k = 0; k < size_; ++k) {
      for_each_column(elements[k], [&](auto& member, std::size_t column) {
        std::memcpy(static_cast<void*>(&member), &bytes[column + (k * sizeof member)],
                    sizeof member);
      });
    }
    return elements;
  }
  /// Replaces all the elements with as many, after earlier launches.
  void write(const std::vector<H>& elements) const {
    if (elements.size() != size_) {
      detail::reject({}, "the struct of arrays has " + std::to_string(size_) +
                             " elements, but was given " + std::to_string(elements.size()));
    }
    buffer_.write_bytes(transposed(elements));
  }

 private:
  [[nodiscard]] std::size_t capacity() const {
    const std::size_t padded = size_ + ((0 - size_) % detail::column_granule);
    return padded < size_ ? size_ : padded;
  }

  /// Calls `visit(member, the first byte of its array)`.
  template <class Element, class Visit>
  void for_each_column(Element& element, const Visit& visit) const {
    std::size_t column = 0;
    detail::apply_members<detail::host_member_count<H>()>(element, [&](auto&... members) {
      (visit(members, std::exchange(column, column + (capacity() * sizeof members))), ...);
    });
  }

  [[nodiscard]] std::vector<std::byte> transposed(const std::vector<H>& elements) const {
    std::vector<std::byte> bytes(buffer_.size_bytes());
    for (std::size_t k = 0; k < size_; ++k) {
      for_each_column(elements[k], [&](const auto& member, std::size_t column) {
        std::memcpy(&bytes[column + (k * sizeof member)], &member, sizeof member);
      });
    }
    return bytes;
  }

  std::size_t size_ = 0;
  AnyBuffer buffer_;
};

}  // namespace cubist
