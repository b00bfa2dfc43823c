#pragma once

#include <type_traits>

#include "cubist/detail/operand.hpp"

namespace cubist::detail {

/// Named for the message that a compiler prints for a `switch` on a device value.
// NOLINTNEXTLINE(readability-identifier-naming): a message
enum class a_native_switch_needs_a_host_value_use_switch_ : std::uint8_t {};

/// Making one from the left operand of `&&` or `||` opens a block, which the operator closes.
/// It is a base of `Bool`, so that this conversion beats the one to the built-in operator's `bool`.
template <Op Kind>
struct LeftOperand {
  LeftOperand() = default;
  template <std::same_as<Scalar<bool>> B>
  LeftOperand(const B& left, Location where = Location::current()) {
    enter_short_circuit(Kind, operand(left, where));
  }
};
template <class V>
struct ShortCircuits {};
template <>
struct ShortCircuits<Scalar<bool>> : LeftOperand<Op::and_then>, LeftOperand<Op::or_else> {};

/// What scalars and vectors share: being a variable, and the operators.
template <class V>
class Value : public ShortCircuits<V> {
  using Mask = WithLane<V, Scalar<bool>>;

 public:
  /// Its type, as a host value. For a `Float`, an `Int`, a `Number` or a `Vec` without a width, it
  /// is the one that the launch chose.
  [[nodiscard]] Type type() const { return handle_.type(); }

  /// The same without a value, as `type_of` gives it.
  static constexpr Type static_type()
    requires FixedType<V>
  {
    return {Traits<V>::element, Traits<V>::width};
  }

  /// Does not compile: a native `if`, `while` or `?:` cannot test a device value. Use `if_`,
  /// `while_` or `select`.
  template <class Unused = void>
  explicit operator bool() const {
    static_assert(never<Unused>,
                  "a device value cannot steer a native if, while, for or ?: because it is not "
                  "known while recording: use if_, while_, range or select");
    return false;
  }
  /// @cond
  // Never called. A switch on a device value makes clang name the first and g++ the second.
  explicit operator a_native_switch_needs_a_host_value_use_switch_() const = delete;
  // NOLINTNEXTLINE(readability-identifier-naming): a message
  template <class not_a_host_number_use_I32_F32_local_or_switch_>
    requires never<not_a_host_number_use_I32_F32_local_or_switch_>
  operator not_a_host_number_use_I32_F32_local_or_switch_() const;
  /// @endcond

  /// Does not compile: a device value has no address. Use `Slice::subslice`, or pass a reference.
  template <class Unused = void>
  const V* operator&() const {
    static_assert(never<Unused>,
                  "the address of a device value would be a host pointer: use subslice to name "
                  "part of an array, or pass a reference");
    return nullptr;
  }

#define CUBIST_BINARY_OPERATOR(symbol, op, family)                          \
  friend CUBIST_RECORDING V operator symbol(const In<V>& a, const In<V>& b) \
    requires InFamily<V, Family::family>                                    \
  {                                                                         \
    return Access::wrap<V>(apply(Op::op, {a, b}));                          \
  }                                                                         \
  V& operator symbol## = (In<V> other) &                                    \
    requires InFamily<V, Family::family>                                    \
  {                                                                         \
    return update(Op::op, other);                                           \
  }
  /// @{
  /// Integers wrap at their own width, with no promotion. Floats round to nearest even, and
  /// `a * b + c` may fuse. Both sides have one type, or one is a host number.
  CUBIST_BINARY_OPERATOR(+, add, number)
  CUBIST_BINARY_OPERATOR(-, sub, number)
  CUBIST_BINARY_OPERATOR(*, mul, number)
  /// @}
  /// @{
  /// Integer division truncates, and never traps: `x / 0` is `x`, and `x % 0` is 0. `%` is for
  /// integers; floats have `fmod`.
  CUBIST_BINARY_OPERATOR(/, div, number)
  CUBIST_BINARY_OPERATOR(%, rem, integer)
  /// @}
  /// @{
  /// The count has the value's type, and is taken modulo its width. `>>` is arithmetic for signed
  /// types.
  CUBIST_BINARY_OPERATOR(<<, shl, integer)
  CUBIST_BINARY_OPERATOR(>>, shr, integer)
  /// @}
  /// @{
  /// For integers and `Bool`. Both sides are evaluated.
  CUBIST_BINARY_OPERATOR(&, bit_and, bits)
  CUBIST_BINARY_OPERATOR(|, bit_or, bits)
  CUBIST_BINARY_OPERATOR(^, bit_xor, bits)
  /// @}
#undef CUBIST_BINARY_OPERATOR

#define CUBIST_COMPARISON(symbol, op, family)                                  \
  friend CUBIST_RECORDING Mask operator symbol(const In<V>& a, const In<V>& b) \
    requires InFamily<V, Family::family>                                       \
  {                                                                            \
    return Access::wrap<Mask>(apply(Op::op, {a, b}));                          \
  }
  /// @{
  /// They give a `Bool` for each lane. With a NaN, all but `!=` are false.
  CUBIST_COMPARISON(==, eq, any)
  CUBIST_COMPARISON(!=, ne, any)
  CUBIST_COMPARISON(<, lt, number)
  CUBIST_COMPARISON(<=, le, number)
  CUBIST_COMPARISON(>, gt, number)
  CUBIST_COMPARISON(>=, ge, number)
  /// @}
#undef CUBIST_COMPARISON

#define CUBIST_SIGN_TEST(symbol, op, mirrored_symbol, mirrored_op)                    \
  friend CUBIST_RECORDING Mask operator symbol(const In<V>& a, LiteralZero*)          \
    requires Unsigned<V>                                                              \
  {                                                                                   \
    return Access::wrap<Mask>(apply(Op::op, {a, literal_zero(a.where)}));             \
  }                                                                                   \
  friend CUBIST_RECORDING Mask operator mirrored_symbol(LiteralZero*, const In<V>& b) \
    requires Unsigned<V>                                                              \
  {                                                                                   \
    return Access::wrap<Mask>(apply(Op::mirrored_op, {literal_zero(b.where), b}));    \
  }
  // With a literal 0, so that the tracer can refuse `i - 1 >= 0` on an unsigned type.
  CUBIST_SIGN_TEST(<, lt, >, gt)
  CUBIST_SIGN_TEST(>=, ge, <=, le)
#undef CUBIST_SIGN_TEST

