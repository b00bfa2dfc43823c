#pragma once

// Running the user's code without its effects: to warm up, or to try a candidate on scratch copies.
// The runtime passes every buffer that a thread allocates or uses through the functions at the end.

#include <cstddef>
#include <deque>
#include <unordered_set>
#include <utility>
#include <vector>

#include "cubist/runtime/stream.hpp"

namespace cubist::runtime {

/// What one thread does differently while it calls `run`. Rehearsals nest.
class Rehearsal {
 public:
  enum class Kind {
    warm_up,  ///< Launches compile and do not run. Earlier buffers are not written.
    trial,    ///< Earlier buffers that are written are replaced by scratch copies.
  };
  /// Ends a trial's run that needs a copy which has not been made. Copying at that moment would be
  /// too late for the arguments of the same launch that came before.
  struct NeedsCopy {};

  explicit Rehearsal(Kind kind) : kind_(kind) {}

  /// This thread's innermost; null if there is none.
  static Rehearsal* current() { return innermost; }

  /// Even during a `Pause`.
  static bool is_within_warm_up() { return warm_ups > 0; }

  template <class Function>
  void run(const Function& function) {
    outer_ = std::exchange(innermost, this);
    has_written_ = false;
    if (kind_ == Kind::warm_up) ++warm_ups;
    const struct Leave {
      Rehearsal& rehearsal;
      ~Leave() {
        innermost = rehearsal.outer_;
        if (rehearsal.kind_ == Kind::warm_up) --warm_ups;
        rehearsal.views_.clear();
      }
    } leave{*this};
    function();
  }

  /// Asks for a scratch copy, which the next `refill` makes.
  void want_copy_of(const AnyBuffer& buffer) { wanted_.push_back(buffer); }
  [[nodiscard]] bool wants_copies() const { return !wanted_.empty(); }
  /// Whether a trial's latest run wrote any scratch copy.
  [[nodiscard]] bool has_written() const { return has_written_; }
  /// Makes each scratch copy equal to its original.
  void refill(const Stream& stream);
  /// The part of a scratch copy that stands for a buffer which has one.
  [[nodiscard]] AnyBuffer copy_of(const AnyBuffer& buffer) const;

  void note_allocation(const AnyBuffer& buffer);
  const AnyBuffer& redirect(const AnyBuffer& buffer, bool is_written);
  void redirect(AnyBuffer&& temporary, bool is_written) = delete;
  [[nodiscard]] Kind kind() const { return kind_; }
  /// Whether the buffer was allocated during a run.
  [[nodiscard]] bool owns(const AnyBuffer& buffer) const;

  /// While it lives there is no rehearsal, for the runtime's own work on redirected buffers.
  class Pause {
   public:
    Pause() : paused_(std::exchange(innermost, nullptr)) {}
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() { innermost = paused_; }

   private:
    Rehearsal* paused_;
  };

 private:
  /// Both as bytes. No two originals overlap.
  struct Copy {
    AnyBuffer original;
    AnyBuffer scratch;
  };

  static inline thread_local Rehearsal* innermost = nullptr;
  static inline thread_local int warm_ups = 0;

  Kind kind_;
  bool has_written_ = false;
  Rehearsal* outer_ = nullptr;
  std::unordered_set<const Allocation*> allocations_;
  std::vector<Copy> copies_;
  std::vector<AnyBuffer> wanted_;
  std::deque<AnyBuffer> views_;  ///< What `redirect` has given in this run.
};

inline void note_allocation(const AnyBuffer& buffer) {
  if (Rehearsal* rehearsal = Rehearsal::current()) rehearsal->note_allocation(buffer);
}

/// The buffer to use in place of the one that the user gave.
inline const AnyBuffer& redirect(const AnyBuffer& buffer, bool is_written) {
  Rehearsal* rehearsal = Rehearsal::current();
  return rehearsal == nullptr ? buffer : rehearsal->redirect(buffer, is_written);
}
void redirect(AnyBuffer&& temporary, bool is_written) = delete;

/// No trial starts during a warm-up, so only the innermost rehearsal can be one.
inline bool is_warming_up() {
  const Rehearsal* rehearsal = Rehearsal::current();
  return rehearsal != nullptr && rehearsal->kind() == Rehearsal::Kind::warm_up;
}

/// Whether a copy, a clearing or a write from the host into this buffer is to be left out.
inline bool skips_write_to(const AnyBuffer& buffer) {
  return is_warming_up() && !Rehearsal::current()->owns(buffer);
}

}  // namespace cubist::runtime
