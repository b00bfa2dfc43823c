#include "backends/webgpu/survive_abort.hpp"

#include <csetjmp>
#include <csignal>
#include <mutex>

namespace cubist::webgpu {
namespace {

// NOLINTBEGIN(*-non-const-global-variables): a signal handler has nothing else
thread_local sigjmp_buf* way_out = nullptr;
struct sigaction earlier_handler{};
// NOLINTEND(*-non-const-global-variables)

void on_abort(int signal) {
  if (way_out != nullptr) siglongjmp(*way_out, 1);
  sigaction(signal, &earlier_handler, nullptr);
  raise(signal);
}

}  // namespace

bool survive_abort(llvm::function_ref<void()> call) {
  static std::once_flag once;
  std::call_once(once, [] {
    struct sigaction handler{};
    handler.sa_handler = on_abort;
    handler.sa_flags = SA_NODEFER;  // so that no mask need be saved, which takes a system call
    sigaction(SIGABRT, &handler, &earlier_handler);
  });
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
