// Operators inside a CUDA graph capture that their caller began, as under torch.cuda.graph.

#include <dlfcn.h>

#include <thread>

#include <cubist/kernels.hpp>
#include <cubist/runtime/interop.hpp>

#include "runtime/kernels.hpp"

namespace cubist::test {
namespace {

#define REQUIRE_CUDA \
  if (!is(device, "cuda")) GTEST_SKIP() << "it shares no streams"

template <class... Arguments>
void cuda(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  EXPECT_EQ(reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name))(arguments...), 0) << name;
}

/// Another library, with a stream and a graph of its own.
class Caller {
 public:
  explicit Caller(const Device& device) {
    void* context = nullptr;
    cuda("cuStreamGetCtx", native_handle(device), &context);
    cuda("cuCtxSetCurrent", context);
    constexpr unsigned non_blocking = 1;
    cuda("cuStreamCreate", &stream, non_blocking);
  }
  Caller(const Caller&) = delete;
  Caller& operator=(const Caller&) = delete;
  ~Caller() {
    if (executable_ != nullptr) cuda("cuGraphExecDestroy", executable_);
    cuda("cuStreamDestroy_v2", stream);
  }

  void capture(const std::function<void()>& work) {
    constexpr int global_mode = 0;
    cuda("cuStreamBeginCapture_v2", stream, global_mode);
    EXPECT_NO_THROW(work());
    void* graph = nullptr;
    cuda("cuStreamEndCapture", stream, &graph);
    cuda("cuGraphInstantiateWithFlags", &executable_, graph, std::uint64_t{0});
    cuda("cuGraphDestroy", graph);
  }
  void replay() const {
    cuda("cuGraphLaunch", executable_, stream);
    cuda("cuStreamSynchronize", stream);
  }

  void* stream = nullptr;

 private:
  void* executable_ = nullptr;
};

/// CUDA tells of a graph's end from a thread of its own.
bool comes_true(const Device& device, const std::function<bool()>& condition) {
  for (int tries = 0; tries < 2000 && !condition(); ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
    device.sync();
  }
  return condition();
}

void triple(Slice<U32> io) { io[absolute_pos()] *= 3; }

DEVICE_TEST(ForeignCapture, TakesANewKernelAndKeepsAdoptedMemoryAsLongAsTheGraph) {
  REQUIRE_CUDA;
  const WordBuffer words = device.upload(count_from(1, 2));
  std::uint32_t* pointer = pointer_of(device, words);
  device.sync();
  int releases = 0;
  {
    Caller caller(device);
    caller.capture([&] {
      for (int call = 0; call < 2; ++call) {
        const Stream stream = adopt_stream(device, caller.stream);
        launch<triple>(stream, {.units = 2}, adopt(stream, pointer, 2, {[&] { ++releases; }}));
      }
    });
    EXPECT_EQ(words.read(), count_from(1, 2));
    caller.replay();
    caller.replay();
    EXPECT_EQ(words.read(), (Words{81, 162}));
    EXPECT_EQ(releases, 0);
  }
  EXPECT_TRUE(comes_true(device, [&] { return releases == 2; }));
}

DEVICE_TEST(ForeignCapture, TakesAllocationsWritesAndLibraryCalls) {
  REQUIRE_CUDA;
  const Device own = with_cap(device, 48 * mebibyte);
  constexpr std::size_t size = 300'000;
  const WordBuffer in = own.zeros<std::uint32_t>(size);
  const WordBuffer sums = own.zeros<std::uint32_t>(size);
  const WordBuffer small = own.zeros<std::uint32_t>(2);
  {
    Caller caller(own);
    dawdle(own);
    add(own, in, 1, in);  // still running when the capture starts
    caller.capture([&] {
      const Stream stream = adopt_stream(own, caller.stream);
      const WordBuffer scratch = stream.empty<std::uint32_t>(size);
      add(stream, in, 1, scratch);
      kernels::scan(stream, {scratch, {size}}, {sums, {size}});
      add(stream, stream.upload({5U, 6U}), 1, small);
      add(stream, own.upload({9U}), 1, small.subbuffer(1, 1));
      EXPECT_NE(pointer_of(stream, scratch), nullptr);
    });
    own.trim();
    const WordBuffer bystander = own.upload(count_from(7, size));
    for (const std::uint32_t each : {2, 3}) {
      caller.replay();
      EXPECT_EQ(sums.read().back(), each * size);
      EXPECT_EQ(small.read(), (Words{6, 10}));
      add(own, in, 1, in);
      own.sync();
    }
    EXPECT_TRUE(bystander.read() == count_from(7, size));
  }
  EXPECT_TRUE(comes_true(own, [&] { return own.memory_usage().live_buffers == 3; }));
}

void say(Slice<const U32> words) { print("word {}\n", words[0]); }

DEVICE_TEST(ForeignCapture, PrintsAtEachReplay) {
  REQUIRE_CUDA;
  const Device own = with_cap(device, 49 * mebibyte);
  const WordBuffer words = own.upload(count_from(4, 1));
  Caller caller(own);
  caller.capture([&] { launch<say>(adopt_stream(own, caller.stream), {}, words); });
  testing::internal::CaptureStdout();
  for (int round = 0; round < 2; ++round) {
    own.sync();
    caller.replay();
  }
  own.sync();
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "word 4\nword 4\n");
}

DEVICE_TEST(ForeignCapture, SurvivesWorkBesideItAndWhatItRefuses) {
  REQUIRE_CUDA;
  const Device own = with_cap(device, 50 * mebibyte);
  Caller caller(own);
  const Stream stream = adopt_stream(own, caller.stream);
  const WordBuffer words = stream.upload(count_from(0, 2));
  caller.capture([&] {
    add(stream, words, 1, words);
    expect_error(ErrorKind::capturing, {"being captured"}, [&] { stream.sync(); });
    expect_error(ErrorKind::capturing, {"its owner"}, [&] { std::ignore = words.read(); });
    std::thread([&] {
      EXPECT_EQ(own.zeros<std::uint32_t>(mebibyte).read()[5], 0);
      own.trim();
    }).join();
    add(stream, words, 1, words);
  });
  caller.replay();
  EXPECT_EQ(words.read(), count_from(2, 2));
}

DEVICE_TEST(Interop, ThePerThreadStreamIsRefused) {
  REQUIRE_CUDA;
  expect_error(ErrorKind::invalid_argument, {"CU_STREAM_PER_THREAD", "cuStreamCreate"},
               [&] { adopt_stream(device, reinterpret_cast<void*>(2)); });
  EXPECT_EQ(Stream::create(device).upload({3U}).read(), Words{3});
}

}  // namespace
}  // namespace cubist::test
