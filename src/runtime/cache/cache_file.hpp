#pragma once

// The format of the disk cache and of bundles. Every failure is thrown as a `DatabaseError`.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/cache/database.hpp"

namespace cubist::runtime {

/// Covers the table and the checksum. Keys and values belong to the build that wrote them.
inline constexpr int cache_format = 1;

enum class EntryKind { kernel = 1, tuning = 2, measurement = 3 };

struct CacheEntry {
  std::string_view key;
  EntryKind kind;
  std::string_view name;   ///< Of the kernel or the tuner, for a person who opens the file.
  std::string_view build;  ///< Of the Cubist that wrote it.
  std::string_view value;
};

/// One transaction on a file: all reads see one state, and changes count only after `commit`.
class CacheFile {
 public:
  /// For reading. A writer that was killed is rolled back first, if `mode` allows writing.
  static CacheFile read(const std::string& path, Database::Mode mode);
  /// Makes the file if need be.
  static CacheFile write(const std::string& path);

  /// False for a file of no bytes, and for one that was reset.
  [[nodiscard]] bool has_table() const { return has_table_; }

  struct Found {
    std::string value;
    bool is_intact;
    bool needs_touch;  ///< Its time of last use is too old to keep it from eviction.
  };
  [[nodiscard]] std::optional<Found> find(std::string_view key) const;
  /// Least recently used first.
  void for_each(const std::function<void(const CacheEntry&, bool is_intact)>& visit) const;
  /// The entries of one kind that `build` wrote.
  [[nodiscard]] std::size_t count(EntryKind kind, std::string_view build) const;
  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] std::size_t bytes() const;

  void put(const CacheEntry& entry) const;
  void touch(std::string_view key) const;
  /// Evicts the least recently used entries until the file fits.
  void shrink_to(std::size_t limit_bytes) const;
  void commit() const { database_.execute("COMMIT"); }

 private:
  CacheFile(const std::string& path, Database::Mode mode, bool for_writing);

  Database database_;
  bool has_table_ = false;
};

}  // namespace cubist::runtime
