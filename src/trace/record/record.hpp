#pragma once

// What a kernel function did when it ran: a tree of blocks of operations.
//
// An operation's id names a variable that starts with its result, a place (`element`, `lane`),
// which is read by whatever uses it, or memory. The immediate of a lane-wise operation holds `hint`
// bits. A `div` or `rem` may have a third operand: its result, if the dividend fits an `Index`.
// cubist/detail/structural_ops.def has the operands of the others.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cubist/detail/opcodes.hpp"
#include "cubist/location.hpp"
#include "cubist/runtime/grid.hpp"
#include "cubist/type.hpp"
#include "trace/record/bounds.hpp"
#include "trace/record/schema.hpp"

namespace cubist::trace {

using OpId = std::uint32_t;
using BlockId = std::uint32_t;

/// What the tracer saw of an operation in the source.
namespace hint {
/// Its author answers for it: its integers do not wrap unawares, and its slice is aligned.
inline constexpr std::uint64_t trusted = 1;
/// It is written as if its unsigned operand could be negative: `x >= 0`, `max(x, 0)`, `abs(x)`.
inline constexpr std::uint64_t expects_sign = 2;
/// It is a sum, a product or a left shift of fewer bits than its host operand has.
inline constexpr std::uint64_t narrows_host_number = 4;
}  // namespace hint

struct Operation {
  Op op{};
  std::uint8_t relaxations = 0;  ///< Bits of `detail::relax`.
  bool assigned = false;         ///< Whether the variable, or a lane of it, is ever assigned.
  Bounds bounds = Bounds::of_launch;
  Type type;
  std::uint32_t first_operand = 0;
  std::uint32_t operand_count = 0;
  BlockId body = 0;  ///< A branch's second block follows its first.
  std::uint64_t immediate = 0;
  Location where;
};

struct BufferParameter {
  Type type;
  bool writable = false;
  unsigned alignment = 0;    ///< Of the first element, in bytes.
  unsigned alias_group = 0;  ///< Shared by buffers that overlap while one of them is writable.
};

enum class BoundsChecks : std::uint8_t { off, silent, report };

/// What a launch fixes before the kernel is recorded.
struct Signature {
  std::string name;
  Extent units;
  bool flat_grid = false;  ///< Whether there is only one cube along y and z.
  int index_bits = 32;
  BoundsChecks checks = BoundsChecks::silent;
  bool is_audited = false;  ///< Whether the import adds the tests that only `check` makes.
  std::vector<BufferParameter> buffers;
  std::vector<Type> scalars;
  std::vector<std::uint64_t> overflowed_scalars{};  ///< Those whose host number did not fit.
};

struct Record {
  static constexpr BlockId top = 0;

  Signature signature;
  std::vector<Operation> operations;
  std::vector<OpId> operand_pool;
  std::vector<std::vector<OpId>> blocks;
  std::vector<std::string> blobs;

  [[nodiscard]] const Operation& operator[](OpId id) const { return operations[id]; }
  /// Whether the operation's access has the launch's bounds check.
  [[nodiscard]] bool checks(OpId id) const {
    return signature.checks != BoundsChecks::off && operations[id].bounds == Bounds::of_launch;
  }
  [[nodiscard]] std::span<const OpId> operands(const Operation& operation) const {
    return std::span(operand_pool).subspan(operation.first_operand, operation.operand_count);
  }
};

/// The bits in one lane of a register; 1 for `Bool`.
unsigned bit_width(Element element, int index_bits);

/// The first operation that one has and the other lacks; null if the two are the same.
const Operation* first_difference(const Record& earlier, const Record& later);

/// `blur.cpp:31`.
std::string to_string(Location where);

}  // namespace cubist::trace
