#pragma once

// A kernel and its launch as plain data, so that it can be generated, recorded, printed and shrunk.

#include <bit>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <cubist/cubist.hpp>

#include "fuzz/dice.hpp"

namespace cubist::fuzz {

using detail::Op;

// clang-format off
enum class Kind : std::uint8_t {
  // Values          `number`                  operands
  constant,       // the bits of each lane
  argument,       // which scalar
  position,       // as for `Op::position`
  variable,       // its name
  size,           //                           memory
  element,        //                           memory, index
  member,         // a `Member`                memory, index
  field,          // which member              structs, index
  lane,           //                           vector, index
  lanewise,       // the `Op`                  one to three
  select,         //                           condition, yes, no
  cast,           //                           value
  bit_cast,       //                           value
  splat,          //                           value
  short_circuit,  // the `Op`                  left, right
  plane,          // which plane operation     perhaps a value, perhaps a source
  atomic,         // the `detail::AtomicMode`  element, value
  compare_exchange,  // the same               element, expected, desired
  assume_uniform, //                           value
  formula,        // which `Formula`           one for each parameter
  // Memory, whose `type` is that of an element
  buffer,         // which buffer
  array,          // its name
  shared,         // the length
  local,          // the length
  table,          //                           the constants
  subslice,       //                           memory, offset, count
  reinterpret,    //                           memory
  // Structs in shared or local memory, whose `type` means nothing
  structs,        // their name
  shared_structs, // which of `Kernel::struct_arrays`
  local_structs,  // the same
  some_structs,   //                           structs, offset, count
  // Statements
  declare,        // the name                  value or memory
  assign,         //                           place, value
  discard,        //                           value
  barrier,        // the `detail::Barrier`
  fence,          // the `detail::AtomicMode`
  branch,         //                           condition
  choice,         // 1 to fall through         the value, which is 0 for `body` and 2 for `otherwise`
  short_range,    // the counter's name        span; or span, start, step
  long_range,     // the counter's name        start, end, a constant step
  strided_while,  // the counter's name        start, a comparison of a constant step with the end
  unroll,         // the counter's name        constant
  each_element,   // the element's name        memory
  while_loop,     // the trip counter's name   condition
  call,
  break_out,
  continue_loop,
  leave,          // `return`, from the kernel or the nearest `call`
};
// clang-format on

struct Node;
using Block = std::vector<Node>;

struct Node {
  Kind kind{};
  Type type{};
  std::uint64_t number = 0;
  std::vector<Node> operands{};
  Block body{};
  Block otherwise{};
  int hint = 0;  ///< A range's unroll factor, or 1 for a call that is outlined.

  [[nodiscard]] bool is_value() const { return kind < Kind::buffer; }
  [[nodiscard]] bool is_structs() const { return kind >= Kind::structs && kind < Kind::declare; }
  /// Whether its first operand is the place of an atomic operation.
  [[nodiscard]] bool is_atomic() const {
    return kind == Kind::atomic || kind == Kind::compare_exchange;
  }
};

/// One value of a struct, in memory that is seen as structs of `count` such values.
struct Member {
  std::uint32_t count;
  std::uint32_t place;
};

/// Loops end however their operands are shrunk: a span is taken modulo this, a `while_` counts,
/// and the step of a long range is a good part of any distance that its bounds can have.
inline constexpr int max_trips = 6;

/// A `while_` that steps a counter of its own towards an end, as CUDA's loops do.
struct StridedWhile {
  explicit StridedWhile(const Node& loop);

  Node start;
  Op comparison;  ///< Of the counter with `end`.
  Node end;       ///< Such that the counter reaches it, whatever the loop's operands are.
  Node step;
};

/// Where the host puts the members of `count` structs: in a row, or as one array for each member.
struct StructLayout {
  StructLayout(const std::vector<Type>& types, std::size_t structs, bool is_by_member);

  /// The element of the buffer that holds them.
  [[nodiscard]] Type word() const;
  /// How many structs the buffer has room for.
  [[nodiscard]] std::size_t capacity() const;

