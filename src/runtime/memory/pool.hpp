#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cubist/runtime/device.hpp"
#include "runtime/memory/allocation.hpp"
#include "runtime/memory/free_lists.hpp"

namespace cubist::runtime {

/// Takes segments from a driver and cuts blocks from them, by best fit. Thread-safe.
///
/// A block is free as soon as its last handle is gone, and whatever is cut from its segment next
/// inherits the uses that may still be running. Each arena has its own segments, so that streams
/// with an arena each do not come to wait for one another in this way.
class Pool {
 public:
  struct Source {
    OpenDevice* device;
    std::string name;  ///< For errors.
    std::function<std::unique_ptr<hal::Memory>(std::size_t bytes)> allocate;
    bool splits = true;
    bool passes_on_uses = false;
    std::size_t cap = SIZE_MAX;
  };

  explicit Pool(Source source) : source_(std::move(source)) {}

  /// With one handle. `bytes` is not 0. Throws `ErrorKind::out_of_memory`, after `trim`.
  Allocation* allocate(std::size_t bytes, std::size_t arena = 0);
  /// Gives back each segment that has no live block, once its work is over.
  void trim();
  void forget_peaks();

  [[nodiscard]] MemoryUsage usage() const;
  /// Where these bytes are, if in one of the segments.
  [[nodiscard]] std::optional<hal::Place> find(std::span<const std::byte> bytes) const;

 private:
  struct Segment;
  struct Block final : Allocation, FreeLists::Piece {
    Pool* pool = nullptr;
    Segment* segment = nullptr;
    Block* before = nullptr;
    Block* after = nullptr;
    bool is_free = true;

    [[nodiscard]] bool is_whole() const { return before == nullptr && after == nullptr; }
    void reclaim() noexcept override { pool->free(*this); }
  };
  struct Segment {
    std::unique_ptr<hal::Memory> memory;
    std::size_t bytes = 0;
    std::size_t first_request = 0;  ///< Its fingerprint.
    FreeLists* arena = nullptr;
    Block* first = nullptr;
    Uses uses{};  ///< Of the blocks that have been freed.
    std::uint64_t last_freed = 0;

    [[nodiscard]] bool is_unused() const { return first->is_free && first->is_whole(); }
  };
  using Segments = std::list<Segment>;
  struct Request {
    std::size_t bytes;
    std::size_t size;  ///< Rounded up.
    FreeLists* arena;
  };

  /// What the pool has learnt of its user since the last trim.
  enum class Pattern : std::uint8_t {
    unknown,
    /// The gaps between live blocks have outgrown the budget. An unused segment of the wrong size
    /// is then traded for a new one, and not split.
    scattered,
    /// A size was asked for again after its segment had gone back. Calls to the driver must stop.
    loop,
  };

  Block* cut(Block& block, const Request& request);
  void free(Block& block) noexcept;
  void absorb_next(Block& block);
  void make_spare(Block& block);
  Block& new_block(Segment& segment, std::size_t offset, std::size_t size);

  Block* fit(const FreeLists& arena, const Request& request) const;
  [[nodiscard]] bool takes_all(const Block& block, const Request& request) const;
  [[nodiscard]] bool is_wasteful(const Block& block, const Request& request) const;
  [[nodiscard]] std::size_t segment_size(const Request& request) const;
  /// The same when a loop comes round to the request again.
  [[nodiscard]] std::size_t fingerprint(const Request& request) const;
  [[nodiscard]] std::size_t budget(const Request& request) const;

  // These let go of the lock while they call the driver.
  Block* grow(std::unique_lock<std::mutex>& lock, const Request& request);
  Block* make_room(std::unique_lock<std::mutex>& lock, const Request& request);
  Block* add_segment(std::unique_lock<std::mutex>& lock, const Request& request, std::size_t size);
  void give_back(std::unique_lock<std::mutex>& lock, std::span<const Segments::iterator> unused);

  std::vector<Segments::iterator> unused_segments();

  Source source_;
  /// Comes first. Only its holder adds or removes segments.
  base::Watched<std::mutex> growth_mutex_;
  mutable base::Watched<std::mutex> mutex_;
  std::deque<FreeLists> arenas_;
  Segments segments_;
  std::vector<std::unique_ptr<Block>> blocks_;
  Block* spare_blocks_ = nullptr;  ///< Linked by `after`. They have no segment.
  MemoryUsage usage_;
  std::uint64_t frees_ = 0;
  Pattern pattern_ = Pattern::unknown;
  std::deque<std::size_t> given_back_;  ///< The first requests of the latest such segments.
  /// Widens the budget: without splitting, a loop needs a segment for each of its sizes.
  std::size_t recurring_bytes_ = 0;
};

}  // namespace cubist::runtime
