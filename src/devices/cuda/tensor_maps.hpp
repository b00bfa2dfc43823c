#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <string_view>

#include "hal/device.hpp"
#include "trace/record/box_tensor.hpp"

namespace cubist::cuda {

inline constexpr std::size_t tensor_map_bytes = 128;
inline constexpr std::size_t tensor_map_alignment = 64;
inline constexpr std::size_t max_parameter_bytes = 4096;

struct alignas(tensor_map_alignment) TensorMap {
  std::array<std::byte, tensor_map_bytes> bytes;
};

/// Throws if the parameters would be more than a kernel may have.
void require_room_for_tensor_maps(std::size_t argument_words, std::size_t maps,
                                  std::string_view kernel);

/// A launch's words and tensor maps, as a pointer to each parameter. They cannot go as one block:
/// the driver aligns a map within memory of its own, in which the block's start is not aligned.
class MappedParameters {
 public:
  /// Has the driver describe each tensor to the copy engine.
  MappedParameters(std::span<std::uint64_t> words, std::span<const trace::BoxTensor> tensors,
                   const hal::Dispatch& dispatch, std::string_view kernel);
  MappedParameters(const MappedParameters&) = delete;
  MappedParameters& operator=(const MappedParameters&) = delete;

  void** pointers() { return pointers_.data(); }

 private:
  std::array<TensorMap, max_parameter_bytes / tensor_map_bytes> maps_;
  std::array<void*, max_parameter_bytes / sizeof(std::uint64_t)> pointers_;
};

}  // namespace cubist::cuda
