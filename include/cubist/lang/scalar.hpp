#pragma once

/// @file
/// The device's scalar types. `int`, `float` and `bool` are the host's, and so are constants in a
/// kernel.

#include <cstdint>
#include <type_traits>

#include "cubist/detail/limits.hpp"
#include "cubist/detail/value.hpp"

namespace cubist {

/// A variable on the device, used through aliases such as `F32` and `Index`. Outside a kernel it
/// only carries a launch argument. Types do not mix: use `cast`. A host number takes the type that
/// it meets.
template <class Host>
class Scalar : public detail::Value<Scalar<Host>> {
  using Base = detail::Value<Scalar>;
  using Traits = detail::LaneTraits<Host>;

 public:
  /// Zero, or false.
  Scalar()
    requires Traits::fixed
      : Base(detail::make({Traits::element}, {{.element = Traits::element}, {}})) {}

  /// A new variable with the same value.
  CUBIST_RECORDING Scalar(const Scalar& other, Location where = Location::current())
      : Base(detail::make(other.type(), detail::operand(other, where))) {}

  /// From a host number, which must fit; or an `Index` from a `U32`.
  template <detail::AssignableTo<Scalar> T>
    requires(Traits::fixed || DeviceValue<T>)
  Scalar(const T& value, Location where = Location::current())
      : Base(detail::make(
            detail::complete<Scalar>(detail::operand(value, where).handle.type(), where),
            Base::source(value, where))) {}

  /// `F32(i)` is `cast<F32>(i)`.
  template <DeviceScalar T>
    requires(Traits::fixed && !detail::AssignableTo<T, Scalar>)
  explicit Scalar(const T& value, Location where = Location::current())
      : Base(detail::convert(detail::Op::cast, {Traits::element}, detail::operand(value, where))) {}

  /// A `Float`, an `Int` or a `Number` from a host number, whose type it takes.
  template <HostElement T>
    requires(!Traits::fixed && detail::belongs(type_of<T>, Traits::family))
  Scalar(const T& value, Location where = Location::current()) : Scalar(type_of<T>, value, where) {}

  /// A type chosen at launch: `Float(x.type(), 0)`. Of a vector type, only the element counts.
  template <detail::AssignableTo<Scalar> T>
    requires(!Traits::fixed)
  Scalar(Type type, const T& value, Location where = Location::current())
      : Base(detail::make(detail::complete<Scalar>(type, where), Base::source(value, where))) {}

  ~Scalar() = default;

  // By value: an operator has no default arguments, but making its parameter notes the line.
  /// Assigns on the device, also under `if_` and in a device loop. The type stays as it is.
  CUBIST_RECORDING Scalar& operator=(Scalar other) & {
    this->set(detail::operand(other, {}));
    return *this;
  }
  template <detail::AssignableTo<Scalar> T>
    requires(!FixedType<Scalar>)
  Scalar& operator=(const T& value) & {
    this->set(Base::source(value, {}));
    return *this;
  }

  /// @cond
  // These two only word an error.
  template <class Other>
    requires(FixedType<Scalar> && !detail::AssignableTo<Scalar<Other>, Scalar>)
  Scalar& operator=(const Scalar<Other>& /*value*/) & {
    static_assert(detail::never<Other>,
                  "a device value of another type cannot be assigned: convert it, as in F32(i)");
    return *this;
  }
  template <std::signed_integral Signed>
    requires std::is_same_v<Host, detail::IndexHost>
  operator Scalar<Signed>() const volatile {  // so that a `HostCounter`'s own is better
    static_assert(detail::never<Signed>,
                  "an Index does not convert by itself: declare an Index, "
                  "or write I32(absolute_pos())");
    return {};
  }
  /// @endcond

