#pragma once

// A tensor as a kernel parameter, seen as rows along its last axis. A unit accesses a row in
// *pieces*: one vector load or store where the alignment allows, and else a scalar one for each
// lane.

#include <optional>
#include <type_traits>
#include <vector>

#include "cubist/cubist.hpp"

namespace cubist::kernels {

using Numbers = Vec<Number>;

/// `width` consecutive elements of a row.
struct Piece {
  Index start;  ///< Where the row's pieces of this width begin.
  Index slot;
  int width;
  Bool present;  ///< The predicate. If false, they read as 0 and are not written.

  static Piece single(const Index& position, const Bool& present) {
    return {0, position, 1, present};
  }
  [[nodiscard]] Index position() const { return start + slot * width; }
};

/// How the rows of a launch are vectorised.
struct Cut {
  int width = 1;
  /// Whether rows may begin or end off a vector's alignment, so that a scalar head and tail are
  /// peeled.
  bool ragged = false;
};

/// The widest cut for these tensors, whose pieces are aligned in the first.
Cut widest_cut(const Target& target, const std::vector<AnyTensor>& tensors);
/// The elements from the tensor's first to one that is aligned for vectors of this width.
std::uint64_t elements_to_alignment(const AnyTensor& tensor, int width);

/// `Bool` elements are `U8` in the kernel.
template <bool Writable>
struct Rows {
  template <class T>
  using Memory = Slice<std::conditional_t<Writable, T, const T>>;

  /// For the pieces of a `cut` that is aligned in `leader`.
  static Rows of(const AnyTensor& tensor, Cut cut, const AnyTensor& leader);
  /// For single elements.
  static Rows of(const AnyTensor& tensor) { return of(tensor, {}, tensor); }

  [[nodiscard]] Type type() const { return scalars.element_type(); }
  [[nodiscard]] Index offset(const Coordinates& row) const;
  /// The elements of a row that come before its first aligned vector.
  [[nodiscard]] Index head(const Coordinates& row) const;
  /// Only as many coordinates count as there are axes before the last.
  [[nodiscard]] Numbers load(const Coordinates& row, const Piece& piece) const;
  /// Starts a `cp.async` of a piece to that `place` among pieces of its width in shared memory.
  void fetch(const Coordinates& row, const Piece& piece, const Slice<Number>& to,
             const Index& place) const;
  /// Casts the values.
  void store(const Coordinates& row, const Piece& piece, const Numbers& values) const
    requires Writable;

  Memory<Number> scalars;
  std::optional<Memory<Numbers>> vectors;  ///< If they line up with the pieces.
  std::optional<Index> skipped;            ///< The scalars before `vectors`, if rows are ragged.
  std::vector<Index> row_strides;
  std::optional<Index> stride;  ///< Along a row, unless it is `fixed_stride`.
  Comptime<int> fixed_stride;
  Comptime<bool> holds_bools;
  std::optional<Index> last{};  ///< For single elements: rows run backwards from this position.
};

using Source = Rows<false>;
using Destination = Rows<true>;

/// A vector with these lanes, which have one type.
Numbers join(const std::vector<Number>& lanes);

}  // namespace cubist::kernels
