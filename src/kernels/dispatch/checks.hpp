#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "cubist/runtime/any_tensor.hpp"

namespace cubist::kernels {

/// `F32 {4, 8}`.
std::string describe(const AnyTensor& tensor);

/// Checks the arguments of one call. Errors are of kind `invalid_argument`, and start with the
/// function's name. `name` says which argument is meant, as in "the output".
struct Checker {
  struct Named {
    Named(std::string_view called, const AnyTensor& given) : name(called), tensor(&given) {}
    Named(std::string_view called, const std::optional<AnyTensor>& given)
        : name(called), tensor(given ? &*given : nullptr) {}

    std::string_view name;
    const AnyTensor* tensor;
  };

  std::string_view function;

  [[noreturn]] void refuse(const std::string& message) const;

  /// The axis counted from the first, where -1 is the last.
  [[nodiscard]] int axis(const AnyTensor& tensor, int axis) const;
  void shape(std::string_view name, const AnyTensor& tensor, const Dimensions& shape) const;
  /// The same, with any extent along one axis.
  void shape_but_for(int axis, std::string_view name, const AnyTensor& tensor,
                     const Dimensions& shape) const;
  [[nodiscard]] AnyTensor broadcast(std::string_view name, const AnyTensor& tensor,
                                    const Dimensions& shape) const;
  void one_axis(std::string_view name, const AnyTensor& tensor) const;
  void type(std::string_view name, const AnyTensor& tensor, Type type) const;
  void floats(std::string_view name, const AnyTensor& tensor) const;
  void integers(std::string_view name, const AnyTensor& tensor) const;
  /// For a tensor of integers, which must be able to hold `largest`.
  void counts_to(std::string_view name, const AnyTensor& tensor, std::uint64_t largest) const;
  /// Refuses an output that has one element at two positions, as a broadcast or a sliding window
  /// has.
  void writable(std::string_view name, const AnyTensor& tensor) const;
  /// For outputs that are written while the inputs are still being read. Each must also be
  /// writable, and share no element with another.
  void apart(std::initializer_list<Named> outputs, std::initializer_list<Named> inputs) const;
};

}  // namespace cubist::kernels
