// Launches and buffers: order, lifetime, threads and failure.

#include <algorithm>
#include <chrono>
#include <latch>
#include <limits>
#include <list>
#include <memory>
#include <stdexcept>
#include <thread>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

void multiply_add(Slice<I32> io, Comptime<int> factor, I32 term) {
  io[absolute_pos()] = (io[absolute_pos()] * factor) + term;
}

DEVICE_TEST(Launches, HappenInOrderWithCopies) {
  const Buffer<int> io = device.zeros<int>(3000);
  launch<multiply_add>(device, cover(3000), io, 2, 1);
  io.subbuffer(1, 2).write({10, 20});
  for (int k = 0; k < 10; ++k) launch<multiply_add>(device, cover(3000), io, 2, 0);
  Ints expected(3000, 1024);
  expected[1] = 10240;
  expected[2] = 20480;
  expect_same(io.read(), expected);
}

void copy(Slice<const I32> from, Slice<I32> to) { to[absolute_pos()] = from[absolute_pos()]; }

DEVICE_TEST(Launches, AreTimed) {
  const Buffer<int> io = device.zeros<int>(4096);
  const auto add_one = [&] { launch<multiply_add>(device, cover(4096), io, 1, 1); };
  add_one();
  const auto start = std::chrono::steady_clock::now();
  const double seconds = device.time(add_one);
  EXPECT_GT(seconds, 0);
  EXPECT_LE(seconds,
            std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  EXPECT_THROW(std::ignore = device.time([] { throw std::runtime_error("no work"); }),
               std::runtime_error);
  expect_same(io.read(), Ints(4096, 2));
}

DEVICE_TEST(Launches, KeepTheirBuffersAlive) {
  constexpr int count = 20000;
  const Buffer<int> out = device.zeros<int>(8 * count);
  for (int k = 0; k < 8; ++k) {
    launch<copy>(device, cover(count), device.upload(Ints(count, k)),
                 out.subbuffer(k * count, count));
  }
  expect_same(out.read(), tabulate(8 * count, [](int k) { return k / count; }));
}

DEVICE_TEST(Launches, UncheckedGivesTheSameResultInRange) {
  const Ints values = tabulate(512, [](int k) { return k * k; });
  const Buffer<int> out = device.zeros<int>(512);
  launch_unchecked<copy>(device, cover(512), device.upload(values), out);
  EXPECT_EQ(out.read(), values);
  // The checked launch must not reuse the unchecked kernel.
  launch<copy>(device, cover(512), device.upload(Ints(512, 9)).subbuffer(0, 4), out);
  expect_same(out.read(), tabulate(512, [](int k) { return k < 4 ? 9 : 0; }));
}

DEVICE_TEST(Launches, FromManyThreadsAtOnce) {
  constexpr int threads = 6;
  constexpr int rounds = 20;
  std::latch start(threads);
  std::vector<Ints> results(threads);
  {
    std::vector<std::jthread> running;
    for (int t = 0; t < threads; ++t) {
      running.emplace_back([&, t] {
        const Buffer<int> io = device.upload(Ints(700, t));
        start.arrive_and_wait();
        // Two threads ask for each new kernel.
        launch<multiply_add>(device, {.cubes = 7, .units = 100}, io, 5 + (t / 2), 0);
        for (int k = 0; k < rounds; ++k)
          launch<multiply_add>(device, {.cubes = 7, .units = 100}, io, 1, t);
        results[t] = io.read();
      });
    }
  }
  for (int t = 0; t < threads; ++t) expect_same(results[t], Ints(700, t * (5 + (t / 2) + rounds)));
}

void reverse_in_shared(Slice<I32> io) {
  const Slice<I32> staged = shared<I32>(100);
  staged[99 - unit_pos()] = io[unit_pos()] + 1;
  sync_cube();
  io[unit_pos()] = staged[unit_pos()];
}

DEVICE_TEST(Launches, FromADestructorAsTheThreadEnds) {
  const Buffer<int> io = device.upload(tabulate(100, [](int k) { return k; }));
  const auto reverse = [&](const void* /*unused*/) {
    launch<reverse_in_shared>(device, {.units = 100}, io);
  };
  std::jthread([&] {
    // Made before this thread's first launch, so destroyed after all that the launch makes.
    thread_local const std::unique_ptr<const void, decltype(reverse)> last(&io, reverse);
    reverse(nullptr);
  }).join();
  expect_same(io.read(), tabulate(100, [](int k) { return k + 2; }));
}

DEVICE_TEST(Launches, AKernelsOwnExceptionReachesTheCaller) {
  const auto throwing = [](Input in, Output out) {
    out[0] = 1;
    if_ (in[0] > 0) return;
    throw std::domain_error("the user's");
  };
  EXPECT_THROW(run(device, {}, 1, throwing), std::domain_error);
  expect_outputs(device, {}, {2}, [](Input /*in*/, Output out) { out[0] = 2; });
}

DEVICE_TEST(Launches, RefuseABufferOfAnotherDevice) {
  const Device other = Device::open(device.properties().name, {.log = LogLevel::off});
  expect_error(ErrorKind::invalid_argument, {"argument 2", "opened with other options"},
               [&] { launch<copy>(device, {}, device.zeros<int>(1), other.zeros<int>(1)); });
}

DEVICE_TEST(Buffers, TakeAnyRangeAndShareTheirMemory) {
  const Buffer<int> buffer = device.upload(std::list{1, 2, 3, 4});
  const AnyBuffer& any = buffer;
  any.subbuffer(1, 3).as<int>().subbuffer(1, 1).write({30});
  EXPECT_EQ(buffer.read(), (Ints{1, 2, 30, 4}));
  EXPECT_EQ(any.element_type(), type_of<I32>);
  EXPECT_EQ(any.size_bytes(), 16);
  EXPECT_EQ(buffer.subbuffer(4, 0).read(), Ints());
  EXPECT_EQ(device.zeros(type_of<Vec<Tf32, 4>>, 2).as<float>().read(), std::vector<float>(8));
}

DEVICE_TEST(Buffers, ZerosAreZeroInReusedMemory) {
  for (const std::size_t count : {1, 1001}) {
    EXPECT_EQ(device.upload(std::vector<char>(count, 'x')).size(), count);
    EXPECT_EQ(device.zeros<char>(count).read(), std::vector<char>(count));
  }
}

DEVICE_TEST(Buffers, OutOfMemoryIsAnErrorAndWorkGoesOn) {
  const std::size_t all = device.properties().memory_bytes;
  expect_error(ErrorKind::out_of_memory, {std::to_string(all + 1), std::to_string(all)},
               [&] { std::ignore = device.empty<char>(all + 1); });
  expect_error(ErrorKind::out_of_memory, {"out of memory"}, [&] {
    std::ignore = device.zeros<double>((std::numeric_limits<std::size_t>::max() / 8) + 2);
  });
  if (device.properties().is_gpu) {
    // The driver refuses this one. A CPU's system would promise the memory.
    expect_error(ErrorKind::out_of_memory, {}, [&] { std::ignore = device.empty<char>(all); });
  }
  expect_outputs(device, {.in = {4}}, {4}, [](Input in, Output out) { out[0] = in[0]; });
}

}  // namespace
}  // namespace cubist::test
