#include "runtime/cache/digest.hpp"

#include <link.h>
#include <llvm-c/blake3.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace cubist::runtime {
namespace {

using Segment = ElfW(Phdr);

std::string_view contents(const dl_phdr_info& object, const Segment& segment) {
  return {reinterpret_cast<const char*>(object.dlpi_addr + segment.p_vaddr), segment.p_filesz};
}

/// The linker's hash of its whole output; empty if it was not asked for one.
std::string_view find_build_id(std::string_view notes) {
  const auto padded = [](std::size_t bytes) { return (bytes + 3) / 4 * 4; };
  for (ElfW(Nhdr) note{}; notes.size() >= sizeof note;) {
    std::memcpy(&note, notes.data(), sizeof note);
    const std::size_t start = sizeof note + padded(note.n_namesz);
    const std::size_t end = start + padded(note.n_descsz);
    if (end > notes.size()) break;
    if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with(ELF_NOTE_GNU)) {
      return notes.substr(start, note.n_descsz);
    }
    notes.remove_prefix(end);
  }
  return {};
}

std::string identify(const dl_phdr_info& object) {
  const std::span segments(object.dlpi_phdr, object.dlpi_phnum);
  for (const Segment& segment : segments) {
    if (segment.p_type != PT_NOTE) continue;
    const std::string_view id = find_build_id(contents(object, segment));
    if (!id.empty()) return std::string(id);
  }
  std::string digests;
  for (const Segment& segment : segments) {
    if (segment.p_type != PT_LOAD || (segment.p_flags & PF_W) != 0) continue;
    const Digest digest = digest_of(contents(object, segment));
    digests.append(digest.begin(), digest.end());
  }
  return digests;
}

}  // namespace

Digest digest_of(std::string_view bytes) {
  llvm_blake3_hasher hasher;
  llvm_blake3_hasher_init(&hasher);
  llvm_blake3_hasher_update(&hasher, bytes.data(), bytes.size());
  Digest digest;
  llvm_blake3_hasher_finalize(&hasher, digest.data(), digest.size());
  return digest;
}

std::string build_holding(const void* code) {
  struct Search {
    std::uintptr_t address;
    std::string build;
  } search{reinterpret_cast<std::uintptr_t>(code), {}};
  dl_iterate_phdr(
      [](dl_phdr_info* object, std::size_t /*size*/, void* data) {
        auto& wanted = *static_cast<Search*>(data);
        const bool is_found = std::ranges::any_of(
            std::span(object->dlpi_phdr, object->dlpi_phnum), [&](const Segment& segment) {
              return segment.p_type == PT_LOAD &&
                     wanted.address - (object->dlpi_addr + segment.p_vaddr) < segment.p_memsz;
            });
        if (is_found) wanted.build = identify(*object);
        return is_found ? 1 : 0;
      },
      &search);
  return search.build;
}

const std::string& this_build() {
  // Never destroyed, since the user's destructors may launch.
  static const auto& build = *new std::string(build_holding(reinterpret_cast<void*>(&identify)));
  return build;
}

}  // namespace cubist::runtime
