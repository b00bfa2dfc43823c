#include "base/modules.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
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

using Header = ElfW(Phdr);

/// Until `visit` gives true.
template <class Visit>
void find_module(Visit visit) {
  dl_iterate_phdr([](dl_phdr_info* module, std::size_t /*size*/,
                     void* visitor) { return (*static_cast<Visit*>(visitor))(*module) ? 1 : 0; },
                  &visit);
}

AddressRange range_of(const dl_phdr_info& module, const Header& header) {
  const std::uintptr_t start = module.dlpi_addr + header.p_vaddr;
  return {start, start + header.p_memsz};
}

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

void add_segments(const dl_phdr_info& module, std::vector<Segment>& segments) {
  const std::span headers(module.dlpi_phdr, module.dlpi_phnum);
  const int number = segments.empty() ? 0 : segments.back().module + 1;
  const bool has_thread_locals = std::ranges::count(headers, PT_TLS, &Header::p_type) != 0;
  const auto add = [&](AddressRange range, Segment::Kind kind) {
    if (range.start < range.end) {
      segments.push_back({range, kind, number, module.dlpi_addr == 0, has_thread_locals});
    }
  };
  const auto relro = std::ranges::find(headers, PT_GNU_RELRO, &Header::p_type);
  for (const Header& header : headers) {
    if (header.p_type != PT_LOAD || (header.p_flags & PF_R) == 0) continue;
    const AddressRange range = range_of(module, header);
    if ((header.p_flags & PF_W) == 0) {
      add(range, (header.p_flags & PF_X) != 0 ? Segment::Kind::code : Segment::Kind::constants);
      continue;
    }
    const bool has_constants =
        relro != headers.end() && range_of(module, *relro).contains(range.start);
    const std::uintptr_t split =
        has_constants ? std::min(range_of(module, *relro).end, range.end) : range.start;
    add({range.start, split}, Segment::Kind::constants);
    add({split, range.end}, Segment::Kind::variables);
  }
}

}  // namespace

std::vector<Segment> loaded_segments() {
  std::vector<Segment> segments;
  find_module([&](const dl_phdr_info& module) {
    add_segments(module, segments);
    return false;
  });
  std::ranges::sort(segments, {}, [](const Segment& segment) { return segment.range.start; });
  return segments;
}

ModuleBuild build_at(std::uintptr_t address) {
  ModuleBuild build;
  find_module([&](const dl_phdr_info& module) {
    const std::span headers(module.dlpi_phdr, module.dlpi_phnum);
    const auto holds_it = [&](const Header& header) {
      return header.p_type == PT_LOAD && range_of(module, header).contains(address);
    };
    if (std::ranges::none_of(headers, holds_it)) return false;
    for (const Header& header : headers) {
      const std::string_view bytes(reinterpret_cast<const char*>(range_of(module, header).start),
                                   header.p_filesz);
      if (header.p_type == PT_NOTE && build.id.empty()) build.id = find_build_id(bytes);
      if (header.p_type == PT_LOAD && (header.p_flags & PF_W) == 0)
        build.read_only_segments.push_back(bytes);
    }
    return true;
  });
  return build;
}

std::uint64_t unloaded_modules() {
  std::uint64_t count = 0;
  find_module([&](const dl_phdr_info& module) {
    count = module.dlpi_subs;
    return true;
  });
  return count;
}

bool try_to_read(std::uintptr_t address, std::span<std::byte> bytes) {
  const iovec to{bytes.data(), bytes.size()};
  const iovec from{reinterpret_cast<void*>(address), bytes.size()};
  const ssize_t count = process_vm_readv(getpid(), &to, 1, &from, 1, 0);
  if (count >= 0 || errno == EFAULT) return count == std::ssize(bytes);
  // Emulators and some sandboxes lack that call. A write from a bad address fails as gently.
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return false;
  const bool is_read = write(ends[1], from.iov_base, bytes.size()) == std::ssize(bytes) &&
                       read(ends[0], bytes.data(), bytes.size()) == std::ssize(bytes);
  for (const int end : ends) close(end);
  return is_read;
}

std::optional<AddressRange> function_at(std::uintptr_t address) {
  dwarf_eh_bases bases{};
  const void* entry = _Unwind_Find_FDE(reinterpret_cast<void*>(address), &bases);
  if (entry == nullptr) return std::nullopt;
  // A DWARF FDE starts with its length, its CIE pointer, its code's address and that code's size.
  std::uint32_t size = 0;
  std::memcpy(&size, static_cast<const std::uint32_t*>(entry) + 3, sizeof size);
  const auto start = reinterpret_cast<std::uintptr_t>(bases.function);
  return AddressRange{start, start + size};
}

}  // namespace cubist::base
