#include "devices/cuda/tensor_maps.hpp"

#include <array>
#include <bit>

#include "devices/cuda/driver.hpp"
#include "hal/box_tensor.hpp"

namespace cubist::cuda {
namespace {

/// The driver counts axes from the last, strides in bytes, and has none for the last axis.
TensorMap encode(const trace::BoxTensor& tensor, const hal::BoxAxes& axes, std::uint64_t address) {
  trace::BoxTensor::Axes<std::uint64_t> extents{};
  trace::BoxTensor::Axes<std::uint64_t> strides{};
  trace::BoxTensor::Axes<std::uint32_t> box{};
  for (std::size_t k = 0; k < tensor.rank; ++k) {
    const std::size_t axis = tensor.rank - 1 - k;
    extents[k] = axes.extents[axis];
    strides[k] = extents[k] == 1 ? 16 : axes.strides[axis] * tensor.element_bytes;
    box[k] = tensor.box[axis];
  }
  constexpr trace::BoxTensor::Axes<std::uint32_t> every_element{1, 1, 1, 1, 1};
  // The unsigned types of 1, 2, 4 and 8 bytes, and the swizzles of 32, 64 and 128 bytes.
  const int type = tensor.element_bytes == 8 ? 4 : std::countr_zero(tensor.element_bytes);
  const int swizzle = tensor.swizzle_bytes == 0 ? 0 : std::countr_zero(tensor.swizzle_bytes) - 4;
  constexpr int not_interleaved = 0;
  constexpr int fetch_128_bytes = 2;
  constexpr int fill_with_zeros = 0;

  const Driver& api = driver();
  TensorMap map{};
  api.check(api.cuTensorMapEncodeTiled(&map, type, tensor.rank, address, extents.data(),
                                       strides.data() + 1, box.data(), every_element.data(),
                                       not_interleaved, swizzle, fetch_128_bytes, fill_with_zeros),
            "describe a tensor to the copy engine");
  return map;
}

}  // namespace

// NOLINTNEXTLINE(*-member-init): only what is filled here is read
MappedParameters::MappedParameters(std::span<std::uint64_t> words,
                                   std::span<const trace::BoxTensor> tensors,
                                   const hal::Dispatch& dispatch, std::string_view kernel) {
  void** next = pointers_.data();
  for (std::uint64_t& word : words) *next++ = &word;
  for (std::size_t k = 0; k < tensors.size(); ++k) {
    maps_[k] = encode(tensors[k], hal::axes_of(tensors[k], dispatch, kernel),
                      hal::address_of(dispatch.buffers[tensors[k].buffer]));
    *next++ = &maps_[k];
  }
}

}  // namespace cubist::cuda
