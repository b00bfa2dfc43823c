#pragma once

#include <optional>

#include "cubist/lang/barriers.hpp"
#include "cubist/lang/tile_memory.hpp"
#include "lang/tiles/data.hpp"

namespace cubist::tiles {

/// The two numbers of a tile's position; zeros once another count has been rejected.
Coordinates tile_position(const detail::At& position);

/// Whether the kernel can write the memory that it is known to lie in.
bool may_change(const detail::TiledMatrix& matrix);

/// Whether its elements lie in memory as they are, so that `Window::element` finds them.
inline bool is_addressable(const detail::TiledMatrix& matrix) {
  return matrix.tensor ||
         (matrix.gathered && matrix.gathered->memory.element == matrix.type.element);
}

/// One tile's part of a matrix in the user's memory. Like an `Array` it has *lines*: its rows, or
/// its columns if those are dense. Coordinates count from the tile's corner.
class Window {
 public:
  Window(const detail::TiledMatrix& matrix, TileSize size, const Coordinates& position);

  static bool is_transposed(const detail::TiledMatrix& matrix) {
    return matrix.tensor && matrix.tensor->form.is_column_major;
  }
  [[nodiscard]] bool is_transposed() const { return is_transposed(matrix_); }
  /// How many neighbours in a line one access can take.
  static int widest(const detail::TiledMatrix& matrix, TileSize size);
  [[nodiscard]] int widest() const { return widest(matrix_, size_); }

  /// Whether no edge cuts it.
  [[nodiscard]] Bool is_whole() const;
  /// The same without masks, for where it is whole.
  [[nodiscard]] Window unmasked() const;

  /// How many lines from this one on have that position inside the matrix.
  [[nodiscard]] Index lines_from(const Index& line, const Index& position) const;

  /// In memory, the place of up to `widest()` neighbours.
  [[nodiscard]] Handle element(const Coordinate& line, const Coordinate& position, int width,
                               Mask mask, std::optional<Type> seen_as = {}) const;
  /// @{
  /// Any number of neighbours in a line.
  [[nodiscard]] Handle read_line(const Coordinate& line, const Coordinate& position, int width,
                                 const Mask& mask) const;
  void write_line(const Coordinate& line, const Coordinate& position, Handle value,
                  const Mask& mask) const;
  /// @}
  /// @{
  /// The same for neighbours in a row.
  [[nodiscard]] Handle read(const Place& place, const Mask& mask) const;
  void write(const Place& place, Handle value, const Mask& mask) const;
  /// @}

  /// How much of it lies inside the matrix, or more.
  [[nodiscard]] Data::Filled filled() const;
  /// For `TileMethod::loops`: copies it into an array that has the same lines.
  void copy_in_loops(const Array& to) const;
  /// The same tile of the next matrix of a batch, if `moves` and there is one.
  [[nodiscard]] Window in_next_matrix(const Bool& moves) const;
  /// Prefetches one of `parts` shares of it.
  void prefetch(const Index& part, int parts) const;
  /// Starts a TMA load.
  void load_box(const SharedTile& to, const TransactionBarrier& barrier) const;

 private:
  [[nodiscard]] Handle gathered_element(const Index& row, const Index& column, int width, Mask mask,
                                        std::optional<Type> seen_as) const;
  [[nodiscard]] Handle read_by_function(const Index& row, const Index& column) const;
  void write_by_function(const Index& row, const Index& column, Handle value, Mask mask) const;

  /// Along the lines, or across them.
  struct Axis {
    Index first;
    Index room;  ///< From `first` to the matrix's edge.
    Index stride;
  };

  const detail::TiledMatrix& matrix_;
  TileSize size_;
  Axis across_;
  Axis along_;
  Index start_;
  bool has_masks_ = true;
};

}  // namespace cubist::tiles
