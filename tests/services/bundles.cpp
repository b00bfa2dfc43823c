// Looking after the cache, bundles and warming up.

#include <cubist/compile.hpp>
#include <cubist/runtime/cache.hpp>

#include "services/workspace.hpp"
#include "support/errors.hpp"

namespace cubist::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::FieldsAre;

TEST(Bundles, CarryKernelsAndWinnersToAnotherCache) {
  const Workspace maker;
  const Workspace user;
  ASSERT_EQ(maker.run("cache-probe cpu 0 1 tune").status, 0);
  EXPECT_THAT(export_cache(user.path("bundle"), maker.options()), FieldsAre(3, 1, 0, 0));
  user.expect("cache-probe cpu 5 1", "compiled 1, loaded 0");
  EXPECT_THAT(import_cache(user.path("bundle"), user.options()), FieldsAre(3, 1, 0, 0));
  user.expect("cache-probe cpu 0 1 tune", "stored, compiled 0, loaded 1");
  user.expect("cache-probe cpu 5 1", "compiled 0, loaded 1");

  const CacheInfo info = cache_info(user.options());
  EXPECT_THAT(info, FieldsAre(user.cache_file(), 1, fs::file_size(user.cache_file()), 1U << 30U,
                              FieldsAre(4, 1, 0, 0)));
  clear_cache(user.options());
  EXPECT_THAT(cache_info(user.options()).contents, FieldsAre(0, 0, 0, 0));
  user.expect("cache-probe cpu 5 1", "compiled 1, loaded 0");
}

// The sample was exported by the first build that had a cache. It must never be made again.
TEST(Bundles, FormatOneStillOpensAndItsStaleEntriesRecompile) {
  const std::string sample = beside_program("share/tests/format-1.sqlite");
  const Workspace imported;
  EXPECT_THAT(import_cache(sample, imported.options()), FieldsAre(0, 0, 4, 0));
  const Workspace inherited;
  write_file(inherited.cache_file(), read_file(sample));
  for (const Workspace* space : {&imported, &inherited}) {
    space->expect("cache-probe cpu 0 1", "compiled 1, loaded 0");
    space->expect("cache-probe cpu 0 1", "compiled 0, loaded 1");
    EXPECT_THAT(export_cache(space->path("bundle"), space->options()), FieldsAre(1, 0, 4, 0));
    EXPECT_EQ(run_sql(space->path("bundle"), "SELECT count(*) FROM entries"), "1");
  }
}

TEST(Bundles, DamagedEntriesAreLeftOut) {
  const Workspace space;
  space.expect("cache-probe cpu 0 3", "compiled 3, loaded 0");
  export_cache(space.path("bundle"), space.options());
  run_sql(space.path("bundle"), "UPDATE entries SET value = value || 'x' WHERE rowid = 2");
  clear_cache(space.options());
  EXPECT_THAT(import_cache(space.path("bundle"), space.options()), FieldsAre(2, 0, 0, 1));
  space.expect("cache-probe cpu 0 3", "compiled 1, loaded 2");
}

TEST(Bundles, BadFilesAreRefusedAndNothingIsLost) {
  const Workspace space;
  space.expect("cache-probe cpu 0 3", "compiled 3, loaded 0");
  const auto refuses = [&](ErrorKind kind, const std::string& name, const std::string& reason) {
    expect_error(kind, {name, reason}, [&] { import_cache(space.path(name), space.options()); });
  };
  const std::string letter(200, 'x');
  write_file(space.path("letter"), letter);
  write_file(space.path("empty"), "");
  export_cache(space.path("newer"), space.options());
  write_file(space.path("short"), read_file(space.path("newer")).substr(0, 9000));
  run_sql(space.path("newer"), "PRAGMA user_version = 7");
  refuses(ErrorKind::invalid_argument, "absent", "unable to open");
  refuses(ErrorKind::invalid_argument, "letter", "not a database");
  refuses(ErrorKind::invalid_argument, "empty", "is empty");
  refuses(ErrorKind::invalid_argument, "short", "malformed");
  refuses(ErrorKind::invalid_argument, "cache/cubist-cache.sqlite", "the cache itself");
  refuses(ErrorKind::unsupported, "newer", "format 7");

  expect_error(ErrorKind::invalid_argument, {"letter", "not a bundle"},
               [&] { export_cache(space.path("letter"), space.options()); });
  EXPECT_EQ(read_file(space.path("letter")), letter);
  expect_error(ErrorKind::invalid_argument, {"no/such"},
               [&] { export_cache(space.path("no/such"), space.options()); });
  expect_error(ErrorKind::invalid_argument, {"is off", "CUBIST_CACHE"},
               [] { cache_info({.cache_folder = "off"}); });
  expect_error(ErrorKind::invalid_argument, {space.cache_file(), "not a folder"},
               [&] { cache_info({.cache_folder = space.cache_file()}); });
  space.expect("cache-probe cpu 0 3", "compiled 0, loaded 3");
}

