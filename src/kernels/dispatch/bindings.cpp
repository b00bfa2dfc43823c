#include "kernels/dispatch/bindings.hpp"

#include "cubist/kernels/map.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

using Run = std::function<void(const std::vector<AnyTensor>&, const Dimensions&)>;

void run_through_copies(const Stream& stream, const std::vector<Piecewise>& all,
                        const Dimensions& origin, const Run& run) {
  std::vector<AnyTensor> tensors;
  for (const auto& [tensor, axes, is_output] : all) {
    if (!exceeds_binding(stream, tensor)) {
      tensors.push_back(tensor);
      continue;
    }
    const AnyTensor distinct = without_repeats(tensor, 0);
    const AnyTensor dense = empty_like(stream, distinct.element_type(), distinct);
    if (!is_output) copy(stream, distinct, dense);
    tensors.push_back(dense.broadcast(tensor.shape()));
  }
  run(tensors, origin);
  for (std::size_t k = 0; k < all.size(); ++k) {
    if (all[k].is_output && exceeds_binding(stream, all[k].tensor))
      copy(stream, tensors[k], all[k].tensor);
  }
}

/// Nothing if all fit, or if one cannot be made to; its launch then states the limit.
std::optional<std::pair<int, std::uint64_t>> axis_to_cut(const Stream& stream,
                                                         const std::vector<Piecewise>& all) {
  for (const auto& [tensor, axes, is_output] : all) {
    if (!exceeds_binding(stream, tensor) ||
        without_repeats(tensor, 0).size() * tensor.element_type().bytes() <= binding_bytes(stream))
      continue;
    for (int axis = 0; axis < tensor.rank(); ++axis) {
      if ((axes >> axis) % 2 != 0 && tensor.shape()[axis] > 1)
        return {{axis, tensor.shape()[axis]}};
    }
  }
  return std::nullopt;
}

void cut(const Stream& stream, const std::vector<Piecewise>& all, const Dimensions& origin,
         const Run& run) {
  const auto found = axis_to_cut(stream, all);
  if (!found) return run_through_copies(stream, all, origin, run);
  const int axis = found->first;
  for_halves(found->second, [&](std::uint64_t first, std::uint64_t count) {
    std::vector<Piecewise> half = all;
    for (Piecewise& each : half) {
      if ((each.axes >> axis) % 2 != 0) each.tensor = each.tensor.slice(axis, first, count);
    }
    cut(stream, half, with_axis(origin, axis, origin[axis] + first), run);
  });
}

}  // namespace

std::uint64_t binding_bytes(const Stream& stream) {
  constexpr std::uint64_t margin = 1024;  // a binding starts and ends at aligned addresses
  return stream.device().properties().max_buffer_bytes - margin;
}

void for_halves(std::uint64_t extent,
                const std::function<void(std::uint64_t, std::uint64_t)>& each) {
  constexpr std::uint64_t alignment = 64;
  const std::uint64_t half =
      extent < 4 * alignment ? extent / 2 : extent / 2 / alignment * alignment;
  each(0, half);
  each(half, extent - half);
}

void for_runs_that_fit(const Stream& stream, const std::vector<AnyTensor>& tensors,
                       std::uint64_t step,
                       const std::function<void(std::uint64_t, std::uint64_t)>& each) {
  const std::uint64_t length = tensors.front().size();
  std::uint64_t most = std::max<std::uint64_t>(length, 1);
  for (const AnyTensor& tensor : tensors) {
    if (!exceeds_binding(stream, tensor)) continue;
    const std::uint64_t pitch = tensor.strides()[0] * tensor.element_type().bytes();
    most = std::min(most, std::max<std::uint64_t>(binding_bytes(stream) / pitch / step, 1) * step);
  }
  for (std::uint64_t first = 0; first == 0 || first < length; first += most)
    each(first, std::min(most, length - first));
}

int widest_axis(const AnyTensor& tensor) {
  const auto span = [&](int axis) { return (tensor.shape()[axis] - 1) * tensor.strides()[axis]; };
  int widest = 0;
  for (int axis = 1; axis < tensor.rank(); ++axis)
    widest = span(axis) > span(widest) ? axis : widest;
  return widest;
}

void in_pieces(const Stream& stream, const std::vector<Piecewise>& tensors, const Run& run) {
  cut(stream, tensors, std::array<int, max_rank>{}, run);
}

}  // namespace cubist::kernels
