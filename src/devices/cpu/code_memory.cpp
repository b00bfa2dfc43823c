#include "devices/cpu/code_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <span>

#include <llvm/ADT/ScopeExit.h>
#include <llvm/ExecutionEngine/Orc/MapperJITLinkMemoryManager.h>
#include <llvm/Support/Process.h>

namespace cubist::cpu {
namespace {

namespace orc = llvm::orc;

/// Such policies still let a file be mapped as code.
bool map_from_a_file(std::span<char> code) {
  const int file = memfd_create("cubist-kernel", MFD_CLOEXEC);
  if (file < 0) return false;
  const llvm::scope_exit closing([&] { close(file); });
  return std::cmp_equal(write(file, code.data(), code.size()), code.size()) &&
         mmap(code.data(), code.size(), PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_FIXED, file, 0) !=
             MAP_FAILED;
}

llvm::Error make_executable(std::span<char> code) {
  if (mprotect(code.data(), code.size(), PROT_READ | PROT_EXEC) != 0 && !map_from_a_file(code)) {
    return llvm::createStringError(
        "the system lets this process run no code that it has generated (" +
        llvm::errnoAsErrorCode().message() +
        ")\n  allow it memfd_create, or turn off MemoryDenyWriteExecute or SELinux's deny_execmem");
  }
  llvm::sys::Memory::InvalidateInstructionCache(code.data(), code.size());
  return llvm::Error::success();
}

class Mapper : public orc::InProcessMemoryMapper {
 public:
  Mapper() : InProcessMemoryMapper(llvm::sys::Process::getPageSizeEstimate()) {}

  void initialize(AllocInfo& allocation, OnInitializedFunction done) override {
    std::vector<std::span<char>> code;
    for (AllocInfo::SegInfo& segment : allocation.Segments) {
      if ((toSysMemoryProtectionFlags(segment.AG.getMemProt()) & llvm::sys::Memory::MF_EXEC) == 0)
        continue;
      segment.AG = {orc::MemProt::Read, segment.AG.getMemLifetime()};
      code.emplace_back((allocation.MappingBase + segment.Offset).toPtr<char*>(),
                        segment.ContentSize);
    }
    InProcessMemoryMapper::initialize(allocation, [&](llvm::Expected<orc::ExecutorAddr> start) {
      for (const std::span<char> segment : start ? code : decltype(code){}) {
        if (llvm::Error refusal = make_executable(segment)) return done(std::move(refusal));
      }
      done(std::move(start));
    });
  }
};

}  // namespace

std::unique_ptr<llvm::jitlink::JITLinkMemoryManager> make_code_memory() {
  constexpr std::size_t slab_bytes = std::size_t{1} << 20U;
  return std::make_unique<orc::MapperJITLinkMemoryManager>(slab_bytes, std::make_unique<Mapper>());
}

}  // namespace cubist::cpu
