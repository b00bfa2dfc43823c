// The error of a sum does not grow with its length. A plain chain of additions drifts on equal
// terms, and loses small ones altogether after a large one.

#include <numeric>

#include "support/placed.hpp"
#include "support/tensors.hpp"

namespace cubist::test {
namespace {

using enum Element;
using kernels::Reduction;

constexpr double epsilon = 0x1p-23;
constexpr double sum_bound = 32 * epsilon;
constexpr double product_bound = 1024 * epsilon;

bool is_slow(const Device& device) { return is_interpreter(device) || is_software_driver(device); }

/// Each line along the axis is `first`, and then `rest` throughout.
struct Terms {
  float first;
  float rest;

  [[nodiscard]] AnyTensor tensor(const Device& device, const Dimensions& shape, int axis) const {
    AnyTensor all(device.upload(std::vector(size_of(shape), rest)), shape);
    kernels::fill(device, all.slice(axis, 0, 1), first);
    return all;
  }
  [[nodiscard]] double sum(std::size_t count) const {
    return first + (static_cast<double>(count - 1) * rest);
  }
};

constexpr std::array hard_terms{Terms{0.3F, 0.3F}, Terms{1, 0x1.FCp-25F}, Terms{1, 0x1.FCp-29F}};

std::vector<Case> long_lines(const Device& device) {
  if (is_slow(device)) return {{{1, 20'000}, 1}, {{256, 16}, 0}};
  return {{{1, 1 << 17}, 1}, {{1, 1'000'003}, 1}, {{256, 16}, 0}, {{20'000, 16}, 0}};
}

std::vector<float> floats_of(const AnyTensor& tensor) { return tensor.buffer().as<float>().read(); }

DEVICE_TEST(LongSums, InReduceAndScan) {
  for (const auto& [shape, axis, input, output] : long_lines(device)) {
    SCOPED_TRACE(shape.to_string());
    for (const Terms& terms : hard_terms) {
      const AnyTensor io = terms.tensor(device, shape, axis);
      const AnyTensor totals = kernels::empty(device, {f32}, {shape[1 - axis]});
      kernels::reduce(device, io, totals, Reduction::sum, {.axes = {axis}});
      EXPECT_NEAR(floats_of(totals).back() / terms.sum(shape[axis]), 1, sum_bound);

      kernels::scan(device, io, io, Reduction::sum, {.axis = axis});
      const std::vector<float> sums = floats_of(io);
      double worst = 0;
      for (std::size_t k = 0; k < shape[axis]; ++k)
        worst = std::max(worst, std::abs((sums[k * io.strides()[axis]] / terms.sum(k + 1)) - 1));
      EXPECT_LT(worst, sum_bound);
    }
  }
}

DEVICE_TEST(LongSums, KeepAnInfinity) {
  if (!device.properties().target.guarantees.special_values)
    GTEST_SKIP() << "the device may lose infinities";
  const AnyTensor io = Terms{INFINITY, 1}.tensor(device, {256, 16}, 0);
  const AnyTensor totals = kernels::empty(device, {f32}, {16});
  kernels::reduce(device, io, totals, Reduction::sum, {.axes = {0}});
  kernels::scan(device, io, io, Reduction::sum, {.axis = 0});
  EXPECT_THAT(floats_of(totals), testing::Each(INFINITY));
  EXPECT_THAT(floats_of(io), testing::Each(INFINITY));
}

DEVICE_TEST(LongSums, InSoftmaxAndTheNorms) {
  for (const auto& [shape, axis, input, output] : long_lines(device)) {
    SCOPED_TRACE(shape.to_string());
    const auto others = static_cast<double>(shape[axis] - 1);
    const AnyTensor out = kernels::empty(device, {f32}, shape);
    for (const float gap : {1.25F, 16.75F}) {
      kernels::softmax(device, Terms{0, -gap}.tensor(device, shape, axis), out, {.axis = axis});
      EXPECT_NEAR(floats_of(out)[0] * (1 + (others * std::exp(-double{gap}))), 1, sum_bound);
    }
    for (const double rest : {0.3F, 0x1.6p-13F}) {
      kernels::rms_norm(device, Terms{1, static_cast<float>(rest)}.tensor(device, shape, axis), out,
                        {.axis = axis, .epsilon = 0});
      EXPECT_NEAR(floats_of(out)[0] * std::sqrt((1 + (others * rest * rest)) / (others + 1)), 1,
                  sum_bound / 2);
    }
  }
}

DEVICE_TEST(LongSums, InMatmul) {
  const bool is_cpu = device.properties().target.simd_registers > 0;
  // The second is long enough for `packed` to carry, and is not split.
  for (const std::uint64_t k : {4096, 1'300'001}) {
    if (k > 4096 && is_slow(device)) continue;
    const AnyTensor ones = Terms{1, 1}.tensor(device, {k, 1}, 0);
    const AnyTensor out = kernels::empty(device, {f32}, {1, 1});
    for (const Terms& terms : {Terms{0.1F, 0.1F}, hard_terms[1]}) {
      const AnyTensor row = terms.tensor(device, {1, k}, 1);
      const std::vector<std::string> names = starting_with(
          k > 4096 && is_cpu ? "loops" : "", kernels::matmul_algorithms(device, row, ones, out));
      for (const std::string& name :
           choose(device, names, k > 4096 ? Coverage::algorithms : Coverage::configurations)) {
        kernels::matmul(device, row, ones, out, {.algorithm = name});
        EXPECT_NEAR(floats_of(out)[0] / terms.sum(k), 1, product_bound) << name << ", K = " << k;
      }
    }
  }
}

DEVICE_TEST(LongSums, OfIntegerProductsDoNotWrapInAWideOutput) {
  if (is_slow(device)) GTEST_SKIP() << "the sums are too long for it";
  constexpr std::uint64_t k = 70'000;
  const Buffer<std::uint8_t> bytes = device.upload(std::vector<std::uint8_t>(k, 255));
  const Placed wide(device, i64, {1, 1});
  kernels::matmul(device, {bytes, {1, k}}, {bytes, {k, 1}}, wide);
  expect_values(wide.read(), {255.0 * 255 * k});
  const Placed scaled(device, f32, {1, 1});
  kernels::matmul(device, {bytes, {1, k}}, {bytes, {k, 1}}, scaled, {.scale = 0.5});
  expect_values(scaled.read(), {255.0 * 255 * k / 2}, epsilon);
}

DEVICE_TEST(LongSums, OfIntegerProductsReachAnEpilogueExactlyOrAreAnError) {
  if (is_slow(device)) GTEST_SKIP() << "the sums are too long for it";
  constexpr std::uint64_t k = 200'001;
  const Placed out(device, i32, {1, 1});
  const auto product = [&](std::int8_t each, const std::optional<AnyTensor>& a_scale = {}) {
    const Buffer<std::int8_t> bytes = device.upload(std::vector(k, each));
    kernels::matmul(device, {bytes, {1, k}}, {bytes, {k, 1}}, out,
                    {.a_scale = a_scale,
                     .epilogue = [](const Vec<Number>& x, Index, Index, Index) { return x / 2; }});
    return out.read();
  };
  expect_values(product(102), {102.0 * 102 * k / 2});
  EXPECT_THAT(
      [&] { product(127); },
      testing::ThrowsMessage<Error>(testing::HasSubstr("an epilogue takes unscaled sums as I32")));
  expect_values(product(127, AnyTensor(device.upload({1.0F}), {1, 1})), {127.0 * 127 * k / 2},
                epsilon);
}

DEVICE_TEST(LongSums, InAttention) {
  // Heads enough that the keys of a query are not shared out, and then few enough that they are.
  const std::uint64_t many =
      device.properties().is_gpu ? 400 : 3 * device.properties().multiprocessors;
  const std::uint64_t keys = is_slow(device) ? 2000 : 60'000;
  for (const auto& [heads, queries] : {std::array<std::uint64_t, 2>{many, 5}, {1, 1}}) {
    const auto of_heads = [&](const AnyTensor& one) {
      return one.broadcast({1, heads, one.shape()[0], 4});
    };
    const AnyTensor q = of_heads(Terms{1, 0}.tensor(device, {queries, 4}, 1));
    const AnyTensor v = of_heads(Terms{0.5F, 0.3F}.tensor(device, {keys, 4}, 0));
    const AnyTensor out = kernels::empty(device, {f32}, q.shape());
    // The scores are equal; far below the first; or each a new maximum.
    for (const auto& [gap, slope] : {std::pair{0.0F, 0.0F}, {-16.75F, 0.0F}, {0.0F, 3e-7F}}) {
      std::vector<float> features(keys * 4);
      double total = 1;
      for (std::size_t key = 1; key < keys; ++key)
        total += std::exp(double{features[key * 4] = gap + (slope * static_cast<float>(key))});
      kernels::attention(device, q, of_heads({device.upload(features), {keys, 4}}), v, out,
                         {.scale = 1});
      EXPECT_NEAR(floats_of(out).back() * total / (0.5 + (0.3F * (total - 1))), 1, product_bound)
          << heads << " heads, " << gap << ", " << slope;
    }
  }
}

}  // namespace
}  // namespace cubist::test
