// AArch64 names an address in two steps: `adrp` puts its page in a register, and a later addition,
// load or store has the rest.

#include "trace/search/decoder.hpp"
#include "trace/search/host_code.hpp"

namespace cubist::trace {
namespace {

using Address = std::uintptr_t;
using enum Reference::Kind;

constexpr Address instruction_bytes = 4;

class Instruction {
 public:
  explicit Instruction(Address at) : at_(at), word_(peek<std::uint32_t>(at)) {}

  [[nodiscard]] bool is(std::uint32_t mask, std::uint32_t pattern) const {
    return (word_ & mask) == pattern;
  }
  [[nodiscard]] bool is_call() const { return is(0xfc00'0000, 0x9400'0000); }
  [[nodiscard]] bool is_adrp() const { return is(0x9f00'0000, 0x9000'0000); }
  [[nodiscard]] unsigned destination() const { return bits(0, 5); }
  [[nodiscard]] Address page() const { return (at_ & ~Address{0xfff}) + (adr_offset() << 12U); }

  /// Of a branch, an `adr` or a load of a literal; else 0.
  [[nodiscard]] Reference relative_reference() const {
    const auto words_on = [&](unsigned first, unsigned count) {
      return at_ + (signed_bits(first, count) * instruction_bytes);
    };
    if (is(0x7c00'0000, 0x1400'0000)) return {is_call() ? calls : jumps, words_on(0, 26)};
    if (is(0xff00'0000, 0x5400'0000) || is(0x7e00'0000, 0x3400'0000))  // b.cond, cbz
      return {jumps, words_on(5, 19)};
    if (is(0x7e00'0000, 0x3600'0000)) return {jumps, words_on(5, 14)};  // tbz
    if (is(0x9f00'0000, 0x1000'0000)) return {takes_address, at_ + adr_offset()};
    return {reads, is(0x3b00'0000, 0x1800'0000) ? words_on(5, 19) : 0};
  }

  /// If it completes an address from the register that holds `page`; else 0.
  [[nodiscard]] Reference use_of(unsigned base, Address page) const {
    if (bits(5, 5) != base) return {reads};
    if (is(0xffc0'0000, 0x9100'0000)) return {takes_address, page + bits(10, 12)};
    if (!is(0x3b00'0000, 0x3900'0000)) return {reads};
    const unsigned scale = is(0x0480'0000, 0x0480'0000) ? 4 : bits(30, 2);
    return {scale < 3 ? reads_narrow : reads, page + (Address{bits(10, 12)} << scale)};
  }

  /// Only where that is certain. A load of a pair may be an epilogue in the function's middle.
  [[nodiscard]] bool overwrites(unsigned general_register) const {
    constexpr unsigned first_callee_saved = 19;
    if (is_call()) return general_register < first_callee_saved;
    const bool computes = is(0x1c00'0000, 0x1000'0000) || is(0x1f00'0000, 0x0a00'0000);
    const bool loads = is(0x3fc0'0000, 0x3940'0000) && bits(5, 5) != 31;
    return (computes || loads) && destination() == general_register;
  }

 private:
  [[nodiscard]] unsigned bits(unsigned first, unsigned count) const {
    return (word_ >> first) & ((1U << count) - 1);
  }
  [[nodiscard]] Address signed_bits(unsigned first, unsigned count) const {
    const Address sign = Address{1} << (count - 1);
    return (bits(first, count) ^ sign) - sign;
  }
  [[nodiscard]] Address adr_offset() const { return (signed_bits(5, 19) << 2U) | bits(29, 2); }

  Address at_;
  std::uint32_t word_;
};

/// A stub starts with `adrp x16` and `ldr x17`, perhaps after `bti c`.
Address slot_of_stub(Address at, const base::Segment& code) {
  if (at + (3 * instruction_bytes) > code.range.end) return 0;
  if (peek<std::uint32_t>(at) == 0xd503'245f) at += instruction_bytes;
  const Instruction first(at);
  const Instruction second(at + instruction_bytes);
  const bool is_stub = first.is_adrp() && first.destination() == 16 && second.destination() == 17;
  return is_stub ? second.use_of(16, first.page()).target : 0;
}

void follow_page(Address from, Address end, std::vector<Reference>& found) {
  const Instruction adrp(from);
  const std::size_t before = found.size();
  for (Address at = from + instruction_bytes; at < end; at += instruction_bytes) {
    const Instruction next(at);
    if (const Reference use = next.use_of(adrp.destination(), adrp.page()); use.target != 0)
      found.push_back(use);
    if (next.overwrites(adrp.destination())) break;
  }
  if (found.size() == before) found.push_back({unknown});
}

std::vector<Reference> references_in(base::AddressRange function, const base::Segment& /*code*/) {
  std::vector<Reference> found;
  for (Address at = function.start; at < function.end; at += instruction_bytes) {
    const Instruction instruction(at);
    if (instruction.is_adrp()) follow_page(at, function.end, found);
    if (instruction.is(0xffff'ffe0, 0xd53b'd040)) found.push_back({unknown});  // mrs tpidr_el0
    const Reference reference = instruction.relative_reference();
    if (reference.target != 0 && !function.contains(reference.target)) found.push_back(reference);
  }
  return found;
}

}  // namespace

const Decoder arm_decoder{references_in, slot_of_stub};

}  // namespace cubist::trace
