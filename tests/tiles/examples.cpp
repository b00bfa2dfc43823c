// The two kernels of the tutorial, by every method.

#include <cmath>

#include "support/attention_call.hpp"
#include "support/every_device.hpp"
#include "support/run.hpp"
#include "support/tiles.hpp"
#include "tiles/attention.hpp"
#include "tiles/matmul.hpp"

namespace cubist::test {
namespace {

constexpr Type f32 = type_of<F32>;
constexpr Type f16 = type_of<F16>;
constexpr Type bf16 = type_of<BF16>;

/// A sum of `k` products may be off by `k` roundings of the sum of their magnitudes.
void expect_product(const Device& device, Type operand, const TestTensor& a, const TestTensor& b,
                    const TestTensor& out, Coverage coverage = Coverage::algorithms) {
  const std::size_t n = out.tensor.shape()[1];
  const std::size_t k = a.tensor.shape()[1];
  const Reals left = a.elements(a.tensor.shape());
  const Reals right = b.elements(b.tensor.shape());
  double slack = operand.is_float() ? static_cast<double>(k + 2) * 0x1p-23 : 0;
  if (operand == type_of<Tf32>) slack += 0x1p-9;
  if (operand.is_float() && operand.bytes() == 1) slack += 0x1p-11;  // Hopper sums in fewer bits
  Reals expected(out.tensor.size());
  Reals tolerances(expected.size());
  for (std::size_t at = 0; at < expected.size(); ++at) {
    for (std::size_t step = 0; step < k; ++step) {
      const double term = left[(at / n * k) + step] * right[(step * n) + (at % n)];
      expected[at] += term;
      tolerances[at] += std::abs(term) * slack;
    }
  }
  for (const Tiling& tiling : tilings_for(device, operand, {}, coverage)) {
    SCOPED_TRACE(operand.name() + " " + tiling.name());
    out.expect_written([&] { example::matmul(device, a.tensor, b.tensor, out.tensor, tiling); },
                       expected, tolerances);
  }
}

/// `order` is `n` for row-major, and `t` for column-major.
TestTensor matrix(const Device& device, Type type, int rows, int columns, char order = 'n') {
  return order == 'n' ? TestTensor(device, type, {rows, columns})
                      : TestTensor(device, type, {columns, rows}).permuted({1, 0});
}

DEVICE_TEST(TileMatmul, EveryTilingMasksItsEdgesAndGoesRoundItsStages) {
  const bool is_gpu = device.properties().is_gpu;
  const int m = is_gpu ? 2401 : 37;
  const int n = is_gpu ? 264 : 40;
  const int k = is_gpu ? 392 : 328;
  for (const Type type : {f16, f32}) {
    expect_product(device, type, matrix(device, type, m, k), matrix(device, type, k, n),
                   matrix(device, type, m, n), Coverage::configurations);
  }
}

DEVICE_TEST(TileMatmul, TakesEveryType) {
  const std::vector<Type> all{bf16,          type_of<Tf32>, type_of<E4M3>,
                              type_of<E5M2>, type_of<I8>,   type_of<U8>};
  // A software driver takes ten seconds to compile each.
  for (const Type operand : is_software_driver(device) ? std::vector{bf16} : all) {
    const Type type = operand == type_of<Tf32> ? f32 : operand;
    for (const char order : std::string_view(device.properties().is_gpu ? "nt" : "n")) {
      expect_product(device, operand, matrix(device, type, 16, 48, order),
                     matrix(device, type, 48, 16, order),
                     matrix(device, type.is_float() ? f32 : type_of<I32>, 16, 16));
    }
  }
  if (is_software_driver(device)) return;
  expect_product(device, type_of<E4M3>, matrix(device, type_of<E4M3>, 5, 32),
                 matrix(device, type_of<E5M2>, 32, 3, 't'), matrix(device, bf16, 5, 3));
}

DEVICE_TEST(TileMatmul, TakesAnyStridesAndAlignment) {
  expect_product(device, f16, matrix(device, f16, 24, 40, 't'), matrix(device, f16, 40, 16, 't'),
                 matrix(device, f16, 24, 16, 't'));
  if (is_software_driver(device)) return;
  expect_product(device, f16, matrix(device, f16, 9, 38).sliced(1, 1, 37),
                 matrix(device, f16, 37, 22).sliced(1, 0, 11, 2),
                 matrix(device, f32, 9, 14).sliced(1, 2, 11));
  expect_product(device, f32, matrix(device, f32, 3, 0), matrix(device, f32, 0, 5),
                 matrix(device, f32, 3, 5));
}

void expect_attention(const Device& device, const AttentionCall& c,
                      Coverage coverage = Coverage::algorithms) {
  const Expected expected = reference(c);
  const Type type = c.q.tensor.element_type();
  const TilingOptions options{.resident_columns = static_cast<int>(c.q.tensor.shape()[3])};
  for (const Tiling& tiling : tilings_for(device, type, options, coverage)) {
    SCOPED_TRACE(type.name() + " " + tiling.name());
    c.out.expect_written(
        [&] {
          example::attention(device, c.q.tensor, c.k.tensor, c.v.tensor, c.out.tensor,
                             c.options.causal, tiling);
        },
        expected.results, expected.tolerances);
  }
}

DEVICE_TEST(TileAttention, EveryTilingTakesOddLengths) {
  const bool is_gpu = device.properties().is_gpu;
  const AttentionSizes sizes{
      .queries = is_gpu ? 299 : 35, .keys = is_gpu ? 533 : 71, .size = is_gpu ? 128 : 32};
  expect_attention(device, call_of(device, f16, sizes), Coverage::configurations);
}

DEVICE_TEST(TileAttention, HidesLaterKeysFromGroupedHeads) {
  // With more queries than keys, the first see nothing.
  for (const auto& [queries, keys] : {std::pair{23, 70}, {50, 21}}) {
    const AttentionSizes sizes{.heads = 4, .key_heads = 2, .queries = queries, .keys = keys};
    expect_attention(device, call_of(device, bf16, sizes, {.causal = true}));
  }
}

TEST(TileAttention, MayKeepItsQueriesInSharedMemory) {
  const Device device = Device::open("check");
  const AttentionCall c = call_of(device, f16, {.queries = 35, .keys = 40});
  const Expected expected = reference(c);
  for (Tiling tiling : tilings_for(device, f16, {.resident_columns = 16})) {
    SCOPED_TRACE(tiling.name());
    tiling.loads_to_shared = true;
    c.out.expect_written(
        [&] {
          example::attention(device, c.q.tensor, c.k.tensor, c.v.tensor, c.out.tensor, false,
                             tiling);
        },
        expected.results, expected.tolerances);
  }
}

DEVICE_TEST(TileAttention, TakesOddHeadSizes) {
  expect_attention(device,
                   call_of(device, f32, {.batches = 2, .queries = 9, .keys = 29, .size = 21}));
  if (is_software_driver(device)) return;
  expect_attention(device, call_of(device, f16, {.queries = 9, .keys = 29, .size = 40}));
}

}  // namespace
}  // namespace cubist::test
