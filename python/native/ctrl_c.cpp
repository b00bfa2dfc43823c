#include "ctrl_c.hpp"

#include <dlfcn.h>
#include <pthread.h>

#include <atomic>
#include <chrono>
#include <csignal>

#include "gil.hpp"

namespace cubist::python {
namespace {

using Handler = void (*)(int);

std::atomic<pthread_t> main_thread;
std::atomic<Handler> pythons_handler;
/// A handler of the user's may let the program go on, and then the kernel must finish.
std::atomic<bool> raises_interrupt;

void on_ctrl_c(int signal) {
  pythons_handler.load()(signal);
  if (raises_interrupt) cpu::stop_launches();
}

/// Another library's handler may call ours, which must then not call that one.
bool is_pythons(Handler handler) {
  Dl_info own;
  Dl_info python;
  return dladdr(reinterpret_cast<void*>(handler), &own) != 0 &&
         dladdr(reinterpret_cast<void*>(&PyErr_CheckSignals), &python) != 0 &&
         own.dli_fbase == python.dli_fbase;
}

/// Each `signal.signal` puts Python's handler back, as a notebook does before every cell.
void follow_pythons_handler() {
  // Asking is a system call, which a run of short launches would feel. At worst, a launch just
  // after a change runs to its end.
  using Clock = std::chrono::steady_clock;
  static Clock::time_point trusted_until;
  const Clock::time_point now = Clock::now();
  if (now < trusted_until) return;
  trusted_until = now + std::chrono::microseconds(100);

  static Handler foreign = SIG_DFL;
  struct sigaction action{};
  sigaction(SIGINT, nullptr, &action);
  if (action.sa_handler == on_ctrl_c || action.sa_handler == foreign) return;
  if (!is_pythons(action.sa_handler)) {
    foreign = action.sa_handler;
    return;
  }
  with_gil([] {
    const nb::module_ signal = nb::module_::import_("signal");
    raises_interrupt = signal.attr("getsignal")(SIGINT).is(signal.attr("default_int_handler"));
  });
  pythons_handler = action.sa_handler;
  action.sa_handler = on_ctrl_c;
  sigfillset(&action.sa_mask);
  sigaction(SIGINT, &action, nullptr);
}

}  // namespace

StopOnCtrlC::StopOnCtrlC(const Stream& stream) {
  if (stream.device().properties().is_gpu || pthread_equal(main_thread, pthread_self()) == 0)
    return;
  follow_pythons_handler();
  stoppable_.emplace();
}

void note_main_thread() {
  const nb::object main = nb::module_::import_("threading").attr("main_thread")();
  main_thread = nb::cast<pthread_t>(main.attr("ident"));
  pthread_atfork(nullptr, nullptr, [] { main_thread = pthread_self(); });
}

void raise_keyboard_interrupt() {
  if (PyErr_CheckSignals() == 0) PyErr_SetNone(PyExc_KeyboardInterrupt);
}

}  // namespace cubist::python
