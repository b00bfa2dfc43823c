// Memory, launches, streams, graphs and errors.

#include <cubist/runtime/graph.hpp>

#include "hip/with_stand_in.hpp"
#include "support/temporary_folder.hpp"

namespace cubist::test {
namespace {

using testing::ElementsAre;

TEST(HipWork, TransfersCopiesAndClearsKeepTheirOrder) {
  with_stand_in([](Model& model) {
    model.run = add_on_host;
    const Device device = Device::open("hip");
    const Stream stream(device);
    const Buffer<int> x = device.upload({1, 2, 3});
    const Buffer<int> y = device.zeros<int>(3);
    add(device, x, 10);
    EXPECT_THAT(y.read(), ElementsAre(0, 0, 0));
    stream.copy(x, y);
    stream.clear(x);
    add(device, x, 5);
    EXPECT_THAT(x.read(), ElementsAre(5, 5, 5));

    const Pinned<int> pinned(device, 3);
    stream.read(y, std::span(pinned.data(), 3));
    EXPECT_THAT(std::span(pinned.data(), 3), ElementsAre(11, 12, 13));
  });
}

void reverse(Slice<I32> x) {
  auto tile = shared<I32>(128);
  tile[unit_pos()] = x[unit_pos()];
  sync_cube();
  x[unit_pos()] = tile[127 - unit_pos()];
}

TEST(HipWork, ALaunchHasAFlatWorkgroupAndItsSharedMemory) {
  with_stand_in([](Model& model) {
    std::vector<Launch> seen;
    model.run = [&](const Launch& each) { seen.push_back(each); };
    const Device device = Device::open("hip");
    launch<reverse>(device, {{5, 3, 2}, {32, 4}}, device.empty<int>(128));
    device.sync();
    ASSERT_EQ(seen.size(), 1);
    EXPECT_THAT(seen[0].grid, ElementsAre(5, 3, 2));
    EXPECT_THAT(seen[0].block, ElementsAre(128, 1, 1));
    EXPECT_EQ(seen[0].shared_bytes, 512);
    EXPECT_THAT(seen[0].words, ElementsAre(5, 3, 2, 0, 0, 0, testing::Ne(0), 128));
  });
}

TEST(HipWork, AGridPastTheRuntimesLimitsGoesInParts) {
  with_stand_in([](Model& model) {
    std::vector<std::array<std::uint64_t, 4>> parts;
    model.run = [&](const Launch& each) {
      parts.push_back({each.words[3], each.words[4], each.grid[0], each.grid[1]});
    };
    const Device device = Device::open("hip");
    constexpr std::uint64_t most = (1 << 24) - 1;  // of 256 units, in 32 bits
    launch<add_to_each>(device, {{most + 7, 65'537}, 256}, device.empty<int>(1), 1);
    device.sync();
    using Part = std::array<std::uint64_t, 4>;
    EXPECT_THAT(parts, ElementsAre(Part{0, 0, most, 65'536}, Part{most, 0, 7, 65'536},
                                   Part{0, 65'536, most, 1}, Part{most, 65'536, 7, 1}));
  });
}

TEST(HipWork, StreamsWaitForEachOtherAndEventsAreTimed) {
  with_stand_in([](Model& model) {
    model.run = add_on_host;
    const Device device = Device::open("hip");
    const Stream first = Stream::create(device);
    const Stream second = Stream::create(device);
    const Buffer<int> x = first.zeros<int>(2);
    add(first, x, 7);
    EXPECT_FALSE(first.record().is_done());
    EXPECT_THAT(second.read(x), ElementsAre(7, 7));
    EXPECT_DOUBLE_EQ(second.time([&] { add(second, x, 1), add(second, x, 1); }), 2e-3);
  });
}

TEST(HipWork, EachGpuGetsItsOwnWorkAndTheThreadKeepsItsCurrentOne) {
  with_stand_in([](Model& model) {
    std::vector<int> gpus;
    model.run = [&](const Launch& each) { gpus.push_back(each.gpu), add_on_host(each); };
    const Device first = Device::open("hip:0");
    const Device second = Device::open("hip:1");
    for (const int users : {0, 1}) {
      ASSERT_HIP(hipSetDevice, users);
      const Buffer<int> x = first.upload({1, 2});
      const Buffer<int> y = second.empty<int>(2);
      add(first, x, 10);
      Stream(second).copy(x, y);
      add(second, y, 100);
      EXPECT_THAT(y.read(), ElementsAre(111, 112));
      int current = -1;
      ASSERT_HIP(hipGetDevice, &current);
      EXPECT_EQ(current, users);
    }
    EXPECT_THAT(gpus, ElementsAre(0, 1, 0, 1));
  });
}

TEST(HipWork, AGraphIsTheRuntimesOwnWhereItsLaunchesOutliveIt) {
  for (const int version : {rocm_5_7, rocm_6_1, rocm_6_2, rocm_7_1}) {
    with_stand_in([&](Model& model) {
      model.version = version;
      model.run = add_on_host;
      const Device device = Device::open("hip");
      const Stream stream(device);
      const Buffer<int> x = device.zeros<int>(1);
      const Buffer<int> y = device.zeros<int>(1);
      {
        const Graph graph = Graph::capture(stream, [&] {
          add(stream, x, 3);
          stream.copy(x, y);
          add(stream, y, 100);
        });
        graph.replay(stream);
        graph.replay(Stream::create(device));
      }
      EXPECT_THAT(y.read(), ElementsAre(106));
      EXPECT_EQ(model.graph_launches, version >= rocm_6_2 ? 2 : 0);
    });
  }
}

TEST(HipWork, AKernelFromTheDiskCacheLoadsAndRuns) {
  with_stand_in([](Model& model) {
    model.run = add_on_host;
    const TemporaryFolder cache;
    for (const LogLevel another_device : {LogLevel::off, LogLevel::warning}) {
      const Device device =
          Device::open("hip", {.log = another_device, .cache_folder = cache.path()});
      const Buffer<int> x = device.zeros<int>(1);
      add(device, x, 4);
      add(device, x, 4);
      EXPECT_THAT(x.read(), ElementsAre(8));
      EXPECT_EQ(device.statistics().kernels_loaded, another_device == LogLevel::off ? 0 : 1);
    }
  });
}

TEST(HipErrors, ALackOfMemoryLeavesTheDeviceUsableAndNoErrorBehind) {
  with_stand_in([](Model& model) {
    const Device device = Device::open("hip");
    const auto most = device.empty<std::uint8_t>(model.memory_bytes / 4 * 3);
    expect_error(ErrorKind::out_of_memory, {"hip"},
                 [&] { std::ignore = device.empty<std::uint8_t>(model.memory_bytes / 2); });
    EXPECT_EQ(HIP(hipGetLastError)(), hipSuccess);
    EXPECT_THAT(device.upload({1}).read(), ElementsAre(1));
  });
}

TEST(HipErrors, TrimmingGivesAllMemoryBack) {
  with_stand_in([](Model& model) {
    const Device device = Device::open("hip");
    std::ignore = device.zeros<int>(1 << 20);
    EXPECT_GE(model.bytes_in_use, 4 << 20);
    device.trim();
    EXPECT_EQ(model.bytes_in_use, 0);
  });
}

TEST(HipErrors, OnlyACrashLosesTheDevice) {
  const std::map<hipError_t, ErrorKind> kinds{{hipErrorIllegalAddress, ErrorKind::device_lost},
                                              {hipErrorLaunchFailure, ErrorKind::device_lost},
                                              {hipErrorECCNotCorrectable, ErrorKind::device_lost},
                                              {hipErrorContextIsDestroyed, ErrorKind::driver}};
  for (const auto& each : kinds) {
    with_stand_in([&](Model& model) {
      const Device device = Device::open("hip");
      const Buffer<int> x = device.zeros<int>(1);
      model.fault = each.first;
      expect_error(each.second, {"hip cannot", "HIP error " + std::to_string(each.first)},
                   [&] { device.sync(); });
    });
  }
}

}  // namespace
}  // namespace cubist::test