 protected:
  /// @cond
  friend detail::Access;
  Scalar(detail::Access /*key*/, detail::Handle handle) : Base(handle) {}
  /// @endcond
};

/// What comparisons give and `if_` takes. A buffer holds it as `bool`.
using Bool = Scalar<bool>;
/// @{
/// The signed integers. They wrap, and narrow ones are not promoted.
using I8 = Scalar<std::int8_t>;
using I16 = Scalar<std::int16_t>;
using I32 = Scalar<std::int32_t>;
using I64 = Scalar<std::int64_t>;
/// @}
/// @{
/// The unsigned integers. `U64`, like `I64`, needs `Support::int64`.
using U8 = Scalar<std::uint8_t>;
using U16 = Scalar<std::uint16_t>;
using U32 = Scalar<std::uint32_t>;
using U64 = Scalar<std::uint64_t>;
/// @}
/// @{
/// FP8: `__nv_fp8_e4m3` and `__nv_fp8_e5m2`. Casts to them saturate, at 448 and 57344.
using E4M3 = Scalar<float8_e4m3>;
using E5M2 = Scalar<float8_e5m2>;
/// @}
/// @{
/// `__half` and `__nv_bfloat16`. Each operation gives its `F32` result, rounded to the type.
using F16 = Scalar<half>;
using BF16 = Scalar<bfloat16>;
/// @}
/// @{
/// IEEE `float` and `double`, with subnormals. `F64` needs `Support::float64`.
using F32 = Scalar<float>;
using F64 = Scalar<double>;
/// @}
/// TensorFloat-32. Stored as `float`; results are rounded to 10 bits of mantissa.
using Tf32 = Scalar<detail::DeviceOnly<Element::tf32>>;
/// Relaxed precision. Stored as `float`; a device may compute it less exactly, but at least as
/// `F16`.
using Flex32 = Scalar<detail::DeviceOnly<Element::flex32>>;
/// Sizes and positions: unsigned, of 32 bits, or of 64 when a buffer or the grid needs them.
using Index = Scalar<detail::IndexHost>;

/// Any float type, chosen at launch. Each value carries its own.
using Float = Scalar<detail::AnyOf<detail::Family::floating>>;
/// Any integer type, chosen at launch.
using Int = Scalar<detail::AnyOf<detail::Family::integer>>;
/// Any float or integer type. It converts to `Float` and to `Int`, which is checked while
/// recording.
using Number = Scalar<detail::AnyOf<detail::Family::number>>;

/// @cond
// Without these, a compiler lists every operator that does not fit.
#define CUBIST_MISMATCH(symbol, Result)                                                            \
  template <DeviceValue A, DeviceValue B>                                                          \
    requires(!detail::OperandOf<A, B> && !detail::OperandOf<B, A>)                                 \
  Result operator symbol(const A& /*a*/, const B& /*b*/) {                                         \
    static_assert(detail::never<A, B>,                                                             \
                  "device values of two types, or vectors of two widths, do not mix: convert one " \
                  "of them, as in cast<I32>(i)");                                                  \
    __builtin_unreachable();                                                                       \
  }
// clang-format off
CUBIST_MISMATCH(+, A) CUBIST_MISMATCH(-, A) CUBIST_MISMATCH(*, A)
CUBIST_MISMATCH(/, A) CUBIST_MISMATCH(%, A) CUBIST_MISMATCH(<<, A)
CUBIST_MISMATCH(>>, A) CUBIST_MISMATCH(&, A) CUBIST_MISMATCH(|, A)
CUBIST_MISMATCH(^, A) CUBIST_MISMATCH(<, Bool) CUBIST_MISMATCH(<=, Bool)
CUBIST_MISMATCH(>, Bool) CUBIST_MISMATCH(>=, Bool) CUBIST_MISMATCH(==, Bool)
CUBIST_MISMATCH(!=, Bool) CUBIST_MISMATCH(+=, A) CUBIST_MISMATCH(-=, A)
CUBIST_MISMATCH(*=, A) CUBIST_MISMATCH(/=, A)
// clang-format on
#undef CUBIST_MISMATCH
/// @endcond

}  // namespace cubist
