#include "cubist/runtime/buffer.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <string>

#include "cubist/compile.hpp"
#include "cubist/error.hpp"
#include "cubist/lang/slice.hpp"
#include "runtime/memory/allocation.hpp"

namespace cubist {
namespace {

bool is_width(int width) {
  return width <= max_vector_width && std::has_single_bit(static_cast<unsigned>(width));
}
bool are_whole_vectors(std::size_t size, int width) {
  return is_width(width) && (size & static_cast<std::size_t>(width - 1)) == 0;
}

/// Why `size` elements are not whole vectors of `width` lanes.
std::string vector_fault(std::size_t size, int width) {
  if (!is_width(width)) {
    return "a vector has 1, 2, 4, 8, 16, 32 or 64 lanes, not " + std::to_string(width);
  }
  return "a buffer of " + std::to_string(size) + " elements cannot be vectorized by " +
         std::to_string(width) + ": its size must be a multiple of the width";
}

}  // namespace

void runtime::require_size(const AnyBuffer& buffer, std::size_t bytes) {
  if (bytes == buffer.size_bytes()) return;
  const std::size_t each = buffer.element_type().bytes();
  throw Error(
      ErrorKind::invalid_argument,
      "the buffer has " + std::to_string(buffer.size()) + " elements, but was given " +
          (bytes % each == 0 ? std::to_string(bytes / each) : std::to_string(bytes) + " bytes") +
          ": use subbuffer to copy a part");
}

void runtime::require_storable(Type type) {
  if (type.element == Element::index) {
    throw Error(ErrorKind::invalid_argument,
                "a buffer cannot hold Index, whose size depends on the launch: use U32 or U64");
  }
  if (!is_width(type.width)) throw Error(ErrorKind::invalid_argument, vector_fault(0, type.width));
}

void runtime::Allocation::reject_placeholder() {
  throw Error(ErrorKind::invalid_argument,
              "a placeholder has no memory, and serves only as an argument of compile");
}

void runtime::Allocation::reclaim_and_release_streams() noexcept {
  const std::vector<Timeline*> streams = std::exchange(borrowed_streams, {});
  reclaim();
  for (Timeline* stream : streams) stream->release();
}

AnyBuffer placeholder(Type type, std::size_t count) {
  runtime::require_storable(type);
  if (count > std::numeric_limits<std::int64_t>::max() / type.bytes()) {
    throw Error(ErrorKind::invalid_argument, "a placeholder of " + std::to_string(count) +
                                                 " elements of " + type.name() +
                                                 " has 2^63 bytes or more");
  }
  // Its memory only tells it from others.
  return detail::BufferAccess::over(
      new runtime::LoneAllocation(nullptr, std::make_unique<hal::Memory>(), 0), type, count);
}

AnyBuffer detail::BufferAccess::over(runtime::Allocation* allocation, Type type, std::size_t count,
                                     std::size_t offset_bytes) {
  AnyBuffer buffer;
  buffer.offset_bytes_ = offset_bytes;
  buffer.allocation_ = allocation;
  buffer.size_ = count * static_cast<std::size_t>(type.width);
  buffer.element_ = buffer_element(type.element);
  return buffer;
}

AnyBuffer::AnyBuffer() noexcept = default;
AnyBuffer::AnyBuffer(const AnyBuffer& other) noexcept
    : allocation_(other.allocation_),
      offset_bytes_(other.offset_bytes_),
      size_(other.size_),
      element_(other.element_) {
  if (allocation_ != nullptr) allocation_->retain();
}
AnyBuffer::AnyBuffer(AnyBuffer&& other) noexcept { *this = std::move(other); }
AnyBuffer& AnyBuffer::operator=(const AnyBuffer& other) noexcept {
  return *this = AnyBuffer(other);
}
AnyBuffer::~AnyBuffer() {
  if (allocation_ != nullptr) allocation_->release();
}

// What is moved from must not keep a size without memory.
AnyBuffer& AnyBuffer::operator=(AnyBuffer&& other) noexcept {
  runtime::Allocation* old = std::exchange(allocation_, std::exchange(other.allocation_, nullptr));
  offset_bytes_ = std::exchange(other.offset_bytes_, 0);
  size_ = std::exchange(other.size_, 0);
  element_ = other.element_;
  if (old != nullptr) old->release();
  return *this;
}

std::size_t AnyBuffer::size_bytes() const { return size_ * element_type().bytes(); }

bool AnyBuffer::overlaps(const AnyBuffer& other) const {
  return runtime::overlap(detail::BufferAccess::place(*this), size_bytes(),
                          detail::BufferAccess::place(other), other.size_bytes());
}

AnyBuffer AnyBuffer::reinterpreted(Type type) const {
  runtime::require_storable(type);
  const std::size_t each = type.lane().bytes();
  if (offset_bytes_ % each != 0 || size_bytes() % each != 0) {
    throw Error(ErrorKind::invalid_argument,
                "a buffer of " + std::to_string(size_bytes()) + " bytes at an offset of " +
                    std::to_string(offset_bytes_) + " cannot be reinterpreted as " + type.name() +
                    ": both must be multiples of " + std::to_string(each));
  }
  AnyBuffer other = *this;
  other.size_ = size_bytes() / each;
  other.element_ = detail::buffer_element(type.element);
  return other;
}

AnyBuffer AnyBuffer::subbuffer(std::size_t offset, std::size_t count) const {
  if (offset > size_ || count > size_ - offset) {
    throw Error(ErrorKind::invalid_argument,
                "a subbuffer of " + std::to_string(count) + " elements from " +
                    std::to_string(offset) + " does not fit a buffer of " + std::to_string(size_));
  }
  AnyBuffer part = *this;
  part.offset_bytes_ += offset * element_type().bytes();
  part.size_ = count;
  return part;
}

Vectorized<void> AnyBuffer::vectorized(int width) const {
  if (!are_whole_vectors(size_, width))
    throw Error(ErrorKind::invalid_argument, vector_fault(size_, width));
  return {*this, width};
}

void AnyBuffer::require_element(Type type, std::size_t in_each) const {
  if (size_ % in_each != 0) {
    throw Error(ErrorKind::invalid_argument, "a buffer of " + std::to_string(size_) +
                                                 " elements does not make whole structs of " +
                                                 std::to_string(in_each));
  }
  if (type.element == element_) return;
  throw Error(ErrorKind::invalid_argument,
              "the buffer holds " + element_type().name() + ", not " + type.name());
}

detail::Handle detail::bind_slice(SliceShape shape, const AnyBuffer& buffer, int width,
                                  Location where) {
  const Type held = buffer.element_type();
  const bool is_fixed = shape.family == Family::any;
  const bool is_unset = BufferAccess::allocation(buffer) == nullptr;
  const Element element =
      is_fixed || (is_unset && !belongs(held, shape.family)) ? shape.element : held.element;
  require({element}, shape.family, where);
  if (!is_unset && buffer_element(element) != held.element) {
    reject(where,
           "the buffer holds " + held.name() + ", but the slice needs " + Type{element}.name());
  }
  if (width == 0) width = shape.width == dynamic_width ? 1 : shape.width;
  if (shape.width != dynamic_width && width != shape.width) {
    reject(where, "the buffer is vectorized by " + std::to_string(width) +
                      ", but the slice needs vectors of width " + std::to_string(shape.width));
  }
  if (!are_whole_vectors(buffer.size(), width)) reject(where, vector_fault(buffer.size(), width));
  return {0, element, static_cast<std::uint8_t>(width), Origin::constant};
}

}  // namespace cubist
