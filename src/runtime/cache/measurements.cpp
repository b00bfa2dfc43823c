#include "runtime/cache/measurements.hpp"

#include <map>
#include <mutex>

#include "runtime/cache/disk_cache.hpp"

namespace cubist::runtime {

std::string measured_once(const DeviceOptions& options, std::string_view what,
                          const std::string& identity, const Target& target,
                          const std::function<std::string()>& measure) {
  static std::mutex mutex;
  static auto& known = *new std::map<Digest, std::string>;
  constexpr auto kind = EntryKind::measurement;
  const Digest key = KeyWriter(kind, this_build(), what, identity, target).digest();

  DiskCache disk(options);
  if (std::optional<std::string> stored = disk.find(key)) return std::move(*stored);
  std::unique_lock lock(mutex);
  std::string found = known[key];
  if (found.empty()) {
    lock.unlock();  // it may open other devices
    found = measure();
    lock.lock();
    known[key] = found;
  }
  if (!found.empty()) disk.put(key, kind, what, found);
  return found;
}

}  // namespace cubist::runtime
