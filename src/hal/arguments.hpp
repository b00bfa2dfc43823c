#pragma once

// Fills a kernel's block of arguments from a launch.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include "compiler/abi/arguments.hpp"
#include "hal/grid_parts.hpp"
#include "hal/queue.hpp"

namespace cubist::hal {

/// For the part of the grid that starts at `first`. `own(field)` gives what only the device knows:
/// a table's address, or a buffer's offset in its binding.
template <class Own>
void write_fields(std::span<const abi::Field> fields, const Dispatch& dispatch, Extent first,
                  std::byte* block, const Own& own) {
  using enum abi::Field::Kind;
  for (const abi::Field& field : fields) {
    std::uint64_t value = 0;
    switch (field.kind) {
      case zero: break;
      case cube_count: value = along(dispatch.cubes, field.number); break;
      case first_cube: value = along(first, field.number); break;
      case address: value = address_of(dispatch.buffers[field.number]); break;
      case length: value = dispatch.buffers[field.number].length; break;
      case scalar: value = dispatch.scalars[field.number]; break;
      default: value = own(field);
    }
    if (field.bytes == 8) {
      std::memcpy(block + field.offset, &value, 8);
    } else {
      std::memcpy(block + field.offset, &value, 4);
    }
  }
}

/// The same for `abi::Words` and the whole grid, without a branch for each field.
class ArgumentWords {
 public:
  // NOLINTNEXTLINE(*-member-init): only `size_` are used
  explicit ArgumentWords(const Dispatch& dispatch) {
    for (const std::uint64_t count : {dispatch.cubes.x, dispatch.cubes.y, dispatch.cubes.z})
      add(count);
    while (size_ < abi::Words::first_argument) add(0);
    for (const Binding& buffer : dispatch.buffers) {
      add(address_of(buffer));
      add(buffer.length);
    }
    for (const std::uint64_t scalar : dispatch.scalars) add(scalar);
  }

  std::span<std::uint64_t> words() { return {words_.data(), size_}; }

 private:
  void add(std::uint64_t word) { words_[size_++] = word; }

  std::array<std::uint64_t, abi::max_parameter_bytes / sizeof(std::uint64_t)> words_;
  std::size_t size_ = 0;
};

}  // namespace cubist::hal
