#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "support/every_device.hpp"

namespace cubist::test {

struct ProcessResult {
  int status;
  std::string output;
  std::string errors;
};

/// A new folder that is removed afterwards, with a disk cache inside.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ / name; }
  [[nodiscard]] std::string cache_file() const { return path("cache/cubist-cache.sqlite"); }
  [[nodiscard]] DeviceOptions options() const { return {.cache_folder = path("cache")}; }

  /// Runs a shell command in the folder, with this cache, and with the build's programs on `PATH`.
  [[nodiscard]] ProcessResult run(const std::string& command) const;
  /// Expects the command to succeed and to print `output`, and on standard error nothing, or else
  /// one line that has `warning` in it.
  void expect(const std::string& command, const std::string& output,
              const std::string& warning = "", Location where = Location::current()) const;

 private:
  std::filesystem::path folder_;
};

/// A path in the build folder or the unpacked archive that this program is in.
std::string beside_program(const std::string& relative);
std::string read_file(const std::string& path);
void write_file(const std::string& path, const std::string& bytes);
/// Changes a database as another program would. Gives the first column of the last row, if any.
std::string run_sql(const std::string& path, const std::string& sql);
/// What the action writes to standard error.
std::string errors_of(const std::function<void()>& action);

}  // namespace cubist::test
