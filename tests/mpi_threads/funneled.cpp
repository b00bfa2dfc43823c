// A program that starts MPI itself, for one thread.

#include <mpi.h>

#include <thread>

#include <cubist/collectives.hpp>

#include "support/errors.hpp"
#include "support/every_device.hpp"

namespace cubist::test {
namespace {

TEST(ThreadLevel, AllowsOnlyTheThreadThatStartedMpi) {
  int granted = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &granted);
  ASSERT_EQ(granted, MPI_THREAD_FUNNELED);
  {
    const Device cpu = Device::open("cpu");
    auto world = collectives::Communicator::world(cpu);
    const auto x = cpu.upload(std::vector{3});
    const auto add = [&] { world.all_reduce(cpu, x, x, collectives::Reduction::sum); };
    std::jthread([&] {
      expect_error(ErrorKind::unavailable, {"MPI_THREAD_MULTIPLE"}, add);
    }).join();
    add();
    EXPECT_EQ(x.read()[0], 3);
  }
  MPI_Finalize();
}

}  // namespace
}  // namespace cubist::test
