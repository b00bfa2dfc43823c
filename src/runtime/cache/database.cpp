#include "runtime/cache/database.hpp"

#include <sqlite3.h>

#include <chrono>
#include <thread>

namespace cubist::runtime {
namespace {

void check(sqlite3* database, int status) {
  using enum DatabaseError::Cause;
  switch (status) {
    case SQLITE_OK:
    case SQLITE_ROW:
    case SQLITE_DONE: return;
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
    case SQLITE_ERROR:  // our statements are valid, so the tables are not ours
    case SQLITE_CONSTRAINT: throw DatabaseError(damaged, sqlite3_errmsg(database));
    case SQLITE_BUSY: throw DatabaseError(locked, sqlite3_errmsg(database));
    default: throw DatabaseError(other, sqlite3_errmsg(database));
  }
}

/// Locks are held for well under a millisecond. SQLite's own handler backs off to a tenth of a
/// second, and then loses every race to processes that have waited less.
int wait_for_lock(void* /*context*/, int tries) {
  constexpr std::chrono::microseconds pause(250);
  if (tries * pause > std::chrono::seconds(2)) return 0;
  std::this_thread::sleep_for(pause);
  return 1;
}

}  // namespace

void Statement::Finalise::operator()(sqlite3_stmt* handle) const { sqlite3_finalize(handle); }

bool Statement::step() {
  const int status = sqlite3_step(handle_.get());
  check(sqlite3_db_handle(handle_.get()), status);
  return status == SQLITE_ROW;
}

std::int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(handle_.get(), column);
}

std::string_view Statement::bytes(int column) const {
  const auto* first = static_cast<const char*>(sqlite3_column_blob(handle_.get(), column));
  return {first, static_cast<std::size_t>(sqlite3_column_bytes(handle_.get(), column))};
}

void Statement::bind(int position, std::int64_t value) {
  check(sqlite3_db_handle(handle_.get()), sqlite3_bind_int64(handle_.get(), position, value));
}

void Statement::bind(int position, std::string_view value) {
  check(sqlite3_db_handle(handle_.get()),
        sqlite3_bind_blob64(handle_.get(), position, value.empty() ? "" : value.data(),
                            value.size(), SQLITE_STATIC));
}

void Database::Close::operator()(sqlite3* handle) const { sqlite3_close(handle); }

Database::Database(const std::string& path, Mode mode) {
  sqlite3* handle = nullptr;
  // SQLite gives relative names such as `file:x` and `:memory:` other meanings.
  const int status = sqlite3_open_v2(
      (path.starts_with('/') ? path : "./" + path).c_str(), &handle,
      mode == Mode::read ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
      nullptr);
  handle_.reset(handle);
  check(handle, status);
  sqlite3_busy_handler(handle, wait_for_lock, nullptr);
}

Statement Database::prepare(const char* sql) const {
  sqlite3_stmt* handle = nullptr;
  check(handle_.get(), sqlite3_prepare_v2(handle_.get(), sql, -1, &handle, nullptr));
  Statement statement;
  statement.handle_.reset(handle);
  return statement;
}

void Database::execute(const std::string& sql) const {
  check(handle_.get(), sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Database::reset() const {
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_RESET_DATABASE, 1, nullptr);
  execute("PRAGMA auto_vacuum = FULL; VACUUM");
  sqlite3_db_config(handle_.get(), SQLITE_DBCONFIG_RESET_DATABASE, 0, nullptr);
}

}  // namespace cubist::runtime
