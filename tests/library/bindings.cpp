// Calls on tensors that are larger than a WebGPU binding. Few of their elements are used, far
// apart.

#include <algorithm>

#include "library/host_tensor.hpp"

namespace cubist::test {
namespace {

class Spread {
 public:
  explicit Spread(const Device& device) : device_(device) {}

  /// The same values, with a first axis that spans more than a binding.
  [[nodiscard]] AnyTensor operator()(const AnyTensor& dense) const {
    const std::uint64_t stride =
        ((device_.properties().max_buffer_bytes / 4 / (dense.shape()[0] - 1) / 64) + 1) * 64;
    Dimensions strides = dense.strides();
    strides[0] = stride;
    AnyTensor spread(device_.empty<float>((stride * (dense.shape()[0] - 1)) + dense.size()),
                     dense.shape(), strides);
    kernels::copy(device_, dense, spread);
    return spread;
  }

  /// `call(input, output)` must give the same whether its tensors are dense or not.
  void expect_same(const Dimensions& from, const Dimensions& to,
                   const std::function<void(const AnyTensor&, const AnyTensor&)>& call,
                   Location where = Location::current()) const {
    const AnyTensor input = TestTensor(device_, type_of<F32>, from).tensor;
    const AnyTensor output(device_.zeros<float>(size_of(to)), to);
    const AnyTensor other =
        to[0] > 1 ? (*this)(output) : kernels::cast(device_, output, type_of<F32>);
    call(input, output);
    call((*this)(input), other);
    expect_values(read(kernels::cast(device_, other, type_of<F32>)), read(output), 1e-5, 1e-5,
                  where);
  }

