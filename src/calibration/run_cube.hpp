#pragma once

// Runs a kernel on a device that is still opening, and so has no runtime above it.

#include <cstddef>
#include <span>

#include "cubist/detail/arguments.hpp"
#include "hal/device.hpp"

namespace cubist::calibration {

/// Such a kernel takes its buffers from this, in order.
template <class T>
Slice<T> next_buffer() {
  return detail::Access::wrap<Slice<T>>(detail::next_parameter(detail::Op::buffer, type_of<T>));
}

/// Launches one cube, which updates the buffers in place. The device must compile for `target`.
void run_cube(hal::Device& device, const Target& target, void (*function)(), int units,
              std::span<const Type> types, std::span<const std::span<std::byte>> buffers);

}  // namespace cubist::calibration
