#pragma once

#include <pthread.h>

namespace cubist::base {

/// This thread's `T`. Unlike a plain `thread_local`, it also serves the user's destructors: a
/// thread frees what its keys hold after those have run.
template <class T>
T& per_thread() {
  thread_local T* object = nullptr;
  if (object == nullptr) {
    static const pthread_key_t owner = [] {
      pthread_key_t key{};
      pthread_key_create(&key, [](void* owned) {
        delete static_cast<T*>(owned);
        object = nullptr;
      });
      return key;
    }();
    object = new T();
    pthread_setspecific(owner, object);
  }
  return *object;
}

}  // namespace cubist::base
