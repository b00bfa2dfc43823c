// `cubist selftest`.

#include "cubist/detail/selftest.hpp"

#include <algorithm>
#include <array>

#include "fuzz/trial.hpp"
#include "opening.hpp"
#include "subcommands.hpp"

namespace cubist::command {
namespace {

using namespace std::chrono_literals;
using namespace detail::selftest;

constexpr int kernels_of_each_kind = 10;
constexpr int most_refusals = 100;
constexpr auto time_for_shrinking = 20s;

struct Part {
  std::string name;
  int passed = 0;
  int failed = 0;
};

/// Long kernels, and those with wide vectors, would take most of the time.
bool is_slow_to_compile(const std::string& source) {
  return std::ranges::count(source, '\n') > 70 ||
         std::ranges::any_of(std::array{", 16>", ", 32>", ", 64>"}, [&](const char* width) {
           return source.find(width) != std::string::npos;
         });
}

/// The generator knows neither a small GPU's limits, nor that Intel's lack some atomics.
bool is_beyond_the_device(const fuzz::Failure& failure) {
  return failure.thrower != nullptr &&
         (failure.kind == ErrorKind::limit_exceeded || failure.kind == ErrorKind::unsupported);
}

class SelfTest {
 public:
  SelfTest(const DeviceProperties& device, std::uint64_t seed)
      : trial_{Device::open("check", trial_options(device.target)),
               Device::open(device.name, trial_options(device.target)), 120s},
        seed_(seed) {}

  void run() {
    const Target& target = trial_.device.properties().target;
    run_cases("basics", basic_cases(target, seed_));
    run_random("arithmetic", "");
    run_cases("math", math_cases(target, seed_));
    target.supports.planes ? run_random("planes", "= plane_") : run_cases("planes", {});
    run_random("barriers", "sync_");
    run_random("atomics", "Atomic<");
    run_cases("matrices", matrix_cases(target, seed_));
    run_cases("library", library_cases(seed_));
  }

  std::vector<Part> parts;
  std::string reproducer;  ///< Of the first failure.

 private:
  /// The next kernels whose source has `word`.
  void run_random(const char* name, std::string_view word) {
    const Progress progress(std::string("Testing ") + name);
    Part& part = parts.emplace_back(name);
    int refusals = 0;
    while (part.passed + part.failed < kernels_of_each_kind) {
      const fuzz::Kernel kernel = trial_.kernel_for(seed_ + kernels_made_++);
      const std::string source = to_source(kernel);
      if (source.find(word) == std::string::npos || is_slow_to_compile(source)) continue;
      const std::optional<fuzz::Failure> failure = trial_.attempt(kernel);
      const bool fails = failure.has_value();
      if (fails && is_beyond_the_device(*failure) && ++refusals < most_refusals) continue;
      ++(fails ? part.failed : part.passed);
      if (fails && reproducer.empty())
        reproducer =
            trial_.reproducer(kernel, std::chrono::steady_clock::now() + time_for_shrinking);
    }
  }

  void run_cases(const char* name, const std::vector<Case>& cases) {
    const Progress progress(std::string("Testing ") + name);
    Part& part = parts.emplace_back(name);
    for (const Case& each : cases) {
      const std::optional<Fault> fault = fault_in(each, trial_.reference, trial_.device);
      ++(fault ? part.failed : part.passed);
      if (fault && reproducer.empty()) reproducer = fault->description + "\n";
    }
  }

  fuzz::Trial trial_;
  std::uint64_t seed_;
  std::uint64_t kernels_made_ = 0;
};

}  // namespace

Report report_selftest(const std::string& name, std::uint64_t seed) {
  const DeviceProperties device = open_device(name).properties();
  if (device.target.backend == "check")
    throw UsageError("check is what the others are compared with: name another device");
  SelfTest test(device, seed);
  test.run();

  const bool passes = test.reproducer.empty();
  Report report{.json = {{"name", device.name},
                         {"description", device.description},
                         {"driver", device.driver},
                         {"plane_size", device.target.plane_size},
                         {"version", CUBIST_VERSION},
                         {"seed", seed},
                         {"passed", passes}},
                .text = device.name + ": " + device.description + '\n',
                .finds_a_fault = !passes};
  report.add_row("driver", device.driver);
  report.add_row("Cubist", CUBIST_VERSION ", planes of " +
                               std::to_string(device.target.plane_size) + ", seed " +
                               std::to_string(seed));
  for (const auto& [part, passed, failed] : test.parts) {
    report.json["parts"][part] = {{"passed", passed}, {"failed", failed}};
    report.add_row(part, passed + failed == 0
                             ? "skipped: the device has no planes"
                             : std::to_string(passed) + " passed" +
                                   (failed == 0 ? "" : ", " + std::to_string(failed) + " FAILED"));
  }
  if (passes) {
    report.text += "PASSED: every result agrees with check.\n";
  } else {
    report.json["reproducer"] = test.reproducer;
    report.text +=
        "FAILED: do not trust this device's results. Put all of this output in a bug report.\n\n" +
        test.reproducer;
  }
  return report;
}

}  // namespace cubist::command
