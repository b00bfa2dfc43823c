// Device switches and variants, loops over slices and host numbers, and outlined functions.

#include <cstdint>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

/// Each unit runs `body` on its own input.
void expect_each(const Device& device, const Ints& in, const Ints& expected,
                 const std::function<I32(const I32&)>& body, Location where = Location::current()) {
  expect_outputs(
      device, {.in = in, .grid = {.cubes = 1, .units = in.size()}}, expected,
      [&](Input values, Output out) {
        out[unit_pos()] = call([&] { return body(values[unit_pos()]); });
      },
      where);
}

DEVICE_TEST(Switch, HasCasesFallThroughAndADefault) {
  expect_each(device, {0, 1, 2, 3, 4, -1}, {110, 123, 103, -1, 109, 109}, [](const I32& kind) {
    I32 result = 100;
    switch_ (kind, 4) {
      case 0: result += 10; break;
      case 1: result += 20; [[fallthrough]];
      case 2: result += 3; break;
      case 3: return I32(-1);
      default: result += 9;
    }
    return result;
  });
}

DEVICE_TEST(Switch, IgnoresACaseThatIsNotAmongItsLabels) {
  expect_each(device, {0, 1, 2, 10, -1}, {11, 99, 99, 39, 99}, [](const I32& kind) {
    I32 result;
    switch_ (kind, 1) {
      case 0: result = 10; break;
      case 1: result = 20; break;
      default: result = 90;
    }
    switch_ (kind, {10, 200}) {
      case 0: result += 5; break;
      case 10: result = 39; break;
      default: result += select(kind == 0, 1, I32(9));
    }
    return result;
  });
}

enum class Code : std::int16_t { low = -7, middle = 0, high = 1000 };

DEVICE_TEST(Switch, TakesSparseLabelsOfAnEnum) {
  expect_each(device, {1000, 0, -7, 1}, {3, 2, 1, 0}, [](const I32& code) {
    I32 result;
    switch_ (code, {Code::high, Code::low, Code::middle}) {
      case Code::low: result = 1; break;
      case Code::middle: result = 2; break;
      case Code::high: result = 3; break;
    }
    return result;
  });
}

DEVICE_TEST(Switch, InALoop) {
  expect_in_every_form(device, {0, 1, 2, 0, 3, 0}, {2 * (1 + 10) + 1 + 10 + 10},
                       [](Input in, Output out) {
                         I32 total;
                         for (const I32& step : in.subslice(0, 5)) {
                           switch_ (step, 3) {
                             case 0: total += 1; break;
                             case 1: total *= 2; continue;
                             case 2: continue;
                             default: break;
                           }
                           total += 10;
                         }
                         out[0] = total;
                       });
}

