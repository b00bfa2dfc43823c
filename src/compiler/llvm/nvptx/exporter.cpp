#include "compiler/llvm/nvptx/exporter.hpp"

#include <array>
#include <utility>

#include "compiler/llvm/nvptx/compile.hpp"
#include "cubist/error.hpp"

namespace cubist::nvptx {
namespace {

std::vector<compiler::NamedTarget> targets() {
  // Compute capabilities, with the most KB of shared memory that a block may ask for.
  constexpr std::array<std::pair<int, std::size_t>, 6> gpus{
      {{70, 96}, {75, 64}, {80, 163}, {86, 99}, {89, 99}, {90, 227}}};
  std::vector<compiler::NamedTarget> named;
  for (const auto& [capability, kilobytes] : gpus) {
    const Target target = describe_gpu(capability, kilobytes << 10U).target;
    named.push_back({target.architecture, target});
  }
  return named;
}

Processor processor_for(const Target& target) {
  llvm::StringRef digits = target.architecture;
  int capability = 0;
  if (!digits.consume_front("sm_") || digits.getAsInteger(10, capability)) {
    throw Error(ErrorKind::invalid_argument, "the architecture of a cuda target is '" +
                                                 target.architecture + "', but must be like sm_90");
  }
  // The target of a device with an old driver lacks features, and gets PTX for that driver.
  Processor processor = describe_gpu(capability, target.max_shared_bytes);
  for (int ptx = oldest_ptx; ptx < newest_ptx && processor.target.features != target.features;
       ++ptx) {
    const Processor older = describe_gpu(capability, target.max_shared_bytes, ptx);
    if (older.target.features == target.features) processor = older;
  }
  compiler::require_same_but_for_limits(target, processor.target);
  processor.target = target;
  return processor;
}

}  // namespace

const compiler::Exporter exporter{
    .format = CodeFormat::ptx, .targets = targets, .compiler_for = [](const Target& target) {
      return compiler_for(processor_for(target));
    }};

}  // namespace cubist::nvptx
