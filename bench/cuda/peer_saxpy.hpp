#pragma once

#include <array>
#include <vector>

#include "cuda/peer.hpp"
#include "cuda/toolkit.hpp"

namespace cubist::bench {

/// `y += a * x` in one block, from a `y` of zeros. Calling it is one `cuLaunchKernel` and no more.
class PeerSaxpy {
 public:
  PeerSaxpy(const PeerStream& stream, float a, const std::vector<float>& x)
      : stream_(stream), a_(a), size_(x.size()), x_(stream, x), y_(stream, x.size()) {}

  void operator()() const {
    require(cuLaunchKernel(function_, 1, 1, 1, size_, 1, 1, 0, stream_.get(), arguments_.data(),
                           nullptr));
  }
  [[nodiscard]] std::vector<float> result() const { return y_.read(); }

 private:
  const PeerStream& stream_;
  float a_;
  std::size_t size_;
  PeerBuffer x_;
  PeerBuffer y_;
  CUfunction function_ = cuda_saxpy();
  CUdeviceptr x_address_ = x_.address();
  CUdeviceptr y_address_ = y_.address();
  mutable std::array<void*, 5> arguments_{&a_, &x_address_, &size_, &y_address_, &size_};
};

}  // namespace cubist::bench
