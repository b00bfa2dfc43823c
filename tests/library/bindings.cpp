// Calls on tensors that are larger than a WebGPU binding. Few of their elements are used, far
// apart.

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
