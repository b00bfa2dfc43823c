// The shapes of real models against cuBLAS, cuDNN and FlashAttention-2, from each device of the
// GPU.

#include "models.hpp"

#include <memory>

#include "cuda/blas_peer.hpp"
#include "torch_peer.hpp"

namespace cubist::bench {
namespace {

using enum Element;

std::vector<Row> beside_cublas(const Device& device, const ModelSuite& suite) {
  const PeerStream stream(cuda_beside(device));
  return time_products(device, suite, [&](const MatmulCase& c, const Product& p) -> Race {
    std::optional<AnyTensor> bias;
    if (c.has_bias)
      bias.emplace(device.upload(std::vector<bfloat16>(p.bias.begin(), p.bias.end())),
                   Dimensions{1, c.n});
    const auto blas = std::make_shared<BlasPeer>(stream, p.a, p.b, p.out, false, bias);
    HostCopy found(p.out);
    (*blas)();
    blas->read_output(found);
    p.require_right("cuBLAS", found);
    return [&, blas](const std::function<void()>& ours, bool is_sweep) {
      return Fastest{
          "cuBLAS",
          time_batches(batch_on(device, ours), batch_on(stream, [&] { (*blas)(); }), is_sweep), ""};
    };
  });
}

std::vector<Row> beside_torch(const Device& device, const ModelSuite& suite,
                              TorchAttention kernels) {
  static constexpr std::array names{"PyTorch", "cuDNN", "FlashAttention-2"};
  static std::optional<TorchPeer> torch;  // it takes seconds to start
  return time_attentions(device, suite, [&](const AttentionCase& c) -> Race {
    if (torch) {
      torch->switch_to("attention", c.torch_sizes(kernels));
    } else {
      torch.emplace(cuda_beside(device), "attention", c.torch_sizes(kernels));
    }
    torch->wait_until_ready();
    return [&](const std::function<void()>& ours, bool is_sweep) {
      const auto theirs = [](int count) { return torch->seconds_each(count); };
      return Fastest{names.at(static_cast<std::size_t>(kernels)),
                     time_batches(batch_on(device, ours), theirs, is_sweep), ""};
    };
  });
}

const bool registered = [] {
  const auto matmul = [](const char* backend, const ModelSuite& suite) {
    benchmarks().push_back(
        {suite.name, backend, [=](const Device& device) { return beside_cublas(device, suite); }});
  };
  const auto attention = [](const char* backend, TorchAttention kernels, const ModelSuite& suite) {
    benchmarks().push_back({suite.name, backend, [=](const Device& device) {
                              return beside_torch(device, suite, kernels);
                            }});
  };
  matmul("cuda", {"models-bf16", bf16, 1, 0.9});
  matmul("cuda", {"models-bias", bf16, 1, 0.9, true});
  matmul("cuda", {"ampere-matmul", bf16, 0.55, 0.55, false, true});
  matmul("vulkan", {"models-f16", f16, 0.47, 0.385});
  matmul("webgpu", {"models-f32", f32, 0.8, 0.8});
  attention("cuda", TorchAttention::cudnn, {"models-attention", bf16, 1.1, 0.9});
  attention("cuda", TorchAttention::flash, {"ampere-attention", bf16, 1, 1, false, true});
  attention("vulkan", TorchAttention::flash, {"models-attention", f16, 0.7, 0.7});
  attention("webgpu", TorchAttention::any, {"models-attention", f32, 0.8, 0.8});
  return true;
}();

}  // namespace
}  // namespace cubist::bench
