// A kernel that breaks a rule gets an error at the user's line, or else the right result.

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

void expect_invalid(const Device& device, const Phrases& phrases, const IntKernel& kernel,
                    Location where = Location::current()) {
  expect_refused(device, ErrorKind::invalid_kernel, phrases, kernel, where);
}

void expect_path_dependence(const Device& device, const IntKernel& kernel,
                            Location where = Location::current()) {
  expect_invalid(device, {"depends on the path", "host variable", "device variable"}, kernel,
                 where);
}

/// For a fault that shows at more than one of the user's lines.
void expect_invalid_in_this_file(const Device& device, const Phrases& phrases,
                                 const IntKernel& kernel, Location where = Location::current()) {
  const std::string message = expect_error(
      ErrorKind::invalid_kernel, phrases, [&] { run(device, {.in = {1}}, 1, kernel); }, where);
  EXPECT_THAT(message, testing::StartsWith("diagnostics.cpp:"));
}

DEVICE_TEST(HostState, CounterUsedAfterALoop) {
  expect_path_dependence(device, [](Input in, Output out) {
    int trips = 0;
    cite_next_line();
    for ([[maybe_unused]] const Index i : range(in.size())) ++trips;
    blame_next_line();
    out[0] = trips;
  });
}

DEVICE_TEST(HostState, CounterUsedInALoop) {
  expect_path_dependence(device, [](Input in, Output out) {
    int trips = 0;
    cite_next_line();
    for (const Index i : range(in.size())) {
      blame_next_line();
      out[0] += in[i] * trips++;
    }
  });
}

DEVICE_TEST(HostState, CounterThatActsOnlyAfterSomeTrips) {
  expect_path_dependence(device, [](Input in, Output out) {
    int stage = 0;
    for (const Index i : range(in.size())) {
      blame_next_line();
      if (++stage == 40) out[i] = 1;
    }
  });
}

DEVICE_TEST(HostState, CounterInAnArmThatMayJump) {
  expect_path_dependence(device, [](Input in, Output out) {
    int stage = 0;
    for (const Index i : range(in.size())) {
      if_ (in[i] > 0) {
        blame_next_line();
        if (++stage == 40) out[i] = 1;
        if_ (in[i] > 9) return;
        continue;
      }
      out[i] = 0;
    }
    out[0] = 2;
  });
}

DEVICE_TEST(HostState, FlagSetInABranch) {
  expect_path_dependence(device, [](Input in, Output out) {
    bool flag = false;
    cite_next_line();
    if_ (in[0] > 0) flag = true;
    blame_next_line();
    out[0] = flag ? 1 : 2;
  });
}

DEVICE_TEST(HostState, FlagUsedOnlyInALaterArm) {
  expect_path_dependence(device, [](Input in, Output out) {
    int host = 0;
    if_ (in[0] > 0) host = 1;
    if_ (in[1] > 0) {
      out[0] = 5;
    } else {
      blame_next_line();
      out[0] = host;
    }
    out[0] += 1;
  });
}

DEVICE_TEST(HostState, SlicesSwappedInALoop) {
  expect_path_dependence(device, [](Input in, Output /*out*/) {
    Slice<I32> front = local<I32>(1);
    Slice<I32> back = local<I32>(1);
    for (const Index i : range(in.size())) {
      blame_next_line();
      back[0] = front[0] + in[i];
      std::swap(front, back);
    }
  });
}

DEVICE_TEST(HostState, ValueThatEscapesItsBlock) {
  expect_invalid(device, {"outside its device block", "declare it before"},
                 [](Input in, Output out) {
                   std::optional<I32> escaped;
                   if_ (in[0] > 0) {
                     cite_next_line();
                     escaped.emplace(in[0]);
                   }
                   blame_next_line();
                   if (escaped) out[0] = *escaped;
                 });
}

DEVICE_TEST(HostState, SliceAdvancedInALoop) {
  expect_invalid(device, {"the slice made at", "keep an offset in an Index"},
                 [](Input in, Output out) {
                   Slice<const I32> rest = in;
                   for (const Index i : range(in.size())) {
                     blame_next_line();
                     out[i] = rest[0];
                     cite_next_line();
                     rest = rest.subslice(1, in.size());
                   }
                 });
}

DEVICE_TEST(HostState, ValueOfAnotherKernel) {
  std::optional<I32> kept;
  run(device, {.in = {1}}, 1, [&](Input in, Output /*out*/) { kept.emplace(in[0]); });
  expect_invalid(device, {"belongs to another kernel"}, [&](Input /*in*/, Output out) {
    blame_next_line();
    out[0] = *kept;
  });
}

DEVICE_TEST(HostState, ValueOrSliceMadeOutsideTheKernel) {
  I32 outside = 1;
  const Slice<I32> slice = device.zeros<int>(1);
  expect_invalid(device, {"made outside the kernel", "parameter"},
                 [&](Input /*in*/, Output /*out*/) {
                   blame_next_line();
                   outside = 2;
                 });
  expect_invalid(device, {"made outside the kernel", "parameter"},
                 [&](Input /*in*/, Output /*out*/) {
                   blame_next_line();
                   slice[0] = 2;
                 });
}

