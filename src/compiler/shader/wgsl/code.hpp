#pragma once

// A kernel's WGSL, and what a launch must give it. Everything is in group 0: a uniform struct of
// arguments at binding 0, and a storage buffer at each binding from 1 on.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "trace/record/log.hpp"

namespace cubist::wgsl {

inline constexpr std::string_view entry_point = "main";

/// A flat grid may be dispatched as rows of this many workgroups, since one axis is short.
inline constexpr std::uint64_t cubes_in_a_row = 1U << 15U;

/// The bytes of a bound range must be a multiple of this, the widest element.
inline constexpr std::uint64_t binding_granule = 16;

struct Binding {
  /// The buffer parameters that it serves: one alias group, which lies in one allocation.
  std::vector<unsigned> buffers;
  bool writable = false;
  /// For a binding that serves no parameter: the constant table that the host must put there.
  std::vector<std::int8_t> contents{};
};

/// A member of the struct of arguments. It has only those that the kernel reads, and `zero`.
struct Field {
  enum class Kind : std::uint8_t {
    zero,        ///< 0, which the shader's compiler must not know.
    cube_count,  ///< Of the whole grid, along the axis `number`.
    first_cube,  ///< Of this dispatch, along the axis `number`.
    length,      ///< Of the buffer `number`, in elements of its parameter's type.
    offset,      ///< The bytes from the start of its binding to the buffer `number`.
    scalar,      ///< The bits of the scalar `number`; 0 or 1 for a `Bool`.
  };

  Kind kind;
  unsigned number;
  unsigned offset;  ///< In bytes.
  unsigned bytes;   ///< 4 or 8.
};

struct Code {
  std::string wgsl;
  /// A buffer that is never accessed has none.
  std::vector<Binding> bindings;
  std::vector<Field> fields;
  unsigned argument_bytes = 0;     ///< Of the struct; a multiple of 16.
  std::uint64_t shared_bytes = 0;  ///< Of all workgroup variables, as WebGPU counts them.
  bool uses_subgroups = false;
  bool uses_f16 = false;
  bool has_rows = false;  ///< Whether the grid is flat, and so may be dispatched in rows.
  trace::log::Sites log;
};

}  // namespace cubist::wgsl
