// The disk cache between processes: what is in its key, its size, and every kind of damage.

#include <sqlite3.h>
#include <sys/wait.h>
#include <unistd.h>

#include <latch>
#include <random>
#include <thread>

#include <cubist/runtime/cache.hpp>

#include "services/workspace.hpp"
#include "support/errors.hpp"

namespace cubist::test {
namespace {

namespace fs = std::filesystem;

const std::string three = "cache-probe cpu 0 3";
const std::string all_compiled = "compiled 3, loaded 0";
const std::string all_loaded = "compiled 0, loaded 3";

DEVICE_TEST(DiskCache, ASecondProcessLoadsAndAnEditedHelperRecompiles) {
  const Workspace space;
  const std::string arguments = " " + device.properties().name + " 0 2 2>/dev/null";
  const bool stores = device.properties().name != "check";
  const std::string again = stores ? "compiled 0, loaded 2" : "compiled 2, loaded 0";
  space.expect("cache-probe" + arguments, "compiled 2, loaded 0");
  space.expect("cache-probe" + arguments, again);
  space.expect("cache-probe-edited" + arguments, "compiled 2, loaded 0");
  space.expect("cache-probe" + arguments, again);
}

TEST(DiskCache, OptionsThatChangeTheCodeAreInTheKey) {
  const Workspace space;
  space.expect(three, all_compiled);
  space.expect("CUBIST_CHECKS=report " + three, all_compiled);
  space.expect("CUBIST_PLANE_SIZE=4 " + three, all_compiled);
  space.expect("CUBIST_PLANE_SIZE=4 " + three, all_loaded);
  space.expect("CUBIST_LOG=off " + three, all_loaded);
  space.expect("CUBIST_DUMP=dump " + three, all_compiled);
}

TEST(DiskCache, AnotherBuildOfCubistRecompiles) {
  const Workspace space;
  space.expect(three, all_compiled);
  std::string library = read_file(beside_program("lib/libcubist.so"));
  const std::size_t build = library.find(std::string_view("\3\0\0\0GNU\0", 8));
  ASSERT_LT(build, 4096U);
  library[build + 8] ^= 1;
  write_file(space.path("other.so"), library);
  space.expect(
      "LD_PRELOAD=\"$LD_PRELOAD $(ldd \"$(type -P cache-probe)\" | awk '/asan/ {print $3}')"
      " ./other.so\" " +
          three,
      all_compiled);
  EXPECT_EQ(cache_info(space.options()).contents.stale, 3U);
}

void faulty_printer(Slice<U32> out) {
  print("hello {}\n", out[0]);
  out[9] = 1;
}

TEST(DiskCache, ALoadedKernelStillPrintsAndReports) {
  const Workspace space;
  for (const LogLevel another_device : {LogLevel::warning, LogLevel::off}) {
    const Device device = Device::open(
        "cpu",
        {.checks = Checks::report, .log = another_device, .cache_folder = space.path("cache")});
    launch<faulty_printer>(device, Grid{}, device.upload({5U}));
    testing::internal::CaptureStdout();
    expect_error(ErrorKind::check_failed, {"faulty_printer", "cache.cpp:", "9"},
                 [&] { device.sync(); });
    EXPECT_THAT(testing::internal::GetCapturedStdout(), testing::HasSubstr("hello 5"));
    EXPECT_EQ(device.statistics().kernels_loaded, another_device == LogLevel::off ? 1U : 0U);
  }
}

void fill(Slice<U32> out, U32 value) { out[absolute_pos()] = value; }

DEVICE_TEST(DiskCache, EightThreadsCompileANewKernelOnce) {
  const Workspace space;
  const Device cached = Device::open(device.properties().name, space.options());
  std::latch ready(8);
  std::vector<std::jthread> threads;
  for (unsigned k = 0; k < 8; ++k) {
    threads.emplace_back([&, k] {
      const Buffer<unsigned> out = cached.zeros<unsigned>(2);
      ready.arrive_and_wait();
      launch<fill>(cached, Grid{.units = 2}, out, k);
      EXPECT_THAT(out.read(), testing::ElementsAre(k, k));
    });
  }
  threads.clear();
  EXPECT_EQ(cached.statistics().kernels_compiled, 1U);
  EXPECT_EQ(cached.statistics().kernels_loaded, 0U);
}

TEST(DiskCache, SeveralProcessesShareIt) {
  const Workspace space;
  space.expect(
      "for first in 0 4 8 12 0 4 8 12; do cache-probe cpu $first 8 >/dev/null || echo bad & done; "
      "wait",
      "");
  space.expect("cache-probe cpu 0 20", "compiled 0, loaded 20");
}

TEST(DiskCache, LivesInTheUsersCacheFolderUnlessOff) {
  const Workspace space;
  const std::string as_user = "unset CUBIST_CACHE XDG_CACHE_HOME; export HOME=$PWD/home; ";
  space.expect(as_user + "CUBIST_CACHE=off " + three, all_compiled);
  EXPECT_FALSE(fs::exists(space.path("home")) || fs::exists(space.path("off")));
  space.expect(as_user + three, all_compiled);
  space.expect(as_user + "XDG_CACHE_HOME=$HOME/.cache HOME=$PWD/elsewhere " + three, all_loaded);
  EXPECT_EQ(fs::status(space.path("home/.cache/cubist")).permissions(), fs::perms::owner_all);
  space.expect(as_user + "unset HOME; " + three, all_compiled);
}

TEST(DiskCache, WordsForOnAndOffMakeNoFolder) {
  const Workspace space;
  const std::string as_user = "unset XDG_CACHE_HOME; export HOME=$PWD/home; ";
  for (const std::string off : {"0", "OFF", "False", "' no '", "$'off\\r\\n'", "'\"none\"'"}) {
    space.expect(as_user + "export CUBIST_CACHE=" + off + " CUBIST_DUMP=" + off +
                     " CUBIST_PROFILE=" + off + "; cache-probe cpu 0 1 >/dev/null; ls",
                 "command\nerrors\nout\n");
  }
  space.expect(as_user + "CUBIST_CACHE=1 " + three, all_compiled);
  for (const std::string usual : {"ON", "true", "default", "' '", "'~/.cache/cubist '"})
    space.expect(as_user + "CUBIST_CACHE=" + usual + " " + three, all_loaded);
  space.expect("ls", "command\nerrors\nhome\nout\n");
}

TEST(DiskCache, NoCodeIsRunFromWhereAnotherUserCanWrite) {
  const std::string file = " cache/cubist-cache.sqlite";
  std::vector<std::pair<std::string, std::string>> openings{
      {"chmod o+w" + file, "other users can write"},
      {"chmod g+w" + file, "other users can write"},
      {"chmod 777 cache", "other users can write"},
      {"chmod 1777 cache", "other users can write"},
      {"chmod 777 .", "other users can write"},
      {"mkdir -m 777 open; mv" + file + " open/x; ln -s ../open/x" + file,
       "other users can write"}};
  if (geteuid() == 0) {
    openings.insert(openings.end(), {{"chown 65534" + file, "belongs to another user"},
                                     {"chown 65534 cache", "belongs to another user"},
                                     {"chgrp 65534 cache; chmod g+w cache", "other users can"}});
  }
  for (const auto& [opening, reason] : openings) {
    const Workspace space;
    space.expect(three, all_compiled);
    export_cache(space.path("bundle"), space.options());
    const std::string before = read_file(space.cache_file());
    space.expect(opening + "; " + three, all_compiled, reason);
    expect_error(ErrorKind::invalid_argument, {reason},
                 [&] { export_cache(space.path("other"), space.options()); });
    expect_error(ErrorKind::invalid_argument, {reason},
                 [&] { import_cache(space.path("bundle"), space.options()); });
    EXPECT_TRUE(read_file(space.cache_file()) == before);
  }
  const Workspace space;
  space.expect("umask 0; chmod 1777 .; " + three, all_compiled);
  space.expect("ln -s cache link; CUBIST_CACHE=link " + three, all_loaded);
}

TEST(DiskCache, BadSettingsNameTheGoodOnes) {
  const Workspace space;
  EXPECT_THAT(space.run("CUBIST_CACHE_LIMIT=lots " + three).errors, testing::HasSubstr("512M"));
  EXPECT_THAT(space.run("CUBIST_TUNE=maybe " + three).errors, testing::HasSubstr("on, off"));
}

TEST(DiskCache, ItsSizeIsCappedAndTheLeastRecentlyUsedGo) {
  const Workspace space;
  const std::string capped = "CUBIST_CACHE_LIMIT=64K ";
  space.expect(capped + "cache-probe cpu 0 2", "compiled 2, loaded 0");
  run_sql(space.cache_file(), "UPDATE entries SET used = used - 86400");
  space.expect(capped + "cache-probe cpu 0 1", "compiled 0, loaded 1");
  EXPECT_EQ(run_sql(space.cache_file(), "SELECT rowid FROM entries ORDER BY used DESC LIMIT 1"),
            "1");
  run_sql(space.cache_file(), "UPDATE entries SET used = used + 600 WHERE rowid = 1");
  space.expect(capped + "cache-probe cpu 2 60", "compiled 60, loaded 0");
  EXPECT_LE(fs::file_size(space.cache_file()), 64U << 10U);
  space.expect(capped + "cache-probe cpu 0 1", "compiled 0, loaded 1");
  space.expect(capped + "cache-probe cpu 59 3", all_loaded);
  space.expect(capped + "cache-probe cpu 1 1", "compiled 1, loaded 0");
}

TEST(DamagedCache, AChangedOrMisplacedEntryIsMadeAgain) {
  for (const char* damage :
       {"UPDATE entries SET value = substr(value, 1, length(value) - 1) || 'x'",
        "UPDATE entries SET value = ''",
        "UPDATE entries SET (value, checksum) = (SELECT value, checksum FROM entries AS other "
        "WHERE other.rowid = entries.rowid % 3 + 1)"}) {
    const Workspace space;
    space.expect(three, all_compiled);
    run_sql(space.cache_file(), damage);
    space.expect(three, all_compiled, "has a damaged entry");
    space.expect(three, all_loaded);
  }
}

TEST(DamagedCache, ARuinedFileStartsAgain) {
  const Workspace space;
  const std::string file = " cache/cubist-cache.sqlite; ";
  for (const std::string& damage : {"mkdir cache; yes garbage | head -c 30000 >" + file,
                                    "truncate --size=5000" + file, "truncate --size=50" + file}) {
    space.expect(damage + three, all_compiled, "was damaged");
    space.expect(three, all_loaded);
  }
  for (const char* damage : {"DROP TABLE entries", "PRAGMA application_id = 7"}) {
    run_sql(space.cache_file(), damage);
    space.expect(three, all_compiled, "was damaged");
    space.expect(three, all_loaded);
  }
  space.expect("truncate --size=0" + file + three, all_compiled);
}

TEST(DamagedCache, RandomBytesNeverGiveAWrongResult) {
  const Workspace space;
  space.expect(three, all_compiled);
  const std::string good = read_file(space.cache_file());
  std::mt19937 random(1);
  int noticed = 0;
  for (int round = 0; round < 40; ++round) {
    std::string bad = good;
    for (int k = 0; k <= round; ++k) {
      // Most of each page is unused, and its structure is at its start.
      const std::size_t at = random() % bad.size();
      bad[k % 3 == 2 ? (at / 4096 * 4096) + (at % 16) : at] = static_cast<char>(random());
    }
    write_file(space.cache_file(), bad);
    const ProcessResult result = space.run(three);
    EXPECT_EQ(result.status, 0) << "round " << round;
    EXPECT_LE(std::ranges::count(result.errors, '\n'), 1) << result.errors;
    noticed += result.errors.empty() ? 0 : 1;
  }
  EXPECT_GT(noticed, 10);
}

TEST(DamagedCache, ANewerFormatIsLeftAlone) {
  const Workspace space;
  space.expect(three, all_compiled);
  run_sql(space.cache_file(), "PRAGMA user_version = 2");
  const std::string before = read_file(space.cache_file());
  space.expect(three, all_compiled, "it has format 2");
  space.expect("CUBIST_DUMP=only-writes " + three, all_compiled, "it has format 2");
  EXPECT_TRUE(read_file(space.cache_file()) == before);
  expect_error(ErrorKind::unsupported, {"format 2"}, [&] { cache_info(space.options()); });
  clear_cache(space.options());
  space.expect(three, all_compiled);
  space.expect(three, all_loaded);
}

TEST(DamagedCache, AKilledWriterLosesOnlyItsOwnEntry) {
  const Workspace space;
  space.expect("cache-probe cpu 0 20", "compiled 20, loaded 0");
  const std::string before = read_file(space.cache_file());
  const pid_t writer = fork();
  if (writer == 0) {
    sqlite3* database = nullptr;
    sqlite3_open(space.cache_file().c_str(), &database);
    sqlite3_exec(database,
                 "PRAGMA cache_size = 1; BEGIN; UPDATE entries SET value = zeroblob(9000)", nullptr,
                 nullptr, nullptr);
    _exit(0);
  }
  waitpid(writer, nullptr, 0);
  ASSERT_FALSE(read_file(space.cache_file()) == before);
  ASSERT_TRUE(fs::exists(space.cache_file() + "-journal"));
  space.expect("cache-probe cpu 0 20", "compiled 0, loaded 20");
  space.expect("cache-probe cpu 30 3", all_compiled);
  EXPECT_EQ(run_sql(space.cache_file(), "PRAGMA integrity_check"), "ok");
}

TEST(DamagedCache, AFullDiskKeepsWhatItHas) {
  const Workspace space;
  space.expect("cache-probe cpu 0 20", "compiled 20, loaded 0");
  space.expect("ulimit -f " + std::to_string(fs::file_size(space.cache_file()) / 1024) +
                   "; cache-probe cpu 0 30",
               "compiled 10, loaded 20", "cannot keep new entries");
  space.expect("cache-probe cpu 0 20", "compiled 0, loaded 20");
}

TEST(DamagedCache, AReadOnlyOneIsStillRead) {
  const Workspace space;
  space.expect(three, all_compiled);
  run_sql(space.cache_file(), "UPDATE entries SET used = 0");
  space.expect("chmod a+rx .; chmod -R a=rX cache; " + three + " unprivileged", all_loaded);
  space.expect("cache-probe cpu 0 5 unprivileged", "compiled 2, loaded 3", "cannot keep new");
}

TEST(DamagedCache, AFolderThatCannotBeMadeCostsOneWarning) {
  const Workspace space;
  space.expect("touch cache; " + three, all_compiled, "CUBIST_CACHE");
  space.expect("CUBIST_LOG=off " + three, all_compiled);
}

TEST(DamagedCache, AStoppedWriterIsWaitedForOnlyOnce) {
  const Workspace space;
  space.expect(three, all_compiled);
  sqlite3* holder = nullptr;
  sqlite3_open(space.cache_file().c_str(), &holder);
  ASSERT_EQ(sqlite3_exec(holder, "BEGIN EXCLUSIVE", nullptr, nullptr, nullptr), SQLITE_OK);
  space.expect(three, all_compiled, "is not used (database is locked)");
  sqlite3_close(holder);
  space.expect(three, all_loaded);
}

}  // namespace
}  // namespace cubist::test
