#include "cubist/kernels/attention.hpp"

#include <algorithm>
#include <cmath>

#include "support/attention_call.hpp"
#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {
namespace {

using kernels::attention;
using kernels::AttentionOptions;

constexpr Type f32 = type_of<F32>;
constexpr Type f16 = type_of<F16>;
constexpr Type bf16 = type_of<BF16>;

/// By default, and by each algorithm.
void expect_right(const Device& device, AttentionCall c, Coverage coverage = Coverage::algorithms) {
  const Expected expected = reference(c);
  std::vector<std::string> names = choose(
      device,
      attention_algorithms(device, c.q.tensor, c.k.tensor, c.v.tensor, c.out.tensor, c.options),
      coverage);
  if (coverage == Coverage::configurations) names.emplace_back();
  for (const std::string& name : names) {
    SCOPED_TRACE(c.q.tensor.element_type().name() + " " + name);
    c.options.algorithm = name;
    c.out.expect_written(
        [&] { attention(device, c.q.tensor, c.k.tensor, c.v.tensor, c.out.tensor, c.options); },
        expected.results, expected.tolerances);
  }
}

DEVICE_TEST(Attention, EveryConfigurationTakesOddLengths) {
  const int length = device.properties().is_gpu ? 333 : 71;
  expect_right(device, call_of(device, f16, {.heads = 2, .queries = length - 34, .keys = length}),
               Coverage::configurations);
}

DEVICE_TEST(Attention, TakesTheUsualHeadSizes) {
  const bool is_gpu = device.properties().is_gpu;
  for (const int size : {64, 128}) {
    if (size == 128 && !is_gpu) continue;
    for (const bool causal : {true, false}) {
      if (!causal && !is_gpu) continue;
      const AttentionSizes sizes{
          .batches = is_gpu ? 2 : 1, .queries = is_gpu ? 261 : 19, .size = size};
      expect_right(device, call_of(device, size == 64 ? f16 : bf16, sizes, {.causal = causal}),
                   is_gpu ? Coverage::configurations : Coverage::algorithms);
    }
  }
}

DEVICE_TEST(Attention, HidesLaterKeysFromGroupedHeads) {
  // With more queries than keys, the first see nothing.
  for (const auto& [queries, keys] : {std::pair{45, 45}, {23, 70}, {50, 21}}) {
    const AttentionSizes sizes{
        .batches = 2, .heads = 6, .key_heads = 2, .queries = queries, .keys = keys};
    expect_right(device, call_of(device, f16, sizes, {.causal = true}));
  }
}

DEVICE_TEST(Attention, WarpgroupsTakeTileAfterTile) {
  if (!device.properties().target.supports.warpgroup_products) GTEST_SKIP() << "no warpgroups";
  // An odd number of tiles, in pairs under the mask, and several blocks of keys for each.
  const int heads = device.properties().is_gpu ? 50 : 1;
  for (const bool causal : {true, false}) {
    const AttentionSizes sizes{
        .heads = heads, .key_heads = 1, .queries = causal ? 390 : 200, .keys = 410, .size = 8};
    expect_right(device, call_of(device, f16, sizes, {.causal = causal}));
  }
}

DEVICE_TEST(Attention, DecodesAgainstALongCache) {
  const bool is_gpu = device.properties().is_gpu;
  const AttentionSizes sizes{.heads = 4,
                             .key_heads = 1,
                             .queries = 1,
                             .keys = is_gpu ? 5003 : 259,
                             .size = is_gpu ? 128 : 16};
  expect_right(device, call_of(device, bf16, sizes),
               is_gpu ? Coverage::configurations : Coverage::algorithms);
  expect_right(device,
               call_of(device, f32, {.heads = 2, .queries = 3, .keys = 259}, {.causal = true}));
}

DEVICE_TEST(Attention, TakesOddHeadSizesAndAnyStrides) {
  const AttentionSizes sizes{
      .batches = 2, .heads = 2, .queries = 9, .keys = 29, .size = 21, .value_size = 7};
  expect_right(device, call_of(device, f32, sizes, {.scale = -0.3F}));
  // Positions before heads, in a cache that is partly full, and an output with gaps.
  expect_right(device,
               {TestTensor(device, f16, {1, 9, 2, 16}, 6).permuted({0, 2, 1, 3}),
                TestTensor(device, f16, {1, 50, 2, 16}).sliced(1, 0, 37).permuted({0, 2, 1, 3}),
                TestTensor(device, f16, {1, 2, 16, 37}).permuted({0, 1, 3, 2}),
                TestTensor(device, f16, {1, 9, 2, 19}).sliced(3, 1, 16).permuted({0, 2, 1, 3}),
                {}});
}

DEVICE_TEST(Attention, TakesScoresThatWouldOverflow) {
  expect_right(device, call_of(device, f16, {.queries = 20, .keys = 30}, {.scale = 30}));
}

/// The same tensor with other values, which must be exact in its type.
void change(TestTensor& tensor, const std::function<double(std::size_t, double)>& value_at) {
  for (std::size_t k = 0; k < tensor.values.size(); ++k)
    tensor.values[k] = value_at(k, tensor.values[k]);
  const Device device = tensor.whole.device();
  Stream(device).copy(upload_reals(device, tensor.whole.element_type(), tensor.values),
                      tensor.whole);
}

/// One tile; and few queries, whose keys are shared out and merged.
constexpr std::array tiled_and_merged{
    AttentionSizes{.heads = 2, .key_heads = 1, .queries = 19, .keys = 30},
    AttentionSizes{.queries = 3, .keys = 259}};

Coverage widest_coverage(const Device& device) {
  return device.properties().is_gpu ? Coverage::configurations : Coverage::algorithms;
}

DEVICE_TEST(Attention, TakesAnyFiniteScores) {
  for (const AttentionSizes sizes : tiled_and_merged) {
    // Each score is 2 or 3 times the scale.
    for (const float scale : {3e6F, 1.3e9F, 1e38F, -1e38F}) {
      SCOPED_TRACE(scale);
      AttentionCall c = call_of(device, bf16, sizes, {.scale = scale});
      change(c.q, [](std::size_t k, double) { return k % 16 == 0 ? 1 : 0; });
      change(c.k, [](std::size_t k, double) { return 2 + (k / 16 % 5 == 0 ? 1 : 0); });
      expect_right(device, c, widest_coverage(device));
    }
  }
}

DEVICE_TEST(Attention, AveragesTheLargestValues) {
  AttentionCall c = call_of(device, bf16, tiled_and_merged[0], {.scale = 0.01F});
  change(c.v, [](std::size_t, double) { return 0x1.8p127; });
  expect_right(device, c, widest_coverage(device));
}

DEVICE_TEST(Attention, HiddenKeysAndValuesReachNoResult) {
  if (!device.properties().target.guarantees.special_values)
    GTEST_SKIP() << "the device may lose infinities";
  for (const AttentionSizes sizes : tiled_and_merged) {
    AttentionCall c = call_of(device, bf16, sizes, {.causal = true});
    const Expected expected = reference(c);
    const std::size_t last = c.k.values.size() - 16;
    change(c.k, [&](std::size_t k, double x) { return k == last ? NAN : x; });
    change(c.v, [&](std::size_t k, double x) {
      return k == last + 3 ? INFINITY : k == last + 9 ? NAN : x;
    });
    const std::vector<std::string> names =
        attention_algorithms(device, c.q.tensor, c.k.tensor, c.v.tensor, c.out.tensor, c.options);
    for (const std::string& name : choose(device, names, widest_coverage(device))) {
      SCOPED_TRACE(name);
      c.options.algorithm = name;
      Stream(device).clear(c.out.whole);
      attention(device, c.q.tensor, c.k.tensor, c.v.tensor, c.out.tensor, c.options);
      const Reals found = read_reals(c.out.whole);
      for (std::size_t k = 0; k < found.size(); ++k) {
        if (std::cmp_equal(k / 16 % sizes.queries, sizes.queries - 1)) {
          ASSERT_TRUE(std::isnan(found[k])) << k;
        } else {
          ASSERT_NEAR(found[k], expected.results[k],
                      expected.tolerances[k] + (std::abs(expected.results[k]) * 0x1p-8))
              << k;
        }
      }
    }
  }
}

DEVICE_TEST(Attention, KeepsAnInfiniteValueInTheLastPart) {
  if (!device.properties().target.guarantees.special_values)
    GTEST_SKIP() << "the device may lose infinities";
  constexpr std::uint64_t keys = 128;
  constexpr float infinity = std::numeric_limits<float>::infinity();
  // The size of a head decides the number of parts, and so whether the merge has spare places.
  for (const std::uint64_t size : {16, 64, 256}) {
    std::vector<float> values(keys * size, 1);
    values[(keys - 1) * size] = infinity;
    const AnyTensor q(device.zeros<float>(size), {1, 1, 1, size});
    const AnyTensor k(device.zeros<float>(keys * size), {1, 1, keys, size});
    const Buffer<float> out = device.zeros<float>(size);
    kernels::attention(device, q, k, AnyTensor(device.upload(values), k.shape()),
                       AnyTensor(out, q.shape()));
    EXPECT_EQ(out.read()[0], infinity) << "with heads of " << size;
  }
}

DEVICE_TEST(Attention, TakesEmptyAxesAndHugeHeads) {
  for (const AttentionSizes sizes :
       {AttentionSizes{.queries = 3, .keys = 0}, AttentionSizes{.queries = 0, .keys = 3},
        AttentionSizes{.batches = 0}, AttentionSizes{.queries = 2, .size = 0, .value_size = 3},
        AttentionSizes{.queries = 2, .keys = 33, .size = 2100, .value_size = 3}}) {
    expect_right(device, call_of(device, f32, sizes));
  }
}

TEST(Attention, RefusesWrongArgumentsAndShowsTheirShapes) {
  const Device device = Device::open("cpu");
  const auto tensor = [&](const Dimensions& shape, Type type = f32) {
    return AnyTensor(device.zeros(type, 1024), shape);
  };
  const AnyTensor q = tensor({1, 4, 3, 8});
  const AnyTensor kv = tensor({1, 2, 5, 8});
  const AnyTensor out = tensor({1, 4, 3, 8});
  const auto expect = [&](const Phrases& phrases, const AnyTensor& k, const AnyTensor& v,
                          const AnyTensor& result, const AttentionOptions& options = {}) {
    expect_error(ErrorKind::invalid_argument, phrases,
                 [&] { attention(device, q, k, v, result, options); });
  };
  expect({"attention: ", "{1, 4, 3, 8}", "{1, 2, 5, 4}", "head size"}, tensor({1, 2, 5, 4}), kv,
         out);
  expect({"{1, 3, 5, 8}", "multiple"}, tensor({1, 3, 5, 8}), tensor({1, 3, 5, 8}), out);
  expect({"{1, 0, 5, 8}", "multiple"}, tensor({1, 0, 5, 8}), tensor({1, 0, 5, 8}), out);
  expect({"{1, 2, 6, 8}", "positions"}, kv, tensor({1, 2, 6, 8}), out);
  expect({"{2, 2, 5, 8}", "first axes"}, tensor({2, 2, 5, 8}), kv, out);
  expect({"{2, 5, 8}", "four axes"}, tensor({2, 5, 8}), kv, out);
  expect({"F16 {1, 2, 5, 8}", "the same of"}, kv, tensor({1, 2, 5, 8}, f16), out);
  expect({"{1, 4, 2, 8}", "the output must have"}, kv, kv, tensor({1, 4, 2, 8}));
  expect({"overlap"}, kv, kv, q);
  expect({"finite"}, kv, kv, out, {.scale = INFINITY});
  expect({"\"fastest\"", "direct"}, kv, kv, out, {.algorithm = "fastest"});
}

}  // namespace
}  // namespace cubist::test
