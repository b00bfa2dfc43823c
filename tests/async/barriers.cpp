// Named barriers, transaction barriers and clusters.

#include <cubist/lang/inline_ptx.hpp>

#include "async/tensors.hpp"

namespace cubist::test {
namespace {

DEVICE_TEST(NamedBarrier, HandsValuesFromOnePlaneToAnother) {
  SKIP_WITHOUT(named_barriers);
  expect_outputs(device, {.grid = {.units = 96}},
                 tabulate(32, [](int k) { return (4 * (31 - k)) + 600; }), [](Input, Output out) {
                   const auto slot = shared<I32>(32);
                   const NamedBarrier full(1, 64);
                   const NamedBarrier free(2, 64);
                   if_ (plane_pos() == 2) {
                     for (const Index round : range(4)) {
                       if_ (round > 0) free.sync();
                       slot[unit_pos_plane()] = cast<I32>(unit_pos_plane() + (100 * round));
                       full.arrive();
                     }
                   } else if_ (plane_pos() == 0) {
                     I32 sum = 0;
                     for (const Index round : range(4)) {
                       full.sync();
                       sum += slot[31 - unit_pos()];
                       if_ (round < 3) free.arrive();
                     }
                     out[unit_pos()] = sum;
                   }
                 });
}

DEVICE_TEST(NamedBarrier, RefusesWhatTheHardwareCannotDo) {
  SKIP_WITHOUT(named_barriers);
  const auto expect_invalid = [&](int units, const Phrases& phrases, const IntKernel& kernel) {
    expect_error(ErrorKind::invalid_kernel, phrases,
                 [&] { run(device, {.grid = {.units = units}}, 1, kernel); });
  };
  expect_invalid(32, {"from 1 to 15, not 0"}, [](Input, Output) { NamedBarrier(0, 32).sync(); });
  expect_invalid(32, {"whole planes", "48 units"},
                 [](Input, Output) { NamedBarrier(1, 48).sync(); });
  expect_invalid(32, {"up to 1024", "2048 units"},
                 [](Input, Output) { NamedBarrier(1, 2048).arrive(); });
  expect_invalid(48, {"a multiple of 32 units", "not 48"},
                 [](Input, Output) { NamedBarrier(1, 32).sync(); });
  expect_invalid(32, {"not reached by every unit of the plane"}, [](Input, Output) {
    if_ (unit_pos() < 5) NamedBarrier(1, 32).sync();
  });
  expect_invalid(32, {"the same for every unit of the plane", "unit_pos()"},
                 [](Input, Output) { NamedBarrier((unit_pos() % 2) + 1, 32).sync(); });
}

DEVICE_TEST(TransactionBarrier, GoesThroughItsPhases) {
  SKIP_WITHOUT(transaction_barriers);
  expect_outputs(device, {.grid = {.cubes = 2, .units = 64}},
                 tabulate(128, [](int k) { return (5 * (63 - (k % 64))) + 10; }),
                 [](Input, Output out) {
                   const auto slot = shared<I32>(64);
                   const TransactionBarriers barriers(2, 64);
                   sync_cube();
                   I32 sum = 0;
                   for (const U32 phase : range(U32(5))) {
                     barriers[1].wait(phase - 1);
                     slot[unit_pos()] = cast<I32>(unit_pos() + phase);
                     barriers[0].arrive();
                     barriers[0].wait(phase);
                     sum += slot[63 - unit_pos()];
                     barriers[1].arrive();
                   }
                   out[absolute_pos()] = sum;
                 });
}

DEVICE_TEST(Cluster, ReadsAndWritesItsNeighboursMemory) {
  SKIP_WITHOUT(clusters);
  for (const int size : {1, 2, 4, 8}) {
    const auto next = [=](int cube, int step) {
      return (cube / size * size) + ((cube + step) % size);
    };
    expect_outputs(
        device, {.grid = {.cubes = {8, 2}, .units = 40}},
        tabulate(640, [&](int k) { return (1000 * next(k / 40, 1)) + next(k / 40, size - 1); }),
        [=](Input, Output out) {
          const Cluster cluster(size);
          const auto own = shared<Vec<I32, 2>>(40);
          const auto given = shared<I32>(40);
          own[unit_pos()] = cast<I32>(cube_pos());
          cluster.sync();
          const Index after = (cluster.rank() + 1) % size;
          const I32 read = cluster.load(own[39 - unit_pos()], after)[1];
          cluster.store(given[39 - unit_pos()], after, cast<I32>(cube_pos()));
          cluster.sync();
          out[absolute_pos()] = (1000 * read) + given[unit_pos()];
        });
  }
}

DEVICE_TEST(Cluster, MustDivideTheGrid) {
  SKIP_WITHOUT(clusters);
  expect_error(ErrorKind::invalid_argument, {"clusters of 2", "grid's 3"}, [&] {
    run(device, {.grid = {.cubes = 3}}, 1, [](Input, Output) { Cluster(2).sync(); });
  });
  expect_refused(device, ErrorKind::invalid_kernel, {"from 1 to 8 cubes, not 9"},
                 [](Input, Output) {
                   blame_next_line();
                   Cluster(9).sync();
                 });
}

DEVICE_TEST(StageRing, MulticastsEachHalfOfAStageToBothCubes) {
  SKIP_WITHOUT(clusters);
  static constexpr int steps = 7;
  const AnyTensor in = tensor_of(device, type_of<I32>, {16 * steps, 8},
                                 tabulate(128 * steps, [](int k) { return k; }));
  const AnyTensor out(device.empty(type_of<I32>, 256), {256});
  run_tensors(device, {.cubes = 2, .units = 160}, {in, out}, [](const Tensors& tensors) {
    const Cluster cluster(2);
    const SharedTiles tiles(3, {type_of<I32>, 16, 8});
    const kernels::StageRing ring({.stages = 3, .consumers = 4, .cluster = cluster});
    cluster.sync();
    kernels::StageRing::Cursor cursor;
    if_ (unit_pos() == 128) {
      for (const Index step : range(steps)) {
        load_box(tiles[cursor.stage].rows(8 * cluster.rank(), 8), tensors[0],
                 {(16 * step) + (8 * cluster.rank()), 0}, ring.fill(cursor, 512), {.multicast = 3});
        ring.advance(cursor);
      }
      ring.drain(cursor);
    } else if_ (unit_pos() < 128) {
      I32 sum = 0;
      for ([[maybe_unused]] const Index step : range(steps)) {
        ring.wait(cursor);
        sum += cast<I32>(tiles[cursor.stage].at(unit_pos() / 8, unit_pos() % 8)[0]);
        sync_plane();
        ring.release(cursor.stage);
        ring.advance(cursor);
      }
      tensors[1].data()[(128 * cube_pos()) + unit_pos()] = cast<Number>(sum);
    }
  });
  expect_same(ints_of(device, out),
              tabulate(256, [](int k) { return (steps * (k % 128)) + (128 * 21); }));
}

DEVICE_TEST(InlinePtx, TakesValuesAndAddressesAndGivesLanes) {
  SKIP_WITHOUT(inline_ptx);
  expect_outputs(
      device, {.in = {0x1234, 0x5678, 7, 9}}, {0x56781234, 7, 9, 0, 42, 1},
      [](Input in, Output out) {
        out[0] = inline_ptx<I32>("prmt.b32 %0, %1, %2, 0x5410; // costs $0", in[0], in[1]);
        const auto pair =
            inline_ptx<Vec<I32, 2>>("ld.global.v2.s32 {%0, %1}, [%2];", in.subslice(2, 2));
        out[1] = pair[0];
        out[2] = pair[1];
        out[3] = inline_ptx<I32>("mov.u32 %0, %%laneid;");
        const auto slot = shared<I32>(2);
        inline_ptx("@%2 st.shared.s32 [%0], %1;", slot.subslice(1, 1), 42, in[0] > 0);
        out[4] = slot[1];
        out[5] = cast<I32>(inline_ptx<Bool>("setp.gt.f64 %0, %1, 0.0;", cast<F64>(in[0])));
      });
  expect_refused(device, ErrorKind::invalid_kernel, {"names %2", "only 2"},
                 [](Input in, Output out) {
                   blame_next_line();
                   out[0] = inline_ptx<I32>("add.s32 %0, %1, %2;", in[0]);
                 });
  expect_error(ErrorKind::invalid_kernel, {"nonsense"},
               [&] { run(device, {}, 1, [](Input, Output) { inline_ptx("nonsense.b32;"); }); });
  expect_outputs(device, {}, {1}, [](Input, Output out) { out[0] = 1; });
}

DEVICE_TEST(Support, WhatADeviceLacksIsRefusedByName) {
  const Support supports = device.properties().target.supports;
  const auto expect_lack = [&](bool has, const char* name, const IntKernel& kernel) {
    if (!has) expect_refused(device, ErrorKind::unsupported, {name}, kernel);
  };
  expect_lack(supports.named_barriers, "named barriers", [](Input, Output) {
    blame_next_line();
    NamedBarrier(1, 64).sync();
  });
  expect_lack(supports.transaction_barriers, "transaction barriers", [](Input, Output) {
    blame_next_line();
    const TransactionBarriers barriers(1, 1);
  });
  expect_lack(supports.box_copies, "box copies", [](Input, Output) {
    blame_next_line();
    wait_box_reads();
  });
  expect_lack(supports.warpgroup_products, "warpgroup products", [](Input, Output) {
    blame_next_line();
    warpgroup_wait();
  });
  expect_lack(supports.clusters, "clusters", [](Input, Output) {
    blame_next_line();
    const Cluster cluster(1);
  });
  expect_lack(supports.inline_ptx, "inline PTX", [](Input, Output) {
    blame_next_line();
    inline_ptx("exit;");
  });
}

}  // namespace
}  // namespace cubist::test
