#include "backends/cpu/target.hpp"

#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>
#include <llvm/TargetParser/Triple.h>

#include "hal/argument_words.hpp"

namespace cubist::cpu {

Processor describe_host(std::optional<int> plane_size) {
  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  llvm::SubtargetFeatures list;
  for (const auto& [name, is_present] : features) list.AddFeature(name, is_present);
  const lowering::MachineDescription machine{llvm::sys::getProcessTriple(),
                                             llvm::sys::getHostCPUName().str(), list.getString()};

  const int register_lanes = features.lookup("avx512f") ? 16 : features.lookup("avx2") ? 8 : 4;
  Target target{.backend = "cpu",
                .architecture = machine.processor,
                .features = {Feature::saturating_conversion, Feature::saturating_arithmetic,
                             Feature::bit_reversal, Feature::word_bit_reversal,
                             Feature::any_width_popcount, Feature::any_width_zero_counts,
                             Feature::narrow_integers, Feature::f32_atomic_add,
                             Feature::f64_atomic_add, Feature::fused_fma, Feature::exact_division},
                .plane_size = plane_size.value_or(register_lanes),
                .max_units = 1024,
                .max_shared_bytes = 1 << 20,
                .max_local_bytes = 64 << 10,
                .max_argument_words = hal::ArgumentWords::max_argument_words};
  if (features.lookup("f16c") || llvm::Triple(machine.triple).isAArch64())
    target.features.add(Feature::f16_conversion);
  return {target, machine, features.lookup("avx512bw")};
}

}  // namespace cubist::cpu
