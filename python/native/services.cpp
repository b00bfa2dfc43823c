// Graphs, the tuner, the profiler and the disk cache.

#include "arrays.hpp"
#include "ctrl_c.hpp"
#include "errors.hpp"
#include "gil.hpp"
#include "parts.hpp"

namespace cubist::python {
namespace {

using namespace nb::literals;

template <class... Arguments>
void call_back(const nb::callable& function, Arguments... arguments) {
  with_gil([&] {
    try {
      function(arguments...);
    } catch (const nb::python_error& error) {
      rethrow_natively(error);
    }
  });
}

void bind_tuner(nb::module_& module) {
  using Source = TuningReport::Source;
  using Outcome = TuningReport::Outcome;
  nb::class_<TuningReport> report(module, "TuningReport", "Which candidate serves a key, and why.");
  nb::enum_<Source>(report, "Source")
      .value("measured", Source::measured)
      .value("stored", Source::stored)
      .value("untuned", Source::untuned);
  nb::enum_<Outcome>(report, "Outcome")
      .value("won", Outcome::won)
      .value("slower", Outcome::slower)
      .value("wrong", Outcome::wrong)
      .value("failed", Outcome::failed)
      .value("untried", Outcome::untried);
  nb::class_<TuningReport::Result>(report, "Result")
      .def_ro("name", &TuningReport::Result::name)
      .def_ro("outcome", &TuningReport::Result::outcome)
      .def_ro("seconds", &TuningReport::Result::seconds)
      .def_ro("samples", &TuningReport::Result::samples)
      .def_ro("reason", &TuningReport::Result::reason);
  report.def_ro("winner", &TuningReport::winner)
      .def_ro("source", &TuningReport::source)
      .def_ro("results", &TuningReport::results);

  using Names = Tuner<std::string>;
  nb::class_<Names>(module, "Tuner")
      .def(nb::init<std::string_view>())
      .def(
          "run",
          [](const Names& self, const Stream& stream, const std::string& key,
             const std::vector<std::string>& candidates, const std::vector<Array>& outputs,
             std::optional<double> tolerance, double budget_seconds,
             const nb::callable& queue_work) {
            const auto describe = [&] {
              Tuning<std::string> tuning{.tolerance = tolerance, .budget_seconds = budget_seconds};
              for (const Array& output : outputs) tuning.outputs.emplace_back(output.tensor);
              for (const std::string& name : candidates) tuning.candidates.push_back({name, name});
              return tuning;
            };
            const ReleasedGil released;
            return self.run(stream, {key}, describe,
                            [&](const std::string& name) { call_back(queue_work, name); });
          },
          "stream"_a, "key"_a, "candidates"_a, "outputs"_a, "tolerance"_a.none(),
          "budget_seconds"_a, "queue_work"_a);
}

void bind_profiler(nb::module_& module) {
  nb::enum_<Activity>(module, "Activity")
      .value("kernel", Activity::kernel)
      .value("scope", Activity::scope)
      .value("transfer", Activity::transfer)
      .value("graph", Activity::graph)
      .value("tuning", Activity::tuning)
      .value("compiling", Activity::compiling)
      .value("library", Activity::library);
  nb::class_<ProfileRow>(module, "ProfileRow")
      .def_ro("name", &ProfileRow::name)
      .def_ro("activity", &ProfileRow::activity)
      .def_ro("calls", &ProfileRow::calls)
      .def_ro("seconds", &ProfileRow::seconds)
      .def_ro("shortest_seconds", &ProfileRow::shortest_seconds)
      .def_ro("longest_seconds", &ProfileRow::longest_seconds)
      .def_ro("bytes_per_second", &ProfileRow::bytes_per_second)
      .def_ro("operations_per_second", &ProfileRow::operations_per_second)
      .def_ro("roofline_share", &ProfileRow::roofline_share);
  module.def("profile_of", profile_of, "device"_a, Unlocked(),
             "Waits, and gives the table of a device that has a `profile_file`, longest first.");
  module.def("write_profile", write_profile, "device"_a, Unlocked(),
             "Waits, and writes the trace so far.");
  struct OpenScope {
    std::optional<ProfileScope> scope;
  };
  nb::class_<OpenScope>(module, "ProfileScope")
      .def(nb::init<>())
      .def("open",
           [](OpenScope& self, const Stream& stream, const std::string& name, double bytes,
              double operations, Element element) {
             self.scope.emplace(stream, name, Work{bytes, operations, element});
           })
      .def("close", [](OpenScope& self) { self.scope.reset(); });
}

void bind_cache(nb::module_& module) {
  nb::class_<CacheContents>(module, "CacheContents")
      .def_ro("kernels", &CacheContents::kernels)
      .def_ro("tunings", &CacheContents::tunings)
      .def_ro("stale", &CacheContents::stale)
      .def_ro("damaged", &CacheContents::damaged);
  nb::class_<CacheInfo>(module, "CacheInfo")
      .def_ro("file", &CacheInfo::file)
      .def_ro("format", &CacheInfo::format)
      .def_ro("bytes", &CacheInfo::bytes)
      .def_ro("limit_bytes", &CacheInfo::limit_bytes)
      .def_ro("contents", &CacheInfo::contents);
  module.def("cache_info", cache_info, Unlocked());
  module.def("clear_cache", clear_cache, Unlocked());
  module.def("export_cache", export_cache, Unlocked());
  module.def("import_cache", import_cache, Unlocked());
  module.def(
      "warm_up", [](const nb::callable& queue_work) { warm_up([&] { call_back(queue_work); }); },
      "queue_work"_a, Unlocked(),
      "Calls `queue_work`, and compiles and tunes what it launches without running it.");
}

}  // namespace

void bind_services(nb::module_& module) {
  nb::class_<Graph>(module, "Graph")
      .def_static(
          "capture",
          [](const Stream& stream, const nb::callable& queue_work) {
            return Graph::capture(stream, [&] { call_back(queue_work); });
          },
          Unlocked())
      .def(
          "replay",
          [](const Graph& self, const Stream& stream) {
            const StopOnCtrlC stoppable(stream);
            self.replay(stream);
          },
          Unlocked());
  bind_tuner(module);
  bind_profiler(module);
  bind_cache(module);
}

}  // namespace cubist::python
