#pragma once

#include <string>
#include <string_view>

#include "cubist/error.hpp"

namespace cubist::base {

/// Starts the last line of the error for an absent device.
inline constexpr std::string_view fix_prefix = "\n  fix: ";

/// Why a device is absent, and the one thing that the user can do about it.
inline Error unavailable(const std::string& reason, std::string_view fix) {
  return {ErrorKind::unavailable, reason + std::string(fix_prefix) + std::string(fix)};
}

/// Such an error's message without its fix.
inline std::string reason_of(const Error& error) {
  const std::string_view message = error.what();
  return std::string(message.substr(0, message.find(fix_prefix)));
}

}  // namespace cubist::base
