// A kernel never runs with the old value of something outside its arguments.

#include <array>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <thread>
#include <vector>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {

// Not in an unnamed namespace, where an optimiser would know that they never change.
// NOLINTBEGIN(misc-use-internal-linkage)
int factor = 2;
bool doubles = true;
struct Settings {
  int step = 0;
  std::array<int, 100> table{};
} settings;
std::vector<int> weights(1000, 2);
std::unique_ptr<Settings> on_heap = std::make_unique<Settings>();
thread_local int own_factor = 2;
double time_now = 0;
int* scratch = nullptr;
// NOLINTEND(misc-use-internal-linkage)

namespace {

/// Well past the launches that are all audited.
constexpr int many = 200;

/// Expects the very first launch after `change` to be refused, and the old value to serve again.
template <auto Kernel, class Value>
void expect_watched(Value& variable, Value changed, const auto&... arguments) {
  const Device device = Device::open("cpu");
  const Buffer<int> out = device.zeros<int>(1);
  const auto run = [&] { launch<Kernel>(device, {}, out, arguments...); };
  for (int k = 0; k < many; ++k) run();
  const Ints before = out.read();
  std::swap(variable, changed);
  for (int k = 0; k < 2; ++k) {
    expect_error(ErrorKind::invalid_kernel, {"globals.cpp:", "as a parameter"}, run);
  }
  std::swap(variable, changed);
  run();
  EXPECT_EQ(out.read(), before);
}

void store_host_product(Slice<I32> out) { out[0] = (3 * factor) + 1; }
void store_if_set(Slice<I32> out) {
  if (doubles) out[0] = 2;
}
[[gnu::noinline]] int look_up(const Settings& from, int k) { return from.table[k]; }
void store_from_table(Slice<I32> out) { out[0] = look_up(settings, 90); }
void store_weight(Slice<I32> out) { out[0] = weights[900]; }
void store_from_heap(Slice<I32> out) { out[0] = on_heap->table[9]; }
void store_result(Slice<I32> out, Function<I32(I32)> function) { out[0] = function(1); }
I32 times_factor(I32 x) { return x * factor; }

struct Scaler {
  virtual ~Scaler() = default;
  [[nodiscard]] virtual int scale() const { return factor; }
};
[[gnu::noinline]] int ask(const Scaler& scaler) { return scaler.scale(); }
void store_virtual(Slice<I32> out) { out[0] = ask(Scaler()); }

const Scaler* current_scaler = nullptr;
void store_current(Slice<I32> out) { out[0] = current_scaler->scale(); }

struct Named {
  const char* name;
  I32 (*function)(I32);
};
I32 same(I32 x) { return x; }
constexpr std::array<Named, 3> table{{{"a", same}, {"b", same}, {"c", times_factor}}};
void store_named(Slice<I32> out, Comptime<int> which) { out[0] = table[*which].function(1); }

TEST(Globals, AreComparedAtEachLaunch) {
  const Scaler scaler;
  current_scaler = &scaler;
  expect_watched<store_current>(factor, 3);
  expect_watched<store_named>(factor, 3, 2);
  expect_watched<store_host_product>(factor, 3);
  expect_watched<store_if_set>(doubles, false);
  expect_watched<store_from_table>(settings.table[90], 1);
  expect_watched<store_weight>(weights[900], 1);
  expect_watched<store_from_heap>(on_heap->table[9], 1);
  expect_watched<store_virtual>(factor, 3);
  expect_watched<store_result>(factor, 3, times_factor);
  expect_watched<store_result>(factor, 3, [](I32 x) { return x + factor; });
}

void store_if_late(Slice<I32> out) { out[0] = factor > 150 ? 1 : 0; }

TEST(Globals, MayChangeUntilItMatters) {
  const Device device = Device::open("cpu");
  const Buffer<int> out = device.zeros<int>(1);
  for (factor = 0; factor <= 150; ++factor) launch<store_if_late>(device, {}, out);
  expect_error(ErrorKind::invalid_kernel, {"records differently"},
               [&] { launch<store_if_late>(device, {}, out); });
  factor = 2;
}

void store_if_early(Slice<I32> out) { out[0] = time_now < 100 ? 1 : 0; }

TEST(Globals, AreWatchedInTheirUpperHalfToo) {
  const Device device = Device::open("cpu");
  const Buffer<int> out = device.zeros<int>(1);
  for (int step = 0; step < 400; ++step, time_now += 0.25) launch<store_if_early>(device, {}, out);
  expect_error(ErrorKind::invalid_kernel, {"records differently"},
               [&] { launch<store_if_early>(device, {}, out); });
}

void store_scratch(Slice<I32> out, Comptime<bool> reads) { out[0] = *reads ? *scratch : 1; }

TEST(Globals, MayDangleIfTheKernelDoesNotFollowThem) {
  const Device device = Device::open("cpu");
  const Buffer<int> out = device.zeros<int>(1);
  scratch = new int[std::size_t{1} << 24U];  // large enough to be unmapped when it is freed
  for (int k = 0; k < many; ++k) launch<store_scratch>(device, {}, out, false);
  delete[] scratch;
  for (int k = 0; k < many; ++k) launch<store_scratch>(device, {}, out, false);
  EXPECT_EQ(out.read(), Ints{1});
}

int recordings = 0;

void count_recordings(Slice<I32> out) {
  ++recordings;
  out[0] = look_up(settings, 1);
}

TEST(Globals, BesideTheKernelsOwnCostNoRecordings) {
  const Device device = Device::open("cpu");
  const Buffer<int> out = device.zeros<int>(1);
  launch<count_recordings>(device, {}, out);
  recordings = 0;
  constexpr int launches = 2000;
  for (int k = 0; k < launches; ++k) {
    ++settings.table[50];
    launch<count_recordings>(device, {}, out);
  }
  EXPECT_LT(recordings, launches / 2);
}

void store_thread_local(Slice<I32> out) { out[0] = own_factor; }

TEST(Globals, ThatCannotBeWatchedAreAudited) {
  const Device device = Device::open("cpu");
  const Buffer<int> out = device.zeros<int>(1);
  const auto run = [&] { launch<store_thread_local>(device, {}, out); };
  for (int k = 0; k < 5; ++k) run();
  own_factor = 3;
  expect_error(ErrorKind::invalid_kernel, {"records differently"}, run);
  own_factor = 2;
  for (int k = 0; k < many; ++k) run();
  own_factor = 3;
  expect_error(ErrorKind::invalid_kernel, {"records differently"}, [&] {
    for (int k = 0; k < 10'000; ++k) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      run();
    }
  });
  own_factor = 2;
}

void store_coin(Slice<I32> out) { out[0] = std::rand() % 2; }
void store_count(Slice<I32> out) {
  static int launches = 0;
  out[0] = ++launches;
}

TEST(Globals, ThatTheKernelItselfAdvances) {
  const Device device = Device::open("cpu");
  const Phrases phrases{"globals.cpp:", "each time the kernel function runs", "as a parameter"};
  expect_error(ErrorKind::invalid_kernel, phrases,
               [&] { launch<store_coin>(device, {}, device.zeros<int>(1)); });
  expect_error(ErrorKind::invalid_kernel, phrases,
               [&] { launch<store_count>(device, {}, device.zeros<int>(1)); });
}

}  // namespace
}  // namespace cubist::test
