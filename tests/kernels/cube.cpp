// Reductions and scans inside a kernel.

#include "support/placed.hpp"

namespace cubist::test {
namespace {

/// The function `x * times + plus`. Composing them is associative and not commutative.
template <class T>
struct Line {
  T times;
  T plus;
};

constexpr auto then = []<class T>(const Line<T>& first, const Line<T>& second) {
  return Line<T>{first.times * second.times, (first.plus * second.times) + second.plus};
};

void try_groups(const Device& device, int units, const Ints& groups) {
  constexpr int trips = 2;
  SCOPED_TRACE(std::to_string(units) + " units");
  Ints expected;
  for (int trip = 0; trip < trips; ++trip) {
    for (const int group : groups) {
      const int size = group == 0 ? units : group;
      for (int first = 0; first < units; first += size) {
        std::vector<Line<unsigned>> running{{1, 0}};
        for (int unit = first; unit < first + size; ++unit) {
          running.push_back(
              then(running.back(), Line<unsigned>{(2U * unit) + 3, unsigned(unit + trip)}));
        }
        for (int k = 0; k < size; ++k) {
          for (const int end : {size, k + 1, k, size})
            expected.push_back(static_cast<int>(running[end].plus));
        }
      }
    }
  }
  expect_outputs(device, {.grid = {.units = units}}, expected, [&](Input, Output out) {
    for (const Index trip : range(trips)) {
      const Line<U32> own{cast<U32>(unit_pos()) * 2 + 3, cast<U32>(unit_pos() + trip)};
      for (std::size_t k = 0; k < groups.size(); ++k) {
        const auto scanned = kernels::cube_scan(own, {1, 0}, then, {.group = groups[k]});
        Index place = ((trip * groups.size() + k) * units + unit_pos()) * 4;
        for (const Line<U32>& result : {kernels::cube_reduce(own, then, {.group = groups[k]}),
                                        scanned.inclusive, scanned.exclusive, scanned.total}) {
          out[place++] = cast<I32>(result.plus);
        }
      }
    }
  });
}

DEVICE_TEST(Cube, KeepsTheOrderInEveryKindOfGroup) {
  const bool is_small = device.properties().target.max_units < 384;
  is_small ? try_groups(device, 96, {0, 1, 4, 32, 48}) : try_groups(device, 384, {0, 1, 4, 64, 96});
  try_groups(device, 21, {0, 7});
}

DEVICE_TEST(Cube, SumsVectors) {
  const Ints expected = tabulate(64 * 2, [](int k) { return k % 2 == 0 ? 64 * 63 / 2 : k - 1; });
  expect_outputs(device, {.grid = {.units = {16, 4}}}, expected, [](Input, Output out) {
    const Vec<F32, 2> own{cast<F32>(unit_pos()), 2};
    out[unit_pos() * 2] = cast<I32>(kernels::cube_sum(own)[0]);
    out[unit_pos() * 2 + 1] = cast<I32>(kernels::cube_prefix_sums(own).exclusive[1]);
  });
}

DEVICE_TEST(Cube, MistakesNameTheCallersLine) {
  expect_refused(device, ErrorKind::invalid_kernel, {"groups of 3000 units do not divide"},
                 [](Input in, Output out) {
                   blame_next_line();
                   out[0] = kernels::cube_sum(in[0], {.group = 3000});
                 });
  expect_error_at_line(ErrorKind::invalid_kernel, {"not reached by every unit"}, [&] {
    run(device, {.grid = {.units = 128}}, 1, [](Input in, Output out) {
      if_ (unit_pos() > 5) return;
      blame_next_line();
      out[0] = kernels::cube_sum(in[0]);
    });
  });
}

}  // namespace
}  // namespace cubist::test
