#pragma once

// The format strings of `print`: `{[index][:[[fill]align][sign][#][0][width][.precision][type]]}`,
// with the meanings that std::format gives them.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cubist/type.hpp"

namespace cubist::base {

/// What follows the colon in a placeholder. A character that was not given is 0.
struct FormatSpec {
  std::string fill = " ";
  char align = 0;
  char sign = 0;
  bool shows_base = false;
  bool pads_with_zeros = false;
  std::size_t width = 0;
  std::optional<int> precision;
  char type = 0;
};

/// A format, checked against the types of its values.
class PrintFormat {
 public:
  /// Throws `ErrorKind::invalid_kernel` if the two do not agree.
  PrintFormat(std::string_view format, std::span<const Type> types);

  /// Appends what one `print` writes. `lanes` has the bits of every lane of every value, in order,
  /// each zero-extended. Vectors come out as `[1, 2]`, and narrow floats as the `float` they equal.
  void append_to(std::string& text, std::span<const std::uint64_t> lanes) const;

 private:
  struct Field {
    std::string before;
    FormatSpec spec;
    Type type;
    std::size_t first_lane;
  };
  std::vector<Field> fields_;
  std::string after_;
};

struct Argument {
  std::optional<std::string_view> text;
  std::size_t values = 0;  ///< Several are a struct's, and come out as a vector does.
};

/// The same format with the arguments that are host text written into it, and a placeholder for
/// each value of the others. Throws as `PrintFormat` does.
std::string embed_text(std::string_view format, std::span<const Argument> arguments);

}  // namespace cubist::base
