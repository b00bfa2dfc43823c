// What does not fit is refused, with the line and the shapes.

#include "support/errors.hpp"

#include "support/every_device.hpp"
#include "support/tiles.hpp"

namespace cubist::test {
namespace {

constexpr Type f16 = type_of<F16>;

void expect_refused(const Device& device, const Phrases& phrases,
                    const std::function<void(const TiledTensor<Number>&, int rows)>& kernel,
                    Location where = Location::current()) {
  const Tiling tiling = tilings(device.properties().target, f16).back();
  const AnyTensor tensor(device.zeros(f16, 64), {8, 8});
  const auto run = [&] {
    run_tiles(device, tiling, 1, {tensor},
              [&](const TiledTensors& all) { kernel(all.out, tiling.rows); });
    device.sync();
  };
  expect_error_at_line(ErrorKind::invalid_kernel, phrases, run, where);
}

DEVICE_TEST(TileErrors, ShowBothShapesOfAProduct) {
  expect_refused(device, {" x 16 of F16 and 32 x 16 of F16", "as many columns"},
                 [](const auto& x, int rows) {
                   const Tile a = load(x, {rows, 16}, {0, 0});
                   const Tile b = load(x, {32, 16}, {0, 0});
                   blame_next_line();
                   store(x, {0, 0}, dot(a, b));
                 });
  expect_refused(device, {" x 16 of F16 and 16 x 16 of F32", "both must hold"},
                 [](const auto& x, int rows) {
                   const Tile a = load(x, {rows, 16}, {0, 0});
                   blame_next_line();
                   store(x, {0, 0}, dot(a, zeros<F32>({16, 16})));
                 });
  expect_refused(device, {"8 x 16 of F16", "a multiple of the tiling's"},
                 [](const auto& x, int /*rows*/) {
                   blame_next_line();
                   store(x, {0, 0}, dot(zeros<F16>({8, 16}), zeros<F16>({16, 16})));
                 });
  expect_refused(device, {" x 16 of F32, but its sums are", " x 32 of F32"},
                 [](const auto& /*x*/, int rows) {
                   Tile sums = zeros<F32>({rows, 32});
                   blame_next_line();
                   multiply_accumulate(sums, zeros<F16>({rows, 16}), zeros<F16>({16, 16}));
                 });
}

DEVICE_TEST(TileErrors, ShowAPartThatDoesNotDivideItsTile) {
  expect_refused(device, {"8 x 24 of F32 has no parts of 8 x 16", "must divide"},
                 [](const auto& x, int /*rows*/) {
                   const Tile a = zeros<F32>({8, 24});
                   blame_next_line();
                   store(x, {0, 0}, load(a, {8, 16}, {0, 0}));
                 });
}

DEVICE_TEST(TileErrors, ShowShapesThatDoNotBroadcast) {
  expect_refused(device, {"8 x 16 of F32 and 16 x 1 of F32", "broadcast"},
                 [](const auto& x, int /*rows*/) {
                   const Tile a = zeros<F32>({8, 16});
                   blame_next_line();
                   store(x, {0, 0}, a + row_sum(transposed(a)));
                 });
  expect_refused(device, {"8 x 16 of F32 does not fit one of 8 x 1 of F32"},
                 [](const auto& /*x*/, int /*rows*/) {
                   Tile total = zeros<F32>({8, 1});
                   blame_next_line();
                   total = zeros<F32>({8, 16});
                 });
  expect_refused(device, {"F16", "F32"}, [](const auto& x, int /*rows*/) {
    const Tile a = load(x, {8, 8}, {0, 0});
    const Tile b = zeros<F32>({8, 8});
    blame_next_line();
    store(x, {0, 0}, a * b);
  });
}

DEVICE_TEST(TileErrors, NameSizesAndPositionsThatCannotBe) {
  for (const TileSize size : {TileSize{12, 8}, {8, 0}, {-8, 8}, {8, 2048}}) {
    expect_refused(device, {"a multiple of 8 up to 1,024; not " + std::to_string(size.rows)},
                   [&](const auto& x, int /*rows*/) {
                     blame_next_line();
                     store(x, {0, 0}, load(x, size, {0, 0}));
                   });
  }
  expect_refused(device, {"2 coordinates, not 3"}, [](const auto& x, int /*rows*/) {
    blame_next_line();
    store(x, {0, 0, 0}, zeros<F16>({8, 8}));
  });
  expect_refused(device, {"a tensor of 2 axes needs a position on 0"},
                 [](const auto& x, int /*rows*/) {
                   blame_next_line();
                   store(x.matrix({0}), {0, 0}, zeros<F16>({8, 8}));
                 });
}

DEVICE_TEST(TileErrors, KeepTheStagesOfALoopReadOnly) {
  expect_refused(device, {"shares its memory", "zeros()"}, [](const auto& x, int /*rows*/) {
    for_tiles({tiles_down(x, {8, 8}, {0, 0})}, [](const Index& /*step*/, const Tile& tile) {
      Tile turned = transposed(tile);
      blame_next_line();
      turned += 1;
    });
  });
}

DEVICE_TEST(TileErrors, RefuseALogicalNotOfIntegers) {
  expect_refused(device, {"! takes a tile of Bool", "I32"}, [](const auto& x, int /*rows*/) {
    const Tile ones = full<I32>({8, 8}, 1);
    blame_next_line();
    store(x, {0, 0}, !ones);
  });
}

void without_a_scope(TiledTensor<F32> x) {
  blame_next_line();
  store(x, {0, 0}, zeros<F32>({8, 8}));
}

void with_a_scope(Comptime<Tiling> tiling) {
  blame_next_line();
  const TileScope scope(tiling);
}

DEVICE_TEST(TileErrors, NameAMissingScopeAndAWrongGrid) {
  const AnyTensor tensor(device.zeros<float>(64), {8, 8});
  const auto expect = [&](const Phrases& phrases, const auto& launch_it) {
    expect_error_at_line(ErrorKind::invalid_kernel, phrases, [&] {
      launch_it();
      device.sync();
    });
  };
  expect({"TileScope"}, [&] { launch<without_a_scope>(device, cover(1), tensor); });
  Tiling tiling = tilings(device.properties().target, f16).back();
  expect({"but these have 3", "tiling.grid(cubes)"},
         [&] { launch<with_a_scope>(device, {.cubes = 1, .units = 3}, tiling); });
  tiling.stages = 0;
  expect({"must be positive"}, [&] { launch<with_a_scope>(device, tiling.grid(1), tiling); });
}

TEST(TileErrors, NameWhatHasNoTiling) {
  const Target target = target_named("sm_80");
  expect_error(ErrorKind::invalid_argument, {"I32"}, [&] { tilings(target, type_of<I32>); });
  expect_error(ErrorKind::unsupported, {"no such tiling", "1024"},
               [&] { tilings(target_named("browser"), f16, {.resident_columns = 1024}); });
  EXPECT_THAT(tilings(target, f16, {.method = TileMethod::warpgroups}), testing::IsEmpty());
}

}  // namespace
}  // namespace cubist::test
