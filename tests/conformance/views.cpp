// Layouts compose, work over any memory, and check every axis of every step.

#include <cstdint>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

using InputView = View<const I32>;

/// 1, 2, 3 ..., so that a read out of range stands out as 0.
Ints counting(int count) {
  return tabulate(count, [](int k) { return k + 1; });
}

/// A view of the numbers 1 to 12 in `rows` of 4, and its elements in row-major order.
struct Case {
  const char* name;
  InputView (*make)(const InputView& matrix);
  Ints shape;
  Ints elements;
};

InputView mirrored(const InputView& matrix) {
  return matrix.remap(matrix.shape(), [last = matrix.shape(1) - 1](const Coordinates& at) {
    return Coordinates{at[0], last - at[1]};
  });
}

const std::vector<Case>& cases() {
  // clang-format off
  static const std::vector<Case> all{
      {"itself", [](auto& m) { return m; }, {3, 4}, counting(12)},
      {"permute", [](auto& m) { return m.permute({1, 0}); },
       {4, 3}, {1, 5, 9, 2, 6, 10, 3, 7, 11, 4, 8, 12}},
      {"permute three axes", [](auto& m) { return m.reshape({3, 2, 2}).permute({2, 0, 1}); },
       {2, 3, 2}, {1, 3, 5, 7, 9, 11, 2, 4, 6, 8, 10, 12}},
      {"slice with a step", [](auto& m) { return m.slice(1, 1, 2, 2); },
       {3, 2}, {2, 4, 6, 8, 10, 12}},
      {"slice over both ends", [](auto& m) { return m.slice(1, Index(0) - 1, 6).slice(0, 1, 1); },
       {1, 6}, {0, 5, 6, 7, 8, 0}},
      {"slice of a slice", [](auto& m) { return m.slice(1, 0, 2).slice(1, 1, 2); },
       {3, 2}, {2, 0, 6, 0, 10, 0}},
      {"empty slice", [](auto& m) { return m.slice(0, 1, 0); }, {0, 4}, {}},
      {"fix", [](auto& m) { return m.fix(1, 2); }, {3}, {3, 7, 11}},
      {"fix out of range", [](auto& m) { return m.fix(1, 4); }, {3}, {0, 0, 0}},
      {"broadcast", [](auto& m) { return m.slice(1, 3, 1).broadcast({2, 3, 2}); },
       {2, 3, 2}, {4, 4, 8, 8, 12, 12, 4, 4, 8, 8, 12, 12}},
      {"broadcast a scalar", [](auto& m) { return m.fix(0, 1).fix(0, 1).broadcast({2}); },
       {2}, {6, 6}},
      {"reshape", [](auto& m) { return m.permute({1, 0}).reshape({2, 7}); },
       {2, 7}, {1, 5, 9, 2, 6, 10, 3, 7, 11, 4, 8, 12, 0, 0}},
      {"reshape a scalar", [](auto& m) { return m.fix(0, 0).fix(0, 1).reshape({2}); }, {2}, {2, 0}},
      {"tiles", [](auto& m) { return m.tiles({2, 3}); }, {2, 2, 2, 3},
       {1, 2, 3, 5, 6, 7, 4, 0, 0, 8, 0, 0, 9, 10, 11, 0, 0, 0, 12, 0, 0, 0, 0, 0}},
      {"tile", [](auto& m) { return m.tile({2, 3}, {0, 1}); }, {2, 3}, {4, 0, 0, 8, 0, 0}},
      {"swizzle", [](auto& m) { return m.swizzle({.bits = 2, .shift = 2}); },
       {3, 4}, {1, 2, 3, 4, 6, 5, 8, 7, 11, 12, 9, 10}},
      {"swizzle pairs", [](auto& m) { return m.swizzle({1, 1, 1}).fix(0, 1); }, {4}, {7, 8, 5, 6}},
      {"a user's layout", [](auto& m) { return mirrored(m).slice(0, 1, 2); },
       {2, 4}, {8, 7, 6, 5, 12, 11, 10, 9}},
      {"strides past the slice",
       [](auto& m) { return InputView(m.data(), Layout::strided({2, 3}, {1, 6})); },
       {2, 3}, {1, 7, 0, 2, 8, 0}},
  };
  // clang-format on
  return all;
}

