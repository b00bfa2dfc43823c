#include "runtime/host/messages.hpp"

#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <new>

#include "runtime/host/files.hpp"

namespace cubist::runtime {

ClassicLocale::ClassicLocale() {
  static auto* const classic = newlocale(LC_ALL_MASK, "C", nullptr);
  previous_ = uselocale(classic);
}

std::string formatted(const char* format, ...) {
  const ClassicLocale classic;
  std::va_list values;
  va_start(values, format);
  char* text = nullptr;
  const int size = vasprintf(&text, format, values);
  va_end(values);
  if (size < 0) throw std::bad_alloc();
  const std::unique_ptr<char, void (*)(void*)> owner(text, std::free);
  return text;
}

void say(const std::string& text) {
  const SurviveFileLimit survive;
  std::fputs(text.c_str(), stderr);
}

void warn(const DeviceOptions& options, const std::string& trouble) {
  if (options.log != LogLevel::off) say("cubist: warning: " + trouble + "\n");
}

}  // namespace cubist::runtime
