// The path of every launch: build the key, find the kernel, hand the arguments to the backend.

#include <algorithm>
#include <limits>
#include <string>
#include <vector>

#include "cubist/detail/arguments.hpp"
#include "cubist/error.hpp"
#include "runtime/allocation.hpp"
#include "runtime/kernel_name.hpp"
#include "trace/recorder.hpp"

namespace cubist::runtime {

struct LaunchArguments {
  Grid grid;
  std::string key;
  std::vector<hal::Binding> bindings;
  std::vector<trace::BufferParameter> buffers;
  std::vector<std::uint64_t> scalars;
  std::vector<Type> scalar_types;
  std::uint64_t largest_index = 0;
};

namespace {

/// From here on `Index` has 64 bits. Stopping at half the range lets a backend treat a valid index
/// as signed, and makes a negative `I32` out of range without a check of its own.
constexpr std::uint64_t narrow_index_limit = std::uint64_t{1} << 31U;
/// The widest access that any target aligns.
constexpr std::size_t full_alignment = 16;

std::string to_string(Extent extent) {
  return "{" + std::to_string(extent.x) + ", " + std::to_string(extent.y) + ", " +
         std::to_string(extent.z) + "}";
}

std::uint64_t saturating_product(std::initializer_list<std::uint64_t> factors) {
  std::uint64_t product = 1;
  for (const std::uint64_t factor : factors) {
    if (__builtin_mul_overflow(product, factor, &product))
      product = std::numeric_limits<std::uint64_t>::max();
  }
  return product;
}

/// The units in the whole grid. Throws if the device cannot run it.
std::uint64_t count_units(const Grid& grid, const DeviceProperties& device) {
  const std::uint64_t per_cube = saturating_product({grid.units.x, grid.units.y, grid.units.z});
  if (std::cmp_greater(per_cube, device.target.max_units)) {
    throw Error(ErrorKind::limit_exceeded, "a cube of " + to_string(grid.units) + " has " +
                                               std::to_string(per_cube) + " units, and " +
                                               device.name + " allows " +
                                               std::to_string(device.target.max_units));
  }
  const std::uint64_t total =
      saturating_product({grid.cubes.x, grid.cubes.y, grid.cubes.z, per_cube});
  if (total > std::numeric_limits<std::int64_t>::max()) {
    throw Error(ErrorKind::limit_exceeded,
                "a grid of " + to_string(grid.cubes) + " cubes has 2^63 units or more");
  }
  return total;
}

/// Few distinct answers, because each compiles its own kernel.
unsigned alignment_class(std::size_t offset_bytes, std::size_t element_bytes) {
  if (offset_bytes % full_alignment == 0) return full_alignment;
  return static_cast<unsigned>(std::min(offset_bytes & (0 - offset_bytes), element_bytes));
}

void group_overlapping_buffers(LaunchArguments& arguments) {
  auto& buffers = arguments.buffers;
  const auto end_of = [&](std::size_t k) {
    return arguments.bindings[k].offset_bytes +
           (arguments.bindings[k].length * buffers[k].type.bytes());
  };
  for (std::size_t later = 1; later < buffers.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      const hal::Binding& a = arguments.bindings[earlier];
      const hal::Binding& b = arguments.bindings[later];
      if (a.memory != b.memory || !(buffers[earlier].writable || buffers[later].writable)) continue;
      if (std::max(a.offset_bytes, b.offset_bytes) >= std::min(end_of(earlier), end_of(later)))
        continue;
      const auto [kept, merged] =
          std::minmax({buffers[earlier].alias_group, buffers[later].alias_group});
      for (trace::BufferParameter& buffer : buffers) {
        if (buffer.alias_group == merged) buffer.alias_group = kept;
      }
    }
  }
}

template <class... Words>
void append_words(std::string& key, Words... words) {
  const std::array<std::uint64_t, sizeof...(Words)> packed{static_cast<std::uint64_t>(words)...};
  key.append(reinterpret_cast<const char*>(packed.data()), sizeof packed);
}

LaunchArguments& this_threads_arguments() {
  if (trace::Recorder::current() != nullptr) {
    throw Error(ErrorKind::invalid_kernel,
                "a kernel cannot launch another: call it as a plain function");
  }
  thread_local LaunchArguments arguments;
  return arguments;
}

}  // namespace
}  // namespace cubist::runtime

