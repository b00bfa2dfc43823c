#include "cubist/lang/layout.hpp"

#include <optional>
#include <string>

#include "cubist/lang/cast.hpp"
#include "cubist/lang/divisor.hpp"
#include "cubist/runtime/dimensions.hpp"

namespace cubist {

/// Maps positions in `shape` to those of the step below; the lowest step maps them to `{offset}`.
struct detail::LayoutStep {
  Coordinates shape;
  std::shared_ptr<const Mapping> map;
  std::shared_ptr<const LayoutStep> below;
  Location where;
  /// Of the offset that the steps below give.
  std::optional<Swizzle> swizzle{};
};

namespace {

using detail::LayoutStep;
using detail::Located;
using detail::Operand;

bool require_rank(std::size_t given, std::size_t rank, const char* what, Location where) {
  if (given == rank) return true;
  detail::reject(where, std::string(what) + " has " + std::to_string(given) +
                            (given == 1 ? " number" : " numbers") + ", but the rank is " +
                            std::to_string(rank));
  return false;
}

Index swizzled(const Index& offset, Swizzle swizzle) {
  const unsigned mask = ((1U << static_cast<unsigned>(swizzle.bits)) - 1)
                        << static_cast<unsigned>(swizzle.base);
  return offset ^ ((offset >> swizzle.shift) & mask);
}

Index descend(const LayoutStep& step, const Coordinates& at, std::vector<Operand>& bounds) {
  if (step.swizzle) return swizzled(descend(*step.below, at, bounds), *step.swizzle);
  const Coordinates mapped = (*step.map)(at);
  if (step.below == nullptr) return mapped.front();
  const Coordinates& shape = step.below->shape;
  if (!require_rank(mapped.size(), shape.size(), "the result of this layout", step.where)) return 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    bounds.push_back(detail::operand(mapped[axis], {}));
    bounds.push_back(detail::operand(shape[axis], {}));
  }
  return descend(*step.below, mapped, bounds);
}

Located locate_in(const LayoutStep& top, const detail::At& at) {
  if (!require_rank(at.coordinates.size(), top.shape.size(), "this position", at.where)) return {};
  Coordinates position;
  std::vector<Operand> bounds;
  for (std::size_t axis = 0; axis < top.shape.size(); ++axis) {
    const Operand& given = at.coordinates[axis];
    const bool is_untyped = given.handle.origin == detail::Origin::number;
    // Checked in its own type: as an Index, a wide coordinate could wrap into range.
    const Operand coordinate{
        detail::make(is_untyped ? Type{Element::index} : given.handle.type(), given), at.where};
    position.push_back(detail::cast_to<Index>(Element::index, coordinate));
    bounds.push_back(coordinate);
    bounds.push_back(detail::operand(top.shape[axis], {}));
  }
  const Index offset = descend(top, position, bounds);
  return {offset, std::move(bounds)};
}

Bool is_below(const Operand& coordinate, const Operand& extent) {
  const bool is_wide = coordinate.handle.type().bytes() > extent.handle.type().bytes();
  const auto as_unsigned = [&](const Operand& value) {
    return detail::cast_to<Int>(is_wide ? Element::u64 : Element::index, value);
  };
  const Int position = as_unsigned(coordinate);
  return position < as_unsigned(extent);
}

template <class Map>
std::shared_ptr<const detail::Mapping> mapping(Map map) {
  return std::make_shared<detail::MappingOf<Map>>(std::move(map));
}

Index flatten(const Coordinates& at, const Coordinates& shape) {
  Index flat = 0;
  for (std::size_t axis = 0; axis < at.size(); ++axis) flat = (flat * shape[axis]) + at[axis];
  return flat;
}

}  // namespace

detail::At::At(const Coordinates& all, Location location) : where(location) {
  for (const Index& coordinate : all) coordinates.push_back(operand(coordinate, location));
}

Layout::Layout(const LayoutStep& step) : top_(std::make_shared<LayoutStep>(step)) {}

Layout Layout::row_major(const Coordinates& shape, Location where) {
  const auto offset = [shape](const Coordinates& at) { return Coordinates{flatten(at, shape)}; };
  return Layout({shape, mapping(offset), nullptr, where});
}

Layout Layout::strided(const Coordinates& shape, const Coordinates& strides, Location where) {
  if (!require_rank(strides.size(), shape.size(), "the list of strides", where)) {
    return row_major(shape);
  }
  const auto offset = [strides](const Coordinates& at) {
    Index sum = 0;
    for (std::size_t axis = 0; axis < at.size(); ++axis) sum += at[axis] * strides[axis];
    return Coordinates{sum};
  };
  return Layout({shape, mapping(offset), nullptr, where});
}

Layout Layout::mapped(const Coordinates& shape, std::shared_ptr<const detail::Mapping> map,
                      Location where) const {
  return Layout({shape, std::move(map), top_, where});
}

int Layout::rank() const { return static_cast<int>(top_->shape.size()); }

Coordinates Layout::shape() const { return top_->shape; }

Index Layout::shape(int axis, Location where) const {
  if (!detail::require_axis(axis, rank(), where)) return 0;
  return {top_->shape[static_cast<std::size_t>(axis)], where};
}

