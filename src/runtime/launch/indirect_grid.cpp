#include "runtime/launch/indirect_grid.hpp"

#include <algorithm>
#include <string>

#include "cubist/error.hpp"
#include "cubist/lang/control.hpp"
#include "cubist/lang/math.hpp"
#include "runtime/compile/limits.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/device_state.hpp"
#include "runtime/streams/rehearsal.hpp"

namespace cubist::runtime {
namespace {

namespace log = trace::log;

void check_grid(Slice<const U32> given, U32 units, Slice<U32> checked, Slice<U32> header) {
  std::array<U32, 3> cubes{1, 1, 1};
  U32 room = U32(INT32_MAX) / units;
  Bool is_empty = false;
  Bool is_too_large = false;
  for (unsigned axis = 0; axis < cubes.size(); ++axis) {
    if_ (axis < given.size()) cubes[axis] = given[axis];
    is_empty = is_empty || cubes[axis] == 0;
    is_too_large = is_too_large || cubes[axis] > room;
    room /= cubes[axis];
  }
  for (unsigned axis = 0; axis < cubes.size(); ++axis) {
    checked[axis] = select(is_empty || is_too_large, U32(0), cubes[axis]);
  }
  if_ (is_too_large && !is_empty && header[unsigned{log::has_fault}] == 0) {
    header[unsigned{log::has_fault}] = 1;
    header[unsigned{log::fault_site}] = DeviceLog::grid_site;
    for (unsigned axis = 0; axis < cubes.size(); ++axis)
      header[log::fault_values + axis] = cubes[axis];
    header[log::fault_values + cubes.size()] = units;
  }
}

}  // namespace

AnyBuffer checked_cubes(const Stream& stream, const IndirectGrid& grid) {
  StreamState& state = detail::RuntimeAccess::state(stream);
  DeviceState& device = state.device();
  if (grid.cubes.size() < 1 || grid.cubes.size() > 3) {
    throw Error(ErrorKind::invalid_argument,
                "a grid's buffer must have 1 to 3 elements, the cubes along each axis, but has " +
                    std::to_string(grid.cubes.size()));
  }
  const bool is_placeholder = reading(grid.cubes).allocation->owner == nullptr;
  if (!is_placeholder || !is_warming_up())
    device.require_own(grid.cubes, "the grid's buffer", "the launch");
  const DeviceProperties& properties = device.backend().properties();
  const std::uint64_t units =
      count_units({.units = grid.units}, properties.target, properties.name);
  if (units == 0) return {};

  const Buffer<std::uint32_t> checked = stream.empty<std::uint32_t>(3);
  const DeviceLog::Channel channel = DeviceLog::channel_for(state, false);
  const AnyBuffer& header = device.log().buffer(channel);
  const DeviceLog::Writing writing(device.log(), state, DeviceLog::set_of(channel));
  // With checks, it might take the log itself.
  launch_unchecked<check_grid>(stream, {}, grid.cubes, units, checked, header);
  return checked;
}

std::uint64_t looping_cubes(const DeviceProperties& device, Extent units) {
  // Several times what a large GPU holds at once, and within every driver's limit.
  constexpr std::uint64_t busy_units = 1 << 20;
  constexpr std::uint64_t most_cubes = 1 << 13;
  constexpr std::uint64_t cubes_in_software = 64;
  if (!device.is_gpu) return cubes_in_software;
  return std::min(busy_units / std::max<std::uint64_t>(units.volume(), 1), most_cubes);
}

}  // namespace cubist::runtime
