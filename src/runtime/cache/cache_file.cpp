#include "runtime/cache/cache_file.hpp"

#include <ctime>

#include "runtime/cache/digest.hpp"

namespace cubist::runtime {
namespace {

constexpr std::int64_t application_id = 0x43756269;  // "Cubi"
/// Noting every use would make each reader a writer.
constexpr std::int64_t touch_seconds = 3600;

constexpr const char* schema = R"(
  CREATE TABLE entries (
    key BLOB NOT NULL UNIQUE,
    kind INTEGER NOT NULL,
    name BLOB NOT NULL,
    build BLOB NOT NULL,
    used INTEGER NOT NULL,
    checksum BLOB NOT NULL,
    value BLOB NOT NULL);
  CREATE INDEX entries_by_use ON entries (used);)";

/// With the key in it, a damaged index cannot give one kernel's code for another.
std::string checksum_of(std::string_view key, std::string_view value) {
  const Digest digest = digest_of(std::string(key).append(value));
  return {digest.begin(), digest.end()};
}

std::int64_t now() { return std::time(nullptr); }

}  // namespace

CacheFile::CacheFile(const std::string& path, Database::Mode mode, bool for_writing)
    : database_(path, mode) {
  if (for_writing) {
    // The journal undoes a killed writer without any wait for the disk. What a power cut does to
    // the file is found by the checksums.
    database_.execute("PRAGMA synchronous = OFF");
    if (database_.integer("PRAGMA page_count") == 0) database_.execute("PRAGMA auto_vacuum = FULL");
  }
  database_.execute(for_writing ? "BEGIN IMMEDIATE" : "BEGIN");
  const std::int64_t application = database_.integer("PRAGMA application_id");
  const std::int64_t format = database_.integer("PRAGMA user_version");
  if (application == application_id && format > cache_format) {
    throw DatabaseError(DatabaseError::Cause::newer,
                        "it has format " + std::to_string(format) +
                            ", but this version of Cubist knows only format " +
                            std::to_string(cache_format));
  }
  has_table_ = application == application_id && format == cache_format;
  if (!has_table_ && database_.integer("SELECT count(*) FROM sqlite_schema") != 0) {
    throw DatabaseError(DatabaseError::Cause::damaged, "it was not written by Cubist");
  }
}

CacheFile CacheFile::read(const std::string& path, Database::Mode mode) {
  return {path, mode, false};
}

CacheFile CacheFile::write(const std::string& path) {
  CacheFile file(path, Database::Mode::create, true);
  if (!file.has_table_) {
    file.database_.execute("PRAGMA application_id = " + std::to_string(application_id) +
                           "; PRAGMA user_version = " + std::to_string(cache_format) + ";" +
                           schema);
    file.has_table_ = true;
  }
  return file;
}

std::optional<CacheFile::Found> CacheFile::find(std::string_view key) const {
  if (!has_table_) return {};
  Statement row = database_.query("SELECT used, checksum, value FROM entries WHERE key = ?", key);
  if (!row.step()) return {};
  return Found{.value = std::string(row.bytes(2)),
               .is_intact = row.bytes(1) == checksum_of(key, row.bytes(2)),
               .needs_touch = row.integer(0) < now() - touch_seconds};
}

void CacheFile::for_each(const std::function<void(const CacheEntry&, bool)>& visit) const {
  if (!has_table_) return;
  Statement row = database_.query(
      "SELECT key, kind, name, build, value, checksum FROM entries ORDER BY used, rowid");
  while (row.step()) {
    const CacheEntry entry{row.bytes(0), static_cast<EntryKind>(row.integer(1)), row.bytes(2),
                           row.bytes(3), row.bytes(4)};
    visit(entry, row.bytes(5) == checksum_of(entry.key, entry.value));
  }
}

std::size_t CacheFile::count(EntryKind kind, std::string_view build) const {
  return has_table_ ? database_.integer("SELECT count(*) FROM entries WHERE kind = ? AND build = ?",
                                        static_cast<int>(kind), build)
                    : 0;
}

std::size_t CacheFile::count() const {
  return has_table_ ? database_.integer("SELECT count(*) FROM entries") : 0;
}

std::size_t CacheFile::bytes() const {
  return (database_.integer("PRAGMA page_count") - database_.integer("PRAGMA freelist_count")) *
         database_.integer("PRAGMA page_size");
}

void CacheFile::put(const CacheEntry& entry) const {
  database_
      .query("INSERT OR REPLACE INTO entries VALUES (?, ?, ?, ?, ?, ?, ?)", entry.key,
             static_cast<int>(entry.kind), entry.name, entry.build, now(),
             checksum_of(entry.key, entry.value), entry.value)
      .step();
}

void CacheFile::touch(std::string_view key) const {
  database_.query("UPDATE entries SET used = ? WHERE key = ?", now(), key).step();
}

void CacheFile::shrink_to(std::size_t limit_bytes) const {
  constexpr const char* evict_one =
      "DELETE FROM entries WHERE rowid = (SELECT rowid FROM entries ORDER BY used, rowid LIMIT 1) "
      "RETURNING 1";
  while (bytes() > limit_bytes && database_.integer(evict_one) != 0) {
  }
}

}  // namespace cubist::runtime
