#include "opening.hpp"

#include <string_view>

#include "cubist/error.hpp"
#include "report.hpp"

namespace cubist::command {

Absence explain(const Error& error) {
  constexpr std::string_view prefix = "\n  fix: ";
  const std::string message = error.what();
  const std::size_t split = message.find(prefix);
  if (split == std::string::npos) return {message, ""};
  return {message.substr(0, split), message.substr(split + prefix.size())};
}

Device open_device(const std::string& name) {
  try {
    return Device::open(name);
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::invalid_argument) throw UsageError(error.what());
    throw;
  }
}

}  // namespace cubist::command
