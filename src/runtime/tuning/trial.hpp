#pragma once

#include <deque>
#include <vector>

#include "runtime/streams/rehearsal.hpp"

namespace cubist::runtime {

/// Runs an autotuning candidate on scratch copies of the buffers that it writes.
class Trial final : public Rehearsal {
 public:
  /// Ends a run that needs a copy which has not been made. Copying at that moment would be too late
  /// for the arguments of the same launch that came before.
  struct NeedsCopy {};

  /// With decoys, the buffers that it reads are replaced too, and all hold random data.
  explicit Trial(bool has_decoys) : Rehearsal(Kind::trial), has_decoys_(has_decoys) {}

  /// Asks for a scratch copy, which the next `refill` makes.
  void want_copy_of(const AnyBuffer& buffer) { wanted_.push_back(buffer); }
  [[nodiscard]] bool wants_copies() const { return !wanted_.empty(); }
  /// Before each run: makes each scratch copy equal to its original.
  void refill(const Stream& stream);
  /// Whether any scratch copy has been written since then.
  [[nodiscard]] bool has_written() const { return has_written_; }
  /// The part of a scratch copy that stands for a buffer which has one.
  [[nodiscard]] AnyBuffer copy_of(const AnyBuffer& buffer) const;

  const AnyBuffer& substitute(const AnyBuffer& buffer, bool is_written) override;
  [[nodiscard]] bool has_decoys() const override { return has_decoys_; }

 private:
  /// Both as bytes. No two originals overlap.
  struct Copy {
    AnyBuffer original;
    AnyBuffer scratch;
    Type type;  ///< That of the first buffer in it.
    bool is_stale = true;
  };

  bool has_decoys_;
  bool has_written_ = false;
  std::vector<Copy> copies_;
  std::vector<AnyBuffer> wanted_;
  std::deque<AnyBuffer> views_;  ///< What `substitute` has given in this run.
};

}  // namespace cubist::runtime
