#include "compiler/llvm/machine.hpp"

#include <map>
#include <utility>

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Pass.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/DeadStoreElimination.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/IndVarSimplify.h>
#include <llvm/Transforms/Scalar/JumpThreading.h>
#include <llvm/Transforms/Scalar/LICM.h>
#include <llvm/Transforms/Scalar/LoopDeletion.h>
#include <llvm/Transforms/Scalar/LoopPassManager.h>
#include <llvm/Transforms/Scalar/LoopRotation.h>
#include <llvm/Transforms/Scalar/LoopUnrollPass.h>
#include <llvm/Transforms/Scalar/SROA.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>

#include "base/per_thread.hpp"
#include "cubist/error.hpp"

namespace cubist::lowering {
namespace {

// Several of LLVM's passes take quadratic time in the size of a block or of a function. These keep
// a long unrolled kernel within reach, at some cost to its speed.
constexpr unsigned max_block_instructions = 1024;
constexpr unsigned piece_instructions = 128;
constexpr unsigned max_blocks_for_loop_passes = 1000;
constexpr unsigned max_instructions_for_tuned_code = 20'000;

void cut_long_blocks(llvm::Function& function) {
  for (llvm::BasicBlock* block : llvm::to_vector(llvm::make_pointer_range(function))) {
    const auto body = llvm::to_vector(llvm::make_pointer_range(
        llvm::make_range(block->getFirstNonPHIOrDbgOrAlloca(), block->end())));
    if (body.size() <= max_block_instructions) continue;
    for (std::size_t end = body.size(); end > 2 * std::size_t{piece_instructions};) {
      end -= piece_instructions;
      // A block whose address is taken is not merged back.
      llvm::BlockAddress::get(block->splitBasicBlock(body[end]));
    }
  }
}

bool rounds_to_half(const llvm::Instruction& instruction) {
  return llvm::isa<llvm::FPTruncInst>(instruction) &&
         instruction.getType()->getScalarType()->isHalfTy();
}

/// Hides that a float is a converted integer, wherever it might be rounded to `F16`.
void fence_integer_conversions(llvm::Function& function) {
  if (llvm::none_of(llvm::instructions(function), rounds_to_half)) return;
  for (llvm::Instruction& each : llvm::make_early_inc_range(llvm::instructions(function))) {
    if (!llvm::isa<llvm::SIToFPInst, llvm::UIToFPInst>(each) ||
        each.getOperand(0)->getType()->getScalarSizeInBits() <= 16)
      continue;
    llvm::Value* fence =
        llvm::IRBuilder<>(each.getNextNode()).CreateArithmeticFence(&each, each.getType());
    each.replaceUsesWithIf(fence, [&](const llvm::Use& use) { return use.getUser() != fence; });
  }
}

void remove_fences(llvm::Function& function) {
  for (llvm::Instruction& each : llvm::make_early_inc_range(llvm::instructions(function))) {
    const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&each);
    if (call == nullptr || call->getIntrinsicID() != llvm::Intrinsic::arithmetic_fence) continue;
    each.replaceAllUsesWith(call->getArgOperand(0));
    each.eraseFromParent();
  }
}

void add_cleanup(llvm::FunctionPassManager& passes) {
  passes.addPass(llvm::SROAPass(llvm::SROAOptions::ModifyCFG));
  passes.addPass(llvm::EarlyCSEPass(true));
  passes.addPass(llvm::InstCombinePass(llvm::InstCombineOptions().setVerifyFixpoint(false)));
  passes.addPass(llvm::SimplifyCFGPass());
}

void add_loop_passes(llvm::FunctionPassManager& passes, RuntimeUnrolling unrolling) {
  constexpr int level = 3;
  passes.addPass(llvm::JumpThreadingPass());  // turns the flags of breaks back into jumps
  llvm::LoopPassManager hoisting;
  hoisting.addPass(llvm::LoopRotatePass());
  hoisting.addPass(llvm::LICMPass(llvm::LICMOptions()));
  passes.addPass(llvm::createFunctionToLoopPassAdaptor(std::move(hoisting), true));
  llvm::LoopPassManager counting;
  counting.addPass(llvm::IndVarSimplifyPass());
  counting.addPass(llvm::LoopDeletionPass());
  counting.addPass(llvm::LoopFullUnrollPass(level));
  passes.addPass(llvm::createFunctionToLoopPassAdaptor(std::move(counting)));
  if (unrolling == RuntimeUnrolling::on)
    passes.addPass(llvm::LoopUnrollPass(llvm::LoopUnrollOptions(level)));
}

class LatePassAdaptor : public llvm::FunctionPass {
 public:
  explicit LatePassAdaptor(LatePass pass) : FunctionPass(id), pass_(pass) {}

