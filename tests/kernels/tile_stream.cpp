// The pieces of the matrix kernels, as a user's kernel takes them.

#include "cubist/kernels/tile_stream.hpp"

#include "cubist/kernels/register_tile.hpp"
#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

using kernels::Lines;
using kernels::StagedTile;
using kernels::TilePipeline;
using kernels::TileStream;

Lines lines_of(Input in, int count, int length) {
  return {in.as<Number>(type_of<I32>), 0, length, count, length};
}

DEVICE_TEST(TileStream, BringsEveryTileInTurnAndPadsWithZeros) {
  // Tiles of 3 x 8 go down 10 lines of 4. There are more units than chunks.
  const Ints matrix = tabulate(40, [](int k) { return k + 1; });
  const Ints expected = tabulate(
      96, [&](int k) { return k / 8 < 10 && k % 8 < 4 ? matrix[(k / 8 * 4) + (k % 8)] : 0; });
  for (const int stages : {1, 3}) {
    expect_outputs(
        device, {.in = matrix, .grid = {.cubes = 1, .units = 24}}, expected,
        [&](Input in, Output out) {
          TileStream stream(lines_of(in, 10, 4), {.lines = 3, .length = 8, .stages = stages});
          TilePipeline{stream}.run(4, [&](const Index& step, const Index& stage) {
            const StagedTile tile = stream.tile(stage);
            out[(step * 24) + unit_pos()] = cast<I32>(tile.from(unit_pos() / 8, unit_pos() % 8)[0]);
          });
        });
  }
}

DEVICE_TEST(TileStream, RunsFewerStepsThanItHasStages) {
  const Ints matrix = tabulate(48, [](int k) { return k + 1; });
  for (const int steps : {0, 2}) {
    const Ints expected = tabulate(48, [&](int k) { return k / 8 < steps ? matrix[k] : 0; });
    expect_outputs(device, {.in = matrix, .grid = {.cubes = 1, .units = 8}}, expected,
                   [&](Input in, Output out) {
                     for (const Index line : range(6)) out[(line * 8) + unit_pos()] = 0;
                     TileStream stream(lines_of(in, 6, 8), {.lines = 1, .length = 8, .stages = 4});
                     TilePipeline{stream}.run(steps, [&](const Index& step, const Index& stage) {
                       out[(step * 8) + unit_pos()] =
                           cast<I32>(stream.tile(stage).from(0, unit_pos())[0]);
                     });
                   });
  }
}

TEST(TileStream, RefusesWhatItCannotHold) {
  const Device device = Device::open("cpu");
  expect_refused(device, ErrorKind::invalid_kernel, {"lines of 6 I32", "16 bytes"},
                 [](Input in, Output) {
                   blame_next_line();
                   const TileStream stream(lines_of(in, 4, 4), {.lines = 4, .length = 6});
                 });
  expect_refused(device, ErrorKind::invalid_kernel, {"as many stages"}, [](Input in, Output) {
    TileStream a(lines_of(in, 4, 4), {.lines = 4, .length = 4, .stages = 2});
    TileStream b(lines_of(in, 4, 4), {.lines = 4, .length = 4, .stages = 3});
    blame_next_line();
    TilePipeline{a, b}.run(1, [](const Index&, const Index&) {});
  });
  expect_refused(device, ErrorKind::invalid_kernel, {"RegisterTile<F32> of 20 x 32"},
                 [](Input, Output) {
                   blame_next_line();
                   const kernels::RegisterTile tile(type_of<F32>, {.rows = 20, .columns = 32});
                 });
}

}  // namespace
}  // namespace cubist::test