/// Each case writes its shape, its size, and for `units` flat positions the element and whether
/// it is there.
void expect_cases(const Device& device, bool has_constant_shape, bool wide_index) {
  constexpr int units = 26;
  constexpr int words_per_case = 8 + (2 * units);
  const auto kernel = [&](Input in, Output all_out) {
    const InputView matrix(in, {has_constant_shape ? Index(3) : in.size() / 4,
                                has_constant_shape ? Index(4) : in.size() / 3});
    std::size_t first = 0;
    for (const Case& each : cases()) {
      const Slice<I32> out = all_out.subslice(first, words_per_case);
      first += words_per_case;
      const InputView view = each.make(matrix);
      for (int axis = 0; axis < view.rank(); ++axis) {
        if_ (unit_pos() == 0) out[axis] = cast<I32>(view.shape(axis));
      }
      if_ (unit_pos() == 0) out[7] = cast<I32>(view.size());
      const Coordinates at = unflatten(unit_pos(), view.shape());
      out[8 + unit_pos()] = view[at];
      out[8 + units + unit_pos()] = cast<I32>(view.contains(at));
    }
  };
  const Ints found =
      run(device, {.in = counting(12), .grid = {.units = units}, .wide_index = wide_index},
          cases().size() * words_per_case, kernel);
  auto next = found.begin();
  for (const Case& each : cases()) {
    SCOPED_TRACE(each.name);
    Ints expected = each.shape;
    expected.resize(7, unwritten);
    expected.push_back(static_cast<int>(each.elements.size()));
    expected.insert(expected.end(), each.elements.begin(), each.elements.end());
    expected.resize(8 + units);
    for (int k = 0; k < units; ++k) expected.push_back(expected[8 + k] != 0 ? 1 : 0);
    expect_same({next, next + words_per_case}, expected);
    next += words_per_case;
  }
}

DEVICE_TEST(Views, LayoutsOfHostNumbers) { expect_cases(device, true, false); }
DEVICE_TEST(Views, LayoutsOfDeviceNumbers) { expect_cases(device, false, false); }
DEVICE_TEST(Views, LayoutsWithAWideIndex) { expect_cases(device, false, true); }

DEVICE_TEST(Views, CoordinatesAreCheckedInTheirOwnType) {
  expect_in_every_form(device, {1, -1, 4, 0, 10, 20, 30, 40, 50, 60, 70, 80},
                       {60, 0, 0, 0, 0, 0, 0, 1, 0, 0, 20}, [](Input in, Output out) {
                         const InputView view(in.subslice(4, 8), {2, 4});
                         const I64 wraps_to_one = cast<I64>(in[0]) + (std::int64_t{1} << 32U);
                         out[0] = view[{in[0], cast<U8>(in[0])}];
                         out[1] = view[{in[0], in[1]}];
                         out[2] = view[{in[3], in[2]}];
                         out[3] = view[{0, wraps_to_one}];
                         out[4] = view[{1, -1}];
                         out[5] = view[{1, cast<I8>(in[1])}];
                         out[6] = view[{0, (std::uint64_t{1} << 32U) + 1}];
                         out[7] = cast<I32>(view.contains({in[0], 3}));
                         out[8] = cast<I32>(view.contains({0, wraps_to_one}));
                         out[9] = cast<I32>(view.contains({1, cast<I8>(in[1])}));
                         out[10] = view.fix(0, 0)[in[0]];
                       });
}

DEVICE_TEST(Views, WritesOutOfRangeOnAnAxisAreDropped) {
  constexpr int u = unwritten;
  expect_outputs(device, {.grid = {.units = {4, 4}}}, {u, u, u, u, 0, 1, u, 10, 11, u, u},
                 [](Input /*in*/, Output out) {
                   const View<I32> corner = View(out, {3, 3}).slice(0, 1, 4).slice(1, 1, 4);
                   corner[{unit_pos_y(), unit_pos_x()}] =
                       cast<I32>((unit_pos_y() * 10) + unit_pos_x());
                 });
}

