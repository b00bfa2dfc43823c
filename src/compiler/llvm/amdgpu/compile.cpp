#include "compiler/llvm/amdgpu/compile.hpp"

#include "compiler/abi/kernel.hpp"
#include "compiler/llvm/amdgpu/codegen.hpp"
#include "compiler/llvm/simt/walker.hpp"
#include "compiler/passes/pipeline.hpp"

namespace cubist::amdgpu {
namespace {

abi::Binary compile(const trace::Record& record, const Processor& processor, const Dump& dump) {
  const passes::Compilation compilation =
      passes::optimise(record, processor.target, passes::Machine::gpu, dump);
  abi::Binary binary = abi::start_binary(compilation);
  binary.arguments = abi::words_of(compilation.kernel());
  binary.entry = simt::entry_name(compilation.kernel());
  binary.code = generate(compilation.kernel(), processor, dump);
  return binary;
}

}  // namespace

compiler::Compiler compiler_for(const Processor& processor) {
  return compiler::bind(compile, processor);
}

}  // namespace cubist::amdgpu
