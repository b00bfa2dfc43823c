#pragma once

// A kernel as a flat list of instructions, each of which acts on the active units of one plane.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/print_format.hpp"
#include "compiler/ir/evaluate.hpp"
#include "compiler/ir/kernel.hpp"
#include "devices/check/async_steps.hpp"
#include "devices/check/operands.hpp"
#include "trace/record/record.hpp"

namespace cubist::check {

using ir::Bits;

/// Lane by lane. An operand of one lane serves every lane.
struct Compute {
  Register result;
  std::array<Register, 3> operands;
  ir::Evaluator evaluate;
  bool selects = false;
};
struct UnitPosition {
  Register result;
};
struct Extract {
  Register result, vector, index;
};
struct Insert {
  Register result, value, vector, index;
};
struct Repack {
  Register result, value;
};

struct Warn {
  Register condition;
  std::string what, advice;
  Line line;
};
struct Poison {
  Register value, condition;
  Line line;
};
struct CheckIndex {
  Register result, index, length;
  ir::Evaluator evaluate;
  bool is_signed;
  Line line;
};
struct CheckAlignment {
  ArrayId array;
  Register offset;
  std::uint64_t alignment;
  Line line;
};
struct ZeroLocal {
  ArrayId array;
};
struct Load {
  Place place;
  Register result;
};
struct Store {
  Place place;
  Register value;
};
struct Atomic {
  Place place;
  Register result, value;
  std::optional<Register> expected;  ///< It writes only if it finds this.
  ir::Evaluator combine;
  ir::Combiner kind;
  ir::Order order;
  ir::SyncScope scope;
  bool uses_earlier_value;
};
struct Fence {
  ir::Order order;
  ir::SyncScope scope;
};

struct Barrier {
  ir::BarrierKind kind;
  Line line;
};
struct AssumeUniform {
  Register value;
  bool across_cube;
  Line line;
};
struct Ballot {
  Register result, condition;
};
struct Shuffle {
  Register result, value, source;
};
/// `cubist.reduce` or `cubist.scan`.
struct CombinePlane {
  Register result, value;
  ir::Evaluator combine;
  bool is_scan;
  std::optional<Bits> exclusive_start;
};
struct Print {
  base::PrintFormat format;
  std::vector<Register> values;
  Line line;
  bool fails;
};
struct Async {
  std::uint32_t step;  ///< In `Program::async_steps`.
};

// A branch is `Branch, arm, Otherwise, arm, Join`; a loop is `EnterLoop, test, While, body, Jump,
// Join`. `Branch`, `Otherwise` and `While` go to their target when they leave no unit active.
struct Branch {
  Register condition;
  std::uint32_t target;
};
struct Otherwise {
  std::uint32_t target;
};
struct EnterLoop {};
struct While {
  Register condition;
  std::uint32_t target;
};
struct Jump {
  std::uint32_t target;
};
struct Join {};

using Instruction = std::variant<Compute, UnitPosition, Extract, Insert, Repack, Warn, Poison,
                                 CheckIndex, CheckAlignment, ZeroLocal, Load, Store, Atomic, Fence,
                                 Barrier, AssumeUniform, Ballot, Shuffle, CombinePlane, Print,
                                 Async, Branch, Otherwise, EnterLoop, While, Jump, Join>;

/// A buffer argument, or a shared, local or constant array.
struct Array {
  ir::Space space;
  Line line = 0;
  std::uint64_t bytes = 0;  ///< Not of a buffer.
  /// Of a local array among those of a unit; of a constant one in `Program::tables`.
  std::uint64_t offset = 0;
  bool is_written = false;
  bool is_multiplied = false;  ///< Whether it holds a wgmma's registers.
};

struct Program {
  /// `uniforms` starts with each `ir::Coordinate`. The buffers' lengths and the scalars follow.
  static constexpr std::uint32_t first_argument_slot = ir::getMaxEnumValForCoordinate() + 1;

  trace::Signature signature;
  unsigned plane_size = 0;
  unsigned cluster_size = 1;
  unsigned initial_registers = 0;
  std::vector<Instruction> instructions;
  std::vector<AsyncStep> async_steps;
  std::vector<Array> arrays;  ///< The buffers come first.
  std::vector<Bits> uniforms;
  std::vector<std::byte> tables;
  std::vector<std::string> lines;
  std::uint32_t slots = 0;        ///< The lanes that each unit holds.
  std::uint64_t local_bytes = 0;  ///< Of each unit.
  bool planes_meet = false;       ///< Whether a plane ever waits for the others.
  bool has_poison = false;
};

/// The program keeps nothing of the IR.
Program translate(ir::Kernel kernel, trace::Signature signature);

}  // namespace cubist::check
