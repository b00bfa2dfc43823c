#include "runtime/memory/held.hpp"

#include <vector>

namespace cubist::runtime {

void Held::add(std::shared_ptr<hal::Event> event, std::shared_ptr<void> thing, std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  entries_.push_back({std::move(event), std::move(thing), bytes});
  bytes_ += bytes;
  ++count_;
}

void Held::collect(std::size_t most_bytes) {
  while (true) {
    Entry oldest;
    {
      const std::scoped_lock lock(mutex_);
      if (entries_.empty() || (bytes_ <= most_bytes && !entries_.front().event->is_done())) return;
      oldest = std::move(entries_.front());
      entries_.pop_front();
      bytes_ -= oldest.bytes;
      --count_;
    }
    oldest.event->wait();
  }
}

void Held::collect_all() {
  if (is_empty()) return;
  std::vector<Entry> done;
  const std::scoped_lock lock(mutex_);
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    if (!entry->event->is_done()) {
      ++entry;
      continue;
    }
    bytes_ -= done.emplace_back(std::move(*entry)).bytes;
    entry = entries_.erase(entry);
    --count_;
  }
}

std::size_t Held::bytes() const {
  const std::scoped_lock lock(mutex_);
  return bytes_;
}

}  // namespace cubist::runtime
