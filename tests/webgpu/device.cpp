// The webgpu device at the edges of what WebGPU can bind, copy and queue.

#include <cstdint>
#include <cstdlib>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

class WebGpu : public testing::Test {
 protected:
  void SetUp() override {
    for (const DeviceInfo& info : devices()) {
      if (info.name != "webgpu" || info.available) continue;
      const char* required = std::getenv("CUBIST_TEST_REQUIRE");
      ASSERT_THAT(required != nullptr ? required : "", testing::Not(testing::HasSubstr("webgpu")))
          << info.description;
      GTEST_SKIP() << info.description;
    }
  }
  static Device device() { return Device::open("webgpu"); }
};

void add(Slice<I32> values, I32 amount) { values[absolute_pos()] += amount; }

TEST_F(WebGpu, WritesAndReadsEveryPartOfAWord) {
  constexpr std::size_t size = 11;
  const Buffer<std::uint8_t> buffer = device().zeros<std::uint8_t>(size);
  std::vector<std::uint8_t> expected(size);
  std::uint8_t next = 0;
  for (std::size_t offset = 0; offset < size; ++offset) {
    for (std::size_t count = 1; offset + count <= size; ++count) {
      std::vector<std::uint8_t> part(count);
      for (std::size_t k = 0; k < count; ++k) expected[offset + k] = part[k] = ++next;
      buffer.subbuffer(offset, count).write(part);
      ASSERT_EQ(buffer.subbuffer(offset, count).read(), part);
      ASSERT_EQ(buffer.read(), expected) << count << " bytes at " << offset;
    }
  }
}

void read_every_way(Slice<const U32> in, Slice<U32> out) {
  const Index i = unit_pos();
  const auto vectors = in.as<Vec<U32, 4>>();
  out[i] = in[i] + cast<U32>(in.as<U8>()[(4 * i) + 1]) + in.as<Vec<U32, 2>>()[i / 2][1] +
           vectors[0][i % 4] + vectors[i / 4][3];
}

// Its buffer is declared as vectors, of which the last is only partly the user's.
TEST_F(WebGpu, ReadsWordsAndBytesAmongVectors) {
  const auto out = device().zeros<std::uint32_t>(7);
  launch<read_every_way>(device(), {.units = 7}, device().upload({1U, 20U, 300U, 4000U, 5U, 600U}),
                         out);
  EXPECT_EQ(out.read(), (std::vector<std::uint32_t>{4022, 4060, 8601, 16015, 606, 1222, 300}));
}

TEST_F(WebGpu, EachOfManyQueuedLaunchesHasItsOwnArguments) {
  constexpr int launches = 3000;
  const Buffer<int> totals = device().zeros<int>(launches);
  for (int k = 0; k < launches; ++k) launch<add>(device(), {}, totals.subbuffer(k, 1), k);
  EXPECT_EQ(totals.read(), tabulate(launches, std::identity()));
}

// More than the device keeps bind groups for, and each may have the address of one that was freed.
TEST_F(WebGpu, ANewBufferGetsItsOwnBindGroup) {
  std::vector<Buffer<int>> kept;
  for (int k = 0; k < 2100; ++k) {
    launch<add>(device(), {}, device().zeros<int>(1), -1);
    launch<add>(device(), {}, kept.emplace_back(device().zeros<int>(1)), k);
  }
  for (int k = 0; k < 2100; k += 7) ASSERT_EQ(kept[k].read(), Ints{k});
}

TEST_F(WebGpu, BindsPartsOfABufferThatIsTooLargeToBindWhole) {
  const std::size_t count = (device().properties().max_buffer_bytes / sizeof(int)) + 100;
  if (count > device().properties().memory_bytes / sizeof(int)) {
    GTEST_SKIP() << "the device binds its largest buffer whole";
  }
  const Buffer<int> whole = device().empty<int>(count);
  const Buffer<int> end = whole.subbuffer(count - 3, 3);
  end.write({1, 2, 3});
  expect_error(
      ErrorKind::limit_exceeded,
      {std::to_string(whole.size_bytes()), std::to_string(device().properties().max_buffer_bytes)},
      [&] { launch<add>(device(), {}, whole, 0); });
  launch<add>(device(), {.units = 4}, end, 10);
  launch<add>(device(), {}, whole.subbuffer(count, 0), 100);
  EXPECT_EQ(end.read(), (Ints{11, 12, 13}));
}

void copy_one(Slice<const I32> in, Slice<I32> out) { out[0] = in[0]; }

TEST_F(WebGpu, BindsPartsThatAreTooFarApartForOneBinding) {
  const std::size_t count = (device().properties().max_buffer_bytes / sizeof(int)) + 100;
  if (count > device().properties().memory_bytes / sizeof(int)) {
    GTEST_SKIP() << "the device binds its largest buffer whole";
  }
  const Buffer<int> whole = device().empty<int>(count);
  whole.subbuffer(1, 1).write({42});
  launch<copy_one>(device(), {}, whole.subbuffer(1, 1), whole.subbuffer(count - 1, 1));
  EXPECT_EQ(whole.subbuffer(count - 1, 1).read(), Ints{42});
}

TEST_F(WebGpu, RefusesMoreBindingsThanTheAdapterHas) {
  std::vector<AnyBuffer> buffers;
  for (int k = 0; k < 200; ++k) buffers.push_back(device().zeros<int>(1));
  try {
    run_on(device(), {}, buffers, 1, [](const NumberSlices& slices) {
      for (const Slice<Numbers>& slice : slices) slice[0] = 7;
    });
    EXPECT_EQ(buffers.back().as<int>().read(), Ints{7});
    GTEST_SKIP() << "the device binds 200 buffers";
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::limit_exceeded);
    EXPECT_THAT(error.what(), testing::ContainsRegex("binds 200 buffers, .* allows [0-9]+"));
  }
  launch<add>(device(), {}, buffers[0].as<int>(), 1);
  EXPECT_EQ(buffers[0].as<int>().read(), Ints{1});
}

TEST_F(WebGpu, RunsALongFlatGridInRows) {
  for (const int cubes : {65535, 65536, 98304, 100001}) {
    const Buffer<int> visits = device().zeros<int>(cubes + 1);
    launch<add>(device(), {.cubes = cubes}, visits, 1);
    expect_same(visits.read(), tabulate(cubes + 1, [&](int k) { return k < cubes ? 1 : 0; }));
  }
}

}  // namespace
}  // namespace cubist::test
