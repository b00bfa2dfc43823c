#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "fuzz/dice.hpp"
#include "fuzz/kernel.hpp"

namespace cubist::fuzz {

inline constexpr Type bool_type{Element::boolean};
inline constexpr Type index_type{Element::index};

/// The rule that keeps the accesses to an array from racing.
enum class Sharing : std::uint8_t {
  read_only,  ///< Nothing writes it.
  exclusive,  ///< Each unit has its own.
  striped,    ///< Each unit keeps to its own elements.
  phased,     ///< All read any element, and write their own between two barriers.
  contended,  ///< All update any element, with one commutative atomic.
};

struct Array {
  Node memory;
  std::uint64_t length = 0;
  Sharing sharing{};
  bool writable = true;
  /// Of a striped one: a unit has `abs(stride)` elements from `position * stride + offset`.
  std::int64_t stride = 1;
  std::int64_t offset = 0;
  detail::Barrier barrier = detail::Barrier::cube;  ///< Of a phased one.
  detail::Combine update{};                         ///< Of a contended one.
  std::uint64_t root = 0;                           ///< The same for arrays that may overlap.
  std::size_t alignment = 0;        ///< In bytes, of its start; 0 if it cannot be reinterpreted.
  bool takes_atomic_loads = false;  ///< Of a read-only one: whether its slice is not `const`.
  /// If so, `memory` holds structs, of which this is one member, and has that member's type. Such
  /// an array can only be indexed, and if contended it takes only atomic operations.
  std::optional<std::size_t> member{};

  [[nodiscard]] bool is_readable_anywhere() const {
    return sharing != Sharing::striped && sharing != Sharing::contended;
  }
  [[nodiscard]] bool is_readable_slice() const { return is_readable_anywhere() && !member; }
};

struct Variable {
  Node value;
  bool is_uniform;
  bool is_assignable;
};

/// What is in scope.
struct Names {
  std::vector<Variable> variables;
  std::vector<Array> arrays;
};

struct Wanted {
  Type type;
  bool uniform = false;  ///< Whether the compiler must be able to prove it the same in a cube.
  int depth = 2;

  [[nodiscard]] Wanted operand(Type other) const { return {other, uniform, depth - 1}; }
};

Node position(detail::Position which, detail::Axis axis = detail::Axis::flat);
Node lanewise(Op op, std::vector<Node> operands);
/// By a cast, a splat or a lane, as needed.
Node converted(Node value, Type type);
Node element_of(const Array& array, Node index);

/// Makes random expressions, which have no effects.
class Expressions {
 public:
  Expressions(Dice& dice, const Names& names, bool has_64_bits);

  [[nodiscard]] bool has_wide_index() const { return index_bits_ == 64; }
  [[nodiscard]] unsigned bits_of(Element element) const;
  /// The element itself; or its kin of 32 bits, in a kernel without 64.
  [[nodiscard]] Element allowed(Element element) const;

  /// One of a few, so that the values in a kernel often fit together.
  Type any_type();
  Type any_integer();
  /// A type that a buffer can hold.
  Type any_stored_type();

  Node any_constant(Type type);
  [[nodiscard]] Node constant(Type type, std::int64_t number) const;
  std::uint64_t any_bits(Element element);

  Node value(Wanted wanted);
  /// Compares an index with about the length of an array.
  Node guard(const Array& array, const Node& index, bool uniform);
  /// A condition on which neighbouring units are likely to disagree.
  Node splitting_condition();
  Node index_arithmetic(Wanted wanted);
  /// Mostly, but not always, below `length`.
  Node index(std::uint64_t length, Wanted parent);
  /// An element that this unit may access now.
  Node element(const Array& array, Wanted parent);
  /// `first`, which has the wanted type, with some operation applied.
  Node updated(Node first, Wanted wanted);

 private:
  Element any_number();
  std::optional<Node> recent_integer(bool uniform);
  Node leaf(Wanted wanted);
  Node any_position(bool uniform);
  std::optional<Node> load(Wanted wanted);
  Op any_operation(Type operands, std::optional<Element> result);
  Node operation(Op op, Node first, Wanted wanted);
  Node partner(const Node& first, Wanted wanted);
  Node comparison(Wanted wanted);
  Node selection(Wanted wanted);
  std::optional<Node> bit_cast(Wanted wanted);
  /// A narrower integer operation whose result is widened, and combined with a wide value.
  Node mixed_widths(Wanted wanted);
  std::optional<Node> across_plane(Wanted wanted);
  std::optional<Node> composite(Wanted wanted);

  Dice& dice_;
  const Names& names_;
  bool has_64_bits_;
  unsigned index_bits_;
  /// How often, in percent, an integer is arithmetic on positions, whose range and stride the
  /// compiler tracks.
  unsigned index_share_;
  unsigned plane_share_;
  std::vector<Type> palette_;
  int large_routines_left_;  ///< Each takes as long to compile as the rest of a kernel.
};

}  // namespace cubist::fuzz
