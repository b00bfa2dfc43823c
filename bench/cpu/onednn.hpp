#pragma once

#include <memory>
#include <string>

#include "cpu/peers.hpp"
#include "random_tensor.hpp"

namespace cubist::bench {

/// oneDNN's matmul primitive, on copies of three tensors in the same layouts.
class OneDnnMatmul {
 public:
  /// Throws `Skipped` if oneDNN is not installed, or lacks the type on this processor.
  OneDnnMatmul(const AnyTensor& a, const AnyTensor& b, const AnyTensor& out);

  /// With its version.
  static std::string name();

  /// Runs it and waits.
  void operator()() const;
  void read_output(HostCopy& to) const;

 private:
  using Handle = std::shared_ptr<void>;
  struct Matrix {
    Matrix(const Handle& engine, const AnyTensor& tensor);
    PeerArray values;
    Handle layout;
    Handle memory;
  };

  Handle engine_;
  Handle stream_;
  Matrix a_;
  Matrix b_;
  Matrix out_;
  Handle primitive_;
};

}  // namespace cubist::bench
