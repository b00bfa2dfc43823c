// Looking after the disk cache, and bundles. A bundle is a cache file under another name.

#include "cubist/runtime/cache.hpp"

#include <filesystem>

#include "cubist/error.hpp"
#include "runtime/cache/disk_cache.hpp"
#include "runtime/host/deep.hpp"
#include "runtime/host/files.hpp"
#include "runtime/host/options.hpp"
#include "runtime/host/process.hpp"

namespace cubist {
namespace {

namespace fs = std::filesystem;
using runtime::CacheEntry;
using runtime::CacheFile;
using runtime::Database;
using runtime::DatabaseError;
using runtime::EntryKind;

bool is_there(const std::string& path) {
  std::error_code failure;
  return fs::exists(path, failure);
}

std::string required_path(const DeviceOptions& options) {
  std::string path = runtime::cache_path(runtime::complete_options(options));
  if (path.empty()) {
    throw Error(ErrorKind::invalid_argument,
                "the disk cache is off: name a folder in CUBIST_CACHE or in cache_folder");
  }
  const fs::path folder = fs::path(path).parent_path();
  if (is_there(folder) && !fs::is_directory(folder)) {
    throw Error(ErrorKind::invalid_argument,
                "the disk cache cannot be in " + folder.string() + ", which is not a folder");
  }
  return path;
}

/// For a call that takes code from the cache, or leaves code there for others to take.
std::string trusted(const std::string& path) {
  const runtime::Trust trust = runtime::trust_in(path);
  if (trust.fault.empty()) return trust.path;
  throw Error(ErrorKind::invalid_argument,
              "cannot use the disk cache " + path + ", as it holds code and must be yours alone (" +
                  trust.fault + "): name a folder of your own in CUBIST_CACHE");
}

/// Gives SQLite's failures the type and the context that the user needs.
template <class Action>
auto trying_to(const std::string& do_what, const Action& action) {
  const runtime::Busy busy;
  const runtime::SurviveFileLimit survive;
  try {
    return runtime::deep(action);
  } catch (const DatabaseError& error) {
    throw Error(error.cause == DatabaseError::Cause::newer ? ErrorKind::unsupported
                                                           : ErrorKind::invalid_argument,
                "cannot " + do_what + ": " + error.what());
  }
}

CacheFile open_bundle(const std::string& file) {
  CacheFile bundle = CacheFile::read(file, Database::Mode::read);
  if (!bundle.has_table()) throw DatabaseError(DatabaseError::Cause::damaged, "it is empty");
  return bundle;
}

CacheFile reading_bundle(const std::string& file) {
  return trying_to("read the bundle " + file, [&] { return open_bundle(file); });
}

enum class Stale { left_out, kept };

CacheContents copy_entries(const CacheFile& from, const CacheFile& to, Stale stale) {
  CacheContents contents;
  from.for_each([&](const CacheEntry& entry, bool is_intact) {
    const bool is_stale = entry.build != runtime::this_build();
    if (!is_intact || is_stale) {
      ++(is_intact ? contents.stale : contents.damaged);
    } else if (entry.kind != EntryKind::measurement) {
      ++(entry.kind == EntryKind::kernel ? contents.kernels : contents.tunings);
    }
    if (is_intact && (!is_stale || stale == Stale::kept)) to.put(entry);
  });
  return contents;
}

}  // namespace

CacheInfo cache_info(const DeviceOptions& options) {
  CacheInfo info{.file = required_path(options),
                 .format = runtime::cache_format,
                 .limit_bytes = *runtime::complete_options(options).cache_limit_bytes,
                 .contents = {}};
  if (!is_there(info.file)) return info;
  trying_to("read the disk cache " + info.file, [&] {
    const CacheFile cache = CacheFile::read(info.file, Database::Mode::create);
    info.bytes = cache.bytes();
    info.contents.kernels = cache.count(EntryKind::kernel, runtime::this_build());
    info.contents.tunings = cache.count(EntryKind::tuning, runtime::this_build());
    info.contents.stale = cache.count() - info.contents.kernels - info.contents.tunings -
                          cache.count(EntryKind::measurement, runtime::this_build());
  });
  return info;
}

void clear_cache(const DeviceOptions& options) {
  const std::string path = required_path(options);
  if (!is_there(path)) return;
  trying_to("clear the disk cache " + path,
            [&] { Database(path, Database::Mode::create).reset(); });
}

CacheContents export_cache(const std::string& file, const DeviceOptions& options) {
  const std::string path = required_path(options);
  const auto refuse = [&](const std::string& reason) {
    throw Error(ErrorKind::invalid_argument,
                "cannot export the disk cache " + path + " to " + file + ": " + reason);
  };
  if (!is_there(path)) refuse("there is no such cache; run the program with that folder first");
  std::error_code absent;
  if (fs::equivalent(file, path, absent)) refuse("that is the cache itself");
  const bool holds_entries = is_there(file) && !fs::is_empty(file, absent) &&
                             trying_to("replace " + file + ", which is not a bundle",
                                       [&] { return open_bundle(file).count() != 0; });
  return trying_to("export the disk cache " + path + " to " + file, [&] {
    const runtime::Draft draft(file);
    CacheContents contents;
    {
      const CacheFile cache = CacheFile::read(trusted(path), Database::Mode::create);
      const CacheFile bundle = CacheFile::write(draft.path());
      contents = copy_entries(cache, bundle, Stale::left_out);
      bundle.commit();
    }
    if (holds_entries && contents.kernels + contents.tunings == 0) {
      refuse("it has no entries of this build, and the bundle has some; run the program first");
    }
    if (const std::error_code failure = draft.publish()) refuse(failure.message());
    return contents;
  });
}

CacheContents import_cache(const std::string& file, const DeviceOptions& options) {
  const std::string path = required_path(options);
  if (std::error_code absent; fs::equivalent(file, path, absent)) {
    throw Error(ErrorKind::invalid_argument, "cannot import " + file + ": it is the cache itself");
  }
  return trying_to("import " + file + " into the disk cache " + path, [&] {
    const CacheFile bundle = reading_bundle(file);
    runtime::make_folders_for(trusted(path));
    const CacheFile cache = CacheFile::write(trusted(path));
    // The importer may be another build than the application that will use them.
    const CacheContents contents = copy_entries(bundle, cache, Stale::kept);
    cache.shrink_to(*runtime::complete_options(options).cache_limit_bytes);
    cache.commit();
    return contents;
  });
}

}  // namespace cubist
