// LLD is written as a program. cmake/lld.cmake sends the calls that a library cannot afford here.

#include "compiler/llvm/amdgpu/link.hpp"

#include <lld/Common/Driver.h>
#include <sys/mman.h>

#include <cerrno>
#include <mutex>
#include <system_error>

#include <llvm/Support/ErrorHandling.h>
#include <llvm/Support/TargetSelect.h>

#include "cubist/error.hpp"

LLD_HAS_DRIVER(elf)

/// For the initialisers of targets that are not linked in, and for the reset of all LLVM's options,
/// which would undo those that the code generators have set.
extern "C" void cubist_lld_skips() {}
/// For link-time optimisation, which would bring in all of LLVM's passes.
extern "C" void cubist_lld_lacks() { llvm::reportFatalInternalError("LLD was given bitcode"); }

namespace cubist::amdgpu {
namespace {

/// LLD registers every target at each link. Only a target's first registration changes LLVM's list,
/// which has no lock, so that happens before any thread can compile.
[[gnu::constructor]] void register_targets() { llvm::InitializeAllTargetInfos(); }

Error no_memory_file(std::error_code cause) {
  return {ErrorKind::unavailable,
          "cannot make the file in memory that links a kernel: " + cause.message()};
}

}  // namespace

std::string link(std::string_view object) {
  const int descriptor = memfd_create("cubist", MFD_CLOEXEC);
  if (descriptor < 0) throw no_memory_file({errno, std::generic_category()});
  llvm::raw_fd_ostream file(descriptor, true, true);
  file << object;
  if (const std::error_code failure = file.error()) {
    file.clear_error();
    throw no_memory_file(failure);
  }

  const std::string input = "/proc/self/fd/" + std::to_string(descriptor);
  std::string code;
  std::string complaints;
  llvm::raw_string_ostream output(code);
  llvm::raw_string_ostream errors(complaints);
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  const lld::Result result = lld::lldMain(
      {"ld.lld", "--shared", "--no-undefined", "--threads=1", input.c_str(), "-o", "-"}, output,
      errors, {{lld::Gnu, &lld::elf::link}});
  if (result.retCode != 0) throw Error(ErrorKind::internal, "cannot link a kernel: " + complaints);
  return code;
}

}  // namespace cubist::amdgpu
