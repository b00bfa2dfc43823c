#pragma once

#include <charconv>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>

namespace cubist::fuzz {

/// A number from the environment.
inline std::uint64_t setting(const char* variable, std::uint64_t fallback) {
  const char* given = std::getenv(variable);
  if (given == nullptr) return fallback;
  const std::string_view text = given;
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error == std::errc{} && end == text.end()) return value;
  throw std::invalid_argument(std::string(variable) + " is '" + given + "', but must be a number");
}

}  // namespace cubist::fuzz
