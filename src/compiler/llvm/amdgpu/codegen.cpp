#include "compiler/llvm/amdgpu/codegen.hpp"

#include <array>
#include <mutex>

#include <llvm/CodeGen/Passes.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/InitializePasses.h>
#include <llvm/PassInfo.h>
#include <llvm/PassRegistry.h>
#include <llvm/Support/AMDGPUAddrSpace.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/TargetSelect.h>

#include "compiler/llvm/amdgpu/architecture.hpp"
#include "compiler/llvm/amdgpu/assemble.hpp"
#include "compiler/llvm/amdgpu/link.hpp"
#include "compiler/llvm/amdgpu/llvm_rewrites.hpp"
#include "compiler/llvm/simt/share_addresses.hpp"
#include "compiler/llvm/simt/walker.hpp"
#include "cubist/error.hpp"

namespace cubist::amdgpu {
namespace {

void initialise_amdgpu() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeAMDGPUTargetInfo();
    LLVMInitializeAMDGPUTarget();
    LLVMInitializeAMDGPUTargetMC();
    LLVMInitializeAMDGPUAsmPrinter();
    LLVMInitializeAMDGPUAsmParser();
    llvm::initializeCodeGen(*llvm::PassRegistry::getPassRegistry());
    const auto set = [](llvm::StringRef option, llvm::StringRef value) {
      llvm::cl::getRegisteredOptions().at(option)->addOccurrence(0, "", value);
    };
    // A kernel's shared memory is all dynamic, so local arrays must not move there.
    set("disable-promote-alloca-to-lds", "1");
    // The limit of any other loop. LLVM's own for those that access LDS makes blocks of thousands
    // of accesses, and its alias queries take quadratic time in those.
    set("amdgpu-unroll-threshold-local", "300");
  });
}

llvm::Function* declare_entry(llvm::Module& module, ir::Kernel kernel) {
  llvm::Function* entry = simt::declare_entry(
      module, kernel, llvm::CallingConv::AMDGPU_KERNEL,
      simt::parameters_of(kernel, module.getContext(), llvm::AMDGPUAS::GLOBAL_ADDRESS));
  const unsigned units = ir::units_of(kernel);
  entry->addFnAttr("amdgpu-flat-work-group-size",
                   std::to_string(units) + "," + std::to_string(units));
  entry->addFnAttr("uniform-work-group-size", "true");
  lowering::Builder b(module.getContext());
  const auto extent = [&](unsigned size) { return llvm::ValueAsMetadata::get(b.getInt32(size)); };
  entry->setMetadata("reqd_work_group_size",
                     llvm::MDNode::get(b.getContext(), {extent(units), extent(1), extent(1)}));
  return entry;
}

/// Unless told otherwise, LLVM asks the runtime for every hidden argument and for a dynamic stack.
void decline_hidden_inputs(llvm::Function& function) {
  static constexpr std::array inputs{"dispatch-ptr",      "dispatch-id",       "queue-ptr",
                                     "implicitarg-ptr",   "hostcall-ptr",      "heap-ptr",
                                     "default-queue",     "completion-action", "multigrid-sync-arg",
                                     "flat-scratch-init", "lds-kernel-id",     "workitem-id-y",
                                     "workitem-id-z"};
  for (const char* input : inputs) function.addFnAttr(std::string("amdgpu-no-") + input);
  function.setDoesNotRecurse();
}

/// The scheduler takes quadratic time in the length of a region, and a few operations on wide
/// vectors make thousands of instructions.
void limit_scheduling_regions(llvm::Function& function) {
  constexpr unsigned most_lanes = 256;
  constexpr unsigned cost_of_division = 8;
  for (llvm::BasicBlock& block : function) {
    unsigned lanes = 0;
    for (llvm::Instruction& each : block) {
      auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(each.getType());
      if (vector == nullptr || vector->getNumElements() <= 8 ||
          !llvm::isa<llvm::BinaryOperator, llvm::CmpInst, llvm::SelectInst, llvm::IntrinsicInst>(
              each))
        continue;
      const bool divides = each.isIntDivRem() || each.getOpcode() == llvm::Instruction::FDiv;
      lanes += vector->getNumElements() * (divides ? cost_of_division : 1);
      if (lanes < most_lanes) continue;
      lowering::Builder b(&each);
      b.CreateIntrinsic(llvm::Intrinsic::amdgcn_sched_barrier, {b.getInt32(0)});
      lanes = 0;
    }
  }
}