TEST(Bundles, AreNotReplacedByNothing) {
  const Workspace space;
  space.expect("cache-probe cpu 0 3", "compiled 3, loaded 0");
  export_cache(space.path("bundle"), space.options());
  const std::string bundle = read_file(space.path("bundle"));
  expect_error(ErrorKind::invalid_argument, {"typo", "no such cache"},
               [&] { export_cache(space.path("bundle"), {.cache_folder = space.path("typo")}); });
  expect_error(ErrorKind::invalid_argument, {"the cache itself"},
               [&] { export_cache(space.cache_file(), space.options()); });
  clear_cache(space.options());
  expect_error(ErrorKind::invalid_argument, {"no entries of this build"},
               [&] { export_cache(space.path("bundle"), space.options()); });
  EXPECT_TRUE(read_file(space.path("bundle")) == bundle);
  EXPECT_FALSE(fs::exists(space.path("typo")));
}

void add(Slice<const F32> in, Slice<F32> out) { out[absolute_pos()] += in[absolute_pos()]; }

DEVICE_TEST(WarmUp, CompilesAndChangesNothing) {
  const Buffer<float> in = device.upload({1.F, 2.F});
  const Buffer<float> out = device.upload({10.F, 20.F});
  const Grid grid{.units = 2};
  const std::size_t before = device.statistics().kernels_compiled;
  Buffer<float> made_inside;
  warm_up([&] {
    launch<add>(device, grid, placeholder<float>(1000), placeholder<float>(1000));
    EXPECT_EQ(device.statistics().kernels_compiled, before + 1);
    launch<add>(device, grid, in, out);
    Stream(device).clear(out);
    Stream(device).copy(in, out);
    out.write({7.F, 7.F});
    made_inside = device.upload({3.F});
  });
  EXPECT_THAT(out.read(), ElementsAre(10, 20));
  EXPECT_THAT(made_inside.read(), ElementsAre(3));

  EXPECT_THROW(warm_up([] { throw std::logic_error("ends the warm-up"); }), std::logic_error);
  launch<add>(device, grid, in, out);
  EXPECT_THAT(out.read(), ElementsAre(11, 22));
  EXPECT_EQ(device.statistics().kernels_compiled, before + 1);
}

void number(Slice<F32> out) { out[absolute_pos()] = cast<F32>(absolute_pos()) + 1; }

DEVICE_TEST(WarmUp, ATableThatItLeftUnfilledIsNotRead) {
  const Grid grid{.units = 2};
  const Buffer<float> out = device.zeros<float>(2);
  Buffer<float> table;
  Buffer<float> copy;
  Buffer<float> state;
  warm_up([&] {
    table = device.empty<float>(2);
    copy = device.empty<float>(2);
    state = device.zeros<float>(2);
    launch<number>(device, grid, table);
    Stream(device).copy(table, copy);
    launch<add>(device, grid, table, state);
  });
  expect_error(ErrorKind::invalid_argument, {"warm_up"},
               [&] { launch<add>(device, grid, table, out); });
  expect_error(ErrorKind::invalid_argument, {"warm_up"}, [&] { std::ignore = copy.read(); });
  EXPECT_THAT(state.read(), ElementsAre(0, 0));
  launch<number>(device, grid, table);
  launch<add>(device, grid, table, out);
  EXPECT_THAT(out.read(), ElementsAre(1, 2));
}

}  // namespace
}  // namespace cubist::test
