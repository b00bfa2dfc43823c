// `map` as a tiled transpose, where an input is contiguous along another axis than the output. A
// cube takes a square tile of those two axes, reads such an input along its own rows into padded
// shared memory, and writes along the output's, so both sides coalesce.

#include "kernels/hardware/properties.hpp"
#include "kernels/map/elementwise.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

/// A GPU that writes part of such a sector must first read the rest.
constexpr int sector_bytes = 32;

struct Input {
  Source rows;
  Comptime<bool> is_transposed;  ///< Whether its last two axes are exchanged.
};

struct Squares {
  std::vector<Divisor> counts;  ///< Along every axis.
  Index height;
  Index width;
  Comptime<int> side;
  /// If not 0, each row of a square moves left to start at a multiple of this many elements.
  Comptime<int> margin;
  Index phase;  ///< How far past such a multiple the output starts.
};

/// One unit's view of its cube's square. Positions left of the first column wrap, and are absent.
class Square {
 public:
  explicit Square(const Squares& squares)
      : all_(squares),
        side_(squares.side),
        at_(unflatten(cube_pos(), squares.counts)),
        top_(at_[at_.size() - 2] * side_),
        left_(at_.back() * side_) {}

  /// An element that this unit writes.
  struct Place {
    Coordinates row;
    Piece piece;
    Index staged;  ///< Where a transposed input has it in shared memory.
  };

  [[nodiscard]] std::vector<Place> places(const Destination& output) const {
    std::vector<Place> all;
    for (int first = 0; first < side_; first += lines_at_once()) {
      const Index line = unit_pos() / side_ + first;
      const Coordinates row = row_at(top_ + line);
      Index column = unit_pos() % side_;
      if (*all_.margin != 0) column -= (all_.phase + output.offset(row)) % all_.margin;
      all.push_back({row, Piece::single(left_ + column, contains(top_ + line, left_ + column)),
                     (column + all_.margin) * pitch() + line});
    }
    return all;
  }

  /// A barrier must follow.
  [[nodiscard]] Slice<Numbers> stage(const Source& input) const {
    const int lines = side_ + *all_.margin;
    const Index down = unit_pos() % side_;
    const auto line = [&](int first) { return unit_pos() / side_ + first; };
    std::vector<Numbers> values;
    for (int first = 0; first < lines; first += lines_at_once()) {
      const Index across = left_ - all_.margin + line(first);
      values.push_back(
          input.load(row_at(across), Piece::single(top_ + down, contains(top_ + down, across))));
    }
    const auto staged = shared<Numbers>(input.type(), lines * pitch());
    for (int first = 0; first < lines; first += lines_at_once()) {
      staged[line(first) * pitch() + down] = values[first / lines_at_once()];
    }
    return staged;
  }

 private:
  [[nodiscard]] int lines_at_once() const { return usual_units(target()) / side_; }
  /// Odd, so that reading a column has no bank conflicts.
  [[nodiscard]] int pitch() const { return side_ + 1; }
  [[nodiscard]] Bool contains(const Index& row, const Index& column) const {
    return (row < all_.height) & (column < all_.width);
  }
  [[nodiscard]] Coordinates row_at(const Index& position) const {
    Coordinates row = at_;
    row[row.size() - 2] = position;
    return row;
  }

  const Squares& all_;
  int side_;
  Coordinates at_;
  Index top_;
  Index left_;
};

void map_squares(const std::vector<Input>& inputs, const Destination& output,
                 const Elementwise& function, const Squares& squares) {
  const Square square(squares);
  std::vector<std::optional<Slice<Numbers>>> staged(inputs.size());
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    if (inputs[k].is_transposed) staged[k] = square.stage(inputs[k].rows);
  }
  sync_cube();
  const std::vector<Square::Place> places = square.places(output);
  std::vector<std::vector<Numbers>> operands(places.size());
  for (std::size_t item = 0; item < places.size(); ++item) {
    const auto& [row, piece, in_staged] = places[item];
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      operands[item].push_back(staged[k] ? (*staged[k])[in_staged]
                                         : inputs[k].rows.load(row, piece));
    }
  }
  for (std::size_t item = 0; item < places.size(); ++item) {
    store_result(function, operands[item], output, places[item].row, places[item].piece);
  }
}

bool runs_along(const AnyTensor& input, int axis) {
  return input.strides()[axis] == 1 && last_stride(input) > 1;
}

/// The elements in a sector, if the output's rows do not start at one; else 0.
int margin_for(const AnyTensor& output) {
  const int sector = sector_bytes / static_cast<int>(output.element_type().bytes());
  const bool is_aligned =
      output.widest_vector(sector) == sector && elements_to_alignment(output, sector) == 0;
  return is_aligned || last_stride(output) != 1 ? 0 : sector;
}

}  // namespace

std::optional<int> axis_to_transpose(const Operands& tensors) {
  constexpr std::uint64_t shortest = 8;
  const AnyTensor& output = tensors.front();
  for (int axis = 0; axis + 1 < output.rank(); ++axis) {
    if (std::min(output.shape()[axis], last_extent(output)) >= shortest &&
        std::ranges::any_of(tensors, [&](const auto& input) { return runs_along(input, axis); })) {
      return axis;
    }
  }
  return std::nullopt;
}

void launch_transpose(const Stream& stream, const Operands& tensors, const Elementwise& function,
                      int axis) {
  constexpr int large_side = 64;
  constexpr int small_side = 32;
  const Target& target = target_of(stream);
  const auto arranged = [&](const AnyTensor& tensor) {
    return transposed(axis_last(tensor, axis));
  };
  const auto fit = [&](int side, int margin, std::size_t bytes) {
    return bytes * (side + margin) * (side + 1) <= target.max_shared_bytes;
  };
  std::vector<Input> inputs;
  std::size_t staged_bytes = 0;
  for (std::size_t k = 1; k < tensors.size(); ++k) {
    const std::size_t bytes = tensors[k].element_type().bytes();
    const bool transposes =
        runs_along(tensors[k], axis) && fit(small_side, 0, staged_bytes + bytes);
    if (transposes) staged_bytes += bytes;
    inputs.push_back(
        {Source::of(transposes ? axis_last(tensors[k], axis) : arranged(tensors[k])), transposes});
  }

  const AnyTensor output = arranged(tensors.front());
  const int row_axis = output.rank() - 2;
  const std::uint64_t height = output.shape()[row_axis];
  const std::uint64_t width = last_extent(output);
  // Large tiles pay only at a high occupancy, which WebGPU's graphics queue does not reach.
  const bool suits_large =
      !planes_are_registers(target) && !hides_its_size(stream.device().properties());
  const bool is_large = suits_large && inputs.size() == 1 &&
                        std::min(height, width) >= large_side &&
                        fit(large_side, margin_for(output), staged_bytes);
  const int side = is_large ? large_side : small_side;
  const int margin = is_large ? margin_for(output) : 0;
  const std::uint64_t down = divide_up(height, side);
  const std::uint64_t across = divide_up(width + margin, side);
  const Dimensions counts =
      with_axis(with_axis(output.shape(), row_axis, down), row_axis + 1, across);
  const std::uint64_t phase = margin == 0 ? 0 : margin - elements_to_alignment(output, margin);
  launch<map_squares>(
      stream, {output.size() / (height * width) * down * across, usual_units(target)}, inputs,
      Destination::of(output), function, {divisors(counts), height, width, side, margin, phase});
}

}  // namespace cubist::kernels
