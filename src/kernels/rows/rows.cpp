#include "kernels/rows/rows.hpp"

#include "cubist/lang/copy_async.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

/// Whether each row is as far from a vector's alignment as that row of `leader` is.
bool is_in_phase(const AnyTensor& tensor, const AnyTensor& leader, int width) {
  const auto lanes = static_cast<std::uint64_t>(width);
  for (int axis = 0; axis + 1 < tensor.rank(); ++axis) {
    if (tensor.strides()[axis] % lanes != leader.strides()[axis] % lanes) return false;
  }
  return last_stride(tensor) == 1 &&
         elements_to_alignment(tensor, width) == elements_to_alignment(leader, width);
}

template <bool Writable>
Index vector_index(const Rows<Writable>& rows, const Coordinates& row, const Piece& piece) {
  Index first = rows.offset(row) + piece.start;
  if (rows.skipped) first -= *rows.skipped;
  return first / piece.width + piece.slot;
}

template <bool Writable>
std::vector<Index> lane_indices(const Rows<Writable>& rows, const Coordinates& row,
                                const Piece& piece) {
  const Index stride = rows.stride ? *rows.stride : Index(*rows.fixed_stride);
  const Index first =
      rows.offset(row) + (rows.last ? *rows.last - piece.position() : piece.position()) * stride;
  std::vector<Index> indices;
  indices.reserve(static_cast<std::size_t>(piece.width));
  for (int lane = 0; lane < piece.width; ++lane) indices.push_back(first + stride * lane);
  return indices;
}

}  // namespace

std::uint64_t elements_to_alignment(const AnyTensor& tensor, int width) {
  const std::uint64_t first = tensor.buffer().offset_bytes() / tensor.element_type().bytes();
  return (0 - first) % static_cast<std::uint64_t>(width);
}

Cut widest_cut(const Target& target, const std::vector<AnyTensor>& tensors) {
  const AnyTensor& leader = tensors.front();
  if (planes_are_registers(target) || last_stride(leader) != 1) return {};
  int width = vector_bytes;
  for (const AnyTensor& tensor : tensors) {
    width = std::min(width, vector_bytes / static_cast<int>(tensor.element_type().bytes()));
  }
  return {width, leader.widest_vector(width) < width || elements_to_alignment(leader, width) != 0};
}

template <bool Writable>
Rows<Writable> Rows<Writable>::of(const AnyTensor& tensor, Cut cut, const AnyTensor& leader) {
  const bool holds_bools = tensor.element_type().is_bool();
  const AnyBuffer buffer =
      holds_bools ? tensor.buffer().reinterpreted({Element::u8}) : tensor.buffer();
  const bool has_vectors = cut.width > 1 && is_in_phase(tensor, leader, cut.width);
  const std::uint64_t stride = last_stride(tensor);
  Rows rows{.scalars = has_vectors && !cut.ragged ? buffer.subbuffer(0, 0) : buffer,
            .vectors = {},
            .skipped = {},
            .row_strides = {tensor.strides().begin(), tensor.strides().end() - 1},
            .stride = stride > 1 ? std::optional<Index>(stride) : std::nullopt,
            .fixed_stride = stride == 0 ? 0 : 1,
            .holds_bools = holds_bools};
  if (has_vectors) {
    const std::uint64_t skipped = elements_to_alignment(tensor, cut.width);
    const auto width = static_cast<std::uint64_t>(cut.width);
    rows.vectors.emplace(
        buffer.subbuffer(skipped, (buffer.size() - skipped) / width * width).vectorized(cut.width));
    if (cut.ragged) rows.skipped.emplace(skipped);
  }
  return rows;
}

template <bool Writable>
Index Rows<Writable>::offset(const Coordinates& row) const {
  Index sum = 0;
  for (std::size_t axis = 0; axis < row_strides.size(); ++axis)
    sum += row[axis] * row_strides[axis];
  return sum;
}

template <bool Writable>
Index Rows<Writable>::head(const Coordinates& row) const {
  if (!skipped) return 0;
  return (*skipped - offset(row)) % vectors->element_type().width;
}

template <bool Writable>
Numbers Rows<Writable>::load(const Coordinates& row, const Piece& piece) const {
  Numbers values(type().with_width(piece.width), 0);
  if (vectors && piece.width > 1) {
    const Index index = vector_index(*this, row, piece);
    if_ (piece.present) values = (*vectors)[index];
    return values;
  }
  // Joining them inside the branch would wait for these loads before starting the next piece's.
  const std::vector<Index> indices = lane_indices(*this, row, piece);
  std::vector<Number> lanes(indices.size(), Number(type(), 0));
  if_ (piece.present) {
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) lanes[lane] = scalars[indices[lane]];
  }
  return join(lanes);
}

template <bool Writable>
void Rows<Writable>::fetch(const Coordinates& row, const Piece& piece, const Slice<Number>& to,
                           const Index& place) const {
  if_ (piece.present) {
    if (vectors) {
      copy_async(to.as<Numbers>(vectors->element_type())[place],
                 (*vectors)[vector_index(*this, row, piece)]);
    } else {
      const std::vector<Index> indices = lane_indices(*this, row, piece);
      for (int lane = 0; lane < piece.width; ++lane) {
        copy_async(to[place * piece.width + lane], scalars[indices[lane]]);
      }
    }
  }
}

template <bool Writable>
void Rows<Writable>::store(const Coordinates& row, const Piece& piece, const Numbers& values) const
  requires Writable
{
  const Numbers stored = holds_bools ? cast(type(), values != 0) : cast(type(), values);
  if (vectors && piece.width > 1) {
    const Index index = vector_index(*this, row, piece);
    if_ (piece.present) (*vectors)[index] = stored;
    return;
  }
  const std::vector<Index> indices = lane_indices(*this, row, piece);
  if_ (piece.present) {
    for (std::size_t lane = 0; lane < indices.size(); ++lane) scalars[indices[lane]] = stored[lane];
  }
}

template struct Rows<false>;
template struct Rows<true>;

Numbers join(const std::vector<Number>& lanes) {
  Numbers values(lanes.front().type().with_width(static_cast<int>(lanes.size())), lanes.front());
  for (std::size_t lane = 1; lane < lanes.size(); ++lane) values[lane] = lanes[lane];
  return values;
}

}  // namespace cubist::kernels
