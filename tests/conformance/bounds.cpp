// Out of range, a read gives 0 and a write is dropped: for every memory and every type of index.

#include <cstdint>
#include <limits>

#include "support/every_device.hpp"
#include "support/exact.hpp"

namespace cubist::test {
namespace {

constexpr int length = 5;

/// Eight indices, of which only the first is in range. Most would be if they were truncated, or
/// multiplied by the size of an element.
Exacts indices_of(NumberType type) {
  const Int128 top = Int128{1} << (type.bits() - 1);
  Exacts indices;
  for (const Int128 index : std::vector<Int128>{2, length, -1, top, top + 1, (top / 2) + 1, top - 1,
                                                type.bits() == 64 ? (Int128{1} << 32) + 1 : 100}) {
    indices.push_back(wrapped(type, index));
  }
  return indices;
}

/// Unit u tries index u on arrays that hold 10 to 14, then writes what it saw to its row.
void probe(const Number& index, const Slice<I32>& buffer, const Slice<I32>& row) {
  const Slice<I32> own = local<I32>(length);
  const Slice<I32> common = shared<I32>(length);
  if_ (unit_pos() < length) common[unit_pos()] = cast<I32>(unit_pos()) + 10;
  for (int k = 0; k < length; ++k) own[k] = k + 10;
  sync_cube();
  int column = 0;
  row[column++] = constants<I32>({10, 11, 12, 13, 14})[index];
  for (const Slice<I32>& memory : {buffer.subslice(1, length), own, common}) {
    row[column++] = memory[index];
    memory[index] = 100;
  }
  row[column++] = common.as<Atomic<I32>>()[index].fetch_add(1);
  row[column++] = buffer.subslice(1, length).as<Atomic<I32>>()[index].exchange(7);
  sync_cube();
  for (const Slice<I32>& memory : {own, common}) {
    I32 sum = 0;
    for (int k = 0; k < length; ++k) sum += memory[k];
    row[column++] = sum;
  }
}

void expect_probes(const Device& device, NumberType type, bool wide_index) {
  SCOPED_TRACE(type.name());
  const Exacts indices = indices_of(type);
  constexpr int columns = 8;
  Exacts expected{12, 12, 12, 12, 100, 100, 148, 149};
  for (std::size_t unit = 1; unit < indices.size(); ++unit) {
    expected.insert(expected.end(), {0, 0, 0, 0, 0, 0, 60, 149});
  }
  const AnyBuffer buffer = upload(device, Element::i32, {9, 10, 11, 12, 13, 14, 15});
  const AnyBuffer rows = prefilled(device, Element::i32, expected.size());
  run_on(device, {.grid = {.units = indices.size()}, .wide_index = wide_index},
         {upload(device, type, indices), buffer, rows}, 1, [&](const NumberSlices& slices) {
           probe(cast(type.element, slices[0][unit_pos()][0]), slices[1].as<I32>(),
                 slices[2].as<I32>().subslice(unit_pos() * columns, columns));
         });
  EXPECT_EQ(read(rows), expected);
  EXPECT_EQ(read(buffer), (Exacts{9, 10, 11, 7, 13, 14, 15}));
}

DEVICE_TEST(Bounds, EveryMemoryAndEveryTypeOfIndex) {
  for (const NumberType type : integer_types())
    expect_probes(device, type, type.needs_wide_index());
}

DEVICE_TEST(Bounds, NarrowIndicesInAWideLaunch) {
  for (const Element element : {Element::i8, Element::i32, Element::u32})
    expect_probes(device, element, true);
}

DEVICE_TEST(Bounds, BuffersEndWhereTheyAreCut) {
  for (const NumberType type : integer_types()) {
    const Exacts indices = indices_of(type);
    const AnyBuffer whole = upload(device, Element::f64, {9, 10, 11, 12, 13, 14, 15});
    const AnyBuffer seen = prefilled(device, Element::f64, 2 * indices.size());
    run_on(device, {.wide_index = type.needs_wide_index()},
           {upload(device, type, indices), whole.subbuffer(1, length), seen}, 1,
           [&](const NumberSlices& slices) {
             for (std::size_t k = 0; k < 2 * indices.size(); ++k) {
               const Numbers index = k % 2 == 0 ? literal(type.element, indices[k / 2])
                                                : cast(type.element, slices[0][k / 2]);
               slices[2][k] = slices[1][index[0]];
               slices[1][index[0]] += 100;
             }
           });
    Exacts expected(seen.size());
    expected[0] = 12;
    expected[1] = 112;
    EXPECT_EQ(read(seen), expected) << type.name();
    EXPECT_EQ(read(whole), (Exacts{9, 10, 11, 212, 13, 14, 15})) << type.name();
  }
}

DEVICE_TEST(Bounds, NegativeNarrowIndexIsOutOfALongBuffer) {
  expect_outputs(device, {.in = Ints(70000, -1)}, {0, 0, -1, -1}, [](Input in, Output out) {
    out[0] = in[cast<I8>(in[0])];
    out[1] = in[cast<I16>(in[0])];
    out[2] = in[cast<U8>(in[0])];
    out[3] = in[cast<U16>(in[0])];
  });
}

DEVICE_TEST(Bounds, HostIndices) {
  expect_outputs(device, {.in = {5, 6}}, {0, 0, 0, 0}, [](Input in, Output out) {
    out[0] = in[2];
    out[1] = in[-1];
    out[2] = in[(std::int64_t{1} << 32) + 1];
    out[3] = in[std::numeric_limits<std::uint64_t>::max()];
    out[-4] = 1;
    out[std::int64_t{1} << 32] = 1;
  });
}

DEVICE_TEST(Bounds, EmptyMemory) {
  expect_outputs(device, {}, Ints(6, 0), [](Input in, Output out) {
    out[0] = in[0];
    out[1] = cast<I32>(in.size());
    out[2] = constants<I32>(Ints())[in[0]];
    int k = 3;
    for (const Slice<I32>& memory : {local<I32>(0), shared<I32>(0), out.subslice(0, 0)}) {
      memory[in[0]] = 1;
      out[k++] = memory[in[0]];
    }
  });
}

DEVICE_TEST(Bounds, AGuardThatIsAlmostEnoughKeepsTheCheck) {
  const Buffer<int> whole = device.upload(Ints(24, 1));
  const AnyBuffer seen = prefilled(device, Element::i32, 16);
  run_on(device, {.grid = {.units = 16}}, {whole.subbuffer(4, 8), seen}, 1,
         [](const NumberSlices& slices) {
           const Slice<Numbers>& in = slices[0];
           const Index i = unit_pos();
           Numbers sum(in.element_type(), 0);
           if_ (i <= in.size()) sum += in[i];
           if_ (i < in.size()) sum += (2 * in[i + 1]) + (4 * in[i - 1]);
           if_ (i < slices[1].size()) sum += 8 * in[i];
           const I32 lower = cast<I32>(i) - 2;
           if_ (lower < cast<I32>(in.size())) sum += 16 * in[lower];
           if_ (i < in.size() || i == 9) sum += 32 * in[i];
           if_ (i >= in.size()) sum += 64 * in[i];
           for (const Index k : range(in.size() + 1)) sum += 128 * in[k];
           slices[1][i] = sum;
         });
  const auto at = [](int i) { return i >= 0 && i < 8 ? 1 : 0; };
  expect_same(seen.as<int>().read(), tabulate(16, [&](int i) {
                return (at(i) * (41 + (2 * at(i + 1)) + (4 * at(i - 1)))) + (16 * at(i - 2)) + 1024;
              }));
}

DEVICE_TEST(Bounds, ReportNamesTheKernelLineIndexAndLength) {
  const Device reporting = Device::open(device.properties().name, {.checks = Checks::report});
  const Trial trial{.in = Ints(37, 4242)};
  expect_error_at_line(ErrorKind::check_failed, {"ReportNamesTheKernel", "4242", "37"}, [&] {
    run(reporting, trial, 1, [](Input in, Output out) {
      blame_next_line();
      out[0] = in[in[0]];
    });
  });
  expect_error_at_line(ErrorKind::check_failed, {"-4242", "19"}, [&] {
    run(reporting, trial, 1, [](Input in, Output /*out*/) {
      const Slice<I32> array = shared<I32>(19);
      blame_next_line();
      array[-in[0]] = 1;
    });
  });
  // A report is made once, and an access that does not happen makes none.
  expect_outputs(reporting, trial, {1},
                 [](Input in, Output out) { out[0] = cast<I32>(in[0] >= 37 || in[in[0]] > 0); });
}

DEVICE_TEST(WideIndex, HasSixtyFourBitsOnlyWhenNeeded) {
  const auto kernel = [](Input in, Output out) {
    const Index all_ones = in.size() - 2;
    out[0] = cast<I32>(popcount(all_ones));
    out[1] = static_cast<int>(all_ones.type().bytes());
    out[2] = cast<I32>(cast<U64>(in.size() + U32(0xFFFF'FFFF)) >> 32);
  };
  expect_outputs(device, {.in = {0}}, {32, 4, 0}, kernel);
  expect_outputs(device, {.in = {0}, .wide_index = true}, {64, 8, 1}, kernel);
}

void touch_the_end(Slice<U32> words, Slice<U64> sizes) {
  const Index place = words.size() - 1 - unit_pos();
  words[place] = cast<U32>(place);
  words[words.size() + unit_pos()] = 1;
  if_ (unit_pos() == 0) sizes[0] = cast<U64>(words.as<U8>().size());
}

DEVICE_TEST(WideIndex, BufferPastFourGibibytes) {
  constexpr std::uint32_t count = (1U << 30U) + 64;
  if (is_interpreter(device)) GTEST_SKIP() << "it keeps a history of every byte";
  if (device.properties().memory_bytes / 6 < count)
    GTEST_SKIP() << "the device has too little memory";
  if (device.properties().max_buffer_bytes / 4 < count)
    GTEST_SKIP() << "the driver allows no buffer so large";
  const Buffer<std::uint32_t> words = device.empty<std::uint32_t>(count);
  const Buffer<std::uint64_t> sizes = device.zeros<std::uint64_t>(1);
  words.subbuffer(0, 64).write(std::vector<std::uint32_t>(64, 7));
  launch<touch_the_end>(device, {.units = 128}, words, sizes);
  const std::vector<std::uint32_t> end = words.subbuffer(count - 128, 128).read();
  for (std::uint32_t k = 0; k < 128; ++k) ASSERT_EQ(end[k], count - 128 + k);
  EXPECT_EQ(words.subbuffer(0, 64).read(), std::vector<std::uint32_t>(64, 7));
  EXPECT_EQ(sizes.read()[0], std::uint64_t{count} * 4);
}

DEVICE_TEST(WideIndex, GridPastFourBillionUnits) {
  if (is_interpreter(device) || is_software_driver(device)) GTEST_SKIP() << "it would take minutes";
  constexpr std::uint64_t first_wide = std::uint64_t{1} << 32U;
  expect_outputs(device, {.grid = cover(first_wide + 256)},
                 tabulate(256, [](int k) { return 1000 + k; }), [&](Input /*in*/, Output out) {
                   const Index i = absolute_pos();
                   if_ (cube_pos() == cube_count() - 1)
                     out[i - first_wide] = cast<I32>((1000 * (i >> 32)) + unit_pos());
                 });
}

}  // namespace
}  // namespace cubist::test
