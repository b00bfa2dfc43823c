// What the host has little of: stack, and room for compiled kernels.

#include <pthread.h>
#include <sys/mman.h>

#include <cstdlib>
#include <filesystem>
#include <functional>
#include <vector>

#include <cubist/kernels/matmul.hpp>
#include <cubist/runtime/cache.hpp>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

void on_small_stack(std::function<void()> body, std::size_t kilobytes = 64) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  // glibc may give a larger stack that it has kept, and a large frame would jump its guard.
  constexpr std::size_t guard = 1 << 20;
  const std::size_t bytes = kilobytes * 1024;
  void* mapped = mmap(nullptr, guard + bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  ASSERT_NE(mapped, MAP_FAILED);
  char* stack = static_cast<char*>(mapped) + guard;
  ASSERT_EQ(mprotect(stack, bytes, PROT_READ | PROT_WRITE), 0);
  ASSERT_EQ(pthread_attr_setstack(&attributes, stack, bytes), 0);
  pthread_t thread{};
  const auto run = [](void* function) -> void* {
    (*static_cast<std::function<void()>*>(function))();
    return nullptr;
  };
  ASSERT_EQ(pthread_create(&thread, &attributes, run, &body), 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
  munmap(mapped, guard + bytes);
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

void count_up(Slice<I32> out) {
  out[0] += 1;
  device_assert(out[0] < 3, "it is {}", out[0]);
}

DEVICE_TEST(SmallStack, TheLeastOneServesStreamsGraphsAndErrors) {
  on_small_stack(
      [&] {
        const Device fresh = Device::open(device.properties().name, {.memory_cap_bytes = 99 << 20});
        const Stream stream = Stream::create(fresh);
        const Buffer<int> out = stream.upload({0});
        const Graph graph = Graph::capture(stream, [&] { launch<count_up>(stream, {}, out); });
        graph.replay(stream);
        launch<count_up>(stream, {}, out);
        stream.record().sync();
        EXPECT_EQ(out.read(), Ints{2});
        const Reading reading(stream, out);
        EXPECT_EQ(reading.wait().front(), 2);
        graph.replay(stream);
        EXPECT_THROW(fresh.sync(), Error);
        fresh.trim();
      },
      16);
}

TEST(SmallStack, TunesProfilesAndKeepsTheCache) {
  std::string folder = testing::TempDir() + "cubist-XXXXXX";
  ASSERT_NE(mkdtemp(folder.data()), nullptr);
  const DeviceOptions options{.cache_folder = folder, .tune = true};
  on_small_stack(
      [&] {
        for (const char* name : {"cpu", "check"}) {
          const Device device = Device::open(name, options);
          const Buffer<float> ones = device.upload(std::vector<float>(64, 1));
          const Buffer<float> out = device.empty<float>(64);
          kernels::matmul(device, {ones, {8, 8}}, {ones, {8, 8}}, {out, {8, 8}});
          EXPECT_EQ(out.read(), std::vector<float>(64, 8));
        }
        const std::size_t kernels = cache_info(options).contents.kernels;
        EXPECT_GT(kernels, 0);
        EXPECT_EQ(export_cache(folder + "/bundle", options).kernels, kernels);
        clear_cache(options);
        EXPECT_EQ(import_cache(folder + "/bundle", options).kernels, kernels);
        const Device profiled =
            Device::open("check", {.log = LogLevel::off, .profile_file = "/dev/null"});
        EXPECT_EQ(profiled.zeros<int>(1).read(), Ints{0});
        write_profile(profiled);
      },
      16);
  std::filesystem::remove_all(folder);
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
