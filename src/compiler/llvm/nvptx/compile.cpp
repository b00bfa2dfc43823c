#include "compiler/llvm/nvptx/compile.hpp"

#include <set>

#include <llvm/ADT/StringExtras.h>

#include "compiler/abi/kernel.hpp"
#include "compiler/ir/location.hpp"
#include "compiler/llvm/nvptx/async.hpp"
#include "compiler/llvm/nvptx/codegen.hpp"
#include "compiler/passes/pipeline.hpp"
#include "cubist/error.hpp"

namespace cubist::nvptx {
namespace {

void add_tensor_maps(abi::Binary& binary) {
  abi::Arguments& arguments = binary.arguments;
  const std::size_t maps = binary.tensor_maps.size();
  // The driver may pad the first by a whole alignment.
  const std::size_t most =
      arguments.bytes + abi::tensor_map_alignment + (maps * abi::tensor_map_bytes);
  if (maps != 0 && most > abi::max_parameter_bytes) {
    throw Error(ErrorKind::limit_exceeded,
                binary.name + " has " + std::to_string(most) +
                    " bytes of arguments, with 128 for each shape of box in each tensor, and cuda "
                    "allows " +
                    std::to_string(abi::max_parameter_bytes));
  }
  for (unsigned map = 0; map < maps; ++map)
    arguments.add(abi::Field::Kind::tensor_map, map, abi::tensor_map_bytes,
                  abi::tensor_map_alignment);
}

std::string lines_of_inline_ptx(ir::Kernel kernel) {
  std::set<std::string> lines;
  kernel.walk([&](ir::InlinePtxOp ptx) { lines.insert(ir::line_of(ptx.getLoc())); });
  return llvm::join(lines, ", ");
}

abi::Binary compile(const trace::Record& record, const Processor& processor, const Dump& dump) {
  const passes::Compilation compilation =
      passes::optimise(record, processor.target, passes::Machine::gpu, dump);
  const ir::Kernel kernel = compilation.kernel();
  abi::Binary binary = abi::start_binary(compilation);
  binary.shape.starts_early = starts_early(kernel);
  binary.inline_code_lines = lines_of_inline_ptx(kernel);
  binary.arguments = abi::words_of(kernel);
  Code code = generate(kernel, processor, dump);
  binary.code = std::move(code.ptx);
  binary.entry = std::move(code.entry);
  binary.tensor_maps = std::move(code.box_tensors);
  add_tensor_maps(binary);
  return binary;
}

}  // namespace

compiler::Compiler compiler_for(const Processor& processor) {
  return compiler::bind(compile, processor);
}

}  // namespace cubist::nvptx
