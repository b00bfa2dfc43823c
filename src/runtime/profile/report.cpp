#include "runtime/profile/report.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <llvm/Support/Format.h>
#include <llvm/Support/JSON.h>
#include <llvm/Support/raw_ostream.h>

#include "runtime/host/messages.hpp"

namespace cubist::runtime {
namespace {

const char* name_of(Activity activity) {
  static constexpr std::array names{"kernel", "scope",     "transfer", "graph",
                                    "tuning", "compiling", "library"};
  return names.at(static_cast<std::size_t>(activity));
}

/// Names are the user's, and must neither break a line nor command a terminal.
std::string printable(std::string text) {
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' || c == 0x7F; }, '?');
  return text;
}

void print_rate(llvm::raw_ostream& out, double per_second) {
  if (per_second > 0) {
    out << llvm::format(" %10.1f", per_second / 1e9);
  } else {
    out << llvm::right_justify("-", 11);
  }
}

void print_row(llvm::raw_ostream& out, const ProfileRow& row) {
  out << llvm::format("%8zu %11.3f %10.1f %10.1f %10.1f", row.calls, row.seconds * 1e3,
                      row.seconds / row.calls * 1e6, row.shortest_seconds * 1e6,
                      row.longest_seconds * 1e6);
  print_rate(out, row.bytes_per_second);
  print_rate(out, row.operations_per_second);
  if (row.roofline_share) {
    out << llvm::format(" %7.0f%%", *row.roofline_share * 100);
  } else {
    out << llvm::right_justify("-", 9);
  }
  out << "  " << llvm::left_justify(name_of(row.activity), 10) << printable(row.name) << '\n';
}

std::string as_utf8(const std::string& text) {
  return llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text);
}

void write_label(llvm::json::OStream& json, const char* what, std::size_t process,
                 std::size_t track, const std::string& label) {
  json.value(llvm::json::Object{{"ph", "M"},
                                {"name", what},
                                {"pid", process},
                                {"tid", track + 1},
                                {"args", llvm::json::Object{{"name", as_utf8(label)}}}});
}

void write_microseconds(llvm::json::OStream& json, const char* key, double seconds) {
  json.attributeBegin(key);
  json.rawValue([&](llvm::raw_ostream& out) { out << llvm::format("%.3f", seconds * 1e6); });
  json.attributeEnd();
}

void write_bar(llvm::json::OStream& json, const DeviceProfile& profile, std::size_t process,
               const TraceBar& bar, double origin) {
  const ProfileRow& row = profile.rows[bar.row];
  const auto number = [&](const char* key, double value) {
    if (value > 0 && std::isfinite(value)) json.attribute(key, value);
  };
  json.object([&] {
    json.attribute("ph", "X");
    json.attribute("name", as_utf8(row.name));
    json.attribute("cat", name_of(row.activity));
    json.attribute("pid", process);
    json.attribute("tid", bar.track + 1);
    write_microseconds(json, "ts", bar.start_seconds - origin);
    write_microseconds(json, "dur", bar.seconds);
    json.attributeObject("args", [&] {
      number("bytes", bar.work.bytes);
      number("operations", bar.work.operations);
      if (row.roofline_share) {
        number("roofline share", profile.roofline->least_seconds(bar.work) / bar.seconds);
      }
    });
  });
}

}  // namespace

std::vector<ProfileRow> longest_first(std::vector<ProfileRow> rows) {
  std::erase_if(rows, [](const ProfileRow& row) { return row.calls == 0; });
  std::ranges::sort(rows, std::greater{}, &ProfileRow::seconds);
  return rows;
}

std::string table_of(const DeviceProfile& profile) {
  const ClassicLocale classic;
  std::string text;
  llvm::raw_string_ostream out(text);
  out << "cubist: profile of " << profile.device << '\n';
  if (profile.roofline) {
    out << llvm::format("  roofline: %.0f GB/s", profile.roofline->bytes_per_second / 1e9);
    for (const auto& [element, rate] : profile.roofline->peaks) {
      out << ", " << Type{element}.name() << llvm::format(" %.0f GOP/s", rate / 1e9);
    }
    out << '\n';
  }
  out << "   calls    total ms    mean us     min us     max us       GB/s      GOP/s roofline\n";
  ProfileRow compiling{.name = "all kernels",
                       .activity = Activity::compiling,
                       .shortest_seconds = std::numeric_limits<double>::max()};
  for (const ProfileRow& row : longest_first(profile.rows)) {
    if (row.activity != Activity::compiling) {
      print_row(out, row);
      continue;
    }
    compiling.calls += row.calls;
    compiling.seconds += row.seconds;
    compiling.shortest_seconds = std::min(compiling.shortest_seconds, row.shortest_seconds);
    compiling.longest_seconds = std::max(compiling.longest_seconds, row.longest_seconds);
  }
  if (compiling.calls > 0) print_row(out, compiling);
  if (profile.bars_left_out > 0) {
    out << "  the last " << profile.bars_left_out << " calls are not in the trace\n";
  }
  return text;
}

std::string trace_of(std::span<const DeviceProfile> profiles) {
  const ClassicLocale classic;
  double origin = std::numeric_limits<double>::max();
  for (const DeviceProfile& profile : profiles) {
    for (const TraceBar& bar : profile.bars) origin = std::min(origin, bar.start_seconds);
  }
  std::string text;
  llvm::raw_string_ostream out(text);
  llvm::json::OStream json(out);
  json.object([&] {
    json.attributeArray("traceEvents", [&] {
      for (std::size_t process = 1; const DeviceProfile& profile : profiles) {
        write_label(json, "process_name", process, 0, profile.device);
        for (std::size_t track = 0; track < profile.tracks.size(); ++track) {
          write_label(json, "thread_name", process, track, profile.tracks[track]);
        }
        for (const TraceBar& bar : profile.bars) write_bar(json, profile, process, bar, origin);
        ++process;
      }
    });
  });
  return text + '\n';
}

}  // namespace cubist::runtime