I32 first_positive(Input in) {
  for (const Index i : range(in.size())) {
    if_ (in[i] > 0) return in[i];
  }
  return -1;
}

void add_unless_negative(const I32& x, I32& sum) {
  if_ (x < 0) return;
  sum += x;
}

DEVICE_TEST(Jumps, EarlyReturnWithoutCall) {
  expect_invalid(device, {"call("}, [](Input in, Output out) {
    blame_next_line();
    out[0] = first_positive(in) + 1;
  });
  expect_invalid_in_this_file(device, {"call("}, [](Input in, Output out) {
    add_unless_negative(in[0], out[0]);
    out[0] += 1;
  });
}

DEVICE_TEST(Jumps, EarlyReturnAtTheEndOfALoopNeedsNoCall) {
  expect_in_every_form(device, {3, -1, 4}, {7}, [](Input in, Output out) {
    out[0] = 0;
    for (const Index i : range(in.size())) add_unless_negative(in[i], out[0]);
  });
}

DEVICE_TEST(Jumps, OutOfANativeLoop) {
  for (const bool continues : {false, true}) {
    expect_invalid_in_this_file(device, {"native loop", "unroll(n)"}, [&](Input in, Output out) {
      for (int k = 0; k < 6; ++k) {
        if_ (in[k] > 9) {
          if (continues) continue;
          break;
        }
        out[0] += in[k];
      }
      out[0] += 1;
    });
  }
  expect_invalid_in_this_file(device, {"forever()"}, [](Input in, Output out) {
    for (;;) {
      if_ (out[0] > 9) break;
      out[0] += in[0];
    }
    out[0] = 0;
  });
}

class CountsExits {
 public:
  explicit CountsExits(I32& count) : count_(count) {}
  CountsExits(const CountsExits&) = delete;
  CountsExits& operator=(const CountsExits&) = delete;
  ~CountsExits() { count_ += 1; }

 private:
  I32& count_;
};

DEVICE_TEST(Jumps, PastADestructorThatRecords) {
  expect_invalid_in_this_file(device, {"destructor"}, [](Input in, Output out) {
    const CountsExits guard(out[0]);
    if_ (in[0] > 0) return;
    out[0] = 5;
  });
}

DEVICE_TEST(Jumps, DestructorThatRecordsIsRightWhereNoJumpPassesIt) {
  expect_in_every_form(device, {3}, {13}, [](Input in, Output out) {
    out[0] = 0;
    for (const I32 k : range(in[0])) {
      const CountsExits guard(out[0]);
      if_ (k == 1) out[0] += 10;
    }
  });
}

DEVICE_TEST(Jumps, LogicalOperatorCalledAsAFunction) {
  expect_invalid(device, {"only as operators"}, [](Input in, Output out) {
    blame_next_line();
    out[0] = cast<I32>(operator&&({}, in[0] > 0));
  });
}

DEVICE_TEST(Types, NumberThatDoesNotFit) {
  expect_invalid(device, {"256 does not fit U8"}, [](Input in, Output out) {
    blame_next_line();
    out[0] = cast<I32>(cast<U8>(in[0]) + 256);
  });
  expect_invalid(device, {"70000 does not fit F16"}, [](Input in, Output out) {
    blame_next_line();
    out[0] = cast<I32>(cast<F16>(in[0]) * 70000);
  });
  expect_invalid(device, {"-129 does not fit I8"}, [](Input /*in*/, Output /*out*/) {
    I8 x;
    blame_next_line();
    x = -129;
  });
  expect_invalid(device, {"4294967296 does not fit Index"}, [](Input in, Output out) {
    blame_next_line();
    out[in.size() + (1LL << 32)] = 1;
  });
  expect_invalid(device, {"0.5 does not fit I32"}, [](Input in, Output out) {
    blame_next_line();
    out[0] = cast<I32>(cast(type_of<I32>, in[0]) * 0.5);
  });
}

DEVICE_TEST(Types, NegativeRangeOfHostNumbersNamesI32) {
  expect_invalid(device, {"a negative start", "I32"}, [](Input /*in*/, Output out) {
    blame_next_line();
    for (const Index k : range(-1, 2)) out[k] = 1;
  });
}

DEVICE_TEST(Types, ChosenAtLaunchDoNotMix) {
  expect_invalid(device, {"F16 is used where F32 is needed", "cast"},
                 [](Input /*in*/, Output /*out*/) {
                   const Float narrow(type_of<F16>, 1);
                   Float wide(type_of<F32>, 1);
                   blame_next_line();
                   wide += narrow;
                 });
  expect_invalid(device, {"F32 is used where an integer is needed"}, [](Input in, Output out) {
    blame_next_line();
    out[0] = cast<I32>(cast(type_of<F32>, in[0]) % 2);
  });
  expect_invalid(device, {"I32 is used where a float is needed"}, [](Input in, Output out) {
    blame_next_line();
    out[0] = cast<I32>(sqrt(cast(type_of<I32>, in[0])));
  });
}

