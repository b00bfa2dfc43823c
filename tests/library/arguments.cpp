// A wrong shape or type is an error that shows it.

#include "library/host_tensor.hpp"

namespace cubist::test {
namespace {

using namespace kernels;

class Refusals : public testing::Test {
 protected:
  [[nodiscard]] AnyTensor of(const Dimensions& shape, Type type = type_of<F32>) const {
    return {device.zeros(type, size_of(shape)), shape};
  }
  static void expect(const Phrases& phrases, const std::function<void()>& call,
                     Location where = Location::current()) {
    expect_error(ErrorKind::invalid_argument, phrases, call, where);
  }

 public:
  const Device device = Device::open("cpu");
  static constexpr Type ints = type_of<I32>;
};

TEST_F(Refusals, Attention) {
  const AnyTensor q = of({2, 1, 3, 8});
  const auto with = [&](const AttentionOptions& options) {
    return [=, this] { attention(device, q, q, q, of(q.shape()), options); };
  };
  expect({"the mask is F32 {3, 3}", "as the bias"}, with({.mask = of({3, 3})}));
  expect({"the bias is F32 {3, 4}", "{2, 1, 3, 3}"}, with({.bias = of({3, 4})}));
  expect({"key_lengths is I32 {3}", "{2}"}, with({.key_lengths = of({3}, ints)}));
  expect({"the page table is I32 {4}", "{2, any}"}, with({.page_table = of({4}, ints)}));
  expect({"log_sum_exp must not overlap q"}, with({.log_sum_exp = q.fix(3, 0)}));
  const AttentionGradients gradients{of(q.shape()), of(q.shape()), of({2, 1, 4, 8}), of(q.shape())};
  expect({"attention_backward: ", "no log_sum_exp"},
         [&] { attention_backward(device, q, q, q, of(q.shape()), gradients, {}); });
  expect({"the gradient of k is F32 {2, 1, 4, 8}"}, [&] {
    attention_backward(device, q, q, q, of(q.shape()), gradients, {.log_sum_exp = of({2, 1, 3})});
  });
}

TEST_F(Refusals, Quantization) {
  const Type bytes = type_of<U8>;
  expect({"codes is U8 {4, 8}", "{4, 4}"},
         [&] { QuantizedTensor(Storage::i4, {4, 8}, of({4, 8}, bytes), of({})); });
  expect({"scales is F32 {4}", "{4, 2}"},
         [&] { QuantizedTensor(Storage::i4, {4, 8}, of({4, 4}, bytes), of({4}), {4}); });
  const QuantizedTensor weights(Storage::u4, {4, 8}, of({4, 4}, bytes), of({}));
  expect({"u4 {4, 8} without zero points"}, [&] { quantize(device, of({4, 8}), weights); });
  expect({"b is u4 {4, 8}", "as many columns"},
         [&] { matmul(device, of({2, 8}), weights, of({2, 8})); });
  expect({"complex_matmul: ", "F32 {2, 2}", "last axis of 2"},
         [&] { complex_matmul(device, of({2, 2}), of({2, 2}), of({2, 2})); });
  expect({"offsets is I32 {3}", "{4}"},
         [&] { grouped_matmul(device, of({5, 2}), of({3, 2, 2}), of({3}, ints), of({5, 2})); });
  const AnyTensor out = of({5, 2});
  expect({"grouped_matmul: ", "b_scale"}, [&] {
    grouped_matmul(device, of({5, 2}), of({3, 2, 2}), of({4}, ints), out,
                   {.b_scale = out.fix(0, 0)});
  });
}

TEST_F(Refusals, Images) {
  const AnyTensor image = of({1, 4, 5, 5});
  expect({"convolve: ", "{1, 4, 5, 5}", "{2, 3, 3, 3}", "channels"},
         [&] { convolve(device, image, of({2, 3, 3, 3}), of({1, 2, 3, 3})); });
  expect({"the output is F32 {1, 2, 5, 5}", "{1, 2, 3, 3}"},
         [&] { convolve(device, image, of({2, 4, 3, 3}), of({1, 2, 5, 5})); });
  expect({"stride is {1, 2, 3}", "2 axes"},
         [&] { convolve(device, image, of({2, 4, 3, 3}), image, {.stride = {1, 2, 3}}); });
  expect({"fit the padded input"},
         [&] { convolve(device, image, of({2, 4, 3, 3}), image, {.dilation = 3}); });
  expect({"pool: ", "{1, 4, 2, 2}", "{1, 4, 3, 3}"},
         [&] { pool(device, image, of({1, 4, 4, 4}), Pooling::max, {.window = 2}); });
  expect({"interpolate: ", "F32 {1, 3, 9, 9}"},
         [&] { interpolate(device, image, of({1, 3, 9, 9})); });
}

TEST_F(Refusals, Transforms) {
  expect({"fft: ", "F32 {4, 8}", "one of 2"}, [&] { fft(device, of({4, 8}), of({4, 8})); });
  expect({"rfft: ", "F32 {8, 2}", "{5, 2}"}, [&] { rfft(device, of({8}), of({8, 2})); });
  expect({"dimensions is 4"}, [&] { ifft(device, of({4, 2}), of({4, 2}), {4}); });
}

TEST_F(Refusals, Rows) {
  const AnyTensor rows = of({2, 300});
  expect({"top_k: ", "{2, 301}"}, [&] { top_k(device, rows, of({2, 301}), of({2, 301}, ints)); });
  expect({"sample: ", "top_p"},
         [&] { sample(device, RandomSource{}, rows, of({2}, ints), {.top_p = 0}); });
  expect({"U8 {2}", "299"}, [&] { sample(device, RandomSource{}, rows, of({2}, type_of<U8>)); });
  expect({"cross_entropy: ", "I32 {3}", "{2}"},
         [&] { cross_entropy(device, rows, of({3}, ints), of({2})); });
  expect({"the gradient of the weight is F32 {2}", "{300}"},
         [&] { rms_norm_backward(device, rows, {rows, rows, of({2})}); });
  expect({"compact: ", "F32 {2, 300}", "one axis"},
         [&] { compact(device, rows, rows, rows, of({}, ints)); });
  expect({"spmv: ", "I32 {2}", "{3}"},
         [&] { spmv(device, {of({2}, ints), of({1}, ints), of({1})}, of({2}), of({2})); });
}

}  // namespace
}  // namespace cubist::test
