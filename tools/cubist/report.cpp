#include "report.hpp"

#include <unistd.h>

#include <array>
#include <cstdio>
#include <iomanip>
#include <sstream>

namespace cubist::command {
namespace {

bool has_terminal() { return isatty(STDERR_FILENO) != 0; }

}  // namespace

void Report::add_row(std::string_view label, const std::string& value) {
  std::ostringstream row;
  row << "  " << std::left << std::setw(18) << label << value << '\n';
  text += row.str();
}

std::string quantity(double value, std::string_view unit) {
  constexpr std::array prefixes{"n", "u", "m", "", "k", "M", "G", "T", "P"};
  std::size_t prefix = 0;
  value *= 1e9;
  for (; value >= 999.5 && prefix + 1 < prefixes.size(); ++prefix) value /= 1000;
  const int decimals = value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value << ' ' << prefixes[prefix] << unit;
  return text.str();
}

std::string byte_count(std::size_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  std::size_t unit = 0;
  double value = bytes;
  for (; value >= 1024; ++unit) value /= 1024;
  std::ostringstream text;
  text << std::setprecision(value < 999.5 ? 3 : 4) << value << ' ' << units[unit];
  return text.str();
}

Progress::Progress(const std::string& activity) {
  if (has_terminal()) std::fprintf(stderr, "%s... ", activity.c_str());
}

Progress::~Progress() {
  if (has_terminal()) std::fputs("\r\033[K", stderr);
}

}  // namespace cubist::command
