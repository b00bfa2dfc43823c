#include "trace/abandon.hpp"

#include <cxxabi.h>

#include <atomic>
#include <csetjmp>
#include <exception>
#include <utility>

namespace cubist::trace {
namespace {

struct Run {
  Run() = default;
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;
  ~Run() { current = outer; }

  static inline thread_local Run* current = nullptr;
  Run* outer = std::exchange(current, this);
  std::jmp_buf start{};
  bool is_stopping = false;
};

std::atomic<std::terminate_handler> users_handler = nullptr;

void abandon_or_terminate() {
  if (Run::current != nullptr && Run::current->is_stopping) std::longjmp(Run::current->start, 1);
  users_handler.load()();
}

}  // namespace

void run_abandonable(const std::function<void()>& function) {
  Run run;
  if (setjmp(run.start) == 0) return function();
  abi::__cxa_end_catch();  // `std::terminate` counts as the exception's handler
}

void throw_or_abandon(const Error& error) {
  const std::terminate_handler earlier = std::set_terminate(abandon_or_terminate);
  if (earlier != abandon_or_terminate) users_handler = earlier;
  Run::current->is_stopping = true;
  throw Error(error);
}

}  // namespace cubist::trace
