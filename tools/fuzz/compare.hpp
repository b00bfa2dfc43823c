#pragma once

#include <functional>
#include <optional>
#include <string>

#include "fuzz/kernel.hpp"

namespace cubist::fuzz {

struct Failure {
  const Device* thrower = nullptr;  ///< Null if both ran, and their results differ.
  ErrorKind kind{};
  std::string description;

  [[nodiscard]] bool is_like(const Failure& other) const {
    return thrower == other.thrower && kind == other.kind;
  }
};

/// Runs the kernel on both. Their memory must agree bit for bit, but for which NaN a NaN is.
std::optional<Failure> compare(const Kernel& kernel, const Device& reference, const Device& device);

/// Takes statements and operations out for as long as the kernel still `fails`. The kernels that it
/// tries are well formed and they end, but they may race.
Kernel shrink(Kernel kernel, const std::function<bool(const Kernel&)>& fails);

}  // namespace cubist::fuzz
