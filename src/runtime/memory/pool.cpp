#include "runtime/memory/pool.hpp"

#include <algorithm>
#include <utility>

#include "cubist/error.hpp"

namespace cubist::runtime {
namespace {

/// A GPU's page.
constexpr std::size_t least_segment = 2 << 20;
constexpr std::size_t segment_step = 64 << 10;
/// Nothing is given back unasked while the pool is within this of its peak.
constexpr std::size_t least_slack = 8 << 20;
/// Smaller sizes recur by chance.
constexpr std::size_t telling_size = 1 << 20;
constexpr std::size_t most_remembered = 1024;

constexpr std::size_t round_up(std::size_t bytes, std::size_t step) {
  return (bytes + step - 1) / step * step;
}

bool are_over(const Uses& uses) {
  return std::ranges::all_of(uses,
                             [](const Use& use) { return use.stream->has_finished(use.written); });
}

/// Not the work from before a capture by a stream's owner: waiting would ruin that capture.
bool can_be_awaited(const Uses& uses) {
  return std::ranges::none_of(uses, [](const Use& use) {
    return use.stream->is_captured_by_owner() && !use.stream->has_finished(use.written);
  });
}

}  // namespace

Allocation* Pool::allocate(std::size_t bytes, std::size_t arena) {
  std::unique_lock<std::mutex> lock(mutex_);
  while (arena >= arenas_.size()) arenas_.emplace_back();
  const Request request{bytes,
                        source_.splits ? round_up(bytes, hal::allocation_alignment)
                                       : round_up(bytes, hal::full_alignment),
                        &arenas_[arena]};
  Block* block = fit(*request.arena, request);
  if (block != nullptr && !is_wasteful(*block, request)) return cut(*block, request);
  lock.unlock();
  const std::scoped_lock growing(growth_mutex_);
  lock.lock();
  return cut(*grow(lock, request), request);
}

Pool::Block* Pool::fit(const FreeLists& arena, const Request& request) const {
  auto* block = static_cast<Block*>(arena.best_fit(request.size));
  if (block == nullptr || source_.splits) return block;
  const std::size_t slack = pattern_ == Pattern::loop ? request.size : request.size / 8;
  return block->size <= request.size + slack ? block : nullptr;
}

// The small rest of a segment would draw small buffers, which then keep it from being given back.
bool Pool::takes_all(const Block& block, const Request& request) const {
  return !source_.splits || block.size == request.size ||
         (block.is_whole() && block.size <= request.size + (request.size / 10));
}

// Splitting an unused segment is a bet that its parts will be dropped together.
bool Pool::is_wasteful(const Block& block, const Request& request) const {
  if (!block.is_whole() || takes_all(block, request)) return false;
  const std::size_t own = segment_size(request);
  if (pattern_ == Pattern::scattered) return block.size > own + (own / 10);
  // One small buffer that lasts would keep a large segment from ever being used whole.
  return own <= block.size / 4 && usage_.reserved_bytes + own <= budget(request);
}

std::size_t Pool::segment_size(const Request& request) const {
  if (!source_.splits) return request.size;
  // Neighbours merge only within a segment, so segments grow with the pool.
  return round_up(std::max({request.size, usage_.live_bytes / 128, least_segment}), segment_step);
}

std::size_t Pool::fingerprint(const Request& request) const {
  return request.bytes + (source_.splits && request.bytes < telling_size ? usage_.live_bytes : 0);
}

std::size_t Pool::budget(const Request& request) const {
  const std::size_t peak = std::max(usage_.peak_live_bytes, usage_.live_bytes + request.bytes);
  return std::min(peak + std::max(peak / 16, least_slack) + recurring_bytes_, source_.cap);
}

Pool::Block& Pool::new_block(Segment& segment, std::size_t offset, std::size_t size) {
  Block& block = spare_blocks_ != nullptr ? *std::exchange(spare_blocks_, spare_blocks_->after)
                                          : *blocks_.emplace_back(std::make_unique<Block>());
  block.owner = source_.device;
  block.place = {segment.memory.get(), offset};
  block.size = size;
  block.pool = this;
  block.segment = &segment;
  block.before = block.after = nullptr;
  block.is_free = true;
  segment.arena->insert(block);
  return block;
}

Pool::Block* Pool::cut(Block& block, const Request& request) {
  Segment& segment = *block.segment;
  block.uses = segment.uses;
  Block* rest = !takes_all(block, request) ? &new_block(segment, block.place.offset + request.size,
                                                        block.size - request.size)
                                           : nullptr;
  segment.arena->erase(block);
  if (rest != nullptr) {
    rest->before = &block;
    rest->after = std::exchange(block.after, rest);
    if (rest->after != nullptr) rest->after->before = rest;
    block.size = request.size;
  }
  block.is_free = false;
  block.bytes = request.bytes;
  block.caution.store(Caution::none, std::memory_order_relaxed);
  block.handles.store(1, std::memory_order_relaxed);
  ++usage_.live_buffers;
  usage_.live_bytes += request.bytes;
  usage_.peak_live_bytes = std::max(usage_.peak_live_bytes, usage_.live_bytes);
  return &block;
}

void Pool::absorb_next(Block& block) {
  Block& next = *block.after;
  block.size += next.size;
  block.after = next.after;
  if (block.after != nullptr) block.after->before = &block;
  make_spare(next);
}

void Pool::make_spare(Block& block) {
  block.segment = nullptr;
  block.after = std::exchange(spare_blocks_, &block);
}

void Pool::free(Block& block) noexcept {
  const std::scoped_lock lock(mutex_);
  Segment& segment = *block.segment;
  if (source_.passes_on_uses) {
    for (const Use& use : block.uses) {
      std::uint64_t& known = use_by(*use.stream, segment.uses).written;
      known = std::max(known, use.last() == Use::ongoing ? use.stream->mark() : use.last());
    }
  }
  segment.last_freed = ++frees_;
  --usage_.live_buffers;
  usage_.live_bytes -= block.bytes;

  Block* merged = &block;
  if (block.after != nullptr && block.after->is_free) {
    segment.arena->erase(*block.after);
    absorb_next(block);
  }
  if (block.before != nullptr && block.before->is_free) {
    merged = block.before;
    segment.arena->erase(*merged);
    absorb_next(*merged);
  }
  merged->is_free = true;
  segment.arena->insert(*merged);
}

Pool::Block* Pool::grow(std::unique_lock<std::mutex>& lock, const Request& request) {
  if (const auto known = std::ranges::find(given_back_, fingerprint(request));
      known != given_back_.end()) {
    given_back_.erase(known);
    if (source_.splits || request.bytes >= telling_size) pattern_ = Pattern::loop;
    if (!source_.splits) recurring_bytes_ += request.size;
  }
  if (Block* block = make_room(lock, request)) return block;
  try {
    return add_segment(lock, request, segment_size(request));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::out_of_memory) throw;
  }
  for (const FreeLists& arena : arenas_) {
    if (Block* block = fit(arena, request)) return block;
  }
  give_back(lock, unused_segments());
  return add_segment(lock, request, request.size);
}