  std::vector<Type> members;
  std::set<std::size_t> atomics;  ///< Which members are `Atomic`s.
  std::size_t count;
  bool has_columns;
  std::vector<detail::MemberPlace> places;
  std::uint32_t stride = 0;  ///< The size of a struct, with its padding.
  std::size_t alignment = 1;
};

struct BufferArgument {
  Type type;
  std::size_t length = 0;
  bool writable = false;
  std::size_t allocation = 0;             ///< Two arguments may lie in one.
  std::size_t first_lane = 0;             ///< In the allocation.
  std::optional<StructLayout> structs{};  ///< If so, `type` and `length` are of its words.
};

struct Allocation {
  Element element;
  std::vector<std::uint64_t> lanes;
};

struct Kernel {
  std::uint64_t seed = 0;
  Grid grid;
  std::vector<Allocation> allocations;
  std::vector<BufferArgument> buffers;
  /// In shared or local memory, where each member has an array and places do not apply.
  std::vector<StructLayout> struct_arrays;
  std::vector<Node>
      scalars;  ///< Constants. A large `Index` among them makes the type 64 bits wide.
  Block body;
  /// For a device that may flush subnormals: floats below the root of the least normal one are
  /// taken for 0, before and after each operation.
  bool avoids_subnormals = false;
};

/// The same without what the device may compute otherwise than `check`.
Kernel within(const Guarantees& guarantees, Kernel kernel);

struct LanewiseOperation {
  Op op;
  std::string_view name;
  detail::Family takes;
  std::optional<Element> gives;  ///< If not the operands' element.

  [[nodiscard]] int arity() const;
  /// The operator that spells it; empty for a function.
  [[nodiscard]] std::string_view symbol() const;
};
/// In the order of `Op`.
std::span<const LanewiseOperation> lanewise_operations();

struct PlaneOperation {
  enum class Form : std::uint8_t { number, vote, ballot, elect, shuffle, broadcast };

  std::string_view name;
  Form form;
  detail::Handle (*record)(std::span<const detail::Handle> operands);
};
std::span<const PlaneOperation> plane_operations();

/// A function of a few scalars that uses three-lane vectors, complex numbers, variants or the like.
struct Formula {
  /// `exact_floats` are exact division and subnormals. The last two need the whole cube to arrive,
  /// and `whole_cube` gives all its units one result.
  enum class Needs : std::uint8_t { nothing, exact_floats, whole_cube, shared_memory };
  static constexpr std::size_t max_shared_bytes = 256;
  enum class Role : std::uint8_t { fixed, real, integer, image };
  struct Parameter {
    Role role;
    Type type{};  ///< Of a fixed one.
  };

  Edition since;
  Needs needs;
  std::string_view text;  ///< A lambda.
  std::vector<Parameter> parameters;
  std::optional<Type> gives{};  ///< If not the type of its reals, or of its image's elements.
  std::function<detail::Handle(std::span<const detail::Handle>)> record{};
};
/// Each edition's come after those of the one before.
std::span<const Formula> formulas();

// The language leaves the bits of a NaN unspecified, and the sign of a zero from `min` or `max`.
// These say where a kernel is recorded, and printed, with a step that hides them.

/// Whether this operand of the node has any NaN replaced by 0.
bool hides_nan(const Node& node, std::size_t operand);
/// Whether 0 is added to the node's result.
bool hides_zero_sign(const Node& node);

/// A random kernel that has no race, and whose results the language fixes.
Kernel generate(std::uint64_t seed, const Support& supports = {},
                Edition edition = Edition::latest);

/// The kernel as a user would write it, with its launch in a comment.
std::string to_source(const Kernel& kernel);
/// A number as it would be written in a kernel.
std::string spell(Element element, std::uint64_t bits);

/// Launches the kernel, and gives the allocations as they are afterwards.
std::vector<Allocation> run(const Kernel& kernel, const Device& device);

}  // namespace cubist::fuzz
