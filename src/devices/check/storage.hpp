#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>

#include "hal/queue.hpp"

namespace cubist::check {

/// The bytes of an allocation or a shared array, and which of them have been written.
class Storage : public hal::Memory {
 public:
  explicit Storage(std::size_t bytes);
  /// The user's memory, which counts as written.
  Storage(std::byte* data, std::size_t bytes);

  [[nodiscard]] std::byte* data() const { return host; }
  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] bool is_written(std::size_t offset, std::size_t bytes) const;
  void mark_written(std::size_t offset, std::size_t bytes);
  /// The bytes are written where those of the source are.
  void copy(const Storage& source, std::size_t from, std::size_t to, std::size_t bytes);
  /// Makes it as it was when new.
  void reset();

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };
  template <class T>
  using Zeroed = std::unique_ptr<T[], Free>;  // NOLINT(modernize-avoid-c-arrays)

  /// Pages that are never touched cost nothing.
  template <class T>
  static Zeroed<T> zeroed(std::size_t count);

  std::size_t size_;
  Zeroed<std::byte> data_;
  Zeroed<std::uint64_t> written_;  ///< A bit for each byte.
  bool is_all_written_ = false;
};

}  // namespace cubist::check