 private:
  Device device_;
};

bool holds_more_than_it_binds(const Device& device) {
  const DeviceProperties& properties = device.properties();
  return properties.target.backend == "webgpu" &&
         properties.memory_bytes > properties.max_buffer_bytes * 5 / 4;
}

DEVICE_TEST(Bindings, CallsRunInPieces) {
  if (!holds_more_than_it_binds(device)) GTEST_SKIP() << "the device binds whole buffers";
  using Tensor = const AnyTensor&;
  const Spread spread(device);
  spread.expect_same({5, 9}, {5, 9},
                     [&](Tensor in, Tensor out) { kernels::softmax(device, in, out); });
  spread.expect_same({5, 9}, {5, 9}, [&](Tensor in, Tensor out) {
    kernels::scan(device, in, out, kernels::Reduction::sum, {.axis = 0});
  });
  spread.expect_same({5, 9}, {5}, [&](Tensor in, Tensor out) {
    kernels::reduce(device, in, out, kernels::Reduction::max, {{1}});
  });
  spread.expect_same({5, 9}, {1, 1}, [&](Tensor in, Tensor out) {
    kernels::reduce(device, in, out, kernels::Reduction::mean);
  });
  spread.expect_same({5, 5}, {5, 5},
                     [&](Tensor in, Tensor out) { kernels::matmul(device, in, in, out); });
  spread.expect_same({3, 6, 2}, {3, 6, 2},
                     [&](Tensor in, Tensor out) { kernels::fft(device, in, out); });
  spread.expect_same({3, 1, 4, 8}, {3, 1, 4, 8},
                     [&](Tensor in, Tensor out) { kernels::attention(device, in, in, in, out); });
  spread.expect_same({3, 2, 6}, {3, 2, 9},
                     [&](Tensor in, Tensor out) { kernels::interpolate(device, in, out); });
  const AnyTensor weights = TestTensor(device, type_of<F32>, {2, 2, 3}).tensor;
  spread.expect_same({3, 2, 6}, {3, 2, 4},
                     [&](Tensor in, Tensor out) { kernels::convolve(device, in, weights, out); });
  spread.expect_same({3, 2, 4}, {3, 2, 6}, [&](Tensor in, Tensor out) {
    kernels::convolve_input_gradient(device, in, weights, out);
  });
  spread.expect_same({3, 2, 6}, {1, 2, 2, 1}, [&](Tensor in, Tensor out) {
    kernels::convolve_weight_gradient(device, in, in, out.fix(0, 0));
  });
  spread.expect_same({3, 2, 6}, {3, 2, 4}, [&](Tensor in, Tensor out) {
    kernels::pool(device, in, out, kernels::Pooling::max, {.window = 3, .stride = 1});
  });
  spread.expect_same({3, 6}, {3, 4, 2},
                     [&](Tensor in, Tensor out) { kernels::rfft(device, in, out); });
}

AnyTensor indices(const Device& device, const Reals& values, const Dimensions& shape) {
  return uploaded(device, type_of<I32>, shape, values);
}

DEVICE_TEST(Bindings, IndexedCallsRunInPieces) {
  if (!holds_more_than_it_binds(device)) GTEST_SKIP() << "the device binds whole buffers";
  using Tensor = const AnyTensor&;
  using namespace kernels;
  const Spread spread(device);
  const AnyTensor rows = indices(device, {4, 0, 9, 3, 4, -1}, {6, 1});
  spread.expect_same({5, 9}, {6, 9}, [&](Tensor in, Tensor out) {
    gather(device, in, rows, out, {.out_of_range = OutOfRange::ignore});
  });
  spread.expect_same({5, 9}, {5, 3}, [&](Tensor in, Tensor out) {
    gather(device, in, indices(device, {8, -2, 0}, {1, 3}), out, {1, OutOfRange::from_end});
  });
  spread.expect_same({6, 9}, {5, 9}, [&](Tensor in, Tensor out) {
    scatter(device, in, rows, out, {0, Update::add, OutOfRange::ignore});
  });
  spread.expect_same({5, 40}, {1}, [&](Tensor in, Tensor out) {
    const AnyTensor counts = empty(device, type_of<I32>, {1});
    histogram(device, in, counts, {.range = {{0, 0.5}}});
    copy(device, counts, out);
  });
  spread.expect_same({5, 9}, {5, 9}, [&](Tensor in, Tensor out) { sort(device, in, out); });
  spread.expect_same({5, 9}, {5, 9}, [&](Tensor in, Tensor out) {
    const AnyTensor order = empty(device, type_of<I32>, {5, 9});
    argsort(device, in, order, {.axis = 0});
    copy(device, order, out);
  });
  spread.expect_same({5, 90}, {5, 3}, [&](Tensor in, Tensor out) {
    top_k(device, in, out, empty(device, type_of<I32>, {5, 3}));
  });
  spread.expect_same({7}, {1, 7}, [&](Tensor in, Tensor out) {
    compact(device, in, indices(device, {1, 0, 1, 1, 0, 0, 1}, {7}), out.fix(0, 0),
            empty(device, type_of<I32>, {1}));
  });
  const AnyTensor offsets = indices(device, {0, 2, 2, 7}, {4});
  spread.expect_same({7}, {1, 3}, [&](Tensor in, Tensor out) {
    segmented_reduce(device, in, offsets, out.fix(0, 0), Reduction::sum);
  });
  const AnyTensor x = TestTensor(device, type_of<F32>, {4}).tensor;
  spread.expect_same({7}, {1, 3}, [&](Tensor in, Tensor out) {
    spmv(device, {offsets, indices(device, {3, 0, 1, 1, 2, 0, 3}, {7}), in}, x, out.fix(0, 0),
         {.alpha = 2});
  });
}

DEVICE_TEST(Bindings, TrainingAndQuantisingRunInPieces) {
  if (!holds_more_than_it_binds(device)) GTEST_SKIP() << "the device binds whole buffers";
  using Tensor = const AnyTensor&;
  using namespace kernels;
  const Spread spread(device);
  const auto random = [&](const Dimensions& shape) {
    return TestTensor(device, type_of<F32>, shape).tensor;
  };
  const auto scratch = [&](const Dimensions& shape) { return empty(device, type_of<F32>, shape); };
  const AnyTensor upstream = random({5, 9});
  spread.expect_same({5, 9}, {5, 9}, [&](Tensor in, Tensor out) {
    rms_norm_backward(device, in, {upstream, out});
  });
  spread.expect_same({5, 9}, {1, 9}, [&](Tensor in, Tensor out) {
    layer_norm_backward(device, in, {upstream, scratch({5, 9}), out.fix(0, 0)});
  });
  for (const Dimensions& block : {Dimensions{}, Dimensions{2, 8}}) {
    spread.expect_same({5, 16}, {5, 16}, [&](Tensor in, Tensor out) {
      const auto packed =
          QuantizedTensor::empty(device, {5, 16}, {.storage = Storage::i4, .block = block});
      quantize(device, in, packed);
      dequantize(device, packed, out);
    });
  }
  const AnyTensor tokens = random({7, 8});
  const AnyTensor experts = random({3, 8, 8});
  const AnyTensor offsets = indices(device, {0, 3, 3, 7}, {4});
  spread.expect_same({3, 8, 8}, {7, 8}, [&](Tensor in, Tensor out) {
    grouped_matmul(device, tokens, in, offsets, out);
  });
  spread.expect_same({7, 8}, {7, 8}, [&](Tensor in, Tensor out) {
    grouped_matmul(device, in, experts, offsets, out);
  });

  const AnyTensor q = random({3, 4, 5, 8});
  const AnyTensor k = random({3, 2, 6, 8});
  spread.expect_same({3, 4, 5, 6}, {3, 2, 6, 8}, [&](Tensor bias, Tensor key_gradient) {
    const AnyTensor out = scratch(q.shape());
    const AttentionOptions options{.bias = bias, .log_sum_exp = scratch({3, 4, 5})};
    attention(device, q, k, k, out, options);
    attention_backward(device, q, k, k, out,
                       {q, scratch(q.shape()), key_gradient, scratch(k.shape())}, options);
  });
}

F32 add_place(const F32& score, const Index& batch, const Index& head, const Index& /*query*/,
              const Index& key) {
  return score + cast<F32>((key * (batch + head + 1)) % 3);
}

/// These fill more than a binding, which only a software driver's is small enough for.
bool has_small_bindings(const Device& device) {
  return holds_more_than_it_binds(device) && device.properties().max_buffer_bytes <= 1 << 28;
}

DEVICE_TEST(Bindings, AttentionIsCutBetweenHeads) {
  if (!has_small_bindings(device)) GTEST_SKIP() << "the device's bindings are large";
  const std::uint64_t keys = (device.properties().max_buffer_bytes / 4 / 8 / 4) + 64;
  const AnyTensor q = TestTensor(device, type_of<F32>, {1, 8, 1, 8}).tensor;
  const AnyTensor few = TestTensor(device, type_of<F32>, {1, 4, 20, 8}).tensor;
  const AnyTensor cache = kernels::empty(device, type_of<F32>, {1, 4, keys, 8});
  kernels::copy(device, few, cache.slice(2, 0, 20));
  const auto attend_to = [&](const AnyTensor& k) {
    const AnyTensor out = kernels::empty(device, type_of<F32>, q.shape());
    kernels::attention(device, q, k, k, out,
                       {.score_function = add_place, .key_lengths = indices(device, {20}, {1})});
    return read(out);
  };
  expect_values(attend_to(cache), attend_to(few), 1e-5, 1e-5);
}

DEVICE_TEST(Bindings, OneLongRowIsFilledAndCompacted) {
  if (!has_small_bindings(device)) GTEST_SKIP() << "the device's bindings are large";
  const std::uint64_t size = (device.properties().max_buffer_bytes / 4) + 5000;
  const auto bits_on = [&](const Device& where) {
    const AnyTensor bits = kernels::empty(where, type_of<U32>, {size});
    kernels::random_bits(where, {.seed = 3}, bits);
    return bits;
  };
  const AnyTensor bits = bits_on(device);
  std::vector<std::uint32_t> expected =
      bits_on(Device::open("cpu")).buffer().as<std::uint32_t>().read();
  ASSERT_TRUE(bits.buffer().as<std::uint32_t>().read() == expected);

  kernels::map(device, {bits}, bits, [](const U32& x) { return x >> 31; });
  for (std::uint32_t& x : expected) x >>= 31U;
  const AnyTensor kept = kernels::empty(device, type_of<U32>, {size});
  const AnyTensor count = kernels::empty(device, type_of<U32>, {1});
  kernels::unique(device, bits, kept, count);
  expected.erase(std::ranges::unique(expected).begin(), expected.end());
  ASSERT_EQ(count.buffer().as<std::uint32_t>().read()[0], expected.size());
  EXPECT_TRUE(kept.slice(0, 0, expected.size()).buffer().as<std::uint32_t>().read() == expected);
}

DEVICE_TEST(Bindings, OneLongRowIsSorted) {
  if (!holds_more_than_it_binds(device) || !device.properties().is_gpu)
    GTEST_SKIP() << "it needs a GPU that binds less than it holds";
  const std::uint64_t size = (device.properties().max_buffer_bytes / 4) + 5000;
  const AnyTensor keys = kernels::empty(device, type_of<U32>, {size});
  kernels::random_bits(device, {.seed = 3}, keys);
  const auto folded = [&](const AnyTensor& numbers, const kernels::Operator& combine) {
    const AnyTensor result = kernels::empty(device, type_of<U32>, {1});
    kernels::reduce(device, numbers, result, combine);
    return result.buffer().as<std::uint32_t>().read()[0];
  };
  const kernels::Operator add{[](const Number& a, const Number& b) { return a + b; },
                              Number(type_of<U32>, 0)};
  const std::uint32_t sum = folded(keys, add);
  kernels::sort(device, keys, keys);
  EXPECT_EQ(folded(keys, add), sum);
  const AnyTensor falls = kernels::empty(device, type_of<U32>, {size - 1});
  kernels::map(device, {keys.slice(0, 0, size - 1), keys.slice(0, 1, size - 1)}, falls,
               [](const U32& a, const U32& b) { return cast<U32>(a > b); });
  EXPECT_EQ(folded(falls, add), 0);
}

Vec<F32> add_row(const Vec<F32>& sums, const Index& batch, const Index& row,
                 const Index& /*column*/) {
  return sums + cast<F32>(row + batch);
}

DEVICE_TEST(Bindings, AnEpilogueKnowsItsPiece) {
  if (!holds_more_than_it_binds(device)) GTEST_SKIP() << "the device binds whole buffers";
  if (device.properties().max_buffer_bytes > 1 << 28)
    GTEST_SKIP() << "the output would be too large";
  const std::uint64_t rows = (device.properties().max_buffer_bytes / 4 / 8192) + 1;
  const AnyTensor ones = uploaded(device, type_of<F32>, {}, {1});
  const AnyTensor out = kernels::empty(device, type_of<F32>, {2, rows, 4096});
  kernels::matmul(device, ones.broadcast({rows, 1}), ones.broadcast({1, 4096}), out,
                  {.epilogue = add_row});
  expect_values(read(kernels::contiguous(device, out.fix(2, 4095).fix(1, rows - 1))),
                {static_cast<double>(rows), static_cast<double>(rows) + 1});
}

}  // namespace
}  // namespace cubist::test
