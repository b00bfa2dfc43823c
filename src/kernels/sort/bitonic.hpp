#pragma once

#include "kernels/sort/radix_sort.hpp"

namespace cubist::kernels {

/// A key as `KeyOrder` gives it, and its position, which makes every sort stable.
struct Ranked {
  Int key;
  U32 position;

  friend Bool operator<(const Ranked& a, const Ranked& b) {
    return (a.key < b.key) | ((a.key == b.key) & (a.position < b.position));
  }
};

/// In shared memory.
struct RankedArray {
  RankedArray(Type key_type, int count)
      : keys(shared<Int>(key_type, count)), positions(shared<U32>(count)) {}

  Ranked operator[](const Index& k) const { return {keys[k], positions[k]}; }
  void set(const Index& k, const Ranked& item) const {
    keys[k] = item.key;
    positions[k] = item.position;
  }

  Slice<Int> keys;
  Slice<U32> positions;
};

/// A tensor and where it goes, with the sorted axis last.
struct Column {
  AnyTensor from;
  AnyTensor to;
};

/// The longest row that a cube sorts.
std::uint64_t longest_short_row(const Target& target, Type key);

/// Orders each row of the columns by that of the keys, and writes that order. No output is an
/// input.
void sort_short_rows(const Stream& stream, const AnyTensor& keys, bool descending,
                     const std::vector<Column>& columns, const std::optional<AnyTensor>& positions);

}  // namespace cubist::kernels
