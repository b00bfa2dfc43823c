#include "compiler/llvm/nvptx/codegen.hpp"

#include <mutex>

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Support/TargetSelect.h>

#include "compiler/abi/arguments.hpp"
#include "compiler/llvm/nvptx/architecture.hpp"
#include "compiler/llvm/nvptx/async.hpp"
#include "compiler/llvm/nvptx/llvm_rewrites.hpp"
#include "compiler/llvm/nvptx/narrow_integers.hpp"
#include "compiler/llvm/nvptx/ptxas_rewrites.hpp"
#include "compiler/llvm/nvptx/ptxas_unrolling.hpp"
#include "compiler/llvm/nvptx/ptxas_wgmma.hpp"
#include "compiler/llvm/simt/share_addresses.hpp"
#include "compiler/llvm/simt/walker.hpp"

namespace cubist::nvptx {
namespace {

void initialise_nvptx() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    // Addresses of 32 bits for shared memory. The option is our own LLVM's, so no other sees it.
    llvm::cl::getRegisteredOptions().at("nvptx-short-ptr")->addOccurrence(0, "", "true");
  });
}

llvm::Function* declare_entry(llvm::Module& module, ir::Kernel kernel, std::size_t tensor_maps) {
  lowering::Builder b(module.getContext());
  llvm::SmallVector<llvm::Type*> types =
      simt::parameters_of(kernel, module.getContext(), llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL);
  types.append(tensor_maps, b.getPtrTy());
  llvm::Function* function =
      simt::declare_entry(module, kernel, llvm::CallingConv::PTX_Kernel, types);
  function->addFnAttr("nvvm.reqntid", std::to_string(ir::units_of(kernel)));
  if (kernel->hasAttr(ir::cluster_size_attribute)) {
    function->addFnAttr("nvvm.cluster_dim", std::to_string(ir::cluster_size_of(kernel)) + ",1,1");
  }
  // Without an initial register count, ptxas ignores `setmaxnreg`.
  kernel.walk([&](ir::SetRegistersOp) {
    function->addFnAttr("nvvm.maxnreg", std::to_string(ir::initial_registers(kernel)));
  });
  for (llvm::Argument& map : llvm::drop_begin(function->args(), types.size() - tensor_maps)) {
    llvm::AttrBuilder attributes(module.getContext());
    attributes.addByValAttr(llvm::ArrayType::get(b.getInt8Ty(), abi::tensor_map_bytes));
    attributes.addAlignmentAttr(abi::tensor_map_alignment).addAttribute("nvvm.grid_constant");
    map.addAttrs(attributes);
  }
  return function;
}

}  // namespace

Code generate(ir::Kernel kernel, const Processor& processor, const Dump& dump) {
  initialise_nvptx();
  lowering::MachineDescription description = processor.machine;
  // No later GPU takes this PTX, so only the kernels that need it ask for it.
  if (uses_warpgroups(kernel)) description.processor += 'a';
  llvm::TargetMachine& machine = lowering::machine_for(description);
  std::vector<trace::BoxTensor> tensors = box_tensors_of(kernel);
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = lowering::make_module(context, machine);
  llvm::Function* entry = declare_entry(*module, kernel, tensors.size());
  simt::emit_kernel(kernel, *make_architecture(kernel, entry, processor.capability));
  const Workarounds workarounds = processor.workarounds;
  lowering::optimise(*module, machine, lowering::RuntimeUnrolling::on, workarounds, dump);
  simt::share_addresses(*entry);
  for (llvm::Function& function : *module) {
    widen_narrow_integers(function);
    rewrite_for_llvm(function, workarounds);
    if (workarounds.has(Workaround::renew_wgmma_operands)) renew_invariant_wgmma_operands(function);
  }
  const std::string ptx = lowering::emit_code(
      *module, machine, llvm::CodeGenFileType::AssemblyFile,
      workarounds.has(Workaround::forbid_unsafe_unrolling) ? forbid_unsafe_unrolling : nullptr);
  Code code{rewrite_for_ptxas(hoist_unrolling_marks(ptx), workarounds), simt::entry_name(kernel),
            std::move(tensors)};
  if (dump) dump("ptx", code.ptx);
  return code;
}

}  // namespace cubist::nvptx