// Past the budget, a segment of another arena is taken over if one fits; else unused ones go back.
// In a loop they are all too small, so segments only get larger, and it soon has all that it needs.
Pool::Block* Pool::make_room(std::unique_lock<std::mutex>& lock, const Request& request) {
  const std::size_t wanted = usage_.reserved_bytes + segment_size(request);
  if (wanted <= budget(request)) return nullptr;
  if (Block* block = fit(*request.arena, request);
      block != nullptr && !is_wasteful(*block, request))
    return block;

  std::vector<Segments::iterator> unused = unused_segments();
  std::erase_if(unused, [&](Segments::iterator segment) {
    return segment->arena != request.arena && !are_over(segment->uses);
  });
  Segment* best = nullptr;
  for (const auto segment : unused) {
    const bool fits =
        source_.splits && segment->bytes >= request.size && !is_wasteful(*segment->first, request);
    if (fits && (best == nullptr || segment->bytes < best->bytes)) best = &*segment;
  }
  if (best != nullptr) {
    std::exchange(best->arena, request.arena)->erase(*best->first);
    request.arena->insert(*best->first);
    return best->first;
  }

  std::ranges::sort(unused, {}, [](Segments::iterator segment) { return segment->last_freed; });
  std::size_t count = 0;
  std::size_t left = wanted;
  for (; left > budget(request) && count < unused.size(); ++count) {
    left -= unused[count]->bytes;
    if (source_.splits && pattern_ != Pattern::scattered) continue;
    given_back_.push_back(unused[count]->first_request);
    if (given_back_.size() > most_remembered) given_back_.pop_front();
  }
  if (left > budget(request) && pattern_ == Pattern::unknown) pattern_ = Pattern::scattered;
  give_back(lock, std::span(unused).first(count));
  return nullptr;
}

