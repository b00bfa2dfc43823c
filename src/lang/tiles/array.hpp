#pragma once

#include <memory>
#include <optional>

#include "cubist/lang/shared_tile.hpp"
#include "lang/tiles/cube.hpp"

namespace cubist::tiles {

/// A tile in shared memory, as dense *lines*: its rows, or if it is transposed its columns. It is
/// swizzled for wgmma and TMA, and otherwise padded against bank conflicts.
class Array {
 public:
  /// Declares `stages` of them, laid out as the cube's method reads them best.
  Array(Cube& cube, Type type, TileSize size, bool is_transposed, int stages = 1);

  /// The type in which the method holds `type`: FMAs take 32 bits, and a CPU may take parts of
  /// words.
  static Type held_type(const Cube& cube, Type type);
  static bool is_swizzled(const Cube& cube, Type type, TileSize size, bool is_transposed);
  /// What one stage takes, at most.
  static std::size_t stage_bytes(const Cube& cube, Type type, TileSize size, bool is_transposed);

  [[nodiscard]] Array stage(const Index& number) const;
  [[nodiscard]] Array transposed() const;
  /// The same memory, with neighbours in a line as one `U32`.
  [[nodiscard]] Array as_words() const;

  [[nodiscard]] Type held() const { return data_.element_type(); }
  [[nodiscard]] bool is_transposed() const { return is_transposed_; }
  [[nodiscard]] int lines() const { return lines_; }
  [[nodiscard]] int length() const { return length_; }
  [[nodiscard]] bool swizzled() const { return swizzled_.has_value(); }
  /// Of one that is swizzled.
  [[nodiscard]] const SharedTile& swizzled_tile() const { return swizzled_.value(); }
  /// @{
  /// For a matrix instruction: the memory from an element on, and the leading dimension.
  [[nodiscard]] Slice<Number> from(const Index& line, const Index& position) const;
  [[nodiscard]] int stride() const { return length_ + padding_; }
  /// @}

  /// The place of up to 16 bytes of neighbours in a line.
  [[nodiscard]] Handle element(const Coordinate& line, const Coordinate& position, int width,
                               const Mask& mask, std::optional<Type> seen_as = {}) const;
  /// @{
  /// Any number of neighbours in a line, as the held type.
  [[nodiscard]] Handle read_line(const Coordinate& line, const Coordinate& position, int width,
                                 const Mask& mask = {}) const;
  void write_line(const Coordinate& line, const Coordinate& position, Handle value,
                  const Mask& mask = {}) const;
  /// @}
  /// @{
  /// The same for neighbours in a row.
  [[nodiscard]] Handle read(const Place& place, const Mask& mask) const;
  void write(const Place& place, Handle value, const Mask& mask) const;
  /// @}

 private:
  /// `padding_` elements follow each `padding_period_` lines.
  template <class Line>
  [[nodiscard]] Line start_of(const Line& line, int width = 1) const {
    return (line * (length_ / width)) + (line / padding_period_ * (padding_ / width));
  }
  [[nodiscard]] int widest() const;
  [[nodiscard]] Slice<Number> declare(Cube& cube, Type held, int stages);

  int lines_;
  int length_;
  bool is_transposed_;
  int padding_ = 0;
  int padding_period_ = 1;
  std::optional<SharedTiles> all_swizzled_;
  std::optional<SharedTile> swizzled_;
  std::shared_ptr<void> lease_;
  Slice<Number> data_;
};

}  // namespace cubist::tiles
