#include "runtime/streams/capture.hpp"

#include <string>
#include <utility>

#include "cubist/error.hpp"
#include "runtime/streams/cautions.hpp"

namespace cubist::runtime {
namespace {

[[noreturn]] void reject_beside(std::string_view doing) {
  throw Error(ErrorKind::capturing,
              "the default stream " + std::string(doing) +
                  " the graph that is being captured, as buffer.write and a launch on the Device "
                  "do. Such work runs at once, and no replay repeats it: give it to the captured "
                  "stream");
}

}  // namespace

Capture::~Capture() {
  for (const Access& access : accesses_) access.allocation->release();
}

void Capture::launch(const hal::Kernel& kernel, const hal::Dispatch& dispatch) {
  kernels_.insert(kernel.shared_from_this());
  commands_.emplace_back(hal::Launch{.kernel = &kernel,
                                     .cubes = dispatch.cubes,
                                     .buffers = {dispatch.buffers.begin(), dispatch.buffers.end()},
                                     .scalars = {dispatch.scalars.begin(), dispatch.scalars.end()},
                                     .cubes_at = dispatch.cubes_at});
}

void Capture::hold(std::span<const Access> accesses) {
  require_writable(accesses);
  const std::scoped_lock lock(mutex_);
  for (const auto& [allocation, writes] : accesses) {
    const auto found = beside_.find(allocation);
    if (found == beside_.end() || found->second == Beside::allocated) continue;
    if (writes || found->second == Beside::written) reject_beside("has written a buffer of");
  }
  for (const Access& access : accesses) {
    const auto [entry, is_new] = numbers_.try_emplace(access.allocation, accesses_.size());
    if (is_new) accesses_.emplace_back(access).allocation->retain();
    accesses_[entry->second].writes |= access.writes;
  }
}

void Capture::remember(Allocation& allocation, Beside what) {
  if (beside_.insert_or_assign(&allocation, what).second) allocation.retain();
}

void Capture::note_allocation_beside(Allocation& allocation) {
  const std::scoped_lock lock(mutex_);
  remember(allocation, Beside::allocated);
}

void Capture::note_work_beside(std::span<const Access> accesses) {
  const std::scoped_lock lock(mutex_);
  bool is_constant = true;
  for (const auto& [allocation, writes] : accesses) {
    if (allocation->is_internal) continue;
    if (const auto held = numbers_.find(allocation); held != numbers_.end()) {
      if (writes) reject_beside("writes a buffer of");
      if (accesses_[held->second].writes) reject_beside("reads a result of");
    }
    const auto found = beside_.find(allocation);
    is_constant = is_constant && found != beside_.end() && found->second != Beside::written;
  }
  for (const auto& [allocation, writes] : accesses) {
    has_work_beside_ |= writes && !is_constant;
    if (writes && !allocation->is_internal)
      remember(*allocation, is_constant ? Beside::constant : Beside::written);
  }
}

void Capture::note_fresh_numbers_beside(Allocation& allocation) {
  const std::scoped_lock lock(mutex_);
  has_work_beside_ = true;
  remember(allocation, Beside::written);
}

void Capture::require_own_work() const {
  if (commands_.empty() && has_work_beside_) reject_beside("has been given all the work of");
}

void Capture::forget_work_beside() {
  for (const auto& [allocation, what] : std::exchange(beside_, {})) allocation->release();
}

void Capture::add_scratch(Allocation& allocation) {
  hold({{{&allocation, false}}});
  scratch_.push_back(&allocation);
  allocation.caution = Caution::scratch;
}

void Capture::close() {
  for (Allocation* one : std::exchange(scratch_, {})) one->caution = Caution::none;
}

Allocation* Capture::reuse_scratch(std::size_t bytes) {
  Allocation* best = nullptr;
  for (Allocation* one : scratch_) {
    const bool fits = one->bytes >= bytes && one->bytes / 2 <= bytes;
    if (fits && one->is_unshared() && (best == nullptr || one->bytes < best->bytes)) best = one;
  }
  if (best != nullptr) best->retain();
  return best;
}

void reject_during_capture(std::string_view doing) {
  throw Error(ErrorKind::capturing, "cannot " + std::string(doing) +
                                        " while a graph is being captured: its work does not run "
                                        "until the graph is replayed");
}

void reject_scratch() {
  throw Error(ErrorKind::capturing,
              "a buffer that was allocated on a stream which is being captured can be used only on "
              "that stream until the capture ends: use stream.write, or allocate it beforehand");
}

}  // namespace cubist::runtime
