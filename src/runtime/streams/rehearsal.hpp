#pragma once

// Running the user's code without its effects: to warm up, or to try a candidate on scratch copies.
// The runtime passes every buffer that a thread allocates or uses through the functions at the end.

#include <functional>
#include <unordered_set>
#include <utility>
#include <vector>

#include "cubist/runtime/stream.hpp"
#include "runtime/memory/allocation.hpp"

namespace cubist::runtime {

/// What launches leave undone in a warm-up that does not compile.
struct Postponed {
  bool only_looks = false;  ///< Whether they do not even record their kernels.
  bool misses_any = false;  ///< Whether some kernel was neither in memory nor compiling.
  std::vector<std::function<void()>> compiles{};
};

/// What one thread does differently while it calls `run`. Rehearsals nest.
class Rehearsal {
 public:
  enum class Kind {
    warm_up,  ///< Launches compile and do not run. Earlier buffers are not written.
    trial,    ///< Earlier buffers that are written are replaced by scratch copies.
  };

  explicit Rehearsal(Kind kind) : kind_(kind) {}
  virtual ~Rehearsal() = default;

  /// This thread's innermost; null if there is none.
  static Rehearsal* current() { return innermost; }

  /// Even during a `Pause`.
  static bool is_within_warm_up() { return warm_ups > 0; }

  template <class Function>
  void run(const Function& function) {
    outer_ = std::exchange(innermost, this);
    if (kind_ == Kind::warm_up) ++warm_ups;
    const struct Leave {
      Rehearsal& rehearsal;
      ~Leave() {
        innermost = rehearsal.outer_;
        if (rehearsal.kind_ == Kind::warm_up) --warm_ups;
      }
    } leave{*this};
    function();
  }

  [[nodiscard]] Kind kind() const { return kind_; }

  virtual void note_allocation(const AnyBuffer& buffer) {
    allocations_.insert(detail::BufferAccess::allocation(buffer));
    if (outer_ != nullptr) outer_->note_allocation(buffer);
  }
  /// Whether the buffer was allocated during a run.
  [[nodiscard]] bool owns(const AnyBuffer& buffer) const {
    return allocations_.contains(detail::BufferAccess::allocation(buffer));
  }
  /// The buffer to use in place of one that is not empty. It is valid until the run ends.
  virtual const AnyBuffer& substitute(const AnyBuffer& buffer, bool is_written) = 0;

  /// Whether the buffers that it reads are made up: floats are random, and other numbers 0.
  [[nodiscard]] virtual bool has_decoys() const { return false; }

  /// Where a launch that does not run leaves its compiling; null if it must do that itself.
  virtual Postponed* postponed() { return nullptr; }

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

 protected:
  [[nodiscard]] Rehearsal* outer() const { return outer_; }

 private:
  static inline thread_local Rehearsal* innermost = nullptr;
  static inline thread_local int warm_ups = 0;

  Kind kind_;
  Rehearsal* outer_ = nullptr;
  std::unordered_set<const Allocation*> allocations_;
};

inline void note_allocation(const AnyBuffer& buffer) {
  if (Rehearsal* rehearsal = Rehearsal::current()) rehearsal->note_allocation(buffer);
}

/// The buffer to use in place of the one that the user gave.
inline const AnyBuffer& redirect(const AnyBuffer& buffer, bool is_written) {
  Rehearsal* rehearsal = Rehearsal::current();
  return rehearsal == nullptr || buffer.size() == 0 ? buffer
                                                    : rehearsal->substitute(buffer, is_written);
}
void redirect(AnyBuffer&& temporary, bool is_written) = delete;

/// A trial starts only while a warm-up is paused, so only the innermost rehearsal can be one.
inline bool is_warming_up() {
  const Rehearsal* rehearsal = Rehearsal::current();
  return rehearsal != nullptr && rehearsal->kind() == Rehearsal::Kind::warm_up;
}

inline bool is_in_trial() { return Rehearsal::current() != nullptr && !is_warming_up(); }

/// Whether a copy, a clearing or a write from the host into this buffer is to be left out.
inline bool skips_write_to(const AnyBuffer& buffer) {
  return is_warming_up() && !Rehearsal::current()->owns(buffer);
}

}  // namespace cubist::runtime
