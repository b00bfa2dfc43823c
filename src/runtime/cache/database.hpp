#pragma once

// SQLite's handles as objects. Every failure is thrown as a `DatabaseError`.

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace cubist::runtime {

struct DatabaseError : std::runtime_error {
  enum class Cause { damaged, newer, locked, other };

  DatabaseError(Cause why, const std::string& message) : std::runtime_error(message), cause(why) {}

  Cause cause;
};

class Statement {
 public:
  /// Runs it up to its next row. False if there is none.
  bool step();
  [[nodiscard]] std::int64_t integer(int column) const;
  /// Valid until the next step.
  [[nodiscard]] std::string_view bytes(int column) const;

 private:
  friend class Database;
  struct Finalise {
    void operator()(sqlite3_stmt* handle) const;
  };

  void bind(int position, std::int64_t value);
  void bind(int position, std::string_view value);

  std::unique_ptr<sqlite3_stmt, Finalise> handle_;
};

/// One connection, for one thread. Closing it rolls back what was not committed.
class Database {
 public:
  enum class Mode { read, create };

  /// A file that cannot be written is opened for reading in either mode.
  Database(const std::string& path, Mode mode);

  /// The values are integers and blobs, and must outlast the statement.
  template <class... Values>
  [[nodiscard]] Statement query(const char* sql, const Values&... values) const {
    Statement statement = prepare(sql);
    [[maybe_unused]] int position = 0;
    (statement.bind(++position, values), ...);
    return statement;
  }
  /// The first column of the first row; 0 if there is none.
  template <class... Values>
  [[nodiscard]] std::int64_t integer(const char* sql, const Values&... values) const {
    Statement statement = query(sql, values...);
    return statement.step() ? statement.integer(0) : 0;
  }
  /// Any number of statements.
  void execute(const std::string& sql) const;
  /// Empties the file, whatever it holds, in a way that is safe while others have it open.
  void reset() const;

 private:
  struct Close {
    void operator()(sqlite3* handle) const;
  };

  [[nodiscard]] Statement prepare(const char* sql) const;

  std::unique_ptr<sqlite3, Close> handle_;
};

}  // namespace cubist::runtime
