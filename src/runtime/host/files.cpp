#include "runtime/host/files.hpp"

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <filesystem>

namespace cubist::runtime {
namespace {

namespace fs = std::filesystem;

sigset_t file_limit_signal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGXFSZ);
  return signals;
}

std::error_code last_error() { return {errno, std::generic_category()}; }

std::error_code write(const std::string& file, const char* mode, std::string_view text) {
  const SurviveFileLimit survive;
  std::FILE* stream = std::fopen(file.c_str(), mode);
  if (stream == nullptr) return last_error();
  const bool is_whole = std::fwrite(text.data(), 1, text.size(), stream) == text.size();
  return std::fclose(stream) == 0 && is_whole ? std::error_code() : last_error();
}

/// `/dev/stdout` may lead to a plain file, which the program is writing too.
bool is_stream(const std::string& file) {
  std::error_code absent;
  return fs::is_other(file, absent) || file.starts_with("/dev/std") ||
         file.starts_with("/dev/fd/") || file.starts_with("/proc/");
}

}  // namespace

SurviveFileLimit::SurviveFileLimit() {
  const sigset_t signals = file_limit_signal();
  sigset_t before;
  pthread_sigmask(SIG_BLOCK, &signals, &before);
  was_blocked_ = sigismember(&before, SIGXFSZ) == 1;
}

SurviveFileLimit::~SurviveFileLimit() {
  if (was_blocked_) return;
  const sigset_t signals = file_limit_signal();
  const timespec at_once{};
  sigtimedwait(&signals, nullptr, &at_once);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

Draft::Draft(const std::string& target) {
  static std::atomic<int> drafts = 0;
  std::error_code failure;
  const fs::path resolved = fs::weakly_canonical(target, failure);
  target_ = failure ? target : resolved.string();
  path_ = target_ + "." + std::to_string(getpid()) + "-" + std::to_string(++drafts) + ".part";
  unlink(path_.c_str());
}

Draft::~Draft() { unlink(path_.c_str()); }

std::error_code Draft::publish() const {
  std::error_code failure;
  if (const fs::file_status old = fs::status(target_, failure); fs::is_regular_file(old))
    fs::permissions(path_, old.permissions(), failure);
  fs::rename(path_, target_, failure);
  return failure;
}

std::error_code replace_file(const std::string& file, std::string_view text) {
  if (is_stream(file)) return write(file, "ae", text);
  const Draft draft(file);
  const std::error_code failure = write(draft.path(), "wxe", text);
  return failure ? failure : draft.publish();
}

std::error_code probe_file(const std::string& file) {
  if (std::error_code absent; fs::is_directory(file, absent))
    return std::make_error_code(std::errc::is_a_directory);
  if (access(file.c_str(), W_OK) != 0 && errno != ENOENT) return last_error();
  return is_stream(file) ? std::error_code() : write(Draft(file).path(), "wxe", "");
}

}  // namespace cubist::runtime
