#pragma once

#include <cublasLt.h>

#include <memory>
#include <optional>

#include "cuda/peer.hpp"
#include "random_tensor.hpp"

namespace cubist::bench {

inline void require(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(cublasLtGetStatusName(status));
}

/// cuBLAS's first choice for the product of copies of two dense matrices, with ample workspace.
class BlasPeer {
 public:
  BlasPeer(const PeerStream& stream, const AnyTensor& a, const AnyTensor& b, const AnyTensor& out,
           bool tf32, const std::optional<AnyTensor>& bias = {})
      : stream_(stream),
        a_(stream, a),
        b_(stream, b),
        out_(stream, out),
        workspace_(stream, std::size_t{8} << 20),
        is_integer_(a.element_type().is_integer()) {
    const auto of_floats = tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
    require(cublasLtCreate(&library_));
    require(cublasLtMatmulDescCreate(&product_, is_integer_ ? CUBLAS_COMPUTE_32I : of_floats,
                                     is_integer_ ? CUDA_R_32I : CUDA_R_32F));
    // Its matrices are column-major, so it is asked for the transpose: b first.
    set(CUBLASLT_MATMUL_DESC_TRANSA, b_.operation);
    set(CUBLASLT_MATMUL_DESC_TRANSB, a_.operation);
    if (bias) {
      set(CUBLASLT_MATMUL_DESC_EPILOGUE, CUBLASLT_EPILOGUE_BIAS);
      set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias_.emplace(stream, *bias).memory.pointer());
    }

    cublasLtMatmulPreferenceOpaque_t preference{};
    const std::size_t room = workspace_.bytes();
    require(cublasLtMatmulPreferenceInit(&preference));
    require(cublasLtMatmulPreferenceSetAttribute(
        &preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, &room, sizeof room));
    int found = 0;
    require(cublasLtMatmulAlgoGetHeuristic(library_, product_, &b_.layout, &a_.layout, &out_.layout,
                                           &out_.layout, &preference, 1, &choice_, &found));
    if (found == 0) throw Skipped("cuBLAS has no algorithm for it");
  }
  BlasPeer(const BlasPeer&) = delete;
  BlasPeer& operator=(const BlasPeer&) = delete;
  ~BlasPeer() {
    cublasLtMatmulDescDestroy(product_);
    cublasLtDestroy(library_);
  }

  void operator()() {
    const std::int32_t one = is_integer_ ? 1 : std::bit_cast<std::int32_t>(1.0F);
    const std::int32_t zero = 0;
    require(cublasLtMatmul(library_, product_, &one, b_.memory.pointer(), &b_.layout,
                           a_.memory.pointer(), &a_.layout, &zero, out_.memory.pointer(),
                           &out_.layout, out_.memory.pointer(), &out_.layout, &choice_.algo,
                           workspace_.pointer(), workspace_.bytes(), stream_.get()));
  }

  [[nodiscard]] CUdeviceptr output() const { return out_.memory.address(); }
  void read_output(HostCopy& to) const {
    stream_.sync();
    require(cuMemcpyDtoH(to.bytes().data(), output(), to.bytes().size()));
  }

 private:
  static cudaDataType type_for(Type type) {
    switch (type.element) {
      case Element::f16: return CUDA_R_16F;
      case Element::bf16: return CUDA_R_16BF;
      case Element::e4m3: return CUDA_R_8F_E4M3;
      case Element::i8: return CUDA_R_8I;
      case Element::i32: return CUDA_R_32I;
      default: return CUDA_R_32F;
    }
  }

  struct Matrix {
    Matrix(const PeerStream& stream, const AnyTensor& tensor)
        : memory(stream, (tensor.buffer().size_bytes() + 3) / 4),
          operation(tensor.strides()[tensor.rank() - 1] == 1 ? CUBLAS_OP_N : CUBLAS_OP_T) {
      HostCopy copy(tensor);
      require(cuMemcpyHtoDAsync(memory.address(), copy.bytes().data(), copy.bytes().size(),
                                stream.get()));
      stream.sync();
      const int last = tensor.rank() - 1;
      const std::uint64_t length = tensor.shape()[operation == CUBLAS_OP_N ? last : last - 1];
      const std::uint64_t size = tensor.shape()[last] * tensor.shape()[last - 1];
      require(cublasLtMatrixLayoutInit(&layout, type_for(tensor.element_type()), length,
                                       size / length, static_cast<std::int64_t>(length)));
      const auto batches = static_cast<std::int32_t>(tensor.size() / size);
      require(cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                                               &batches, sizeof batches));
      require(cublasLtMatrixLayoutSetAttribute(&layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                                               &size, sizeof size));
    }

    PeerBuffer memory;
    cublasOperation_t operation;
    cublasLtMatrixLayoutOpaque_t layout{};
  };

  template <class T>
  void set(cublasLtMatmulDescAttributes_t attribute, T value) {
    require(cublasLtMatmulDescSetAttribute(product_, attribute, static_cast<const void*>(&value),
                                           sizeof value));
  }

  const PeerStream& stream_;
  Matrix a_;
  Matrix b_;
  Matrix out_;
  std::optional<Matrix> bias_;
  PeerBuffer workspace_;
  bool is_integer_;
  cublasLtHandle_t library_ = nullptr;
  cublasLtMatmulDesc_t product_ = nullptr;
  cublasLtMatmulHeuristicResult_t choice_{};
};

}  // namespace cubist::bench
