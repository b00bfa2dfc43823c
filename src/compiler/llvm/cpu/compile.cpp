#include "compiler/llvm/cpu/compile.hpp"

#include <mutex>

#include <llvm/Support/TargetSelect.h>

#include "compiler/abi/kernel.hpp"
#include "compiler/llvm/cpu/codegen.hpp"
#include "compiler/llvm/cpu/passes/arrange.hpp"
#include "compiler/passes/pipeline.hpp"

namespace cubist::cpu {
namespace {

void initialise_host_target() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::InitializeNativeTargetAsmParser();  // for comments
  });
}

abi::Binary compile(const trace::Record& record, const Processor& processor, const Dump& dump) {
  const passes::Compilation compilation =
      passes::optimise(record, processor.target, passes::Machine::cpu, dump);
  abi::Binary binary = abi::start_binary(compilation);
  binary.arguments = abi::words_of(compilation.kernel());
  binary.entry = "cubist_kernel";
  arrange(compilation.kernel(), processor.target, processor.min_streamed_row_bytes);
  compilation.dump(dump, "split.mlir");
  initialise_host_target();
  Code code = generate(compilation.kernel(), processor, binary.entry, dump);
  binary.code = std::move(code.object);
  binary.shape.scratch_bytes = code.scratch_bytes;
  return binary;
}

}  // namespace

compiler::Compiler compiler_for(const Processor& processor) {
  return compiler::bind(compile, processor);
}

}  // namespace cubist::cpu
