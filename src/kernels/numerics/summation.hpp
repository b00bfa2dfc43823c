#pragma once

// Blocked summation. A chain of n additions may be off by n roundings of half an epsilon each, so
// terms are added plainly only within a block. The blocks are added with Kahan's compensation,
// whose error does not grow with their number.

#include <cstdint>
#include <optional>

#include "cubist/cubist.hpp"

namespace cubist::kernels {

/// The terms in a block of a dot product. The manual promises 1,024 epsilon, which is 2,048
/// roundings; the other 128 are left for split-K and the scales.
inline constexpr int product_block = 1920;

/// Kahan's step: adds the block to the total. The rounding error stays in `block`, and so starts
/// the next one.
template <DeviceValue V>
void carry(V& total, V& block) {
  const StrictMath strict;
  const V sum = total + block;
  block = select(isfinite(sum), (total - sum) + block, 0);
  total = sum;
}

/// A sum of floats. Terms are added to `block`.
template <DeviceValue V>
struct Accumulator {
  explicit Accumulator(const V& zero) : total(zero), block(zero) {}

  void end_block() { carry(total, block); }
  template <class Factor>
  void scale(const Factor& factor) {
    total *= factor;
    block *= factor;
  }
  [[nodiscard]] V value() const { return total + block; }

  V total;
  V block;
};

/// A kernel parameter that is present if its dot products are longer than a block.
struct Spill {
  static std::optional<Spill> for_length(std::uint64_t terms) {
    return terms > product_block ? std::optional(Spill{0}) : std::nullopt;
  }

  Index zero;  ///< Opaque to the compiler, which therefore keeps what it indexes out of registers.
};

/// The Kahan totals of a kernel whose accumulators fill its registers. They live in local memory.
template <DeviceValue V>
class SpilledTotals {
 public:
  SpilledTotals(const Spill& spill, const Slice<V>& zeros) : first_(spill.zero), totals_(zeros) {}

  V& operator[](std::size_t k) const { return totals_[first_ + k]; }

 private:
  Index first_;
  Slice<V> totals_;
};

}  // namespace cubist::kernels