Index Layout::size() const {
  Index product = 1;
  for (const Index& extent : top_->shape) product *= extent;
  return product;
}

Located Layout::locate(const detail::At& at) const { return locate_in(*top_, at); }

Index Layout::offset(const detail::At& at) const { return locate(at).offset; }

Bool Layout::contains(const detail::At& at) const {
  const std::vector<Operand> bounds = locate(at).bounds;
  Bool inside = true;
  for (std::size_t k = 0; k < bounds.size(); k += 2) inside &= is_below(bounds[k], bounds[k + 1]);
  return inside;
}

detail::Handle Layout::element(detail::Handle memory, const detail::At& at, bool fits) const {
  const Located located = locate(at);
  std::vector<Operand> operands{{memory, at.where}, detail::operand(located.offset, at.where)};
  operands.insert(operands.end(), located.bounds.begin(), located.bounds.end());
  return detail::record(detail::Op::element, memory.type(), operands, fits ? 1 : 0, at.where);
}

Layout Layout::permute(const std::vector<int>& order, Location where) const {
  std::vector<int> axes = order;
  if (!detail::require_permutation(axes, rank(), where)) return *this;
  Coordinates permuted;
  for (const int axis : axes) permuted.push_back(shape(axis, where));
  return remap(permuted, [axes](const Coordinates& at) {
    Coordinates below(at.size());
    for (std::size_t k = 0; k < at.size(); ++k) below[static_cast<std::size_t>(axes[k])] = at[k];
    return below;
  });
}

Layout Layout::slice(int axis, const Index& start, const Index& count, const Index& step,
                     Location where) const {
  if (!detail::require_axis(axis, rank(), where)) return *this;
  const auto sliced = static_cast<std::size_t>(axis);
  Coordinates extents = shape();
  extents[sliced] = count;
  return remap(extents, [sliced, start, step](Coordinates at) {
    at[sliced] = start + (at[sliced] * step);
    return at;
  });
}

Layout Layout::fix(int axis, const Index& position, Location where) const {
  if (!detail::require_axis(axis, rank(), where)) return *this;
  Coordinates extents = shape();
  extents.erase(extents.begin() + axis);
  return remap(extents, [axis, position](Coordinates at) {
    at.insert(at.begin() + axis, position);
    return at;
  });
}

Layout Layout::broadcast(const Coordinates& shape, Location where) const {
  if (shape.size() < top_->shape.size()) {
    detail::reject(where, "a layout of rank " + std::to_string(rank()) +
                              " cannot be broadcast to rank " + std::to_string(shape.size()));
    return *this;
  }
  return remap(shape, [extents = top_->shape](const Coordinates& at) {
    Coordinates below;
    const std::size_t added = at.size() - extents.size();
    for (std::size_t axis = 0; axis < extents.size(); ++axis) {
      below.push_back(at[added + axis] * cast<Index>(extents[axis] != 1));
    }
    return below;
  });
}

Layout Layout::reshape(const Coordinates& shape) const {
  // An axis in front takes what is past the last element, even if there is no other axis.
  const Layout flat = rank() == 0 ? broadcast({1}) : *this;
  return flat.remap(shape, [shape, below = flat.shape()](const Coordinates& at) {
    return unflatten(flatten(at, shape), below);
  });
}

Layout Layout::tiles(const Coordinates& tile_shape, Location where) const {
  const Coordinates& whole = top_->shape;
  if (!require_rank(tile_shape.size(), whole.size(), "the shape of a tile", where)) return *this;
  Coordinates extents;
  for (std::size_t axis = 0; axis < whole.size(); ++axis) {
    const Index full = whole[axis] / tile_shape[axis];
    extents.push_back(full + cast<Index>(whole[axis] % tile_shape[axis] != 0));
  }
  for (const Index& extent : tile_shape) extents.push_back(extent);
  return remap(extents, [tile_shape](const Coordinates& at) {
    Coordinates below;
    for (std::size_t axis = 0; axis < tile_shape.size(); ++axis) {
      below.push_back((at[axis] * tile_shape[axis]) + at[tile_shape.size() + axis]);
    }
    return below;
  });
}

Layout Layout::tile(const Coordinates& tile_shape, const Coordinates& which, Location where) const {
  if (!require_rank(tile_shape.size(), top_->shape.size(), "the shape of a tile", where) ||
      !require_rank(which.size(), top_->shape.size(), "the position of a tile", where)) {
    return *this;
  }
  return remap(tile_shape, [tile_shape, which](Coordinates at) {
    for (std::size_t axis = 0; axis < at.size(); ++axis) at[axis] += which[axis] * tile_shape[axis];
    return at;
  });
}

Layout Layout::swizzle(Swizzle swizzle, Location where) const {
  const auto [bits, base, shift] = swizzle;
  if (bits < 0 || base < 0 || shift < 1 || std::int64_t{bits} + base + shift > 31) {
    detail::reject(where,
                   "a swizzle needs bits >= 0, base >= 0 and shift >= 1, at most 31 in sum, "
                   "but was given " +
                       std::to_string(bits) + ", " + std::to_string(base) + " and " +
                       std::to_string(shift));
    return *this;
  }
  return Layout({top_->shape, nullptr, top_, where, swizzle});
}

}  // namespace cubist
