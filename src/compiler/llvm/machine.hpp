#pragma once

// From an LLVM module to a target's code.

#include <cstdint>
#include <memory>
#include <string>

#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Module.h>
#include <llvm/Target/TargetMachine.h>

#include "base/dump.hpp"
#include "compiler/workarounds/workarounds.hpp"

namespace cubist::lowering {

inline constexpr DriverVersion own_llvm{DriverVersion::Name::llvm, LLVM_VERSION_MAJOR};

struct MachineDescription {
  std::string triple;
  std::string processor;
  std::string features;

  friend auto operator<=>(const MachineDescription&, const MachineDescription&) = default;
};

/// This thread's own, since one is slow to make and not thread-safe. Its LLVM target must have
/// been initialised.
llvm::TargetMachine& machine_for(const MachineDescription& description);

std::unique_ptr<llvm::Module> make_module(llvm::LLVMContext& context,
                                          const llvm::TargetMachine& machine);

/// Whether loops with a trip count unknown until run time are unrolled too.
enum class RuntimeUnrolling : std::uint8_t { off, on };

/// Verifies the module and optimises it. The IR arrives simplified and vectorised, so this is a
/// short list of passes, which takes a fraction of the time of `-O3`.
void optimise(llvm::Module& module, llvm::TargetMachine& machine, RuntimeUnrolling unrolling,
              Workarounds workarounds, const Dump& dump);

/// Sees the loops' counters as strength reduction has left them. It must keep the control flow.
using LatePass = void (*)(llvm::Function&);

/// Where a target departs from LLVM's usual code generator.
struct Pipeline {
  llvm::ArrayRef<const void*> skipped_passes{};  ///< Their identifiers.
  /// For a kernel that is too long to be tuned.
  llvm::CodeGenOptLevel untuned_level = llvm::CodeGenOptLevel::None;
};

/// Leaves the module unusable.
std::string emit_code(llvm::Module& module, llvm::TargetMachine& machine,
                      llvm::CodeGenFileType kind, LatePass late_pass = nullptr,
                      const Pipeline& pipeline = {});

}  // namespace cubist::lowering
