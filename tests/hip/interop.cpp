// Memory and streams of another library in the same process.

#include <dlpack/dlpack.h>

#include <cubist/runtime/interop.hpp>

#include "hip/with_stand_in.hpp"

namespace cubist::test {
namespace {

using testing::ElementsAre;

int* foreign_ints(int gpu, bool is_pinned = false) {
  void* pointer = nullptr;
  EXPECT_EQ(HIP(hipSetDevice)(gpu), hipSuccess);
  EXPECT_EQ(is_pinned ? HIP(hipHostMalloc)(&pointer, 8, 0) : HIP(hipMalloc)(&pointer, 8),
            hipSuccess);
  return new (pointer) int[2]{1, 2};
}

hipStream_t foreign_stream(int gpu = 0) {
  hipStream_t stream = nullptr;
  EXPECT_EQ(HIP(hipSetDevice)(gpu), hipSuccess);
  EXPECT_EQ(HIP(hipStreamCreateWithFlags)(&stream, hipStreamNonBlocking), hipSuccess);
  return stream;
}

TEST(HipInterop, OnlyThisGpusMemoryAndPinnedMemoryAreAdopted) {
  for (const int version : {rocm_5_7, rocm_7_1}) {  // which number the kinds of memory differently
    with_stand_in([&](Model& model) {
      model.version = version;
      const Device device = Device::open("hip");
      EXPECT_THAT(adopt(device, foreign_ints(0), 2).read(), ElementsAre(1, 2));
      EXPECT_THAT(adopt(device, foreign_ints(1, true), 2).read(), ElementsAre(1, 2));
      std::array<int, 3> pageable{};
      for (const std::span<int> bad : {std::span(foreign_ints(1), 2), std::span(foreign_ints(0), 3),
                                       std::span<int>(pageable)}) {
        expect_error(ErrorKind::invalid_argument, {"not all memory of hip:0"},
                     [&] { adopt(device, bad.data(), bad.size()); });
        EXPECT_EQ(HIP(hipGetLastError)(), hipSuccess);
      }
    });
  }
}

TEST(HipInterop, DlpackNamesRocmAndTheGpu) {
  with_stand_in([](Model& /*model*/) {
    const Device device = Device::open("hip:1");
    DLManagedTensor* tensor = to_dlpack(device, AnyTensor(device.upload({4, 5}), {2}));
    DLDevice& home = tensor->dl_tensor.device;
    EXPECT_EQ(home.device_type, kDLROCM);
    EXPECT_EQ(home.device_id, 1);
    expect_error(ErrorKind::invalid_argument, {"it is on hip:1", "hip:0"},
                 [&] { from_dlpack(Device::open("hip:0"), tensor); });
    for (const DLDeviceType nvidias : {kDLCUDA, kDLCUDAHost}) {
      home.device_type = nvidias;
      expect_error(ErrorKind::invalid_argument, {"hip:1"}, [&] { from_dlpack(device, tensor); });
    }
    home.device_type = kDLROCM;
    EXPECT_THAT(from_dlpack(device, tensor).buffer().as<int>().read(), ElementsAre(4, 5));

    std::int64_t extent = 2;
    DLManagedTensor pinned{
        {foreign_ints(0, true), {kDLROCMHost, 0}, 1, {kDLInt, 32, 1}, &extent, nullptr, 0},
        nullptr,
        nullptr};
    for (const Device& either : {device, Device::open("cpu")}) {
      EXPECT_THAT(from_dlpack(either, &pinned).buffer().as<int>().read(), ElementsAre(1, 2));
      either.sync();
    }
  });
}

TEST(HipInterop, WorkGoesOnTheOwnersStream) {
  with_stand_in([](Model& model) {
    model.run = add_on_host;
    const Device device = Device::open("hip");
    for (hipStream_t native : {foreign_stream(), hipStream_t{}}) {
      int* memory = foreign_ints(0);
      const Stream stream = adopt_stream(device, native);
      EXPECT_EQ(native_handle(stream), native);
      ASSERT_HIP(hipMemsetD8Async, memory, 0, sizeof(int), native);
      const Buffer<int> x = adopt(stream, memory, 2);
      add(stream, x, 10);
      EXPECT_EQ(memory[1], 2);
      ASSERT_HIP(hipStreamSynchronize, native);
      EXPECT_THAT(std::span(memory, 2), ElementsAre(10, 12));
    }
  });
}

TEST(HipInterop, AStreamThatCannotBeBorrowedIsRefused) {
  with_stand_in([](Model& /*model*/) {
    const Device device = Device::open("hip");
    int no_stream = 0;
    const std::map<void*, std::string> reasons{{foreign_stream(1), "not a stream of this GPU"},
                                               {&no_stream, "not a stream of this GPU"},
                                               {hipStreamPerThread, "hipStreamPerThread"},
                                               {reinterpret_cast<void*>(1), "hipStreamLegacy"}};
    for (const auto& each : reasons) {
      expect_error(ErrorKind::invalid_argument, {each.second},
                   [&] { adopt_stream(device, each.first); });
    }
  });
}

TEST(HipInterop, MemoryIsReleasedAfterItsStreamIsGone) {
  with_stand_in([](Model& /*model*/) {
    const Device device = Device::open("hip");
    hipStream_t native = foreign_stream();
    bool is_released = false;
    {
      const Stream stream = adopt_stream(device, native);
      const Buffer<int> x = adopt(stream, foreign_ints(0), 2, {[&] { is_released = true; }});
      for (int k = 0; k < 10; ++k) add(stream, x, 1);
    }
    EXPECT_FALSE(is_released);
    ASSERT_HIP(hipStreamDestroy, native);
    device.sync();
    EXPECT_TRUE(is_released);
  });
}

TEST(HipInterop, TheOwnersGraphGetsTheLaunchesAndKeepsTheirMemory) {
  with_stand_in([](Model& model) {
    model.run = add_on_host;
    const Device device = Device::open("hip");
    hipStream_t native = foreign_stream();
    int* memory = foreign_ints(0);
    bool is_released = false;
    ASSERT_HIP(hipStreamBeginCapture, native, hipStreamCaptureModeGlobal);
    {
      // Compiling, loading and allocating must all leave the capture alone.
      const Stream stream = adopt_stream(device, native);
      add(stream, stream.empty<int>(100), 0);
      add(stream, adopt(stream, memory, 2, {[&] { is_released = true; }}), 10);
    }
    hipGraph_t graph = nullptr;
    hipGraphExec_t executable = nullptr;
    ASSERT_HIP(hipStreamEndCapture, native, &graph);
    ASSERT_HIP(hipGraphInstantiateWithFlags, &executable, graph, 0);
    ASSERT_HIP(hipGraphDestroy, graph);
    for (int k = 0; k < 2; ++k) ASSERT_HIP(hipGraphLaunch, executable, native);
    ASSERT_HIP(hipStreamSynchronize, native);
    device.sync();
    EXPECT_THAT(std::span(memory, 2), ElementsAre(21, 22));
    EXPECT_FALSE(is_released);
    ASSERT_HIP(hipGraphExecDestroy, executable);
    device.sync();
    EXPECT_TRUE(is_released);
  });
}

TEST(HipInterop, AnOldRuntimeRefusesTheOwnersCapture) {
  with_stand_in([](Model& model) {
    model.version = rocm_6_1;
    const Device device = Device::open("hip");
    const Buffer<int> x = device.empty<int>(1);
    hipStream_t native = foreign_stream();
    const Stream earlier = adopt_stream(device, native);
    hipStream_t other = foreign_stream();
    for (hipStream_t each : {native, other})
      ASSERT_HIP(hipStreamBeginCapture, each, hipStreamCaptureModeGlobal);
    expect_error(ErrorKind::unsupported, {"ROCm 6.2"}, [&] { add(earlier, x, 1); });
    expect_error(ErrorKind::unsupported, {"ROCm 6.2"}, [&] { adopt_stream(device, other); });
  });
}

}  // namespace
}  // namespace cubist::test
