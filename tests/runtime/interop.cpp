#include <dlpack/dlpack.h>

#include <cubist/runtime/graph.hpp>
#include <cubist/runtime/interop.hpp>

#include "runtime/kernels.hpp"

#ifndef DLPACK_MAJOR_VERSION
struct DLManagedTensorVersioned {
  struct {
    std::uint32_t major, minor;
  } version;
  void* manager_ctx;
  void (*deleter)(DLManagedTensorVersioned*);
  std::uint64_t flags;
  DLTensor dl_tensor;
};
#endif

namespace cubist::test {
namespace {

bool shares_memory(const Device& device) { return !is(device, "vulkan") && !is(device, "webgpu"); }

#define REQUIRE_SHARED_MEMORY \
  if (!shares_memory(device)) GTEST_SKIP() << "it shares no memory"

void double_vectors(Slice<Vec<U32, 4>> vectors) { vectors[absolute_pos()] *= 2; }

// The other library is Cubist itself with another pool, so that the same tests serve cuda.
DEVICE_TEST(Interop, AdoptsMemoryAtAnyOffsetWithoutCopying) {
  REQUIRE_SHARED_MEMORY;
  const Device other = with_cap(device, 64 * mebibyte);
  for (const std::size_t offset : {0, 1, 2, 4}) {
    const WordBuffer theirs = other.upload(count_from(0, 16));
    std::uint32_t* pointer = pointer_of(other, theirs);
    other.sync();
    const WordBuffer ours = adopt(device, pointer + offset, 8);
    EXPECT_EQ(pointer_of(device, ours.subbuffer(3, 1)), pointer + offset + 3);
    EXPECT_EQ(AnyBuffer(ours).offset_bytes(), offset * 4 % 16);
    launch<double_vectors>(device, {.units = 2}, ours.vectorized(4));
    device.sync();
    Words expected = count_from(0, 16);
    for (std::size_t k = offset; k < offset + 8; ++k) expected[k] *= 2;
    EXPECT_EQ(theirs.read(), expected);
  }
}

void store_then_load(Slice<U32> a, Slice<U32> b) {
  a[1] = 1;
  b[0] = 2;
  a[0] = a[1];
}

DEVICE_TEST(Interop, TwoAdoptionsOfOneMemoryAlias) {
  if (!is(device, "cpu") && !is(device, "cuda")) GTEST_SKIP() << "it compiles for no addresses";
  const WordBuffer words = device.zeros<std::uint32_t>(3);
  std::uint32_t* pointer = pointer_of(device, words);
  const WordBuffer a = adopt(device, pointer, 2);
  const WordBuffer b = adopt(device, pointer + 1, 2);
  EXPECT_TRUE(AnyBuffer(a).overlaps(b));
  launch<store_then_load>(device, {}, a, b);
  EXPECT_EQ(words.read(), (Words{2, 2, 0}));
}

DEVICE_TEST(Interop, AdoptionsOfOneMemoryOrderTheirStreams) {
  REQUIRE_SHARED_MEMORY;
  const WordBuffer words = device.upload(count_from(0, 8));
  std::uint32_t* pointer = pointer_of(device, words.subbuffer(4, 4)) - 4;
  const WordBuffer low = adopt(device, pointer, 4);
  const WordBuffer high = adopt(device, pointer + 4, 4);
  const WordBuffer whole = adopt(device, pointer, 8);
  const Stream first = Stream::create(device);
  const Stream second = Stream::create(device);
  const Stream third = Stream::create(device);
  dawdle(first);
  add(first, low, 10, low);
  add(first, high, 10, high);
  add(second, whole, 100, whole);
  EXPECT_EQ(third.read(words), count_from(110, 8));
}

DEVICE_TEST(Interop, ReleaseComesOnceAfterTheWork) {
  REQUIRE_SHARED_MEMORY;
  const WordBuffer words = device.upload(count_from(0, 8));
  const Stream stream = Stream::create(device);
  std::optional<Event> used;
  int releases = 0;
  const auto release = [&] {
    ++releases;
    EXPECT_TRUE(used->is_done());
  };
  {
    const WordBuffer part = adopt(device, pointer_of(device, words), 8, {release}).subbuffer(0, 4);
    dawdle(stream);
    add(stream, part, 1, part);
    used = stream.record();
    EXPECT_EQ(releases, 0);
  }
  device.sync();
  EXPECT_EQ(releases, 1);
}

DEVICE_TEST(Interop, StreamsPassBothWays) {
  if (!is(device, "cuda")) GTEST_SKIP() << "it shares no streams";
  const Stream theirs = Stream::create(with_cap(device, 64 * mebibyte));
  const WordBuffer owned = theirs.upload(count_from(0, 100));
  const WordBuffer result = device.empty<std::uint32_t>(100);
  {
    const Stream ours = adopt_stream(device, native_handle(theirs));
    EXPECT_EQ(native_handle(ours), native_handle(theirs));
    EXPECT_EQ(adopt_stream(device, native_handle(theirs)), ours);
    const WordBuffer seen = adopt(ours, pointer_of(theirs, owned), 100);
    ours.sync();
    dawdle(theirs);
    add(theirs, owned, 1, owned);  // unknown to `device`, which must wait for it all the same
    add(device, seen, 10, result);
    EXPECT_EQ(result.read(), count_from(11, 100));
    dawdle(theirs);
    add(ours, result, 100, result);
  }
  EXPECT_EQ(result.read(), count_from(111, 100));
  add(adopt_stream(device, nullptr), result, 1, result);
  EXPECT_EQ(result.read(), count_from(112, 100));
}

DEVICE_TEST(Interop, MemoryHandedOutIsNotReusedUnderTheirWork) {
  if (!is(device, "cuda")) GTEST_SKIP() << "it shares no streams";
  const Device own = with_cap(device, 16 * mebibyte);
  const Stream theirs = Stream::create(with_cap(device, 64 * mebibyte));
  const WordBuffer result = theirs.empty<std::uint32_t>(100);
  std::uint32_t* pointer = nullptr;
  {
    const WordBuffer lent = adopt_stream(own, native_handle(theirs)).upload(count_from(0, 100));
    pointer = pointer_of(adopt_stream(own, native_handle(theirs)), lent);
    for (int delay = 0; delay < 5; ++delay) dawdle(theirs);
    add(theirs, adopt(theirs, pointer, 100), 1, result);
  }
  const Stream next = Stream::create(own);
  EXPECT_EQ(pointer_of(next, next.zeros<std::uint32_t>(100)), pointer);
  EXPECT_EQ(result.read(), count_from(1, 100));
}

DEVICE_TEST(Interop, BadPointersAndDevicesAreErrors) {
  Words host(4);
  bool is_released = false;
  const auto refused = [&](ErrorKind kind, const Phrases& phrases, void* pointer,
                           std::size_t count) {
    expect_error(kind, phrases, [&] {
      adopt(device, {Element::u32}, pointer, count, {[&] { is_released = true; }});
    });
  };
  refused(ErrorKind::invalid_argument, {"null"}, nullptr, 1);
  refused(ErrorKind::invalid_argument, {"multiple of 4"}, reinterpret_cast<char*>(host.data()) + 1,
          1);
  refused(ErrorKind::invalid_argument, {"end of memory"}, host.data(), SIZE_MAX / 4);
  const WordBuffer words = device.zeros<std::uint32_t>(4);
  if (is(device, "cuda")) {
    refused(ErrorKind::invalid_argument, {"not all memory of cuda"}, host.data(), 4);
  } else {
    expect_error(ErrorKind::unsupported, {"shares no streams"},
                 [&] { adopt_stream(device, nullptr); });
    expect_error(ErrorKind::unsupported, {"shares no streams"}, [&] { native_handle(device); });
  }
  if (!shares_memory(device)) {
    refused(ErrorKind::unsupported, {"shares no memory"}, host.data(), 4);
    expect_error(ErrorKind::unsupported, {"shares no memory"}, [&] { pointer_of(device, words); });
  }
  expect_error(ErrorKind::capturing, {"pointer"},
               [&] { std::ignore = Graph::capture(device, [&] { pointer_of(device, words); }); });
  EXPECT_FALSE(is_released);
}

DEVICE_TEST(Dlpack, GoesOutAndComesBack) {
  REQUIRE_SHARED_MEMORY;
  const Device own = with_cap(device, 32 * mebibyte);
  DLManagedTensor* managed = to_dlpack(
      own, AnyTensor(own.upload(count_from(0, 24)), {4, 6}).slice(1, 1, 2, 2).permute({1, 0}));
  const DLTensor& tensor = managed->dl_tensor;
  EXPECT_EQ(tensor.device.device_type, is(device, "cuda") ? kDLCUDA : kDLCPU);
  EXPECT_EQ(std::tuple(tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes),
            std::tuple(kDLUInt, 32, 1));
  ASSERT_EQ(tensor.ndim, 2);
  EXPECT_THAT(std::span(tensor.shape, 2), testing::ElementsAre(2, 4));
  EXPECT_THAT(std::span(tensor.strides, 2), testing::ElementsAre(2, 6));
  {
    const AnyTensor back = from_dlpack(own, managed);
    EXPECT_EQ(back.shape(), Dimensions(2, 4));
    EXPECT_EQ(back.strides(), Dimensions(2, 6));
    EXPECT_EQ(back.buffer().as<std::uint32_t>().read(), count_from(1, 21));
    EXPECT_EQ(own.memory_usage().live_buffers, 1);
  }
  own.sync();
  EXPECT_EQ(own.memory_usage().live_buffers, 0);

  for (const Element element :
       {Element::boolean, Element::i8, Element::u16, Element::i64, Element::e4m3, Element::e5m2,
        Element::f16, Element::bf16, Element::f32, Element::f64}) {
    EXPECT_EQ(from_dlpack(own, to_dlpack(own, {own.empty({element}, 2), 2})).element_type(),
              Type{element});
  }
  EXPECT_EQ(from_dlpack(own, to_dlpack(own, {own.empty<float>(0), {3, 0}})).shape(),
            Dimensions(3, 0));
}

DEVICE_TEST(Dlpack, TheReadOnlyFlagGoesInAndOutAndIsKept) {
  REQUIRE_SHARED_MEMORY;
  const WordBuffer words = device.upload(count_from(0, 4));
  const WordBuffer out = device.zeros<std::uint32_t>(4);
  DLManagedTensorVersioned* managed = to_dlpack_versioned(device, {words, {4}});
  EXPECT_EQ(managed->version.major, 1);
  EXPECT_EQ(managed->flags, 0);
  managed->version.major = 2;
  expect_error(ErrorKind::unsupported, {"DLPack 2.x"}, [&] { from_dlpack(device, managed); });
  managed->version = {1, 99};
  managed->flags = 1;
  const AnyTensor tensor = from_dlpack(device, managed);
  const WordBuffer fixed = tensor.buffer().as<std::uint32_t>();
  add(device, fixed, 1, out);
  EXPECT_EQ(out.read(), count_from(1, 4));

  const auto refused = [](const std::function<void()>& call) {
    expect_error(ErrorKind::invalid_argument, {"read-only"}, call);
  };
  refused([&] { add(device, out, 1, fixed); });
  refused([&] { fixed.subbuffer(1, 1).write({7}); });
  refused([&] { Stream(device).clear(fixed); });
  refused([&] { Stream(device).copy(out, fixed); });
  refused([&] { Stream(device).copy(with_cap(device, mebibyte).zeros<std::uint32_t>(4), fixed); });
  refused([&] { std::ignore = Graph::capture(device, [&] { add(device, out, 1, fixed); }); });
  refused([&] { to_dlpack(device, tensor); });
  const std::uint32_t* pointer = pointer_of(device, fixed);
  refused([&] { adopt(device, pointer, 4).write(Words(4)); });
  EXPECT_EQ(words.read(), count_from(0, 4));

  managed = to_dlpack_versioned(device, tensor.slice(0, 1, 2));
  EXPECT_EQ(managed->flags, 1);
  managed->deleter(managed);
}

TEST(Dlpack, ForeignTensorsAreTakenOrLeftWhole) {
  Words host = count_from(0, 8);
  std::array<std::int64_t, 9> shape{2, 1, 3, 1, 1, 1, 1, 1, 1};
  std::array<std::int64_t, 3> backwards{3, 1, -1};
  int deletions = 0;
  const DLManagedTensor good{
      .dl_tensor = {host.data(), {kDLCPU, 0}, 3, {kDLUInt, 32, 1}, shape.data(), nullptr, 8},
      .manager_ctx = &deletions,
      .deleter = [](DLManagedTensor* self) { ++*static_cast<int*>(self->manager_ctx); }};
  const Device cpu = Device::open("cpu");
  const auto refused = [&](ErrorKind kind, const Phrases& phrases, auto change) {
    DLManagedTensor bad = good;
    change(bad.dl_tensor);
    expect_error(kind, phrases, [&] { from_dlpack(cpu, &bad); });
  };
  using enum ErrorKind;
  refused(invalid_argument, {"on cuda:1", "stream is on cpu"},
          [](DLTensor& t) { t.device = {kDLCUDA, 1}; });
  refused(unsupported, {"code 5 with 64 bits"}, [](DLTensor& t) { t.dtype = {kDLComplex, 64, 1}; });
  refused(invalid_argument, {"axis 2", "negative stride"},
          [&](DLTensor& t) { t.strides = backwards.data(); });
  refused(invalid_argument, {"no shape"}, [](DLTensor& t) { t.shape = nullptr; });
  refused(invalid_argument, {"null"}, [](DLTensor& t) { t.data = nullptr; });
  refused(limit_exceeded, {"8"}, [](DLTensor& t) { t.ndim = 9; });
  expect_error(invalid_argument, {"null"},
               [&] { from_dlpack(cpu, static_cast<DLManagedTensor*>(nullptr)); });
  EXPECT_EQ(deletions, 0);

  DLManagedTensor given = good;
  EXPECT_EQ(from_dlpack(cpu, &given).buffer().as<std::uint32_t>().read(), count_from(2, 6));
  EXPECT_EQ(deletions, 1);
}

}  // namespace
}  // namespace cubist::test
