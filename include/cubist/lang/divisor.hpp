#pragma once

/// @file
/// Fast division by a number that is fixed for a launch, and flat indices as coordinates.

#include <concepts>
#include <cstdint>
#include <vector>

#include "cubist/lang/layout.hpp"
#include "cubist/lang/scalar.hpp"
#include "cubist/runtime/dimensions.hpp"

namespace cubist {

/// A parameter to divide by, like CUTLASS's `FastDivmod`. The host prepares a magic number, so that
/// `i / d` and `i % d` take a multiplication and shifts. A new value compiles no new kernel.
class CUBIST_API Divisor {
 public:
  /// From a host integer. Throws for a negative one.
  template <std::integral Number>
  Divisor(Number value, Location where = Location::current())
      : Divisor(prepare(detail::non_negative(value, "a Divisor", where))) {}

  /// The divisor itself.
  [[nodiscard]] Index value(Location where = Location::current()) const { return {value_, where}; }

  /// @{
  /// The results of `Index` division, exactly, for every dividend.
  friend Index operator/(detail::In<Index> dividend, const Divisor& divisor) {
    return divisor.quotient(dividend);
  }
  friend Index operator%(detail::In<Index> dividend, const Divisor& divisor) {
    return divisor.remainder(dividend);
  }
  /// @}

 private:
  friend detail::Access;
  using lists_members = void;

  struct Prepared {
    std::uint64_t value;
    std::uint64_t fraction;
    unsigned log;
  };
  static Prepared prepare(std::uint64_t value);
  explicit Divisor(Prepared prepared);

  [[nodiscard]] Index quotient(const detail::Operand& dividend) const;
  [[nodiscard]] Index remainder(const detail::Operand& dividend) const;

  template <class Self, class Visit>
  static void visit_members(Self& self, const Visit& visit) {
    visit(self.value_);
    visit(self.fraction_high_);
    visit(self.fraction_low_);
    visit(self.log_);
  }

  Index value_;
  // In halves, so that a kernel with a 32-bit Index has no 64-bit arithmetic.
  U32 fraction_high_;
  U32 fraction_low_;
  U32 log_;
};

/// A `Divisor` for each extent, as an argument for `unflatten`.
CUBIST_API std::vector<Divisor> divisors(const Dimensions& shape);

/// NumPy's `unravel_index`: the coordinates of the element that is at `flat` in row-major order.
/// Past the last element, the first coordinate is out of range.
CUBIST_API Coordinates unflatten(const Index& flat, const Coordinates& shape,
                                 Location where = Location::current());

namespace detail {
CUBIST_API Coordinates unflatten_fast(const Index& flat, const std::vector<Divisor>& shape,
                                      Location where);
}

/// The same without a division, for a shape from `divisors`. A template, so that a shape in braces
/// means the other overload.
template <std::same_as<std::vector<Divisor>> Shape>
Coordinates unflatten(const Index& flat, const Shape& shape, Location where = Location::current()) {
  return detail::unflatten_fast(flat, shape, where);
}

}  // namespace cubist
