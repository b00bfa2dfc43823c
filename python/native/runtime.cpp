// Devices, streams and events.

#include "arrays.hpp"
#include "gil.hpp"
#include "parts.hpp"
#include "releases.hpp"
#include "waiting.hpp"

namespace cubist::python {
namespace {

using namespace nb::literals;

void sync(const Stream& stream) {
  {
    const ReleasedGil released;
    sync_interruptibly(stream);
  }
  release_pending();
}

void bind_options(nb::module_& module) {
  nb::enum_<Checks>(module, "Checks")
      .value("silent", Checks::silent)
      .value("report", Checks::report);
  nb::enum_<LogLevel>(module, "LogLevel")
      .value("off", LogLevel::off)
      .value("warning", LogLevel::warning)
      .value("info", LogLevel::info);
  nb::enum_<InstructionSet>(module, "InstructionSet")
      .value("native", InstructionSet::native)
      .value("avx2", InstructionSet::avx2)
      .value("avx512", InstructionSet::avx512)
      .value("sse4", InstructionSet::sse4);
  nb::class_<DeviceOptions>(module, "DeviceOptions")
      .def(nb::init<>())
      .def_rw("checks", &DeviceOptions::checks)
      .def_rw("log", &DeviceOptions::log)
      .def_rw("dump_folder", &DeviceOptions::dump_folder)
      .def_rw("plane_size", &DeviceOptions::plane_size)
      .def_rw("dump_target", &DeviceOptions::dump_target)
      .def_rw("instruction_set", &DeviceOptions::instruction_set)
      .def_rw("memory_cap_bytes", &DeviceOptions::memory_cap_bytes)
      .def_rw("cache_folder", &DeviceOptions::cache_folder)
      .def_rw("cache_limit_bytes", &DeviceOptions::cache_limit_bytes)
      .def_rw("tune", &DeviceOptions::tune)
      .def_rw("profile_file", &DeviceOptions::profile_file)
      .def_rw("threads", &DeviceOptions::threads);
}

void bind_descriptions(nb::module_& module) {
  nb::class_<DeviceProperties>(module, "DeviceProperties")
      .def_ro("name", &DeviceProperties::name)
      .def_ro("description", &DeviceProperties::description)
      .def_ro("driver", &DeviceProperties::driver)
      .def_ro("is_gpu", &DeviceProperties::is_gpu)
      .def_ro("multiprocessors", &DeviceProperties::multiprocessors)
      .def_ro("memory_bytes", &DeviceProperties::memory_bytes)
      .def_ro("max_buffer_bytes", &DeviceProperties::max_buffer_bytes)
      .def_ro("cubes_make_progress", &DeviceProperties::cubes_make_progress)
      .def_ro("target", &DeviceProperties::target);
  nb::class_<DeviceStatistics>(module, "DeviceStatistics")
      .def_ro("kernels_compiled", &DeviceStatistics::kernels_compiled)
      .def_ro("compile_seconds", &DeviceStatistics::compile_seconds)
      .def_ro("kernels_loaded", &DeviceStatistics::kernels_loaded)
      .def_ro("load_seconds", &DeviceStatistics::load_seconds);
  nb::class_<MemoryUsage>(module, "MemoryUsage")
      .def_ro("live_bytes", &MemoryUsage::live_bytes)
      .def_ro("peak_live_bytes", &MemoryUsage::peak_live_bytes)
      .def_ro("reserved_bytes", &MemoryUsage::reserved_bytes)
      .def_ro("peak_reserved_bytes", &MemoryUsage::peak_reserved_bytes)
      .def_ro("pinned_bytes", &MemoryUsage::pinned_bytes)
      .def_ro("live_buffers", &MemoryUsage::live_buffers)
      .def_ro("driver_allocations", &MemoryUsage::driver_allocations);
  nb::class_<DeviceInfo>(module, "DeviceInfo")
      .def_ro("name", &DeviceInfo::name)
      .def_ro("description", &DeviceInfo::description)
      .def_ro("available", &DeviceInfo::available)
      .def("__repr__", [](const DeviceInfo& self) {
        return "<" + self.name + (self.available ? ": " : " is absent: ") + self.description + ">";
      });
  module.def("devices", devices, Unlocked(), "All devices, best first, present or not.");
}

}  // namespace

void bind_runtime(nb::module_& module) {
  bind_options(module);
  bind_descriptions(module);
  nb::class_<Device>(module, "Device")
      .def(nb::init<const Device&>())
      .def_static(
          "_open",
          [](const std::string& name, const DeviceOptions& options) {
            return Device::open(name, options);
          },
          Unlocked())
      .def("properties", &Device::properties, nb::rv_policy::reference)
      .def("statistics", &Device::statistics)
      .def("memory_usage", &Device::memory_usage)
      .def("trim", &Device::trim, Unlocked(), "Waits, and gives unused memory back to the driver.")
      .def(
          "sync",
          [](const Device& self) {
            sync(self);
            const ReleasedGil released;
            self.sync();
          },
          "Waits for all earlier work, and raises its failed assertions.")
      .def(nb::self == nb::self)
      .def("__hash__",
           [](const Device& self) { return std::hash<const void*>()(&self.properties()); });

  nb::class_<Event>(module, "Event", "A point in a stream's work.")
      .def("is_done", &Event::is_done)
      .def("sync", wait_interruptibly, Unlocked())
      .def("seconds_since", &Event::seconds_since, "start"_a, Unlocked());

  nb::class_<Stream>(module, "Stream")
      .def(nb::init<const Stream&>())
      .def_static("_default", [](const Device& device) { return Stream(device); })
      .def_static("_create", &Stream::create, Unlocked())
      .def_static("_adopt",
                  [](const Device& device, std::uintptr_t native) {
                    return adopt_stream(device, reinterpret_cast<void*>(native));
                  })
      .def("_device", &Stream::device)
      .def("native_handle",
           [](const Stream& self) { return reinterpret_cast<std::uintptr_t>(native_handle(self)); })
      .def("is_capturing", &Stream::is_capturing)
      .def("sync", sync, "Waits for its earlier work, and raises that work's failed assertions.")
      .def("record", &Stream::record, Unlocked())
      .def("wait", &Stream::wait, "event"_a, Unlocked())
      .def(nb::self == nb::self);
}

}  // namespace cubist::python
