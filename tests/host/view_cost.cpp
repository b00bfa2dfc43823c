// Layouts of host numbers leave nothing of themselves in a compiled kernel.

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

namespace fs = std::filesystem;

/// The lines of the kernel's optimised IR, less its constants.
int operations_in(const IntKernel& kernel) {
  const fs::path folder = fs::path(testing::TempDir()) / ("views-" + std::to_string(getpid()));
  const Device device = Device::open("cpu", {.checks = Checks::silent, .dump_folder = folder});
  const Ints transposed = tabulate(64, [](int k) { return (k % 8 * 8) + (k / 8); });
  expect_outputs(device, {.grid = {.units = {8, 8}}}, transposed, kernel);
  int count = 0;
  for (const fs::directory_entry& file : fs::directory_iterator(folder)) {
    if (!file.path().string().ends_with(".optimised.mlir")) continue;
    std::ifstream lines(file.path());
    for (std::string line; std::getline(lines, line);) {
      if (line.find("arith.constant") == std::string::npos) ++count;
    }
  }
  fs::remove_all(folder);
  return count;
}

TEST(ViewCost, AsManyOperationsAsIndexingByHand) {
  const int by_hand = operations_in([](Input /*in*/, Output out) {
    const Slice<I32> staged = shared<I32>(64);
    staged[(unit_pos_y() * 8) + unit_pos_x()] = cast<I32>(unit_pos());
    sync_cube();
    out[unit_pos()] = staged[(unit_pos_x() * 8) + unit_pos_y()];
  });
  const int viewed = operations_in([](Input /*in*/, Output out) {
    const View staged(shared<I32>(64), {8, 8});
    const Coordinates unit{unit_pos_y(), unit_pos_x()};
    staged.tile({8, 8}, {0, 0}).slice(1, 0, 8)[unit] = cast<I32>(unit_pos());
    sync_cube();
    out[unit_pos()] = staged.broadcast({3, 8, 8}).permute({2, 0, 1}).fix(1, 2)[unit];
  });
  EXPECT_GT(by_hand, 0);
  EXPECT_EQ(viewed, by_hand);
}

}  // namespace
}  // namespace cubist::test
