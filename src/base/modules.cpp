#include "base/modules.hpp"

#include <link.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <span>

// The unwinder exports these, but no header declares them.
// NOLINTBEGIN(readability-identifier-naming)
struct dwarf_eh_bases {
  void* text;
  void* data;
  void* function;
};
extern "C" const void* _Unwind_Find_FDE(void* address, dwarf_eh_bases* bases);
// NOLINTEND(readability-identifier-naming)

namespace cubist::base {
namespace {

void add_segments(const dl_phdr_info& module, std::vector<Segment>& segments) {
  const std::span headers(module.dlpi_phdr, module.dlpi_phnum);
  const int number = segments.empty() ? 0 : segments.back().module + 1;
  const bool has_thread_locals = std::ranges::count(headers, PT_TLS, &ElfW(Phdr)::p_type) != 0;
  const auto add = [&](AddressRange range, Segment::Kind kind) {
    if (range.start < range.end) {
      segments.push_back({range, kind, number, module.dlpi_addr == 0, has_thread_locals});
    }
  };
  const auto range_of = [&](const ElfW(Phdr) & header) {
    const std::uintptr_t start = module.dlpi_addr + header.p_vaddr;
    return AddressRange{start, start + header.p_memsz};
  };
  const auto relro = std::ranges::find(headers, PT_GNU_RELRO, &ElfW(Phdr)::p_type);
  for (const ElfW(Phdr) & header : headers) {
    if (header.p_type != PT_LOAD || (header.p_flags & PF_R) == 0) continue;
    const AddressRange range = range_of(header);
    if ((header.p_flags & PF_W) == 0) {
      add(range, (header.p_flags & PF_X) != 0 ? Segment::Kind::code : Segment::Kind::constants);
      continue;
    }
    const bool has_constants = relro != headers.end() && range_of(*relro).contains(range.start);
    const std::uintptr_t split =
        has_constants ? std::min(range_of(*relro).end, range.end) : range.start;
    add({range.start, split}, Segment::Kind::constants);
    add({split, range.end}, Segment::Kind::variables);
  }
}

}  // namespace

std::vector<Segment> loaded_segments() {
  std::vector<Segment> segments;
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t /*size*/, void* found) {
        add_segments(*module, *static_cast<std::vector<Segment>*>(found));
        return 0;
      },
      &segments);
  std::ranges::sort(segments, {}, [](const Segment& segment) { return segment.range.start; });
  return segments;
}

std::uint64_t unloaded_modules() {
  std::uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* module, std::size_t /*size*/, void* found) {
        *static_cast<std::uint64_t*>(found) = module->dlpi_subs;
        return 1;
      },
      &count);
  return count;
}

bool try_to_read(std::uintptr_t address, std::span<std::byte> bytes) {
  const iovec to{bytes.data(), bytes.size()};
  const iovec from{reinterpret_cast<void*>(address), bytes.size()};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) == std::ssize(bytes);
}

std::optional<AddressRange> function_at(std::uintptr_t address) {
  dwarf_eh_bases bases{};
  const void* entry = _Unwind_Find_FDE(reinterpret_cast<void*>(address), &bases);
  if (entry == nullptr) return std::nullopt;
  // A frame description starts with its length, its common part, its code and that code's size.
  std::uint32_t size = 0;
  std::memcpy(&size, static_cast<const std::uint32_t*>(entry) + 3, sizeof size);
  const auto start = reinterpret_cast<std::uintptr_t>(bases.function);
  return AddressRange{start, start + size};
}

}  // namespace cubist::base
