#include "hal/box_tensor.hpp"

#include <algorithm>
#include <span>
#include <string>

#include "cubist/error.hpp"
#include "cubist/lang/box_copy.hpp"

namespace cubist::hal {

BoxAxes axes_of(const trace::BoxTensor& tensor, const Dispatch& dispatch, std::string_view kernel) {
  const auto value_of = [&](trace::BoxTensor::Number number) {
    return number.is_argument != 0 ? dispatch.scalars[number.value] : number.value;
  };
  BoxAxes axes;
  std::ranges::transform(tensor.extents, axes.extents.begin(), value_of);
  std::ranges::transform(tensor.strides, axes.strides.begin(), value_of);
  const auto extents = std::span(axes.extents).first(tensor.rank);
  const auto strides = std::span(axes.strides).first(tensor.rank);
  const std::size_t start = dispatch.buffers[tensor.buffer].offset_bytes;
  if (const char* need = detail::unmet_box_need(extents, strides, tensor.element_bytes, start,
                                                tensor.is_stored != 0)) {
    throw Error(ErrorKind::invalid_argument,
                std::string(kernel) + ": a box copy needs " + need +
                    ", but the tensor in buffer argument " + std::to_string(tensor.buffer + 1) +
                    " has the shape " + Dimensions(extents).to_string() + " and the strides " +
                    Dimensions(strides).to_string() + " in elements of " +
                    std::to_string(tensor.element_bytes) + " bytes, and starts " +
                    std::to_string(start % 16) + " bytes past a multiple of 16");
  }
  return axes;
}

void require_whole_clusters(unsigned cluster_size, Extent cubes, std::string_view kernel) {
  if (cubes.x % cluster_size == 0) return;
  throw Error(ErrorKind::invalid_argument,
              std::string(kernel) + " has clusters of " + std::to_string(cluster_size) +
                  " cubes, which do not divide the grid's " + std::to_string(cubes.x) + " along x");
}

}  // namespace cubist::hal
