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

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <iostream>
#include <map>
#include <mutex>
#include <thread>

#include "fuzz/setting.hpp"
#include "fuzz/trial.hpp"
#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::fuzz {
namespace {

Device open_quietly(const std::string& name, int plane_size) {
  DeviceOptions options{.checks = Checks::silent, .log = LogLevel::off, .plane_size = plane_size};
  if (name == "check") options.dump_folder = "";  // the other device dumps the same kernel
  return Device::open(name, options);
}

std::chrono::seconds patience() {
  return std::chrono::seconds(setting("CUBIST_FUZZ_SECONDS", 300));
}

/// Where the plane size is a choice, a quarter of the seeds make another.
Trial trial_for(std::uint64_t seed, const Device& device) {
  const DeviceProperties& properties = device.properties();
  const int plane_size = !test::chooses_plane_size(device) || seed % 4 != 3
                             ? properties.target.plane_size
                             : 4 << (seed / 4 % 5);
  return {open_quietly("check", plane_size), open_quietly(properties.name, plane_size), patience()};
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
    std::ignore = Trial{device, device, patience()}.attempt(candidate);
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
  const auto edition =
      static_cast<Edition>(setting("CUBIST_FUZZ_EDITION", static_cast<int>(Edition::latest)));
  const auto kernel_of = [&](std::uint64_t seed) {
    return trial_for(seed, device).kernel_for(seed, edition);
  };
  if (const char* journal = std::getenv("CUBIST_FUZZ_JOURNAL")) {
    FAIL() << to_source(shrink_crash(kernel_of(first), trial_for(first, device).device, journal));
  }

  std::atomic<std::uint64_t> started = 0;
  std::mutex mutex;
  std::map<std::uint64_t, std::string> failures;
  const auto work = [&] {
    for (std::uint64_t k = started++; k < count; k = started++) {
      const std::uint64_t seed = first + k;
      if (const auto failure = trial_for(seed, device).attempt(kernel_of(seed))) {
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
                  << (shrinks ? trial_for(seed, device).reproducer(kernel_of(seed)) : "");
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
      {Edition::fourth,
       {82004711, 83001263, 83006145, 83006682, 84001898, 85009614, 86001004, 86007732, 86009781,
        86013066, 86014052, 86016404}},
      {Edition::fifth, {89000004, 89000229, 89000920, 90000871, 90004269}},
      {Edition::sixth, {171, 93002727, 95002077, 95003218}}};
  for (const auto& [edition, list] : seeds) {
    for (const std::uint64_t seed : list) {
      const Trial trial = trial_for(seed, device);
      const auto failure = trial.attempt(trial.kernel_for(seed, edition));
      EXPECT_FALSE(failure) << "seed " << seed << ": " << failure->description;
    }
  }
}

// Planes of the wrong size stand in for a device with a bug.
TEST(RandomKernels, ExposeAWrongDeviceWithASmallKernel) {
  const Trial trial{open_quietly("check", 32), open_quietly("check", 4), patience()};
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const Kernel kernel = generate(seed);
    const std::optional<Failure> failure = trial.attempt(kernel);
    if (!failure) continue;
    ASSERT_EQ(failure->thrower, nullptr) << failure->description;
    const std::string report = trial.reproducer(kernel);
    EXPECT_THAT(report, testing::ContainsRegex("StrictMath strict;.*plane"));
    EXPECT_LE(std::ranges::count(report, '\n'), 16) << report;
    return;
  }
  FAIL() << "no kernel depends on the size of a plane";
}

TEST(RandomKernels, CoverTheLanguageAndFollowFromTheirSeeds) {
  std::string sources;
  for (std::uint64_t seed = 0; seed < 600; ++seed) sources += to_source(generate(seed));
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
                           "mul_hi(",
                           "].m3 = ",
                           "in a Buffer",
                           "in a StructOfArrays",
                           "for (auto& ",
                           "cross(",
                           "normalize(",
                           "Complex<",
                           "sincos(",
                           "plane_shuffle(chosen",
                           "Variant<",
                           "Border::mirror",
                           ".sample({y, x})",
                           "cube_any(",
                           "cube_all(",
                           "Atomic<F16>",
                           "Atomic<Vec<",
                           "range(I32(-",
                           "shared<P",
                           "local<P",
                           "shared<Outer>",
                           "local<Outer>",
                           "; Atomic<",
                           "].m1.fetch_",
                           "].m1.store(",
                           "].m1.load(",
                           "{Border::zero, Border::clamp, Border::wrap}",
                           "{Border::clamp, Border::wrap, Border::mirror}",
                           "{Border::wrap, Border::mirror, Border::zero}",
                           "{Border::mirror, Border::zero, Border::clamp}"}) {
    EXPECT_NE(sources.find(word), std::string::npos) << word;
  }
  EXPECT_TRUE(sources.starts_with(to_source(generate(0))));
}

}  // namespace
}  // namespace cubist::fuzz
