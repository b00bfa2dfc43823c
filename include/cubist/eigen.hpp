#pragma once

/// @file
/// Eigen's fixed-size matrices, quaternions and transforms, with device scalars as coefficients:
/// `Eigen::Matrix3<F32>`. It needs Eigen 3.4, and is not part of `cubist/cubist.hpp`.

#include <Eigen/Geometry>

#include "cubist/cubist.hpp"

/// @cond
namespace cubist::detail {

template <class T, int Rows, int Columns, int Options>
  requires(Rows > 0 && Columns > 0)
struct Sequence<Eigen::Matrix<T, Rows, Columns, Options, Rows, Columns>> {
  using Part = T;
  static constexpr std::size_t count = std::size_t{Rows} * Columns;
  // By position, so that the host's matrix may be stored in the other order.
  static auto& at(auto& matrix, std::size_t k) { return matrix.coeffRef(k % Rows, k / Rows); }
};

template <class T, int Options>
struct Sequence<Eigen::Quaternion<T, Options>> {
  using Part = T;
  static constexpr std::size_t count = 4;
  static auto& at(auto& rotation, std::size_t k) { return rotation.coeffs().coeffRef(k); }
};

/// Hides the members of Eigen's that test a coefficient with a native `if`.
template <class Derived>
class EigenBase : public Eigen::MatrixBase<Derived> {
  using Inherited = Eigen::MatrixBase<Derived>;

 public:
  using Inherited::operator=;
  // NOLINTNEXTLINE(*-unconventional-assign-operator): as all of Eigen's
  Derived& operator=(const EigenBase& other) { return Inherited::operator=(other); }

  [[nodiscard]] typename Inherited::PlainObject normalized() const {
    const typename Inherited::PlainObject values = this->derived();
    const auto length = values.norm();
    return values / cubist::select(length > 0, length, 1);
  }
  void normalize() { this->derived() = normalized(); }

 protected:
  EigenBase() = default;
  EigenBase(const EigenBase&) = default;
  ~EigenBase() = default;
};

template <class Rotation>
auto inverted(const Rotation& q) {
  const auto squares = q.squaredNorm();
  return Rotation(q.conjugate().coeffs() / cubist::select(squares > 0, squares, 1));
}

/// Along the shorter arc. Ends that coincide are blended linearly.
template <class T, class Other>
Eigen::Quaternion<T> spherical_blend(const Eigen::Quaternion<T>& from, const Other& to,
                                     const T& t) {
  const T cosine = from.dot(to);
  const T angle = acos(min(abs(cosine), 1));
  const auto weight = [&](const T& share) {
    return cubist::select(angle > 0, sin(share * angle) / sin(angle), share);
  };
  const T sign = cubist::select(cosine < 0, T(-1), T(1));
  return Eigen::Quaternion<T>((from.coeffs() * weight(1 - t)) + (to.coeffs() * (sign * weight(t))));
}

}  // namespace cubist::detail

namespace Eigen {

template <class Host>
struct NumTraits<cubist::Scalar<Host>> : GenericNumTraits<cubist::Scalar<Host>> {
  // NOLINTNEXTLINE(readability-identifier-naming): Eigen's name
  static cubist::Scalar<Host> dummy_precision() { return NumTraits<Host>::dummy_precision(); }
};

namespace internal {

template <class Derived>
  requires cubist::DeviceScalar<typename traits<Derived>::Scalar>
struct dense_xpr_base<Derived, MatrixXpr> {
  using type = cubist::detail::EigenBase<Derived>;
};

/// A quaternion from a rotation matrix. Each row of `products` is the quaternion times four of one
/// of its coefficients, and the row of the largest is the most accurate.
template <class Rotation>
  requires cubist::DeviceScalar<typename Rotation::Scalar>
struct quaternionbase_assign_impl<Rotation, 3, 3> {
  template <class Derived>
  static void run(QuaternionBase<Derived>& q, const Rotation& rotation) {
    using T = typename Rotation::Scalar;
    const Matrix3<T> m = rotation;
    const T trace = m.trace();
    const Vector3<T> turn(m(2, 1) - m(1, 2), m(0, 2) - m(2, 0), m(1, 0) - m(0, 1));
    Matrix4<T> products;
    products << m + m.transpose() + (Matrix3<T>::Identity() * (1 - trace)), turn, turn.transpose(),
        1 + trace;
    Vector4<T> best = products.col(3);
    T largest = products(3, 3);
    for (int k = 0; k < 3; ++k) {
      best = cubist::select(products(k, k) > largest, Vector4<T>(products.col(k)), best);
      largest = cubist::max(largest, products(k, k));
    }
    q.coeffs() = best.normalized();
  }
};

}  // namespace internal

#define CUBIST_QUATERNION(T)                                                                     \
  template <>                                                                                    \
  inline Quaternion<T> QuaternionBase<Quaternion<T>>::inverse() const {                          \
    return cubist::detail::inverted(derived());                                                  \
  }                                                                                              \
  template <>                                                                                    \
  template <class Other>                                                                         \
  Quaternion<T> QuaternionBase<Quaternion<T>>::slerp(const T& t,                                 \
                                                     const QuaternionBase<Other>& other) const { \
    return cubist::detail::spherical_blend(derived(), other, t);                                 \
  }
CUBIST_QUATERNION(cubist::F32)
CUBIST_QUATERNION(cubist::F64)
#undef CUBIST_QUATERNION

}  // namespace Eigen
/// @endcond
