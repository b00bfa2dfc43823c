#pragma once

// Writing files so that a failure loses nothing, and does not end the process.

#include <string>
#include <string_view>
#include <system_error>

namespace cubist::runtime {

/// While it lives, a write by this thread past `ulimit -f` fails as on a full disk, and raises no
/// `SIGXFSZ`. Threads that a driver starts meanwhile inherit that.
class SurviveFileLimit {
 public:
  SurviveFileLimit();
  SurviveFileLimit(const SurviveFileLimit&) = delete;
  SurviveFileLimit& operator=(const SurviveFileLimit&) = delete;
  ~SurviveFileLimit();

 private:
  bool was_blocked_;
};

/// A file beside `target`, or beside what that links to, which is removed unless it takes its
/// place.
class Draft {
 public:
  explicit Draft(const std::string& target);
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft();

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] std::error_code publish() const;

 private:
  std::string target_;
  std::string path_;
};

/// Replaces the file in one step, or not at all. A pipe or a device is written as it is.
[[nodiscard]] std::error_code replace_file(const std::string& file, std::string_view text);
/// What would keep `replace_file` from starting. It changes nothing.
[[nodiscard]] std::error_code probe_file(const std::string& file);

}  // namespace cubist::runtime
