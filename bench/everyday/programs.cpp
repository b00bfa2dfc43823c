#include "everyday/programs.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <regex>

#include "host.hpp"
#include "timing.hpp"

namespace cubist::bench {
namespace {

void require_agreement(const Program& program, const std::vector<float>& ours,
                       const std::vector<float>& theirs) {
  if (std::ranges::min(theirs) == std::ranges::max(theirs))
    throw std::runtime_error(program.name + " has the same result everywhere");
  double strays = 0;
  for (std::size_t k = 0; k < theirs.size(); ++k) {
    if (std::abs(ours[k] - theirs[k]) <= program.tolerance * (1 + std::abs(theirs[k]))) continue;
    if (++strays <= program.stray_share * static_cast<double>(theirs.size())) continue;
    throw std::runtime_error(program.name + " gives " + std::to_string(ours[k]) + " at " +
                             std::to_string(k) + ", and its twin " + std::to_string(theirs[k]));
  }
}

/// The seconds with checks, without them, and of the twin.
std::vector<double> race(const Program& program, const Device& device, const Twins& twins) {
  const Placement place = program.make(device.properties().is_gpu);
  const std::array<Side, 3> sides{{{device}, {device, false}, {twins.device, true, &twins}}};
  std::vector<Instance> instances;
  std::vector<Sample> samples;
  for (const Side& side : sides) {
    const Instance& instance = instances.emplace_back(place(side));
    const Batch batch = batch_on(side.device, instance.work);
    batch(1);
    const int count = std::clamp(static_cast<int>(5e-3 / batch(1)), 1, 100);
    samples.emplace_back([=] { return batch(count); });
  }
  const std::vector<float> expected = instances[2].result();
  require_agreement(program, instances[0].result(), expected);
  require_agreement(program, instances[1].result(), expected);
  return take_turns(7, samples);
}

std::vector<Program> programs_for(const Twins& twins) {
  const char* only = std::getenv("CUBIST_BENCH_MODELS");
  std::vector<Program> chosen;
  for (const auto& group : {simulation_programs(), imaging_programs(), analysis_programs()}) {
    std::ranges::copy_if(group, std::back_inserter(chosen), [&](const Program& program) {
      return (twins.launch || program.has_ispc_twin) &&
             (only == nullptr || std::regex_search(program.name, std::regex(only)));
    });
  }
  return chosen;
}

std::vector<Row> beside_ispc(const Device& device) {
  void* library = dlopen(beside_program("lib/bench/ispc-twins.so").c_str(), RTLD_NOW);
  if (library == nullptr) throw Skipped("its twins were not built, for lack of ISPC");
  const auto find = [=](const char* name) { return dlsym(library, name); };
  return time_everyday(device, {.compiler = "ISPC", .device = device, .find = find}, {1, 0.7});
}

const Registration on_cpu({.name = "everyday", .backend = "cpu", .run = beside_ispc});

}  // namespace

std::vector<Row> time_everyday(const Device& device, const Twins& twins, EverydayTargets targets) {
  std::vector<Row> rows;
  double logarithms = 0;
  double of_checks = 0;
  for (const Program& program : programs_for(twins)) {
    try {
      const std::vector<double> seconds = race(program, device, twins);
      Row& row = rows.emplace_back(latency_row(program.name, twins.compiler, microseconds,
                                               {seconds[0], seconds[2]}, targets.worst));
      row.note = "unchecked " + std::to_string(seconds[2] / seconds[1]).substr(0, 4);
      logarithms += std::log(row.ratio);
      of_checks += std::log(seconds[1] / seconds[0]);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unsupported) throw;
      std::fprintf(stderr, "everyday: %s is skipped: %s\n", program.name.c_str(), error.what());
    }
  }
  if (rows.size() < 2) return rows;
  const auto count = static_cast<double>(rows.size());
  const double mean = std::exp(logarithms / count);
  const double checked = std::exp(of_checks / count);
  const std::string note = "geometric, of " + std::to_string(rows.size()) + " programs";
  rows.push_back({"everyday-mean", twins.compiler, "x", mean, 1, mean, targets.mean, note});
  rows.push_back({"everyday-checks", "unchecked", "x", checked, 1, checked, 0.97, note});
  return rows;
}

}  // namespace cubist::bench
