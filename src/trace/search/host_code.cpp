// The scan does not decode instructions. It tries every byte as the start of a 32-bit offset, and
// keeps those that follow a fitting opcode and lead into a module. That takes microseconds, where
// starting LLVM's disassembler would take longer than a hit in the disk cache.

#include "trace/search/host_code.hpp"

#include <sys/single_threaded.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <map>
#include <new>
#include <unordered_set>

#include "base/modules.hpp"

// NOLINTBEGIN(readability-identifier-naming): the C library's names
extern "C" [[noreturn]] void __stack_chk_fail();
extern "C" [[noreturn]] void __assert_fail(const char*, const char*, unsigned,
                                           const char*) noexcept;
// NOLINTEND(readability-identifier-naming)

namespace cubist::trace {
namespace {

using Address = std::uintptr_t;
using Kind = base::Segment::Kind;

/// Past this, the kernel is taken to reach anything.
constexpr std::size_t most_code_bytes = std::size_t{4} << 20U;
/// How far an object is taken to reach, if the code reads it in place or takes its address.
constexpr std::size_t read_bytes = 64;
constexpr std::size_t indexed_bytes = 2048;

template <class T>
Address address_of(T* pointer) {
  return reinterpret_cast<Address>(pointer);
}

/// Those of the C library that ordinary C++ calls, and the allocators that a program may replace.
bool is_stateless(Address function) {
  static const std::array known{address_of(&std::memcpy),
                                address_of(&std::memmove),
                                address_of(&std::memset),
                                address_of(&std::memcmp),
                                address_of(&std::strlen),
                                address_of(&std::strcmp),
                                address_of(&std::malloc),
                                address_of(&std::free),
                                address_of(&std::abort),
                                address_of(&__stack_chk_fail),
                                address_of(&__assert_fail),
                                address_of<void*(std::size_t)>(&operator new),
                                address_of<void*(std::size_t)>(&operator new[]),
                                address_of<void(void*) noexcept>(&operator delete),
                                address_of<void(void*) noexcept>(&operator delete[])};
  return std::ranges::count(known, function) != 0;
}

class Survey {
 public:
  explicit Survey(std::span<const void* const> entries) {
    const auto mark = [&](Address function, Role role) {
      if (const base::Segment* segment = segment_at(function)) roles_[segment->module] = role;
    };
    for (const Address function : {address_of(&std::rand), address_of(&std::malloc)}) {
      mark(function, Role::stateful);
    }
    for (const Address function : {address_of<double(double)>(&std::cos),
                                   address_of(&std::terminate), address_of(&_Unwind_GetCFA)}) {
      mark(function, Role::stateless);
    }
    for (const void* entry : entries) mark(reinterpret_cast<Address>(entry), Role::users);
    mark(address_of(&is_stateless), Role::stateless);
    for (const void* entry : entries) {
      if (!call(reinterpret_cast<Address>(entry))) is_closed = false;
    }
    for (std::size_t scanned = 0; !unscanned_.empty() && scanned < most_code_bytes;) {
      const base::AddressRange function = unscanned_.back();
      unscanned_.pop_back();
      scan(function);
      scanned += function.end - function.start;
    }
    if (!unscanned_.empty()) is_closed = false;
  }

  bool is_closed = true;
  std::map<Address, HostCode::Static> statics;

 private:
  enum class Role : std::uint8_t { users, stateless, stateful };

  [[nodiscard]] const base::Segment* segment_at(Address address) const {
    const auto found = std::ranges::upper_bound(
        segments_, address, {}, [](const base::Segment& segment) { return segment.range.end; });
    return found != segments_.end() && found->range.contains(address) ? &*found : nullptr;
  }
  Role role_of(const base::Segment& segment) { return roles_[segment.module]; }

