// Kernels on an application's own Vulkan device. The validation layers judge the order of accesses,
// the features used, and what is left at `vkDestroyDevice`.

#include <algorithm>

#include "graphics/application.hpp"
#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

class Adoption : public testing::Test {
  void SetUp() override {
    try {
      Device::open("vulkan");
    } catch (const Error& error) {
      GTEST_SKIP() << error.what();
    }
  }
};

void step(Slice<I32> state) {
  const auto speeds = constants<I32>(std::array{1, 2, 3, 4});
  if_ (absolute_pos() < state.size()) state[absolute_pos()] += speeds[absolute_pos()];
}

Ints values_of(const Application::Mapped& buffer) {
  return {buffer.values.begin(), buffer.values.end()};
}

TEST_F(Adoption, FramesAreDrawnFromTheApplicationsBuffer) {
  Application application;
  const auto vertices = application.make_buffer(6);
  const std::array frames{application.make_buffer(6), application.make_buffer(6)};
  std::ranges::fill(vertices.values, 100);
  const Device device = adopt_device(application.handles());
  EXPECT_FALSE(device.properties().target.supports.float64) << "it was not enabled";

  int releases = 0;
  auto state = adopt_buffer<int>(device, vertices.buffer, 4, 4, {.release = [&] { ++releases; }});
  TimelinePoint drawn;
  for (const Application::Mapped& frame : frames) {
    launch<step>(device, cover(4), state);
    drawn = application.copy(vertices, frame, submit(device));
    wait_for(device, drawn);
  }
  Stream(device).clear(state.subbuffer(3, 1));
  EXPECT_EQ(state.read(), (Ints{102, 104, 106, 0}));
  application.wait(drawn);
  EXPECT_EQ(values_of(frames[0]), (Ints{100, 101, 102, 103, 104, 100}));
  EXPECT_EQ(values_of(frames[1]), (Ints{100, 102, 104, 106, 108, 100}));
  state = {};
  release_device(device);
  EXPECT_EQ(releases, 1);
}

void animate(Slice<F32> x) { x[absolute_pos()] += 1; }

TEST_F(Adoption, AsTheManualHasIt) {
  Application application;
  const auto mapped = application.make_buffer(1), picture = application.make_buffer(1);
  mapped.values[0] = 0;
  const auto [instance, physical_device, vk_device, request, queue_family, queue] =
      application.handles();
  const VkDeviceCreateInfo& create_info = *request;
  VkBuffer vk_buffer = mapped.buffer;
  const int count = 1, frames = 3;
  const auto draw = [&](TimelinePoint after) { return application.copy(mapped, picture, after); };
#include "blocks/graphics/frames.hpp"
  EXPECT_EQ(std::bit_cast<float>(picture.values[0]), 3);
}

TEST_F(Adoption, HandlesMayOutliveTheDevice) {
  auto application = std::make_unique<Application>();
  const Device device = adopt_device(application->handles());
  const Buffer<int> state = device.zeros<int>(4);
  const Stream stream = Stream::create(device);
  const Graph graph = Graph::capture(stream, [&] { launch<step>(stream, cover(4), state); });
  EXPECT_GE(stream.time([&] { graph.replay(stream); }), 0);
  EXPECT_EQ(state.read(), (Ints{1, 2, 3, 4}));
  release_device(device);
  application.reset();

  release_device(device);
  const auto expect_released = [](const std::function<void()>& use) {
    expect_error(ErrorKind::unavailable, {"has been released"}, use);
  };
  expect_released([&] { launch<step>(device, cover(4), state); });
  expect_released([&] { launch<[](Slice<I32> x) { x[0] = 1; }>(device, {}, state); });
  expect_released([&] { graph.replay(stream); });
  expect_released([&] { std::ignore = state.read(); });
  expect_released([&] { state.write(Ints(4)); });
  expect_released([&] { submit(device); });
}

TEST_F(Adoption, ASyncWaitsForWhatTheDeviceWaitsFor) {
  Application application;
  const auto from = application.make_buffer(1 << 22), to = application.make_buffer(1 << 22);
  from.values.back() = 7;
  to.values.back() = 0;
  const Device device = adopt_device(application.handles());
  const TimelinePoint before = submit(device);
  wait_for(device, application.copy(from, to, before));
  EXPECT_GT(submit(device).value, before.value);
  device.sync();
  EXPECT_EQ(to.values.back(), 7);
  release_device(device);
}

TEST_F(Adoption, AKernelsReportDoesNotKeepTheDevice) {
  const Application application;
  const Device device = adopt_device(application.handles(), {.checks = Checks::report});
  launch<[](Slice<I32> x) { x[4] = 1; }>(device, {}, device.zeros<int>(1));
  EXPECT_THROW(release_device(device), Error);
  expect_error(ErrorKind::unavailable, {"has been released"}, [&] { submit(device); });
}

TEST_F(Adoption, MistakesAreNamed) {
  const Application lacking(false);
  expect_error(ErrorKind::invalid_argument, {"enable vulkanMemoryModel"},
               [&] { adopt_device(lacking.handles()); });
  expect_error(ErrorKind::invalid_argument, {"must all be set"}, [&] { adopt_device({}); });
  expect_error(ErrorKind::unsupported, {"adopt_device"}, [] { submit(Device::open("vulkan")); });

  Application application;
  VulkanHandles handles = application.handles();
  handles.queue_index = 1;
  expect_error(ErrorKind::invalid_argument, {"no compute queue 1 in family 0"},
               [&] { adopt_device(handles); });
  const Device device = adopt_device(application.handles());
  VkBuffer buffer = application.make_buffer(1024).buffer;
  expect_error(ErrorKind::invalid_argument, {"end at byte 4100"},
               [&] { adopt_buffer<int>(device, buffer, 1024, 4); });
  expect_error(ErrorKind::invalid_argument, {"multiple of 4"},
               [&] { adopt_buffer<int>(device, buffer, 1, 2); });
  release_device(device);
}

}  // namespace
}  // namespace cubist::test