DEVICE_TEST(Switch, OfManyCases) {
  const Ints in{0, 1, 150, 299, 300};
  expect_each(device, in, {0, 3, 22'800, 89'999, 90'600 - 1000}, [](const I32& kind) {
    const detail::Switch chosen(kind, 300);
    const int label = chosen.label();
    return label < 300 ? kind * (label + 2) : I32(89'600);
  });
}

struct Square {
  I32 side;
};
struct Box {
  I32 width;
  I32 height;
};

struct Area {
  I32 operator()(const Square& square) const { return square.side * square.side; }
  I32 operator()(const Box& box) const { return box.width * box.height; }
  I32 operator()(const I32& given) const { return given; }
};

DEVICE_TEST(Variants, AreChosenOnTheDevice) {
  expect_each(device, {3, 4, 5, 6}, {9, 1008, 5, 1012}, [](const I32& n) {
    Variant<Square, Box, I32> shape = Square{n};
    if_ (n % 2 == 0) shape = Box{n, 2};
    shape = call([&]() -> decltype(shape) {
      if_ (n == 5) return n;
      return shape;
    });
    return shape.visit(Area{}) + select(shape.holds<Box>(), I32(1000), 0);
  });
}

DEVICE_TEST(Loops, OverTheElementsOfASlice) {
  expect_outputs(device, {.in = {1, 2, 3, -1, 5}}, {6, 6, 6}, [](Input in, Output out) {
    I32 sum;
    for (const I32& x : in) {
      if_ (x < 0) break;
      sum += x;
    }
    for (I32& x : out) x = sum;
  });
}

DEVICE_TEST(Loops, OverNegativeHostNumbers) {
  expect_in_every_form(device, {1, 2, 4}, {3, -6}, [](Input in, Output out) {
    out[0] = out[1] = 0;
    for (const I32 d : range(-1, 2)) out[0] += d * in[d + 1];
    for (const I32 d : range(0, -4, -1)) out[1] += d;
  });
  expect_refused(device, ErrorKind::invalid_kernel, {"declare its counter as an I32"},
                 [](Input, Output out) {
                   blame_next_line();
                   for (Index d : range(-1, 2)) out[0] = cast<I32>(d);
                 });
}

DEVICE_TEST(Loops, UnrolledOnesKeepTheirTrips) {
  for (const int count : {0, 3, 4, 11}) {
    int expected = 0;
    for (int k = 1; k < count; k += 2) expected = (3 * expected) + k;
    expect_in_every_form(device, {count}, {expected, count / 2}, [](Input in, Output out) {
      I32 mixed, trips;
      for (const I32 k : range(1, in[0], 2).unrolled(4)) {
        mixed = (3 * mixed) + k;
        if_ (k < 0) continue;
        ++trips;
      }
      out[0] = mixed;
      out[1] = trips;
    });
  }
}

DEVICE_TEST(Loops, UnrolledOnesKeepAPlanesUnitsTogether) {
  if (device.properties().target.plane_size < 4) GTEST_SKIP() << "its planes are too narrow";
  expect_each(device, {1, 2, 3, 4}, {4, 43, 432, 4321}, [](const I32& count) {
    I32 digits;
    for ([[maybe_unused]] const I32 k : range(count).unrolled(2))
      digits = (10 * digits) + plane_sum(I32(1));
    return digits;
  });
}

I32 collatz_steps(I32 n) {
  I32 steps;
  while_ (n != 1) {
    if_ (n <= 0) return I32(-1);
    n = select(n % 2 == 0, n / 2, (3 * n) + 1);
    ++steps;
  }
  return steps;
}

DEVICE_TEST(Outlined, FunctionsGiveWhatInlinedOnesDo) {
  expect_each(device, {1, 6, 0, 27}, {0 + 1000, 8 + 16'000, -1, 111 + 18'000}, [](const I32& n) {
    I32 calls;
    const auto steps = [&](const I32& from) {
      return outline([&] {
        ++calls;
        return collatz_steps(from);
      });
    };
    const I32 own = steps(n);
    return own + (1000 * steps(n + 1)) + calls - 2;
  });
}

void many_calls(Slice<I32> all, Comptime<bool> is_outlined) {
  for (const int k : unroll(16)) {
    const I32 from = all[k];
    const auto body = [&] {
      I32 n = from;
      for (int round = 0; round < 8; ++round) n = call([&] { return collatz_steps(n); });
      return n;
    };
    all[k] = is_outlined ? outline(body) : call(body);
  }
}

TEST(Outlined, FunctionsAreCompiledOnce) {
  const auto size = [](bool is_outlined) {
    const Buffer<int> all = Device::open("cpu").zeros<int>(16);
    return compile<many_calls>(target_named("sm_90"), {}, all, is_outlined).text.size();
  };
  EXPECT_LT(4 * size(true), size(false));
}

DEVICE_TEST(Cubes, VoteAsAWhole) {
  expect_outputs(device, {.grid = {.cubes = 1, .units = 100}}, Ints(100, 1 + 4 + (16 * 7)),
                 [](Input, Output out) {
                   const Index own = unit_pos();
                   I32 rounds;
                   while_ (cube_any(cast<Index>(rounds) < own % 8)) ++rounds;
                   out[own] = cast<I32>(cube_any(own == 99)) + (2 * cast<I32>(cube_any(own > 99))) +
                              (4 * cast<I32>(cube_all(own < 100))) +
                              (8 * cast<I32>(cube_all(own != 64))) + (16 * rounds);
                 });
}

}  // namespace
}  // namespace cubist::test
