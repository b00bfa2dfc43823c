#pragma once

/// @file
/// Source locations for error messages.

namespace cubist {

/// A source line, like `std::source_location`. Functions of the language take one as a defaulted
/// last parameter; a helper that does the same and passes it on has its errors reported at its
/// caller's line.
struct Location {
  const char* file = nullptr;  ///< Null if the line is unknown.
  unsigned line = 0;           ///< Counted from 1.

  /// As a default argument, the line of the call.
  static constexpr Location current(const char* file = __builtin_FILE(),
                                    unsigned line = __builtin_LINE()) {
    return {file, line};
  }
};

}  // namespace cubist
