#include "kernels/tensors/positions.hpp"

#include <numeric>

#include "kernels/hardware/properties.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {

std::pair<Positions, Grid> Positions::of(const Target& target, const AnyTensor& tensor, int width,
                                         int steps) {
  const Dimensions extents = with_axis(tensor.shape(), -1, last_extent(tensor) / width);
  std::vector<int> order(tensor.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](int axis) {
    return std::pair(extents[axis] == 1 ? UINT64_MAX : tensor.strides()[axis], -axis);
  });
  Dimensions shape;
  for (const int axis : order) shape.push_back(extents[axis]);
  const std::uint64_t count = tensor.size() / width;
  const std::uint64_t line = shape[-1];
  if (!planes_are_registers(target) || std::cmp_less(2 * line, target.plane_size))
    return {{order, divisors(shape), count, std::nullopt, 1}, cover(count)};
  shape[-1] = divide_up(line, std::uint64_t{1} * steps * target.plane_size);
  const std::uint64_t planes = count / line * shape[-1];
  const int in_cube = steps == 1 ? 16 : 4;
  return {{order, divisors(shape), planes, line, steps},
          {divide_up(planes, in_cube), in_cube * target.plane_size}};
}

Index Positions::own_number() const {
  return line ? (cube_pos() * (cube_dim() / target().plane_size)) + plane_pos() : absolute_pos();
}

Bool Positions::exists() const {
  const Bool is_counted = own_number() < count;
  return line ? is_counted & (own()[order->back()] < *line) : is_counted;
}

Coordinates Positions::own() const {
  Coordinates ordered = unflatten(own_number(), shape);
  if (line) ordered.back() = (ordered.back() * (steps * target().plane_size)) + unit_pos_plane();
  Coordinates at(ordered.size());
  for (std::size_t k = 0; k < at.size(); ++k) at[(*order)[k]] = ordered[k];
  return at;
}

void Positions::for_each_own(const std::function<void(const Coordinates&)>& visit) const {
  if (!line) {
    if_ (exists()) visit(own());
    return;
  }
  if_ (own_number() < count) walk_line(visit);
}

void Positions::walk_line(const std::function<void(const Coordinates&)>& visit) const {
  const int lanes = target().plane_size;
  const auto visit_at = [&, start = own()](const Index& offset) {
    Coordinates at = start;
    at[order->back()] += offset;
    visit(at);
  };
  const Index first = unflatten(own_number(), shape).back() * (steps * lanes);
  const Index length = min(*line - first, steps * lanes);
  for (const Index step : range(length / lanes)) visit_at(step * lanes);
  if_ (unit_pos_plane() < length % lanes) visit_at(length / lanes * lanes);
}

}  // namespace cubist::kernels
