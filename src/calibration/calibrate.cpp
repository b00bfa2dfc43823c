// Derives a device's guarantees from its driver's measured behaviour.

#include "calibration/calibrate.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ranges>
#include <utility>
#include <vector>

#include "base/bytes.hpp"
#include "base/unavailable.hpp"
#include "calibration/fragments.hpp"
#include "calibration/probe.hpp"
#include "calibration/products.hpp"

namespace cubist::calibration {
namespace {

using enum Behaviour;

/// In the order of `Behaviour`.
constexpr auto behaviour_names = std::to_array<std::string_view>(
    {"runs_kernels", "long_loops", "rounds_to_nearest", "consecutive_planes", "strict_arithmetic",
     "special_values", "f32_subnormals", "f64_subnormals", "fused_fma", "exact_division",
     "exact_flex32"});

/// `CUBIST_DRIVER_BEHAVIOUR`, with which a test stands in for the probe.
struct Override {
  bool skips_probe = false;
  std::vector<std::pair<Behaviour, bool>> findings;

  [[nodiscard]] Behaviours applied_to(Behaviours found) const {
    for (const auto& [which, holds] : findings) found.set(which, holds);
    return found;
  }
};

Override read_override() {
  const char* text = std::getenv("CUBIST_DRIVER_BEHAVIOUR");
  Override result;
  for (const auto part : std::views::split(std::string_view(text != nullptr ? text : ""), ',')) {
    const std::string_view word(part.begin(), part.end());
    const bool holds = !word.starts_with('-');
    const auto* name = std::ranges::find(behaviour_names, word.substr(holds ? 0 : 1));
    if (name != behaviour_names.end()) {
      result.findings.emplace_back(static_cast<Behaviour>(name - behaviour_names.begin()), holds);
    } else if (word == "all") {
      result.skips_probe = true;
    } else {
      std::string names;
      for (const std::string_view known : behaviour_names) (names += ", ") += known;
      throw Error(ErrorKind::invalid_argument, "CUBIST_DRIVER_BEHAVIOUR names '" +
                                                   std::string(word) + "', but may list only all" +
                                                   names + "; a '-' before a name denies it");
    }
  }
  return result;
}

[[noreturn]] void refuse_short_loops(const std::string& name) {
  throw base::unavailable(
      name +
          " ends long loops early, which gives wrong results: install a newer driver, "
          "such as lavapipe 26.2 (conda-forge's mesa-lavapipe)",
      "name a newer driver's manifest in VK_ICD_FILENAMES, or use cpu");
}

void require_usable(const std::string& name, Behaviours found) {
  if (!found.has(runs_kernels)) {
    throw base::unavailable(
        name +
            " did not run a test kernel: update the driver, or for one that only "
            "compiles set CUBIST_DRIVER_BEHAVIOUR=all",
        "use cpu until then");
  }
  if (!found.has(long_loops)) refuse_short_loops(name);
  if (!found.has(rounds_to_nearest)) {
    throw base::unavailable(
        name + " does not round sums and products to the nearest float: update the driver",
        "use cpu until then");
  }
}

void calibrate_matrices(hal::Device& device, Target& target, const hal::OpenRequest& request) {
  struct Findings {
    Features features;
    MatrixTiles tiles;
  };
  const Target claimed = target;
  const auto found =
      base::from_bytes<Findings>(request.measure_once("matrices", device.identity(), claimed, [&] {
        keep_working_products(device, target);
        if (target.matrix_tiles.opaque) target.matrix_tiles = measure_fragments(device, target);
        Findings measured{target.features, target.matrix_tiles};
        return base::to_bytes(measured);
      }));
  target.features = found.features;
  target.matrix_tiles = found.tiles;
}

}  // namespace

void calibrate(hal::Device& device, Target& target, const hal::OpenRequest& request) {
  const Override forced = read_override();
  const auto measure = [&] {
    if (forced.skips_probe) return Behaviours{};
    Behaviours found;
    const std::string bytes = request.measure_once("arithmetic", device.identity(), target, [&] {
      found = probe(device, target);
      return found.has(runs_kernels) ? base::to_bytes(found) : "";
    });
    return bytes.empty() ? found : base::from_bytes<Behaviours>(bytes);
  };

  // First the driver's own instructions.
  const Features others = target.features;
  target.features.add(Feature::fused_fma);
  target.features.add(Feature::exact_division);
  const Behaviours native = forced.applied_to(measure());
  require_usable(device.properties().description, native);

  target.features = others;
  if (native.has(fused_fma)) target.features.add(Feature::fused_fma);
  if (native.has(exact_division)) target.features.add(Feature::exact_division);
  target.supports.planes &= native.has(consecutive_planes);
  if (!target.supports.planes) remove_matrices(target);
  if (target.matrix_tiles.opaque && !forced.skips_probe)
    calibrate_matrices(device, target, request);
  Guarantees& promises = target.guarantees;
  promises.whole_planes &= target.supports.planes;
  promises.f32_subnormals &= native.has(f32_subnormals);
  promises.f64_subnormals &= native.has(f64_subnormals) && target.supports.float64;
  promises.special_values &= native.has(special_values);
  promises.strict_arithmetic &= native.has(strict_arithmetic);
  promises.fused_fma = promises.exact_division = true;
  // Nothing corrects a `Flex32`.
  const bool needs_routines = !native.has(fused_fma) || !native.has(exact_division);
  promises.exact_flex32 = native.has(exact_flex32) && !needs_routines;
  if (!needs_routines) return;

  // Then the routines that replace them, which rest on the driver's other arithmetic.
  const Behaviours emulated = measure();
  promises.fused_fma = emulated.has(fused_fma);
  promises.exact_division = emulated.has(exact_division);
}

void require_usable_driver(const std::string& name, Workarounds workarounds) {
  if (!workarounds.has(Workaround::refuse_for_short_loops)) return;
  const Override forced = read_override();
  Behaviours known;
  known.set(long_loops, forced.skips_probe);
  if (!forced.applied_to(known).has(long_loops)) refuse_short_loops(name);
}

bool is_driver_taken_on_trust() { return read_override().skips_probe; }

}  // namespace cubist::calibration
