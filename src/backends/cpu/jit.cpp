#include "backends/cpu/jit.hpp"

#include <mutex>

#include <llvm/ExecutionEngine/Orc/LLJIT.h>
#include <llvm/Support/TargetSelect.h>

#include "cubist/error.hpp"

namespace cubist::cpu {
namespace {

void check(llvm::Error error) {
  if (error)
    throw Error(ErrorKind::driver,
                "cannot load a kernel's code: " + llvm::toString(std::move(error)));
}

template <class T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

}  // namespace

void initialise_host_target() {
  static std::once_flag once;
  std::call_once(once, [] {
    llvm::InitializeNativeTarget();
    llvm::InitializeNativeTargetAsmPrinter();
    llvm::InitializeNativeTargetAsmParser();  // for comments
  });
}

void* load_object(const std::string& object, const std::string& symbol) {
  // Never destroyed, like the devices whose code it holds.
  static llvm::orc::LLJIT& jit =
      *checked(
           llvm::orc::LLJITBuilder().setPlatformSetUp(llvm::orc::setUpInactivePlatform).create())
           .release();
  check(jit.addObjectFile(llvm::MemoryBuffer::getMemBufferCopy(object)));
  return checked(jit.lookup(symbol)).toPtr<void*>();
}

}  // namespace cubist::cpu
