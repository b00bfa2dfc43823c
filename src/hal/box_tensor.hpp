#pragma once

#include <cstdint>
#include <string_view>

#include "hal/device.hpp"
#include "trace/record/box_tensor.hpp"

namespace cubist::hal {

/// The numbers that one launch gives a `trace::BoxTensor`, in elements.
struct BoxAxes {
  trace::BoxTensor::Axes<std::uint64_t> extents{};
  trace::BoxTensor::Axes<std::uint64_t> strides{};
};

/// Throws unless TMA accepts the tensor.
BoxAxes axes_of(const trace::BoxTensor& tensor, const Dispatch& dispatch, std::string_view kernel);

/// Throws unless the grid is made of whole clusters.
void require_whole_clusters(unsigned cluster_size, Extent cubes, std::string_view kernel);

}  // namespace cubist::hal
