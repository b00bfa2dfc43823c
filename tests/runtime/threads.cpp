// These also run under ThreadSanitizer.

#include <malloc.h>

#include <atomic>
#include <barrier>
#include <chrono>
#include <cstdlib>
#include <optional>
#include <random>
#include <thread>

#include <cubist/runtime/graph.hpp>
#include <cubist/runtime/transfer.hpp>

#include "runtime/kernels.hpp"

namespace cubist::test {
namespace {

void in_threads(unsigned count, const std::function<void(unsigned)>& work) {
  std::barrier start(count);
  std::vector<std::jthread> threads;
  for (unsigned number = 0; number < count; ++number) {
    threads.emplace_back([&, number] {
      start.arrive_and_wait();
      EXPECT_NO_THROW(work(number));
    });
  }
}

void brand_new(U32 value, Slice<U32> out) { out[0] = value * 3; }

DEVICE_TEST(Threads, HaveTheirOwnStreamsAndCompileANewKernelOnce) {
  const auto kernels = [&] {
    return device.statistics().kernels_compiled + device.statistics().kernels_loaded;
  };
  const std::size_t before = kernels();
  const Stream mine = device;
  in_threads(8, [&](unsigned number) {
    EXPECT_NE(Stream(device), mine);
    const WordBuffer out = device.empty<std::uint32_t>(1);
    launch<brand_new>(device, {}, number, out);
    EXPECT_EQ(out.read()[0], 3 * number);
  });
  EXPECT_EQ(kernels(), before + 1);
}

DEVICE_TEST(Threads, UpdatesOfSharedBuffersAreNeverLost) {
  const std::array counters{device.zeros<std::uint32_t>(300), device.zeros<std::uint32_t>(300)};
  const Stream common = Stream::create(device);
  const Graph both = Graph::capture(common, [&] {
    for (const WordBuffer& counter : counters) add(common, counter, 1, counter);
  });
  in_threads(6, [&](unsigned number) {
    const Stream stream = number < 2 ? common : Stream(device);
    for (unsigned round = 0; round < 40; ++round) {
      const WordBuffer& counter = counters[(number + round) % 2];
      add(stream, counter, 1, counter);
      if (round % 8 == 0) both.replay(stream);
      if (round % 16 == 0) {
        EXPECT_THAT(counter.read(), testing::Each(testing::Gt(0)));
      }
    }
  });
  for (const WordBuffer& counter : counters) EXPECT_EQ(counter.read(), Words(300, 6 * (20 + 5)));
}

/// A buffer that passes from thread to thread, and what it should hold.
struct Parcel {
  WordBuffer words;
  std::uint32_t first = 0;
};

/// One thread of the stress test. Whatever it does to a parcel leaves it counting from `first`.
class Courier {
 public:
  Courier(const Device& device, unsigned seed) : device_(device), random_(seed), stream_(device) {}

  void work_on(Parcel& parcel) {
    switch (random_() % 12) {
      case 0: return renew(parcel);
      case 1: stream_ = random_() % 2 == 0 ? Stream(device_) : Stream::create(device_); return;
      case 2: return verify(parcel, stream_.read(parcel.words));
      case 3: return read_later(parcel);
      case 4: return replay(parcel);
      case 5: return move(parcel);
      case 6: return hog();
      case 7: return Stream(device_).wait(stream_.record());
      case 8:
        if (random_() % 50 == 0) device_.trim();
        return;
      default: add_through_scratch(parcel.words); parcel.first += 3;
    }
  }

  static void verify(const Parcel& parcel, std::span<const std::uint32_t> words) {
    ASSERT_TRUE(std::ranges::equal(words, count_from(parcel.first, parcel.words.size())));
  }

