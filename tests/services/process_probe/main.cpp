// usage: process-probe DEVICE SCENE
// A process for the tests of exit, fork and locales. A step that is refused prints "refused: WHY".

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <cstdio>
#include <functional>
#include <iostream>
#include <latch>
#include <locale>
#include <map>
#include <thread>

#include <cubist/cubist.hpp>
#include <cubist/kernels.hpp>

namespace {

using namespace cubist;
using Step = std::function<void()>;

void attempt(const Step& step) {
  try {
    step();
  } catch (const Error& error) {
    std::printf("refused: %s\n", error.what());
  }
  std::fflush(stdout);
}

struct Last {
  std::vector<Step> steps;
  ~Last() {
    for (const Step& step : steps) attempt(step);
  }
};
std::string name;
/// It is made before any device, and so destroyed after the drivers' exit handlers have run.
Last global;

Device device() { return Device::open(name); }

void say(U32 number) { print("said {}\n", number); }
void race(Slice<U32> out) { out[0] = cast<U32>(unit_pos()); }
void overrun(Slice<U32> out) { out[9] = 1; }
void set(Slice<F32> out, Comptime<int> value) { out[absolute_pos()] = sin(F32(0)) + *value; }
void spin(Slice<Atomic<U32>> flag) {
  while_ (flag[0].load() == 0) {
  }
}

/// Each value is a kernel of its own. It is large enough for oneTBB's threads.
void fill(int value) {
  const Buffer<float> out = device().zeros<float>(1 << 19);
  launch<set>(device(), cover(name == "check" ? 1 : out.size()), out, value);
  std::printf("filled %g\n", out.read()[0]);
}

void multiply() {
  const Buffer<float> a = device().upload(std::vector<float>(64, 1));
  const Buffer<float> out = device().empty<float>(64);
  kernels::matmul(device(), {a, {8, 8}}, {a, {8, 8}}, {out, {8, 8}});
  std::printf("multiplied %g\n", out.read()[0]);
}

void tune() {
  static const Tuner<int> tuner("a name that is too long for a short string");
  const Buffer<float> out = device().zeros<float>(1);
  tuner.run(
      device(), {}, [&] { return Tuning<int>{{{"seven", 7}}, {out}}; },
      [&](int value) { launch<set>(device(), {}, out, value); });
  std::printf("tuned %g\n", out.read()[0]);
}

void in_child(const Step& step) {
  std::fflush(stdout);
  if (fork() == 0) {
    alarm(20);
    attempt(step);
    std::exit(0);
  }
  int status = 0;
  wait(&status);
  std::printf("child %d\n", status);
}

void leave_a_race() { launch<race>(device(), {.units = 64}, device().zeros<unsigned>(1)); }

/// Handles of every kind, which the last copy of the step drops.
Step with_handles() {
  const Stream stream = Stream::create(device());
  const Buffer<float> out = stream.zeros<float>(1);
  const Graph graph = Graph::capture(stream, [&] { launch<set>(stream, {}, out, 5); });
  graph.replay(stream);
  const auto reading = std::make_shared<Reading<float>>(stream, out);
  return [stream, out, graph, reading, event = stream.record()] {
    event.sync();
    graph.replay(stream);
    std::printf("replayed %g %g\n", out.read()[0], reading->wait()[0]);
  };
}

void fork_during_a_call() {
  static std::latch recording(1);
  static std::latch forked(1);
  std::jthread other([] {
    launch<[] {
      if (static bool is_first = true; std::exchange(is_first, false)) recording.count_down();
      forked.wait();
    }>(device(), {});
  });
  recording.wait();
  in_child([] { fill(1); });
  forked.count_down();
}

void fork_beside_a_busy_thread() {
  fill(1);
  const std::jthread other([](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
      launch<set>(device(), {}, device().zeros<float>(1), 1);
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
  });
  for (int k = 0; k < 30; ++k) in_child([] { fill(1); });
}

void use_the_hosts_locale() {
  std::locale::global(std::locale(""));
  std::printf("the host writes %.1f\n", 0.5);
  launch<[](F32 x) { print("{} {:.2f} {:e}\n", x, x * 1000.5F, x); }>(device(), {}, 1.5F);
  device().sync();
  attempt([] {
    launch<[](Slice<U8> out) { out[0] = 1234567; }>(device(), {}, device().zeros<std::uint8_t>(1));
  });
  for (const char* target : {"sm_90", "wgpu", "vulkan-1.2"}) {
    const auto kernel = compile<[](Slice<F32> x) { x[1234] = exp(x[0]) * 1000.5F; }>(
        target_named(target), {}, placeholder<float>(2000));
    std::puts(kernel.json().c_str());
  }
  const Buffer<float> out = device().zeros<float>(1);
  launch<set>.doing({.bytes = 1234.5})(device(), {}, out, 1);
}

const std::map<std::string, Step>& scenes() {
  static const std::map<std::string, Step> all{
      {"print", [] { launch<say>(Stream::create(device()), {}, 1U); }},
      {"print-and-fail", [] { launch<say>(device(), {}, 1U), std::exit(7); }},
      {"print-and-exit-from-a-thread",
       [] { std::jthread([] { launch<say>(device(), {}, 1U), std::exit(0); }); }},
      {"print-and-exit-in-a-capture",
       [] {
         launch<say>(device(), {}, 1U);
         std::ignore = Graph::capture(device(), [] { std::exit(0); });
       }},
      {"print-in-destructors",
       [] {
         thread_local const Last of_main{{[] { launch<say>(device(), {}, 3U); }}};
         std::jthread([] {
           thread_local const Last of_thread{{[] { launch<say>(device(), {}, 2U); }}};
           launch<say>(device(), {}, 1U);
         }).join();
         static const Last of_function{{[] { launch<say>(device(), {}, 4U); }}};
         global.steps = {[] { launch<say>(device(), {}, 5U); }};
       }},
      {"race", leave_a_race},
      {"race-and-fail", [] { leave_a_race(), std::exit(7); }},
      {"race-and-end-the-thread", [] { leave_a_race(), pthread_exit(nullptr); }},
      {"race-and-fork", [] { leave_a_race(), in_child([] { fill(1); }); }},
      {"race-in-a-destructor", [] { global.steps = {leave_a_race}; }},
      {"race-that-is-seen", [] { leave_a_race(), device().sync(); }},
      {"overrun", [] { launch<overrun>(device(), {}, device().zeros<unsigned>(1)); }},
      {"cout",
       [] {
         std::ios::sync_with_stdio(false);
         leave_a_race();
         std::cout << "buffered";
       }},
      {"exit-from-a-signal",
       [] {
         const Buffer<unsigned> flag = device().upload({1U});
         launch<spin>(device(), {}, flag);
         flag.write({0U});
         std::signal(SIGALRM, [](int /*signal*/) { std::exit(0); });
         alarm(1);
         launch<spin>(device(), {}, flag);
       }},
      {"compiled-in-a-destructor",
       [] {
         multiply();
         tune();
         global.steps = {multiply, tune, with_handles(), [open = device()] { open.sync(); }};
       }},
      {"new-in-a-destructor",
       [] {
         fill(1);
         global.steps = {[] { fill(2); }, multiply};
       }},
      {"warmed-in-a-destructor",
       [] {
         warm_up([] { launch<set>(device(), cover(1), placeholder<float>(1), 2); });
         global.steps = {[] { fill(2); }};
       }},
      {"new-in-a-threads-destructor",
       [] {
         std::jthread([] {
           thread_local const Last of_thread{{[] { fill(2); }, multiply}};
           fill(1);
         });
       }},
      {"open-in-a-destructor", [] { global.steps = {[] { fill(2); }}; }},
      {"fork",
       [] {
         fill(1);
         Step handles = with_handles();
         in_child([&] {
           attempt(std::exchange(handles, {}));
           attempt([] { fill(1); });
           fill(2);
         });
         handles();
       }},
      {"fork-first", [] { in_child([] { fill(1); }); }},
      {"fork-after-listing", [] { devices(), in_child([] { fill(1); }); }},
      {"fork-with-a-print", [] { launch<say>(device(), {}, 1U), in_child([] {}); }},
      {"fork-and-print", [] { fill(1), in_child([] { launch<say>(device(), {}, 1U); }); }},
      {"fork-during-a-call", fork_during_a_call},
      {"fork-beside-a-busy-thread", fork_beside_a_busy_thread},
      {"locale", use_the_hosts_locale}};
  return all;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  name = argv[1];
  attempt(scenes().at(argv[2]));
}
