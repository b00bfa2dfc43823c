#include "hal/arguments.hpp"

#include <vector>

#include <gmock/gmock.h>

namespace cubist {
namespace {

TEST(Arguments, TheWordsOfALaunchAreWhereTheirDescriptionSays) {
  hal::Memory memory;
  memory.address = 0x7000'0000'1000;
  const std::array<hal::Binding, 2> buffers{{{&memory, 16, 101, 404}, {&memory, 512, 102, 408}}};
  const std::array<std::uint64_t, 3> scalars{201, 202, ~std::uint64_t{0}};
  const hal::Dispatch dispatch{.cubes = {7, 8, 9}, .buffers = buffers, .scalars = scalars};

  const abi::Arguments description = abi::Words::describe(buffers.size(), scalars.size());
  std::vector<std::uint64_t> described(description.bytes / 8, 0xBAD);
  hal::write_fields(description.fields, dispatch, Extent(0, 0, 0),
                    reinterpret_cast<std::byte*>(described.data()),
                    [](const abi::Field& /*field*/) { return 0xBAD; });
  hal::ArgumentWords fast(dispatch);
  EXPECT_THAT(described, testing::ElementsAreArray(fast.words()));
  EXPECT_EQ(described[abi::Words::cube_count + 1], 8);
  EXPECT_EQ(described[abi::Words::first_argument], 0x7000'0000'1010);
}

}  // namespace
}  // namespace cubist
