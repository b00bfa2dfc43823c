#include "devices/check/plane.hpp"

#include <cstring>

namespace cubist::check {
namespace {

/// Calls `use` with an unsigned integer that has the size of a lane in memory.
template <class Use>
void with_lane_type(Register value, const Use& use) {
  switch (value.lane_bytes()) {
    case 1: return use(std::uint8_t{});
    case 2: return use(std::uint16_t{});
    case 4: return use(std::uint32_t{});
    default: return use(std::uint64_t{});
  }
}

}  // namespace

void unpack(const std::byte* memory, Register shape, ir::Bits* lanes) {
  with_lane_type(shape, [&](auto word) {
    for (std::size_t lane = 0; lane < shape.lanes; ++lane) {
      std::memcpy(&word, memory + (lane * sizeof word), sizeof word);
      lanes[lane] = word;
    }
  });
}

void pack(const ir::Bits* lanes, Register shape, std::byte* memory) {
  with_lane_type(shape, [&](auto word) {
    for (std::size_t lane = 0; lane < shape.lanes; ++lane) {
      word = static_cast<decltype(word)>(lanes[lane]);
      std::memcpy(memory + (lane * sizeof word), &word, sizeof word);
    }
  });
}

}  // namespace cubist::check