Pool::Block* Pool::add_segment(std::unique_lock<std::mutex>& lock, const Request& request,
                               std::size_t size) {
  std::unique_ptr<hal::Memory> memory;
  std::string refusal = "the cap is " + std::to_string(source_.cap) + " bytes";
  if (size <= source_.cap - usage_.reserved_bytes) {
    lock.unlock();
    try {
      memory = source_.allocate(size);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::out_of_memory) throw;
      refusal = error.what();
    }
    lock.lock();
  }
  if (memory == nullptr) {
    throw Error(ErrorKind::out_of_memory, "out of memory: " + source_.name + " has no room for " +
                                              std::to_string(request.bytes) + " bytes, with " +
                                              std::to_string(usage_.live_bytes) + " live in " +
                                              std::to_string(usage_.reserved_bytes) +
                                              " reserved: " + refusal);
  }
  Segment& segment = segments_.emplace_back(Segment{.memory = std::move(memory),
                                                    .bytes = size,
                                                    .first_request = fingerprint(request),
                                                    .arena = request.arena});
  ++usage_.driver_allocations;
  usage_.reserved_bytes += size;
  usage_.peak_reserved_bytes = std::max(usage_.peak_reserved_bytes, usage_.reserved_bytes);
  return segment.first = &new_block(segment, 0, size);
}

std::vector<Pool::Segments::iterator> Pool::unused_segments() {
  std::vector<Segments::iterator> unused;
  for (auto segment = segments_.begin(); segment != segments_.end(); ++segment) {
    if (segment->is_unused() && can_be_awaited(segment->uses)) unused.push_back(segment);
  }
  return unused;
}

void Pool::give_back(std::unique_lock<std::mutex>& lock,
                     std::span<const Segments::iterator> unused) {
  Segments leaving;
  for (const auto segment : unused) {
    segment->arena->erase(*segment->first);
    make_spare(*segment->first);
    usage_.reserved_bytes -= segment->bytes;
    leaving.splice(leaving.end(), segments_, segment);
  }
  lock.unlock();
  for (; !leaving.empty(); leaving.pop_front()) {
    for (const Use& use : leaving.front().uses) use.stream->finish(use.written);
  }
  lock.lock();
}

void Pool::trim() {
  const std::scoped_lock growing(growth_mutex_);
  std::unique_lock<std::mutex> lock(mutex_);
  give_back(lock, unused_segments());
  std::erase_if(blocks_, [](const auto& block) { return block->segment == nullptr; });
  blocks_.shrink_to_fit();
  spare_blocks_ = nullptr;
  pattern_ = Pattern::unknown;
  given_back_.clear();
  recurring_bytes_ = 0;
}

void Pool::forget_peaks() {
  const std::scoped_lock lock(mutex_);
  usage_.peak_live_bytes = usage_.live_bytes;
  usage_.peak_reserved_bytes = usage_.reserved_bytes;
}

MemoryUsage Pool::usage() const {
  const std::scoped_lock lock(mutex_);
  return usage_;
}

std::optional<hal::Place> Pool::find(std::span<const std::byte> bytes) const {
  const std::scoped_lock lock(mutex_);
  for (const Segment& segment : segments_) {
    const std::size_t offset = reinterpret_cast<std::uintptr_t>(bytes.data()) -
                               reinterpret_cast<std::uintptr_t>(segment.memory->host);
    if (offset < segment.bytes && bytes.size() <= segment.bytes - offset)
      return hal::Place{segment.memory.get(), offset};
  }
  return std::nullopt;
}

}  // namespace cubist::runtime