  /// @{
  /// Unary plus and negation. Integers wrap.
  friend V operator+(In<V> a)
    requires InFamily<V, Family::number>
  {
    return Access::wrap<V>(make(a.handle.type(), a));
  }
  friend V operator-(In<V> a)
    requires InFamily<V, Family::number>
  {
    return Access::wrap<V>(apply(Op::neg, {a}));
  }
  /// @}
  /// The bitwise complement of an integer.
  friend V operator~(In<V> a)
    requires InFamily<V, Family::integer>
  {
    return Access::wrap<V>(apply(Op::bit_not, {a}));
  }
  // The logical operators need an exact match to beat the built-in ones, and so have no line.
  /// The negation of a `Bool`, or of each lane.
  friend V operator!(const V& a)
    requires std::is_same_v<V, Mask>
  {
    return Access::wrap<V>(apply(Op::bit_not, {operand(a, {})}));
  }

  /// @{
  /// Add or subtract 1.
  V& operator++() & { return update(Op::add, In<V>(1, {})); }
  V& operator--() & { return update(Op::sub, In<V>(1, {})); }
  V operator++(int) & { return step(Op::add); }
  V operator--(int) & { return step(Op::sub); }
  /// @}

 private:
  friend V;
  friend Access;

  explicit Value(Handle handle) : handle_(handle) {}

  template <class T>
  static Operand source(const T& value, Location where) {
    if constexpr (DeviceValue<T>) {
      return operand(value, where);
    } else {
      return In<V>(value, where);
    }
  }

  V& self() { return static_cast<V&>(*this); }
  CUBIST_RECORDING const Handle& intact(Location where) const {
    if (home_ != &handle_ || (Traits<V>::fixed && handle_.element != Traits<V>::element) ||
        (Traits<V>::width != dynamic_width && handle_.width != Traits<V>::width)) {
      reject_raw_bytes(handle_, where);
    }
    return handle_;
  }
  V& set(const Operand& value) {
    intact(value.where);
    assign(handle_, value);
    return self();
  }
  CUBIST_RECORDING V& update(Op op, const Operand& other) {
    const Operand unspelt{other.handle, other.where, other.broadcasts};  // C++ narrows it too
    return set({apply(op, {operand(self(), other.where), unspelt}), other.where, false});
  }
  V step(Op op) {
    V before(self(), Location{});
    update(op, In<V>(1, {}));
    return before;
  }

  Handle handle_;
  const Handle* home_ = &handle_;  ///< After a `memcpy` it points to the original.
};

}  // namespace cubist::detail
