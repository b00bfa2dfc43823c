#include "compiler/llvm/cpu/target.hpp"

#include <sys/auxv.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <string>

#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/SubtargetFeature.h>
#include <llvm/TargetParser/Triple.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include "compiler/abi/arguments.hpp"
#include "cubist/error.hpp"

namespace cubist::cpu {
namespace {

/// On Arm, LLVM reads few features from the kernel, and guesses the rest from the processor's name.
llvm::StringMap<bool> host_features() {
  llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
#ifdef __aarch64__
  features["dotprod"] = (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0;
  features["fullfp16"] = (getauxval(AT_HWCAP) & HWCAP_ASIMDHP) != 0;
  features["bf16"] = (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0;
  // A plane is a NEON register.
  features["sve"] = features["sve2"] = features["sme"] = features["sme2"] = false;
#endif
  return features;
}

struct Model {
  std::string name = host_name();
  llvm::StringMap<bool> features = host_features();
};

void require(const Model& model, const char* feature, const std::string& setting) {
  if (model.features.lookup(feature)) return;
  throw Error(ErrorKind::unsupported, "the instruction set is " + setting + ", which this " +
                                          model.name + " processor lacks");
}

/// Linux keeps room for AMX's registers only in a process that asks. It refuses if a thread's
/// signal stack would then be too small.
bool may_use_amx() {
#ifdef __x86_64__
  constexpr int request_permission = 0x1023;  // ARCH_REQ_XCOMP_PERM
  constexpr int tile_data = 18;
  return syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
#else
  return false;
#endif
}

void add_products(Features& to, const llvm::StringMap<bool>& features, InstructionSet allowed) {
  if (features.lookup("dotprod")) {
    to.add(Feature::int8_dot_products);
    to.add(Feature::same_sign_dot_products);
  }
  if (features.lookup("avx512bf16") || features.lookup("bf16")) to.add(Feature::bf16_dot_products);
  if (features.lookup("avx512vnni") || (features.lookup("avxvnni") && !features.lookup("avx512f")))
    to.add(Feature::int8_dot_products);
  if (features.lookup(features.lookup("avx512f") ? "avx512bw" : "sse2"))
    to.add(Feature::int16_dot_products);
  if (allowed == InstructionSet::native && features.lookup("amx-bf16") &&
      features.lookup("amx-int8") && may_use_amx())
    to.add(Feature::block_products);
}

/// Keeps only the instructions that an older x86 processor has too.
void hold_to(Model& model, const char* processor) {
  model.name = processor;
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

std::string host_name() { return llvm::sys::getHostCPUName().str(); }

Processor describe_host(const DeviceOptions& options) {
  Model model;
  const std::uint64_t streamed_row = min_streamed_row_bytes(model);
  if (options.instruction_set == InstructionSet::avx2) {
    require(model, "avx2", "avx2");
    hold_to(model, "skylake");
  }
  if (options.instruction_set == InstructionSet::sse4) {
    require(model, "sse4.2", "sse4");
    hold_to(model, "nehalem");
  }
  if (options.instruction_set == InstructionSet::avx512) require(model, "avx512f", "avx512");
  const llvm::StringMap<bool>& features = model.features;
  llvm::SubtargetFeatures list;
  for (const auto& [name, is_present] : features) list.AddFeature(name, is_present);
  const lowering::MachineDescription machine{llvm::sys::getProcessTriple(), model.name,
                                             list.getString()};

  const bool is_arm = llvm::Triple(machine.triple).isAArch64();
  const int register_lanes = features.lookup("avx512f") ? 16 : features.lookup("avx2") ? 8 : 4;
  Target target{
      .backend = "cpu",
      .architecture = machine.processor,
      .features = {Feature::saturating_conversion, Feature::saturating_arithmetic,
                   Feature::bit_reversal, Feature::word_bit_reversal, Feature::any_width_popcount,
                   Feature::any_width_zero_counts, Feature::narrow_integers,
                   Feature::f32_atomic_add, Feature::f64_atomic_add, Feature::exact_division},
      .plane_size = options.plane_size.value_or(register_lanes),
      .max_units = 1024,
      .max_shared_bytes = 1 << 20,
      .max_local_bytes = 64 << 10,
      .max_argument_words = abi::max_argument_words,
      .simd_registers = features.lookup("avx512f") || is_arm ? 32 : 16,
      .simd_bytes = 4 * register_lanes};
  // Without the instruction LLVM calls the C library for each lane, which computes with integers.
  if (features.lookup("fma") || is_arm) target.features.add(Feature::fused_fma);
  if (features.lookup("f16c") || is_arm) target.features.add(Feature::f16_conversion);
  if (features.lookup("avx512fp16") || features.lookup("fullfp16"))
    target.features.add(Feature::f16_arithmetic);
  add_products(target.features, features, options.instruction_set.value_or(InstructionSet::native));
  return {target, machine, features.lookup("avx512bw"), streamed_row,
          workarounds_for(Language::machine_code, {lowering::own_llvm})};
}

}  // namespace cubist::cpu
