#include "host.hpp"

#include <dlfcn.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>
#include <system_error>

#include "benchmark.hpp"

namespace cubist::bench {
namespace fs = std::filesystem;

fs::path beside_program(const fs::path& relative) {
  return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / relative;
}

std::string shell_word(const fs::path& path) {
  std::string word = "'";
  for (const char c : path.string()) word += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return word + "'";
}

std::string run_command(const std::string& command) {
  std::FILE* pipe = popen(command.c_str(), "r");
  if (pipe == nullptr) throw std::system_error(errno, std::generic_category(), command);
  std::string output;
  for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) output += static_cast<char>(c);
  if (pclose(pipe) != 0) throw std::runtime_error("this command failed: " + command);
  return output;
}

std::string compiler_version(const std::string& compiler) {
  if (run_command("command -v " + compiler + " || true").empty()) {
    throw Skipped(compiler + " is not installed");
  }
  const std::string version = run_command(compiler + " --version");
  return version.substr(0, version.find('\n'));
}

void* load_library(const fs::path& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return library;
}

void* peer_function(const char* library, const std::string& name) {
  void* opened = dlopen(library, RTLD_NOW);
  if (opened == nullptr) throw Skipped(dlerror());
  void* function = dlsym(opened, name.c_str());
  if (function == nullptr) throw std::runtime_error(library + (" lacks " + name));
  return function;
}

ScratchFolder::ScratchFolder() {
  std::string name = fs::temp_directory_path() / "cubist-bench-XXXXXX";
  if (mkdtemp(name.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), name);
  path_ = name;
}

ScratchFolder::~ScratchFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace cubist::bench
