#include "devices/webgpu/survive_abort.hpp"

#include <csetjmp>
#include <csignal>
#include <mutex>
#include <utility>

namespace cubist::webgpu {
namespace {

// NOLINTBEGIN(*-non-const-global-variables): a signal handler has nothing else
thread_local sigjmp_buf* way_out = nullptr;
struct sigaction earlier_handler{};
// NOLINTEND(*-non-const-global-variables)

void on_abort(int signal) {
  if (way_out != nullptr) siglongjmp(*way_out, 1);
  // Only once, as that handler may pass the signal back to this one.
  const struct sigaction next = std::exchange(earlier_handler, {});
  sigaction(signal, &next, nullptr);
  raise(signal);
}

bool is_installed() {
  struct sigaction current{};
  sigaction(SIGABRT, nullptr, &current);
  return current.sa_handler == on_abort;
}

void install() {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (is_installed()) return;
  struct sigaction handler{};
  handler.sa_handler = on_abort;
  handler.sa_flags = SA_NODEFER;  // so that no mask need be saved, which takes a system call
  sigaction(SIGABRT, &handler, &earlier_handler);
}

}  // namespace

bool survive_abort(llvm::function_ref<void()> call) {
  if (!is_installed()) install();  // a crash reporter may have taken its place
  sigjmp_buf here;
  if (sigsetjmp(here, 0) != 0) {
    way_out = nullptr;
    return false;
  }
  way_out = &here;
  call();
  way_out = nullptr;
  return true;
}

}  // namespace cubist::webgpu
