#pragma once

// Decoupled look-back (Merrill and Garland, 2016): each cube of a single-pass kernel publishes its
// total, and spins on those of earlier cubes. It needs a device that guarantees forward progress.

#include <cstdint>

#include "cubist/cubist.hpp"
#include "kernels/rows/combiner.hpp"

namespace cubist::kernels {

bool cubes_may_wait(const Stream& stream);

/// A dynamic tile index: this cube's number in the order of starting, from a counter that begins at
/// 0. Cubes with lower numbers are running, so waiting for them cannot deadlock. It has a barrier.
template <class T>
Index take_ticket(const Atomic<T>& counter) {
  const auto ticket = shared<Index>(1);
  if_ (unit_pos() == 0) ticket[0] = cast<Index>(counter.fetch_add(1));
  sync_cube();
  return assume_uniform(ticket[0]);
}

/// A deterministic look-back. The totals of each row's chunks are the leaves of a tree whose nodes
/// have a child for each unit of a plane, and a chunk's prefix is its earlier siblings at every
/// level. The usual chain of inclusive prefixes would add floats in an order that depends on
/// timing.
struct TotalsTree {
  static TotalsTree create(const Stream& stream, std::uint64_t rows, std::uint64_t chunks);

  [[nodiscard]] Index ticket() const { return take_ticket(words[0]); }
  /// Publishes the total of this cube's chunk, and gives that of all earlier ones in its row.
  [[nodiscard]] Number exchange(const Index& ticket, const Index& chunk, const Number& total,
                                const Combiner& combine) const;

  /// The counter of tickets, then the nodes: 32 bits of a value in each word, beside a flag.
  Slice<Atomic<U64>> words;
  Index rows;
  Index chunks;
  Index levels;
};

}  // namespace cubist::kernels
