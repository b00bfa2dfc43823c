// Quantised tensors and their products, against codes that the host decodes.

#include <cmath>
#include <complex>
#include <map>

#include "library/host_tensor.hpp"

namespace cubist::test {
namespace {

using kernels::QuantizedTensor;
using kernels::Storage;
using enum Storage;

constexpr Type f32 = type_of<F32>;
constexpr Type f16 = type_of<F16>;
constexpr Type bf16 = type_of<BF16>;
constexpr Type bytes = type_of<U8>;

/// By the formulas of the OCP's specifications.
double value_of(Storage storage, unsigned code) {
  const int bits = kernels::bits_of(storage);
  if (storage == ue8m0) return code == 255 ? NAN : std::ldexp(1, static_cast<int>(code) - 127);
  if (storage == u8 || storage == u4 || storage == u2) return code;
  const bool is_negative = code >> (bits - 1) != 0;
  if (storage == i8 || storage == i4 || storage == i2)
    return is_negative ? code - std::ldexp(1, bits) : code;
  const int fraction_bits = storage == e2m1 ? 1 : storage == e4m3 || storage == e2m3 ? 3 : 2;
  const unsigned magnitude = code & ((1U << (bits - 1)) - 1);
  if ((storage == e4m3 && magnitude == 127) || (storage == e5m2 && magnitude >= 124)) return NAN;
  const int exponent = static_cast<int>(magnitude >> fraction_bits);
  const int bias = (1 << (bits - 2 - fraction_bits)) - 1;
  const double fraction = std::ldexp(magnitude % (1U << fraction_bits), -fraction_bits);
  return (is_negative ? -1 : 1) *
         std::ldexp(fraction + (exponent > 0 ? 1 : 0), std::max(exponent, 1) - bias);
}

/// Reads its tensors back.
HostTensor values_of(const Device& device, const QuantizedTensor& tensor) {
  const auto on_host = [&](const AnyTensor& given) {
    return HostTensor(given.shape(), read(kernels::cast(device, given, given.element_type())));
  };
  const HostTensor codes = on_host(tensor.codes());
  const HostTensor scales = on_host(tensor.scales());
  const HostTensor zeros =
      tensor.zero_points() ? on_host(*tensor.zero_points()) : HostTensor(scales.shape);
  const int bits = kernels::bits_of(tensor.storage());
  HostTensor values(tensor.shape());
  for_each_position(tensor.stored_shape(), [&](Dimensions at) {
    unsigned code = 0;
    Dimensions byte = at;
    for (int k = 0; k < bits; ++k) {
      byte[-1] = ((at[-1] * bits) + k) / 8;
      code |= ((static_cast<unsigned>(codes[byte]) >> (((at[-1] * bits) + k) % 8)) & 1) << k;
    }
    Dimensions block = at;
    for (int axis = 0; axis < at.rank(); ++axis) block[axis] /= tensor.block()[axis];
    const double scale = tensor.scales().element_type() == bytes
                             ? value_of(ue8m0, static_cast<unsigned>(scales[block]))
                             : scales[block];
    if (tensor.is_transposed()) std::swap(at[-1], at[-2]);
    values[at] = (value_of(tensor.storage(), code) - zeros[block]) * scale;
  });
  return values;
}

QuantizedTensor random_quantized(const Device& device, const Dimensions& shape,
                                 const kernels::Quantization& how) {
  QuantizedTensor tensor = QuantizedTensor::empty(device, shape, how);
  quantize(device, TestTensor(device, f32, shape).tensor, tensor);
  return tensor;
}

void convert_codes(Slice<F32> values, Slice<U32> codes, Comptime<Storage> storage) {
  const Index k = absolute_pos();
  if_ (k >= values.size()) return;
  codes[k] = kernels::encode(storage, values[k]);
  values[k] = kernels::decode(storage, codes[k] | 0xABCD'EF00U);
}

DEVICE_TEST(Quantize, EveryStorageRoundsToTheNearestCode) {
  for (const Storage storage : {i8, u8, i4, u4, i2, u2, e4m3, e5m2, e2m3, e3m2, e2m1, ue8m0}) {
    SCOPED_TRACE(static_cast<int>(storage));
    std::map<double, unsigned> codes;
    // Code 0 of `ue8m0` is a subnormal number, which a device may flush.
    for (unsigned code = storage == ue8m0 ? 1 : 0; code < 1U << kernels::bits_of(storage); ++code) {
      if (!std::isnan(value_of(storage, code))) codes.emplace(value_of(storage, code), code);
    }
    Values given{std::min(codes.rbegin()->first * 4, 3e38)};
    Values expected{codes.rbegin()->first};
    for (auto low = codes.begin(), high = std::next(low); high != codes.end(); ++low, ++high) {
      for (const double share : {0.0, 0.25, 0.5, 0.75}) {
        given.push_back(low->first + (share * (high->first - low->first)));
        const bool goes_up =
            storage == ue8m0 ? share > 0 : share > 0.5 || (share == 0.5 && low->second % 2 != 0);
        expected.push_back(goes_up ? high->first : low->first);
      }
    }
    const AnyBuffer values = upload_reals(device, f32, given);
    launch<convert_codes>(device, cover(given.size()), values, device.empty<unsigned>(given.size()),
                          storage);
    expect_values(read_reals(values), expected);
  }
}

void read_view(kernels::QuantizedView view, Tensor<F32> out) {
  out[{cube_pos(), unit_pos()}] = view[{cube_pos(), unit_pos()}];
}

DEVICE_TEST(Quantize, ValuesComeBackWithinHalfAStep) {
  struct Tried {
    Dimensions shape;
    kernels::Quantization how;
    double step;  ///< The widest, as a share of a block's largest magnitude.
  };
  for (const auto& [shape, how, step] :
       std::vector<Tried>{{{5, 64}, {i4, {32}, f16}, 1.01 / 7},
                          {{2, 7, 21}, {u2, {3, 5}}, 2.0 / 3},
                          {{3, 37}, {e3m2, {0}, bytes}, 2.0 / 7},
                          {{9, 16}, {e4m3, {}, bf16}, 1.01 / 14}}) {
    const TestTensor input(device, f16, shape, 100);
    const QuantizedTensor tensor = QuantizedTensor::empty(device, shape, how);
    SCOPED_TRACE(tensor.describe());
    quantize(device, input.tensor, tensor);
    const HostTensor values = values_of(device, tensor);
    expect_values(values.values, input.values, 0, 100 * step / 2);
    const Placed out(device, Element::f32, tensor.transposed().shape(), Lay::transposed);
    dequantize(device, tensor.transposed(), out);
    expect_values(out.read(), values_of(device, tensor.transposed()).values, 0x1p-23);
  }
}

DEVICE_TEST(Quantize, SaturatesWhereTheScaleWouldOverflow) {
  const AnyTensor values(device.upload<float>({1, 65504, 1e6F, 3}), {4});
  const auto codes =
      kernels::QuantizedTensor::empty(device, {4}, {kernels::Storage::i4, {4}, type_of<F16>});
  kernels::quantize(device, values, codes);
  kernels::dequantize(device, codes, values);
  EXPECT_EQ(values.buffer().as<float>().read(), (std::vector<float>{0, 65504, 7 * 65504, 0}));
}

DEVICE_TEST(Quantize, KernelsReadWordsOfCodesThroughAView) {
  const AnyTensor words = uploaded(device, type_of<U32>, {2, 1}, {0x7654'3210, 0xFEDC'BA98});
  const QuantizedTensor tensor(u4, {2, 7}, words, uploaded(device, f32, {2, 2}, {1, 2, 3, 4}), {4},
                               uploaded(device, bytes, {}, {8}));
  const Placed out(device, Element::f32, {2, 8});
  launch<read_view>(device, {2, 8}, tensor, AnyTensor(out));
  expect_values(out.read(), {-8, -7, -6, -5, -8, -6, -4, 0, 0, 3, 6, 9, 16, 20, 24, 0});
}

/// `a` is `{..., M, K}` and `b` is `{K, N}`.
Sums product_of(const HostTensor& a, const HostTensor& b, double slack) {
  Dimensions shape = a.shape;
  shape[-1] = b.shape[1];
  Sums sums(shape);
  const std::size_t depth = b.shape[0];
  const std::size_t n = b.shape[1];
  for (std::size_t at = 0; at < sums.values.values.size(); ++at) {
    for (std::size_t k = 0; k < depth; ++k) {
      const double term = a.values[(at / n * depth) + k] * b.values[(k * n) + (at % n)];
      sums.values.values[at] += term;
      sums.errors.values[at] += std::abs(term) * slack;
    }
  }
  return sums;
}

Vec<F32> add_position(Vec<F32> sums, const Index& batch, const Index& row, const Index& column) {
  for (int lane = 0; lane < sums.width(); ++lane)
    sums[lane] += cast<F32>((4 * batch) + (2 * row) + column + lane);
  return sums;
}

DEVICE_TEST(QuantizedMatmul, EachAlgorithmTakesEachKindOfWeights) {
  const bool is_gpu = device.properties().is_gpu;
  const int n = is_gpu ? 301 : 37;
  const int k = is_gpu ? 1408 : 384;
  struct Tried {
    Type type;
    int rows;
    kernels::Quantization how;
  };
  for (const auto& [type, rows, how] : std::vector<Tried>{{bf16, 1, {i4, {128}, f16}},
                                                          {f16, 9, {u4, {64}, bf16}},
                                                          {bf16, 2, {e2m1, {32}, bytes}},
                                                          {bf16, 1, {e4m3, {16, 128}}},
                                                          {f16, 3, {i8, {0}}},
                                                          {f32, 1, {u2, {16}}},
                                                          {f16, 5, {e2m3, {32}, bytes}}}) {
    const QuantizedTensor weights = random_quantized(device, {n, k}, how).transposed();
    const TestTensor a = TestTensor(device, type, {2, rows, k + 1}).sliced(2, 1, k);
    const TestTensor out(device, f32, {2, rows, n});
    const HostTensor b = values_of(device, weights);
    for (const std::string& name :
         choose(device, matmul_algorithms(device, a.tensor, weights, out.tensor),
                is_gpu ? Coverage::configurations : Coverage::algorithms)) {
      SCOPED_TRACE(weights.describe() + " " + name);
      // Only that one rounds the weights.
      Sums expected = product_of(
          a, b, name == "dequantize" && type != f32 ? (type == f16 ? 0x1p-10 : 0x1p-8) : 0x1p-18);
      for_each_position(out.tensor.shape(), [&](const Dimensions& at) {
        expected.values[at] += static_cast<double>((4 * at[0]) + (2 * at[1]) + at[2]);
      });
      expected.expect_in(out, [&] {
        matmul(device, a.tensor, weights, out.tensor,
               {.epilogue = add_position, .algorithm = name});
      });
    }
  }
}

DEVICE_TEST(QuantizedMatmul, TakesWeightsThatArePackedAlongN) {
  const QuantizedTensor weights = random_quantized(device, {21, 13}, {i4, {0, 1}});
  const TestTensor a(device, f32, {3, 21});
  const TestTensor out(device, f32, {3, 13});
  product_of(a, values_of(device, weights), 0x1p-18).expect_in(out, [&] {
    matmul(device, a.tensor, weights, out.tensor);
  });
}

DEVICE_TEST(QuantizedMatmul, ScalesTheBlocksOfBothOperands) {
  const bool is_gpu = device.properties().is_gpu;
  const Dimensions left{2, is_gpu ? 203 : 9, 300};
  const Dimensions right{is_gpu ? 275 : 21, 300};
  using Both = std::pair<kernels::Quantization, kernels::Quantization>;
  for (const auto& [of_a, of_b] :
       {Both{{e4m3, {128}}, {e4m3, {128, 128}}}, Both{{i8, {0}}, {i8, {32}, f16}},
        Both{{e2m1, {32}, bytes}, {e3m2, {32}, bytes}}}) {
    const QuantizedTensor a = random_quantized(device, left, of_a);
    const QuantizedTensor b = random_quantized(device, right, of_b).transposed();
    SCOPED_TRACE(a.describe());
    const TestTensor out(device, f32, {2, left[1], right[0]});
    // Hopper sums 8-bit floats in fewer bits.
    product_of(values_of(device, a), values_of(device, b), of_a.storage == e4m3 ? 0x1p-11 : 0x1p-18)
        .expect_in(out, [&] { matmul(device, a, b, out.tensor); });
  }
}

DEVICE_TEST(Products, MultiplySignedBytesByUnsignedOnes) {
  for (const auto& [m, n] : {std::pair{5, 37}, {41, 3}}) {
    for (const bool a_is_signed : {true, false}) {
      const TestTensor a(device, a_is_signed ? type_of<I8> : bytes, {m, 75});
      const TestTensor b(device, a_is_signed ? bytes : type_of<I8>, {75, n});
      const TestTensor out(device, type_of<I32>, {m, n});
      product_of(a, b, 0).expect_in(
          out, [&] { kernels::matmul(device, a.tensor, b.tensor, out.tensor); });
    }
  }
}

DEVICE_TEST(Products, KeepThePrecisionOfDoubles) {
  if (!device.properties().target.supports.float64) GTEST_SKIP() << "no F64";
  const bool is_gpu = device.properties().is_gpu;
  const Type f64 = type_of<F64>;
  for (const auto& [m, n, k] :
       {std::tuple{is_gpu ? 261 : 35, is_gpu ? 139 : 19, 75}, {2, 19, 2003}}) {
    for (const bool is_transposed : {false, true}) {
      if (is_transposed && !is_gpu) continue;
      const auto matrix = [&](int rows, int columns) {
        return is_transposed ? TestTensor(device, f64, {columns, rows}).permuted({1, 0})
                             : TestTensor(device, f64, {rows, columns});
      };
      const TestTensor a = matrix(m, k);
      const TestTensor b = matrix(k, n);
      const TestTensor out(device, f64, {m, n});
      Sums expected = product_of(a, b, 0x1p-46);
      for (double& value : expected.values.values) value /= 2;
      for (const std::string& name :
           choose(device, kernels::matmul_algorithms(device, a.tensor, b.tensor, out.tensor),
                  is_gpu ? Coverage::configurations : Coverage::algorithms)) {
        SCOPED_TRACE(name);
        expected.expect_in(out, [&] {
          kernels::matmul(device, a.tensor, b.tensor, out.tensor,
                          {.scale = 0.5, .algorithm = name});
        });
      }
    }
  }
}

DEVICE_TEST(Products, MultiplyComplexMatrices) {
  const TestTensor a(device, f32, {2, 5, 7, 2});
  const TestTensor b = TestTensor(device, f32, {3, 7, 2}).permuted({1, 0, 2});
  const TestTensor out = TestTensor(device, f32, {2, 2, 5, 3}).permuted({1, 2, 3, 0});
  const HostTensor x = a;
  const HostTensor y = b;
  for (const int which : {0, 1, 2, 3}) {
    Sums expected(out.tensor.shape());
    for_each_position({2, 5, 3, 7}, [&](const Dimensions& at) {
      const auto z =
          std::complex(x[{at[0], at[1], at[3], 0}],
                       x[{at[0], at[1], at[3], 1}] * (which % 2 == 1 ? -1 : 1)) *
          std::complex(y[{at[3], at[2], 0}], y[{at[3], at[2], 1}] * (which / 2 == 1 ? -1 : 1));
      for (const int part : {0, 1}) {
        expected.values[{at[0], at[1], at[2], part}] += part == 0 ? z.real() : z.imag();
        expected.errors[{at[0], at[1], at[2], part}] += std::abs(z) * 0x1p-20;
      }
    });
    expected.expect_in(out, [&] {
      kernels::complex_matmul(device, a.tensor, b.tensor, out.tensor,
                              {which % 2 == 1, which / 2 == 1});
    });
  }
}

DEVICE_TEST(Products, GroupsTakeTheirOwnWeights) {
  const int many = device.properties().is_gpu ? 300 : 70;
  const Values offsets{1, 4, 4, 4.0 + many, 5.0 + many};
  const TestTensor a(device, f16, {many + 7, 45});
  const TestTensor b(device, f16, {4, 45, 19});
  const TestTensor out(device, f32, {many + 7, 19});
  Sums expected(out.tensor.shape());
  expected.values = out;
  for (int group = 0; group < 4; ++group) {
    const Sums all = product_of(a, {{45, 19}, HostTensor(b.sliced(0, group, 1)).values}, 0x1p-18);
    for_each_position(all.values.shape, [&](const Dimensions& at) {
      if (const auto row = static_cast<double>(at[0]);
          row < offsets[group] || row >= offsets[group + 1])
        return;
      expected.values[at] = all.values[at] + static_cast<double>((4 * group) + (2 * at[0]) + at[1]);
      expected.errors[at] = all.errors[at];
    });
  }
  const auto run = [&](const Values& bounds) {
    kernels::grouped_matmul(device, a.tensor, b.tensor, uploaded(device, type_of<I32>, {5}, bounds),
                            out.tensor, {.epilogue = add_position});
  };
  expected.expect_in(out, [&] { run(offsets); });
  run({0, 9, 8, 8, 8});
  expect_error(ErrorKind::check_failed, {"group 1", "from 9 up to 8"}, [&] { device.sync(); });
}

}  // namespace
}  // namespace cubist::test
