// What the host has little of: stack, and room for compiled kernels.

#include <pthread.h>

#include <functional>
#include <vector>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

void on_small_stack(std::function<void()> body) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::size_t{64} * 1024);
  pthread_t thread{};
  const auto run = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &body), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

DEVICE_TEST(SmallStack, OpensCompilesAndLaunches) {
  on_small_stack([&] {
    const Device fresh = Device::open(device.properties().name, {.memory_cap_bytes = 123 << 20});
    // Each value is needed twice, far apart, so that the kernel has to spill them.
    constexpr int values = 600;
    expect_outputs(fresh, {.in = Ints(values + 64, 1), .grid = {.units = 64}}, Ints(64, 2 * values),
                   [&](Input in, Output out) {
                     std::vector<I32> loaded;
                     for (int k = 0; k < values; ++k) loaded.push_back(in[unit_pos() + k]);
                     I32 sum = 0;
                     for (const I32& value : loaded) sum += value;
                     const I32 one = sum / values;
                     for (const I32& value : loaded) sum += value & one;
                     out[unit_pos()] = sum;
                   });
    expect_refused(fresh, ErrorKind::invalid_kernel, {"does not fit"}, [](Input in, Output out) {
      blame_next_line();
      out[0] = cast<I32>(cast<U8>(in[0]) + 256);
    });
  });
}

void add_constant(Slice<I32> sum, Comptime<int> amount) { sum[0] += amount; }

DEVICE_TEST(KernelsInMemory, AreBoundedButThoseOfAGraphStay) {
  if (is_software_driver(device)) GTEST_SKIP() << "thousands of kernels take too long to compile";
  const Buffer<int> sum = device.zeros<int>(1);
  const Stream stream = Stream::create(device);
  const auto add = [&](int amount) { launch<add_constant>(stream, {}, sum, amount); };
  const auto made = [&] {
    return device.statistics().kernels_compiled + device.statistics().kernels_loaded;
  };
  const Graph graph = Graph::capture(stream, [&] { add(-1); });
  constexpr int kernels = 2200;
  for (int amount = 1; amount <= kernels; ++amount) {
    add(amount);
    if (amount % 100 == 0) add(0);
  }
  graph.replay(stream);
  const auto before = made();
  for (const int kept : {0, -1, kernels}) add(kept);
  EXPECT_EQ(made(), before);
  add(1);
  EXPECT_EQ(made(), before + 1);
  EXPECT_EQ(sum.read(), Ints{(kernels * (kernels + 1) / 2) + kernels - 1});
}

}  // namespace
}  // namespace cubist::test
