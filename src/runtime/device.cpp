#include "cubist/runtime/device.hpp"

#include <algorithm>
#include <charconv>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <set>

#include "base/unavailable.hpp"
#include "cubist/error.hpp"
#include "cubist/runtime/stream.hpp"
#include "cubist/vulkan.hpp"
#include "hal/gpu_drivers.hpp"
#include "runtime/admission.hpp"
#include "runtime/cache/measurements.hpp"
#include "runtime/host/deep.hpp"
#include "runtime/host/exit.hpp"
#include "runtime/host/files.hpp"
#include "runtime/host/messages.hpp"
#include "runtime/host/options.hpp"
#include "runtime/host/settings.hpp"
#include "runtime/profile/profiler.hpp"
#include "runtime/streams/access.hpp"
#include "runtime/streams/device_state.hpp"

namespace cubist {
namespace {

struct DeviceName {
  const hal::Backend* backend;
  int ordinal;

  friend bool operator==(DeviceName, DeviceName) = default;
};

struct Registry {
  struct Opened {
    DeviceName name;
    std::unique_ptr<runtime::DeviceState> state;
  };
  std::mutex mutex;
  std::list<Opened> opened;
  /// Those that needed a self-test, and have passed it.
  std::set<const runtime::DeviceState*> admitted;
  /// The default, once the drivers have been asked.
  std::optional<DeviceName> best;
};

/// Never destroyed: buffers in static storage, and drivers' own exit handlers, may outlast it.
Registry& registry() {
  static auto& all = *new Registry;
  return all;
}

/// Drivers open their own caches when they start.
struct StartingDrivers {
  runtime::SurviveFileLimit survive;
  runtime::ClassicLocale classic;
};

std::vector<std::string> enumerate(const hal::Backend& backend) {
  if (!backend.runs_on_host) runtime::require_gpu_driver("open " + std::string(backend.name));
  return backend.enumerate();
}

DeviceName parse_name(const runtime::Setting& setting) {
  const std::string_view name = setting.word();
  const std::size_t colon = std::min(name.find(':'), name.size());
  const auto backends = hal::backends();
  const auto backend = std::ranges::find(backends, name.substr(0, colon), &hal::Backend::name);
  int ordinal = 0;
  bool well_formed = backend != backends.end();
  if (colon < name.size()) {
    const char* end = std::to_address(name.end());
    const auto parsed = std::from_chars(std::to_address(name.begin() + colon + 1), end, ordinal);
    well_formed = well_formed && parsed.ec == std::errc{} && parsed.ptr == end && ordinal >= 0;
  }
  if (well_formed) return {&*backend, ordinal};
  std::string good;
  for (const hal::Backend& known : backends) {
    good += (good.empty() ? "" : ", ") + std::string(known.name);
    if (known.numbers_its_devices) good += ", " + std::string(known.name) + ":N";
  }
  setting.reject("one of: " + good);
}

/// Under the registry's lock.
runtime::DeviceState& add_device(DeviceName name, const DeviceOptions& options,
                                 const VulkanHandles* adopted) {
  const hal::OpenRequest request{
      name.ordinal, options, std::bind_front(runtime::measured_once, std::cref(options)), adopted};
  std::unique_ptr<runtime::Profiler> profiler;
  if (!options.profile_file->empty())
    profiler = std::make_unique<runtime::Profiler>(*options.profile_file);
  auto state = std::make_unique<runtime::DeviceState>(name.backend->open(request), options,
                                                      std::move(profiler));
  runtime::prepare_for_exit(*state);
  return *registry().opened.emplace_back(name, std::move(state)).state;
}

runtime::DeviceState& open_named(DeviceName name, const DeviceOptions& options) {
  const std::scoped_lock lock(registry().mutex);
  for (const Registry::Opened& device : registry().opened) {
    if (device.name == name && device.state->options() == options) return *device.state;
  }
  const StartingDrivers starting;
  const std::size_t count = enumerate(*name.backend).size();
  if (std::cmp_greater_equal(name.ordinal, count)) {
    const std::string backend(name.backend->name);
    throw base::unavailable("there is no device " + backend + ":" + std::to_string(name.ordinal) +
                                "; the last is " + backend + ":" + std::to_string(count - 1),
                            "take a name from `cubist devices`");
  }
  return add_device(name, options, nullptr);
}

Device open_untested(std::string_view name, const DeviceOptions& options) {
  return detail::RuntimeAccess::handle(
      open_named(parse_name({"the device's name", name}), options));
}

runtime::DeviceState& open_tested(DeviceName name, const DeviceOptions& options) {
  runtime::DeviceState& state = open_named(name, options);
  if (!name.backend->needs_self_test) return state;
  std::unique_lock lock(registry().mutex);
  if (registry().admitted.contains(&state)) return state;
  lock.unlock();
  runtime::require_passed_self_test(state.backend(), options, open_untested);
  lock.lock();
  registry().admitted.insert(&state);
  return state;
}

runtime::DeviceState& open_adopted(const VulkanHandles& handles, const DeviceOptions& options) {
  const runtime::Busy busy;
  const hal::Backend* backend = parse_name({"the device's name", "vulkan"}).backend;
  runtime::require_gpu_driver("adopt a Vulkan device");
  const std::scoped_lock lock(registry().mutex);
  const StartingDrivers starting;
  return add_device({backend, -1}, options, &handles);
}

bool may_be_default(const hal::Backend& backend, int ordinal) {
  return backend.may_be_default != nullptr && backend.may_be_default(ordinal);
}

std::optional<DeviceName> best_so_far(std::optional<DeviceName> found = std::nullopt) {
  const std::scoped_lock lock(registry().mutex);
  if (found) registry().best = found;
  return registry().best;
}

runtime::DeviceState& open_best(const DeviceOptions& options) {
  const bool has_drivers = !hal::gpu_driver_threads.are_lost() && !hal::are_drivers_exiting;
  // A GPU that can no longer be used is an error, and no reason to go on slowly without it.
  if (const auto best = best_so_far(); best && !has_drivers) return open_named(*best, options);
  for (const hal::Backend& backend : hal::backends()) {
    try {
      if (!has_drivers && !backend.runs_on_host) continue;
      if (const StartingDrivers starting; !may_be_default(backend, 0)) continue;
      runtime::DeviceState& state = open_named({&backend, 0}, options);
      best_so_far(DeviceName{&backend, 0});
      return state;
    } catch (const Error& error) {
      if (backend.runs_on_host) throw;
      if (error.kind() != ErrorKind::unavailable)
        runtime::warn(options, "trying the next device, as " + std::string(error.what()));
    }
  }
  throw Error(ErrorKind::unavailable, "no device is available");
}

runtime::DeviceState& open_chosen(std::string_view name, const DeviceOptions& options) {
  const runtime::Busy busy;
  const auto chosen = name.empty() ? runtime::Setting::from_variable("CUBIST_DEVICE")
                                   : runtime::Setting("the device's name", name);
  return *runtime::deep(
      [&] { return chosen ? &open_tested(parse_name(*chosen), options) : &open_best(options); });
}

Device profiled(const Device& device) {
  if (runtime::Profiler* profiler = runtime::profiler_of(device))
    runtime::deep([&] { profiler->start(device); });
  return device;
}

std::vector<DeviceInfo> list_devices() {
  const runtime::Busy busy;
  const StartingDrivers starting;
  std::optional<DeviceName> best;
  std::vector<DeviceInfo> found;
  std::vector<DeviceInfo> only_by_name;
  for (const hal::Backend& backend : hal::backends()) {
    const std::string name(backend.name);
    try {
      for (int ordinal = 0; const std::string& description : enumerate(backend)) {
        const bool is_eligible = may_be_default(backend, ordinal);
        if (is_eligible && !best) best = {&backend, ordinal};
        (is_eligible ? found : only_by_name)
            .push_back({backend.numbers_its_devices ? name + ":" + std::to_string(ordinal) : name,
                        description, true});
        ++ordinal;
      }
    } catch (const Error& error) {
      found.push_back({name, base::reason_of(error), false});
    }
  }
  if (!best_so_far()) best_so_far(best);
  found.insert(found.end(), only_by_name.begin(), only_by_name.end());
  return found;
}

}  // namespace

Device Device::open() { return open({}); }

Device Device::open(std::string_view name, const DeviceOptions& options) {
  return profiled(Device(open_chosen(name, runtime::complete_options(options))));
}

Device adopt_device(const VulkanHandles& handles, const DeviceOptions& options) {
  const DeviceOptions complete = runtime::complete_options(options);
  return profiled(detail::RuntimeAccess::handle(
      *runtime::deep([&] { return &open_adopted(handles, complete); })));
}

const DeviceProperties& Device::properties() const { return state_->backend().properties(); }

DeviceStatistics Device::statistics() const {
  return detail::RuntimeAccess::state(*this).kernels().statistics();
}

MemoryUsage Device::memory_usage() const {
  return detail::RuntimeAccess::state(*this).memory_usage();
}

void Device::trim() const {
  sync();
  runtime::deep([&] { state_->trim(); });
}

void Device::sync() const { state_->sync(); }

double Device::time(void (*call)(const void*), const void* function) const {
  return Stream(*this).time([&] { call(function); });
}

AnyBuffer Device::empty(Type type, std::size_t count) const {
  return Stream(*this).empty(type, count);
}

AnyBuffer Device::zeros(Type type, std::size_t count) const {
  return Stream(*this).zeros(type, count);
}

std::vector<DeviceInfo> devices() {
  return runtime::deep([] { return list_devices(); });
}

}  // namespace cubist