DEVICE_TEST(Views, ArgumentsAreReadWhenGiven) {
  expect_in_every_form(device, {1, 20, 30}, {20, 20, 7}, [](Input in, Output out) {
    Index start = cast<Index>(in[0]);
    const InputView view = InputView(in, {3}).slice(0, start, 2);
    start += 1;
    out[0] = view[0];
    Coordinates at{0};
    const I32& element = view[at];
    at[0] += 1;
    out[1] = element;
    const View<I32> own(local<I32>(4), {2, 2});
    own[{in[0], 0}] += 7;
    out[2] = View<const I32>(own).permute({1, 0})[{0, 1}];
  });
}

DEVICE_TEST(Views, TransposeThroughSwizzledSharedMemory) {
  static constexpr int rows = 37;
  static constexpr int columns = 21;
  const Ints transposed =
      tabulate(rows * columns, [](int k) { return (k % rows * columns) + (k / rows) + 1; });
  const Trial trial{.in = counting(rows * columns), .grid = {.cubes = {2, 3}, .units = {16, 16}}};
  expect_outputs(device, trial, transposed, [](Input in, Output out) {
    const auto staged = View(shared<I32>(256), {16, 16}).swizzle({.bits = 4, .shift = 4});
    const Coordinates unit{unit_pos_y(), unit_pos_x()};
    staged[unit] = View(in, {rows, columns}).tile({16, 16}, {cube_pos_y(), cube_pos_x()})[unit];
    sync_cube();
    View(out, {columns, rows}).tile({16, 16}, {cube_pos_x(), cube_pos_y()})[unit] =
        staged.permute({1, 0})[unit];
  });
}

DEVICE_TEST(Views, MistakesAreRefusedAtTheirLine) {
  const auto refuses = [&](const std::string& phrase, void (*misuse)(const InputView&)) {
    expect_refused(device, ErrorKind::invalid_kernel, {phrase}, [&](Input in, Output out) {
      misuse(InputView(in, {2, 3}));
      out[0] = 1;
    });
  };
  refuses("this position has 1 number, but the rank is 2", [](const InputView& view) {
    blame_next_line();
    static_cast<void>(view[0]);
  });
  refuses("there is no axis 2 at rank 2", [](const InputView& view) {
    blame_next_line();
    static_cast<void>(view.slice(2, 0, 1).fix(-1, 0).fix(5, 0).shape(9));
  });
  refuses("each of the axes {0, 1} once, but was given {1, 1}", [](const InputView& view) {
    blame_next_line();
    static_cast<void>(view.permute({1, 1}).permute({7})[{0, 0}]);
  });
  refuses("rank 2 cannot be broadcast to rank 1", [](const InputView& view) {
    blame_next_line();
    static_cast<void>(view.broadcast({4})[0]);
  });
  refuses("the shape of a tile has 1 number", [](const InputView& view) {
    blame_next_line();
    static_cast<void>(view.tiles({4}).tile({1, 1}, {})[0]);
  });
  refuses("the list of strides has 1 number", [](const InputView& view) {
    blame_next_line();
    static_cast<void>(Layout::strided(view.shape(), {1}).offset({1, 1}));
  });
  refuses("but was given 3, 0 and 0", [](const InputView& view) {
    blame_next_line();
    static_cast<void>(view.swizzle({.bits = 3}));
  });
  refuses("the result of this layout has 1 number", [](const InputView& view) {
    blame_next_line();
    const InputView wrong = view.remap({6}, [](const Coordinates& at) { return at; });
    static_cast<void>(wrong[0]);
  });
  refuses("give a slice a shape with View", [](const InputView& view) {
    blame_next_line();
    const Tensor<const I32> tensor(view.data(), {2, 3});
  });
}

}  // namespace
}  // namespace cubist::test
