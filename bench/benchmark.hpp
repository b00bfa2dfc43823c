#pragma once

// What a benchmark is, and how a source file adds one.

#include <functional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <cubist/runtime/device.hpp>

namespace cubist::bench {

/// One comparison of Cubist with a peer, or with a budget.
struct Row {
  std::string name;
  std::string peer;
  std::string unit;  ///< Of `ours` and `theirs`.
  double ours;
  double theirs;
  double ratio;   ///< Our speed over the peer's: more is better.
  double target;  ///< The least ratio that Cubist aims for.
  std::string note{};
  bool meets_conditions = true;  ///< Those other than the ratio, which the note explains.

  [[nodiscard]] bool met() const { return meets_conditions && ratio >= target; }
};

/// The median seconds that each side took.
struct Times {
  double ours;
  double theirs;
};

struct Unit {
  const char* name;
  double per_second;
};
inline constexpr Unit milliseconds{"ms", 1e3};
inline constexpr Unit microseconds{"us", 1e6};

inline Row bandwidth_row(std::string name, std::string peer, double bytes, Times times,
                         double target) {
  return {.name = std::move(name),
          .peer = std::move(peer),
          .unit = "GB/s",
          .ours = bytes / times.ours / 1e9,
          .theirs = bytes / times.theirs / 1e9,
          .ratio = times.theirs / times.ours,
          .target = target};
}

inline Row latency_row(std::string name, std::string peer, Unit unit, Times times, double target) {
  return {.name = std::move(name),
          .peer = std::move(peer),
          .unit = unit.name,
          .ours = times.ours * unit.per_second,
          .theirs = times.theirs * unit.per_second,
          .ratio = times.theirs / times.ours,
          .target = target};
}

/// A cost that has a limit instead of a peer.
inline Row budget_row(std::string name, std::string unit, double cost, double limit,
                      std::string note = {}) {
  return {.name = std::move(name),
          .peer = "budget",
          .unit = std::move(unit),
          .ours = cost,
          .theirs = limit,
          .ratio = limit / cost,
          .target = 1,
          .note = std::move(note)};
}

/// Thrown by a benchmark whose peer is not on this machine. Any other exception is a failure.
struct Skipped : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// The `cuda` device that is the same GPU.
inline Device cuda_beside(const Device& device) {
  if (device.properties().target.backend == "cuda") return device;
  for (const DeviceInfo& info : devices()) {
    if (info.available && info.name.starts_with("cuda") &&
        device.properties().description.starts_with(info.description)) {
      return Device::open(info.name);
    }
  }
  throw Skipped("no cuda device is the same GPU");
}

struct Benchmark {
  std::string name;
  std::string backend;
  /// Checks the results of both sides, then times them.
  std::function<std::vector<Row>(const Device& device)> run;
  bool on_request = false;  ///< Runs only when the filter is its whole name.
};

std::vector<Benchmark>& benchmarks();

/// A static one of these adds a benchmark to the program.
struct Registration {
  explicit Registration(Benchmark benchmark) { benchmarks().push_back(std::move(benchmark)); }
};

}  // namespace cubist::bench
