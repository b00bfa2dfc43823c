// The path of every launch: build the key, find the kernel, hand the arguments to the backend.

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/fork.hpp"
#include "base/modules.hpp"
#include "base/per_thread.hpp"
#include "cubist/detail/arguments.hpp"
#include "cubist/detail/front_end.hpp"
#include "cubist/error.hpp"
#include "runtime/compile/compile.hpp"
#include "runtime/compile/limits.hpp"
#include "runtime/host/deep.hpp"
#include "runtime/launch/indirect_grid.hpp"
#include "runtime/launch/kernel_name.hpp"
#include "runtime/memory/allocation.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/device_state.hpp"
#include "runtime/streams/rehearsal.hpp"
#include "trace/record/indirect_grid.hpp"
#include "trace/recorder.hpp"
#include "trace/typing.hpp"

namespace cubist::runtime {

struct LaunchArguments {
  Grid grid;
  bool is_flat = false;
  AnyBuffer indirect_cubes;  ///< From `checked_cubes`; the grid's own are then those that loop.
  std::string key;
  std::vector<hal::Binding> bindings;
  std::vector<Access> accesses;  ///< Of the buffers that have memory.
  std::vector<trace::BufferParameter> buffers;
  std::vector<std::uint64_t> scalars;
  std::vector<Type> scalar_types;
  std::vector<std::uint64_t> overflowed_scalars;
  std::uint64_t largest_index = 0;
  std::vector<const void*> entries;  ///< The kernel's code, and that of its functors.
  bool is_vouched_for = false;
  /// By the kernel's identity. A hit here takes no lock and hashes nothing.
  struct Recent {
    const DeviceState* device = nullptr;
    std::shared_ptr<CachedKernel> kernel;
    std::string key;
  };
  std::array<Recent, 61> recent;
  /// These two are for `compile`.
  const Target* target = nullptr;
  CompiledKernel* result = nullptr;
};

namespace {

/// From here on `Index` has 64 bits. Stopping at half the range lets a backend treat a valid index
/// as signed, and makes a negative `I32` out of range without a check of its own.
constexpr std::uint64_t narrow_index_limit = std::uint64_t{1} << 31U;

/// Few distinct answers, because each compiles its own kernel. Through `as<T>()`, a writable buffer
/// may hold atomics that are wider than its elements.
unsigned alignment_class(std::size_t offset_bytes, Type type, bool writable) {
  if (offset_bytes % hal::full_alignment == 0) return hal::full_alignment;
  const std::size_t alignment = offset_bytes & (0 - offset_bytes);
  constexpr std::size_t least_atomic = 4;
  return static_cast<unsigned>(
      writable && alignment >= least_atomic ? alignment : std::min(alignment, type.bytes()));
}

void group_overlapping_buffers(LaunchArguments& arguments, bool by_allocation) {
  auto& buffers = arguments.buffers;
  for (std::size_t later = 1; later < buffers.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      const hal::Binding& a = arguments.bindings[earlier];
      const hal::Binding& b = arguments.bindings[later];
      if (!buffers[earlier].writable && !buffers[later].writable) continue;
      const bool is_aliased = by_allocation ? a.memory != nullptr && a.memory == b.memory
                                            : overlap({a.memory, a.offset_bytes}, a.bytes,
                                                      {b.memory, b.offset_bytes}, b.bytes);
      if (!is_aliased) continue;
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

LaunchArguments& this_threads_arguments(const Grid& grid) {
  if (trace::Recorder::current() != nullptr) {
    throw Error(ErrorKind::invalid_kernel,
                "a kernel cannot launch another: call it as a plain function");
  }
  auto& arguments = base::per_thread<LaunchArguments>();
  arguments.grid = grid;
  arguments.is_flat = grid.cubes.y == 1 && grid.cubes.z == 1;
  if (arguments.indirect_cubes.size() != 0) arguments.indirect_cubes = {};  // its launch threw
  arguments.key.clear();
  arguments.bindings.clear();
  arguments.accesses.clear();
  arguments.buffers.clear();
  arguments.scalars.clear();
  arguments.scalar_types.clear();
  arguments.overflowed_scalars.clear();
  arguments.largest_index = 0;
  arguments.entries.clear();
  arguments.is_vouched_for = false;
  return arguments;
}

KernelFunction function_of(const detail::KernelCall& call, const LaunchArguments& arguments) {
  return {call, arguments.entries, arguments.is_vouched_for};
}

int index_bits_for(std::uint64_t largest) { return largest < narrow_index_limit ? 32 : 64; }

trace::Signature signature_of(const detail::KernelCall& call, const LaunchArguments& arguments,
                              int index_bits, Checks checks) {
  const trace::BoundsChecks wanted =
      checks == Checks::report ? trace::BoundsChecks::report : trace::BoundsChecks::silent;
  return {.name = call.name.empty() ? kernel_name(call.signature) : std::string(call.name),
          .units = arguments.grid.units,
          .flat_grid = arguments.is_flat,
          .index_bits = index_bits,
          .checks = call.checked ? wanted : trace::BoundsChecks::off,
          .buffers = arguments.buffers,
          .scalars = arguments.scalar_types,
          .overflowed_scalars = arguments.overflowed_scalars};
}

void bind(LaunchArguments& arguments, const AnyBuffer& buffer, std::size_t width, bool writes) {
  const hal::Place place = detail::BufferAccess::place(buffer);
  // In place: a copy of a struct that has just been filled stalls on its stores.
  arguments.bindings.emplace_back(place.memory, place.offset,
                                  buffer.size() >> std::countr_zero(width), buffer.size_bytes());
  if (place.memory != nullptr)
    arguments.accesses.emplace_back(detail::BufferAccess::allocation(buffer), writes);
}

std::uint64_t serial_of(detail::Identity& identity) {
  static std::atomic<std::uint64_t> given = 0;
  const std::atomic_ref serial(identity.serial);
  std::uint64_t known = serial.load(std::memory_order_relaxed);
  if (known != 0) return known;
  serial.compare_exchange_strong(known, ++given);
  return serial.load();
}

/// It stays alive until this thread's next launch.
CachedKernel& find_kernel(StreamState& stream, const detail::KernelCall& call, std::uint64_t serial,
                          LaunchArguments& arguments, int index_bits) {
  DeviceState& device = stream.device();
  const KernelFunction function = function_of(call, arguments);
  auto& recent = arguments.recent[serial % arguments.recent.size()];
  if (recent.device != &device || recent.key != arguments.key) {
    std::shared_ptr<CachedKernel> kernel = device.kernels().find(arguments.key);
    const bool is_new = kernel == nullptr;
    if (is_new) {
      const Interruption compiling;
      deep([&] {
        if (!stream.is_capturing()) device.drop_old_kernels();
        kernel = device.kernels().record_and_compile(
            arguments.key, function,
            signature_of(call, arguments, index_bits,
                         device.options().checks.value_or(Checks::silent)));
      });
    }
    recent.key = arguments.key;
    recent.device = &device;
    recent.kernel = std::move(kernel);
    if (is_new) return *recent.kernel;
  }
  // An audit would be timed with a tuner's trial, whose results no one sees.
  if (recent.kernel->audit != nullptr && !is_in_trial())
    recent.kernel->audit->before_launch(function);
  return *recent.kernel;
}

/// False if the launch must find its kernel now. A dump needs the launch's arguments.
bool postpone_compiling(DeviceState& device, const detail::KernelCall& call,
                        const LaunchArguments& arguments, int index_bits) {
  Postponed* postponed = Rehearsal::current()->postponed();
  if (postponed == nullptr) return false;
  if (device.kernels().is_at_hand(arguments.key)) return true;
  postponed->misses_any = true;
  if (postponed->only_looks) return true;
  if (!device.options().dump_folder.value_or("").empty()) return false;
  deep([&] {
    postponed->compiles.push_back(device.kernels().record_for_later(
        arguments.key, function_of(call, arguments),
        signature_of(call, arguments, index_bits,
                     device.options().checks.value_or(Checks::silent))));
  });
  return true;
}

/// Gives the place from which the host is to read the grid's size, if it can.
hal::Place bind_indirect_cubes(const hal::Device& backend, LaunchArguments& arguments,
                               const AnyBuffer& cubes) {
  if (backend.traits().is_immediate) {
    arguments.accesses.push_back(reading(cubes));
    return detail::BufferAccess::place(cubes);
  }
  bind(arguments, cubes, 1, false);
  arguments.buffers.push_back({trace::grid_buffer_type, false, hal::full_alignment,
                               static_cast<unsigned>(arguments.buffers.size())});
  return {};
}

void dispatch(StreamState& stream, CachedKernel& cached, LaunchArguments& arguments,
              hal::Place cubes_at) {
  const hal::Kernel& kernel = *cached.kernel;
  if (stream.is_captured_by_owner()) stream.keep_until_done(cached.kernel);
  std::optional<DeviceLog::Writing> writing;
  if (!kernel.log.sites.empty()) {
    DeviceLog& log = stream.device().log();
    const DeviceLog::Channel channel = DeviceLog::channel_for(stream, cached.prints);
    bind(arguments, log.buffer(channel), 1, true);
    arguments.scalars.push_back(cached.first_site);
    writing.emplace(log, stream, DeviceLog::set_of(channel));
  }
  stream.submit(arguments.accesses, [&](hal::Commands& commands) {
    commands.launch(kernel,
                    {arguments.grid.cubes, arguments.bindings, arguments.scalars, cubes_at});
  });
}

void compile_without_device(const detail::KernelCall& call, LaunchArguments& arguments) {
  // The code must serve any lengths, with which parts of one allocation may come to overlap.
  group_overlapping_buffers(arguments, true);
  const int index_bits = index_bits_for(arguments.largest_index);
  deep([&] {
    *arguments.result =
        compile_for(*arguments.target, function_of(call, arguments),
                    signature_of(call, arguments, index_bits, Checks::silent), arguments.scalars);
  });
}

}  // namespace
}  // namespace cubist::runtime

namespace cubist::detail {

void reject_negative_extent(std::int64_t extent) {
  throw Error(ErrorKind::invalid_argument,
              "a grid cannot have a size of " + std::to_string(extent));
}

Launch::Launch(const Stream& stream, const Grid& grid)
    : stream_(&RuntimeAccess::state(stream)), arguments_(runtime::this_threads_arguments(grid)) {}

Launch::Launch(const Stream& stream, const IndirectGrid& grid) : Launch(stream, Grid{}) {
  AnyBuffer cubes = runtime::checked_cubes(stream, grid);  // a launch of its own
  runtime::this_threads_arguments(
      {.cubes = runtime::looping_cubes(stream.device().properties(), grid.units),
       .units = grid.units});
  arguments_.is_flat = grid.cubes.size() == 1;
  arguments_.indirect_cubes = std::move(cubes);
}

Launch::Launch(const Target& target, const CompileOptions& options, CompiledKernel& result)
    : stream_(nullptr),
      arguments_(runtime::this_threads_arguments(
          {.cubes = {1, options.flat_grid ? 1 : 2}, .units = options.units})) {
  arguments_.target = &target;
  arguments_.result = &result;
  if (options.wide_index) add_length(runtime::narrow_index_limit);
}

void Launch::add_scalar(const Handle& value) {
  if (value.origin == Origin::recorded) {
    throw Error(ErrorKind::invalid_argument,
                "a value made inside a kernel cannot be a launch argument");
  }
  arguments_.scalars.push_back(value.bits);
  arguments_.scalar_types.push_back(value.type());
  arguments_.key.push_back(static_cast<char>(value.element));
  if (value.bits <= std::numeric_limits<std::uint32_t>::max()) return;
  if (value.element == Element::index) {
    arguments_.largest_index = value.bits;
  } else if (trace::has_overflowed(value, value.element)) {
    // Whether it reaches a product is decided while recording, so it selects a kernel of its own.
    arguments_.scalars.back() &= ~trace::overflow_mark;
    arguments_.overflowed_scalars.push_back(arguments_.scalars.size() - 1);
    arguments_.key.back() = static_cast<char>(~arguments_.key.back());
  }
}

void Launch::add_buffer(const AnyBuffer& buffer, const Handle& slice, bool writable) {
  if (slice.origin == Origin::recorded) {
    throw Error(ErrorKind::invalid_argument,
                "a slice made inside a kernel cannot be a launch argument");
  }
  const auto number = static_cast<unsigned>(arguments_.buffers.size());
  const runtime::Allocation* allocation = BufferAccess::allocation(buffer);
  if (stream_ != nullptr && allocation != nullptr && allocation->owner != &stream_->device() &&
      !(allocation->owner == nullptr && runtime::Rehearsal::is_within_warm_up())) {
    stream_->device().require_own(buffer, "buffer argument " + std::to_string(number + 1),
                                  "the launch");
  }
  runtime::bind(arguments_, stream_ != nullptr ? runtime::redirect(buffer, writable) : buffer,
                slice.width, writable);
  const hal::Binding& binding = arguments_.bindings.back();
  arguments_.buffers.emplace_back(
      slice.type(), writable,
      runtime::alignment_class(binding.offset_bytes, slice.type(), writable), number);
  add_length(binding.bytes);
}

void Launch::add_length(std::uint64_t length) {
  arguments_.largest_index = std::max(arguments_.largest_index, length);
}

void Launch::add_to_key(const void* bytes, std::size_t count) {
  arguments_.key.append(static_cast<const char*>(bytes), count);
}

void Launch::add_functor(Identity& identity, const void* code) {
  runtime::append_words(arguments_.key, runtime::serial_of(identity));
  arguments_.entries.push_back(code);
}

void Launch::add_function(const void* code) {
  static auto& loader = *new base::Watched<std::mutex>;  // for its lock, which a fork could copy
  const std::scoped_lock lock(loader);
  // Another function may come to this address once a plug-in has been unloaded.
  runtime::append_words(arguments_.key, reinterpret_cast<std::uintptr_t>(code),
                        base::unloaded_modules());
  arguments_.entries.push_back(code);
}

void vouch_for_host_state(Launch& /*launch*/) {
  base::per_thread<runtime::LaunchArguments>().is_vouched_for = true;
}

void Launch::submit(const KernelCall& call) {
  arguments_.entries.push_back(reinterpret_cast<const void*>(call.run));
  if (stream_ == nullptr) {
    runtime::compile_without_device(call, arguments_);
    return;
  }
  hal::Device& backend = stream_->device().backend();
  const DeviceProperties& properties = backend.properties();
  const Grid& grid = arguments_.grid;
  const std::uint64_t units =
      runtime::count_units(grid, properties.target, properties.name, backend.traits().splits_cubes);
  if (units == 0) return;
  std::optional<AnyBuffer> indirect_cubes;
  if (arguments_.indirect_cubes.size() != 0) indirect_cubes = std::move(arguments_.indirect_cubes);
  const hal::Place cubes_at =
      indirect_cubes ? runtime::bind_indirect_cubes(backend, arguments_, *indirect_cubes)
                     : hal::Place{};
  const int index_bits = runtime::index_bits_for(std::max(units, arguments_.largest_index));
  runtime::group_overlapping_buffers(arguments_, false);

  std::string& key = arguments_.key;
  for (const trace::BufferParameter& buffer : arguments_.buffers) {
    runtime::append_words(key, static_cast<std::uint64_t>(buffer.type.element) |
                                   (buffer.type.width << 8U) | (buffer.alignment << 16U) |
                                   (std::uint64_t{buffer.alias_group} << 32U));
  }
  key += call.name;
  const std::uint64_t serial = runtime::serial_of(*call.identity);
  // The identity comes last, where it can always be found, so keys of two kernels never agree.
  runtime::append_words(key, grid.units.x | (grid.units.y << 16U) | (grid.units.z << 32U),
                        index_bits | (arguments_.is_flat ? 1 : 0), serial);

  const bool is_warming_up = runtime::is_warming_up();
  if (is_warming_up && runtime::postpone_compiling(stream_->device(), call, arguments_, index_bits))
    return;
  runtime::CachedKernel& cached =
      runtime::find_kernel(*stream_, call, serial, arguments_, index_bits);
  if (is_warming_up) return;
  std::optional<runtime::Span> span;
  if (stream_->device().profiler() != nullptr) {
    span.emplace(RuntimeAccess::handle(*stream_), Activity::kernel, cached.kernel->name, call.work);
  }
  runtime::dispatch(*stream_, cached, arguments_, cubes_at);
}

}  // namespace cubist::detail
