#pragma once

// The devices and streams of other libraries' arrays. Opening a device by name and adopting a
// stream each cost more than a launch, so they are kept. None of this needs the GIL.

#include "foreign_array.hpp"

namespace cubist::python {

/// With the default options.
const Device& device_of(const ForeignArray& array);

/// The array's stream on `device`; null if its owner may destroy it, so that it cannot be kept.
const Stream* kept_stream_of(const ForeignArray& array, const Device& device);

inline bool are_same(DLDevice a, DLDevice b) {
  return a.device_type == b.device_type && a.device_id == b.device_id;
}

}  // namespace cubist::python
