// TMA loads and stores (`cp.async.bulk.tensor`), and the limits of their tensor maps.

#include "cubist/lang/box_copy.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "cubist/lang/cast.hpp"
#include "cubist/lang/math.hpp"
#include "cubist/lang/print.hpp"
#include "trace/record/exporting.hpp"
#include "trace/record/hints.hpp"
#include "trace/record/matrix_tile.hpp"

namespace cubist::detail {
namespace {

constexpr int piece_bytes = 16;  // TMA's granularity in global memory
constexpr int longest_box = 256;
constexpr unsigned stride_bits = 40;

/// What is wrong with a box of this shape; empty if nothing is.
std::string error_in(const Dimensions& shape, Handle memory, const BoxPlace& place) {
  const Type element = place.buffer.type();
  const std::size_t rank = place.extents.size();
  if (element.width != 1 || element.is_bool()) {
    return "a box copy needs a tensor of numbers, not of " + element.name();
  }
  if (buffer_element(memory.element) != buffer_element(element.element) || memory.width != 1) {
    return "a box copy does not convert, but the tensor holds " + element.name() +
           " and the shared memory " + memory.type().name();
  }
  if (rank < 1 || rank > max_box_rank || std::cmp_not_equal(shape.rank(), rank) ||
      place.corner.coordinates.size() != rank) {
    return "a box copy needs a tensor of 1 to 5 axes, and a box and a corner with as many; they "
           "have " +
           std::to_string(rank) + ", " + std::to_string(shape.rank()) + " and " +
           std::to_string(place.corner.coordinates.size());
  }
  if (std::ranges::any_of(shape, [](std::uint64_t extent) { return extent - 1 >= longest_box; }) ||
      shape[shape.rank() - 1] * element.bytes() % piece_bytes != 0) {
    return "a box has extents from 1 to 256, of which the last fills a multiple of 16 bytes; not " +
           shape.to_string() + " of " + element.name();
  }
  return "";
}

bool takes_boxes(const AnyTensor& tensor, bool stores) {
  return unmet_box_need(tensor.shape(), tensor.strides(), tensor.element_type().bytes(),
                        tensor.buffer().offset_bytes(), stores) == nullptr;
}

struct BoxCopy {
  const BoxPlace& place;
  const TransactionBarrier* barrier;
  const BoxLoadOptions& options;

  /// The box starts `skipped` elements after `corner` along the last axis.
  void record(Handle memory, const Dimensions& shape, int swizzle_bytes, int skipped) const {
    const Location where = place.corner.where;
    if (const std::string error = error_in(shape, memory, place); !error.empty()) {
      reject(where, error);
      return;
    }
    BoxShape box{.rank = static_cast<std::uint8_t>(shape.rank()),
                 .swizzle_bytes = static_cast<std::uint8_t>(swizzle_bytes)};
    std::ranges::transform(shape, box.last.begin(),
                           [](std::uint64_t extent) { return extent - 1; });

    std::vector<Operand> operands{{place.buffer, where}, {memory, where}};
    for (const Index& extent : place.extents) operands.push_back(operand(extent, where));
    for (const Index& stride : place.strides) operands.push_back(operand(stride, where));
    std::vector<I32> corner;
    for (const Operand& coordinate : place.corner.coordinates) {
      const int shift = &coordinate == &place.corner.coordinates.back() ? skipped : 0;
      corner.push_back(cast_to<I32>(Element::i32, coordinate) + shift);
      operands.push_back(operand(corner.back(), where));
    }
    // The library's loads are aligned by construction. Its stores may have a user's coordinates.
    const bool is_trusted = barrier != nullptr && trace::is_cubists_own(where);
    if (!is_trusted && !trace::Exporting::is_active() && describe_memory(memory, where).is_checked)
      assert_addresses(memory, corner, swizzle_bytes);
    if (barrier != nullptr) operands.push_back({Access::handle(*barrier), where});
    if (options.multicast) operands.push_back(operand(*options.multicast, where));
    detail::record(barrier != nullptr ? Op::load_box : Op::store_box, {}, operands,
                   std::bit_cast<std::uint64_t>(box), where);
  }

