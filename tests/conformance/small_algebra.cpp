// Vectors of three lanes, named lanes, and complex numbers.

#include <array>
#include <complex>
#include <vector>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

using Float3 = Vec<F32, 3>;

DEVICE_TEST(SmallAlgebra, ThreeLanes) {
  expect_in_every_form(device, {1, 2, 3, 4, 5, 6, 2},
                       {-3, 6, -3, 32, 3, 5, 6, 1, 0, 16, 6, 0, 7, 9}, [](Input in, Output out) {
                         const Vec<I32, 3> a(in[0], in[1], in[2]), b(in[3], in[4], in[5]);
                         const auto put = [&](int first, const Vec<I32, 3>& lanes) {
                           for (int k = 0; k < 3; ++k) out[first + k] = lanes[k];
                         };
                         put(0, cross(a, b));
                         out[3] = dot(a, b);
                         Vec<I32, 3> chosen = select(a > 1, b, 3);
                         if_ (in[0] > 1) chosen = 0;
                         put(4, chosen);
                         out[7] = cast<I32>(any(a == 2) && all(a < b));
                         out[8] = cast<I32>(all(a == 2));
                         out[9] = lane_sum(clamp((2 * a) + 1, 0, b) + 1) - 1;
                         out[10] = b[in[6]];
                         out[11] = b[in[2]];
                         Vec<I32, 4> four(a, 4);
                         four.w() += four.z();
                         out[12] = four.w();
                         out[13] = lane_sum(four.xyz() + 1);
                       });
}

void directions(Slice<const Float3> in, Float3 from, Slice<Float3> out) {
  const Float3 apart = in[0] - from;
  out[0] = normalize(apart);
  out[1] = {length(apart), distance(in[1], from), length(Vec<F32, 2>(3, 4))};
  out[2] = lerp(in[0], in[1], 0.25);
  out[3] = sqrt(abs(apart * apart));
}

DEVICE_TEST(SmallAlgebra, LengthsAndDirections) {
  const auto out = device.zeros<std::array<float, 3>>(4);
  launch<directions>(device, {}, device.upload<float>({3, -2, 7, 1, 1, 3}), {1, 1, 1}, out);
  const auto near = [](const std::vector<float>& lanes) {
    return testing::Pointwise(testing::FloatNear(2e-6F), lanes);
  };
  EXPECT_THAT(out.read(), testing::ElementsAre(near({2.F / 7, -3.F / 7, 6.F / 7}), near({7, 2, 5}),
                                               near({2.5, -1.25, 6}), near({2, 3, 6})));
}

template <class Number>
std::array<Number, 10> complex_results(const Number& a, const Number& b) {
  using cubist::polar, std::polar;
  Number updated = a;
  updated *= b;
  updated -= 1;
  return {a + (b * 2.0F), a / b,  updated, conj(-a) / 4.0F, Number(abs(a), arg(a)),
          exp(a),         log(b), sqrt(a), pow(b, a),       polar(norm(a), b.real())};
}

void calculate(Slice<const Complex<F32>> in, Complex<F32> b,
               Slice<std::array<Complex<F32>, 10>> out) {
  if_ (absolute_pos() < in.size()) out[absolute_pos()] = complex_results(in[absolute_pos()], b);
}

DEVICE_TEST(SmallAlgebra, ComplexNumbers) {
  using Host = std::complex<float>;
  const std::vector<Host> in{{1, 2}, {-3, 0.5}, {-4, 0}, {-1, -1}, {0, 0}, {0.25, -2}};
  const Host b(0.5, -1.5);
  const auto out = device.zeros<std::array<Host, 10>>(in.size());
  launch<calculate>(device, cover(in.size()), device.upload(in), b, out);
  const auto found = out.read();
  for (std::size_t k = 0; k < in.size(); ++k) {
    const auto expected = complex_results(in[k], b);
    for (std::size_t n = 0; n < expected.size(); ++n)
      EXPECT_LE(std::abs(found[k][n] - expected[n]), 2e-6 * std::abs(expected[n])) << k << " " << n;
  }
}

DEVICE_TEST(SmallAlgebra, ComplexNumbersAtTheEndsOfTheirRange) {
  using Host = std::complex<float>;
  const auto all = device.upload(std::vector<Host>{{2e38F, 2e38F}, {}, {}, {}});
  launch<[](Slice<Complex<F32>> z) {
    const Complex<F32> large = z[0];
    const Complex<F32> zero = z[1];
    z[0] /= large;
    for (const int k : {1, 2, 3}) z[k] = pow(zero, static_cast<float>(2 - k));
  }>(device, {}, all);
  const std::vector<Host> found = all.read();
  EXPECT_EQ(found[0], Host(1));
  EXPECT_EQ(found[1], Host(0));
  EXPECT_EQ(found[2], Host(1));
  EXPECT_TRUE(std::isinf(found[3].real()));
}

DEVICE_TEST(SmallAlgebra, ComplexDivisionDoesNotOverflow) {
  const auto all = device.upload(std::vector<std::complex<float>>{{3e30F, 1e30F}, {1e30F, 1e30F}});
  launch<[](Slice<Complex<F32>> z) { z[0] /= z[1]; }>(device, {}, all);
  EXPECT_LT(std::abs(all.read()[0] - std::complex<float>(2, -1)), 1e-6);
}

DEVICE_TEST(SmallAlgebra, NamesFromPortedCode) {
  expect_in_every_form(device, {16, 3}, {4, 4, 3, 16, 8, 1000}, [](Input in, Output out) {
    const F32 x(in[0]);
    out[0] = I32(std::sqrt(x));
    out[1] = I32(sqrtf(x));
    out[2] = std::min(in[0], in[1]);
    out[3] = I32(fmaxf(x, 2.0F));
    out[4] = I32(F32(in[0]) * 0.5F);
    const auto [sine, cosine] = sincos(x);
    out[5] = I32(rint(1000 * ((sine * sine) + (cosine * cosine))));
  });
  EXPECT_EQ(std::max<std::string>("a", "b"), "b");
}

}  // namespace
}  // namespace cubist::test
