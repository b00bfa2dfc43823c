#pragma once

// The properties of each kind of recorded operation.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "cubist/detail/opcodes.hpp"
#include "cubist/target.hpp"

namespace cubist::trace {

using detail::Op;

enum class Role : std::uint8_t {
  lanewise,
  value,      ///< Its result depends on its operands alone.
  memory,     ///< It declares a buffer or an array.
  on_memory,  ///< Its first operand is a slice, which it does not access.
  exchange,   ///< It passes a value between units.
  statement,
  intrinsic,  ///< It may access its operands' memory in any way: the safe answer.
  jump,
};

/// Something that has no emulation.
struct Need {
  bool Support::* is_met = nullptr;
  std::string_view what{};
};

namespace needs {
inline constexpr Need planes{&Support::planes, "plane operations"};
inline constexpr Need named_barriers{&Support::named_barriers, "named barriers"};
inline constexpr Need transaction_barriers{&Support::transaction_barriers, "transaction barriers"};
inline constexpr Need box_copies{&Support::box_copies, "box copies"};
inline constexpr Need warpgroup_products{&Support::warpgroup_products, "warpgroup products"};
inline constexpr Need clusters{&Support::clusters, "clusters"};
inline constexpr Need inline_ptx{&Support::inline_ptx, "inline PTX"};
}  // namespace needs

struct Schema {
  std::string_view name;
  Role role;
  unsigned blocks = 0;
  bool has_blob = false;  ///< Whether the immediate is the number of one of the record's blobs.
  Need needs{};
};

inline constexpr std::array schemas = [] {
  using namespace needs;
#define CUBIST_LANEWISE(op, ...) Schema{.name = #op, .role = Role::lanewise},
#define CUBIST_OP(op, its_role, ...) Schema{.name = #op, .role = Role::its_role, __VA_ARGS__},
  return std::array{CUBIST_LANEWISE_OPS(CUBIST_LANEWISE)
#include "cubist/detail/structural_ops.def"
  };
#undef CUBIST_OP
#undef CUBIST_LANEWISE
}();

constexpr const Schema& schema_of(Op op) { return schemas[static_cast<std::size_t>(op)]; }
constexpr std::string_view name_of(Op op) { return schema_of(op).name; }
constexpr Role role_of(Op op) { return schema_of(op).role; }
constexpr unsigned block_count(Op op) { return schema_of(op).blocks; }
constexpr bool is_lanewise(Op op) { return role_of(op) == Role::lanewise; }
constexpr bool is_jump(Op op) { return role_of(op) == Role::jump; }

}  // namespace cubist::trace