  /// TMA would trap on these, so the code generator drops such a copy or rounds its address.
  void assert_addresses(Handle memory, const std::vector<I32>& corner, int swizzle_bytes) const {
    const Location where = place.corner.where;
    const int per_piece = piece_bytes / static_cast<int>(place.buffer.type().bytes());
    device_assert({(corner.back() & (per_piece - 1)) == 0, where},
                  "a box starts at {} along the last axis, which is not at a multiple of 16 "
                  "bytes\n  start it at a multiple of {}",
                  corner.back(), std::to_string(per_piece));
    if (barrier == nullptr) {
      I32 least = corner.front();
      for (const I32& coordinate : corner) least = min(least, coordinate);
      device_assert({least >= 0, where},
                    "a box store starts at {}, before the tensor\n  start it at 0 or later", least);
    }
    const int alignment = std::max(128, 8 * swizzle_bytes);  // a swizzle repeats after 8 rows
    const Handle is_aligned =
        detail::record(Op::is_aligned, {Element::boolean}, {{memory, where}}, alignment, where);
    device_assert({Access::wrap<Bool>(is_aligned), where},
                  "the shared memory of a box is misaligned\n  start it at a multiple of {} bytes "
                  "in its array",
                  std::to_string(alignment));
  }
};

}  // namespace

const char* unmet_box_need(std::span<const std::uint64_t> extents,
                           std::span<const std::uint64_t> strides, std::size_t element_bytes,
                           std::size_t start_bytes, bool stores) {
  if (extents.empty() || extents.size() > max_box_rank) return "1 to 5 axes";
  if (start_bytes % piece_bytes != 0) return "a start at a multiple of 16 bytes";
  // TMA writes whole pieces of 16 bytes, even past the end of a row.
  if (stores && extents.back() * element_bytes % piece_bytes != 0)
    return "rows of a multiple of 16 bytes to store in";
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    if (extents[axis] - 1 >= max_box_extent) return "extents from 1 to 2^31 - 2^16";
    if (extents[axis] == 1) continue;
    if (axis + 1 == extents.size()) {
      if (strides[axis] != 1) return "a last stride of 1";
    } else if (strides[axis] * element_bytes % piece_bytes != 0 ||
               strides[axis] * element_bytes >> stride_bits != 0) {
      return "strides that are multiples of 16 bytes, below 2^40";
    }
  }
  return nullptr;
}

void copy_box(const DenseBox& box, const BoxPlace& place, const TransactionBarrier* barrier,
              const BoxLoadOptions& options) {
  BoxCopy{place, barrier, options}.record(Access::handle(box), box.shape(), 0, 0);
}

void copy_box(const SharedTile& tile, const BoxPlace& place, const TransactionBarrier* barrier,
              const BoxLoadOptions& options) {
  const int width = tile.panel_columns();
  Dimensions shape;
  for (std::size_t axis = 2; axis < place.extents.size(); ++axis) shape.push_back(1);
  shape.push_back(tile.shape().rows);
  shape.push_back(width);
  const int panel_bytes = width * static_cast<int>(tile.shape().element.bytes());
  for (int column = 0; column < tile.shape().columns; column += width) {
    const SharedTile panel = tile.columns(column, width, place.corner.where);
    BoxCopy{place, barrier, options}.record(Access::handle(panel.data()), shape, panel_bytes,
                                            column);
  }
}

}  // namespace cubist::detail

bool cubist::takes_box_loads(const AnyTensor& tensor) { return detail::takes_boxes(tensor, false); }

bool cubist::takes_box_stores(const AnyTensor& tensor) { return detail::takes_boxes(tensor, true); }
