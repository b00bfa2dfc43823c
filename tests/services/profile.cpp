#include <chrono>
#include <nlohmann/json.hpp>
#include <thread>

#include <cubist/compile.hpp>
#include <cubist/kernels/reduce.hpp>
#include <cubist/runtime/cache.hpp>
#include <cubist/runtime/graph.hpp>
#include <cubist/runtime/profile.hpp>
#include <cubist/runtime/tuner.hpp>

#include "services/workspace.hpp"
#include "support/errors.hpp"

namespace cubist::test {
namespace {

using nlohmann::json;
using testing::AllOf;
using testing::HasSubstr;

/// Profiles are written again when the process ends, so their folder must last until after that.
const Workspace lasting;

Device profiled(const std::string& device, const std::string& file) {
  return Device::open(device,
                      {.log = LogLevel::off, .tune = true, .profile_file = lasting.path(file)});
}

ProfileRow row_of(const Device& device, Activity activity, const std::string& name) {
  for (const ProfileRow& row : profile_of(device)) {
    if (row.activity == activity && row.name == name) return row;
  }
  return {};
}

std::vector<json> bars_named(const json& trace, const std::string& name) {
  std::vector<json> bars;
  for (const json& event : trace.at("traceEvents")) {
    if (event.at("ph") == "X" && event.at("name") == name && event.at("cat") != "compiling") {
      bars.push_back(event);
    }
  }
  return bars;
}

constexpr int churn_line = __LINE__ + 3;
void churn(Slice<U32> io, U32 steps) {
  for (const U32 step : range(steps)) {
    io[absolute_pos()] = (io[absolute_pos()] * io[absolute_pos()]) + step;
  }
}

DEVICE_TEST(Profile, TimesKernelsScopesTransfersAndGraphs) {
  const std::string file = device.properties().target.backend + ".json";
  const Device watched = profiled(device.properties().name, file);
  const Buffer<unsigned> io = watched.zeros<unsigned>(4);
  const Grid grid{.units = 4};
  const std::string awkward = "a \"scope\"\n\xFF";
  {
    const ProfileScope scope(watched, awkward);
    for (int k = 0; k < 3; ++k) launch<churn>.doing({.bytes = 32})(watched, grid, io, 1000U);
    static_cast<void>(io.read());
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  const Graph graph =
      Graph::capture(watched, [&] { launch<churn>.named("captured")(watched, grid, io, 1U); });
  graph.replay(watched);

  const ProfileRow kernel = row_of(watched, Activity::kernel, "churn");
  EXPECT_EQ(kernel.calls, 3U);
  EXPECT_GT(kernel.shortest_seconds, 0);
  EXPECT_NEAR(kernel.bytes_per_second * kernel.seconds, 96, 1e-6);
  EXPECT_GT(row_of(watched, Activity::scope, awkward).seconds, kernel.seconds + 0.019);
  EXPECT_EQ(row_of(watched, Activity::transfer, "read").calls, 1U);
  EXPECT_EQ(row_of(watched, Activity::graph, "replay").calls, 1U);
  EXPECT_EQ(row_of(watched, Activity::kernel, "captured").calls, 1U);
  EXPECT_EQ(row_of(watched, Activity::compiling, "churn").calls, 1U);

  write_profile(watched);
  const json trace = json::parse(read_file(lasting.path(file)));
  const std::vector<json> stretches = bars_named(trace, "a \"scope\"\n\uFFFD");
  ASSERT_EQ(stretches.size(), 2U) << "one before the kernel was compiled, and one after";
  const json& scope = stretches[1];
  const std::vector<json> launches = bars_named(trace, "churn");
  ASSERT_EQ(launches.size(), 3U);
  const auto end_of = [](const json& bar) {
    return bar.at("ts").get<double>() + bar.at("dur").get<double>();
  };
  constexpr double rounding = 0.1;
  double earliest = scope.at("ts");
  for (const json& bar : launches) {
    EXPECT_EQ(bar.at("tid"), scope.at("tid"));
    EXPECT_GE(bar.at("ts").get<double>() + rounding, earliest);
    earliest = end_of(bar);
  }
  EXPECT_LT(earliest, end_of(scope));
}

TEST(Profile, NamesALibraryCallWithItsShapesAndLeavesItsCompilingOut) {
  const Device cpu = profiled("cpu", "library.json");
  const AnyTensor input(cpu.zeros<float>(21), {3, 7});
  const AnyTensor output(cpu.zeros<float>(21), {3, 7});
  kernels::scan(cpu, input, output, kernels::Reduction::max);
  const std::vector<ProfileRow> rows = profile_of(cpu);
  const auto call = std::ranges::find(rows, Activity::library, &ProfileRow::activity);
  ASSERT_NE(call, rows.end());
  EXPECT_THAT(call->name, testing::StartsWith("scan F32 {3, 7}"));
  EXPECT_EQ(call->calls, 1U);

  write_profile(cpu);
  const json trace = json::parse(read_file(lasting.path("library.json")));
  EXPECT_GT(bars_named(trace, call->name).size(), 1U) << "compiling interrupts it";
}

TEST(Profile, GivesTheShareOfTheRooflineAndLeavesTrialsOut) {
  warm_up([] { profiled("cpu", "roof.json"); });  // which must not keep its probes from running
  const Device cpu = profiled("cpu", "roof.json");
  const Buffer<unsigned> io = cpu.zeros<unsigned>(1);
  const auto once = [&](const char* name, const Work& work) {
    launch<churn>.named(name).doing(work)(cpu, Grid{}, io, 1U);
    return row_of(cpu, Activity::kernel, name);
  };
  // Roofs between 0.1 GB/s and 10 TB/s, and between 0.1 GOP/s and 100 TOP/s.
  const ProfileRow moving = once("moving", {.bytes = 1e6, .operations = 1});
  EXPECT_NEAR(std::log10(moving.bytes_per_second / moving.roofline_share.value()), 10.5, 2.5);
  const ProfileRow computing = once("computing", {.bytes = 1, .operations = 1e6});
  EXPECT_NEAR(std::log10(computing.operations_per_second / computing.roofline_share.value()), 11,
              3);
  EXPECT_FALSE(once("unknown", {}).roofline_share);

  const Tuner<int> tuner("either");
  tuner.run(
      cpu, {}, [&] { return Tuning<int>{{{"a", 0}, {"b", 0}}, {io}}; },
      [&](int) { launch<churn>.named("tuned")(cpu, Grid{}, io, 1U); });
  EXPECT_EQ(row_of(cpu, Activity::kernel, "tuned").calls, 1U);
  EXPECT_EQ(row_of(cpu, Activity::tuning, "either {}").calls, 1U);

  for (int k = 0; k < 2000; ++k) launch<churn>.named("often")(cpu, Grid{}, io, 1U);
  EXPECT_EQ(row_of(cpu, Activity::kernel, "often").calls, 2000U);
}

DEVICE_TEST(Profile, TheRooflineHasEachKindOfArithmetic) {
  const Roofline roof = measure_roofline(device);
  const Target& target = device.properties().target;
  const auto has_peak = [&](Element element) {
    return std::ranges::count(roof.peaks, element, &Roofline::Peak::element) == 1;
  };
  EXPECT_TRUE(has_peak(Element::f32));
  EXPECT_EQ(has_peak(Element::f64), target.supports.float64);
  EXPECT_EQ(has_peak(Element::f16), target.has(Feature::f16_matrices));
  EXPECT_EQ(has_peak(Element::bf16), target.has(Feature::bf16_matrices));
  // Beyond these, a compiler has removed the work.
  EXPECT_THAT(roof.bytes_per_second, AllOf(testing::Gt(0), testing::Lt(1e14)));
  for (const auto& [element, rate] : roof.peaks) {
    EXPECT_THAT(rate, AllOf(testing::Gt(0), testing::Lt(1e17)));
  }
}

TEST(Profile, TheRooflineIsTheSlowerOfMemoryAndArithmetic) {
  const Roofline roof{100, {{Element::f32, 1000}, {Element::bf16, 8000}}};
  EXPECT_EQ(roof.least_seconds({.bytes = 200, .operations = 1000}), 2);
  EXPECT_EQ(roof.least_seconds({.bytes = 200, .operations = 32000, .element = Element::bf16}), 4);
  EXPECT_EQ(roof.least_seconds({.operations = 32000, .element = Element::i32}), 32);
}

TEST(Profile, TheVariableWritesATraceAndPrintsATableAtExit) {
  const Workspace space;
  const ProcessResult result =
      space.run("CUBIST_PROFILE=trace-%p.json cache-probe cpu 0 2 && mv trace-[0-9]*.json trace");
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.errors, AllOf(HasSubstr("profile of cpu"), HasSubstr("roofline: "),
                                   testing::ContainsRegex("\n +2 [^\n]* kernel +numbered\n")));
  EXPECT_EQ(bars_named(json::parse(read_file(space.path("trace"))), "numbered").size(), 2U);
}

TEST(Profile, MistakesAreErrors) {
  expect_error(ErrorKind::invalid_argument, {"no/such.json", "CUBIST_PROFILE"},
               [] { profiled("cpu", "no/such.json"); });
  const Device plain = Device::open("cpu", {.profile_file = ""});
  const ProfileScope harmless(plain, "scope");
  expect_error(ErrorKind::invalid_argument, {"CUBIST_PROFILE"}, [&] { profile_of(plain); });
}

void oddly_placed(Slice<F32> io) { io[0] = io[{1, {"d\xC3\xA9 \"q\"\n\\.cpp", 7}}]; }

TEST(SourceLines, ReachThePtx) {
  const Target hopper = target_named("sm_90");
  const std::string ptx = compile<churn>(hopper, {}, placeholder<unsigned>(1), 1U).text;
  EXPECT_THAT(ptx, testing::ContainsRegex("\\.file\t1 \"[^\"]*profile.cpp\""));
  EXPECT_THAT(ptx, HasSubstr(".loc\t1 " + std::to_string(churn_line) + " "));
  EXPECT_THAT(ptx, testing::Not(HasSubstr(", debug")));
  EXPECT_THAT(compile<oddly_placed>(hopper, {}, placeholder<float>(2)).text,
              HasSubstr("\"d__ _q___.cpp\""));
}

}  // namespace
}  // namespace cubist::test
