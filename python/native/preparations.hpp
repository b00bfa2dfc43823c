#pragma once

// A loop tends to launch a kernel on the same addresses each time round, since PyTorch reuses its
// memory. Each thread keeps the parameters that it has checked for such launches.

#include <memory>

#include "parameters.hpp"

namespace cubist::python {

/// It holds neither the arrays nor the signature, whose serial number no other gets.
struct Preparation {
  std::uint64_t signature;
  Loans loans;
  Parameters parameters;
};

struct PreparationSlot {
  /// Of the latest launch that came here. Only one that recurs is worth keeping.
  std::uint64_t hash = 0;
  std::unique_ptr<Preparation> kept;
};

/// This thread's, in a direct-mapped table.
inline PreparationSlot& preparation_slot(std::uint64_t hash) {
  constexpr unsigned bits = 10;
  thread_local std::vector<PreparationSlot> slots(std::size_t{1} << bits);
  return slots[hash >> (64 - bits)];
}

}  // namespace cubist::python
