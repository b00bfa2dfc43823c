#include <string>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

DEVICE_TEST(Assertions, ThatHoldChangeNothing) {
  expect_in_every_form(device, {3}, {6}, [](Input in, Output out) {
    device_assert(in[0] == 3);
    if_ (in[0] > 5) device_assert(false, "not reached");
    out[0] = 2 * in[0];
  });
}

DEVICE_TEST(Assertions, ThrowTheirMessageAtTheNextRead) {
  for (const bool unchecked : {false, true}) {
    const Trial trial{.in = tabulate(200, [](int k) { return k == 131 ? -7 : k; }),
                      .grid = {.cubes = 2, .units = 100},
                      .unchecked = unchecked};
    expect_error_at_line(
        ErrorKind::check_failed, {"input 131 is -7, or [-3.5, -3.5] {halved}"}, [&] {
          run(device, trial, 1, [](Input in, Output /*out*/) {
            const Index i = absolute_pos();
            const Vec<F32, 2> half(cast<F32>(in[i]) / 2);
            blame_next_line();
            device_assert(in[i] >= 0, "{} {} is {}, or {} {{halved}}", "input", i, in[i], half);
          });
        });
    device.sync();  // it is thrown once
  }
}

DEVICE_TEST(Assertions, NeedNoMessageAndMayFailEverywhere) {
  expect_error_at_line(ErrorKind::check_failed, {"assertion failed"}, [&] {
    run(device, {.in = {0}, .grid = {.cubes = 8, .units = 64}}, 1, [](Input in, Output /*out*/) {
      blame_next_line();
      device_assert(in[0] != 0);
    });
  });
}

DEVICE_TEST(Assertions, ComeAfterThePrintsOfTheirKernel) {
  testing::internal::CaptureStdout();
  expect_error(ErrorKind::check_failed, {"bad 4"}, [&] {
    run(device, {.in = {4}}, 1, [](Input in, Output /*out*/) {
      print("saw {}\n", in[0]);
      device_assert(in[0] == 0, "bad {}", in[0]);
    });
  });
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "saw 4\n");
}

DEVICE_TEST(Assertions, HaveTheirFormatChecked) {
  expect_refused(device, ErrorKind::invalid_kernel, {"at most 24 lanes"}, [](Input in, Output) {
    blame_next_line();
    device_assert(in[0] == 0, "{}", Vec<I32, 32>(in[0]));
  });
}

void copy_positive(Slice<const I32> in, Slice<I32> out) {
  device_assert(in[0] > 0, "{} is not positive", in[0]);
  out[0] = in[0];
}

class TwoStreams {
 public:
  explicit TwoStreams(const Device& device)
      : good(device.upload({1})),
        bad(device.upload({-1})),
        out(device.zeros<int>(1)),
        other_out(device.zeros<int>(1)),
        one(Stream::create(device)),
        other(Stream::create(device)) {
    device.sync();
  }

  Buffer<int> good, bad, out, other_out;
  Stream one, other;
};

void expect_failure(const std::function<void()>& wait, Location where = Location::current()) {
  expect_error(ErrorKind::check_failed, {"-1 is not positive"}, wait, where);
}

DEVICE_TEST(Assertions, AreLeftToTheirOwnStream) {
  if (is_interpreter(device)) GTEST_SKIP() << "check has one list of faults";
  const TwoStreams with(device);
  launch<copy_positive>(with.one, {}, with.bad, with.out);
  launch<copy_positive>(with.other, {}, with.good, with.other_out);
  with.other.sync();
  EXPECT_EQ(with.other_out.read(), Ints{1});
  expect_failure([&] { with.one.sync(); });
}

DEVICE_TEST(Assertions, ReachWhoeverReadsWhatDependsOnThem) {
  const TwoStreams with(device);
  launch<copy_positive>(with.one, {}, with.bad, with.out);
  with.other.copy(with.out, with.other_out);
  expect_failure([&] { static_cast<void>(with.other_out.read()); });

  launch<copy_positive>(with.one, {}, with.bad, with.out);
  expect_failure([&] {
    const Reading reading(with.other, with.out);
    static_cast<void>(reading.wait());
  });

  launch<copy_positive>(with.one, {}, with.bad, with.out);
  expect_failure([&] { device.sync(); });
}

DEVICE_TEST(Assertions, FailAtEachReplayOnAnyStream) {
  const TwoStreams with(device);
  const Graph graph =
      Graph::capture(with.one, [&] { launch<copy_positive>(with.one, {}, with.bad, with.out); });
  device.sync();
  for (const Stream& stream : {with.one, with.other}) {
    graph.replay(stream);
    expect_failure([&] { stream.sync(); });
  }
}

TEST(Assertions, CannotBeExported) {
  expect_error(ErrorKind::unsupported, {"assertions.cpp:", "device_assert"}, [] {
    static_cast<void>(compile<copy_positive>(target_named("sm_90"), {.units = 1},
                                             placeholder<int>(), placeholder<int>()));
  });
}

}  // namespace
}  // namespace cubist::test
