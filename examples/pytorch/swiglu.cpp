// A kernel behind a C function, which swiglu.py calls with PyTorch's tensors and stream, and
// mapped.py with NumPy's arrays.

#include <exception>
#include <string>

#include <cubist/cubist.hpp>
#include <cubist/runtime/interop.hpp>

using namespace cubist;

namespace {

/// For tensors of any strides and any kind of float.
void swiglu(Tensor<const Float> gate, Tensor<const Float> up, Slice<Float> out) {
  Index i = absolute_pos();
  if_ (i >= out.size()) return;
  Index row = i / gate.shape(1);
  Index column = i % gate.shape(1);
  F32 x = cast<F32>(gate[{row, column}]);
  out[i] = cast<Float>(out.element_type(), x / (1 + exp(-x)) * cast<F32>(up[{row, column}]));
}

using Managed = DLManagedTensorVersioned;

Managed* run(const Stream& stream, Managed*& given_gate, Managed*& given_up) {
  const AnyTensor gate = from_dlpack(stream, given_gate);
  given_gate = nullptr;
  const AnyTensor up = from_dlpack(stream, given_up);
  given_up = nullptr;
  if (gate.rank() != 2 || gate.shape() != up.shape()) {
    throw Error(ErrorKind::invalid_argument, "swiglu takes two matrices of one shape, not " +
                                                 gate.shape().to_string() + " and " +
                                                 up.shape().to_string());
  }
  const AnyTensor out(stream.empty(gate.element_type(), gate.size()), gate.shape());
  launch<swiglu>(stream, cover(out.size()), gate, up, out.buffer());
  return to_dlpack_versioned(stream, out);
}

}  // namespace

/// Nulls each tensor that it takes ownership of. Returns null on success, or an error message
/// that is valid until the thread's next call.
extern "C" const char* cubist_swiglu(const char* device_name, void* cuda_stream, Managed** gate,
                                     Managed** up, Managed** out) {
  thread_local std::string message;
  try {
    const Device device = Device::open(device_name);
    *out = run(device.properties().is_gpu ? adopt_stream(device, cuda_stream) : Stream(device),
               *gate, *up);
    return nullptr;
  } catch (const std::exception& error) {
    message = error.what();
    return message.c_str();
  }
}
