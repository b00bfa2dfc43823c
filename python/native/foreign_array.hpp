#pragma once

// Another library's array, through DLPack.

#include <memory>
#include <string>

#include "precompiled.hpp"
#include "runtime/interop/dlpack_versioned.hpp"
#include "runtime/interop/loans.hpp"

namespace cubist::python {

struct ArrayType;

/// It does not hold `object`, which must outlast it.
class ForeignArray {
 public:
  /// Raises a `TypeError` or a `ValueError` that starts with `name` if `object` is no such array.
  ForeignArray(nb::handle object, const std::string& name);
  ForeignArray(const ForeignArray&) = delete;
  ForeignArray& operator=(const ForeignArray&) = delete;

  [[nodiscard]] bool is_on_host() const;
  [[nodiscard]] bool is_read_only() const { return is_read_only_; }
  /// Of one that is not on the host: `cuda:0` or `hip:0`, and its library's current stream there.
  [[nodiscard]] std::string device_name() const;
  [[nodiscard]] void* native_stream() const { return stream_; }
  /// Whether that stream is known never to be destroyed. It may take the GIL.
  [[nodiscard]] bool has_lasting_stream() const;
  [[nodiscard]] DLDevice location() const { return tensor_->device; }
  [[nodiscard]] std::byte* first_byte() const;

  /// Without `keeps_alive`, the memory is held only as long as this object, if its library
  /// frees it in the order of `native_stream`. It may take the GIL.
  [[nodiscard]] AnyTensor adopted(const Stream& stream, bool keeps_alive) const;
  /// Null unless it may be borrowed.
  [[nodiscard]] const runtime::TensorDescription* description() const {
    return owned_ == nullptr ? &viewed_ : nullptr;
  }
  /// As `runtime::borrow_tensor`; null if it must be adopted.
  [[nodiscard]] const AnyTensor* borrowed(const Stream& stream) const;

  /// Raises the version of one of PyTorch's tensors. Other arrays have none. It needs the GIL.
  void announce_write() const;

 private:
  bool take_directly();
  bool take_view();
  void take_capsule(const std::string& name);
  template <class Managed>
  void own(Managed* managed);

  nb::handle object_;
  const ArrayType& type_;
  const DLTensor* tensor_ = nullptr;  ///< One of the next two.
  std::shared_ptr<const DLTensor> owned_;
  DLTensor view_{};
  runtime::TensorDescription viewed_;
  void* stream_ = nullptr;
  bool frees_in_stream_order_ = true;
  bool is_read_only_ = false;
};

/// The capsule that `__dlpack__` gives.
nb::object dlpack_capsule(const Stream& stream, const AnyTensor& tensor, bool is_versioned);

}  // namespace cubist::python
