#pragma once

// Settings as people type them: in any case, with spaces or quotes around them, and with the usual
// words for on and off. A value that cannot be meant throws `ErrorKind::invalid_argument`.

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace cubist::runtime {

class Setting {
 public:
  /// A value from the program or its command line. `name` starts a message about it.
  Setting(std::string_view name, std::string_view text);
  /// An environment variable; nothing if it is unset, empty, `auto` or `default`.
  static std::optional<Setting> from_variable(const char* name);

  /// Trimmed, and in lower case.
  [[nodiscard]] const std::string& word() const { return word_; }
  [[nodiscard]] bool is_on() const;
  [[nodiscard]] bool is_off() const;
  /// Whether it reads as a number, a size or a percentage.
  [[nodiscard]] bool is_amount() const;

  /// Such as 4096, 512M or 1.5 GB, in powers of 1024. `SIZE_MAX` for no limit.
  [[nodiscard]] std::size_t bytes() const;
  /// With `~` expanded; empty for off. `what` is "folder" or "file".
  [[nodiscard]] std::string path(std::string_view what) const;

  /// "NAME is 'TEXT', but must be WANTED".
  [[noreturn]] void reject(const std::string& wanted) const;

 private:
  std::string name_;
  std::string text_;
  std::string word_;
};

/// The variable's value; empty if it is unset.
std::string environment_variable(const char* name);

}  // namespace cubist::runtime
