#pragma once

// What a kernel function did when it ran: a tree of blocks of operations.
//
// An operation's id names a variable that starts with its result, a place (`element`, `lane`),
// which is read by whatever uses it, or memory. The immediate of a lane-wise operation holds `hint`
// bits. A `div` or `rem` may have a third operand: its result, if the dividend fits an `Index`.
// Beside these there are:
//
//   operation            operands                 immediate
//   constant                                      the bits of each lane
//   argument, buffer                              its number among the scalars, or the buffers
//   position                                      Position * 4 + Axis
//   copy, splat, cast    value
//   bit_cast             value
//   assign               variable or place, value
//   lane                 vector, index
//   select               condition, yes, no
//   output               value                    (ends a routine's record)
//   shared, local                                 the length
//   constants                                     the blob of its bytes
//   free_shared, size    memory
//   reinterpret          memory                   `hint::trusted` or 0
//   subslice             memory, offset, count
//   element              memory, index,           1 if the index is in range whenever
//                        (coordinate, extent)...  each coordinate is below its extent
//   atomic               element, value           AtomicMode
//   compare_exchange     element, expected, new   AtomicMode
//   fence                                         AtomicMode
//   barrier                                       Barrier
//   assume_uniform       value
//   plane_reduce, _scan  value                    Combine, perhaps with exclusive_scan
//   plane_ballot         condition
//   plane_shuffle        value, source            (also plane_broadcast)
//   print                values...                the blob of its format
//   assertion            condition, values...     the blob of its format
//   comment                                       the blob of its text
//   whole_plane                                   (no unit of the plane may be missing here)
//   plane_scratch                                 its bytes (shared memory, the plane's own)
//   is_aligned           memory                   the bytes of which its address is a multiple
//   matrix_load          memory, index, stride    TileImmediate
//   matrix_store         the same, tile           TileImmediate
//   matrix_multiply      left, right, accumulator TileImmediate
//   copy_async           element, element
//   async_commit, _wait                           Pending
//   init_barriers        memory                   the arrivals
//   arrive               element[, bytes]
//   remote_arrive        element, rank
//   await_phase          element, parity
//   named_barrier        id                       twice the units, plus 1 if it waits
//   store_box            buffer, shared slice,    BoxShape
//                        extents, strides, coordinates
//   load_box             those, element[, ranks]  BoxShape
//   warpgroup_multiply   sums, a, b, accumulates  WarpgroupProduct
//   store_matrices       element, words
//   set_registers                                 their number
//   cluster                                       its size
//   remote_load          element, rank
//   remote_store         element, rank, value
//   inline_ptx           values or slices...      the blob of its text
//   branch               condition                (two blocks)
//   loop                 none; start, end, step   (one block; its id is the counter)
//   scope                                         (one block, which break_out leaves)
//   and_then, or_else    variable                 (one block, run if it is true; or false)
//   set_result           scope, value             the result's number
//   result               scope                    the result's number
//   break_out                                     the loop or scope
//   continue_loop                                 the loop
//   return_from_kernel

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

namespace cubist::trace {

using detail::Op;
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
};

struct Record {
  static constexpr BlockId top = 0;

  Signature signature;
  std::vector<Operation> operations;
  std::vector<OpId> operand_pool;
  std::vector<std::vector<OpId>> blocks;
  std::vector<std::string> blobs;

  [[nodiscard]] const Operation& operator[](OpId id) const { return operations[id]; }
  [[nodiscard]] std::span<const OpId> operands(const Operation& operation) const {
    return std::span(operand_pool).subspan(operation.first_operand, operation.operand_count);
  }
};

std::string_view name_of(Op op);
/// The blocks that an operation of this kind holds.
unsigned block_count(Op op);
inline bool is_jump(Op op) { return op >= Op::break_out; }
/// The bits in one lane of a register; 1 for `Bool`.
unsigned bit_width(Element element, int index_bits);

/// The first operation that one has and the other lacks; null if the two are the same.
const Operation* first_difference(const Record& earlier, const Record& later);

/// `blur.cpp:31`.
std::string to_string(Location where);

}  // namespace cubist::trace
