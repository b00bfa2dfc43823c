// The blocks of docs/runtime.md, docs/tuning.md, docs/profiling.md and docs/caching.md.

#include <cstdlib>
#include <filesystem>
#include <numeric>

#include "support/every_device.hpp"

namespace cubist::test {
namespace {

using testing::Each;
using testing::ElementsAre;

void square(Slice<const F32> in, Slice<F32> out) {
  out[absolute_pos()] = in[absolute_pos()] * in[absolute_pos()];
}

/// Counts up by one, if `squares` holds those of `x`.
void blend(Slice<const F32> squares, Slice<F32> x) {
  const Index i = absolute_pos();
  x[i] += squares[i] - (x[i] * x[i]) + 1;
}

TEST(Runtime, ReplaysAGraph) {
  const std::vector values{1.0F, 2.0F, 3.0F};
#include "blocks/runtime/graph.hpp"
  EXPECT_THAT(result, ElementsAre(101, 102, 103));
}

void count_cubes(Slice<const F32> items, Slice<U32> counts) {
  counts[0] = cast<U32>(items.size() / 64);
}

void process(Slice<F32> items) { items[absolute_pos()] += 1; }

DEVICE_TEST(Runtime, TakesAGridFromABuffer) {
  const Stream stream = device;
  const Buffer<float> items = device.zeros<float>(192);
  const Buffer<std::uint32_t> counts = device.empty<std::uint32_t>(1);
#include "blocks/runtime/indirect.hpp"
  EXPECT_THAT(items.read(), Each(1));
}

DEVICE_TEST(Runtime, ReadsWithoutWaiting) {
  constexpr std::size_t count = 3;
  constexpr auto next_step = process;
  const Stream stream = device;
  const Grid grid{.units = count};
  const Buffer<float> buffer = device.empty<float>(count);
#include "blocks/runtime/transfers.hpp"
  EXPECT_THAT(std::vector(values.begin(), values.end()), ElementsAre(0, 1, 2));
  EXPECT_THAT(buffer.read(), ElementsAre(1, 2, 3));
}

void multiply(Slice<Vec<F32>> x, F32 factor) { x[absolute_pos()] *= factor; }

#include "blocks/tuning/scale.hpp"

DEVICE_TEST(Tuning, ScalesOnce) {
  for (const int count : {1000, 1001}) {
    const Buffer<float> x = device.upload(std::vector(count, 2.0F));
    scale(device, x, 3);
    EXPECT_THAT(x.read(), Each(6));
  }
}

DEVICE_TEST(Profiling, TimesWork) {
  constexpr auto blur = square;
  const Stream stream = device;
  const Grid grid{};
  const Buffer<float> in = device.upload({3.0F});
  const Buffer<float> out = device.empty<float>(1);
#include "blocks/profiling/time.hpp"
  EXPECT_GT(seconds, 0);
  EXPECT_THAT(out.read(), ElementsAre(9));
}

void saxpy(F32 a, Slice<const F32> x, Slice<F32> y) { y[unit_pos()] += a * x[unit_pos()]; }

TEST(Profiling, NamesAScopeAndALaunch) {
  const Device device = Device::open(
      "check", {.log = LogLevel::off, .profile_file = testing::TempDir() + "cubist-manual.json"});
  const Stream stream = device;
  const int n = 2;
  const float a = 10;
  const Grid grid{.units = n};
  const Buffer<float> x = device.upload({1.0F, 2.0F});
  const Buffer<float> y = device.upload({3.0F, 4.0F});
  {
#include "blocks/profiling/scope.hpp"
  }
  EXPECT_THAT(y.read(), ElementsAre(13, 24));
  const std::vector<ProfileRow> rows = profile_of(device);
  EXPECT_THAT(rows, testing::Contains(testing::Field(&ProfileRow::name, "layer")));
  EXPECT_THAT(rows, testing::Contains(testing::AllOf(
                        testing::Field(&ProfileRow::name, "update"),
                        testing::Field(&ProfileRow::bytes_per_second, testing::Gt(0)))));
}

/// Runs in a new folder, which has the cache.
class Caching : public testing::Test {
  void SetUp() override {
    ASSERT_NE(mkdtemp(folder_.data()), nullptr);
    std::filesystem::current_path(folder_);
    setenv("CUBIST_CACHE", folder_.c_str(), 1);
  }
  void TearDown() override {
    setenv("CUBIST_CACHE", usual_cache_.c_str(), 1);
    std::filesystem::current_path(usual_folder_);
    std::filesystem::remove_all(folder_);
  }

  std::string folder_ = testing::TempDir() + "cubist-manual-XXXXXX";
  std::string usual_cache_ = std::getenv("CUBIST_CACHE");
  std::filesystem::path usual_folder_ = std::filesystem::current_path();
};

struct Model {
  void forward(const Device& device, const Buffer<float>& inputs) const {
    launch<process>(device, {}, inputs);
  }
};

TEST_F(Caching, ShipsAKernelThatHasNotRun) {
  const Device device = Device::open("cpu");
  const Model model;
  const Buffer<float> inputs = device.upload({5.0F});
#include "blocks/caching/ship.hpp"
  EXPECT_THAT(inputs.read(), ElementsAre(5));
  clear_cache();
  EXPECT_EQ(import_cache("kernels.bundle").kernels, 1);
}

}  // namespace
}  // namespace cubist::test