  bool runOnFunction(llvm::Function& function) override {
    pass_(function);
    return true;
  }
  void getAnalysisUsage(llvm::AnalysisUsage& usage) const override { usage.setPreservesAll(); }

 private:
  static inline char id = 0;  // NOLINT(*-non-const-global-variables): LLVM takes its address
  LatePass pass_;
};

/// A target has no hook for a pass of ours, so this adds it as the target adds its own.
class CodeGenerationPasses : public llvm::legacy::PassManager {
 public:
  CodeGenerationPasses(LatePass late_pass, llvm::ArrayRef<const void*> skipped)
      : pending_(late_pass), skipped_(skipped) {}

  void add(llvm::Pass* pass) override {
    std::unique_ptr<llvm::Pass> owned(pass);
    if (llvm::is_contained(skipped_, pass->getPassID())) return;
    const llvm::StringRef name = pass->getPassName();
    // Untuned code has only the second.
    if (pending_ != nullptr &&
        (name == "CodeGen Prepare" || name.contains("Instruction Selection")))
      PassManager::add(new LatePassAdaptor(std::exchange(pending_, nullptr)));
    PassManager::add(owned.release());
  }

 private:
  LatePass pending_;
  llvm::ArrayRef<const void*> skipped_;
};

}  // namespace

llvm::TargetMachine& machine_for(const MachineDescription& description) {
  using Machines = std::map<MachineDescription, std::unique_ptr<llvm::TargetMachine>>;
  std::unique_ptr<llvm::TargetMachine>& machine = base::per_thread<Machines>()[description];
  if (machine == nullptr) {
    const llvm::Triple triple(description.triple);
    std::string problem;
    const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, problem);
    if (target == nullptr) throw Error(ErrorKind::unavailable, problem);
    llvm::TargetOptions options;
    options.AllowFPOpFusion =
        llvm::FPOpFusion::Standard;  // only where an instruction's flags allow
    machine.reset(target->createTargetMachine(triple, description.processor, description.features,
                                              options, llvm::Reloc::PIC_));
  }
  return *machine;
}

std::unique_ptr<llvm::Module> make_module(llvm::LLVMContext& context,
                                          const llvm::TargetMachine& machine) {
  auto module = std::make_unique<llvm::Module>("cubist", context);
  module->setTargetTriple(machine.getTargetTriple());
  module->setDataLayout(machine.createDataLayout());
  return module;
}

void optimise(llvm::Module& module, llvm::TargetMachine& machine, RuntimeUnrolling unrolling,
              Workarounds workarounds, const Dump& dump) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  if (llvm::verifyModule(module, &stream)) {
    throw Error(ErrorKind::internal,
                "the generated LLVM IR is invalid: " + text + "  this is a bug in Cubist");
  }
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, components, modules);

  llvm::FunctionPassManager passes;
  add_cleanup(passes);
  if (llvm::all_of(module, [](const llvm::Function& function) {
        return function.size() <= max_blocks_for_loop_passes;
      })) {
    add_loop_passes(passes, unrolling);
    add_cleanup(passes);
    passes.addPass(llvm::DSEPass());
  }
  const bool fences = workarounds.has(Workaround::fence_integer_conversions);
  if (fences) llvm::for_each(module, fence_integer_conversions);
  llvm::createModuleToFunctionPassAdaptor(std::move(passes)).run(module, modules);
  if (fences) llvm::for_each(module, remove_fences);
  if (!dump) return;
  module.print(stream, nullptr);
  dump("ll", text);
}

std::string emit_code(llvm::Module& module, llvm::TargetMachine& machine,
                      llvm::CodeGenFileType kind, LatePass late_pass, const Pipeline& pipeline) {
  for (llvm::Function& function : module) cut_long_blocks(function);
  machine.setOptLevel(module.getInstructionCount() <= max_instructions_for_tuned_code
                          ? llvm::CodeGenOptLevel::Default
                          : pipeline.untuned_level);
  machine.setFastISel(false);  // untuned code turns it on, and nothing else turns it off
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  CodeGenerationPasses passes(late_pass, pipeline.skipped_passes);
  if (machine.addPassesToEmitFile(passes, stream, nullptr, kind)) {
    throw Error(ErrorKind::internal,
                "LLVM cannot emit code for " + machine.getTargetTriple().str());
  }
  passes.run(module);
  return code.str().str();
}

}  // namespace cubist::lowering
