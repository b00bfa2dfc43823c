// Indices out of range, unwritten memory and misaligned views.

#include <algorithm>
#include <string>

#include "check/checked.hpp"

namespace cubist::test {
namespace {

using testing::HasSubstr;

std::string standard_error_of(const std::function<void()>& action) {
  testing::internal::CaptureStderr();
  action();
  return testing::internal::GetCapturedStderr();
}

TEST(OutOfRange, IsAWarningOnceForEachLine) {
  // Each repetition of the test needs a line that has had no warning.
  static unsigned repetitions = 0;
  const Location line{"padded.cpp", ++repetitions};
  const auto read_past_the_end = [&](const Device& device) {
    return standard_error_of([&] {
      expect_outputs(device, {.in = {7, 8}, .grid = {.units = 4}}, {7, 8, 0, 0},
                     [&](Input in, Output out) { out[unit_pos()] = in[{unit_pos(), line}]; });
    });
  };
  EXPECT_EQ(
      read_past_the_end(Device::open("check", {.checks = Checks::silent, .log = LogLevel::off})),
      "");
  EXPECT_EQ(
      read_past_the_end(open_check()),
      "cubist: warning: padded.cpp:" + std::to_string(repetitions) +
          ": IsAWarningOnceForEachLine: index 2 is out of range for a length of 2, at unit 2 of "
          "cube 0\n");
  EXPECT_EQ(read_past_the_end(open_check()), "");
}

TEST(OutOfRange, IsNotReportedWhereNoUnitGoes) {
  expect_outputs(open_check(32, Checks::report), {.in = {7, 7}, .grid = {.units = 5}}, {1, 0},
                 [](Input in, Output out) {
                   const Index i = unit_pos();
                   if_ (i >= in.size()) return;
                   out[i] = cast<I32>(i == 0 || in[i - 1] != 7);
                 });
}

TEST(OutOfRange, ThrowsOnRequestForEveryKindOfMemory) {
  const auto expect_index = [](const std::string& phrase, const IntKernel& kernel) {
    expect_fault({.in = {-3, 4}}, {phrase, ": ThrowsOnRequestForEveryKindOfMemory: "}, kernel,
                 open_check(32, Checks::report));
  };
  expect_index("index -3 is out of range for a length of 256", [](Input in, Output out) {
    blame_next_line();
    out[in[0]] = 1;
  });
  expect_index("index 4 is out of range for a length of 2", [](Input in, Output out) {
    blame_next_line();
    out.subslice(1, 2).as<Atomic<I32>>()[in[1]].fetch_add(1);
  });
  expect_index("index 4 is out of range for a length of 3", [](Input in, Output) {
    blame_next_line();
    shared<I32>(3)[in[1]] = 1;
  });
  expect_index("index 5 is out of range for a length of 4", [](Input, Output out) {
    blame_next_line();
    out[0] = local<I32>(4)[5];
  });
  expect_index("index 4 is out of range for a length of 1", [](Input in, Output out) {
    blame_next_line();
    out[0] = constants<I32>({1})[in[1]];
  });
  expect_index("index 4 is out of range for a length of 4", [](Input in, Output out) {
    blame_next_line();
    out[0] = Vec<I32, 4>(1)[in[1]];
  });
}

void write_past_a_subslice(Slice<I32> out) {
  blame_next_line();
  out.subslice(0, 1)[unit_pos()] = 5;
}

TEST(OutOfRange, IsAnErrorInAnUncheckedLaunchAndIsNotPerformed) {
  const Device device = open_check();
  const Buffer<int> out = device.upload({1, 2});
  expect_error_at_line(ErrorKind::check_failed, {"index 1", "length of 1", "launch_unchecked"},
                       [&] {
                         launch_unchecked<write_past_a_subslice>(device, {.units = 64}, out);
                         device.sync();
                       });
  EXPECT_EQ(out.read(), (Ints{5, 2}));
}

TEST(Unwritten, SharedMemoryInEachCube) {
  expect_fault({.grid = {.cubes = 2}},
               {"unit 0 of cube 1 reads element 2 of the shared array", "unwritten"},
               [](Input, Output out) {
                 cite_next_line();
                 auto tile = shared<I32>(3);
                 if_ (cube_pos() == 0) tile[2] = 1;
                 blame_next_line();
                 out[cube_pos()] = tile[2];
               });
}

TEST(Unwritten, OneByteOfAnElement) {
  const auto read_after_writing = [](int bytes) {
    return [=](Input, Output out) {
      auto word = shared<I32>(1);
      for (Index k : range(bytes)) word.as<U8>()[k] = 1;
      blame_next_line();
      out[0] = word[0];
    };
  };
  expect_fault({}, {"unwritten"}, read_after_writing(3));
  expect_outputs(open_check(), {}, {0x01010101}, read_after_writing(4));
}

TEST(Unwritten, AnAtomicUpdateReadsButAStoreDoesNot) {
  expect_fault({}, {"unwritten"}, [](Input, Output) {
    blame_next_line();
    shared<Atomic<I32>>(1)[0].fetch_add(1);
  });
  expect_outputs(open_check(), {}, {3}, [](Input, Output out) {
    auto counters = shared<Atomic<I32>>(2);
    counters[0].store(1);
    counters[1].exchange(2);
    out[0] = counters[0].load() + counters[1].load();
  });
}

void copy(Slice<const I32> from, Slice<I32> to) { to[absolute_pos()] = from[absolute_pos()]; }

TEST(Unwritten, BuffersFromEmptyUntilTheHostOrAKernelWrites) {
  const Device device = open_check();
  const Buffer<int> part = device.empty<int>(40);
  const Buffer<int> out = device.empty<int>(40);
  part.subbuffer(0, 17).write(Ints(17, 1));
  launch<copy>(device, {.units = 20}, device.zeros<int>(20), part.subbuffer(17, 20));
  launch<copy>(device, {.units = 37}, part, out);
  EXPECT_EQ(out.read()[16], 1);
  launch<copy>(device, {.units = 38}, part, out);
  expect_error(ErrorKind::check_failed,
               {"copy: unit 37 of cube 0 reads element 37 of buffer argument 1", "empty"},
               [&] { std::ignore = out.read(); });
  EXPECT_EQ(out.read()[16], 1);
}

void sum_first_vector(Slice<I32> numbers, Index start) {
  blame_next_line();
  const auto vectors = numbers.subslice(start, 4).as<Vec<I32, 4>>();
  numbers[0] = lane_sum(vectors[0]);
}

TEST(Alignment, OfAnUncheckedLaunchCountsTheSubsliceAndTheSubbuffer) {
  const Device device = open_check();
  const auto sum_from = [&](std::size_t in_buffer, unsigned in_slice) {
    const Ints powers = tabulate(16, [](int k) { return 1 << k; });
    const Buffer<int> part = device.upload(powers).subbuffer(in_buffer, 8);
    launch_unchecked<sum_first_vector>(device, {}, part, in_slice);
    return part.read()[0];
  };
  EXPECT_EQ(sum_from(0, 4), 0xF0);
  EXPECT_EQ(sum_from(1, 3), 0xF0);
  expect_error_at_line(ErrorKind::check_failed, {"misaligned", "byte 8", "multiple of 16"},
                       [&] { sum_from(0, 2); });
  expect_error_at_line(ErrorKind::check_failed, {"misaligned", "byte 4"}, [&] { sum_from(1, 0); });
}

TEST(Faults, AreListedOnceEachAndNotWithoutEnd) {
  const auto faults_on = [](unsigned lines) {
    return expect_error(ErrorKind::check_failed, {}, [&] {
      run(open_check(), {.grid = {.cubes = 3, .units = 100}}, 100, [&](Input, Output out) {
        for (unsigned k = 1; k <= lines; ++k) out[{k, Location{"many.cpp", k}}] = 1;
      });
    });
  };
  EXPECT_EQ(std::ranges::count(faults_on(2), '\n'), 5);
  EXPECT_THAT(faults_on(50), testing::AllOf(HasSubstr("many.cpp:8:"), testing::EndsWith("and more"),
                                            testing::Not(HasSubstr("many.cpp:9:"))));
}

}  // namespace
}  // namespace cubist::test
