#pragma once

#include <cubist/cubist.hpp>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace cubist::test {

using DeviceTestBody = void (*)(const Device& device);

/// Registers `DEVICE/suite.name` for each device in `devices()`. On one that is absent, the test
/// is reported as skipped, with the reason.
bool register_on_every_device(const char* suite, const char* name, const char* file, int line,
                              DeviceTestBody body) noexcept;

}  // namespace cubist::test

/// A test whose body runs once on each device, which it has as `device`.
#define DEVICE_TEST(suite, name)                                                                   \
  static void suite##_##name(const ::cubist::Device& device);                                      \
  static const bool suite##_##name##_registered =                                                  \
      ::cubist::test::register_on_every_device(#suite, #name, __FILE__, __LINE__, suite##_##name); \
  static void suite##_##name(const ::cubist::Device& device)
