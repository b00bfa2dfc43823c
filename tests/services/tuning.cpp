#include <pty.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include <cubist/runtime/cache.hpp>
#include <cubist/runtime/graph.hpp>
#include <cubist/runtime/interop.hpp>
#include <cubist/runtime/tuner.hpp>

#include "services/workspace.hpp"
#include "support/errors.hpp"

namespace cubist::test {
namespace {

using namespace std::chrono_literals;
using testing::AllOf;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using Outcome = TuningReport::Outcome;
using Source = TuningReport::Source;
using Way = std::function<void()>;

Device tuning(const Device& device) {
  return Device::open(device.properties().name, {.log = LogLevel::off, .tune = true});
}

const TuningReport& run(const Tuner<Way>& tuner, const Stream& stream, const Tuning<Way>& ways,
                        const std::vector<TuningKey::Part>& key = {}) {
  return tuner.run(stream, key, [&] { return ways; }, [](const Way& way) { way(); });
}

std::vector<Outcome> outcomes_of(const TuningReport& report) {
  std::vector<Outcome> outcomes;
  for (const TuningReport::Result& result : report.results) outcomes.push_back(result.outcome);
  return outcomes;
}

/// Whether each candidate agrees with the first.
std::vector<bool> accepted(const Device& device, const Tuning<Way>& ways) {
  const Tuner<Way> tuner("accepted");
  std::vector<bool> verdicts;
  for (const Outcome outcome : outcomes_of(run(tuner, device, ways))) {
    verdicts.push_back(outcome == Outcome::won || outcome == Outcome::slower);
  }
  return verdicts;
}

void add(Slice<F32> io, F32 amount) { io[absolute_pos()] += amount; }

/// Adds in place, and takes `delay` longer than it need.
Way adding(const Buffer<float>& io, float amount, std::chrono::milliseconds delay = {}) {
  return [=] {
    launch<add>(AnyBuffer(io).device(), Grid{.units = io.size()}, io, amount);
    if (delay == 0ms) return;
    static_cast<void>(io.read());
    std::this_thread::sleep_for(delay);
  };
}

DEVICE_TEST(Tuning, ACorrectCandidateWinsAndTheWrongAndTheThrowingAreReported) {
  const Device tuned = Device::open(device.properties().name, {.tune = true});
  const Buffer<float> io = tuned.upload({1.F, 2.F});
  const Tuner<Way> tuner("add");
  const Tuning<Way> ways{{{"slow", adding(io, 1, 300ms)},
                          {"fastest", adding(io, 2)},
                          {"throws",
                           [&] {
                             adding(io, 5)();
                             throw std::runtime_error("no way");
                           }},
                          {"huge", [&] { launch<add>(tuned, Grid{.units = 1 << 20}, io, 1); }},
                          {"good", adding(io, 1, 2ms)}},
                         {io}};
  TuningReport report;
  EXPECT_THAT(errors_of([&] { report = run(tuner, tuned, ways, {io.element_type(), 2, "x"}); }),
              AllOf(HasSubstr("add {F32, 2, \"x\"} skips fastest, which is wrong: output 1 differs "
                              "from that of slow by up to 1,"),
                    HasSubstr("skips throws, which failed: no way"), HasSubstr("skips huge")));
  EXPECT_EQ(report.winner, "good");
  EXPECT_THAT(outcomes_of(report), ElementsAre(Outcome::slower, Outcome::wrong, Outcome::failed,
                                               Outcome::failed, Outcome::won));
  EXPECT_LT(report.results[0].samples, 4);
  EXPECT_THAT(io.read(), ElementsAre(2, 3));
}

void add_constant(Slice<F32> io, Comptime<int> variant) {
  if (variant == 2) throw std::runtime_error("this variant has no kernel");
  io[absolute_pos()] += variant == 3 ? 2 : 1;
}

DEVICE_TEST(Tuning, CandidatesThatCompileInParallelFareAsOthersDo) {
  const Device tuned = tuning(device);
  const Buffer<float> io = tuned.upload({1.F, 2.F});
  Tuning<Way> ways{.outputs = {io}, .compile_in_parallel = true};
  for (int variant = 0; variant < 5; ++variant)
    ways.candidates.push_back({std::to_string(variant), [&, variant] {
                                 launch<add_constant>(tuned, Grid{.units = 2}, io, variant);
                               }});
  EXPECT_THAT(accepted(tuned, ways), ElementsAre(true, true, false, false, true));
  EXPECT_THAT(io.read(), ElementsAre(2, 3));
}

void shift(Slice<const F32> in, Slice<F32> out, Slice<Atomic<U32>> calls) {
  const F32 x = in[unit_pos()];
  sync_storage();
  out[unit_pos()] = x;
  calls[0].fetch_add(1);
}

DEVICE_TEST(Tuning, EveryWriteOfATrialGoesToScratch) {
  const Device tuned = tuning(device);
  const Stream stream = tuned;
  const Buffer<float> row = tuned.upload({1.F, 2.F, 3.F, 4.F});
  const Buffer<float> in = row.subbuffer(0, 3);
  const Buffer<float> out = row.subbuffer(1, 3);
  const Buffer<unsigned> unlisted = tuned.zeros<unsigned>(1);
  const Way by_kernel = [&] { launch<shift>(stream, Grid{.units = 3}, in, out, unlisted); };
  const Way by_copies = [&] {
    const Buffer<float> kept = stream.empty<float>(3);
    stream.copy(in, kept);
    stream.clear(out);
    stream.copy(kept, out);
    unlisted.write({unlisted.read()[0] + 3});
  };
  EXPECT_THAT(accepted(tuned, {{{"kernel", by_kernel}, {"copies", by_copies}}, {out}}), Each(true));
  EXPECT_THAT(row.read(), ElementsAre(1, 1, 2, 3));
  EXPECT_THAT(unlisted.read(), ElementsAre(3));
}

template <class T>
Candidate<Way> writing(const Buffer<T>& out, const std::vector<T>& values) {
  static int count = 0;
  return {std::to_string(++count), [=] { out.write(values); }};
}

DEVICE_TEST(Tuning, OutputsAreComparedByTheirTypeAndLayout) {
  const Device tuned = tuning(device);
  const float nan = std::numeric_limits<float>::quiet_NaN();
  const float inf = std::numeric_limits<float>::infinity();
  const Buffer<float> x = tuned.empty<float>(4);
  EXPECT_THAT(accepted(tuned, {{writing(x, {100, 0, nan, inf}), writing(x, {100, 0.9, nan, inf}),
                                writing(x, {100, 1.1, nan, inf}), writing(x, {100, nan, nan, inf}),
                                writing(x, {100, 0, 0, inf}), writing(x, {100, 0, nan, -inf})},
                               {x},
                               0.01}),
              ElementsAre(true, true, false, false, false, false));

  const Buffer<half> wide = tuned.empty<half>(6);
  const AnyTensor corners(wide, {2, 2}, {1, 4});
  EXPECT_THAT(accepted(tuned, {{writing<half>(wide, {1, 1, 6e4, 0, 1, 1}),
                                writing<half>(wide, {1, 1.001, 0, 9, 1, 1}),
                                writing<half>(wide, {1, 1, 6e4, 0, 1, 1.1})},
                               {corners}}),
              ElementsAre(true, true, false));

  const Buffer<int> many = tuned.zeros<int>(9001);
  const Buffer<bool> flag = tuned.zeros<bool>(1);
  const Buffer<int> last = many.subbuffer(9000, 1);
  EXPECT_THAT(accepted(tuned, {{writing(last, {1 << 30}),
                                writing(last, {1 << 30}),
                                writing(last, {(1 << 30) + 1}),
                                {"flag",
                                 [&] {
                                   last.write({1 << 30});
                                   flag.write({true});
                                 }}},
                               {many, flag},
                               0.5}),
              ElementsAre(true, true, false, false));
}

class Tuners : public testing::Test {
 public:
  Device cpu = tuning(Device::open("cpu"));
  Buffer<float> io = cpu.zeros<float>(1);
  Tuning<Way> ways{{{"slow", adding(io, 1, 50ms)}, {"quick", adding(io, 1)}}, {io}};
  Tuner<Way> tuner{"add"};
};

TEST_F(Tuners, ACandidateThatWritesNothingFailsEvenIfTheResultIsThere) {
  io.write({5.F});
  EXPECT_THAT(accepted(cpu, {{writing(io, {5}), {"idle", [] {}}}, {io}}), ElementsAre(true, false));
}

TEST_F(Tuners, DoublesKeepTheirPrecision) {
  const Buffer<double> x = cpu.zeros<double>(1);
  EXPECT_THAT(
      accepted(
          cpu,
          {{writing(x, {1e300}), writing(x, {1e300 + 1e288}), writing(x, {1e300 + 1e291})}, {x}}),
      ElementsAre(true, true, false));
}

TEST_F(Tuners, AKeyIsDescribedOnce) {
  const Tuner<int> tuner_of_ints("counted");
  int described = 0;
  const auto call = [&](const std::vector<TuningKey::Part>& key) {
    const auto describe = [&] { return ++described, Tuning<int>{{{"only", 0}}, {io}}; };
    tuner_of_ints.run(cpu, key, describe, [](int) {});
    return described;
  };
  EXPECT_EQ(call({bucket(1000), "ab", "c"}), 1);
  EXPECT_EQ(call({bucket(513), std::string("ab"), "c"}), 1);
  EXPECT_EQ(call({bucket(1025), "ab", "c"}), 2);
  EXPECT_EQ(call({bucket(1024), "a", "bc"}), 3);
  EXPECT_EQ(call({type_of<float>}), 4);
  EXPECT_EQ(call({type_of<half>}), 5);
  static_assert(bucket(0) == 0 && bucket(3) == 4 && bucket(UINT64_MAX) == UINT64_MAX);
}

TEST_F(Tuners, ThreadsShareOneTuning) {
  std::vector<const TuningReport*> reports(4);
  std::vector<std::jthread> threads;
  ways.candidates[0].choice = [] { std::this_thread::sleep_for(50ms); };
  ways.candidates[1].choice = [] {};
  for (auto& report : reports) threads.emplace_back([&] { report = &run(tuner, cpu, ways); });
  threads.clear();
  EXPECT_THAT(reports, Each(reports[0]));
  EXPECT_EQ(reports[0]->winner, "quick");
}

TEST_F(Tuners, ACandidateMayTuneInTurn) {
  const Buffer<float> unlisted = cpu.zeros<float>(1);
  const Tuner<Way> inner("inner");
  const Way nested = [&] {
    run(inner, cpu, {{{"a", adding(unlisted, 1)}, {"b", adding(unlisted, 1)}}, {unlisted}});
    run(tuner, cpu, ways);
  };
  EXPECT_THAT(accepted(cpu, {{{"a", nested}, {"b", nested}}, {io}}), Each(true));
  EXPECT_THAT(io.read(), ElementsAre(1));
  EXPECT_THAT(unlisted.read(), ElementsAre(1));
}

TEST_F(Tuners, TheBudgetLeavesTheLastUntried) {
  ways.budget_seconds = 0.01;
  EXPECT_THAT(outcomes_of(run(tuner, cpu, ways)), ElementsAre(Outcome::won, Outcome::untried));
}

TEST_F(Tuners, NothingIsMeasuredWhenOffOrEmulated) {
  for (const Device& device : {Device::open("cpu", {.tune = false}), Device::open("check")}) {
    const Buffer<float> x = device.zeros<float>(1);
    const Tuning<Way> two{{{"first", adding(x, 1)}, {"second", [] { FAIL(); }}}, {x}};
    EXPECT_EQ(run(tuner, device, two).source, Source::untuned);
    EXPECT_THAT(x.read(), ElementsAre(1));
  }
}

TEST_F(Tuners, AWarmUpCompilesEveryCandidateAndDecidesNothing) {
  ways.candidates[1].choice = [&] { launch<add>.named("unseen")(cpu, Grid{}, io, 1); };
  warm_up([&] { EXPECT_EQ(run(tuner, cpu, ways).source, Source::untuned); });
  const std::size_t compiled = cpu.statistics().kernels_compiled;
  for (const auto& candidate : ways.candidates) candidate.choice();
  EXPECT_EQ(cpu.statistics().kernels_compiled, compiled);
  EXPECT_THAT(io.read(), ElementsAre(2));
  EXPECT_EQ(run(tuner, cpu, ways).winner, "quick");
}

DEVICE_TEST(Tuning, ACaptureTakesTheFirstCandidateAndLeavesTuningForLater) {
  const Device tuned = Device::open(device.properties().name, {.tune = true});
  const Buffer<float> io = tuned.zeros<float>(1);
  const Tuner<Way> tuner("add");
  const Tuning<Way> ways{{{"first", adding(io, 1)}, {"second", adding(io, 1)}}, {io}};
  const auto capture = [&](Source expected) {
    Graph::capture(tuned, [&] {
      EXPECT_EQ(run(tuner, tuned, ways).source, expected);
    }).replay(tuned);
  };
  EXPECT_THAT(errors_of([&] { capture(Source::untuned); }), HasSubstr("during a capture"));
  EXPECT_EQ(run(tuner, tuned, ways).source, Source::measured);
  capture(Source::measured);
  EXPECT_THAT(io.read(), ElementsAre(3));
}

TEST_F(Tuners, ACandidateCannotReachTheRealBuffersThroughAGraphOrAPointer) {
  const Graph graph = Graph::capture(cpu, adding(io, 1));
  ways.candidates.push_back({"graph", [&] { graph.replay(cpu); }});
  ways.candidates.push_back({"pointer", [&] { *pointer_of(cpu, io) += 1; }});
  EXPECT_THAT(accepted(cpu, ways), ElementsAre(true, true, false, true));
  EXPECT_THAT(io.read(), ElementsAre(1));
}

TEST_F(Tuners, WithoutRoomForScratchTheFirstCandidateRuns) {
  const Device small = Device::open("cpu", {.memory_cap_bytes = 64U << 20U});
  const Buffer<float> big = small.zeros<float>(10U << 20U);
  const Buffer<float> head = big.subbuffer(0, 1);
  const Tuning<Way> two{{{"a", adding(head, 1)}, {"b", adding(head, 1)}}, {big}};
  EXPECT_THAT(errors_of([&] { run(tuner, small, two); }), HasSubstr("runs untuned"));
  EXPECT_THAT(head.read(), ElementsAre(1));
}

TEST_F(Tuners, ACandidateWhoseCopyDoesNotFitLeavesTheOutputsProtected) {
  const Device small = Device::open("cpu", {.log = LogLevel::off, .memory_cap_bytes = 64U << 20U});
  const Buffer<float> big = small.zeros<float>(10U << 20U);
  const Buffer<float> head = big.subbuffer(0, 1);
  head.write({7});
  Tuning<Way> three{{{"writes", [&] { head.write({7}); }},
                     {"too wide", [&] { Stream(small).clear(big); }},
                     {"idle", [] {}}},
                    {head}};
  // Another thread sees the real buffer.
  const auto watched = [&](const Way& way) {
    std::thread([&] { EXPECT_THAT(head.read(), ElementsAre(7)); }).join();
    way();
  };
  const TuningReport& report = tuner.run(small, {}, [&] { return three; }, watched);
  EXPECT_THAT(outcomes_of(report), ElementsAre(Outcome::won, Outcome::failed, Outcome::wrong));
}

TEST_F(Tuners, MistakesAreErrorsAndChangeNothing) {
  const auto refuses = [&](const Tuning<Way>& bad, const std::string& phrase) {
    expect_error(ErrorKind::invalid_argument, {"add {}", phrase}, [&] { run(tuner, cpu, bad); });
  };
  refuses({{}, {io}}, "one candidate");
  refuses({ways.candidates, {}}, "one output");
  refuses({{ways.candidates[0], ways.candidates[0]}, {io}}, "two candidates named 'slow'");
  refuses({ways.candidates, {io}, -1}, "tolerance");
  refuses({ways.candidates, {Device::open("check").zeros<float>(1)}}, "output on check");
  const Way half_done = [&] {
    adding(io, 1)();
    throw std::logic_error("the reference failed");
  };
  EXPECT_THROW(run(tuner, cpu, {{{"a", half_done}, ways.candidates[1]}, {io}}), std::logic_error);
  EXPECT_THAT(io.read(), ElementsAre(0));
  EXPECT_EQ(run(tuner, cpu, ways).winner, "quick");
}

TEST_F(Tuners, WinnersPersistUntilTheCandidatesChange) {
  const Workspace space;
  const Device cached = Device::open("cpu", space.options());
  const Buffer<float> x = cached.zeros<float>(1);
  Tuning<Way> two{{{"slow", adding(x, 1, 50ms)}, {"quick", adding(x, 1)}}, {x}};
  const auto source_in_a_new_tuner = [&] {
    const Tuner<Way> fresh("add");
    const TuningReport& report = run(fresh, cached, two);
    EXPECT_EQ(report.winner, "quick");
    return report.source;
  };
  EXPECT_EQ(source_in_a_new_tuner(), Source::measured);
  EXPECT_EQ(source_in_a_new_tuner(), Source::stored);
  two.candidates.push_back({"new", adding(x, 1, 50ms)});
  EXPECT_EQ(source_in_a_new_tuner(), Source::measured);

  const auto first_word_of = [&](const std::string& probe) {
    const std::string output = space.run(probe + " cpu 0 1 tune").output;
    return output.substr(0, output.find(','));
  };
  EXPECT_EQ(first_word_of("cache-probe"), "measured");
  EXPECT_EQ(first_word_of("cache-probe"), "stored");
  EXPECT_EQ(first_word_of("cache-probe-edited"), "measured");
}

TEST_F(Tuners, AWinnerOverACandidateThatLackedMemoryIsNotStored) {
  const Workspace space;
  DeviceOptions options = space.options();
  options.log = LogLevel::off;
  const Device cached = Device::open("cpu", options);
  const Buffer<float> x = cached.zeros<float>(1);
  std::size_t scratch = std::size_t{1} << 60;
  const Way hungry = [&] {
    const Buffer<float> held = cached.empty<float>(scratch);
    adding(x, 1)();
  };
  const Tuning<Way> two{{{"slow", adding(x, 1, 50ms)}, {"hungry", hungry}}, {x}};
  EXPECT_EQ(run(Tuner<Way>("add"), cached, two).winner, "slow");
  scratch = 1;
  EXPECT_EQ(run(Tuner<Way>("add"), cached, two).winner, "hungry");
}

TEST_F(Tuners, ALongTuningSpeaksOnlyToATerminal) {
  const Device loud = Device::open("cpu");
  const Buffer<float> x = loud.zeros<float>(1);
  const Tuning<Way> two{{{"slow", adding(x, 1, 550ms)}, {"quick", adding(x, 1)}}, {x}};
  int screen = 0;
  int terminal = 0;
  ASSERT_EQ(openpty(&screen, &terminal, nullptr, nullptr, nullptr), 0);
  EXPECT_EQ(errors_of([&] {
              run(tuner, loud, two, {1});
              dup2(terminal, STDERR_FILENO);
              run(tuner, loud, two, {2});
            }),
            "");
  close(terminal);
  std::string text;
  for (char c = 0; read(screen, &c, 1) == 1;) text += c;
  close(screen);
  EXPECT_THAT(text, AllOf(HasSubstr("tuning add {2}: checking quick, 2 of 2"),
                          HasSubstr("tuned add {2} in ")));
}

void count_up(Slice<U32> io) { io[0] += 1; }

DEVICE_TEST(Tuner, ACandidateThatWorksOnAnotherThreadIsAnError) {
  const Device tuned = tuning(device);
  const Buffer<unsigned> io = tuned.zeros<unsigned>(1);
  const Tuner<bool> tuner("threads");
  const auto describe = [&] { return Tuning<bool>{{{"here", false}, {"there", true}}, {io}}; };
  const auto work = [&] { launch<count_up>(tuned, Grid{}, io); };
  expect_error(ErrorKind::invalid_argument, {"there", "calling thread"}, [&] {
    tuner.run(tuned, {}, describe,
              [&](bool elsewhere) { elsewhere ? std::thread(work).join() : work(); });
  });
  EXPECT_THAT(io.read(), ElementsAre(1));
}

}  // namespace
}  // namespace cubist::test
