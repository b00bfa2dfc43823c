#include "cubist/kernels/matmul.hpp"

#include <cmath>

#include "cubist/kernels/map.hpp"
#include "support/every_device.hpp"
#include "support/run.hpp"
#include "support/tensors.hpp"

namespace cubist::test {
namespace {

using kernels::matmul;
using kernels::matmul_algorithms;
using kernels::MatmulOptions;

constexpr Type f32 = type_of<F32>;
constexpr Type f16 = type_of<F16>;
constexpr Type i8 = type_of<I8>;

/// From a sum, its batch, its row and its column.
using HostEpilogue = std::function<double(double, std::size_t, std::size_t, std::size_t)>;

struct Product {
  TestTensor a;
  TestTensor b;
  TestTensor out;
  MatmulOptions options{};
  HostEpilogue epilogue{};
  double gain = 1;  ///< The most by which the scales and the epilogue magnify an error.
};

/// A sum of `k` products may be off by `k` roundings of the sum of their magnitudes.
void expect_right(const Device& device, const Product& p) {
  const int rank = p.out.tensor.rank();
  const std::size_t m = p.out.tensor.shape()[rank - 2];
  const std::size_t n = p.out.tensor.shape()[rank - 1];
  const std::size_t k = p.a.tensor.shape()[p.a.tensor.rank() - 1];
  Dimensions a_shape = p.out.tensor.shape();
  Dimensions b_shape = a_shape;
  a_shape[rank - 1] = b_shape[rank - 2] = k;
  const Reals a = p.a.elements(a_shape);
  const Reals b = p.b.elements(b_shape);
  const Type type = p.a.tensor.element_type();
  double slack = type.is_float() ? static_cast<double>(k + 2) * 0x1p-23 : 0;
  if (p.options.tf32) slack += 0x1p-9;
  if (type.is_float() && type.bytes() == 1) slack += 0x1p-11;  // Hopper sums these in fewer bits

  Reals expected(p.out.tensor.size());
  Reals tolerances(expected.size());
  for (std::size_t at = 0; at < expected.size(); ++at) {
    const std::size_t batch = at / n / m;
    for (std::size_t step = 0; step < k; ++step) {
      const double term = a[(at / n * k) + step] * b[(((batch * k) + step) * n) + (at % n)];
      expected[at] += term;
      tolerances[at] += std::abs(term) * slack * p.gain;
    }
    if (p.epilogue) expected[at] = p.epilogue(expected[at], batch, at / n % m, at % n);
  }
  p.out.expect_written([&] { matmul(device, p.a.tensor, p.b.tensor, p.out.tensor, p.options); },
                       expected, tolerances);
}

void expect_right_by_each(const Device& device, Product p, Coverage coverage) {
  for (const std::string& name :
       choose(device, matmul_algorithms(device, p.a.tensor, p.b.tensor, p.out.tensor, p.options),
              coverage)) {
    SCOPED_TRACE(name);
    p.options.algorithm = name;
    expect_right(device, p);
  }
}

Product product(const Device& device, Type type, Type out, int m, int n, int k) {
  return {TestTensor(device, type, {m, k}), TestTensor(device, type, {k, n}),
          TestTensor(device, out, {m, n})};
}

DEVICE_TEST(Matmul, EveryConfigurationTakesOddSizes) {
  const bool is_gpu = device.properties().is_gpu;
  const int m = is_gpu ? 301 : 37;
  const int n = is_gpu ? 267 : 70;
  const int k = is_gpu ? 211 : 75;
  expect_right_by_each(device, product(device, f32, f32, m, n, k), Coverage::configurations);
  expect_right_by_each(device, product(device, f16, f32, m, n, k), Coverage::configurations);
}

DEVICE_TEST(Matmul, WarpgroupsTakeTileAfterTile) {
  if (!device.properties().target.supports.warpgroup_products) GTEST_SKIP() << "no warpgroups";
  const auto expect_right_by = [&](std::string_view start, Product p) {
    for (const std::string& name :
         starting_with(start, matmul_algorithms(device, p.a.tensor, p.b.tensor, p.out.tensor))) {
      SCOPED_TRACE(name);
      p.options.algorithm = name;
      expect_right(device, p);
    }
  };
  // Each cube has several tiles, and goes round its ring of stages.
  const int batches = device.properties().is_gpu ? 401 : 3;
  for (const Type type : {f16, type_of<E4M3>}) {
    const int k = type == f16 ? 264 : 656;
    expect_right_by(type == f16 ? "warpgroups" : "warpgroups 128x192",
                    {TestTensor(device, type, {batches, 3, k}), TestTensor(device, type, {k, 8}),
                     TestTensor(device, f16, {batches, 3, 8})});
  }
  // The rows make more than one band.
  expect_right_by(device.properties().is_gpu ? "warpgroups" : "warpgroups 256x128",
                  product(device, f16, f16, 2100, 264, 2));
}

DEVICE_TEST(Matmul, TakesEveryType) {
  const std::array<std::array<Type, 3>, 4> all{{{type_of<BF16>, type_of<BF16>, type_of<BF16>},
                                                {type_of<E4M3>, type_of<E5M2>, f16},
                                                {i8, i8, type_of<I32>},
                                                {type_of<U8>, type_of<U8>, type_of<I32>}}};
  for (const auto& [a, b, out] : all) {
    SCOPED_TRACE(a.name());
    if (a == type_of<U8> && is_software_driver(device)) continue;
    expect_right_by_each(device,
                         {TestTensor(device, a, {19, 80}), TestTensor(device, b, {80, 24}),
                          TestTensor(device, out, {19, 24})},
                         Coverage::algorithms);
  }
  Product rounded = product(device, f32, f32, 19, 24, 40);
  rounded.options.tf32 = true;
  expect_right_by_each(device, rounded, Coverage::algorithms);
}

DEVICE_TEST(Matmul, TakesTransposedFactors) {
  for (const Type type : {f32, f16, i8}) {
    if (type == i8 && is_software_driver(device)) continue;
    for (const int which : {1, 2, 3}) {
      SCOPED_TRACE(type.name() + " " + std::to_string(which));
      if (which != 3 && !device.properties().is_gpu) continue;
      Product p = product(device, type, f32, 48, 32, 80);
      if (which != 2) p.a = TestTensor(device, type, {80, 48}).permuted({1, 0});
      if (which != 1) p.b = TestTensor(device, type, {32, 80}).permuted({1, 0});
      expect_right_by_each(device, p, Coverage::algorithms);
    }
  }
}

DEVICE_TEST(Matmul, TransposesAFactorThatIsUsedOften) {
  const bool is_gpu = device.properties().is_gpu;
  if (!is_gpu && !is_interpreter(device)) GTEST_SKIP() << "its algorithms transpose nothing";
  const int m = is_gpu ? 517 : 3;
  Product p = product(device, i8, type_of<I32>, m, 514, 37);
  p.a = TestTensor(device, i8, {37, m}).permuted({1, 0});
  expect_right_by_each(device, p, Coverage::algorithms);
  if (is_gpu)
    expect_right_by_each(device, product(device, f32, f32, m, 514, 37), Coverage::algorithms);
}

DEVICE_TEST(Matmul, BroadcastsBatchesAndFollowsStrides) {
  // The factors skip elements and start off any alignment, and the output has gaps.
  Product p{TestTensor(device, f16, {2, 1, 9, 41}).sliced(3, 1, 20, 2),
            TestTensor(device, f16, {3, 21, 12}).sliced(1, 1, 20),
            TestTensor(device, f16, {3, 2, 9, 15}).sliced(3, 1, 12).permuted({1, 0, 2, 3})};
  expect_right_by_each(device, p, Coverage::algorithms);
  // Leading axes that merge into one, and a transposed output.
  expect_right(device, {TestTensor(device, f32, {2, 1, 3, 5, 8}), TestTensor(device, f32, {8, 4}),
                        TestTensor(device, f32, {2, 1, 3, 4, 5}).permuted({0, 1, 2, 4, 3})});
}

DEVICE_TEST(Matmul, TakesExtentsOfZeroAndOne) {
  for (const auto [m, n, k] : {std::array{0, 3, 2},
                               {3, 0, 2},
                               {3, 5, 0},
                               {1, 1, 1},
                               {1, 9, 7},
                               {9, 1, 7},
                               {9, 7, 1},
                               {1, 1, 300}}) {
    SCOPED_TRACE(Dimensions(m, n, k).to_string());
    const Product p = product(device, f32, f32, m, n, k);
    expect_right(device, p);
    if (device.properties().is_gpu) expect_right_by_each(device, p, Coverage::algorithms);
  }
  expect_right(device, {TestTensor(device, f32, {2, 3}), TestTensor(device, f32, {0, 3, 4}),
                        TestTensor(device, f32, {0, 2, 4})});
}

DEVICE_TEST(Matmul, SplitsALongSum) {
  Product p = product(device, f16, f32, 3, 16, 2048);
  p.options.scale = 0.5;
  p.epilogue = [](double sum, auto...) { return sum / 2; };
  expect_right_by_each(device, p, Coverage::algorithms);
  if (!is_software_driver(device))
    expect_right_by_each(device, product(device, f16, f32, 9, 16, 1283), Coverage::algorithms);
}

DEVICE_TEST(Matmul, ClustersShareOutK) {
  if (!device.properties().target.supports.clusters) GTEST_SKIP() << "no clusters";
  const bool is_gpu = device.properties().is_gpu;
  // The last parts are short or empty, and the tiles overhang both edges.
  for (const auto [type, m, n, k] : {std::tuple{f16, is_gpu ? 197 : 5, is_gpu ? 371 : 37, 1096},
                                     {i8, is_gpu ? 13 : 3, is_gpu ? 1204 : 68, 1168}}) {
    Product p{TestTensor(device, type, {2, m, k}),
              TestTensor(device, type, {n, k}).permuted({1, 0}),
              TestTensor(device, type == i8 ? type_of<I32> : f32, {2, m, n})};
    p.options.epilogue = [](const Vec<Number>& x, const Index& batch, const Index& row,
                            const Index& /*column*/) {
      return x + cast(x.type().lane(), (batch * 512) + row);
    };
    p.epilogue = [](double sum, std::size_t batch, std::size_t row, std::size_t /*column*/) {
      return sum + static_cast<double>((batch * 512) + row);
    };
    std::vector<std::string> names =
        matmul_algorithms(device, p.a.tensor, p.b.tensor, p.out.tensor, p.options);
    std::erase_if(names, [&](const std::string& name) {
      return name.find("cluster") == std::string::npos ||
             (!is_gpu && !name.starts_with("warpgroups 64x"));
    });
    ASSERT_FALSE(names.empty());
    for (const std::string& name : names) {
      SCOPED_TRACE(type.name() + " " + name);
      p.options.algorithm = name;
      expect_right(device, p);
    }
  }
}

DEVICE_TEST(Matmul, StreamsWeightsPastAFewRowsOrColumns) {
  const auto matrix = [&](Type type, int rows, int columns, bool is_transposed) {
    return is_transposed ? TestTensor(device, type, {2, columns, rows}).permuted({0, 2, 1})
                         : TestTensor(device, type, {2, rows, columns});
  };
  struct Case {
    Type type;
    int m, n, k;
    bool is_a_transposed, is_b_transposed;
  };
  // A slice of 1 is left of the odd K.
  std::vector<Case> cases{{f16, 3, 37, 264, false, true}, {f32, 1, 20, 2049, true, false}};
  if (!is_software_driver(device)) {
    cases.insert(cases.end(), {{i8, 45, 2, 2049, false, false},
                               {type_of<BF16>, 40, 7, 75, true, true},
                               {type_of<E4M3>, 8, 48, 32, false, false},
                               {f32, 1, 5, 4352, false, true}});
  }
  for (const Case& c : cases) {
    Product p{matrix(c.type, c.m, c.k, c.is_a_transposed),
              matrix(c.type, c.k, c.n, c.is_b_transposed),
              TestTensor(device, c.type == i8 ? type_of<I32> : f32, {2, c.m, c.n})};
    p.options.epilogue = [](const Vec<Number>& x, const Index& batch, const Index& row,
                            const Index& /*column*/) {
      return x + cast(x.type().lane(), (batch * 64) + row);
    };
    p.epilogue = [](double sum, std::size_t batch, std::size_t row, std::size_t /*column*/) {
      return sum + static_cast<double>((batch * 64) + row);
    };
    for (const std::string& name : starting_with(
             "few-rows", matmul_algorithms(device, p.a.tensor, p.b.tensor, p.out.tensor))) {
      SCOPED_TRACE(c.type.name() + " " + name);
      p.options.algorithm = name;
      expect_right(device, p);
    }
  }
}

DEVICE_TEST(Matmul, SwapsItsOperandsForASmallBatch) {
  for (const Type type : {type_of<BF16>, i8}) {
    if (type == i8 && is_software_driver(device)) continue;
    const TestTensor b = TestTensor(device, type, {70, 136}).permuted({1, 0});
    expect_right_by_each(
        device, {TestTensor(device, type, {13, 136}), b, TestTensor(device, f32, {13, 70})},
        Coverage::configurations);
  }
}

DEVICE_TEST(Matmul, TakesALongSumBlockByBlock) {
  constexpr int k = 3843;
  const Product batched{TestTensor(device, f32, {2, 3, k}), TestTensor(device, f32, {k, 35}),
                        TestTensor(device, f32, {2, 3, 35})};
  for (Product p : {batched, product(device, f16, f32, 33, 1, k)}) {
    p.options.scale = 0.5;
    p.epilogue = [](double sum, auto...) { return sum / 2; };
    expect_right_by_each(device, p, Coverage::algorithms);
  }
}

DEVICE_TEST(Matmul, AppliesScales) {
  for (const Type type : {type_of<E4M3>, i8}) {
    SCOPED_TRACE(type.name());
    const TestTensor of_rows(device, f32, {2, 11, 1});
    const TestTensor of_columns(device, f32, type == i8 ? Dimensions{20} : Dimensions{1});
    const Reals rows = of_rows.elements({2, 11, 1});
    const Reals columns = of_columns.elements({20});
    expect_right_by_each(device,
                         {TestTensor(device, type, {2, 11, 32}),
                          TestTensor(device, type, {32, 20}),
                          TestTensor(device, f32, {2, 11, 20}),
                          {.scale = -0.5, .a_scale = of_rows.tensor, .b_scale = of_columns.tensor},
                          [&](double sum, std::size_t batch, std::size_t row, std::size_t column) {
                            return -0.5 * sum * rows[(batch * 11) + row] * columns[column];
                          }},
                         Coverage::algorithms);
  }
}

struct BiasAndRelu {
  Slice<const F32> bias;
  F32 per_batch;

