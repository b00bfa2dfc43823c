#include "runtime/cache/digest.hpp"

#include <llvm-c/blake3.h>

#include "base/modules.hpp"

namespace cubist::runtime {

Digest digest_of(std::string_view bytes) {
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init(&hasher);
  llvm_blake3_hasher_update(&hasher, bytes.data(), bytes.size());
  Digest digest;
  llvm_blake3_hasher_finalize(&hasher, digest.data(), digest.size());
  return digest;
}

std::string build_holding(const void* code) {
  const base::ModuleBuild build = base::build_at(reinterpret_cast<std::uintptr_t>(code));
  if (!build.id.empty()) return std::string(build.id);
  std::string digests;
  for (const std::string_view segment : build.read_only_segments) {
    const Digest digest = digest_of(segment);
    digests.append(digest.begin(), digest.end());
  }
  return digests;
}

const std::string& this_build() {
  // Never destroyed, since the user's destructors may launch.
  static const auto& build = *new std::string(build_holding(reinterpret_cast<void*>(&digest_of)));
  return build;
}

}  // namespace cubist::runtime
