// The math functions, plane matrices and the kernel library.

#include <cmath>
#include <random>

#include "cubist/cubist.hpp"
#include "cubist/detail/selftest.hpp"
#include "cubist/kernels.hpp"

namespace cubist {
namespace {

using detail::selftest::Case;

/// Whole numbers from -3 to 3, which every type holds, and whose sums are exact in any order.
AnyTensor random_tensor(const Device& device, std::mt19937_64& random, Type type,
                        const Dimensions& shape) {
  const AnyTensor tensor = kernels::empty(device, type, shape);
  std::vector<float> values(tensor.size());
  for (float& value : values) value = static_cast<float>(random() % 7) - 3;
  kernels::copy(device, AnyTensor(device.upload(values), shape), tensor);
  return tensor;
}

using Routine = Float (*)(const Float&);

template <Routine Function>
void apply_to_each(Slice<Float> x) {
  x[absolute_pos()] = Function(x[absolute_pos()]);
}

template <Routine Function, class Real>
Case math_case(const std::string& expression, const Guarantees& guarantees, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<Real> arguments(512);
  // Sizes from 2^-8 to 2^4, where no result is subnormal, infinite or NaN.
  for (Real& x : arguments) x = std::exp2((12 * std::ldexp(static_cast<Real>(random()), -64)) - 8);
  const bool is_exact =
      guarantees.fused_fma && guarantees.exact_division && guarantees.strict_arithmetic;
  return {.source = expression + (sizeof(Real) == 4 ? ", with an F32 x" : ", with an F64 x"),
          .run = [=](const Device& device) -> AnyBuffer {
            const Buffer<Real> x = device.upload(arguments);
            launch<apply_to_each<Function>>(device, cover(x.size()), x);
            return x;
          },
          .tolerance = is_exact ? 0 : 1e-4,
          .arguments = {arguments.begin(), arguments.end()}};
}

void multiply_in_a_plane(Slice<const Number> a, Slice<const Number> b, Slice<Number> product) {
  PlaneMatrix<Number> left(a.element_type(), MatrixUse::left, 32, 64);
  PlaneMatrix<Number> right(b.element_type(), MatrixUse::right, 64, 16);
  PlaneMatrix<Number> sums(product.element_type(), MatrixUse::accumulator, 32, 16);
  left.load(a, 64);
  right.load(b, 64, MatrixOrder::column_major);
  multiply_accumulate(sums, left, right);
  sums.store(product, 16);
}

/// A call that reads random tensors of `shapes`, and writes one of the last shape.
template <class Call>
Case tensor_case(const std::string& source, Type type, std::vector<Dimensions> shapes,
                 std::uint64_t seed, double tolerance, Call call, Type result) {
  std::string inputs;
  for (const Dimensions& shape : shapes) inputs += " " + shape.to_string();
  return {.source = source + ", with " + type.name() + " tensors t of" + inputs,
          .run =
              [=](const Device& device) {
                std::mt19937_64 random(seed);
                std::vector<AnyTensor> tensors;
                for (const Dimensions& shape : shapes)
                  tensors.push_back(random_tensor(device, random,
                                                  &shape == &shapes.back() ? result : type, shape));
                call(device, tensors);
                return kernels::cast(device, tensors.back(), type_of<F32>).buffer();
              },
          .tolerance = tolerance};
}

using Tensors = const std::vector<AnyTensor>&;

}  // namespace

std::vector<Case> detail::selftest::math_cases(const Target& target, std::uint64_t seed) {
  std::vector<Case> cases;
#define CUBIST_CASE(Real, expression)                                                   \
  cases.push_back(math_case<+[](const Float& x) -> Float { return expression; }, Real>( \
      #expression, target.guarantees, seed + cases.size()))
  CUBIST_CASE(float, 3 / x);
  CUBIST_CASE(float, sqrt(x));
  CUBIST_CASE(float, rsqrt(x));
  CUBIST_CASE(float, fma(x, x, -x));
  CUBIST_CASE(float, exp(-x));
  CUBIST_CASE(float, log(x));
  CUBIST_CASE(float, pow(x, x));
  CUBIST_CASE(float, sin(x * 1024));
  CUBIST_CASE(float, atan(x));
  CUBIST_CASE(float, tanh(x));
  CUBIST_CASE(float, erf(x));
  if (!target.supports.float64) return cases;
  CUBIST_CASE(double, 3 / x);
  CUBIST_CASE(double, sqrt(x));
  CUBIST_CASE(double, exp(-x));
  CUBIST_CASE(double, sin(x * 1024));
#undef CUBIST_CASE
  return cases;
}

std::vector<Case> detail::selftest::matrix_cases(const Target& target, std::uint64_t seed) {
  std::vector<Case> cases;
  if (!target.supports.planes) return cases;
  for (const Type type : {type_of<F16>, type_of<BF16>, type_of<E4M3>, type_of<I8>}) {
    if (type != type_of<F16> && !has_matrix_products(target, type)) continue;
    cases.push_back(tensor_case(
        "multiply_accumulate(t[2], t[0], t[1]) on plane matrices, the second in column-major order",
        type, {{32, 64}, {16, 64}, {32, 16}}, seed, 0,
        [](const Device& device, Tensors t) {
          launch<multiply_in_a_plane>(device, {.units = device.properties().target.plane_size},
                                      t[0].buffer(), t[1].buffer(), t[2].buffer());
        },
        type.is_float() ? type_of<F32> : type_of<I32>));
  }
  return cases;
}

std::vector<Case> detail::selftest::library_cases(std::uint64_t seed) {
  using namespace kernels;
  std::vector<Case> cases;
#define CUBIST_CASE(call, T, Result, tolerance, ...)                    \
  cases.push_back(tensor_case(                                          \
      #call, type_of<T>, {__VA_ARGS__}, seed + cases.size(), tolerance, \
      [](const Device& device, Tensors t) { call; }, type_of<Result>))
  CUBIST_CASE(reduce(device, t[0], t[1], Reduction::sum, {.axes = {1}}), F32, F32, 0, {3, 5001},
              {3});
  CUBIST_CASE(scan(device, t[0], t[1]), I32, I32, 0, {20'001}, {20'001});
  CUBIST_CASE(sort(device, t[0], t[1]), F32, F32, 0, {9001}, {9001});
  CUBIST_CASE(softmax(device, t[0], t[1]), F16, F32, 1e-5, {5, 1000}, {5, 1000});
  CUBIST_CASE(layer_norm(device, t[0], t[1]), F32, F32, 1e-4, {5, 768}, {5, 768});
  CUBIST_CASE(matmul(device, t[0], t[1], t[2]), F32, F32, 0, {70, 96}, {96, 130}, {70, 130});
  CUBIST_CASE(matmul(device, t[0], t[1], t[2]), F16, F32, 0, {128, 128}, {128, 136}, {128, 136});
  CUBIST_CASE(matmul(device, t[0], t[1], t[2]), I8, I32, 0, {64, 128}, {128, 64}, {64, 64});
  CUBIST_CASE(attention(device, t[0], t[1], t[2], t[3], {.causal = true}), F16, F16, 1e-2,
              {1, 1, 80, 64}, {1, 1, 80, 64}, {1, 1, 80, 64}, {1, 1, 80, 64});
  CUBIST_CASE(convolve(device, t[0], t[1], t[2]), F16, F16, 0, {1, 16, 10, 10}, {16, 16, 3, 3},
              {1, 16, 8, 8});
  CUBIST_CASE(fft(device, t[0], t[1]), F32, F32, 1e-4, {2, 360, 2}, {2, 360, 2});
#undef CUBIST_CASE
  return cases;
}

}  // namespace cubist
