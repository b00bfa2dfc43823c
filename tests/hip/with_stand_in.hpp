#pragma once

#include <dlfcn.h>

#include "driver_faults/new_process.hpp"
#include "hip/stand_in/model.hpp"
#include "support/errors.hpp"

/// One of the stand-in's functions, as another library in the process would call it.
#define HIP(name) reinterpret_cast<decltype(&::name)>(::cubist::test::stand_in_symbol(#name))
#define ASSERT_HIP(name, ...) ASSERT_EQ(HIP(name)(__VA_ARGS__), hipSuccess)

namespace cubist::test {

using stand_in::Launch;
using stand_in::Model;

inline void* stand_in_symbol(const char* name) {
  static void* const library = dlopen("libcubist_test_hip.so", RTLD_NOW);
  if (library == nullptr) throw std::runtime_error(dlerror());
  return dlsym(library, name);
}

/// Runs expectations in a new process, whose HIP is the stand-in. `hip` opens without a self-test
/// unless the environment says otherwise.
inline void with_stand_in(const std::function<void(Model&)>& body, Environment environment = {}) {
  environment.emplace("CUBIST_DRIVER_BEHAVIOUR", "all");
  in_new_process(environment,
                 [&] { body(reinterpret_cast<Model& (*)()>(stand_in_symbol("hip_stand_in"))()); });
}

inline constexpr int rocm_5_7 = 50'731'921;
inline constexpr int rocm_6_1 = 60'140'093;
inline constexpr int rocm_6_2 = 60'241'134;
inline constexpr int rocm_7_1 = 70'125'424;

inline void add_to_each(Slice<I32> x, I32 amount) { x[absolute_pos()] += amount; }

/// What `add_to_each` does, from the arguments that the runtime was given.
inline void add_on_host(const Launch& launch) {
  ASSERT_EQ(launch.words.size(), 9);
  for (int& x : std::span(reinterpret_cast<int*>(launch.words[6]), launch.words[7]))
    x += static_cast<int>(launch.words[8]);
}

inline void add(const Stream& stream, const Buffer<int>& x, int amount) {
  launch<add_to_each>(stream, cover(x.size()), x, amount);
}

}  // namespace cubist::test
