#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <string_view>

#include "cubist/runtime/device.hpp"
#include "runtime/cache/cache_file.hpp"
#include "runtime/cache/digest.hpp"
#include "runtime/cache/trust.hpp"

namespace cubist::runtime {

/// The cache's file under completed options; empty if the cache is off.
std::string cache_path(const DeviceOptions& options);
/// Makes the folders above a file, for this user alone: a cache holds code.
void make_folders_for(const std::string& path);

/// The disk cache as launches and tuners use it: whatever is wrong with it costs a miss, and one
/// warning in the process. Thread-safe.
///
/// Each call opens the file anew, which takes a tenth of a millisecond. Nothing is held in between,
/// so the process may fork, and the file may be replaced or removed at any time.
class DiskCache {
 public:
  explicit DiskCache(const DeviceOptions& options)
      : options_(options), path_(cache_path(options)), is_on_(!path_.empty()) {}

  [[nodiscard]] bool is_on() const { return is_on_; }
  std::optional<std::string> find(const Digest& key);
  void put(const Digest& key, EntryKind kind, std::string_view name, std::string_view value);
  /// `trouble` completes "the disk cache FILE ...".
  void warn(const std::string& trouble) const;

 private:
  /// Turns the cache off if another user could change it.
  Trust locate();
  void recover_from(const DatabaseError& error, const std::string& file);

  const DeviceOptions& options_;
  std::string path_;
  std::atomic<bool> is_on_;
};

}  // namespace cubist::runtime
