// Slices of buffers, local arrays and constant tables.

#include <array>
#include <cstdint>
#include <numeric>

#include <cubist/compile.hpp>

#include "support/every_device.hpp"
#include "support/exact.hpp"

namespace cubist::test {
namespace {

DEVICE_TEST(Subslices, AreClampedToTheirParent) {
  expect_in_every_form(device, {1, 2, 3, 4, 5, -1}, {2, 3, 0, 2, 0, 0, 0, 5, 4, 2},
                       [](Input in, Output out) {
                         const Slice<const I32> middle = in.subslice(in[0], in[1]);
                         out[0] = middle[0];
                         out[1] = middle[1];
                         out[2] = middle[2];
                         out[3] = cast<I32>(in.subslice(in[3], 100).size());
                         out[4] = cast<I32>(in.subslice(in[4] + 2, 1).size());
                         out[5] = cast<I32>(in.subslice(in[5], 3).size());
                         out[6] = in.subslice(cast<U64>(in[0]) << 32, 3)[0];
                         out[7] = cast<I32>(in.subslice(1, cast<U32>(in[5])).size());
                         out[8] = in.subslice(1, 4).subslice(in[1], 9)[0];
                         out[9] = cast<I32>(in.subslice(1, 4).subslice(in[1], 9).size());
                       });
}

/// Each of 8 units reads 4 neighbours in each of 8 rows, from two stages in turn.
void sum_padded_rows(Slice<const U32> in, Slice<U32> out) {
  constexpr int length = 11;
  const auto tile = shared<U32>(2 * 8 * length);
  U32 sum = 0;
  for (const Index step : range(3)) {
    const Index stage = step % 2 * (8 * length);
    const auto copy = [&](const Index& k) { tile[stage + k] = in[(step * 8 * length) + k]; };
    for (int row = 0; row < 8; ++row) copy(unit_pos() + (row * length));
    for (int column = 8; column < length; ++column) copy((unit_pos() * length) + column);
    sync_cube();
    for (int k = 0; k < 8 * 4; ++k)
      sum = (sum * 3) + tile[stage + unit_pos() + ((k / 4 * length) + (k % 4))];
  }
  out[unit_pos()] = sum;
}

// WGSL declares such an array as rows.
DEVICE_TEST(SharedArrays, AreReadAtManyConstantOffsets) {
  std::vector<std::uint32_t> in(std::size_t{3} * 8 * 11);
  std::iota(in.begin(), in.end(), 1);
  std::vector<std::uint32_t> expected(8);
  for (std::size_t k = 0; k < std::size_t{3} * 8 * 4; ++k) {
    for (std::size_t unit = 0; unit < 8; ++unit)
      expected[unit] = (expected[unit] * 3) + in[(k / 4 * 11) + (k % 4) + unit];
  }
  const auto out = device.empty<std::uint32_t>(8);
  launch<sum_padded_rows>(device, {.units = 8}, device.upload(in), out);
  EXPECT_EQ(out.read(), expected);
  EXPECT_THAT(compile<sum_padded_rows>(target_named("browser"), {.units = 8}, out, out).text,
              testing::HasSubstr("array<array<u32, 11>, 16>"));
}

DEVICE_TEST(Subslices, ReadTheirBoundsOnce) {
  expect_in_every_form(device, {1}, {unwritten, 5, unwritten}, [](Input in, Output out) {
    I32 offset = in[0];
    const Slice<I32> part = out.subslice(offset, offset);
    offset = 2;
    part[0] = 5;
    part[1] = 6;
    part[-1] = 7;
  });
}

DEVICE_TEST(Reinterpreting, SeesTheSameBytes) {
  const Ints in{0x0403'0201, 0x3C00'4000, 3, 4, 5, 6, 7};
  expect_outputs(device, {.in = in}, {28, 3, 1, 1, 4, 0, 6, 0x0000'AB00, 2},
                 [](Input in, Output out) {
                   out[0] = cast<I32>(in.as<U8>().size());
                   out[1] = cast<I32>(in.as<U8>()[2]);
                   out[2] = cast<I32>(in.as<Vec<F16, 8>>().size());
                   out[3] = cast<I32>(in.as<Vec<F16, 8>>()[0][3]);
                   out[4] = cast<I32>(in.as<U64>()[1] >> 32);
                   out[5] = cast<I32>(in.as<U64>()[3]);
                   out[6] = in.subslice(2, 4).as<Vec<I32, 2>>()[1][1];
                   out[7] = 0;
                   out.subslice(7, 1).as<U8>()[1] = 0xAB;
                   out[8] = cast<I32>(in.as<Float>(type_of<F16>)[2]);
                 });
}

DEVICE_TEST(Reinterpreting, StoresOfOneTypeReachLoadsOfAnother) {
  expect_outputs(device, {.in = {1}}, {0x3F80'0000, 0x3F80'0000, 0x0102'0304},
                 [](Input in, Output out) {
                   out[0] = 5;
                   out.as<F32>()[0] = cast<F32>(in[0]);
                   out[1] = out[0];
                   const Slice<U8> bytes = shared<U8>(16);
                   for (const I32 k : range(I32(4))) bytes[k + 4] = cast<U8>(4 - k);
                   out[2] = bytes.as<I32>()[in[0]];
                 });
}

DEVICE_TEST(LocalArrays, AreEachUnitsOwnAndTakeAnyIndex) {
  constexpr int units = 40;
  const Ints expected = tabulate(units, [](int unit) { return (100 * unit) + ((unit + 3) % 10); });
  expect_outputs(device, {.grid = {.units = units}}, expected, [](Input /*in*/, Output out) {
    const Slice<I32> own = local<I32>(10);
    for (const Index k : range(own.size())) own[k] = cast<I32>((100 * unit_pos()) + k);
    out[unit_pos()] = own[(unit_pos() + 3) % 10];
  });
}

DEVICE_TEST(LocalArrays, AreZeroedEachTimeTheyAreDeclared) {
  expect_in_every_form(device, {3}, {3, 3}, [](Input in, Output out) {
    out[0] = out[1] = 0;
    for (const I32 k : range(in[0])) {
      const Slice<I32> fixed = local<I32>(2);
      const Slice<I32> indexed = local<I32>(100);
      out[0] += ++fixed[1];
      out[1] += ++indexed[k / 2];
    }
  });
}

DEVICE_TEST(LocalArrays, HoldVectorsBoolsAndTypesChosenAtLaunch) {
  expect_in_every_form(device, {1, 2}, {7, 0, 1, 0, 2}, [](Input in, Output out) {
    const auto vectors = local<Vec<I16, 4>>(3);
    vectors[in[1]][in[0]] = 7;
    out[0] = cast<I32>(vectors[2][1]);
    out[1] = cast<I32>(vectors[2][2]);
    const auto flags = local<Bool>(3);
    flags[in[0]] = true;
    out[2] = cast<I32>(flags[1]);
    out[3] = cast<I32>(flags[in[1]]);
    const auto halves = local<Float>(type_of<BF16>, 4);
    halves.subslice(in[0], 2)[1] = 2;
    out[4] = cast<I32>(halves[in[1]]);
  });
}

DEVICE_TEST(LocalArrays, OfTheLargestSize) {
  const Target& limits = device.properties().target;
  if (limits.backend == "webgpu" && is_software_driver(device)) {
    GTEST_SKIP() << "a software driver compiles WGSL's zeroing of the array for half a minute";
  }
  const int units = is_interpreter(device) ? 4 : limits.max_units;
  for (const bool has_barrier : {false, true}) {
    expect_outputs(device, {.in = {1}, .grid = {.cubes = 2, .units = units}},
                   tabulate(2 * units, std::identity()), [&](Input in, Output out) {
                     const Slice<I32> own = local<I32>(limits.max_local_bytes / 4);
                     own[own.size() - cast<Index>(in[0])] = cast<I32>(absolute_pos());
                     if (has_barrier) sync_cube();
                     out[absolute_pos()] = own[own.size() - in.size()] + own[unit_pos()];
                   });
  }
}

DEVICE_TEST(ConstantTables, LargerThanAConstantBank) {
  const Ints table = tabulate(40000, [](int k) { return k ^ 12345; });
  expect_outputs(device, {.grid = {.units = 40}},
                 tabulate(40, [&](int unit) { return table[(unit * 1000) + 999]; }),
                 [&](Input /*in*/, Output out) {
                   out[unit_pos()] = constants<I32>(table)[(unit_pos() * 1000) + 999];
                 });
}

DEVICE_TEST(ConstantTables, OfEveryWidthAndShape) {
  expect_in_every_form(device, {1, 2}, {-2, 5, 1, 30, 3, 1, 998}, [](Input in, Output out) {
    out[0] = cast<I32>(constants<I8>({1, -2, 3})[in[0]]);
    out[1] = cast<I32>(constants<F16>({0.5, 1.5, 2.5})[in[1]] * 2);
    out[2] = cast<I32>(constants<U64>({std::uint64_t{0}, std::uint64_t{1} << 63U})[in[0]] >> 63);
    const auto pairs = constants<Vec<F64, 2>>(std::array{0, 10, 20, 30, 40, 50});
    out[3] = cast<I32>(pairs[in[0]][1]);
    out[4] = cast<I32>(pairs.size());
    out[5] = cast<I32>(constants<Bool>({false, true})[in[0]]);
    out[6] = constants<I32>(tabulate(1000, [](int k) { return 1000 - k; }))[in[1]];
  });
}

void copy_bools(Slice<const Bool> in, Slice<Bool> out, Slice<Vec<Bool, 4>> lanes) {
  out[unit_pos()] = !in[unit_pos()];
  lanes[unit_pos()] = !lanes[unit_pos()];
}

DEVICE_TEST(Buffers, HoldBools) {
  const std::vector<bool> values{true, false, false, true, true, true, false, true};
  std::vector<bool> flipped = values;
  flipped.flip();
  const Buffer<bool> out = device.upload(values);
  const Buffer<bool> lanes = device.upload(values);
  launch<copy_bools>(device, {.units = 8}, device.upload(values), out, lanes);
  EXPECT_EQ(out.read(), flipped);
  EXPECT_EQ(lanes.read(), flipped);
}

DEVICE_TEST(Buffers, NeighbouringNarrowStoresDoNotDisturbEachOther) {
  for (const Element element : {Element::u8, Element::i16}) {
    constexpr int count = 1001;
    // Neighbours are written by different cubes, and every third element by nobody.
    const AnyBuffer buffer = upload(device, element, Exacts(count, 99));
    run_on(device, {.grid = {.cubes = 8, .units = 128}}, {buffer}, 1,
           [](const NumberSlices& slices) {
             const Index place = (unit_pos() * 8) + cube_pos();
             if_ (place % 3 != 0) slices[0][place] = cast(slices[0].element_type(), place % 64);
           });
    Exacts expected(count);
    for (int k = 0; k < count; ++k) expected[k] = k % 3 == 0 ? 99 : k % 64;
    EXPECT_EQ(read(buffer), expected);
  }
}

DEVICE_TEST(Buffers, EveryPatternOfAccess) {
  constexpr int units = 100;
  using Pattern = std::pair<int, int>;
  // Each is (first, step) along a buffer of 150. Some run off an end.
  const std::vector<Pattern> patterns{{0, 1}, {7, 0}, {-3, 1}, {60, 1}, {0, 2}, {90, -1}, {1, 17}};
  const Ints expected = tabulate(units * static_cast<int>(patterns.size()), [&](int k) {
    const int place = patterns[k / units].first + (k % units * patterns[k / units].second);
    return place >= 0 && place < 150 ? place + 1 : 0;
  });
  expect_outputs(device,
                 {.in = tabulate(150, [](int k) { return k + 1; }), .grid = {.units = units}},
                 expected, [&](Input in, Output out) {
                   Index place = unit_pos();
                   for (const auto& [first, step] : patterns) {
                     out[place] = in[first + (cast<I32>(unit_pos()) * step)];
                     place += units;
                   }
                 });
}

DEVICE_TEST(Buffers, NarrowIndexWrapsBetweenNeighbouringUnits) {
  expect_outputs(device, {.in = tabulate(300, [](int k) { return k; }), .grid = {.units = 32}},
                 tabulate(32, [](int unit) { return (unit + 250) % 256; }),
                 [](Input in, Output out) { out[unit_pos()] = in[cast<U8>(unit_pos()) + 250]; });
}

DEVICE_TEST(Subbuffers, NeedNoAlignmentAndKeepTheirNeighbours) {
  using enum Element;
  for (const auto& [element, width] : {std::pair{u8, 16}, {f16, 8}, {f32, 4}, {i64, 2}}) {
    for (const std::size_t offset : {1, 2}) {
      Exacts values(80);
      std::iota(values.begin(), values.end(), 0);
      const AnyBuffer in = upload(device, element, values);
      const AnyBuffer out = upload(device, element, values);
      run_on(
          device, {.grid = {.units = 64}}, {in.subbuffer(3, 64), out.subbuffer(offset, 64)}, width,
          [](const NumberSlices& slices) { slices[1][unit_pos()] = slices[0][unit_pos()] + 10; });
      std::iota(values.begin() + offset, values.begin() + offset + 64, 13);
      EXPECT_EQ(read(out), values) << Type{element, width}.name() << " from " << offset;
    }
  }
}

void write_between_reads(Slice<const I32> read, Slice<I32> written, Slice<I32> seen) {
  seen[0] = read[1];
  written[0] = 50;
  written[1] = 51;
  seen[1] = read[1];
}

DEVICE_TEST(Overlap, IsSeenAsOneMemoryEvenAfterADisjointLaunch) {
  const auto seen_with = [&](std::size_t read_offset, std::size_t written_offset) {
    const Buffer<int> both = device.upload({0, 1, 2, 3});
    const Buffer<int> seen = device.zeros<int>(2);
    launch<write_between_reads>(device, {}, both.subbuffer(read_offset, 2),
                                both.subbuffer(written_offset, 2), seen);
    return seen.read();
  };
  EXPECT_EQ(seen_with(0, 2), (Ints{1, 1}));
  EXPECT_EQ(seen_with(0, 0), (Ints{1, 51}));
  EXPECT_EQ(seen_with(0, 1), (Ints{1, 50}));
  EXPECT_EQ(seen_with(2, 0), (Ints{3, 3}));
}

DEVICE_TEST(Overlap, CarriesValuesRoundALoop) {
  const AnyBuffer buffer = upload(device, Element::i32, Exacts(65, 1));
  run_on(device, {}, {buffer.subbuffer(0, 64), buffer.subbuffer(1, 64)}, 1,
         [](const NumberSlices& slices) {
           for (const Index k : range(slices[0].size())) slices[1][k] = slices[0][k] + 1;
         });
  Exacts expected(65);
  std::iota(expected.begin(), expected.end(), 1);
  EXPECT_EQ(read(buffer), expected);
}

/// Skips to the first aligned element of a misaligned sub-buffer, and goes on in wider types.
void peel_and_widen(Slice<U16> numbers, Index skipped) {
  const Slice<U16> aligned = numbers.subslice(skipped, 32);
  const auto vectors = aligned.as<Vec<U16, 8>>();
  vectors[0] += vectors.subslice(1, 1)[0];
  vectors[1][2] = 7;
  const auto pairs = vectors.subslice(2, 2).as<Vec<U32, 2>>();
  pairs[0][1] = pairs[3][0];
  pairs.subslice(1, 1).as<U16>()[1] = 9;
}

DEVICE_TEST(Reinterpreting, AnAlignedPartOfAMisalignedSubbuffer) {
  for (const std::size_t start : {1, 2, 4}) {
    std::vector<std::uint16_t> expected(48);
    std::iota(expected.begin(), expected.end(), 100);
    const Buffer<std::uint16_t> whole = device.upload(expected);
    launch<peel_and_widen>(device, {}, whole.subbuffer(start, 40), 8 - start);
    for (std::size_t k = 8; k < 16; ++k) expected[k] += expected[k + 8];
    expected[18] = 7;
    expected[26] = expected[36];
    expected[27] = expected[37];
    expected[29] = 9;
    EXPECT_EQ(whole.read(), expected) << "from element " << start;
  }
}

}  // namespace
}  // namespace cubist::test
