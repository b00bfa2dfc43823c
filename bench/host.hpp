#pragma once

// Files, programs and libraries on the machine that the benchmarks run on.

#include <filesystem>
#include <string>

namespace cubist::bench {

/// A path in the build folder or the unpacked archive that this program is in.
std::filesystem::path beside_program(const std::filesystem::path& relative);

/// A path as one word of a shell command.
std::string shell_word(const std::filesystem::path& path);

/// Runs a shell command and gives its output. Throws if it fails.
std::string run_command(const std::string& command);

/// The first line of `compiler --version`. Throws `Skipped` if there is no such program.
std::string compiler_version(const std::string& compiler);

/// Loads a shared library for good, and gives its handle.
void* load_library(const std::filesystem::path& path);

/// A function of an installed library. Throws `Skipped` if there is no such library.
void* peer_function(const char* library, const std::string& name);

/// A new folder, removed with its contents when this is destroyed.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace cubist::bench
