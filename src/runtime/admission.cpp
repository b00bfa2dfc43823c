#include "runtime/admission.hpp"

#include <string>

#include "base/unavailable.hpp"
#include "calibration/calibrate.hpp"
#include "cubist/detail/selftest.hpp"
#include "runtime/cache/measurements.hpp"
#include "runtime/host/options.hpp"
#include "runtime/streams/rehearsal.hpp"

namespace cubist::runtime {
namespace {

namespace selftest = detail::selftest;

constexpr std::string_view passed = "passed";

[[noreturn]] void refuse(const DeviceProperties& device, const std::string& what,
                         std::string fault) {
  fault.insert(fault.find('\n') + 1, "  ");
  throw base::unavailable(
      device.name + ", " + device.description + " with " + device.driver + ", " + what +
          " its self-test, so Cubist does not use it:\n  " + fault,
      "use vulkan or cpu, and put the output of `CUBIST_DRIVER_BEHAVIOUR=all cubist selftest " +
          device.name + "` in a bug report");
}

/// `passed`, or the first wrong result. It has devices of its own, and so leaves no trace in the
/// user's statistics, dumps or profile.
std::string run_self_test(const DeviceProperties& tested, const OpenUntested& open) {
  const Rehearsal::Pause launches_run;
  DeviceOptions options = selftest::trial_options(tested.target);
  options.dump_folder = options.dump_target = options.profile_file = "off";
  options.memory_cap_bytes = SIZE_MAX;
  options = complete_options(options);
  const Device reference = open("check", options);
  const Device device = open(tested.name, options);
  for (const selftest::Case& each : selftest::quick_cases(tested.target)) {
    const std::optional<selftest::Fault> fault = fault_in(each, reference, device);
    if (!fault) continue;
    // An error may be gone next time, as when another process has all the memory.
    if (!fault->is_wrong_result) refuse(tested, "cannot run", fault->description);
    return fault->description;
  }
  device.trim();
  return std::string(passed);
}

}  // namespace

void require_passed_self_test(const hal::Device& device, const DeviceOptions& options,
                              const OpenUntested& open) {
  if (calibration::is_driver_taken_on_trust()) return;
  const DeviceProperties& properties = device.properties();
  const std::string verdict =
      measured_once(options, "self-test", properties.name + " " + device.identity(),
                    properties.target, [&] { return run_self_test(properties, open); });
  if (verdict != passed) refuse(properties, "gave a wrong result in", verdict);
}

}  // namespace cubist::runtime
