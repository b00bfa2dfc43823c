// Every rank runs these tests together. They hold for any number of ranks.

#include <sys/wait.h>
#include <unistd.h>

#include <numeric>

#include <cubist/collectives.hpp>
#include <cubist/compile.hpp>
#include <cubist/runtime/cache.hpp>
#include <cubist/runtime/graph.hpp>
#include <cubist/runtime/interop.hpp>
#include <cubist/runtime/tuner.hpp>

#include "support/errors.hpp"
#include "support/every_device.hpp"

namespace cubist::test {
namespace {

using collectives::Communicator;
using collectives::Reduction;
using collectives::Transport;
using testing::ElementsAre;

/// NCCL refuses ranks that share a GPU.
Communicator world_on(const Device& device) {
  static const int ranks = Communicator::world(Device::open("cpu")).size();
  return Communicator::world(device,
                             {.transport = ranks == 1 ? Transport::automatic : Transport::mpi});
}

template <class Formula>
std::vector<int> numbers(int count, const Formula& formula) {
  std::vector<int> all(count);
  for (int i = 0; i < count; ++i) all[i] = formula(i);
  return all;
}

void add_rank(Slice<I32> io, I32 rank) {
  if_ (absolute_pos() < io.size()) io[absolute_pos()] += rank;
}

void expect_all_four_to_work(const Device& device, const Communicator& world, int count) {
  const int rank = world.rank();
  const int ranks = world.size();
  const int sum_of_ranks = ranks * (ranks - 1) / 2;
  const Stream stream = Stream::create(device);
  // A launch on another stream makes the input, so the call must wait for that.
  const auto fresh = [&](int size) {
    const Buffer<int> buffer = device.upload(numbers(size, [](int i) { return i; }));
    launch<add_rank>(device, cover(size), buffer, rank);
    return buffer;
  };
  for (const bool in_place : {false, true}) {
    const auto part_of = [&](const Buffer<int>& whole) {
      return in_place ? whole.subbuffer(rank * count, count) : device.empty<int>(count);
    };
    Buffer<int> in = fresh(count);
    Buffer<int> out = in_place ? in : device.empty<int>(count);
    world.all_reduce(stream, in, out);
    EXPECT_TRUE(out.read() == numbers(count, [&](int i) { return (i * ranks) + sum_of_ranks; }));

    out = device.empty<int>(count * ranks);
    in = part_of(out);
    stream.copy(fresh(count), in);
    world.all_gather(stream, in, out);
    EXPECT_TRUE(out.read() == numbers(count * ranks, [&](int i) { return i % count + i / count; }));

    in = fresh(count * ranks);
    out = part_of(in);
    world.reduce_scatter(stream, in, out, Reduction::max);
    EXPECT_TRUE(out.read() ==
                numbers(count, [&](int i) { return (rank * count) + i + ranks - 1; }));
  }
  const Buffer<int> shared = fresh(count);
  world.broadcast(stream, shared, ranks - 1);
  EXPECT_TRUE(shared.read() == numbers(count, [&](int i) { return i + ranks - 1; }));
}

DEVICE_TEST(Collectives, AllFourInAndOutOfPlace) {
  const Communicator world = world_on(device);
  const bool has_nccl = world.size() == 1 && device.properties().target.backend == "cuda";
  EXPECT_EQ(world.transport(), has_nccl ? Transport::nccl : Transport::mpi);
  for (const int count : {0, 1, 1001}) expect_all_four_to_work(device, world, count);
  if (device.properties().is_gpu || device.properties().name == "cpu") {
    expect_all_four_to_work(device, world, 300'007);  // more than one piece
  }
}

template <class T>
void expect_every_reduction(const Device& device, const Communicator& world) {
  const auto reduced = [&](Reduction reduction) {
    const Buffer<T> value = device.upload({T(world.rank() == 0 ? 2 : 1)});
    const Buffer<T> result = device.empty<T>(1);
    world.all_reduce(device, value, result, reduction);
    return static_cast<double>(result.read()[0]);
  };
  SCOPED_TRACE(type_of<T>.name());
  EXPECT_EQ(reduced(Reduction::sum), static_cast<double>(T(world.size() + 1)));
  EXPECT_EQ(reduced(Reduction::product), 2);
  EXPECT_EQ(reduced(Reduction::min), world.size() == 1 ? 2 : 1);
  EXPECT_EQ(reduced(Reduction::max), 2);
}

template <class... T>
void expect_every_reduction_of(const Device& device) {
  const Communicator world = world_on(device);
  (expect_every_reduction<T>(device, world), ...);
}

DEVICE_TEST(Collectives, EveryTypeAndReduction) {
  expect_every_reduction_of<std::int8_t, std::uint8_t, std::int16_t, std::uint16_t, std::int32_t,
                            std::uint32_t, std::int64_t, std::uint64_t, float8_e4m3, float8_e5m2,
                            half, bfloat16, float, double>(device);
}

class Ranks : public testing::Test {
 public:
  template <class T>
  std::vector<T> reduced(const std::vector<T>& mine, Reduction reduction) {
    const Buffer<T> buffer = cpu.upload(mine);
    world.all_reduce(cpu, buffer, buffer, reduction);
    return buffer.read();
  }

  Device cpu = Device::open("cpu");
  Communicator world = Communicator::world(cpu);
  bool is_last = world.rank() == world.size() - 1;
};

TEST_F(Ranks, IntegersWrapNanSpreadsAndSmallFloatsRoundOnce) {
  EXPECT_THAT(reduced(std::vector<std::uint8_t>(999, 200), Reduction::sum),
              testing::Each(200 * world.size() % 256));
  EXPECT_THAT(reduced<int>({-world.rank()}, Reduction::min), ElementsAre(1 - world.size()));
  const std::vector<float> with_nan{is_last ? NAN : 1, world.rank() == 0 ? NAN : 1};
  EXPECT_THAT(reduced(with_nan, Reduction::min), testing::Each(testing::IsNan()));
  EXPECT_THAT(reduced(with_nan, Reduction::max), testing::Each(testing::IsNan()));
  EXPECT_EQ(reduced<bfloat16>({is_last ? 256 : 1}, Reduction::sum)[0],
            bfloat16(255 + world.size()));
  EXPECT_THAT(reduced<bool>({is_last, false}, Reduction::max), ElementsAre(true, false));
}

TEST_F(Ranks, ASplitWorksWithinEachGroup) {
  EXPECT_EQ(collectives::local_rank(), world.rank());
  const Communicator alike = world.split(world.rank() % 2);
  EXPECT_EQ(alike.rank(), world.rank() / 2);
  EXPECT_EQ(alike.size(), (world.size() + 1 - (world.rank() % 2)) / 2);
  expect_all_four_to_work(cpu, alike, 5 + (world.rank() % 2));
}

TEST_F(Ranks, AMovedCommunicatorStillWorks) {
  std::vector<Communicator> from{world};
  const std::vector<Communicator> to(std::move_iterator(from.begin()),
                                     std::move_iterator(from.end()));
  EXPECT_EQ(from[0].size(), to[0].size());
}

DEVICE_TEST(Collectives, AWarmUpLeavesThemOut) {
  const Communicator world = world_on(device);
  const Buffer<int> out = device.upload({7});
  if (world.rank() == 0) {
    warm_up([&] {
      world.all_reduce(device, device.upload({1}), out);
      world.broadcast(device, placeholder<int>(1), 0);
    });
  }
  EXPECT_THAT(out.read(), ElementsAre(7));
}

TEST_F(Ranks, AdoptionsOfTheSameMemoryAreInPlaceByTheirAddresses) {
  constexpr std::size_t count = 128;
  std::vector<int> host((world.size() + 1) * count, world.rank());
  const auto part = [&](std::size_t first, std::size_t size) {
    return adopt(cpu, &host[first], size);
  };
  world.all_gather(cpu, part(world.rank() * count, count), part(0, world.size() * count));
  for (int rank = 0; rank < world.size(); ++rank) EXPECT_EQ(host[rank * count], rank);
  expect_error(ErrorKind::invalid_argument, {"overlap"},
               [&] { world.all_reduce(cpu, part(0, count), part(count / 2, count)); });
}

TEST_F(Ranks, BadArgumentsAreErrors) {
  const Buffer<float> four = cpu.zeros<float>(4);
  const Buffer<bool> flag = cpu.zeros<bool>(1);
  const auto refuses = [&](const Phrases& phrases, const std::function<void()>& call) {
    expect_error(ErrorKind::invalid_argument, phrases, call);
  };
  refuses({"has 3", "the 4"}, [&] { world.all_reduce(cpu, four, cpu.zeros<float>(3)); });
  refuses({"all_gather", "has 3"}, [&] { world.all_gather(cpu, four, cpu.zeros<float>(3)); });
  refuses({"the input has 4"}, [&] { world.reduce_scatter(cpu, four, cpu.zeros<float>(3)); });
  refuses({"F32", "I32"}, [&] { world.all_reduce(cpu, four, cpu.zeros<int>(4)); });
  refuses({"overlap"}, [&] { world.all_reduce(cpu, four.subbuffer(0, 3), four.subbuffer(1, 3)); });
  refuses({"min and max"}, [&] { world.all_reduce(cpu, flag, flag); });
  refuses({"root is -1"}, [&] { world.broadcast(cpu, four, -1); });
  refuses({"check"}, [&] { world.broadcast(cpu, Device::open("check").zeros<int>(1), 0); });
  refuses({"stream", "check"}, [&] { world.broadcast(Device::open("check"), four, 0); });
  refuses({"gave -2"}, [&] { static_cast<void>(world.split(is_last ? -2 : 0)); });
  refuses({"rank 0 has none"}, [&] { Communicator::world(cpu, {.transport = Transport::nccl}); });
  expect_error(ErrorKind::capturing, {"graph"}, [&] {
    static_cast<void>(Graph::capture(cpu, [&] { world.broadcast(cpu, four, 0); }));
  });
  expect_all_four_to_work(cpu, world, 3);
}

TEST_F(Ranks, AreNotCalledFromATunersTrial) {
  const Buffer<float> one = cpu.zeros<float>(1);
  const auto describe = [&] { return Tuning<int>{{{"a", 0}, {"b", 1}}, {one}}; };
  expect_error(ErrorKind::invalid_argument, {"all_reduce", "candidate"}, [&] {
    Tuner<int>("with a collective").run(cpu, {}, describe, [&](int /*choice*/) {
      world.all_reduce(cpu, one, one);
    });
  });
  expect_all_four_to_work(cpu, world, 3);
}

TEST_F(Ranks, AChildOfForkIsRefused) {
  if (fork() == 0) {
    alarm(20);
    try {
      world.broadcast(cpu, cpu.zeros<float>(1), 0);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::unavailable) _exit(0);
    }
    _exit(1);
  }
  int status = -1;
  wait(&status);
  EXPECT_EQ(status, 0);
  expect_all_four_to_work(cpu, world, 3);
}

TEST_F(Ranks, OneRanksMistakeIsAnErrorOnAll) {
  if (world.size() == 1) GTEST_SKIP() << "it needs several ranks";
  const Buffer<float> uneven = cpu.zeros<float>(is_last ? 5 : 4);
  expect_error(ErrorKind::invalid_argument, {"of 5 F32", "of 4 F32"},
               [&] { world.all_reduce(cpu, uneven, uneven); });
  const Buffer<float> one = cpu.zeros<float>(1);
  expect_error(ErrorKind::invalid_argument, {"broadcast", "all_reduce"},
               [&] { is_last ? world.broadcast(cpu, one, 0) : world.all_reduce(cpu, one, one); });
  expect_error(ErrorKind::invalid_argument, {is_last ? "root is 99" : "with bad arguments"},
               [&] { world.broadcast(cpu, one, is_last ? 99 : 0); });
  expect_all_four_to_work(cpu, world, 3);
}

}  // namespace
}  // namespace cubist::test
