#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "compiler/abi/arguments.hpp"
#include "hal/device.hpp"
#include "trace/record/box_tensor.hpp"

namespace cubist::cuda {

struct alignas(abi::tensor_map_alignment) TensorMap {
  std::array<std::byte, abi::tensor_map_bytes> bytes;
};

/// A launch's words and tensor maps, as a pointer to each parameter. They cannot go as one block:
/// the driver aligns a map within memory of its own, in which the block's start is not aligned.
class MappedParameters {
 public:
  /// Has the driver describe each tensor to TMA.
  MappedParameters(std::span<std::uint64_t> words, std::span<const trace::BoxTensor> tensors,
                   const hal::Dispatch& dispatch, std::string_view kernel);
  MappedParameters(const MappedParameters&) = delete;
  MappedParameters& operator=(const MappedParameters&) = delete;

  void** pointers() { return pointers_.data(); }

 private:
  std::array<TensorMap, abi::max_parameter_bytes / abi::tensor_map_bytes> maps_;
  std::array<void*, abi::max_parameter_bytes / sizeof(std::uint64_t)> pointers_;
};

}  // namespace cubist::cuda
