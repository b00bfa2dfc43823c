#include "cubist/runtime/device.hpp"

#include <algorithm>
#include <charconv>
#include <cstdio>
#include <list>
#include <mutex>

#include "cubist/error.hpp"
#include "cubist/runtime/stream.hpp"
#include "runtime/device_state.hpp"
#include "runtime/options.hpp"

namespace cubist {
namespace {

struct DeviceName {
  const hal::Backend* backend;
  int ordinal;

  friend bool operator==(DeviceName, DeviceName) = default;
};

DeviceName parse_name(std::string_view name, std::string_view source) {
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
  throw Error(ErrorKind::invalid_argument,
              std::string(source) + " is '" + std::string(name) + "', but must be one of: " + good);
}

runtime::DeviceState& open_named(DeviceName name, const DeviceOptions& options) {
  struct Opened {
    DeviceName name;
    std::unique_ptr<runtime::DeviceState> state;
  };
  static std::mutex mutex;
  // Never destroyed: buffers in static storage, and drivers' own exit handlers, may outlast it.
  static auto& opened = *new std::list<Opened>;

  const std::scoped_lock lock(mutex);
  for (const Opened& device : opened) {
    if (device.name == name && device.state->options() == options) return *device.state;
  }
  const std::size_t count = name.backend->enumerate().size();
  if (std::cmp_greater_equal(name.ordinal, count)) {
    const std::string backend(name.backend->name);
    throw Error(ErrorKind::unavailable, "there is no device " + backend + ":" +
                                            std::to_string(name.ordinal) + "; the last is " +
                                            backend + ":" + std::to_string(count - 1));
  }
  auto state =
      std::make_unique<runtime::DeviceState>(name.backend->open(name.ordinal, options), options);
  return *opened.emplace_back(name, std::move(state)).state;
}

bool may_be_default(const hal::Backend& backend, int ordinal) {
  return backend.may_be_default != nullptr && backend.may_be_default(ordinal);
}

runtime::DeviceState& open_best(const DeviceOptions& options) {
  for (const hal::Backend& backend : hal::backends()) {
    try {
      if (may_be_default(backend, 0)) return open_named({&backend, 0}, options);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable && options.log != LogLevel::off) {
        std::fprintf(stderr, "cubist: warning: trying the next device, as %s\n", error.what());
      }
    }
  }
  throw Error(ErrorKind::unavailable, "no device is available");
}

runtime::DeviceState& open_chosen(std::string_view name, const DeviceOptions& options) {
  if (!name.empty()) return open_named(parse_name(name, "the device's name"), options);
  const std::string chosen = runtime::environment_variable("CUBIST_DEVICE");
  if (!chosen.empty()) return open_named(parse_name(chosen, "CUBIST_DEVICE"), options);
  return open_best(options);
}

}  // namespace

Device Device::open() { return open({}); }

Device Device::open(std::string_view name, const DeviceOptions& options) {
  const Device device(open_chosen(name, runtime::complete_options(options)));
  if (runtime::Profiler* profiler = device.state_->profiler()) profiler->start(device);
  return device;
}

const DeviceProperties& Device::properties() const { return state_->backend().properties(); }

DeviceStatistics Device::statistics() const { return state_->kernels().statistics(); }

MemoryUsage Device::memory_usage() const { return state_->memory_usage(); }

void Device::trim() const {
  sync();
  state_->trim();
}

void Device::sync() const {
  runtime::require_no_capture_by_this_thread(*state_, "wait for the device");
  state_->streams().sync();
  state_->deliver(state_->streams().this_threads(), runtime::DeviceLog::all_channels);
}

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
  std::vector<DeviceInfo> found;
  std::vector<DeviceInfo> only_by_name;
  for (const hal::Backend& backend : hal::backends()) {
    const std::string name(backend.name);
    try {
      for (int ordinal = 0; const std::string& description : backend.enumerate()) {
        (may_be_default(backend, ordinal) ? found : only_by_name)
            .push_back({backend.numbers_its_devices ? name + ":" + std::to_string(ordinal) : name,
                        description, true});
        ++ordinal;
      }
    } catch (const Error& error) {
      found.push_back({name, error.what(), false});
    }
  }
  found.insert(found.end(), only_by_name.begin(), only_by_name.end());
  return found;
}

}  // namespace cubist
