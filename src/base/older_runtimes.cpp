// The only two functions that the library, LLVM included, would take from a glibc after 2.34 or a
// libstdc++ after g++ 11's. With these private ones it runs on Ubuntu 22.04 and RHEL 9.

#include <pthread.h>
#include <sys/random.h>

#include <condition_variable>
#include <cstdint>
#include <mutex>

// NOLINTBEGIN(*-reserved-identifier, readability-identifier-naming): the linker's names
extern "C" {

/// LLVM only names temporary files with it.
std::uint32_t __wrap_arc4random() {
  std::uint32_t bits = 0;
  std::ignore = getentropy(&bits, sizeof bits);
  return bits;
}

/// `std::condition_variable::wait`, which g++ 12 gave a new version to let a thread be cancelled in
/// it.
void __wrap__ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE(
    std::condition_variable& condition, std::unique_lock<std::mutex>& lock) {
  pthread_cond_wait(condition.native_handle(), lock.mutex()->native_handle());
}
}
// NOLINTEND(*-reserved-identifier, readability-identifier-naming)
