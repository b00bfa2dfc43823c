#include "report.hpp"

#include <cstdio>
#include <nlohmann/json.hpp>

namespace cubist::bench {

void print_heading(const DeviceProperties& device) {
  std::printf("\n%s: %s\n%-27s %-22s %9s %9s %-5s %6s %6s\n", device.name.c_str(),
              device.description.c_str(), "name", "peer", "ours", "theirs", "unit", "ratio",
              "target");
}

void print_row(const Row& row) {
  std::printf("%-27s %-22s %9.2f %9.2f %-5s %6.3f %6.3f  %-6s %s\n", row.name.c_str(),
              row.peer.c_str(), row.ours, row.theirs, row.unit.c_str(), row.ratio, row.target,
              row.met() ? "met" : "MISSED", row.note.c_str());
  std::fflush(stdout);
}

void print_json(const std::vector<Result>& results) {
  auto rows = nlohmann::ordered_json::array();
  for (const auto& [device, row] : results) {
    rows.push_back({{"name", row.name},
                    {"device", device.target.backend},
                    {"peer", row.peer},
                    {"ratio", row.ratio},
                    {"target", row.target},
                    {"met", row.met()},
                    {"ours", row.ours},
                    {"theirs", row.theirs},
                    {"unit", row.unit},
                    {"hardware", device.description},
                    {"note", row.note}});
  }
  std::puts(rows.dump(2).c_str());
}

}  // namespace cubist::bench