  /// False if no function starts there. A jump may go into the middle of a function's cold part.
  bool call(Address target, bool is_jump = false) {
    const base::Segment* segment = segment_at(target);
    if (segment == nullptr || segment->kind != Kind::code) return false;
    if (called_.contains(target) || is_stateless(target)) return true;
    if (role_of(*segment) != Role::users) {
      if (role_of(*segment) == Role::stateful) is_closed = false;
      return true;
    }
    if (const std::optional<Address> slot = slot_of_stub(target, *segment)) {
      called_.insert(target);
      // A slot that is not bound yet leads nowhere, and no path of the kernel calls it.
      call(peek<Address>(*slot));
      return true;
    }
    const std::optional<base::AddressRange> function = base::function_at(target);
    if (!function || (function->start != target && !is_jump) ||
        function->end > segment->range.end) {
      return false;
    }
    if (called_.insert(function->start).second) unscanned_.push_back(*function);
    return true;
  }

  /// The GOT's slot, if this is a stub in the PLT: `jmp *slot(%rip)`, perhaps after `endbr64`.
  [[nodiscard]] std::optional<Address> slot_of_stub(Address at, const base::Segment& code) const {
    if (at + 11 > code.range.end) return std::nullopt;
    if (peek<std::uint32_t>(at) == 0xfa1e'0ff3) at += 4;
    if (peek<std::uint8_t>(at) == 0xf2) ++at;
    if (peek<std::uint16_t>(at) != 0x25ff) return std::nullopt;
    const Address slot = at + 6 + peek<std::int32_t>(at + 2);
    const bool is_slot = slot % sizeof(Address) == 0 && segment_at(slot) != nullptr;
    return is_slot ? std::optional(slot) : std::nullopt;
  }

  /// The code reads what is at `target`, or with `takes_address` may read on from there.
  void refer_to(Address target, bool takes_address, bool may_be_wide = true) {
    const base::Segment* segment = segment_at(target);
    if (segment == nullptr) return;
    if (segment->kind == Kind::code) {
      if (takes_address) call(target);
      return;
    }
    const auto pointer = [&](std::size_t k) {
      const Address at = target + (k * sizeof(Address));
      const bool fits = at % sizeof(Address) == 0 && at + sizeof(Address) <= segment->range.end;
      return fits ? peek<Address>(at) : 0;
    };
    if (segment->kind == Kind::variables) {
      // Every `std::shared_ptr` reads the second.
      if (role_of(*segment) == Role::stateless || target == address_of(&__libc_single_threaded))
        return;
      is_closed = false;
      if (role_of(*segment) == Role::stateful) return;
      const auto [entry, is_new] = statics.try_emplace(target, target, target, false);
      HostCode::Static& variable = entry->second;
      variable.end = std::clamp(target + (takes_address ? indexed_bytes : read_bytes), variable.end,
                                segment->range.end);
      variable.may_be_wide |= may_be_wide;
      if (is_new && !call(pointer(0))) {
        follow_virtual_functions(target);
        follow_virtual_functions(pointer(0));
      }
    } else if (role_of(*segment) == Role::users && followed_.insert(target).second) {
      refer_to(pointer(0), true);  // as in the GOT
      // A table's size is unknown. It ends at a long gap, or at the header of the next vtable: a 0
      // and the address of its type's description.
      constexpr std::size_t longest_gap = 4;
      for (std::size_t k = 1, gap = 0; takes_address && gap < longest_gap; ++k) {
        if (pointer(k) == 0 && segment->range.contains(pointer(k + 1))) break;
        const base::Segment* leads_to = segment_at(pointer(k));
        const bool is_variable = leads_to != nullptr && leads_to->kind == Kind::variables;
        if (is_variable) refer_to(pointer(k), true);
        gap = is_variable || call(pointer(k)) ? 0 : gap + 1;
      }
    }
  }

  void follow_virtual_functions(Address object) {
    Address table = 0;
    if (object == 0 || !base::try_to_read(object, std::as_writable_bytes(std::span(&table, 1))))
      return;
    const base::Segment* segment = segment_at(table);
    if (segment != nullptr && segment->kind == Kind::constants) refer_to(table, true);
  }

  /// The bytes of an instruction's immediate, which come between its offset and its end.
  static int immediate_bytes(std::uint8_t opcode, std::uint8_t operands) {
    const bool is_test = (operands & 0x38U) == 0;
    switch (opcode) {
      case 0x6b:
      case 0x80:
      case 0x83:
      case 0xc6: return 1;
      case 0x69:
      case 0x81:
      case 0xc7: return 4;
      case 0xf6: return is_test ? 1 : 0;
      case 0xf7: return is_test ? 4 : 0;
      default: return 0;
    }
  }

  /// For the bytes after the prefix of the FS segment. Code either names a variable's offset, which
  /// is negative, or first loads the thread's pointer from offset 0. The stack protector's canary
  /// is at a positive one.
  [[nodiscard]] static bool reads_thread_local(Address at, base::AddressRange function) {
    constexpr Address longest_opcode = 5;
    for (Address operands = at + 1; operands <= at + longest_opcode; ++operands) {
      if (operands + 6 > function.end) break;
      const bool is_absolute = (peek<std::uint16_t>(operands) & 0xffc7U) == 0x2504;
      if (is_absolute) return peek<std::int32_t>(operands + 2) <= 0;
    }
    // Or it moves from an offset in a register, for a variable of another source file.
    const auto first = peek<std::uint8_t>(at);
    const Address opcode = at + ((first & 0xf0U) == 0x40 || first == 0xf2 || first == 0xf3 ? 1 : 0);
    const auto move = peek<std::uint8_t>(opcode);
    return (move == 0x8b || move == 0x0f) &&
           peek<std::uint8_t>(opcode + (move == 0x0f ? 2 : 1)) < 0x40;
  }

  void scan(base::AddressRange function) {
    const base::Segment& code = *segment_at(function.start);
    const auto byte = [&](Address at) {
      return function.contains(at) ? peek<std::uint8_t>(at) : 0;
    };
    for (Address at = function.start + 1; at + 4 <= function.end; ++at) {
      const unsigned opcode = byte(at - 2);
      const unsigned last = byte(at - 1);
      const auto offset = peek<std::int32_t>(at);
      const Address target = at + 4 + offset;
      if (last == 0xe8) {
        call(target);
      } else if (last == 0xe9 || (opcode == 0x0f && (last & 0xf0U) == 0x80)) {
        if (!function.contains(target)) call(target, true);
      } else if ((last & 0xc7U) == 0x05) {  // relative to the next instruction
        constexpr unsigned load_address = 0x8d;
        const bool is_one_float = byte(at - 4) == 0xf3;
        refer_to(target + immediate_bytes(opcode, last), opcode == load_address, !is_one_float);
      }
      // Absolute: moved to a register, or added to one.
      if (code.has_fixed_address &&
          ((last & 0xc0U) == 0x80 || (last & 7U) == 5 || opcode == 0xc7)) {
        refer_to(static_cast<std::uint32_t>(offset), true);
      }
      if (code.has_thread_locals && last == 0x64 && reads_thread_local(at, function))
        is_closed = false;
    }
    if (byte(function.end - 2) == 0xeb) {  // a tail call to a neighbour
      call(function.end + static_cast<std::int8_t>(byte(function.end - 1)));
    }
  }

  std::vector<base::Segment> segments_ = base::loaded_segments();
  std::map<int, Role> roles_;  ///< By module.
  std::unordered_set<Address> called_;
  std::unordered_set<Address> followed_;
  std::vector<base::AddressRange> unscanned_;
};

}  // namespace

bool HostCode::is_cubists() const {
  static const base::AddressRange own = [] {
    const std::vector<base::Segment> segments = base::loaded_segments();
    return std::ranges::find_if(segments,
                                [](const base::Segment& segment) {
                                  return segment.range.contains(address_of(&is_stateless));
                                })
        ->range;
  }();
  return std::ranges::all_of(
      entries_, [](const void* entry) { return own.contains(reinterpret_cast<Address>(entry)); });
}

void HostCode::survey() {
  is_closed_ = is_cubists();
#ifdef __x86_64__
  if (is_closed_) return;
  const Survey found(entries_);
  is_closed_ = found.is_closed;
  for (const auto& [address, variable] : found.statics) statics_.push_back(variable);
#endif
}

}  // namespace cubist::trace
