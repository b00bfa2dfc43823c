#pragma once

#include <cstddef>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>
#include <string_view>

namespace cubist::command {

using Json = nlohmann::ordered_json;

/// What a subcommand found, in both the forms in which it can be printed.
struct Report {
  Json json;
  std::string text;
  bool finds_a_fault = false;  ///< In a device. The report is printed all the same.

  /// Adds an indented line to the text, with its value in a column.
  void add_row(std::string_view label, const std::string& value);
};

/// A mistake in how the command was called.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Three digits and a prefix for a power of 1,000: `4.21 TB/s`, `12.0 us`.
std::string quantity(double value, std::string_view unit);
/// With a prefix for a power of 1,024: `48 KiB`, `1.5 GiB`.
std::string byte_count(std::size_t bytes);

/// Says what is going on while it lives, if standard error is a terminal.
class Progress {
 public:
  explicit Progress(const std::string& activity);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();
};

}  // namespace cubist::command
