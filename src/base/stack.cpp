#include "base/stack.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <exception>
#include <new>
#include <utility>

#include "cubist/error.hpp"

namespace cubist::base {
namespace {

constexpr std::size_t large_bytes = std::size_t{8} << 20U;
constexpr std::size_t guard_bytes = std::size_t{64} << 10U;

struct Bounds {
  char* base = nullptr;
  std::size_t size = 0;
};

Bounds& this_stack() {
  thread_local Bounds bounds = [] {
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0) return Bounds{};
    void* base = nullptr;
    std::size_t size = 0;
    pthread_attr_getstack(&attributes, &base, &size);
    pthread_attr_destroy(&attributes);
    return Bounds{static_cast<char*>(base), size};
  }();
  return bounds;
}

/// One is kept, so that launches from a small stack map nothing.
std::atomic<char*> spare = nullptr;

char* take_stack() {
  if (char* kept = spare.exchange(nullptr)) return kept;
  void* mapped = mmap(nullptr, large_bytes, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (mapped == MAP_FAILED) {
    throw Error(ErrorKind::out_of_memory, "out of memory: the host has no room for a stack");
  }
  mprotect(mapped, guard_bytes, PROT_NONE);
  return static_cast<char*>(mapped);
}

struct Job {
  const std::function<void()>& work;
  std::exception_ptr failure{};
};
thread_local Job* starting = nullptr;

void run_job() {
  Job& job = *starting;
  try {
    job.work();
  } catch (...) {  // nothing can unwind from one stack to another
    job.failure = std::current_exception();
  }
}

}  // namespace

std::size_t stack_left() {
  const auto [base, size] = this_stack();
  const std::size_t left = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)) -
                           reinterpret_cast<std::uintptr_t>(base);
  return left < size ? left : 0;
}

const char* stack_floor() {
  const auto [base, size] = this_stack();
  return stack_left() == 0 ? nullptr : base + std::min<std::size_t>(size / 4, 256 << 10);
}

void on_large_stack(const std::function<void()>& work) {
  char* stack = take_stack();
  const Bounds outer = std::exchange(this_stack(), {stack, large_bytes});
  Job job{work};
  starting = &job;
  // The two take 2 KB, which the small stack may not have.
  using Contexts = std::pair<ucontext_t, ucontext_t>;
  constexpr std::size_t usable_bytes = large_bytes - sizeof(Contexts);
  auto& [here, there] = *new (stack + usable_bytes) Contexts;
  getcontext(&there);
  there.uc_stack = {.ss_sp = stack, .ss_flags = 0, .ss_size = usable_bytes};
  there.uc_link = &here;
  makecontext(&there, run_job, 0);
  swapcontext(&here, &there);
  starting = nullptr;
  this_stack() = outer;
  if (char* surplus = spare.exchange(stack)) munmap(surplus, large_bytes);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace cubist::base
