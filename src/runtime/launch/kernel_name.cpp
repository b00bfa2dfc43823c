#include "runtime/launch/kernel_name.hpp"

#include <locale>

namespace cubist::runtime {

// g++: "... [with auto Kernel = ns::blur<float>; ...]". clang: "... [Kernel = &ns::blur]".
std::string kernel_name(std::string_view signature) {
  constexpr std::string_view marker = "Kernel = ";
  const std::size_t start = signature.find(marker);
  if (start == std::string_view::npos) return "kernel";
  std::string name;
  int depth = 0;
  for (const char c : signature.substr(start + marker.size())) {
    if (c == '<' || c == '(') ++depth;
    if (c == '>' || c == ')') --depth;
    if (depth > 0) continue;
    if (c == ';' || c == ']') break;
    if (c == ':' || c == '{') name.clear();
    if (std::isalnum(c, std::locale::classic()) || c == '_') name += c;
  }
  return name.empty() ? "lambda" : name;
}

}  // namespace cubist::runtime
