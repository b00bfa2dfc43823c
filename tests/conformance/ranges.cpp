// What `range` counts.

#include <cstdint>

#include "support/every_device.hpp"
#include "support/exact.hpp"

namespace cubist::test {
namespace {

struct Bounds {
  Exact start;
  Exact end;
  Exact step;
};

std::vector<Bounds> bounds_for(NumberType type) {
  const Exact low = type.lowest();
  const Exact high = type.highest();
  std::vector<Bounds> bounds{
      {0, 5, 1}, {3, 3, 1},           {5, 2, 1},           {2, 11, 3},        {2, 9, 0},
      {9, 2, 0}, {high - 3, high, 1}, {high - 5, high, 4}, {low, high, high}, {1, high, high}};
  if (type.element.is_signed_integer()) {
    bounds.insert(bounds.end(),
                  {{-3, 3, 2}, {5, -1, -1}, {2, 9, -1}, {low + 5, low, -4}, {high, low, low}});
  }
  return bounds;
}

/// The number of trips and the last counter; 0 and 0 for none.
Exacts summary(const Bounds& bounds) {
  const auto [start, end, step] = bounds;
  Exacts result{0, 0};
  Exact counter = start;
  while (step != 0 && (step > 0 ? counter < end : counter > end)) {
    result = {result[0] + 1, counter};
    counter += step;
  }
  return result;
}

void summarise(const Slice<Numbers>& out, const Index& row, const Number& start, const Number& end,
               const Number& step) {
  I32 trips = 0;
  Number last(start.type(), 0);
  for (const Number k : range(start, end, step)) {
    last = k;
    ++trips;
  }
  out[2 * row] = cast(out.element_type(), trips);
  out[(2 * row) + 1] = cast(out.element_type(), last);
}

enum class Known : std::uint8_t { nothing, step, all };

void expect_ranges(const Device& device, NumberType type, Known known) {
  const std::vector<Bounds> cases = bounds_for(type);
  Exacts flat;
  Exacts expected;
  for (const Bounds& bounds : cases) {
    flat.insert(flat.end(), {bounds.start, bounds.end, bounds.step});
    for (const Exact value : summary(bounds)) expected.push_back(value);
  }
  const AnyBuffer results = prefilled(device, type, expected.size());
  const Trial trial{.grid = {.units = known == Known::nothing ? cases.size() : 1},
                    .wide_index = type.needs_wide_index()};
  run_on(device, trial, {upload(device, type, flat), results}, 1, [&](const NumberSlices& slices) {
    const auto loaded = [&](const Index& place) { return cast(type.element, slices[0][place][0]); };
    if (known == Known::nothing) {
      const Index first = 3 * unit_pos();
      summarise(slices[1], unit_pos(), loaded(first), loaded(first + 1), loaded(first + 2));
      return;
    }
    const auto constant = [&](std::size_t place) -> Number {
      return literal(type.element, flat[place])[0];
    };
    const auto bound = [&](std::size_t place) {
      return known == Known::all ? constant(place) : loaded(place);
    };
    for (std::size_t k = 0; k < cases.size(); ++k) {
      summarise(slices[1], k, bound(3 * k), bound((3 * k) + 1), constant((3 * k) + 2));
    }
  });
  EXPECT_EQ(read(results), expected) << type.name();
}

DEVICE_TEST(Ranges, EachUnitHasItsOwnBounds) {
  for (const NumberType type : integer_types()) expect_ranges(device, type, Known::nothing);
}

DEVICE_TEST(Ranges, ConstantSteps) {
  for (const NumberType type : integer_types()) expect_ranges(device, type, Known::step);
}

DEVICE_TEST(Ranges, ConstantBounds) {
  for (const NumberType type : integer_types()) expect_ranges(device, type, Known::all);
}

DEVICE_TEST(Ranges, MoreTripsThanTheSignedTypeHolds) {
  expect_in_every_form(device, {-128, 127, 255}, {255, 255, 255}, [](Input in, Output out) {
    const I8 low = cast<I8>(in[0]);
    const I8 high = cast<I8>(in[1]);
    for (int k = 0; k < 3; ++k) out[k] = 0;
    for ([[maybe_unused]] const I8 k : range(low, high)) ++out[0];
    for ([[maybe_unused]] const I8 k : range(high, low, -1)) ++out[1];
    for ([[maybe_unused]] const U8 k : range(cast<U8>(in[2]))) ++out[2];
  });
}

DEVICE_TEST(Ranges, BoundsAreReadOnceAndTheCounterIsACopy) {
  expect_in_every_form(device, {6, 2}, {0, 306}, [](Input in, Output out) {
    out[0] = in[0];
    I32 step = in[1];
    I32 sum = 0;
    for (I32 k : range(0, out[0], step)) {
      k += 100;
      sum += k;
      out[0] = 0;
      step = 1;
    }
    out[1] = sum;
  });
}

DEVICE_TEST(Ranges, StrideOverTheGrid) {
  expect_outputs(
      device, {.grid = {.cubes = 3, .units = 40}}, tabulate(1000, [](int k) { return k; }),
      [](Input /*in*/, Output out) {
        for (const Index i : range(absolute_pos(), out.size(), cube_count() * cube_dim())) {
          out[i] = cast<I32>(i);
        }
      });
}

}  // namespace
}  // namespace cubist::test
