#pragma once

#include <cstdint>

namespace cubist::runtime {

/// A stream as memory sees it: work that reaches rising positions, like a timeline semaphore.
class Timeline {
 public:
  virtual ~Timeline() = default;

  /// A position after all the work so far, the user's own included.
  virtual std::uint64_t mark() = 0;
  /// Whether the work up to a position is known to be over. It does not wait.
  [[nodiscard]] virtual bool has_finished(std::uint64_t position) const = 0;
  /// Waits, if need be, for the work up to a position of memory that has no handles left.
  virtual void finish(std::uint64_t position) const = 0;
  /// In a capture that the owner of a borrowed stream began, as `torch.cuda.graph` does.
  [[nodiscard]] virtual bool is_captured_by_owner() const = 0;
  /// Drops one handle to the stream.
  virtual void release() noexcept = 0;
};

}  // namespace cubist::runtime
