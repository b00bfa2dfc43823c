// Kernels whose data says where things go: gather, scatter and histogram.

#include "support/placed.hpp"

namespace cubist::test {
namespace {

using enum Element;
using kernels::OutOfRange;

Device quiet(const Device& device) {
  return Device::open(device.properties().name, {.checks = Checks::silent, .log = LogLevel::off});
}

DEVICE_TEST(Gather, PicksRowsAndElements) {
  const Values values = random_integers(24, 1, 99);
  const Placed table(device, f16, {3, 8}, Lay::dense, values);
  const Placed rows(device, f16, {4, 8});
  kernels::gather(device, table, Placed(device, u8, {4, 1}, Lay::dense, {2, 0, 2, 1}), rows);
  expect_values(rows.read(), map_lines(values, {3, 8}, 0, 4, [](const Values& line) {
                  return Values{line[2], line[0], line[2], line[1]};
                }));

  const Placed picked(device, f16, {3, 2}, Lay::transposed);
  kernels::gather(device, table, Placed(device, i32, {3, 2}, Lay::dense, {7, 0, 1, 1, 5, 2}),
                  picked, {.axis = -1});
  expect_values(picked.read(),
                {values[7], values[0], values[9], values[9], values[21], values[18]});
}

DEVICE_TEST(Gather, AnIgnoredIndexReadsZeroOrIsReported) {
  const auto run = [](const Device& on) {
    const Placed out(on, i32, {2, 4});
    kernels::gather(on, Placed(on, i32, {2, 2}, Lay::dense, {1, 2, 3, 4}),
                    Placed(on, i64, {4}, Lay::dense, {2, -1, 0x1p32, 1}), out,
                    {.axis = 1, .out_of_range = OutOfRange::ignore});
    return out.read();
  };
  expect_values(run(quiet(device)), {0, 0, 0, 2, 0, 0, 0, 4});
  expect_error(ErrorKind::check_failed, {"gather"},
               [&] { run(Device::open(device.properties().name, {.checks = Checks::report})); });
}

DEVICE_TEST(Gather, AnIndexOutOfRangeIsAnErrorThatNamesTheCall) {
  const Placed table(device, i32, {2}, Lay::dense, {5, 6});
  const Placed out(device, i32, {2});
  for (const auto& [element, index] : {std::pair{i32, -1LL}, {u8, 2}, {i64, 1LL << 32}}) {
    const Placed indices(device, element, {2}, Lay::dense, {0, static_cast<double>(index)});
    const Phrases phrases{"gather", "index " + std::to_string(index), "extent of 2",
                          "out_of_range"};
    expect_error_at_line(ErrorKind::check_failed, phrases, [&] {
      blame_next_line();
      kernels::gather(device, table, indices, out);
      static_cast<void>(out.read());
    });
    for (const kernels::Update update : {kernels::Update::replace, kernels::Update::add}) {
      expect_error(ErrorKind::check_failed, {"scatter", phrases[1]}, [&] {
        kernels::scatter(device, table, indices, out, {.update = update});
        device.sync();
      });
    }
  }
}

DEVICE_TEST(Gather, LongRowsBesideAnIgnoredIndex) {
  constexpr int length = 70;
  const Device on = quiet(device);
  const Buffer<int> table = on.upload(tabulate(2 * length, [](int k) { return k + 1; }));
  const Placed indices(on, i32, {3, 1}, Lay::dense, {1, 2, 0});
  const Buffer<int> rows = on.upload(std::vector(3 * length, 7));
  kernels::gather(on, {table, {2, length}}, indices, {rows, {3, length}},
                  {.out_of_range = OutOfRange::ignore});
  expect_same(rows.read(), tabulate(3 * length, [](int k) {
                return std::array{k + length + 1, 0, k - (2 * length) + 1}.at(k / length);
              }));

  const Buffer<int> guarded = on.zeros<int>(3 * length);
  kernels::scatter(on, {rows, {3, length}}, indices, {guarded, {2, length}},
                   {.out_of_range = OutOfRange::ignore});
  expect_same(guarded.read(),
              tabulate(3 * length, [](int k) { return k < 2 * length ? k + 1 : 0; }));
}

DEVICE_TEST(Gather, CountsFromTheEndIfAsked) {
  const Placed table(device, i32, {3}, Lay::dense, {5, 6, 7});
  const Placed out(device, i32, {3});
  const auto gathered = [&](Element element, const Values& indices) {
    kernels::gather(device, table, Placed(device, element, {3}, Lay::dense, indices), out,
                    {.out_of_range = OutOfRange::from_end});
    return out.read();
  };
  for (const Element element : {i8, i64}) {
    expect_values(gathered(element, {-1, -3, 1}), {7, 5, 6});
    expect_error(ErrorKind::check_failed, {"index -4"}, [&] { gathered(element, {0, -4, 0}); });
  }
  expect_error(ErrorKind::check_failed, {"index -4294967297"},
               [&] { gathered(i64, {0, -0x1p32 - 1, 0}); });
  kernels::scatter(device, table, Placed(device, i32, {3}, Lay::dense, {-1, -2, 0}), out,
                   {.out_of_range = OutOfRange::from_end});
  expect_values(out.read(), {7, 6, 5});
}

DEVICE_TEST(Scatter, ReplacesOrUpdates) {
  const Device on = quiet(device);
  const auto scattered = [&](Element element, const Values& indices, kernels::Update update) {
    const Placed out(on, element, {3, 2}, Lay::dense, {10, 10, 10, 10, 10, 10});
    kernels::scatter(on, Placed(on, element, {3, 2}, Lay::dense, {1, 20, 3, 40, 5, 60}),
                     Placed(on, i32, {3, 1}, Lay::dense, indices), out,
                     {.update = update, .out_of_range = OutOfRange::ignore});
    return out.read();
  };
  expect_values(scattered(f32, {2, 3, 0}, kernels::Update::replace), {5, 60, 10, 10, 1, 20});
  expect_values(scattered(bf16, {1, 1, -1}, kernels::Update::add), {10, 10, 14, 70, 10, 10});
  expect_values(scattered(i32, {0, 0, 2}, kernels::Update::min), {1, 10, 10, 10, 5, 10});
  expect_values(scattered(u32, {0, 0, 2}, kernels::Update::max), {10, 40, 10, 10, 10, 60});
}

DEVICE_TEST(Scatter, AddsIntegersWithWrapping) {
  const Placed out(device, u8, {1}, Lay::dense, {0});
  kernels::scatter(device, Placed(device, u8, {300}, Lay::dense, Values(300, 1)),
                   Placed(device, i32, {1}, Lay::dense, {0}), out,
                   {.update = kernels::Update::add});
  expect_values(out.read(), {300 - 256});
}

Values counts_of(const Values& values, std::size_t bins) {
  Values counts(bins);
  for (const double x : values) {
    if (x >= 0 && x < static_cast<double>(bins)) ++counts[static_cast<std::size_t>(x)];
  }
  return counts;
}

DEVICE_TEST(Histogram, OfBinNumbers) {
  const Values values = random_integers(20'001, -5, 120);
  const Placed in(device, i32, {20'001}, Lay::dense, values);
  for (const std::size_t bins : {100, 30'000}) {
    const Placed counts(device, i32, {bins});
    kernels::histogram(device, in, counts);
    expect_values(counts.read(), counts_of(values, bins));
  }
}

DEVICE_TEST(Histogram, AlongAnAxis) {
  const Values values = random_integers(120, 0, 5);
  const Placed counts(device, f32, {4, 3});
  kernels::histogram(device, Placed(device, u8, {40, 3}, Lay::dense, values), counts, {.axis = 0});
  expect_values(counts.read(), map_lines(values, {40, 3}, 0, 4,
                                         [](const Values& line) { return counts_of(line, 4); }));
}

DEVICE_TEST(Histogram, OfARange) {
  const Placed counts(device, u32, {3});
  kernels::histogram(
      device,
      Placed(device, f32, {2, 4}, Lay::stepped, {-1, -1.5, 0.99, 1, 3, 5, 5.01, std::nan("")}),
      counts, {.range = {{-1, 5}}});
  expect_values(counts.read(), {2, 1, 2});
  kernels::histogram(device, Placed(device, f32, {0}), counts, {.range = {{-1, 5}}});
  expect_values(counts.read(), {0, 0, 0});
}

}  // namespace
}  // namespace cubist::test