  Vec<F32> operator()(Vec<F32> x, const Index& batch, const Index& row, const Index& column) const {
    for (int lane = 0; lane < x.width(); ++lane) x[lane] += bias[column + lane];
    return max(x, 0) + (cast<F32>(batch) * per_batch) + cast<F32>(row);
  }
};

DEVICE_TEST(Matmul, FusesAnEpilogue) {
  for (const int n : {24, 7}) {
    if (n == 7 && is_software_driver(device)) continue;
    const TestTensor bias(device, f32, {n});
    const Reals added = bias.elements({n});
    expect_right_by_each(device,
                         {TestTensor(device, f16, {2, 3, 10, 16}),
                          TestTensor(device, f16, {3, 16, n}),
                          TestTensor(device, f32, {2, 3, 10, n}),
                          {.epilogue = BiasAndRelu{bias.tensor.buffer(), 16}},
                          [&](double sum, std::size_t batch, std::size_t row, std::size_t column) {
                            return std::max(sum + added[column], 0.0) +
                                   static_cast<double>((16 * batch) + row);
                          }},
                         Coverage::algorithms);
  }
}

struct ReadsPastItsEnd {
  Slice<const F32> numbers;

  Vec<F32> operator()(const Vec<F32>& x, const Index& /*batch*/, const Index& row,
                      const Index& /*column*/) const {
    return x + numbers[row + 1];
  }
};

DEVICE_TEST(Matmul, ChecksTheAccessesOfAnEpilogue) {
  if (is_interpreter(device)) GTEST_SKIP() << "it reports the access";
  Product p = product(device, f16, f32, 4, 64, 64);
  p.options.epilogue = ReadsPastItsEnd{device.upload(std::vector(8, 100.0F)).subbuffer(0, 3)};
  p.epilogue = [](double sum, std::size_t /*batch*/, std::size_t row, std::size_t /*column*/) {
    return sum + (row < 2 ? 100 : 0);
  };
  expect_right_by_each(device, p, Coverage::algorithms);
}

DEVICE_TEST(Matmul, GivesAnEpilogueIntegersAndEmptySums) {
  for (const int k : {32, 0}) {
    Product p = product(device, i8, i8, 5, 8, k);
    p.options.epilogue = [](const Vec<I32>& x, const Index&, const Index&, const Index&) {
      return (x & 63) + 1;
    };
    p.epilogue = [](double sum, auto...) {
      return (static_cast<unsigned>(std::lround(sum)) & 63U) + 1;
    };
    expect_right_by_each(device, p, Coverage::algorithms);
  }
}

DEVICE_TEST(Matmul, PackedWeightsKeepTheirValuesAndGetAlignedLines) {
  for (const Type type : {f32, f16, i8}) {
    for (const std::uint64_t rows : {1, 1024}) {
      const TestTensor b(device, type, {2, 37, 70});
      const AnyTensor packed = kernels::pack_weights(device, b.tensor, {.rows = rows});
      ASSERT_EQ(packed.shape(), b.tensor.shape());
      const auto [dense, line] = std::minmax({packed.strides()[1], packed.strides()[2]});
      EXPECT_EQ(dense, 1);
      EXPECT_EQ(line * type.bytes() % 16, 0);
      const auto floats = [&](const AnyTensor& tensor) {
        return kernels::cast(device, tensor, f32).buffer().as<float>().read();
      };
      EXPECT_EQ(floats(packed), floats(b.tensor));
    }
  }
}

DEVICE_TEST(Matmul, CompilesNothingForANewSize) {
  const auto run = [&](int m, int n, int k) {
    Product p = product(device, f32, f32, m, n, k);
    static std::string name;
    if (m == 20) name = matmul_algorithms(device, p.a.tensor, p.b.tensor, p.out.tensor).front();
    p.options.algorithm = name;
    expect_right(device, p);
    return device.statistics().kernels_compiled;
  };
  const std::size_t compiled = run(20, 32, 16);
  EXPECT_EQ(run(27, 48, 32), compiled);
}

TEST(Matmul, RefusesWrongArgumentsAndShowsTheirShapes) {
  const Device device = Device::open("cpu");
  const auto tensor = [&](Type type, const Dimensions& shape) {
    return AnyTensor(device.zeros(type, 1024), shape);
  };
  const AnyTensor a = tensor(f32, {4, 5});
  const AnyTensor b = tensor(f32, {5, 6});
  const AnyTensor out = tensor(f32, {4, 6});
  const auto expect = [&](const Phrases& phrases, const AnyTensor& x, const AnyTensor& y,
                          const AnyTensor& z, const MatmulOptions& options = {}) {
    expect_error(ErrorKind::invalid_argument, phrases, [&] { matmul(device, x, y, z, options); });
  };
  expect({"matmul: ", "F32 {4, 5}", "F32 {7, 6}", "as many columns"}, a, tensor(f32, {7, 6}), out);
  expect({"F32 {4, 5}", "F16 {5, 6}", "both hold"}, a, tensor(f16, {5, 6}), out);
  expect({"I32 {4, 5}", "both hold"}, tensor(type_of<I32>, {4, 5}), tensor(type_of<I32>, {5, 6}),
         out);
  expect({"F32 {6, 4}", "rows of a"}, a, b, tensor(f32, {6, 4}));
  expect({"F32 {5}", "two axes"}, a, tensor(f32, {5}), out);
  expect({"{2, 4, 5}", "{3, 5, 6}", "broadcast"}, tensor(f32, {2, 4, 5}), tensor(f32, {3, 5, 6}),
         tensor(f32, {3, 4, 6}));
  expect({"{2, 4, 5}", "broadcast"}, tensor(f32, {2, 4, 5}), b, out);
  expect({"must hold numbers"}, a, b, tensor(type_of<Bool>, {4, 6}));
  expect({"overlap"}, a, b, AnyTensor(b.buffer(), {4, 6}));
  expect({"repeats an element"}, a, b, tensor(f32, {1, 6}).broadcast({4, 6}));
  expect({"a_scale is F32 {4}", "{4, 1}"}, a, b, out, {.a_scale = tensor(f32, {4})});
  expect({"b_scale is F16 {6}", "F32"}, a, b, out, {.b_scale = tensor(f16, {6})});
  expect({"\"fastest\"", "direct"}, a, b, out, {.algorithm = "fastest"});
}

}  // namespace
}  // namespace cubist::test
