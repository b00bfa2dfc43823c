#include <dlpack/dlpack.h>

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "cubist/error.hpp"
#include "cubist/runtime/interop.hpp"
#include "hal/device.hpp"
#include "runtime/interop/adopted.hpp"
#include "runtime/interop/dlpack_versioned.hpp"
#include "runtime/memory/allocation.hpp"

namespace cubist {
namespace {

// The codes that DLPack has added since version 0.6.
constexpr std::uint8_t code_of_bool = 6;
constexpr std::uint8_t code_of_e4m3 = 10;
constexpr std::uint8_t code_of_e5m2 = 12;

using dlpack::flag_read_only;
using dlpack::Versioned;

struct Spelling {
  Element element;
  std::uint8_t code;
};
constexpr std::array<Spelling, 15> spellings{{{Element::boolean, code_of_bool},
                                              {Element::i8, kDLInt},
                                              {Element::i16, kDLInt},
                                              {Element::i32, kDLInt},
                                              {Element::i64, kDLInt},
                                              {Element::u8, kDLUInt},
                                              {Element::u16, kDLUInt},
                                              {Element::u32, kDLUInt},
                                              {Element::u64, kDLUInt},
                                              {Element::e4m3, code_of_e4m3},
                                              {Element::e5m2, code_of_e5m2},
                                              {Element::f16, kDLFloat},
                                              {Element::bf16, kDLBfloat},
                                              {Element::f32, kDLFloat},
                                              {Element::f64, kDLFloat}}};

std::uint8_t bits_of(Element element) { return 8 * Type{element}.bytes(); }

Type type_from(DLDataType type) {
  for (const Spelling& known : spellings) {
    if (known.code == type.code && bits_of(known.element) == type.bits && type.lanes == 1)
      return {known.element};
  }
  throw Error(ErrorKind::unsupported, "Cubist has no element type for DLPack's code " +
                                          std::to_string(type.code) + " with " +
                                          std::to_string(type.bits) + " bits and " +
                                          std::to_string(type.lanes) + " lanes");
}

DLDevice dlpack_device(const Device& device) {
  const DeviceProperties& properties = device.properties();
  const auto type = static_cast<DLDeviceType>(
      std::ranges::find(hal::backends(), properties.target.backend, &hal::Backend::name)
          ->dlpack_device_type);
  if (type == kDLCPU) return {kDLCPU, 0};
  return {type, std::stoi(properties.name.substr(properties.name.find(':') + 1))};
}

std::string name_of(DLDevice device) {
  if (device.device_type == kDLCPU) return "the host";
  for (const hal::Backend& backend : hal::backends()) {
    if (backend.dlpack_device_type == device.device_type)
      return std::string(backend.name) + ":" + std::to_string(device.device_id);
  }
  return "a device of type " + std::to_string(device.device_type);
}

[[noreturn]] void refuse(const std::string& reason) {
  throw Error(ErrorKind::invalid_argument, "cannot take the DLPack tensor: " + reason);
}

void require_reach(const Device& device, DLDevice home) {
  const DLDevice own = dlpack_device(device);
  // Pinned and managed memory serves the host, and the GPUs of the driver that made it.
  const bool is_cudas = home.device_type == kDLCUDAHost || home.device_type == kDLCUDAManaged;
  const bool is_for_both = (is_cudas && own.device_type != kDLROCM) ||
                           (home.device_type == kDLROCMHost && own.device_type != kDLCUDA);
  if (is_for_both || (home.device_type == own.device_type && home.device_id == own.device_id))
    return;
  refuse("it is on " + name_of(home) + ", but the stream is on " + device.properties().name);
}

/// The elements from the first to the last. It fills in the strides.
std::size_t span_of(const DLTensor& tensor, const Dimensions& shape, Dimensions& strides) {
  if (std::ranges::count(shape, 0) != 0) return 0;
  std::int64_t dense = 1;
  std::int64_t span = 1;
  for (int axis = tensor.ndim - 1; axis >= 0; --axis) {
    const std::int64_t extent = tensor.shape[axis];
    // Producers leave any stride on an axis of one element.
    const std::int64_t stride =
        tensor.strides != nullptr && extent > 1 ? tensor.strides[axis] : dense;
    if (stride < 0)
      refuse("axis " + std::to_string(axis) + " has the negative stride " + std::to_string(stride));
    strides[axis] = stride;
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(dense, extent, &dense) ||
        __builtin_mul_overflow(extent - 1, stride, &reach) ||
        __builtin_add_overflow(span, reach, &span)) {
      refuse("it spans 2^63 elements or more");
    }
  }
  return span;
}

bool is_read_only(const AnyTensor& tensor) {
  const runtime::Allocation* allocation = detail::BufferAccess::allocation(tensor.buffer());
  return allocation != nullptr && allocation->caution == runtime::Caution::read_only;
}

AnyTensor tensor_over(const Stream& stream, const DLTensor& given, const AdoptOptions& options,
                      runtime::Ordering ordering) {
  require_reach(stream.device(), given.device);
  const Type type = type_from(given.dtype);
  if (given.ndim < 0 || (given.ndim > 0 && given.shape == nullptr)) refuse("it has no shape");
  const Dimensions shape(std::span(given.shape, given.ndim));
  Dimensions strides = shape;
  const std::size_t count = span_of(given, shape, strides);
  void* first =
      given.data != nullptr ? static_cast<std::byte*>(given.data) + given.byte_offset : nullptr;
  return {runtime::adopt_pointer(stream, type, first, count, options, ordering), shape, strides};
}

template <class Managed>
AnyTensor take_over(const Stream& stream, Managed* tensor, bool read_only) {
  // It becomes ours only once nothing more can fail.
  const auto owned = std::make_shared<Managed*>(nullptr);
  const auto release = [owned] {
    if (*owned != nullptr && (*owned)->deleter != nullptr) (*owned)->deleter(*owned);
  };
  AnyTensor result =
      tensor_over(stream, tensor->dl_tensor, {.release = release, .read_only = read_only},
                  runtime::Ordering::by_address);
  *owned = tensor;
  return result;
}

template <class Managed>
Managed* hand_out(const Stream& stream, const AnyTensor& tensor) {
  struct Exported {
    AnyBuffer buffer;
    std::vector<std::int64_t> shape;
    std::vector<std::int64_t> strides;
    Managed managed{};
  };
  const Element element = tensor.element_type().element;
  const Spelling& spelling = *std::ranges::find(spellings, element, &Spelling::element);
  auto exported = std::make_unique<Exported>(
      Exported{.buffer = tensor.buffer(),
               .shape = {tensor.shape().begin(), tensor.shape().end()},
               .strides = {tensor.strides().begin(), tensor.strides().end()}});
  Managed& managed = exported->managed;
  managed.dl_tensor = {.data = pointer_of(stream, tensor.buffer()),
                       .device = dlpack_device(stream.device()),
                       .ndim = tensor.rank(),
                       .dtype = {.code = spelling.code, .bits = bits_of(element), .lanes = 1},
                       .shape = exported->shape.data(),
                       .strides = exported->strides.data(),
                       .byte_offset = 0};
  managed.deleter = [](Managed* self) { delete static_cast<Exported*>(self->manager_ctx); };
  managed.manager_ctx = exported.release();
  return &managed;
}

}  // namespace

