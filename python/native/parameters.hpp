#pragma once

// The arguments of a Python kernel or function, which the front end has flattened into leaves.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "arrays.hpp"
#include "cubist/kernels/quantize.hpp"
#include "tracing.hpp"

namespace cubist::python {

enum class Passing : std::uint8_t {
  scalar,
  slice,
  tensor,
  tiled_tensor,
  divisor,
  quantized_part,  ///< The codes, the scales or the zero points of the next `quantized`.
  quantized,
};

/// What a parameter asks of one argument.
struct Leaf {
  std::string name;
  Passing passing;
  std::optional<Element> element;  ///< Else the array's own, which must be of the family.
  detail::Family family;
  int width;
  std::optional<int> rank;

  [[nodiscard]] bool is_array() const {
    return passing != Passing::scalar && passing != Passing::divisor &&
           passing != Passing::quantized;
  }
};

/// The storage, the stored shape, the block, and whether the tensor is transposed.
using QuantizedFormat =
    std::tuple<kernels::Storage, std::vector<std::uint64_t>, std::vector<std::uint64_t>, bool>;
/// The argument of a leaf that is no array.
using HostValue = std::variant<Handle, QuantizedFormat>;

/// A kernel or a function with its compile-time values. The front end makes one for each set.
struct Signature {
  std::string name;
  std::vector<Leaf> leaves;
  /// Python has no `const`, so an array counts as read-only until a recording stores to it.
  std::vector<bool> written;
  detail::Identity identity{};
};

class Parameters final : public detail::ErasedParameter {
 public:
  /// The arguments that are no arrays. The others are added to `arrays`.
  static std::vector<HostValue> gather(const Signature& signature, nb::handle arguments,
                                       Arrays& arrays);

  /// It needs no GIL. The leaves take `values` and `arrays` in order.
  Parameters(std::shared_ptr<Signature> signature, std::vector<bool> written,
             const std::vector<HostValue>& values, const std::vector<AnyTensor>& arrays);

  void collect(detail::CollectArguments& visitor) const override;
  void bind(detail::BindParameters& visitor) override;
  /// Once they are bound: an object for each leaf.
  [[nodiscard]] nb::list objects() const;
  [[nodiscard]] const std::vector<bool>& written() const { return written_; }

 private:
  using Argument = std::variant<Handle, Slice<AnyValue>, Tensor<AnyValue>, TiledTensor<Number>,
                                Divisor, kernels::QuantizedView, std::monostate>;

  static Argument argument_of(const Leaf& leaf, AnyTensor tensor);

  std::shared_ptr<Signature> signature_;
  std::vector<bool> written_;
  std::vector<Argument> arguments_;
  std::vector<Element> elements_;  ///< `AnyValue` cannot say `Bool` or `Tf32` for itself.
};

}  // namespace cubist::python
