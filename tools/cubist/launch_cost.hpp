#pragma once

#include "cubist/runtime/device.hpp"

namespace cubist::command {

/// The seconds of one launch of a compiled kernel that does next to nothing.
struct LaunchCost {
  double host;        ///< In the call to `launch`.
  double queued;      ///< On average in a chain, in which each depends on the last, to its end.
  double round_trip;  ///< From a launch on an idle device to the end of a `sync`.
};

/// Takes medians over about a tenth of a second. Throws if a launch was lost.
LaunchCost measure_launch_cost(const Device& device);

}  // namespace cubist::command
