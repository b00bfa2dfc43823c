#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "lang/tiles/array.hpp"

namespace cubist::tiles {

using PieceFunction = std::function<Handle(const Place&)>;

/// For `TileMethod::loops`. It records the first piece once more.
Type type_given_by(const PieceFunction& piece);

/// What a `Tile` holds: pieces in registers, or an array.
struct Data {
  /// A new tile, which the caller may change. `piece` gives the values, of any one type.
  static Data computed(TileSize size, const PieceFunction& piece);
  /// The same if the type is known, which saves recording a piece to find it.
  static Data computed(Type type, TileSize size, const PieceFunction& piece);
  /// What an operation gives after it has been rejected.
  static Data harmless();

  /// A single row or column broadcasts.
  [[nodiscard]] Handle read(const Place& place) const;
  /// Of the part of that size which starts at `row` and `column`, in a tile that has an array.
  [[nodiscard]] Handle read(TileSize part, const Index& row, const Index& column,
                            const Place& place) const;
  /// Gives each piece a new value.
  void assign(const PieceFunction& piece);
  [[nodiscard]] Data copy() const;
  /// Copies it to an array, or to a new one. The whole cube may read that on return.
  void write_to(const Array& to) const;
  [[nodiscard]] Array staged(bool is_transposed) const;

  /// Of a tile that has an array, as all have on a CPU.
  [[nodiscard]] const Array& in_memory() const { return array.value(); }
  /// In registers.
  [[nodiscard]] Handle piece_at(int held_row, int piece) const;
  [[nodiscard]] Handle lane_at(Cube::Slot slot) const {
    return lane_of(piece_at(slot.held_row, slot.piece), slot.lane);
  }

  /// `64 x 32 of F16`.
  [[nodiscard]] std::string describe() const;

  Type type;
  TileSize size;
  std::vector<Handle> pieces{};  ///< Row after row.
  std::optional<Array> array{};
  /// Of a stage of `for_tiles`: beyond these it holds only zeros.
  struct Filled {
    Index rows;
    Index columns;
  };
  std::optional<Filled> filled{};
  Cube::Layout layout = Cube::current().layout();
  bool is_spent =
      false;  ///< Whether it was an rvalue in arithmetic, whose result may have its array.
  bool is_view = false;  ///< Whether its array is a stage of `for_tiles`, and so read-only.
};

inline Data& data_of(const Tile& tile) { return detail::TileAccess::data(tile); }

/// False, once it has been rejected, if no tile can have this size.
bool require_size(TileSize size, Location where);

}  // namespace cubist::tiles