 private:
  void renew(Parcel& parcel) {
    const std::size_t most = std::size_t{2}
                             << (random_() % (device_.properties().is_gpu ? 19 : 13));
    const auto first = static_cast<std::uint32_t>(random_());
    parcel = {stream_.upload(count_from(first, random_() % most)), first};
  }
  void add_through_scratch(const WordBuffer& words) const {
    const WordBuffer scratch = stream_.zeros<std::uint32_t>(words.size());
    add(stream_, words, 1, scratch);
    add(stream_, scratch, 2, words);
  }
  void read_later(const Parcel& parcel) {
    const Reading reading(stream_, parcel.words);
    if (random_() % 2 == 0) verify(parcel, reading.wait());
  }
  void replay(Parcel& parcel) {
    const Graph graph = Graph::capture(stream_, [&] { add_through_scratch(parcel.words); });
    graph.replay(stream_);
    graph.replay(device_);
    parcel.first += 6;
  }
  void move(Parcel& parcel) {
    const WordBuffer moved = stream_.empty<std::uint32_t>(parcel.words.size());
    stream_.copy(parcel.words, moved);
    parcel.words = moved;
  }
  /// Takes what is left under the cap, so that the other threads' allocations fail for a while.
  void hog() {
    hogged_.clear();
    if (random_() % 10 != 0) return;
    for (std::size_t bytes = 8 * mebibyte; bytes > 1000; bytes /= 4) {
      try {
        while (true) hogged_.push_back(stream_.empty<char>(bytes));
      } catch (const Error& error) {
        ASSERT_EQ(error.kind(), ErrorKind::out_of_memory) << error.what();
      }
    }
  }

  Device device_;
  std::mt19937 random_;
  Stream stream_;
  std::vector<Buffer<char>> hogged_;
};

/// Gives the number of allocations that failed.
std::size_t stress(const Device& device, std::chrono::duration<double> length, unsigned seed) {
  struct Shelf {
    std::mutex mutex;
    Parcel parcel;
  };
  std::array<Shelf, 12> shelves;
  std::atomic<std::size_t> failures = 0;
  const auto end = std::chrono::steady_clock::now() + length;
  in_threads(6, [&](unsigned number) {
    Courier courier(device, seed + number);
    std::mt19937 random(~(seed + number));
    for (int step = 0; step < 100 || std::chrono::steady_clock::now() < end; ++step) {
      Shelf& shelf = shelves[random() % shelves.size()];
      const std::scoped_lock lock(shelf.mutex);
      try {
        courier.work_on(shelf.parcel);
      } catch (const Error& error) {
        ASSERT_EQ(error.kind(), ErrorKind::out_of_memory) << error.what();
        ++failures;
      }
    }
  });
  for (const Shelf& shelf : shelves) Courier::verify(shelf.parcel, shelf.parcel.words.read());
  return failures;
}

std::ptrdiff_t heap_bytes() {
  const struct mallinfo2 heap = mallinfo2();
  return static_cast<std::ptrdiff_t>(heap.uordblks + heap.hblkhd);
}

// CUBIST_STRESS_SECONDS=60 gives it its full length.
DEVICE_TEST(Threads, Stress) {
  const char* setting = std::getenv("CUBIST_STRESS_SECONDS");
  const std::chrono::duration<double> length(setting != nullptr ? std::stod(setting) : 1);
  constexpr std::size_t cap = 48 * mebibyte;
  const Device capped = with_cap(device, cap);
  constexpr int rounds = 8;
  std::size_t failures = 0;
  std::vector<std::ptrdiff_t> growth;
  // A driver's own pools grow whenever they meet a new peak, which takes more rounds on a busy
  // machine. A leak grows in every round.
  const auto has_settled = [&] { return std::ranges::min(growth) <= 16 << 10; };
  for (int round = 0; round < rounds || (round < 8 * rounds && !has_settled()); ++round) {
    const std::ptrdiff_t before = heap_bytes();
    failures += stress(capped, length / rounds, 100 * round);
    EXPECT_LE(capped.memory_usage().peak_reserved_bytes, cap);
    capped.trim();
    growth.push_back(heap_bytes() - before);
    const MemoryUsage usage = capped.memory_usage();
    EXPECT_EQ(usage.live_buffers, 0);
    EXPECT_EQ(usage.reserved_bytes, 0);
    EXPECT_EQ(usage.pinned_bytes, 0);
  }
  EXPECT_GT(failures, 0);
  EXPECT_TRUE(has_settled()) << testing::PrintToString(growth);
  if (setting == nullptr) return;
  std::printf("%zu allocations failed; the heap grew by %s bytes\n", failures,
              testing::PrintToString(growth).c_str());
}

}  // namespace
}  // namespace cubist::test
