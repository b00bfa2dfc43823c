#include "runtime/cache/disk_cache.hpp"

#include <sys/stat.h>

#include <cstdio>
#include <filesystem>
#include <mutex>
#include <set>

namespace cubist::runtime {
namespace {

std::string_view bytes_of(const Digest& key) {
  return {reinterpret_cast<const char*>(key.data()), key.size()};
}

bool is_first_warning_about(const std::string& path) {
  static std::mutex mutex;
  static auto& warned = *new std::set<std::string>;
  const std::scoped_lock lock(mutex);
  return warned.insert(path).second;
}

}  // namespace

std::string cache_path(const DeviceOptions& options) {
  return options.cache_folder == "off" ? "" : *options.cache_folder + "/cubist-cache.sqlite";
}

void make_folders_for(const std::string& path) {
  std::filesystem::path folder;
  for (const std::filesystem::path& part : std::filesystem::path(path).parent_path()) {
    folder /= part;
    mkdir(folder.c_str(), S_IRWXU);  // if it fails, so does opening the file
  }
}

std::optional<std::string> DiskCache::find(const Digest& key) {
  if (std::error_code absent; !is_on_ || !std::filesystem::exists(path_, absent)) return {};
  std::optional<CacheFile::Found> found;
  try {
    found = CacheFile::read(path_, Database::Mode::create).find(bytes_of(key));
  } catch (const DatabaseError& error) {
    recover_from(error);
  }
  if (!found) return {};
  if (!found->is_intact) {
    warn("has a damaged entry, which is made again");
    return {};
  }
  if (found->needs_touch) {
    try {
      const CacheFile file = CacheFile::write(path_);
      file.touch(bytes_of(key));
      file.commit();
    } catch (const DatabaseError& error) {
      // A read-only cache that has all that is asked of it deserves no warning.
      if (error.cause != DatabaseError::Cause::other) recover_from(error);
    }
  }
  return std::move(found->value);
}

void DiskCache::put(const Digest& key, EntryKind kind, std::string_view name,
                    std::string_view value) {
  // One that large would push out most others.
  if (!is_on_ || value.size() > *options_.cache_limit_bytes / 2) return;
  try {
    make_folders_for(path_);
    const CacheFile file = CacheFile::write(path_);
    file.put({bytes_of(key), kind, name, this_build(), value});
    file.shrink_to(*options_.cache_limit_bytes);
    file.commit();
  } catch (const DatabaseError& error) {
    recover_from(error);
  }
}

void DiskCache::recover_from(const DatabaseError& error) {
  const std::string reason = std::string(" (") + error.what() + ")";
  switch (error.cause) {
    case DatabaseError::Cause::damaged:
      try {
        Database(path_, Database::Mode::create).reset();
        warn("was damaged, and starts again empty" + reason);
        return;
      } catch (const DatabaseError&) {
        break;
      }
    case DatabaseError::Cause::other:
      // What it holds may still be read, and a full disk may have room later.
      warn("cannot keep new entries" + reason);
      return;
    case DatabaseError::Cause::newer:
    case DatabaseError::Cause::locked: break;
  }
  is_on_ = false;
  warn("is not used" + reason);
}

void DiskCache::warn(const std::string& trouble) const {
  if (options_.log == LogLevel::off || !is_first_warning_about(path_)) return;
  std::fprintf(stderr, "cubist: warning: the disk cache %s %s; CUBIST_CACHE names its folder\n",
               path_.c_str(), trouble.c_str());
}

}  // namespace cubist::runtime
