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
#include "trace/search/decoder.hpp"

// NOLINTBEGIN(readability-identifier-naming): the C library's names
extern "C" [[noreturn]] void __stack_chk_fail();
extern "C" [[noreturn]] void __assert_fail(const char*, const char*, unsigned,
                                           const char*) noexcept;
// NOLINTEND(readability-identifier-naming)

namespace cubist::trace {
namespace {

using Address = std::uintptr_t;
using Kind = base::Segment::Kind;

#ifdef __aarch64__
constexpr const Decoder& host_decoder = arm_decoder;
#else
constexpr const Decoder& host_decoder = x86_decoder;
#endif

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
    if (const Address slot = host_decoder.slot_of_stub(target, *segment);
        slot % sizeof(Address) == 0 && segment_at(slot) != nullptr) {
      called_.insert(target);
      // A slot that is not bound yet leads nowhere, and no path of the kernel calls it.
      call(peek<Address>(slot));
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

  void scan(base::AddressRange function) {
    using enum Reference::Kind;
    for (const auto [kind, target] :
         host_decoder.references_in(function, *segment_at(function.start))) {
      if (kind == calls || kind == jumps) {
        call(target, kind == jumps);
      } else if (kind == unknown) {
        is_closed = false;
      } else {
        refer_to(target, kind == takes_address, kind != reads_narrow);
      }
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
  if (is_closed_) return;
  const Survey found(entries_);
  is_closed_ = found.is_closed;
  for (const auto& [address, variable] : found.statics) statics_.push_back(variable);
}

}  // namespace cubist::trace
