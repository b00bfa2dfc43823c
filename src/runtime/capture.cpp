#include "runtime/capture.hpp"

#include <string>
#include <utility>

#include "cubist/error.hpp"

namespace cubist::runtime {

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
  for (const Access& access : accesses) {
    const auto [entry, is_new] = numbers_.try_emplace(access.allocation, accesses_.size());
    if (is_new) accesses_.emplace_back(access).allocation->retain();
    accesses_[entry->second].writes |= access.writes;
  }
}

void Capture::add_scratch(Allocation& allocation) {
  hold({{{&allocation, false}}});
  scratch_.push_back(&allocation);
  allocation.is_scratch = true;
}

void Capture::close() {
  for (Allocation* one : std::exchange(scratch_, {})) one->is_scratch = false;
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
