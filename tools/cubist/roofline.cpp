// `cubist roofline`.

#include <algorithm>
#include <iomanip>
#include <iterator>
#include <sstream>

#include "cubist/runtime/profile.hpp"
#include "launch_cost.hpp"
#include "opening.hpp"
#include "subcommands.hpp"

namespace cubist::command {
namespace {

void add_roofline(Report& report, Json& json, const Device& device) {
  const Progress progress("Measuring bandwidth and arithmetic on " + device.properties().name);
  const Roofline roofline = measure_roofline(device);
  json["bytes_per_second"] = roofline.bytes_per_second;
  report.add_row("bandwidth", quantity(roofline.bytes_per_second, "B/s"));
  for (const auto& [element, rate] : roofline.peaks) {
    const Type type{element};
    json["operations_per_second"][type.name()] = rate;
    std::ostringstream row;
    row << std::left << std::setw(14) << quantity(rate, type.is_float() ? "FLOP/s" : "OP/s")
        << "the limit from " << std::setprecision(3) << rate / roofline.bytes_per_second
        << " operations a byte";
    report.add_row(type.name(), row.str());
  }
}

void add_launch_cost(Report& report, Json& json, const Device& device) {
  const Progress progress("Measuring launches on " + device.properties().name);
  const LaunchCost cost = measure_launch_cost(device);
  json["launch_seconds"] = {
      {"host", cost.host}, {"queued", cost.queued}, {"round_trip", cost.round_trip}};
  report.add_row("launch, host", quantity(cost.host, "s"));
  report.add_row("launch, queued", quantity(cost.queued, "s"));
  report.add_row("launch and sync", quantity(cost.round_trip, "s"));
}

}  // namespace

Report report_rooflines(const std::vector<std::string>& names) {
  // A wrong name is found before any time is spent.
  std::vector<Device> devices;
  std::ranges::transform(names, std::back_inserter(devices), open_device);
  Report report;
  for (const Device& device : devices) {
    const DeviceProperties& properties = device.properties();
    if (!report.text.empty()) report.text += '\n';
    report.text += properties.name + ": " + properties.description + '\n';
    Json json{{"name", properties.name}, {"description", properties.description}};
    add_roofline(report, json, device);
    add_launch_cost(report, json, device);
    report.json["devices"].push_back(json);
  }
  return report;
}

}  // namespace cubist::command
