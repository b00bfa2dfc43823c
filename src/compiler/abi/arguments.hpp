#pragma once

// The block of arguments that a launch gives a kernel, on every backend.

#include <cstddef>
#include <initializer_list>
#include <span>
#include <vector>

#include "cubist/compile.hpp"

namespace cubist::abi {

/// Compilers, devices and `compile` all use the public description.
using Field = CompiledKernel::Field;

struct Arguments {
  std::vector<Field> fields;
  std::size_t bytes = 0;
  /// Whether the block is too large, so that the kernel takes the address of a copy.
  bool by_address = false;

  /// Appends a field, aligned to its size unless told otherwise.
  void add(Field::Kind kind, unsigned number, std::size_t size, std::size_t alignment = 0);
};

/// By the place of their kind in `order`, and then by number.
void sort_fields(std::span<Field> fields, std::initializer_list<Field::Kind> order);

/// CUDA's limit, which the other backends adopt.
inline constexpr std::size_t max_parameter_bytes = 4096;
/// What that leaves for a user's arguments, beside the grid and a buffer of Cubist's own.
inline constexpr std::size_t max_argument_words = 500;

/// The layout for PTX and machine code: every argument, used or not, as a 64-bit word. The grid's
/// size and the first cube's position come first, then each buffer's address and length, then the
/// scalars. It follows from the two counts alone, so a launch need not read the fields.
struct Words {
  static constexpr std::size_t cube_count = 0;
  static constexpr std::size_t first_cube = 3;
  static constexpr std::size_t first_argument = 6;

  static Arguments describe(unsigned buffers, unsigned scalars);
};

/// A `CUtensorMap`, TMA's descriptor. They follow the words.
inline constexpr std::size_t tensor_map_bytes = 128;
inline constexpr std::size_t tensor_map_alignment = 64;

}  // namespace cubist::abi
