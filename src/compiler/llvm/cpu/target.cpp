#include "compiler/llvm/cpu/target.hpp"

#include <string>

#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>
#include <llvm/TargetParser/Triple.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include "compiler/abi/arguments.hpp"
#include "cubist/error.hpp"

namespace cubist::cpu {
namespace {

struct Model {
  std::string name = llvm::sys::getHostCPUName().str();
  llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
};

void hold_to_avx2(Model& model) {
  if (!model.features.lookup("avx2")) {
    throw Error(ErrorKind::unsupported,
                "the instruction set is avx2, which this " + model.name + " processor lacks");
  }
  model.name = "skylake";
  llvm::SmallVector<llvm::StringRef> listed{"64bit"};
  llvm::X86::getFeaturesForCPU(model.name, listed);
  llvm::StringMap<bool> kept;
  for (const llvm::StringRef name : listed) {
    kept[name] = true;
    llvm::X86::updateImpliedFeatures(name, true, kept);
  }
  for (auto& feature : model.features) feature.second &= kept.lookup(feature.first());
}

/// On Ice Lake, non-temporal stores of rows of one cache line took 50% longer than ordinary ones,
/// and rows of two 40% less. On Zen 5 rows of one line already take a third less.
std::uint64_t min_streamed_row_bytes(const Model& host) {
  return host.name.starts_with("znver") ? 64 : 128;
}

}  // namespace

Processor describe_host(const DeviceOptions& options) {
  Model model;
  const std::uint64_t streamed_row = min_streamed_row_bytes(model);
  if (options.instruction_set == InstructionSet::avx2) hold_to_avx2(model);
  const llvm::StringMap<bool>& features = model.features;
  llvm::SubtargetFeatures list;
  for (const auto& [name, is_present] : features) list.AddFeature(name, is_present);
  const lowering::MachineDescription machine{llvm::sys::getProcessTriple(), model.name,
                                             list.getString()};

  const bool is_arm = llvm::Triple(machine.triple).isAArch64();
  const int register_lanes = features.lookup("avx512f") ? 16 : features.lookup("avx2") ? 8 : 4;
  Target target{.backend = "cpu",
                .architecture = machine.processor,
                .features = {Feature::saturating_conversion, Feature::saturating_arithmetic,
                             Feature::bit_reversal, Feature::word_bit_reversal,
                             Feature::any_width_popcount, Feature::any_width_zero_counts,
                             Feature::narrow_integers, Feature::f32_atomic_add,
                             Feature::f64_atomic_add, Feature::fused_fma, Feature::exact_division},
                .plane_size = options.plane_size.value_or(register_lanes),
                .max_units = 1024,
                .max_shared_bytes = 1 << 20,
                .max_local_bytes = 64 << 10,
                .max_argument_words = abi::max_argument_words,
                .simd_registers = features.lookup("avx512f") || is_arm ? 32 : 16,
                .simd_bytes = 4 * register_lanes};
  if (features.lookup("f16c") || is_arm) target.features.add(Feature::f16_conversion);
  if (features.lookup("avx512fp16") || features.lookup("fullfp16"))
    target.features.add(Feature::f16_arithmetic);
  return {target, machine, features.lookup("avx512bw"), streamed_row,
          workarounds_for(Language::machine_code, {lowering::own_llvm})};
}

}  // namespace cubist::cpu
