// Eigen's fixed-size types give on a device what they give on the host.

#include <vector>

#include <cubist/eigen.hpp>

#include "support/every_device.hpp"

namespace cubist::test {
namespace {

template <class T>
struct Body {
  Eigen::Quaternion<T> turn;
  Eigen::Vector3<T> place;
  Eigen::Matrix3<T> inertia;
};

template <class T>
using Results = Eigen::Matrix<T, 3, 12>;

/// One source for both sides.
template <class T>
Results<T> exercise(const Body<T>& a, const Body<T>& b, const Eigen::Matrix4<T>& camera) {
  const Eigen::Quaternion<T> again(a.turn.toRotationMatrix());
  const Eigen::AngleAxis<T> spin(a.place.x(), (a.place - b.place).normalized());
  Eigen::Transform<T, 3, Eigen::Affine> moved(Eigen::Translation<T, 3>(b.place) * a.turn);
  moved.scale(T(2));
  Eigen::Vector3<T> unit = b.place;
  unit.normalize();
  Results<T> all;
  all << a.inertia.inverse() * b.place, 0.5F * a.place.cross(b.place) / 3,
      (a.turn * b.turn.inverse()) * a.place, again * b.place,
      a.turn.slerp(T(0.25F), b.turn).normalized() * unit, spin * b.place, moved.inverse() * a.place,
      (camera.inverse() * a.place.homogeneous()).template head<3>(),
      a.place.cwiseMin(b.place).cwiseAbs().cwiseSqrt(), a.inertia.transpose().col(1),
      Eigen::Vector3<T>(a.inertia.determinant(), a.place.maxCoeff(), b.inertia.norm()),
      Eigen::Vector3<T>::Zero().normalized() + b.place.array().exp().matrix();
  return all;
}

void exercise_pairs(Slice<const Body<F32>> bodies, Eigen::Matrix4<F32> camera,
                    Slice<Results<F32>> out) {
  const Index i = absolute_pos();
  if_ (i < out.size()) out[i] = exercise(bodies[i], bodies[i / 2], camera);
}

DEVICE_TEST(Eigen, AgreesWithTheHost) {
  std::vector<Body<float>> bodies(12);
  for (std::size_t k = 0; k < bodies.size(); ++k) {
    const auto step = static_cast<float>(k);
    // Nearly half a turn about each axis, so that every way to a quaternion is taken.
    const Eigen::Vector3f axis = Eigen::Vector3f::Unit(static_cast<int>(k % 3)).array() + 0.1F;
    bodies[k].turn = Eigen::AngleAxisf(k < 6 ? 3 : step, axis.normalized());
    bodies[k].place = {0.3F * step, 1 - (0.2F * step), 0.5F};
    bodies[k].inertia << 4, 1, 0.1F * step, 0, 3, 1, 0.5F, 0, 2;
  }
  const Eigen::Matrix4f camera = Eigen::Matrix4f::Identity() + Eigen::Matrix4f::Constant(0.1F);
  // Stored in the other order than the kernel's.
  const auto out = device.zeros<Eigen::Matrix<float, 3, 12, Eigen::RowMajor>>(bodies.size());
  launch<exercise_pairs>(device, cover(bodies.size()), device.upload(bodies), camera.cast<F32>(),
                         out);
  const auto found = out.read();
  for (std::size_t k = 0; k < bodies.size(); ++k) {
    const Results<float> expected = exercise(bodies[k], bodies[k / 2], camera);
    EXPECT_TRUE(((found[k] - expected).array().abs() < 2e-5F).all()) << k << ":\n"
                                                                     << found[k] - expected;
  }
}

void follow(Slice<Eigen::Vector3<F32>> points, U32 steps) {
  Eigen::Vector3<F32> point = points[0];
  for (const U32 step : range(steps)) {
    if_ (step % 2 == 0) {
      point = point.reverse().eval();
    } else {
      point += Eigen::Vector3<F32>::UnitX();
    }
  }
  points[1] = point;
  points[0].y() *= 10;
}

DEVICE_TEST(Eigen, MatricesAreVariables) {
  const auto points = device.upload(std::vector<Eigen::Vector3f>{{1, 2, 3}, {0, 0, 0}});
  launch<follow>(device, {}, points, 3);
  EXPECT_EQ(points.read(), (std::vector<Eigen::Vector3f>{{1, 20, 3}, {1, 2, 4}}));
}

}  // namespace
}  // namespace cubist::test