AnyTensor runtime::view_dlpack(const Stream& stream, const DLTensor& tensor) {
  return tensor_over(stream, tensor, {}, Ordering::none);
}

AnyTensor from_dlpack(const Stream& stream, DLManagedTensor* tensor) {
  if (tensor == nullptr) refuse("it is null");
  return take_over(stream, tensor, false);
}

AnyTensor from_dlpack(const Stream& stream, DLManagedTensorVersioned* tensor) {
  if (tensor == nullptr) refuse("it is null");
  auto* versioned = reinterpret_cast<Versioned*>(tensor);
  if (versioned->major != Versioned{}.major) {
    throw Error(ErrorKind::unsupported, "cannot take a tensor of DLPack " +
                                            std::to_string(versioned->major) +
                                            ".x: ask its producer for version 1");
  }
  return take_over(stream, versioned, (versioned->flags & flag_read_only) != 0);
}

DLManagedTensorVersioned* to_dlpack_versioned(const Stream& stream, const AnyTensor& tensor) {
  auto* versioned = hand_out<Versioned>(stream, tensor);
  if (is_read_only(tensor)) versioned->flags = flag_read_only;
  return reinterpret_cast<DLManagedTensorVersioned*>(versioned);
}

DLManagedTensor* to_dlpack(const Stream& stream, const AnyTensor& tensor) {
  if (is_read_only(tensor)) {
    throw Error(ErrorKind::invalid_argument,
                "a DLManagedTensor cannot say that its buffer is read-only: use "
                "to_dlpack_versioned");
  }
  return hand_out<DLManagedTensor>(stream, tensor);
}

}  // namespace cubist
