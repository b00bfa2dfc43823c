#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "cubist/runtime/buffer.hpp"
#include "hal/queue.hpp"
#include "runtime/host/process.hpp"
#include "runtime/memory/timeline.hpp"

namespace cubist::runtime {

/// When a stream last read and wrote some memory, as positions in its work; 0 for never.
struct Use {
  /// The position of work that Cubist cannot see, and so must take to be the stream's latest.
  static constexpr std::uint64_t ongoing = UINT64_MAX;

  Timeline* stream = nullptr;
  std::uint64_t read = 0;
  std::uint64_t written = 0;

  [[nodiscard]] std::uint64_t last() const { return std::max(read, written); }
};

/// At most one for each stream.
using Uses = std::vector<Use>;

inline Use& use_by(Timeline& stream, Uses& uses) {
  const auto own = std::ranges::find(uses, &stream, &Use::stream);
  return own != uses.end() ? *own : uses.emplace_back(Use{.stream = &stream});
}

/// The channels of the device's log in which a kernel may have reported that some data is bad.
/// Guarded by the log.
struct Dependence {
  std::uint64_t channels = 0;
  std::uint64_t time = 0;  ///< A channel that has been read since then no longer counts.
};

/// Why not every command may use an allocation.
enum class Caution : std::uint8_t {
  none,
  scratch,    ///< From a capture that is still open, whose other buffers may have the same memory.
  read_only,  ///< The user's.
  blank,      ///< From a warm-up, and not written yet.
  unfilled,   ///< The same, but a launch that the warm-up left out was to write it.
};

struct Region;

/// The memory behind a buffer and its sub-buffers, with a count of their handles.
class Allocation {
 public:
  Allocation() = default;
  Allocation(const Allocation&) = delete;
  Allocation& operator=(const Allocation&) = delete;
  virtual ~Allocation() = default;

  void retain() { handles.fetch_add(1, std::memory_order_relaxed); }
  void release() {
    // The only holder need not pay for an atomic update.
    if (!is_unshared() && handles.fetch_sub(1, std::memory_order_acq_rel) != 1) return;
    if (!is_usable(owner)) return;
    if (region != nullptr) region = nullptr;
    borrowed_streams.empty() ? reclaim() : reclaim_and_release_streams();
  }
  [[nodiscard]] bool is_unshared() const { return handles.load(std::memory_order_acquire) == 1; }

  /// The memory stays valid while the result lives, as far as Cubist decides that.
  virtual std::shared_ptr<void> keep_memory() {
    retain();
    return {this, [](Allocation* self) { self->release(); }};
  }

  /// Throws for a placeholder.
  [[nodiscard]] OpenDevice& device() const {
    if (owner == nullptr) reject_placeholder();
    return *owner;
  }

  std::atomic<std::size_t> handles = 1;
  OpenDevice* owner = nullptr;
  hal::Place place;  ///< It has no memory if there are no bytes.
  std::size_t bytes = 0;
  std::atomic<Caution> caution = Caution::none;
  bool is_internal = false;        ///< The runtime's own, such as the log of prints.
  Uses uses;                       ///< Guarded by the device's `Streams`, while it has handles.
  std::shared_ptr<Region> region;  ///< Once it is exposed. Guarded likewise.
  Dependence reports;              ///< That of the work which wrote it.
  /// A handle to each of the user's streams on which it is exposed, so that their work up to its
  /// end can be waited for. Guarded like the uses.
  std::vector<Timeline*> borrowed_streams;

 private:
  virtual void reclaim() noexcept { delete this; }
  void reclaim_and_release_streams() noexcept;
  [[noreturn]] static void reject_placeholder();
};

/// One that is not from a pool.
class LoneAllocation : public Allocation {
 public:
  LoneAllocation(OpenDevice* device, std::unique_ptr<hal::Memory> memory, std::size_t size)
      : memory_(std::move(memory)) {
    owner = device;
    place.memory = memory_.get();
    bytes = size;
    is_internal = true;
  }

 private:
  std::unique_ptr<hal::Memory> memory_;
};

/// What a command does to an allocation.
struct Access {
  Allocation* allocation;
  bool writes;
};

/// Throws unless a buffer can hold this type.
void require_storable(Type type);
/// Throws unless the buffer has this size.
void require_size(const AnyBuffer& buffer, std::size_t bytes);

}  // namespace cubist::runtime

namespace cubist::detail {

struct BufferAccess {
  /// Takes over one of the allocation's handles.
  static AnyBuffer over(runtime::Allocation* allocation, Type type, std::size_t count,
                        std::size_t offset_bytes = 0);
  /// Null for a buffer on no device.
  static runtime::Allocation* allocation(const AnyBuffer& buffer) { return buffer.allocation_; }
  /// Of the buffer's byte number `skipped`.
  static hal::Place place(const AnyBuffer& buffer, std::size_t skipped = 0) {
    if (buffer.allocation_ == nullptr) return {};
    const hal::Place start = buffer.allocation_->place;
    return {start.memory, start.offset + buffer.offset_bytes_ + skipped};
  }
};

}  // namespace cubist::detail

namespace cubist::runtime {

inline Access reading(const AnyBuffer& buffer) {
  return {detail::BufferAccess::allocation(buffer), false};
}
inline Access writing(const AnyBuffer& buffer) {
  return {detail::BufferAccess::allocation(buffer), true};
}

/// Does nothing unless it is `from`.
inline void change_caution(const AnyBuffer& buffer, Caution from, Caution to) {
  detail::BufferAccess::allocation(buffer)->caution.compare_exchange_strong(from, to);
}

/// Two adoptions of the user's memory may overlap, so addresses count where there are any.
inline bool overlap(hal::Place a, std::size_t a_bytes, hal::Place b, std::size_t b_bytes) {
  if (a.memory == nullptr || b.memory == nullptr) return false;
  if (a.memory != b.memory && (a.memory->address == 0 || b.memory->address == 0)) return false;
  return std::max(a.address(), b.address()) <
         std::min(a.address() + a_bytes, b.address() + b_bytes);
}

}  // namespace cubist::runtime
