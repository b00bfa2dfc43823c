#pragma once

// Launches a lambda, captures and all, as a kernel of its own. Tests that use these instantiate no
// `launch`, which keeps the suite quick to build.

#include <cstddef>
#include <functional>
#include <vector>

#include <cubist/cubist.hpp>

#include "support/errors.hpp"

namespace cubist::test {

using Ints = std::vector<int>;
using Input = const Slice<const I32>&;
using Output = const Slice<I32>&;
using IntKernel = std::function<void(Input in, Output out)>;

/// What every output holds before the launch.
inline constexpr int unwritten = -777;

struct Trial {
  Ints in{};
  Grid grid{};
  bool wide_index = false;  ///< Whether `Index` has 64 bits.
  bool unchecked = false;
};

/// The `count` outputs of the kernel.
Ints run(const Device& device, const Trial& trial, std::size_t count, const IntKernel& kernel);

/// Reports the first few elements that differ.
void expect_same(const Ints& found, const Ints& expected, Location where = Location::current());

void expect_outputs(const Device& device, const Trial& trial, const Ints& expected,
                    const IntKernel& kernel, Location where = Location::current());

/// For a kernel of one unit's work. Runs it three times, as a compiler treats each differently:
/// with `in` as constants, as loads that all units share, and as each unit's own loads.
void expect_in_every_form(const Device& device, const Ints& in, const Ints& expected,
                          const IntKernel& kernel, Location where = Location::current());

/// Expects the kernel to be refused at the line it blames, with its outputs left as they were.
void expect_refused(const Device& device, ErrorKind kind, const Phrases& phrases,
                    const IntKernel& kernel, Location where = Location::current());

using Numbers = Vec<Number>;
using NumberSlices = std::vector<Slice<Numbers>>;

/// Runs a kernel over buffers of any numeric types, as vectors of `width` lanes.
void run_on(const Device& device, const Trial& trial, const std::vector<AnyBuffer>& buffers,
            int width, const std::function<void(const NumberSlices&)>& kernel);

/// `{value(0), value(1), ...}`.
Ints tabulate(int count, const std::function<int(int)>& value);

/// Whether `DeviceOptions::plane_size` has an effect.
bool chooses_plane_size(const Device& device);

/// Calls `test` with the device, and again with other plane sizes if it lets the user choose.
void for_each_plane_size(const Device& device,
                         const std::function<void(const Device& device, int plane_size)>& test);

/// Whether the device interprets kernels, and so is too slow for large data.
bool is_interpreter(const Device& device);
/// Whether it is a vulkan or a webgpu device that is no GPU.
bool is_software_driver(const Device& device);

}  // namespace cubist::test
