#pragma once

#include <memory>

#include <llvm/ExecutionEngine/JITLink/JITLinkMemoryManager.h>

namespace cubist::cpu {

/// Memory for the JIT's linker, which also works where pages that were writable may never become
/// executable: under systemd's `MemoryDenyWriteExecute`, `PR_SET_MDWE` or SELinux's `deny_execmem`.
std::unique_ptr<llvm::jitlink::JITLinkMemoryManager> make_code_memory();

}  // namespace cubist::cpu
