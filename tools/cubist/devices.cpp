// `cubist devices`.

#include <algorithm>
#include <cstdio>
#include <utility>

#include "capabilities.hpp"
#include "cubist/error.hpp"
#include "opening.hpp"
#include "subcommands.hpp"

namespace cubist::command {
namespace {

enum class Detail { main, all };

/// Empty, with a warning, if `CUBIST_DEVICE` names one that is absent: the list then shows why.
std::string default_name() {
  try {
    const Progress progress("Opening the default device");
    return Device::open().properties().name;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::invalid_argument) throw UsageError(error.what());
    std::fprintf(stderr, "cubist: warning: the default device does not open: %s\n",
                 explain(error).reason.c_str());
    return {};
  }
}

Json json_of(const DeviceProperties& device, bool is_default) {
  const Target& target = device.target;
  return {{"name", device.name},
          {"available", true},
          {"default", is_default},
          {"description", device.description},
          {"backend", target.backend},
          {"architecture", target.architecture},
          {"driver", device.driver},
          {"is_gpu", device.is_gpu},
          {"multiprocessors", device.multiprocessors},
          {"memory_bytes", device.memory_bytes},
          {"max_buffer_bytes", std::min(device.max_buffer_bytes, device.memory_bytes)},
          {"cubes_make_progress", device.cubes_make_progress},
          {"plane_size", target.plane_size},
          {"max_units", target.max_units},
          {"max_shared_bytes", target.max_shared_bytes},
          {"max_local_bytes", target.max_local_bytes},
          {"max_argument_words", target.max_argument_words},
          {"max_lanes", target.max_lanes},
          {"simd_registers", target.simd_registers},
          {"simd_bytes", target.simd_bytes},
          {"features", flags_of(target.features)},
          {"supports", flags_of(target.supports)},
          {"guarantees", flags_of(target.guarantees)}};
}

/// The names of the flags that have a value, over as many rows as they need.
void add_flags(Report& report, std::string_view label, const Json& flags, bool value) {
  constexpr std::size_t width = 78;
  std::string line;
  for (const auto& flag : flags.items()) {
    if (flag.value() != value) continue;
    if (line.size() + flag.key().size() >= width) {
      report.add_row(std::exchange(label, ""), std::exchange(line, ""));
    }
    line += (line.empty() ? "" : " ") + flag.key();
  }
  if (!line.empty()) report.add_row(label, line);
}

void add_present(Report& report, const DeviceProperties& device, bool is_default, Detail detail) {
  const Target& target = device.target;
  const Json json = json_of(device, is_default);
  report.json["devices"].push_back(json);
  report.text += device.name + ": " + device.description + (is_default ? " (default)\n" : "\n");
  std::string processors = target.architecture;
  if (device.multiprocessors > 1 || !device.is_gpu) {
    processors += (processors.empty() ? "" : ", ") + std::to_string(device.multiprocessors) +
                  (device.is_gpu ? " multiprocessor" : " thread") +
                  (device.multiprocessors == 1 ? "" : "s");
  }
  if (!processors.empty()) report.add_row("processor", processors);
  if (!device.driver.empty()) report.add_row("driver", device.driver);
  report.add_row("memory", byte_count(device.memory_bytes) + ", at most " +
                               byte_count(json["max_buffer_bytes"]) + " a buffer");
  report.add_row("a cube", "at most " + std::to_string(target.max_units) + " units in planes of " +
                               std::to_string(target.plane_size) + ", and " +
                               byte_count(target.max_shared_bytes) + " of shared memory");
  if (detail == Detail::main) return;
  report.add_row("a unit", "at most " + byte_count(target.max_local_bytes) + " of local arrays");
  report.add_row("a launch",
                 "at most " + std::to_string(target.max_argument_words) + " words of arguments");
  report.add_row("forward progress", device.cubes_make_progress ? "yes" : "not promised");
  add_flags(report, "in hardware", json["features"], true);
  add_flags(report, "without hardware", json["features"], false);
  add_flags(report, "supported", json["supports"], true);
  add_flags(report, "not supported", json["supports"], false);
  add_flags(report, "guaranteed", json["guarantees"], true);
  add_flags(report, "not guaranteed", json["guarantees"], false);
}

void add_absent(Report& report, const std::string& name, const Error& error) {
  const auto [reason, fix] = explain(error);
  report.json["devices"].push_back(
      {{"name", name}, {"available", false}, {"default", false}, {"reason", reason}, {"fix", fix}});
  report.text += name + ": absent\n";
  report.add_row("reason", reason);
  if (!fix.empty()) report.add_row("fix", fix);
}

std::vector<DeviceInfo> find_devices() {
  const Progress progress("Looking for devices");
  return devices();
}

}  // namespace

Report report_all_devices() {
  const std::string usual = default_name();
  Report report;
  for (const DeviceInfo& info : find_devices()) {
    if (!report.text.empty()) report.text += '\n';
    try {
      const Progress progress("Opening " + info.name);
      add_present(report, Device::open(info.name).properties(), info.name == usual, Detail::main);
    } catch (const Error& error) {
      add_absent(report, info.name, error);
    }
  }
  return report;
}

Report report_devices(const std::vector<std::string>& names) {
  const std::string usual = default_name();
  Report report;
  for (const std::string& name : names) {
    if (!report.text.empty()) report.text += '\n';
    const Progress progress("Opening " + name);
    const Device device = open_device(name);
    add_present(report, device.properties(), device.properties().name == usual, Detail::all);
  }
  return report;
}

}  // namespace cubist::command
