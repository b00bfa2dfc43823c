// The part of Engines that runs TMA copies and wgmma.

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>

#include "cubist/small_float.hpp"
#include "devices/check/engines.hpp"
#include "hal/box_tensor.hpp"

namespace cubist::check {
namespace {

/// The swizzle moves pieces of this size.
constexpr unsigned piece_bytes = 16;
constexpr unsigned plane_rows = 16;

double value_at(const std::byte* address, Element element) {
  const Type type{element};
  std::uint64_t bits = 0;
  std::memcpy(&bits, address, type.bytes());
  if (type.is_signed_integer())
    return static_cast<double>(llvm::SignExtend64(bits, 8 * type.bytes()));
  if (type.is_integer()) return static_cast<double>(bits);
  // The tensor cores ignore the bits that the type does not have.
  const int padding = detail::format_of(element).padding_bits;
  return detail::decode_float(element, bits >> padding << padding);
}

std::int64_t elements_in_box(const trace::BoxTensor& tensor) {
  return std::accumulate(tensor.box.begin(), tensor.box.begin() + tensor.rank, std::int64_t{1},
                         std::multiplies());
}

/// Calls `visit(k, row, column)` for each element `k` that a unit has of its plane's 16 rows.
template <class Visit>
void for_each_held(unsigned unit, unsigned columns, unsigned piece_width, const Visit& visit) {
  for (unsigned k = 0; k < columns / 2; ++k) {
    const unsigned piece = k / piece_width;
    visit(k, (unit / 4) + (piece % 2 * 8),
          (((unit % 4) + (piece / 2 * 4)) * piece_width) + (k % piece_width));
  }
}

}  // namespace

bool Engines::require_aligned(ArrayElement start, unsigned alignment, Stamp user) {
  if (start.index % alignment == 0) return true;
  reporter_.misaligned_tile(user, start, alignment);
  return false;
}

std::byte* Engines::access_tile(ArrayElement start, std::uint64_t offset, unsigned swizzle_bytes,
                                AccessKind kind, Stamp stamp, unsigned unit) {
  std::uint64_t at = start.index + offset;
  if (swizzle_bytes != 0) at ^= at / 128 % (swizzle_bytes / piece_bytes) * piece_bytes;
  const ArrayElement piece{start.array, static_cast<std::int64_t>(at / piece_bytes), start.rank};
  std::byte* address = access(piece, piece_bytes, kind, stamp, unit);
  if (address != nullptr && kind == AccessKind::read) {
    memory_.require_fenced(piece, piece_bytes, {kind, stamp, actor(unit)});
  }
  return address;
}

void Engines::execute(const CopyBox& step) {
  const trace::BoxTensor& tensor = step.tensor;
  const std::int64_t bytes = elements_in_box(tensor) * tensor.element_bytes;
  const Line line = step.stage.line;
  const UnitSet in_range = plane_->where(step.stage.guard);
  for (const unsigned unit : step.barrier ? plane_->active : in_range) {
    if (!step.barrier) {
      copy_box(step, unit, plane_->rank(),
               ordering_.stamp(Actor::of(Actor::Kind::box_store, actor(unit)), line));
      continue;
    }
    if (plane_->index(step.barrier->index, unit) == -1) continue;
    const UnitSet ranks{step.ranks ? plane_->view(*step.ranks)(unit) : 1U << plane_->rank()};
    for (const unsigned rank : ranks.within(0, program_.cluster_size)) {
      Gate* barrier =
          barrier_at(element_of(*step.barrier, unit, rank), AccessKind::atomic_write, unit, line);
      if (barrier == nullptr) continue;
      const unsigned engine = Actor::of(Actor::Kind::box_load, barrier->number);
      if (in_range.has(unit)) copy_box(step, unit, rank, ordering_.stamp(engine, line));
      barrier->gathered.join(ordering_.publish(engine));
      barrier->gathered.join(ordering_.publish(actor(unit)));
      barrier->bytes -= bytes;
      barrier->end_phase_if_complete();
    }
  }
}

void Engines::copy_box(const CopyBox& step, unsigned unit, unsigned rank, Stamp engine) {
  const trace::BoxTensor& tensor = step.tensor;
  const hal::BoxAxes axes = hal::axes_of(tensor, dispatch_, program_.signature.name);
  const bool loads = step.barrier.has_value();
  const ArrayElement stage = element_of(step.stage, unit, rank);
  const Stamp user = ordering_.stamp(actor(unit), step.stage.line);
  const auto corner =
      llvm::map_to_vector(step.corner, [&](Register axis) { return plane_->index(axis, unit); });
  const unsigned width = piece_bytes / tensor.element_bytes;
  if (corner.back() % width != 0 || (!loads && *llvm::min_element(corner) < 0)) {
    reporter_.bad_corner(user, corner);
    return;
  }
  if (!require_aligned(stage, std::max(128U, 8 * tensor.swizzle_bytes), user)) return;

  const std::uint64_t elements = elements_in_box(tensor);
  for (std::uint64_t first = 0; first < elements; first += width) {
    std::uint64_t inside = width;  // how many of this piece's elements the tensor has
    std::uint64_t index = 0;
    std::uint64_t rest = first;
    for (const unsigned axis : llvm::reverse(llvm::seq(tensor.rank))) {
      const std::uint64_t position = corner[axis] + (rest % tensor.box[axis]);
      rest /= tensor.box[axis];
      index += position * axes.strides[axis];
      if (position >= axes.extents[axis]) inside = 0;
      if (axis + 1 == tensor.rank) inside = std::min(inside, axes.extents[axis] - position);
    }
    std::byte* piece = access_tile(stage, first * tensor.element_bytes, tensor.swizzle_bytes,
                                   loads ? AccessKind::write : AccessKind::read, engine, unit);
    if (piece == nullptr) continue;
    if (loads) std::fill_n(piece, piece_bytes, std::byte{0});
    for (std::uint64_t k = 0; k < inside; ++k, piece += tensor.element_bytes) {
      std::byte* element =
          access({tensor.buffer, static_cast<std::int64_t>(index + k)}, tensor.element_bytes,
                 loads ? AccessKind::read : AccessKind::write, engine, unit);
      if (element == nullptr) continue;
      std::copy_n(loads ? element : piece, tensor.element_bytes, loads ? piece : element);
    }
  }
}

/// The plane's rows of operand A, or the columns of B; each runs along K.
std::vector<double> Engines::read_side(const Multiply& step, bool is_left) {
  const Place& place = is_left ? step.a : step.b;
  const detail::PanelShape panels = is_left ? step.shape.a : step.shape.b;
  const Element element = is_left ? step.a_element : step.b_element;
  const unsigned bytes = Type{element}.bytes();
  const unsigned depth = 32 * step.shape.steps / bytes;
  const unsigned count = is_left ? plane_rows : 8 * step.shape.column_groups;
  std::vector<double> values(std::size_t{count} * depth);
  if (panels.bytes == 0) {
    note_registers(*plane_, place.array, false, place.line);
    for (const unsigned unit : plane_->active) {
      const std::byte* held = memory_.locate({place.array, 0}, 1, ordering_.stamp(actor(unit), 0));
      for_each_held(unit, depth, 4 / bytes, [&](std::size_t k, std::size_t row, unsigned column) {
        values[(row * depth) + column] = value_at(held + (k * bytes), element);
      });
    }
    return values;
  }

  const ArrayElement start = element_of(place, 0, plane_->rank());
  if (!require_aligned(start, 8 * panels.bytes, ordering_.stamp(actor(0), place.line)))
    return values;
  const Stamp engine = ordering_.stamp(Actor::of(Actor::Kind::product, actor(0)), place.line);
  const unsigned first =
      is_left ? plane_->first_unit % ir::warpgroup_size / plane_->size * count : 0;
  const bool is_across = panels.rows_are_depth;
  const std::size_t width = piece_bytes / bytes;
  for (std::size_t row = 0; row < (is_across ? depth : count); ++row) {
    for (std::size_t column = 0; column < (is_across ? count : depth); column += width) {
      const std::size_t along = (column + (is_across ? first : 0)) * bytes;
      const std::size_t line =
          (along / panels.bytes * 8 * panels.row_groups) + row + (is_across ? 0 : first);
      const std::byte* piece = access_tile(start, (line * panels.bytes) + (along % panels.bytes),
                                           panels.bytes, AccessKind::read, engine, 0);
      for (std::size_t k = 0; piece != nullptr && k < width; ++k) {
        values[is_across ? ((column + k) * depth) + row : (row * depth) + column + k] =
            value_at(piece + (k * bytes), element);
      }
    }
  }
  return values;
}

void Engines::execute(const Multiply& step) {
  if (plane_->where(step.a.guard).empty()) return;
  const std::vector<double> left = read_side(step, true);
  const std::vector<double> right = read_side(step, false);
  const std::size_t depth = left.size() / plane_rows;
  const bool is_float = Type{step.a_element}.is_float();
  const bool accumulates = plane_->view(step.accumulates)(0) != 0;
  for (const unsigned unit : plane_->active) {
    std::byte* sums = memory_.locate({step.sums, 0}, 1, ordering_.stamp(actor(unit), 0));
    const auto add = [&](std::size_t k, std::size_t row, std::size_t column) {
      std::byte* sum = sums + (4 * k);
      const double before = accumulates ? value_at(sum, is_float ? Element::f32 : Element::i32) : 0;
      const double total = std::transform_reduce(&left[row * depth], &left[row * depth] + depth,
                                                 &right[column * depth], before);
      const auto bits = is_float ? std::bit_cast<std::uint32_t>(static_cast<float>(total))
                                 : static_cast<std::uint32_t>(static_cast<std::int64_t>(total));
      std::memcpy(sum, &bits, sizeof bits);
    };
    for_each_held(unit, 8 * step.shape.column_groups, 2, add);
  }
  planes_[plane_->first_unit].products.push_back(
      {ordering_.publish(Actor::of(Actor::Kind::product, actor(0))), &step});
}

void Engines::execute(const StoreMatrices& step) {
  for (const unsigned unit : plane_->active) {
    for (unsigned matrix = 0; matrix < 4; ++matrix) {
      const std::int64_t row = plane_->index(step.index, (8 * matrix) + (unit / 4));
      std::byte* word = access({step.array, (4 * row) + (unit % 4), plane_->rank()}, 4,
                               AccessKind::write, ordering_.stamp(actor(unit), step.line), unit);
      const auto bits = static_cast<std::uint32_t>(plane_->view(step.words)(unit, matrix));
      if (word != nullptr) std::memcpy(word, &bits, sizeof bits);
    }
  }
}

}  // namespace cubist::check