DEVICE_TEST(Types, MismatchedWidths) {
  for (const bool assigns : {false, true}) {
    expect_invalid(device, {"widths differ", "width 2", "width 4"},
                   [&](Input /*in*/, Output /*out*/) {
                     const Vec<F32> two(type_of<Vec<F32, 2>>, 1);
                     Vec<F32> four(type_of<Vec<F32, 4>>, 1);
                     blame_next_line();
                     assigns ? four = two : four += two;
                   });
  }
  expect_invalid(device, {"lanes, not 3"}, [](Input /*in*/, Output /*out*/) {
    blame_next_line();
    const Vec<F32> three(Type{Element::f32, 3}, 1);
  });
}

DEVICE_TEST(Types, BitCastOfAnotherSize) {
  expect_invalid(device, {"I32 has 4 bytes", "F64 has 8"}, [](Input in, Output out) {
    blame_next_line();
    out[0] = cast<I32>(bit_cast<F64>(in[0]));
  });
}

DEVICE_TEST(Types, FaultInsideTheStandardLibraryNamesTheUsersLine) {
  expect_invalid(device, {"F16", "F32"}, [](Input /*in*/, Output /*out*/) {
    Float narrow(type_of<F16>, 1);
    blame_next_line();
    std::swap(narrow, std::array{Float(type_of<F32>, 1)}[0]);
  });
}

DEVICE_TEST(Memory, OrderThatTheOperationCannotHave) {
  expect_invalid(device, {"load", "release"}, [](Input /*in*/, Output out) {
    blame_next_line();
    out[1] = out.as<Atomic<I32>>()[0].load(std::memory_order_release);
  });
  expect_invalid(device, {"store", "acquire"}, [](Input /*in*/, Output out) {
    blame_next_line();
    out.as<Atomic<I32>>()[0].store(1, std::memory_order_acq_rel);
  });
}

DEVICE_TEST(Memory, ArraysOfImpossibleSizes) {
  expect_invalid(device, {"cannot have -2 elements"}, [](Input /*in*/, Output /*out*/) {
    blame_next_line();
    local<F32>(-2);
  });
  const Target& limits = device.properties().target;
  for (const bool is_shared : {true, false}) {
    const std::size_t most = is_shared ? limits.max_shared_bytes : limits.max_local_bytes;
    expect_refused(device, ErrorKind::limit_exceeded,
                   {std::to_string(most + 1), is_shared ? "shared" : "local", std::to_string(most)},
                   [&](Input /*in*/, Output /*out*/) {
                     blame_next_line();
                     is_shared ? shared<U8>(most + 1) : local<U8>(most + 1);
                   });
  }
}

DEVICE_TEST(Memory, BadConstantTables) {
  expect_invalid(device, {"3 numbers", "Vec<I32, 2>"}, [](Input /*in*/, Output /*out*/) {
    blame_next_line();
    constants<Vec<I32, 2>>({1, 2, 3});
  });
  expect_invalid(device, {"host numbers, not device values"}, [](Input in, Output /*out*/) {
    blame_next_line();
    constants<I32>(std::array{in[0]});
  });
  expect_invalid(device, {"300 does not fit U8"}, [](Input /*in*/, Output /*out*/) {
    blame_next_line();
    constants<U8>({1, 300});
  });
}

DEVICE_TEST(Memory, LocalArraysThatFitOnlyOneAtATime) {
  const std::size_t most = device.properties().target.max_local_bytes;
  expect_refused(device, ErrorKind::limit_exceeded,
                 {std::to_string(2 * most), "local", std::to_string(most)},
                 [&](Input in, Output out) {
                   const Slice<U8> first = local<U8>(most);
                   blame_next_line();
                   const Slice<U8> second = local<U8>(most);
                   first[in[0]] = second[in[1]] = 1;
                   out[unit_pos()] = cast<I32>(first[in[2]] + second[in[3]]);
                 });
}

DEVICE_TEST(Memory, LocalArraySeenAsAnotherType) {
  expect_invalid(device, {"local array", "bit_cast"}, [](Input /*in*/, Output /*out*/) {
    blame_next_line();
    local<I32>(2).as<U8>()[0] = 1;
  });
}

DEVICE_TEST(Memory, FreeingWhatIsNotAWholeSharedArray) {
  for (const bool is_buffer : {false, true}) {
    expect_invalid(device, {"free_shared needs the whole array"}, [&](Input /*in*/, Output out) {
      blame_next_line();
      free_shared(is_buffer ? out : shared<I32>(4).subslice(0, 2));
    });
  }
}

DEVICE_TEST(Memory, SharedArrayUsedAfterItIsFreed) {
  expect_invalid(device, {"after free_shared"}, [](Input /*in*/, Output /*out*/) {
    const Slice<I32> array = shared<I32>(128);
    cite_next_line();
    free_shared(array);
    blame_next_line();
    array[unit_pos()] = 1;
  });
}

}  // namespace
}  // namespace cubist::test