namespace cubist::detail {

void reject_negative_extent(std::int64_t extent) {
  throw Error(ErrorKind::invalid_argument,
              "a grid cannot have a size of " + std::to_string(extent));
}

Launch::Launch(const Device& device, const Grid& grid)
    : device_(*device.state_), arguments_(runtime::this_threads_arguments()) {
  arguments_.grid = grid;
  arguments_.key.clear();
  arguments_.bindings.clear();
  arguments_.buffers.clear();
  arguments_.scalars.clear();
  arguments_.scalar_types.clear();
  arguments_.largest_index = 0;
}

void Launch::add_scalar(const Handle& value) {
  if (value.origin == Origin::recorded) {
    throw Error(ErrorKind::invalid_argument,
                "a value made inside a kernel cannot be a launch argument");
  }
  arguments_.scalars.push_back(value.bits);
  arguments_.scalar_types.push_back(value.type());
  arguments_.key.push_back(static_cast<char>(value.element));
  if (value.element == Element::index && value.bits > std::numeric_limits<std::uint32_t>::max()) {
    arguments_.largest_index = value.bits;
  }
}

void Launch::add_buffer(const AnyBuffer& buffer, const Handle& slice, bool writable) {
  if (slice.origin == Origin::recorded) {
    throw Error(ErrorKind::invalid_argument,
                "a slice made inside a kernel cannot be a launch argument");
  }
  const auto number = static_cast<unsigned>(arguments_.buffers.size());
  const runtime::Allocation* allocation = BufferAccess::allocation(buffer);
  if (allocation != nullptr && &allocation->device() != &device_) {
    const std::string& owner = allocation->device().backend().properties().name;
    const std::string& launcher = device_.backend().properties().name;
    throw Error(ErrorKind::invalid_argument,
                "buffer argument " + std::to_string(number + 1) + " belongs to " + owner +
                    ", but the launch is on " + launcher +
                    (owner == launcher ? " opened with other options" : ""));
  }
  const std::size_t offset = BufferAccess::offset_bytes(buffer);
  arguments_.bindings.push_back({allocation != nullptr ? allocation->memory() : nullptr, offset,
                                 buffer.size() / slice.width});
  arguments_.buffers.push_back(
      {slice.type(), writable, runtime::alignment_class(offset, slice.type().bytes()), number});
  add_length(buffer.size_bytes());
}

void Launch::add_length(std::uint64_t length) {
  arguments_.largest_index = std::max(arguments_.largest_index, length);
}

void Launch::add_to_key(const void* bytes, std::size_t count) {
  arguments_.key.append(static_cast<const char*>(bytes), count);
}

void Launch::submit(const KernelCall& call) {
  hal::Device& backend = device_.backend();
  const Grid& grid = arguments_.grid;
  const std::uint64_t units = runtime::count_units(grid, backend.properties());
  if (units == 0) return;
  const int index_bits =
      std::max(units, arguments_.largest_index) < runtime::narrow_index_limit ? 32 : 64;
  const bool flat_grid = grid.cubes.y == 1 && grid.cubes.z == 1;
  runtime::group_overlapping_buffers(arguments_);

  std::string& key = arguments_.key;
  for (const trace::BufferParameter& buffer : arguments_.buffers) {
    runtime::append_words(key, static_cast<std::uint64_t>(buffer.type.element) |
                                   (buffer.type.width << 8U) | (buffer.alignment << 16U) |
                                   (std::uint64_t{buffer.alias_group} << 32U));
  }
  key += call.name;
  // The identity comes last, where it can always be found, so keys of two kernels never agree.
  runtime::append_words(key, grid.units.x | (grid.units.y << 16U) | (grid.units.z << 32U),
                        index_bits | (flat_grid ? 1 : 0),
                        reinterpret_cast<std::uintptr_t>(call.identity));

  const hal::Kernel* kernel = device_.kernels().find(key);
  if (kernel == nullptr) {
    const bool reports = device_.options().checks == Checks::report;
    trace::Signature signature{
        .name = call.name.empty() ? runtime::kernel_name(call.signature) : std::string(call.name),
        .units = grid.units,
        .flat_grid = flat_grid,
        .index_bits = index_bits,
        .checks = !call.checked ? trace::BoundsChecks::off
                  : reports     ? trace::BoundsChecks::report
                                : trace::BoundsChecks::silent,
        .buffers = arguments_.buffers,
        .scalars = arguments_.scalar_types};
    kernel = &device_.kernels().record_and_compile(key, call, std::move(signature));
  }
  if (kernel->log.sites.empty()) {
    backend.launch(*kernel, {grid.cubes, arguments_.bindings, arguments_.scalars});
  } else {
    device_.log().launch(*kernel, grid.cubes, arguments_.bindings, arguments_.scalars);
  }
}

}  // namespace cubist::detail
