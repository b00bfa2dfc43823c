#pragma once

namespace cubist {

/// A source line. Functions of the language take one as a defaulted last parameter; a helper that
/// does the same and passes it on has its errors reported at its caller's line.
struct Location {
  const char* file = nullptr;
  unsigned line = 0;

  /// As a default argument, the line of the call.
  static constexpr Location current(const char* file = __builtin_FILE(),
                                    unsigned line = __builtin_LINE()) {
    return {file, line};
  }
};

}  // namespace cubist
