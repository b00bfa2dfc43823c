#pragma once

/// @file
/// How failures are reported.

#include <cstdint>
#include <stdexcept>
#include <string>

#include "cubist/export.hpp"

namespace cubist {

/// What went wrong, for a program to act on.
enum class ErrorKind {
  invalid_argument,  ///< A host call was given something it cannot use.
  invalid_kernel,    ///< A kernel breaks a rule of the language.
  unsupported,       ///< A kernel needs a feature that the device lacks.
  limit_exceeded,    ///< A kernel or a launch is larger than a stated limit.
  out_of_memory,     ///< An allocation failed. The device stays usable.
  check_failed,      ///< In an earlier launch, an assertion or a run-time check failed.
  unavailable,       ///< The device asked for is absent.
  driver,            ///< The device's driver reported a failure.
  internal,          ///< A bug in Cubist.
  device_lost,       ///< The device has failed for good, and its buffers' contents are gone.
  capturing,         ///< The call cannot be part of a graph, and one is being captured.
};

/// The only exception that Cubist throws. For a kernel, the message starts with `file:line`.
class CUBIST_API Error : public std::runtime_error {
 public:
  /// `message` becomes `what()`.
  Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}
  /// What went wrong, for a program to act on.
  [[nodiscard]] ErrorKind kind() const noexcept { return kind_; }

 private:
  ErrorKind kind_;
};

}  // namespace cubist
