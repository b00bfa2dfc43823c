#include "compiler/llvm/amdgpu/exporter.hpp"

#include <llvm/ADT/StringExtras.h>

#include "compiler/llvm/amdgpu/compile.hpp"
#include "cubist/error.hpp"

namespace cubist::amdgpu {
namespace {

std::vector<compiler::NamedTarget> targets() {
  std::vector<compiler::NamedTarget> named;
  for (const std::string_view chip : known_chips())
    named.push_back({std::string(chip), describe_gpu(chip).target});
  return named;
}

compiler::Compiler compiler_for_target(const Target& target) {
  const std::vector<std::string_view> chips = known_chips();
  if (!llvm::is_contained(chips, target.architecture)) {
    throw Error(ErrorKind::invalid_argument,
                "the architecture of a hip target is '" + target.architecture +
                    "', but must be one of: " + llvm::join(chips, ", "));
  }
  Processor processor = describe_gpu(target.architecture);
  compiler::require_same_but_for_limits(target, processor.target);
  processor.target = target;
  return compiler_for(processor);
}

}  // namespace

const compiler::Exporter exporter{
    .format = CodeFormat::hsaco, .targets = targets, .compiler_for = compiler_for_target};

}  // namespace cubist::amdgpu
