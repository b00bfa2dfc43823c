#include "runtime/compile/compile.hpp"

#include <algorithm>
#include <utility>

#include "base/float_environment.hpp"
#include "compiler/exporter.hpp"
#include "cubist/error.hpp"
#include "hal/device.hpp"
#include "runtime/compile/dump.hpp"
#include "runtime/compile/limits.hpp"
#include "runtime/host/messages.hpp"
#include "runtime/host/options.hpp"
#include "runtime/host/process.hpp"
#include "trace/record/exporting.hpp"

namespace cubist {
namespace {

std::vector<compiler::NamedTarget> named_targets() {
  std::vector<compiler::NamedTarget> all;
  for (const hal::Backend& backend : hal::backends()) {
    if (backend.exporter == nullptr) continue;
    std::ranges::move(backend.exporter->targets(), std::back_inserter(all));
  }
  return all;
}

const compiler::Exporter& exporter_for(const Target& target) {
  std::string good;
  for (const hal::Backend& backend : hal::backends()) {
    if (backend.exporter == nullptr) continue;
    if (backend.name == target.backend) return *backend.exporter;
    good += (good.empty() ? "" : ", ") + std::string(backend.name);
  }
  throw Error(ErrorKind::invalid_argument, "the target's backend is '" + target.backend +
                                               "', but code is exported only for: " + good);
}

trace::Record record_for(const Target& target, const runtime::KernelFunction& function,
                         trace::Signature signature) {
  const std::string who = "the target " + target.architecture;
  if (runtime::count_units({.units = signature.units}, target, who) == 0) {
    throw Error(ErrorKind::invalid_argument, "a cube needs at least one unit on each axis");
  }
  trace::Record record = function.record_and_search(std::move(signature), target).record;
  runtime::require_room_for_arguments(record, target, who);
  return record;
}

CompiledKernel generate(const trace::Record& record, const Target& target, const Dump& dump) {
  const base::DefaultFloatEnvironment environment;
  const runtime::ClassicLocale classic;
  const compiler::Exporter& exporter = exporter_for(target);
  return abi::describe(exporter.compiler_for(target).compile(record, dump), exporter.format,
                       record.signature, target);
}

void dump_code(const CompiledKernel& kernel, const Dump& dump) {
  const std::string_view words(reinterpret_cast<const char*>(kernel.words.data()),
                               std::span(kernel.words).size_bytes());
  switch (kernel.format) {
    case CodeFormat::ptx: return dump("ptx", kernel.text);
    case CodeFormat::spirv: return dump("spv", words);
    case CodeFormat::wgsl: return dump("wgsl", kernel.text);
    case CodeFormat::hsaco: return dump("hsaco", words);
  }
}

}  // namespace

std::vector<std::string> target_names() {
  std::vector<std::string> names;
  for (const compiler::NamedTarget& named : named_targets()) names.push_back(named.name);
  return names;
}

Target target_named(std::string_view name) {
  std::string good;
  for (const compiler::NamedTarget& named : named_targets()) {
    if (named.name == name) return named.target;
    good += (good.empty() ? "" : ", ") + named.name;
  }
  throw Error(ErrorKind::invalid_argument,
              "the target's name is '" + std::string(name) + "', but must be one of: " + good);
}

CompiledKernel runtime::compile_for(const Target& target, const KernelFunction& function,
                                    trace::Signature signature,
                                    std::span<const std::uint64_t> scalars) {
  const Busy busy;
  exporter_for(target);  // a wrong backend explains more than any limit of its target
  const trace::Exporting exporting;
  const trace::Record record = record_for(target, function, std::move(signature));
  for (const trace::Operation& operation : record.operations) {
    if (operation.op != trace::Op::print && operation.op != trace::Op::assertion) continue;
    throw Error(ErrorKind::unsupported,
                trace::to_string(operation.where) + ": an exported kernel cannot " +
                    (operation.op == trace::Op::print ? "print" : "use device_assert") +
                    ", because only Cubist's own devices read the log");
  }
  CompiledKernel kernel =
      generate(record, target, dump_to(usual_dump_folder(), record.signature.name));
  for (std::size_t k = 0; k < scalars.size(); ++k) kernel.scalars[k].bits = scalars[k];
  return kernel;
}

void runtime::dump_for_target(const std::string& name, KernelFunction function,
                              trace::Signature signature, const Dump& dump, bool only_code) {
  function.is_vouched_for = true;  // the launch has searched it for host state
  const Target target = target_named(name);
  const Dump named = [&](std::string_view extension, std::string_view text) {
    dump(name + "." + std::string(extension), text);
  };
  try {
    const trace::Record record = record_for(target, function, std::move(signature));
    const CompiledKernel kernel = generate(record, target, only_code ? Dump{} : named);
    if (only_code) dump_code(kernel, named);
  } catch (const Error& error) {
    named(error.kind() == ErrorKind::internal ? "failed.txt" : "refused.txt", error.what());
  }
}

}  // namespace cubist
