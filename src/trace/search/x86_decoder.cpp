// The scan does not decode instructions. It tries every byte as the start of a 32-bit offset, and
// keeps those that follow a fitting opcode. That takes microseconds, where
// starting LLVM's disassembler would take longer than a hit in the disk cache.

#include "trace/search/decoder.hpp"
#include "trace/search/host_code.hpp"

namespace cubist::trace {
namespace {

using Address = std::uintptr_t;
using enum Reference::Kind;

/// A stub is `jmp *slot(%rip)`, perhaps after `endbr64`.
Address slot_of_stub(Address at, const base::Segment& code) {
  if (at + 11 > code.range.end) return 0;
  if (peek<std::uint32_t>(at) == 0xfa1e'0ff3) at += 4;
  if (peek<std::uint8_t>(at) == 0xf2) ++at;
  return peek<std::uint16_t>(at) == 0x25ff ? at + 6 + peek<std::int32_t>(at + 2) : 0;
}

/// The bytes of an instruction's immediate, which come between its offset and its end.
int immediate_bytes(std::uint8_t opcode, std::uint8_t operands) {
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
bool reads_thread_local(Address at, base::AddressRange function) {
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

std::vector<Reference> references_in(base::AddressRange function, const base::Segment& code) {
  std::vector<Reference> found;
  const auto byte = [&](Address at) { return function.contains(at) ? peek<std::uint8_t>(at) : 0; };
  for (Address at = function.start + 1; at + 4 <= function.end; ++at) {
    const unsigned opcode = byte(at - 2);
    const unsigned last = byte(at - 1);
    const auto offset = peek<std::int32_t>(at);
    const Address target = at + 4 + offset;
    if (last == 0xe8) {
      found.push_back({calls, target});
    } else if (last == 0xe9 || (opcode == 0x0f && (last & 0xf0U) == 0x80)) {
      if (!function.contains(target)) found.push_back({jumps, target});
    } else if ((last & 0xc7U) == 0x05) {  // relative to the next instruction
      constexpr unsigned load_address = 0x8d;
      const bool is_one_float = byte(at - 4) == 0xf3;
      found.push_back({opcode == load_address ? takes_address
                       : is_one_float         ? reads_narrow
                                              : reads,
                       target + immediate_bytes(opcode, last)});
    }
    // Absolute: moved to a register, or added to one.
    if (code.has_fixed_address && ((last & 0xc0U) == 0x80 || (last & 7U) == 5 || opcode == 0xc7))
      found.push_back({takes_address, static_cast<std::uint32_t>(offset)});
    if (code.has_thread_locals && last == 0x64 && reads_thread_local(at, function))
      found.push_back({unknown});
  }
  if (byte(function.end - 2) == 0xeb)  // a tail call to a neighbour
    found.push_back({calls, function.end + static_cast<std::int8_t>(byte(function.end - 1))});
  return found;
}

}  // namespace

const Decoder x86_decoder{references_in, slot_of_stub};

}  // namespace cubist::trace
