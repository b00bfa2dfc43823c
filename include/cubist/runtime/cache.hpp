#pragma once

/// @file
/// The disk cache of compiled kernels and autotuning results. Launches use it by themselves; these
/// calls look after it. Of the options they read `cache_folder` and `cache_limit_bytes`. They throw
/// if the cache is off, or if a file cannot be used.

#include <cstddef>
#include <string>

#include "cubist/export.hpp"
#include "cubist/runtime/device.hpp"

namespace cubist {

/// The numbers of entries in a cache or a bundle.
struct CacheContents {
  std::size_t kernels = 0;  ///< Compiled kernels.
  std::size_t tunings = 0;  ///< Autotuning results.
  std::size_t stale = 0;    ///< Of another build of Cubist, and not counted above.
  std::size_t damaged = 0;  ///< Found, and left out, by an import or an export.
};

/// What `cache_info` gives.
struct CacheInfo {
  std::string file;             ///< The path of the SQLite database.
  int format = 0;               ///< The version of the file's format.
  std::size_t bytes = 0;        ///< Its present size.
  std::size_t limit_bytes = 0;  ///< The size past which entries are evicted.
  CacheContents contents;       ///< Its entries, by kind.
};

/// Where the cache is, and what it holds.
CUBIST_API CacheInfo cache_info(const DeviceOptions& options = {});
/// Empties the cache, even if it is damaged or of a newer format. Others may be using it.
CUBIST_API void clear_cache(const DeviceOptions& options = {});

/// Writes this build's entries to a bundle, which replaces `file` in one step. A file that is not a
/// bundle is not replaced, nor is a bundle by an empty one. Throws if there is no cache yet. Gives
/// what the cache had; its stale entries are left out.
CUBIST_API CacheContents export_cache(const std::string& file, const DeviceOptions& options = {});
/// Adds a bundle's entries to the cache, in one step. Entries of another build or driver do no
/// harm. A bundle holds machine code: trust it as you would a program. Gives what the bundle had.
CUBIST_API CacheContents import_cache(const std::string& file, const DeviceOptions& options = {});

namespace detail {
CUBIST_API void warm_up(void (*call)(const void*), const void* function);
CUBIST_API bool is_warming_up();
CUBIST_API bool is_in_tuning_trial();
}  // namespace detail

/// Calls `queue_work`, whose launches on this thread compile their kernels but do not run. Their
/// buffers may be placeholders. A `Tuner` without a winner compiles all its candidates.
template <class Function>
void warm_up(const Function& queue_work) {
  detail::warm_up([](const void* function) { (*static_cast<const Function*>(function))(); },
                  &queue_work);
}

}  // namespace cubist
