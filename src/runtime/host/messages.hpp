#pragma once

// Text for people, which depends neither on the host's locale nor on room in a log file.

#include <clocale>
#include <string>

#include "cubist/runtime/device.hpp"

namespace cubist::runtime {

/// While it lives, the C library formats and classifies on this thread as in the "C" locale.
class ClassicLocale {
 public:
  ClassicLocale();
  ClassicLocale(const ClassicLocale&) = delete;
  ClassicLocale& operator=(const ClassicLocale&) = delete;
  ~ClassicLocale() { uselocale(previous_); }

 private:
  locale_t previous_;
};

/// As `sprintf` in the "C" locale.
[[gnu::format(printf, 1, 2)]] std::string formatted(const char* format, ...);

/// Writes to standard error.
void say(const std::string& text);
/// A line on standard error, unless the log is off.
void warn(const DeviceOptions& options, const std::string& trouble);

}  // namespace cubist::runtime
