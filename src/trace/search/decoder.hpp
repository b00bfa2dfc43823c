#pragma once

// The part of `HostCode` that depends on the processor.

#include <cstdint>
#include <vector>

#include "base/modules.hpp"

namespace cubist::trace {

/// What an instruction may do with an address.
struct Reference {
  enum class Kind : std::uint8_t {
    calls,
    jumps,
    reads,
    reads_narrow,  ///< Fewer than eight bytes.
    takes_address,
    unknown,  ///< It reaches storage that has no one address, such as a thread-local variable.
  };
  Kind kind;
  std::uintptr_t target = 0;
};

struct Decoder {
  /// It may find too many, and the caller drops those that lead into no module.
  std::vector<Reference> (*references_in)(base::AddressRange function, const base::Segment& code);
  /// The GOT's slot, if a stub of the PLT starts there; else 0.
  std::uintptr_t (*slot_of_stub)(std::uintptr_t at, const base::Segment& code);
};

extern const Decoder x86_decoder;
extern const Decoder arm_decoder;

}  // namespace cubist::trace
