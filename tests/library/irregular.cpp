// Compaction, runs, segments, reverse scans and sparse matrices.

#include <cmath>
#include <numeric>

#include "library/host_tensor.hpp"

namespace cubist::test {
namespace {

using enum Element;
using kernels::Reduction;

Values padded(Values values, std::size_t size, double filler) {
  values.resize(size, filler);
  return values;
}

DEVICE_TEST(Compact, KeepsFlaggedValuesInOrder) {
  for (const std::size_t size : {0, 2501}) {
    const Values values = random_integers(size, -999, 999);
    const Values flags = random_integers(size, 0, 1);
    Values kept;
    Values positions;
    for (std::size_t k = 0; k < size; ++k) {
      if (flags[k] == 0) continue;
      kept.push_back(values[k]);
      positions.push_back(static_cast<double>(k));
    }
    const Placed given(device, boolean, {size}, Lay::stepped, flags);
    const Placed io(device, f16, {size}, Lay::dense, values);
    const Placed count(device, i32, {});
    kernels::compact(device, io, given, io, count);
    expect_values(count.read(), {static_cast<double>(kept.size())});
    expect_values(padded(io.read(), kept.size(), 0), kept);
    const Placed found(device, u16, {kept.size()});
    kernels::nonzero(device, given, found, count);
    expect_values(found.read(), positions);
    if (size == 0) continue;
    kernels::nonzero(device, given, found->slice(0, 0, 5), count);
    expect_error(ErrorKind::check_failed, {"nonzero: ", "room for 5"}, [&] { device.sync(); });
  }
}

DEVICE_TEST(Unique, GivesRunsAndTheirOffsets) {
  Values keys{NAN, NAN, 0.0, -0.0, 3};
  keys.resize(1500, 4);
  keys.push_back(3);
  const Placed out(device, f32, {7}, Lay::dense, Values(7));
  const Placed offsets(device, i32, {8});
  const Placed count(device, u8, {1});
  kernels::unique(device, Placed(device, f32, {keys.size()}, Lay::shifted, keys), out, count,
                  {.offsets = offsets});
  expect_values(out.read(), {NAN, 0, 3, 4, 3, 0, 0});
  expect_values(offsets.read(), {0, 2, 4, 5, 1500, 1501, 1501, 1501});
  expect_values(count.read(), {5});
}

/// Runs of empty segments, short ones, and some that span many cubes.
Values ragged_offsets() {
  Values offsets(1000, 3);
  for (const double length : random_integers(400, 0, 6)) offsets.push_back(offsets.back() + length);
  for (const double length : {9000, 0, 1, 896, 895, 0}) offsets.push_back(offsets.back() + length);
  return offsets;
}

Values fold_segments(const Values& values, const Values& offsets, double identity,
                     const std::function<double(double, double)>& combine) {
  Values results;
  for (std::size_t k = 1; k < offsets.size(); ++k)
    results.push_back(std::accumulate(values.begin() + std::lround(offsets[k - 1]),
                                      values.begin() + std::lround(offsets[k]), identity, combine));
  return results;
}

DEVICE_TEST(SegmentedReduce, TakesSegmentsOfAnyLength) {
  const Values offsets = ragged_offsets();
  const Values values = random_integers(std::lround(offsets.back()) + 5, -100, 100);
  const Placed given(device, i16, {values.size()}, Lay::stepped, values);
  const Placed bounds(device, i32, {offsets.size()}, Lay::dense, offsets);
  const Placed whole(device, i32, {offsets.size() - 1});
  kernels::segmented_reduce(device, given, bounds, whole,
                            {[](const I32& a, const I32& b) { return max(a, b); }, -500});
  expect_values(whole.read(), fold_segments(values, offsets, -500,
                                            [](double a, double b) { return std::max(a, b); }));
  kernels::segmented_reduce(device, given, bounds, whole, Reduction::sum);
  expect_values(whole.read(), fold_segments(values, offsets, 0, std::plus()));
  if (!device.properties().target.guarantees.special_values) return;
  const Placed means(device, f32, {offsets.size() - 1}, Lay::stepped);
  kernels::segmented_reduce(device, given, bounds, means, Reduction::mean);
  Values expected = fold_segments(values, offsets, 0, std::plus());
  for (std::size_t k = 0; k < expected.size(); ++k) expected[k] /= offsets[k + 1] - offsets[k];
  expect_values(means.read(), expected, 1e-6);
}

DEVICE_TEST(Spmv, MultipliesRowsOfAnyLength) {
  const Values offsets = ragged_offsets();
  const auto count = static_cast<std::size_t>(offsets.back());
  const Values values = random_integers(count, -8, 8);
  Values columns = random_integers(count, 0, 76);
  const Values x = random_integers(77, -9, 9);
  const Values old = random_integers(offsets.size() - 1, -50, 50);
  Values terms = values;
  for (std::size_t k = 0; k < count; ++k) terms[k] *= x[std::lround(columns[k])];
  Values expected = fold_segments(terms, offsets, 0, std::plus());
  for (std::size_t k = 0; k < expected.size(); ++k)
    expected[k] = (0.5 * expected[k]) - (2 * old[k]);
  const Placed y(device, f32, {old.size()}, Lay::dense, old);
  const auto run = [&](const Values& bounds) {
    kernels::spmv(
        device,
        {uploaded(device, {u32}, {bounds.size()}, bounds),
         uploaded(device, {i32}, {count}, columns), uploaded(device, {f16}, {count}, values)},
        uploaded(device, {f32}, {77}, x), y, {0.5, -2});
  };
  run(offsets);
  expect_values(y.read(), expected);

  Values falling = offsets;
  falling[1200] = 1e9;
  run(falling);
  expect_error(ErrorKind::check_failed, {"spmv: offset ", "must rise"}, [&] { device.sync(); });
  columns[40] = -1;
  run(offsets);
  expect_error(ErrorKind::check_failed, {"columns[40] is -1", "77 elements"},
               [&] { device.sync(); });
}

DEVICE_TEST(ReverseScan, RunsFromTheLastElement) {
  for (const Case& c : {Case{{3, 20011}, 1, Lay::shifted}, Case{{35, 18}, 0}}) {
    const Values values = random_integers(size_of(c.shape), -9, 9);
    const bool exclusive = c.axis == 0;
    const Placed io(device, i32, c.shape, c.input, values);
    kernels::scan(device, io, io, Reduction::sum, {c.axis, exclusive, true});
    expect_values(io.read(), map_lines(values, c.shape, c.axis, c.shape[c.axis], [&](Values line) {
                    exclusive ? std::exclusive_scan(line.rbegin(), line.rend(), line.rbegin(), 0.0)
                              : std::inclusive_scan(line.rbegin(), line.rend(), line.rbegin());
                    return line;
                  }));
  }
}

}  // namespace
}  // namespace cubist::test
