#include "runtime/cache/disk_cache.hpp"

#include <sys/stat.h>

#include <filesystem>
#include <mutex>
#include <set>

#include "runtime/host/files.hpp"
#include "runtime/host/messages.hpp"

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

Trust DiskCache::locate() {
  if (!is_on_) return {};
  Trust trust = trust_in(path_);
  if (!trust.fault.empty()) {
    is_on_ = false;
    warn("is not used, as it holds code and must be yours alone (" + trust.fault + ")");
  }
  return trust;
}

std::optional<std::string> DiskCache::find(const Digest& key) {
  const auto [path, fault, exists] = locate();
  if (!is_on_ || !exists) return {};
  const SurviveFileLimit survive;
  std::optional<CacheFile::Found> found;
  try {
    found = CacheFile::read(path, Database::Mode::create).find(bytes_of(key));
  } catch (const DatabaseError& error) {
    recover_from(error, path);
  }
  if (!found) return {};
  if (!found->is_intact) {
    warn("has a damaged entry, which is made again");
    return {};
  }
  if (found->needs_touch) {
    try {
      const CacheFile file = CacheFile::write(path);
      file.touch(bytes_of(key));
      file.commit();
    } catch (const DatabaseError& error) {
      // A read-only cache that has all that is asked of it deserves no warning.
      if (error.cause != DatabaseError::Cause::other) recover_from(error, path);
    }
  }
  return std::move(found->value);
}

void DiskCache::put(const Digest& key, EntryKind kind, std::string_view name,
                    std::string_view value) {
  // One that large would push out most others.
  if (value.size() > *options_.cache_limit_bytes / 2) return;
  Trust trust = locate();
  if (is_on_ && !trust.exists) {
    make_folders_for(trust.path);
    trust = locate();  // another user may have made them first
  }
  if (!is_on_) return;
  const SurviveFileLimit survive;
  try {
    const CacheFile file = CacheFile::write(trust.path);
    file.put({bytes_of(key), kind, name, this_build(), value});
    file.shrink_to(*options_.cache_limit_bytes);
    file.commit();
  } catch (const DatabaseError& error) {
    recover_from(error, trust.path);
  }
}

void DiskCache::recover_from(const DatabaseError& error, const std::string& file) {
  const std::string reason = std::string(" (") + error.what() + ")";
  switch (error.cause) {
    case DatabaseError::Cause::damaged:
      try {
        Database(file, Database::Mode::create).reset();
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
  runtime::warn(options_,
                "the disk cache " + path_ + " " + trouble + "; CUBIST_CACHE names its folder");
}

}  // namespace cubist::runtime
