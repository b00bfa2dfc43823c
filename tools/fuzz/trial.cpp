#include "fuzz/trial.hpp"

#include <pthread.h>
#include <unistd.h>

#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <mutex>
#include <thread>

namespace cubist::fuzz {
namespace {

/// What this thread says if the compiler ends the process.
thread_local std::string last_words;

void speak_last_words(int signal) {
  std::ignore = write(STDERR_FILENO, last_words.data(), last_words.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// Aborts the calling thread unless it is destroyed in time, so that a hang is reported as a crash.
std::jthread watchdog(std::chrono::seconds limit) {
  return std::jthread([limit, watched = pthread_self()](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, stop, limit, [] { return false; });
    if (stop.stop_requested()) return;
    std::cerr << "\nA kernel hangs.\n";
    pthread_kill(watched, SIGABRT);
  });
}

}  // namespace

Kernel Trial::kernel_for(std::uint64_t seed, Edition edition) const {
  const Target& target = device.properties().target;
  return within(target.guarantees, generate(seed, target.supports, edition));
}

std::optional<Failure> Trial::attempt(const Kernel& kernel) const {
  static std::once_flag listening;
  std::call_once(listening, [] {
    for (const int signal : {SIGSEGV, SIGABRT, SIGFPE, SIGILL, SIGBUS})
      std::signal(signal, speak_last_words);
  });
  const DeviceProperties& tried = device.properties();
  last_words = "\nThe process ended in this kernel, on " + tried.description + " with " +
               tried.driver + ":\n" + to_source(kernel);
  const std::jthread watching = watchdog(patience);
  std::optional<Failure> failure = compare(kernel, reference, device);
  // Every later kernel would fail too, so this is treated as a crash.
  if (failure && failure->kind == ErrorKind::device_lost) std::abort();
  last_words.clear();
  return failure;
}

std::string Trial::reproducer(const Kernel& kernel,
                              std::chrono::steady_clock::time_point deadline) const {
  const std::optional<Failure> first = attempt(kernel);
  if (!first) return "It passed when run again.\n" + to_source(kernel);
  Failure latest = *first;
  const auto fails_alike = [&](const Kernel& candidate) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    const std::optional<Failure> failure = attempt(candidate);
    if (!failure || !failure->is_like(*first)) return false;
    latest = *failure;
    return true;
  };
  // Shrinking brings in races of its own, so it would lose a false report of one.
  const bool shrinks = first->kind != ErrorKind::check_failed;
  const Kernel smallest = shrinks ? shrink(kernel, fails_alike) : kernel;
  std::ignore = attempt(smallest);  // so that it is the last in CUBIST_DUMP's folder
  return "With planes of " + std::to_string(device.properties().target.plane_size) + ", " +
         (kernel.avoids_subnormals ? "and tiny floats taken for 0, " : "") + latest.description +
         "\n" + to_source(smallest);
}

}  // namespace cubist::fuzz
