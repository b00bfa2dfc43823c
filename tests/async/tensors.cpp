#include "async/tensors.hpp"

namespace cubist::test {
namespace {

const TensorKernel* current = nullptr;

void run_current(Tensors tensors, Comptime<int> /*serial*/) { (*current)(tensors); }

void convert(Slice<const Number> from, Slice<Number> to) {
  if_ (absolute_pos() < to.size())
    to[absolute_pos()] = cast(to.element_type(), from[absolute_pos()]);
}

}  // namespace

void run_tensors(const Device& device, const Grid& grid, const std::vector<AnyTensor>& tensors,
                 const TensorKernel& kernel, bool unchecked) {
  static int serial = 0;
  current = &kernel;
  const Tensors arguments(tensors.begin(), tensors.end());
  if (unchecked) {
    launch_unchecked<run_current>(device, grid, arguments, ++serial);
  } else {
    launch<run_current>(device, grid, arguments, ++serial);
  }
  device.sync();
}

AnyTensor tensor_of(const Device& device, Type type, const Dimensions& shape, const Ints& values) {
  const AnyBuffer buffer = device.empty(type, values.size());
  launch<convert>(device, cover(values.size()), device.upload(values), buffer);
  return {buffer, shape};
}

Ints ints_of(const Device& device, const AnyTensor& tensor) {
  const Buffer<int> ints = device.empty<int>(tensor.size());
  launch<convert>(device, cover(tensor.size()), tensor.buffer(), ints);
  return ints.read();
}

}  // namespace cubist::test
