// What devices have measured of their drivers.

#include <map>
#include <mutex>

#include "hal/driver_probe.hpp"
#include "runtime/cache/disk_cache.hpp"

std::string cubist::hal::measured_once(const DeviceOptions& options, std::string_view what,
                                       const std::string& identity, const Target& target,
                                       const std::function<std::string()>& measure) {
  static std::mutex mutex;
  static auto& known = *new std::map<runtime::Digest, std::string>;
  constexpr auto kind = runtime::EntryKind::measurement;
  const runtime::Digest key =
      runtime::KeyWriter(kind, runtime::this_build(), what, identity, target).digest();

  runtime::DiskCache disk(options);
  if (std::optional<std::string> stored = disk.find(key)) return std::move(*stored);
  const std::scoped_lock lock(mutex);
  std::string& found = known[key];
  if (found.empty()) found = measure();
  if (!found.empty()) disk.put(key, kind, what, found);
  return found;
}
