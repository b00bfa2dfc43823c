#pragma once

// Another library's array, through DLPack.

#include <memory>
#include <string>

#include "precompiled.hpp"
#include "runtime/interop/dlpack_versioned.hpp"

namespace cubist::python {

class ForeignArray {
 public:
  /// Raises a `TypeError` or a `ValueError` that starts with `name` if `object` is no such array.
  ForeignArray(nb::handle object, const std::string& name);

  [[nodiscard]] bool is_on_host() const;
  [[nodiscard]] bool is_read_only() const { return is_read_only_; }
  /// Of one that is not on the host: `cuda:0`, and its library's current stream there.
  [[nodiscard]] std::string device_name() const;
  [[nodiscard]] void* native_stream() const { return stream_; }
  [[nodiscard]] std::byte* first_byte() const;

  /// Without `keeps_alive`, the memory is held only as long as this object, if its library
  /// frees it in the order of `native_stream`.
  [[nodiscard]] AnyTensor adopted(const Stream& stream, bool keeps_alive) const;

 private:
  bool take_directly(nb::handle object);
  void take_capsule(nb::handle object, const std::string& name);
  template <class Managed>
  void own(Managed* managed);

  std::shared_ptr<const DLTensor> tensor_;
  void* stream_ = nullptr;
  bool frees_in_stream_order_ = true;
  bool is_read_only_ = false;
};

/// Raises the version of one of PyTorch's tensors. Other arrays have none.
void announce_write(nb::handle array);

/// The capsule that `__dlpack__` gives.
nb::object dlpack_capsule(const Stream& stream, const AnyTensor& tensor, bool is_versioned);

}  // namespace cubist::python
