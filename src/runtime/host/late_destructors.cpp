// A user's destructor may launch, and so use a static or a `thread_local` that libcubist, or the
// LLVM and MLIR inside it, made on first use. C++ would have destroyed that earlier. So the
// linker's
// `--wrap` sends this library's destructors here, and `-z nodelete` keeps it loaded.

#include <utility>
#include <vector>

#include "base/per_thread.hpp"

namespace {

using Destructor = void (*)(void*);

struct ThreadLocals {
  ThreadLocals() = default;
  ThreadLocals(const ThreadLocals&) = delete;
  ThreadLocals& operator=(const ThreadLocals&) = delete;
  ~ThreadLocals() {
    while (!objects.empty()) {
      const auto [destroy, object] = objects.back();
      objects.pop_back();
      destroy(object);
    }
  }
  std::vector<std::pair<Destructor, void*>> objects;
};

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the linker's and libstdc++'s names
extern "C" {

/// `std::ios_base::Init::~Init`. The last of these flushes the program's `std::cout`.
[[gnu::weak, gnu::visibility("default")]] void _ZNSt8ios_base4InitD1Ev(void* object);
[[gnu::weak, gnu::visibility("default")]] int __real___cxa_atexit(Destructor, void*, void*);

/// A static is never destroyed.
int __wrap___cxa_atexit(Destructor destroy, void* object, void* library) {
  return destroy == _ZNSt8ios_base4InitD1Ev ? __real___cxa_atexit(destroy, object, library) : 0;
}

/// A `thread_local` is destroyed after all of the user's, and not at all by `exit`.
int __wrap___cxa_thread_atexit(Destructor destroy, void* object, void* /*library*/) {
  cubist::base::per_thread<ThreadLocals>().objects.emplace_back(destroy, object);
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
