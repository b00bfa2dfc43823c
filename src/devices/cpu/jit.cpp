#include "devices/cpu/jit.hpp"

#include <atomic>

#include <llvm/ExecutionEngine/Orc/ExecutionUtils.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>

#include "base/per_thread.hpp"
#include "cubist/error.hpp"
#include "devices/cpu/code_memory.hpp"

namespace cubist::cpu {
namespace {

/// Why a link failed, which the session reports apart from the lookup that it fails.
struct Report {
  std::string text;
};

void check(llvm::Error error) {
  if (!error) return;
  const std::string cause = std::exchange(base::per_thread<Report>().text, {});
  const std::string symptom = llvm::toString(std::move(error));
  throw Error(ErrorKind::driver,
              "cannot load a kernel's code: " + (cause.empty() ? symptom : cause));
}

template <class T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

/// Only the linker of LLVM's JIT: the rest would make a target machine, which takes longer.
struct Linker {
  llvm::orc::ExecutionSession session{checked(llvm::orc::SelfExecutorProcessControl::Create())};
  llvm::orc::ObjectLinkingLayer layer{session, make_code_memory()};
  std::atomic<std::uint64_t> objects = 0;
};

Linker& make_linker() {
  Linker& linker = *new Linker;
  linker.session.setErrorReporter([](llvm::Error error) {
    base::per_thread<Report>().text = llvm::toString(std::move(error));
  });
  return linker;
}

}  // namespace

std::shared_ptr<void> load_object(const std::string& object, const std::string& symbol) {
  // Never destroyed, like the devices whose code it holds.
  static Linker& linker = make_linker();
  llvm::orc::JITDylib& scope = linker.session.createBareJITDylib(std::to_string(++linker.objects));
  scope.addGenerator(checked(llvm::orc::DynamicLibrarySearchGenerator::GetForCurrentProcess(0)));
  check(linker.layer.add(scope, llvm::MemoryBuffer::getMemBufferCopy(object)));
  return {checked(linker.session.lookup({&scope}, symbol)).toPtr<void*>(),
          [&scope](void* /*code*/) { llvm::consumeError(linker.session.removeJITDylib(scope)); }};
}

}  // namespace cubist::cpu
