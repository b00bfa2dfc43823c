#pragma once

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {

inline Device open_check(int plane_size = 32, Checks checks = Checks::silent) {
  return Device::open("check",
                      {.checks = checks, .log = LogLevel::warning, .plane_size = plane_size});
}

/// Expects the read after the launch to throw at the blamed line, once.
inline void expect_fault(const Trial& trial, const Phrases& phrases, const IntKernel& kernel,
                         const Device& device = open_check(),
                         Location where = Location::current()) {
  constexpr std::size_t outputs = 256;
  expect_error_at_line(
      ErrorKind::check_failed, phrases, [&] { run(device, trial, outputs, kernel); }, where);
  EXPECT_NO_THROW(device.sync());
}

}  // namespace cubist::test
