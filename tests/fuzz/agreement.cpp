// Random kernels give the same results on every device as on `check`.
//
//   CUBIST_FUZZ_SEED      the first seed
//   CUBIST_FUZZ_KERNELS   how many seeds
//   CUBIST_FUZZ_THREADS   how many kernels are compiled at once
//   CUBIST_FUZZ_SHRINK    how many failures are shrunk and printed
//   CUBIST_FUZZ_SECONDS   after how long a kernel is taken to hang
//   CUBIST_FUZZ_EDITION   which edition of the generator reads the seeds
//   CUBIST_FUZZ_JOURNAL   a file, to shrink the first seed's kernel if it ends the process
//
// scripts/fuzz.sh runs many seeds in several processes.

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <csignal>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <mutex>
#include <thread>

#include "fuzz/compare.hpp"
#include "fuzz/setting.hpp"
#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::fuzz {
namespace {

Device open_quietly(const std::string& name, int plane_size) {
  DeviceOptions options{.checks = Checks::silent, .log = LogLevel::off, .plane_size = plane_size};
  if (name == "check") options.dump_folder = "";  // the other device dumps the same kernel
  return Device::open(name, options);
}

/// A device, and `check` with planes of the same size.
struct Pair {
  Device reference;
  Device device;
};

/// Where the plane size is a choice, a quarter of the seeds make another.
Pair devices_for(std::uint64_t seed, const Device& device) {
  const DeviceProperties& properties = device.properties();
  const int plane_size = !test::chooses_plane_size(device) || seed % 4 != 3
                             ? properties.target.plane_size
                             : 4 << (seed / 4 % 5);
  return {open_quietly("check", plane_size), open_quietly(properties.name, plane_size)};
}

Kernel kernel_for(std::uint64_t seed, const Device& device, Edition edition) {
  const Target& target = device.properties().target;
  return within(target.guarantees, generate(seed, target.supports, edition));
}

/// What this thread says if the compiler ends the process.
thread_local std::string last_words;

void speak_last_words(int signal) {
  std::ignore = write(STDERR_FILENO, last_words.data(), last_words.size());
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

/// Aborts the calling thread unless it is destroyed in time, so that a hang is reported as a crash.
std::jthread watchdog() {
  return std::jthread([watched = pthread_self()](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    const std::chrono::seconds limit(setting("CUBIST_FUZZ_SECONDS", 300));
    std::condition_variable_any().wait_for(lock, stop, limit, [] { return false; });
    if (stop.stop_requested()) return;
    std::cerr << "\nA kernel hangs.\n";
    pthread_kill(watched, SIGABRT);
  });
}

std::optional<Failure> try_kernel(const Kernel& kernel, const Pair& pair) {
  last_words = "\nThe process ended in this kernel:\n" + to_source(kernel);
  const std::jthread watching = watchdog();
  std::optional<Failure> failure = compare(kernel, pair.reference, pair.device);
  // Every later kernel would fail too, so this is treated as a crash.
  if (failure && failure->kind == ErrorKind::device_lost) std::abort();
  return failure;
}

std::string reproducer(const Kernel& kernel, const Pair& pair) {
  const std::optional<Failure> first = try_kernel(kernel, pair);
  if (!first) return "It passed when run again.\n" + to_source(kernel);
  Failure latest = *first;
  const auto fails_alike = [&](const Kernel& candidate) {
    const std::optional<Failure> failure = try_kernel(candidate, pair);
    if (!failure || !failure->is_like(*first)) return false;
    latest = *failure;
    return true;
  };
  // Shrinking brings in races of its own, so it would lose a false report of one.
  const bool shrinks = first->kind != ErrorKind::check_failed;
  const Kernel smallest = shrinks ? shrink(kernel, fails_alike) : kernel;
  std::ignore = try_kernel(smallest, pair);  // so that it is the last in CUBIST_DUMP's folder
  return "With planes of " + std::to_string(pair.device.properties().target.plane_size) + ", " +
         (kernel.avoids_subnormals ? "and tiny floats taken for 0, " : "") + latest.description +
         "\n" + to_source(smallest);
}

/// Gets one step further each time that it is run, and returns once the kernel is shrunk. The
/// journal has a `(` before each trial, and a `)` after each that the process outlived.
Kernel shrink_crash(const Kernel& kernel, const Device& device, const char* path) {
  std::ifstream earlier(path);
  const std::string known(std::istreambuf_iterator<char>(earlier), {});
  std::string_view rest = known;
  std::ofstream journal(path, std::ios::app);
  return shrink(kernel, [&](const Kernel& candidate) {
    if (!rest.empty()) {
      const bool crashed = !rest.starts_with("()");
      rest.remove_prefix(crashed ? 1 : 2);
      return crashed;
    }
    journal << '(' << std::flush;
    std::ignore = try_kernel(candidate, {device, device});
    journal << ')' << std::flush;
    return false;
  });
}

DEVICE_TEST(RandomKernels, AgreeWithCheck) {
  if (test::is_interpreter(device)) GTEST_SKIP() << "it is the reference";
  const std::uint64_t first = setting("CUBIST_FUZZ_SEED", 0);
  const std::uint64_t count = setting("CUBIST_FUZZ_KERNELS", 200);
  const std::uint64_t threads = setting("CUBIST_FUZZ_THREADS", std::thread::hardware_concurrency());
  std::uint64_t shrinks_left = setting("CUBIST_FUZZ_SHRINK", 2);
  for (const int signal : {SIGSEGV, SIGABRT, SIGFPE, SIGILL, SIGBUS}) {
    std::signal(signal, speak_last_words);
  }
  const auto edition =
      static_cast<Edition>(setting("CUBIST_FUZZ_EDITION", static_cast<int>(Edition::latest)));
  const auto kernel_of = [&](std::uint64_t seed) { return kernel_for(seed, device, edition); };
  if (const char* journal = std::getenv("CUBIST_FUZZ_JOURNAL")) {
    FAIL() << to_source(shrink_crash(kernel_of(first), devices_for(first, device).device, journal));
  }

  std::atomic<std::uint64_t> started = 0;
  std::mutex mutex;
  std::map<std::uint64_t, std::string> failures;
  const auto work = [&] {
    for (std::uint64_t k = started++; k < count; k = started++) {
      const std::uint64_t seed = first + k;
      if (const auto failure = try_kernel(kernel_of(seed), devices_for(seed, device))) {
        const std::scoped_lock lock(mutex);
        failures[seed] = failure->description;
        // At once, for a long run that is stopped before its end.
        std::cerr << "seed " << seed << ": " << failure->description << "\n";
      }
    }
  };
  {
    std::vector<std::jthread> workers(std::max<std::uint64_t>(threads, 1));
    for (std::jthread& worker : workers) worker = std::jthread(work);
  }
  std::printf("%zu of %ju kernels failed\n", failures.size(), std::uintmax_t{count});

  // On one thread, because `check` throws a fault at whoever reads next.
  for (const auto& [seed, description] : failures) {
    const bool shrinks = shrinks_left > 0;
    shrinks_left -= shrinks ? 1 : 0;
    ADD_FAILURE() << "seed " << seed << ": " << description << "\n"
                  << (shrinks ? reproducer(kernel_of(seed), devices_for(seed, device)) : "");
  }
}

DEVICE_TEST(RandomKernels, ThatADriverOnceMiscompiled) {
  if (test::is_interpreter(device)) GTEST_SKIP() << "it is the reference";
  const std::map<Edition, std::vector<std::uint64_t>> seeds{
      {Edition::first, {234,     306,     345,     503,     603,     883,     1651,
                        1904,    3459,    7100191, 7104291, 8100255, 8101001, 8101322,
                        8111114, 8121364, 8130999, 8131063, 8131322, 8131528, 8140910}},
      {Edition::third,
       {70001044, 70004152, 70004357, 70004999, 70007564, 70010827, 72001345, 72002574}},
      {Edition::fourth, {82004711, 83001263, 83006682}}};
  for (const auto& [edition, list] : seeds) {
    for (const std::uint64_t seed : list) {
      const auto failure = try_kernel(kernel_for(seed, device, edition), devices_for(seed, device));
      EXPECT_FALSE(failure) << "seed " << seed << ": " << failure->description;
    }
  }
}

// Planes of the wrong size stand in for a device with a bug.
TEST(RandomKernels, ExposeAWrongDeviceWithASmallKernel) {
  const Pair pair{open_quietly("check", 32), open_quietly("check", 4)};
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Kernel kernel = generate(seed);
    const std::optional<Failure> failure = try_kernel(kernel, pair);
    if (!failure) continue;
    ASSERT_EQ(failure->thrower, nullptr) << failure->description;
    const std::string report = reproducer(kernel, pair);
    EXPECT_THAT(report, testing::ContainsRegex("StrictMath strict;.*plane"));
    EXPECT_LE(std::ranges::count(report, '\n'), 16) << report;
    return;
  }
  FAIL() << "no kernel depends on the size of a plane";
}

TEST(RandomKernels, CoverTheLanguageAndFollowFromTheirSeeds) {
  std::string sources;
  for (std::uint64_t seed = 0; seed < 300; ++seed) sources += to_source(generate(seed));
  for (const char* word : {"sync_cube()",
                           "sync_storage()",
                           "sync_plane()",
                           "assume_uniform(",
                           "while_ (",
                           "unroll(",
                           "call([&]",
                           "break;",
                           "continue;",
                           "return;",
                           "local<",
                           "constants<",
                           ".subslice(",
                           ".as<Vec<",
                           "fetch_add(",
                           "compare_exchange",
                           "bit_cast<",
                           "E4M3",
                           "Tf32",
                           ", 64>",
                           "Index s",
                           "plane_shuffle_up",
                           "fma(",
                           ".load(",
                           ".store(",
                           "atomic_fence(",
                           "memory_order_acquire",
                           "Scope::cube",
                           "_next != ",
                           "_next > ",
                           "switch_ (",
                           "outline(",
                           ".unrolled(",
                           "as_arrays_of<",
                           "Atomic<U16>",
                           "mul_hi("}) {
    EXPECT_NE(sources.find(word), std::string::npos) << word;
  }
  EXPECT_TRUE(sources.starts_with(to_source(generate(0))));
}

}  // namespace
}  // namespace cubist::fuzz
