#pragma once

// What a kernel function can reach besides its arguments, read from its machine code.

#include <cstdint>
#include <span>
#include <vector>

namespace cubist::trace {

/// Reads memory that is not ours, which may be padding, or be written by another thread.
template <class T>
__attribute__((no_sanitize("address", "thread", "undefined"))) T peek(std::uintptr_t address) {
  using Unaligned __attribute__((aligned(1), may_alias)) = T;
  return *reinterpret_cast<const Unaligned*>(address);
}

/// The functions that some entry points may call, and the static storage that they refer to.
///
/// It errs towards finding too much, which costs only time: whatever it finds is watched, and a
/// kernel is refused only when it really records differently.
class HostCode {
 public:
  /// Writable static storage, from an address that the code names to where its object may end.
  struct Static {
    std::uintptr_t address;
    std::uintptr_t end;
    bool may_be_wide;  ///< It may be read as eight bytes or more.
  };

  /// The last entry is the kernel, and the others are its functors.
  explicit HostCode(std::span<const void* const> entries) : entries_(entries) {}

  /// Whether all the entries are Cubist's own, which its tests hold to the rules.
  [[nodiscard]] bool is_cubists() const;
  [[nodiscard]] bool is_cubists_kernel() const { return HostCode(entries_.last(1)).is_cubists(); }

  void survey();
  /// Whether it was seen to use no static or thread-local storage and no function with state.
  [[nodiscard]] bool is_closed() const { return is_closed_; }
  /// By rising address.
  [[nodiscard]] std::span<const Static> statics() const { return statics_; }

 private:
  std::span<const void* const> entries_;
  bool is_closed_ = false;
  std::vector<Static> statics_;
};

}  // namespace cubist::trace
