// Shared memory, barriers, and the proof that every unit reaches them.

#include "support/every_device.hpp"
#include "support/exact.hpp"

namespace cubist::test {
namespace {

constexpr int units = 70;

/// Every unit gets the value of the next one round the cube.
I32 from_next(const I32& value) {
  const Slice<I32> passed = shared<I32>(units);
  passed[unit_pos()] = value;
  sync_cube();
  I32 received = passed[(unit_pos() + 1) % units];
  sync_cube();
  return received;
}

/// The kernel gets its unit's position and gives its result. There are three cubes.
void expect_rotation(const Device& device, const Ints& in,
                     const std::function<int(int cube)>& distance,
                     const std::function<void(Input in, I32& value)>& kernel,
                     Location where = Location::current()) {
  expect_outputs(
      device, {.in = in, .grid = {.cubes = 3, .units = units}},
      tabulate(3 * units, [&](int k) { return (k + distance(k / units)) % units; }),
      [&](Input in, Output out) {
        I32 value = cast<I32>(unit_pos());
        kernel(in, value);
        out[absolute_pos()] = value;
      },
      where);
}

DEVICE_TEST(Barriers, InARow) {
  for_each_plane_size(device, [](const Device& sized, int /*plane*/) {
    expect_rotation(
        sized, {}, [](int /*cube*/) { return 2; },
        [](Input /*in*/, I32& value) { value = from_next(from_next(value)); });
  });
}

DEVICE_TEST(Barriers, InLoopsWhoseTripsDependOnTheCube) {
  expect_rotation(
      device, {2, 0, 5}, [](int cube) { return Ints{4, 0, 25}[cube]; },
      [](Input in, I32& value) {
        for ([[maybe_unused]] const I32 outer : range(in[cube_pos()])) {
          I32 left = in[cube_pos()];
          while_ (left-- > 0) value = from_next(value);
        }
      });
}

DEVICE_TEST(Barriers, InBranchesThatDependOnTheCube) {
  expect_rotation(
      device, {}, [](int cube) { return cube == 1 ? 3 : 1 + (cube / 2); },
      [](Input /*in*/, I32& value) {
        if_ (cube_pos() == 1) {
          value = from_next(from_next(value));
        } else if_ (cube_pos() == 2) {
          value = from_next(value);
        }
        value = from_next(value);
      });
}

DEVICE_TEST(Barriers, AfterJumpsThatTheWholeCubeTakes) {
  expect_rotation(
      device, {1, 4, 9}, [](int cube) { return Ints{1, 3, 5}[cube]; },
      [](Input in, I32& value) {
        call([&] {
          for (const I32 k : range(I32(20))) {
            if_ (k == 2) continue;
            if_ (k == 6) return;
            if_ (k == in[cube_pos()]) break;
            value = from_next(value);
          }
        });
      });
}

DEVICE_TEST(Barriers, AfterUnitsHaveRejoined) {
  expect_rotation(
      device, {}, [](int /*cube*/) { return 2; },
      [](Input /*in*/, I32& value) {
        I32 counted = 0;
        while_ (counted < value) ++counted;
        value = from_next(counted);
        value = from_next(call([&]() -> I32 {
          if_ (value == 5) return 5;
          return value;
        }));
      });
}

DEVICE_TEST(Barriers, AUniformJumpMayFollowADivergentBranch) {
  expect_rotation(
      device, {1, 2, 3}, [](int cube) { return cube + 2; },
      [](Input in, I32& value) {
        for (const I32 k : range(I32(9))) {
          value = from_next(value);
          if_ (k == in[cube_pos()]) {
            if_ (value == 7) value = 7;
            break;
          }
        }
      });
}

DEVICE_TEST(Barriers, EveryKindOfValueLivesAcrossThem) {
  const Ints expected = tabulate(units, [](int unit) { return (7 * unit) + (unit % 2) + 9; });
  expect_outputs(device, {.in = {3}, .grid = {.units = units}}, expected, [](Input in, Output out) {
    // Loaded, so that none can be computed again after the barrier.
    out[unit_pos()] = cast<I32>(unit_pos());
    const I32 own = out.as<Atomic<I32>>()[unit_pos()].exchange(0);
    const Bool odd = own % 2 == 1;
    const F64 wide = cast<F64>(own);
    const U8 narrow = cast<U8>(own);
    Vec<F16, 4> lanes = cast<F16>(own);
    const Slice<I32> array = local<I32>(20);
    array[own % 20] = own;
    I32& element = out[own];
    I32 uniform = 0;
    for ([[maybe_unused]] const I32 k : range(in[0])) {
      sync_cube();
      lanes += 1;
      uniform += 1;
      array[own % 20] += own;
    }
    element = cast<I32>(odd) + cast<I32>(wide) + cast<I32>(narrow) + cast<I32>(lanes[3]) +
              (2 * uniform) + array[own % 20];
  });
}

DEVICE_TEST(Barriers, ALoadBeforeOneIsNotRepeatedAfterIt) {
  expect_rotation(
      device, {}, [](int /*cube*/) { return 1; },
      [](Input /*in*/, I32& value) {
        const Slice<I32> passed = shared<I32>(units + 1);
        passed[unit_pos()] = value;
        if_ (unit_pos() == 0) passed[units] = 0;
        sync_cube();
        value = passed[(unit_pos() + 1) % units] + passed[units];
        sync_cube();
        passed[unit_pos() + 1] = -1;
        sync_cube();
        value += passed[units] + 1;
      });
}

DEVICE_TEST(Barriers, SyncStorageOrdersBuffers) {
  expect_outputs(device, {.grid = {.cubes = 2, .units = units}},
                 tabulate(2 * units, [](int k) { return units - 1 - (k % units); }),
                 [](Input /*in*/, Output out) {
                   const Slice<I32> own = out.subslice(cube_pos() * units, units);
                   own[unit_pos()] = cast<I32>(unit_pos());
                   sync_storage();
                   const I32 mirrored = own[units - 1 - unit_pos()];
                   sync_storage();
                   own[unit_pos()] = mirrored;
                 });
}

DEVICE_TEST(Barriers, TreeReductionInTheLargestCube) {
  const int most = device.properties().target.max_units;
  expect_outputs(device, {.grid = {.units = most}}, {most * (most - 1) / 2},
                 [&](Input /*in*/, Output out) {
                   const Slice<I32> sums = shared<I32>(most);
                   sums[unit_pos()] = cast<I32>(unit_pos());
                   Index half = cube_dim() / 2;
                   while_ (half > 0) {
                     sync_cube();
                     if_ (unit_pos() < half) sums[unit_pos()] += sums[unit_pos() + half];
                     half /= 2;
                   }
                   if_ (unit_pos() == 0) out[0] = sums[0];
                 });
}

DEVICE_TEST(Barriers, MayDependOnAMutableSliceThatIsNeverWritten) {
  const AnyBuffer out = upload(device, Element::i32, {0, 0});
  run_on(device, {.grid = {.units = 2}}, {upload(device, Element::i32, {3}), out}, 1,
         [](const NumberSlices& slices) {
           for ([[maybe_unused]] const Number k : range(slices[0][0][0])) {
             sync_storage();
             slices[1][unit_pos() ^ cast<Index>(k % 2)] += cast(k.type(), unit_pos() + 1);
           }
         });
  EXPECT_EQ(read(out), (Exacts{4, 5}));
}

DEVICE_TEST(Barriers, UniformLoadAndAssumeUniformSupplyTheProof) {
  expect_rotation(
      device, {}, [](int cube) { return (2 * cube) + 2; },
      [](Input /*in*/, I32& value) {
        const Slice<Index> trips = shared<Index>(1);
        if_ (unit_pos() == units - 1) trips[0] = cube_pos() + 1;
        for ([[maybe_unused]] const Index k : range(uniform_load(trips[0])))
          value = from_next(value);
        for ([[maybe_unused]] const Index k : range(assume_uniform(trips[0])))
          value = from_next(value);
      });
}

void count_rounds(Slice<const I32> rounds, Slice<I32> totals) {
  const auto steps = constants<I32>(tabulate(400, std::identity()));
  for (const I32 round : range(rounds[0])) {
    totals[unit_pos()] += steps[round];
    sync_cube();
  }
}

DEVICE_TEST(Barriers, MayDependOnAnUnwrittenPartOfAWrittenBuffer) {
  const Buffer<int> whole = device.upload(Ints{4, 10, 20});
  launch<count_rounds>(device, {.units = 2}, whole.subbuffer(0, 1), whole.subbuffer(1, 2));
  EXPECT_EQ(whole.read(), (Ints{4, 16, 26}));
}

DEVICE_TEST(SharedMemory, HoldsEveryTypeBesideEveryOther) {
  const std::vector<NumberType> types = number_types();
  const Ints expected =
      tabulate(3, [&](int unit) { return (3 - unit) * 2 * static_cast<int>(types.size()); });
  expect_outputs(device, {.grid = {.units = 3}}, expected, [&](Input /*in*/, Output out) {
    NumberSlices arrays;
    for (const NumberType type : types) {
      for (const int width : {1, 4}) {
        const Type element = type.element.with_width(width);
        arrays.push_back(shared<Numbers>(element, 3));
        arrays.back()[unit_pos()] = cast(element, unit_pos() + 1);
      }
    }
    sync_cube();
    I32 sum = 0;
    for (const Slice<Numbers>& array : arrays)
      sum += cast<I32>(array[2 - unit_pos()][array.element_type().width - 1]);
    out[unit_pos()] = sum;
  });
}

/// An array of three quarters of all shared memory, with the unit's value near its end.
Slice<I32> huge_array(const I32& value) {
  const std::size_t count = target().max_shared_bytes / 4 * 3 / 4;
  const Slice<I32> end = shared<I32>(count).subslice(count - units, units);
  end[unit_pos()] = value;
  sync_cube();
  return end;
}

DEVICE_TEST(SharedMemory, ArraysSeparatedByABarrierShareSpace) {
  expect_rotation(
      device, {}, [](int /*cube*/) { return 3; },
      [](Input /*in*/, I32& value) {
        for (int stage = 0; stage < 3; ++stage) {
          value = huge_array(value)[(unit_pos() + 1) % units];
          sync_cube();
        }
      });
}

DEVICE_TEST(SharedMemory, FreeingMakesRoom) {
  expect_rotation(
      device, {}, [](int /*cube*/) { return 2; },
      [](Input /*in*/, I32& value) {
        for (int stage = 0; stage < 2; ++stage) {
          const Slice<I32> array = shared<I32>(target().max_shared_bytes / 4);
          array[unit_pos()] = value;
          sync_cube();
          value = array[(unit_pos() + 1) % units];
          free_shared(array);
        }
      });
}

DEVICE_TEST(SharedMemory, AnArrayThatALoopCarriesKeepsItsSpace) {
  expect_rotation(
      device, {4}, [](int /*cube*/) { return 4; },
      [](Input in, I32& value) {
        const Slice<I32> carried = shared<I32>(units);
        carried[unit_pos()] = value;
        for ([[maybe_unused]] const I32 k : range(in[0])) {
          sync_cube();
          value = carried[(unit_pos() + 1) % units];
          sync_cube();
          carried[unit_pos()] = value;
          sync_cube();
          value += from_next(-1) + 1;
        }
      });
}

DEVICE_TEST(SharedMemory, TooMuchAtOnceIsAnErrorWithBothNumbers) {
  const std::size_t most = device.properties().target.max_shared_bytes;
  expect_refused(device, ErrorKind::limit_exceeded,
                 {std::to_string(most / 2 * 3), "shared", std::to_string(most)},
                 [&](Input in, Output out) {
                   const Slice<U8> first = shared<U8>(most);
                   blame_next_line();
                   const Slice<U8> second = shared<U8>(most / 2);
                   first[unit_pos()] = second[unit_pos()] = 1;
                   sync_cube();
                   out[unit_pos()] = cast<I32>(first[in[0]] + second[in[0]]);
                 });
}

void expect_divergent(const Device& device, const IntKernel& kernel,
                      Location where = Location::current()) {
  expect_refused(device, ErrorKind::invalid_kernel, {"not reached by every unit"}, kernel, where);
}

DEVICE_TEST(DivergentBarriers, InABranch) {
  expect_divergent(device, [](Input /*in*/, Output /*out*/) {
    cite_next_line();
    if_ (unit_pos() < 3) {
      blame_next_line();
      sync_cube();
    }
  });
  expect_divergent(device, [](Input /*in*/, Output /*out*/) {
    cite_next_line();
    if_ (plane_pos() == 0) {
      blame_next_line();
      sync_storage();
    }
  });
}

DEVICE_TEST(DivergentBarriers, AfterAReturn) {
  expect_divergent(device, [](Input in, Output out) {
    cite_next_line();
    if_ (absolute_pos() >= in.size()) return;
    out[absolute_pos()] = 1;
    blame_next_line();
    sync_cube();
  });
}

DEVICE_TEST(DivergentBarriers, InALoopThatUnitsLeaveApart) {
  expect_divergent(device, [](Input in, Output /*out*/) {
    cite_next_line();
    for ([[maybe_unused]] const I32 k : range(in[unit_pos()])) {
      blame_next_line();
      sync_cube();
    }
  });
  expect_divergent(device, [](Input in, Output /*out*/) {
    for (const Index k : range(in.size())) {
      blame_next_line();
      sync_cube();
      cite_next_line();
      if_ (k == unit_pos()) break;
    }
  });
}

DEVICE_TEST(DivergentBarriers, OnAVariableThatADivergentBranchAssigned) {
  expect_divergent(device, [](Input /*in*/, Output /*out*/) {
    I32 flag = 0;
    if_ (unit_pos() == 0) flag = 1;
    blame_next_line();
    if_ (flag == 1) sync_cube();
  });
}

DEVICE_TEST(DivergentBarriers, OnWritableMemory) {
  expect_divergent(device, [](Input /*in*/, Output out) {
    out[unit_pos()] = 1;
    cite_next_line();
    if_ (out[0] == 1) {
      blame_next_line();
      sync_cube();
    }
  });
}

DEVICE_TEST(DivergentBarriers, PromisesNeedTheWholeCubeToo) {
  expect_divergent(device, [](Input in, Output out) {
    blame_next_line();
    if_ (unit_pos() == 0) out[0] = assume_uniform(in[0]);
  });
  expect_divergent(device, [](Input /*in*/, Output out) {
    blame_next_line();
    if_ (unit_pos() == 0) out[0] = uniform_load(out[1]);
  });
}

DEVICE_TEST(DivergentBarriers, SayWhereTheConditionStartsToDiffer) {
  const auto expect_cause = [&](const Phrases& phrases, const std::function<Index(Output)>& value) {
    expect_refused(device, ErrorKind::invalid_kernel, phrases, [&](Input /*in*/, Output out) {
      blame_next_line();
      if_ (value(out) % 2 == 0) sync_cube();
    });
  };
  expect_cause({"this branch depends on unit_pos_x()", "guard the loads and stores"},
               [](Output /*out*/) { return unit_pos_x(); });
  expect_cause({"the atomic at barriers.cpp:", "uniform_load or assume_uniform"},
               [](Output out) { return out.as<Atomic<U32>>()[0].fetch_add(1); });
  expect_cause({"the plane operation at barriers.cpp:"},
               [](Output /*out*/) { return plane_sum(cube_dim()); });
  expect_cause({"the read of writable memory at barriers.cpp:"},
               [](Output out) { return cast<Index>(++out[0]); });
  expect_cause({"the read of a local array at barriers.cpp:"}, [](Output /*out*/) {
    const Slice<Index> own = local<Index>(100);
    own[unit_pos()] = 1;
    return own[cube_pos()];
  });
}

}  // namespace
}  // namespace cubist::test
