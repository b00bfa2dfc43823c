// Outputs large enough to be written past the caches.

#include <unistd.h>

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <sstream>
#include <string>

#include "cpus.hpp"
#include "support/every_device.hpp"

namespace cubist::test {
namespace {

constexpr std::uint32_t large = (64 << 20) + 100;

void number_some(Slice<Vec<Int>> out) {
  const Index i = absolute_pos();
  if_ (i % 1000 != 999) out[i] = cast(out.element_type(), i + 1);
}

template <class Lane>
void expect_numbers(const Device& cpu, int width, std::uint32_t offset) {
  const std::uint32_t count = large / (sizeof(Lane) * width);
  const Buffer<Lane> all = cpu.zeros<Lane>((count + offset + 1) * width);
  launch<number_some>(cpu, cover(count + 300),
                      all.subbuffer(offset * width, count * width).vectorized(width));
  const std::vector<Lane> found = all.read();
  std::size_t wrong = 0;
  for (std::size_t k = 0; k < found.size(); ++k) {
    const std::size_t i = (k / width) - offset;
    wrong += found[k] != static_cast<Lane>(i < count && i % 1000 != 999 ? i + 1 : 0);
  }
  EXPECT_EQ(wrong, 0) << sizeof(Lane) << " bytes, " << width << " wide, from " << offset;
}

TEST(Streaming, WritesExactlyTheWantedElements) {
  for (const Device& cpu : cpus()) {
    expect_numbers<std::uint32_t>(cpu, 1, 0);
    expect_numbers<std::uint32_t>(cpu, 1, 3);
    expect_numbers<std::uint16_t>(cpu, 1, 16);
    expect_numbers<std::uint32_t>(cpu, 4, 0);
  }
}

void overwrite(Slice<U32> out, Index width) {
  out[(absolute_pos_y() * width) + absolute_pos_x()] = 1;
}
void update(Slice<U32> out, Index /*width*/) { out[absolute_pos()] += 1; }

template <auto Kernel>
bool streams(const Extent& units) {
  const std::filesystem::path folder = testing::TempDir() + "streaming-" + std::to_string(getpid());
  const Device cpu = Device::open("cpu", {.dump_folder = folder});
  launch<Kernel>(cpu, {.units = units}, cpu.zeros<std::uint32_t>(256), units.x);
  std::ostringstream code;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    if (file.path().extension() == ".ll") code << std::ifstream(file.path()).rdbuf();
  }
  std::filesystem::remove_all(folder);
  return code.str().find("!nontemporal") != std::string::npos;
}

TEST(Streaming, IsKeptToLongRowsThatAreOnlyWritten) {
  EXPECT_TRUE(streams<overwrite>({256}));
  EXPECT_TRUE(streams<overwrite>({32, 8}));
  EXPECT_FALSE(streams<overwrite>({8, 32}));
  EXPECT_FALSE(streams<update>({256}));
}

TEST(Streaming, TakesRowsOfOneCacheLineOnlyOnZen) {
  const Device host = Device::open("cpu", {.instruction_set = InstructionSet::native});
  EXPECT_EQ(streams<overwrite>({16, 16}),
            host.properties().target.architecture.starts_with("znver"));
}

}  // namespace
}  // namespace cubist::test
