#pragma once

/// @file
/// Transfers at the full speed of the bus, and reads that do not wait.

#include <cstddef>
#include <memory>
#include <span>

#include "cubist/export.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist {
namespace runtime {
class ReadingState;
}
namespace detail {

CUBIST_API std::shared_ptr<std::byte> pin(const Device& device, Type type, std::size_t count);

CUBIST_API std::shared_ptr<runtime::ReadingState> start_reading(const Stream& stream,
                                                                const AnyBuffer& buffer);
CUBIST_API bool is_done(runtime::ReadingState& reading);
CUBIST_API std::span<const std::byte> wait(runtime::ReadingState& reading);

}  // namespace detail

/// Pinned (page-locked) host memory, as from `cudaMallocHost`, which one device reads and writes
/// directly: `buffer.write(pinned)` and `buffer.read(pinned)`, or any part of it, need no staging
/// copy. It is reference-counted.
template <Storable T>
class Pinned {
 public:
  /// `count` uninitialised elements.
  Pinned(const Device& device, std::size_t count)
      : bytes_(detail::pin(device, detail::storage_type<T>(), detail::storage_count<T>(count))),
        size_(count) {}

  /// @{
  /// It is a contiguous range. Indices are not checked.
  [[nodiscard]] T* data() const { return reinterpret_cast<T*>(bytes_.get()); }
  [[nodiscard]] std::size_t size() const { return bytes_ != nullptr ? size_ : 0; }
  [[nodiscard]] T* begin() const { return data(); }
  [[nodiscard]] T* end() const { return data() + size(); }
  T& operator[](std::size_t index) const { return data()[index]; }
  /// @}

 private:
  std::shared_ptr<std::byte> bytes_;
  std::size_t size_;
};

/// An asynchronous copy to the host, like `cudaMemcpyAsync`. It is reference-counted, and may be
/// dropped at any time.
template <Storable T>
class Reading {
 public:
  /// Takes the elements as they are after the stream's earlier work, and does not wait.
  Reading(const Stream& stream, const Buffer<T>& buffer)
      : state_(detail::start_reading(stream, buffer)) {}

  // There is no empty state, so a move is a copy.
  Reading(const Reading&) = default;
  Reading& operator=(const Reading&) = default;
  ~Reading() = default;

  /// Whether `wait` would return at once.
  [[nodiscard]] bool is_done() const { return detail::is_done(*state_); }
  /// Waits, and gives the elements. They last as long as a handle does, so a temporary cannot be
  /// asked.
  [[nodiscard]] std::span<const T> wait() const& {
    const std::span<const std::byte> bytes = detail::wait(*state_);
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }
  void wait() const&& = delete;

 private:
  std::shared_ptr<runtime::ReadingState> state_;
};

}  // namespace cubist
