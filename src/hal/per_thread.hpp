#pragma once

#include <memory>
#include <utility>

namespace cubist::hal {

/// This thread's `T`. Unlike a plain `thread_local`, it also serves the user's destructors that run
/// after its own: they get a new one, which is never freed.
template <class T>
T& per_thread() {
  thread_local T* object = nullptr;
  thread_local bool had_one = false;
  if (object == nullptr) {
    object = new T();
    if (!std::exchange(had_one, true)) {
      const auto release = [](T** owned) { delete std::exchange(*owned, nullptr); };
      thread_local const std::unique_ptr<T*, decltype(release)> owner(&object);
    }
  }
  return *object;
}

}  // namespace cubist::hal