std::string emit_assembly(llvm::Module& module, llvm::TargetMachine& machine,
                          Workarounds workarounds) {
  llvm::SmallVector<const void*> skipped;
  const auto skip = [&](Workaround flag, llvm::StringRef pass) {
    if (!workarounds.has(flag)) return;
    skipped.push_back(llvm::PassRegistry::getPassRegistry()->getPassInfo(pass)->getTypeInfo());
  };
  skip(Workaround::keep_loop_exit_phis, "opt-phis");
  skip(Workaround::keep_loop_exit_phis, "peephole-opt");
  skip(Workaround::avoid_subword_operands, "si-peephole-sdwa");
  // Only lines are described, so it has no variable to follow.
  skipped.push_back(&llvm::LiveDebugValuesID);
  // With no optimisation at all, every value would live in scratch memory.
  return lowering::emit_code(
      module, machine, llvm::CodeGenFileType::AssemblyFile, nullptr,
      {.skipped_passes = skipped, .untuned_level = llvm::CodeGenOptLevel::Less});
}

/// What LLVM refuses to compile. Without a handler it would end the process.
struct Refusal {
  std::string text;
  ErrorKind kind = ErrorKind::internal;

  static void note(const llvm::DiagnosticInfo* diagnostic, void* self) {
    if (diagnostic->getSeverity() != llvm::DS_Error) return;
    auto& refusal = *static_cast<Refusal*>(self);
    if (llvm::isa<llvm::DiagnosticInfoResourceLimit>(diagnostic))
      refusal.kind = ErrorKind::limit_exceeded;
    llvm::raw_string_ostream stream(refusal.text);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    diagnostic->print(printer << "\n  ");
  }
};

}  // namespace

std::string generate(ir::Kernel kernel, const Processor& processor, const Dump& dump) {
  initialise_amdgpu();
  llvm::TargetMachine& machine = lowering::machine_for(processor.machine);
  Refusal refusal;
  llvm::LLVMContext context;
  context.setDiagnosticHandlerCallBack(Refusal::note, &refusal);
  const std::unique_ptr<llvm::Module> module = lowering::make_module(context, machine);
  // Version 6 adds nothing that is used here, and needs ROCm 6.3.
  module->addModuleFlag(llvm::Module::Error, "amdhsa_code_object_version", 500);
  llvm::Function* entry = declare_entry(*module, kernel);
  simt::emit_kernel(kernel, *make_architecture(kernel, entry, processor));
  lowering::optimise(*module, machine, lowering::RuntimeUnrolling::on, processor.workarounds, dump);
  remove_opaque_calls(*module);
  simt::share_addresses(*entry);
  for (llvm::Function& function : *module) {
    if (function.isDeclaration()) continue;
    decline_hidden_inputs(function);
    limit_scheduling_regions(function);
    rewrite_for_llvm(function, processor.workarounds);
  }
  // Going through assembly shows a dump the very code that runs, for one run of the code generator.
  const std::string assembly = emit_assembly(*module, machine, processor.workarounds);
  if (!refusal.text.empty()) {
    throw Error(refusal.kind, kernel.getName().str() + " cannot be compiled for " +
                                  processor.target.architecture + ":" + refusal.text);
  }
  if (dump) dump("s", assembly);
  std::string code = link(assemble(assembly, machine));
  if (dump) dump("hsaco", code);
  return code;
}

}  // namespace cubist::amdgpu
