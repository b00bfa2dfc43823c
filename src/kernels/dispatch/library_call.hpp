#pragma once

#include <functional>
#include <initializer_list>
#include <memory>
#include <string_view>

#include "cubist/runtime/any_tensor.hpp"
#include "cubist/runtime/stream.hpp"

namespace cubist::kernels {

/// Puts a call into the device's profile, if it has one, under the function's name and its tensors.
/// The calls that it makes of the library stay out.
class LibraryCall {
 public:
  LibraryCall(const Stream& stream, std::string_view function,
              std::initializer_list<std::reference_wrapper<const AnyTensor>> tensors);
  LibraryCall(const LibraryCall&) = delete;
  LibraryCall& operator=(const LibraryCall&) = delete;
  ~LibraryCall();

 private:
  struct Timed;
  std::unique_ptr<Timed> timed_;
};

}  // namespace cubist::kernels
