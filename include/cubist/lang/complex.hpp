#pragma once

/// @file
/// Complex numbers.

#include "cubist/detail/members.hpp"
#include "cubist/lang/math.hpp"

namespace cubist {

/// `std::complex` on the device: `Complex<F32>`. A slice of them binds a buffer of `std::complex`.
/// The operations follow the textbook's formulas, without C's rules for infinities.
template <detail::InFamily<detail::Family::floating> T>
class Complex {
 public:
  /// Zero.
  Complex() = default;
  /// A real number.
  template <detail::AssignableTo<T> Real>
  Complex(const Real& real, Location where = Location::current()) : real_(real, where) {}
  /// From both parts.
  template <detail::AssignableTo<T> Real, detail::AssignableTo<T> Imaginary>
  Complex(const Real& real, const Imaginary& imaginary, Location where = Location::current())
      : real_(real, where), imaginary_(imaginary, where) {}
  /// From a `std::complex`, as a constant or a launch argument.
  template <class Host>
    requires(detail::IsSequence<Host> && !std::is_aggregate_v<Host> &&
             std::is_floating_point_v<typename detail::Sequence<Host>::Part>)
  Complex(const Host& z, Location where = Location::current())
      : Complex(z.real(), z.imag(), where) {}

  Complex(const Complex&) = default;
  Complex& operator=(const Complex&) & = default;
  ~Complex() = default;

  /// @{
  /// The parts, which may be assigned.
  T& real() { return real_; }
  T& imag() { return imaginary_; }
  [[nodiscard]] const T& real() const { return real_; }
  [[nodiscard]] const T& imag() const { return imaginary_; }
  /// @}

  /// @{
  /// Arithmetic, in which either side may be real. Division scales both sides first, so that the
  /// divisor's squares cannot overflow.
  friend Complex operator-(const Complex& z) { return {-z.real_, -z.imaginary_}; }
  friend Complex operator+(const Complex& a, const Complex& b) {
    return {a.real_ + b.real_, a.imaginary_ + b.imaginary_};
  }
  friend Complex operator-(const Complex& a, const Complex& b) {
    return {a.real_ - b.real_, a.imaginary_ - b.imaginary_};
  }
  friend Complex operator*(const Complex& a, const Complex& b) {
    return {(a.real_ * b.real_) - (a.imaginary_ * b.imaginary_),
            (a.real_ * b.imaginary_) + (a.imaginary_ * b.real_)};
  }
  friend Complex operator/(const Complex& a, const Complex& b) {
    const T scale = max(abs(b.real_), abs(b.imaginary_));
    const Complex scaled = b / scale;
    const T squares = (scaled.real_ * scaled.real_) + (scaled.imaginary_ * scaled.imaginary_);
    return a / scale * Complex(scaled.real_, -scaled.imaginary_) / squares;
  }
  template <detail::OperandOf<T> Real>
  friend Complex operator*(const Complex& z, const Real& x) {
    return {z.real_ * x, z.imaginary_ * x};
  }
  template <detail::OperandOf<T> Real>
  friend Complex operator*(const Real& x, const Complex& z) {
    return z * x;
  }
  template <detail::OperandOf<T> Real>
  friend Complex operator/(const Complex& z, const Real& x) {
    return {z.real_ / x, z.imaginary_ / x};
  }
  Complex& operator+=(const auto& other) & { return *this = *this + other; }
  Complex& operator-=(const auto& other) & { return *this = *this - other; }
  Complex& operator*=(const auto& other) & { return *this = *this * other; }
  Complex& operator/=(const auto& other) & { return *this = *this / other; }
  friend Bool operator==(const Complex& a, const Complex& b) {
    return (a.real_ == b.real_) & (a.imaginary_ == b.imaginary_);
  }
  friend Bool operator!=(const Complex& a, const Complex& b) { return !(a == b); }
  /// @}

 private:
  T real_;
  T imaginary_;
};

/// @cond
template <class T>
struct detail::Sequence<Complex<T>> {
  using Part = T;
  static constexpr std::size_t count = 2;
  static auto& at(auto& z, std::size_t k) { return k == 0 ? z.real() : z.imag(); }
};
/// @endcond

/// The conjugate.
template <class T>
Complex<T> conj(const Complex<T>& z) {
  return {z.real(), -z.imag()};
}
/// The squared magnitude.
template <class T>
T norm(const Complex<T>& z) {
  return (z.real() * z.real()) + (z.imag() * z.imag());
}
/// The magnitude, without overflow on the way.
template <class T>
T abs(const Complex<T>& z) {
  return hypot(z.real(), z.imag());
}
/// The angle, from -pi to pi.
template <class T>
T arg(const Complex<T>& z) {
  return atan2(z.imag(), z.real());
}
/// The number of that magnitude and angle.
template <class Magnitude, class Angle>
  requires detail::Mixable<detail::Family::floating, Magnitude, Angle>
auto polar(const Magnitude& magnitude, const Angle& angle) {
  using T = detail::Common<Magnitude, Angle>;
  const auto [sine, cosine] = sincos(T(angle));
  return Complex<T>(magnitude * cosine, magnitude * sine);
}
/// @cond
template <class Host>  // more specialised than its namesake in std
Complex<Scalar<Host>> polar(const Scalar<Host>& magnitude, const Scalar<Host>& angle) {
  return polar<Scalar<Host>, Scalar<Host>>(magnitude, angle);
}
/// @endcond
/// @{
/// The principal values, with a branch cut along the negative real axis.
template <class T>
Complex<T> exp(const Complex<T>& z) {
  return polar(exp(z.real()), z.imag());
}
template <class T>
Complex<T> log(const Complex<T>& z) {
  return {log(abs(z)), arg(z)};
}
template <class T>
Complex<T> sqrt(const Complex<T>& z) {
  const T larger = sqrt((0.5 * abs(z)) + (0.5 * abs(z.real())));
  const T smaller = select(larger == 0, 0, abs(z.imag()) / (2 * larger));
  const auto is_left = z.real() < 0;
  return {select(is_left, smaller, larger), copysign(select(is_left, larger, smaller), z.imag())};
}
template <class T, class Exponent>
Complex<T> pow(const Complex<T>& z, const Exponent& exponent) {
  const Complex<T> power(exponent);
  const auto is_zeroth = power == Complex<T>();
  const auto is_finite_at_zero = is_zeroth | (power.real() > 0);
  return select((z == Complex<T>()) & is_finite_at_zero, Complex<T>(select(is_zeroth, T(1), T(0))),
                exp(log(z) * exponent));
}
/// @}

}  // namespace cubist
