#pragma once

// A profile as plain data, and its two printed forms.

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cubist/runtime/profile.hpp"

namespace cubist::runtime {

/// One bar of the trace.
struct TraceBar {
  std::size_t row;
  std::size_t track;
  Work work;
  double start_seconds = 0;  ///< By the host's steady clock.
  double seconds = 0;
};

struct DeviceProfile {
  std::string device;
  std::optional<Roofline> roofline{};
  std::vector<ProfileRow> rows{};
  std::vector<std::string> tracks{};
  std::vector<TraceBar> bars{};
  std::size_t bars_left_out = 0;
  bool is_quiet = false;  ///< Whether its table is left unprinted.
};

std::vector<ProfileRow> longest_first(std::vector<ProfileRow> rows);
std::string table_of(const DeviceProfile& profile);
/// In the Trace Event format, with each device as a process.
std::string trace_of(std::span<const DeviceProfile> profiles);

}  // namespace cubist::runtime
