#pragma once

// The arguments of a Python kernel or function, which the front end has flattened into leaves.

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <optional>
#include <span>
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

/// A character for each leaf, 0 or 1. A short string is copied with no allocation.
using Flags = std::string;

/// A kernel or a function with its compile-time values. The front end makes one for each set.
struct Signature {
  std::string name;
  std::vector<Leaf> leaves;
  /// Python has no `const`, so an array counts as read-only until a recording stores to it.
  Flags written;
  detail::Identity identity{};
};

class Parameters final : public detail::ErasedParameter {
 public:
  using Values = std::pmr::vector<HostValue>;

  /// Adds each item of `leaves` to `values` or to `arrays`.
  static void gather(const Signature& signature, std::span<PyObject* const> leaves, Values& values,
                     Arrays& arrays);

  /// It needs no GIL. The leaves take `values` and `arrays` in order. It allocates where `values`
  /// does, and a copy on the heap.
  Parameters(std::shared_ptr<Signature> signature, Flags written, const Values& values,
             const Arrays& arrays);

  /// Takes the scalars of another call of the signature, whose arrays are the same. False if it has
  /// other values too, or writes other arrays.
  [[nodiscard]] bool update(const Flags& written, const Values& values);

  void collect(detail::CollectArguments& visitor) const override;
  void bind(detail::BindParameters& visitor) override;
  /// Once they are bound: an object for each leaf.
  [[nodiscard]] nb::list objects() const;
  [[nodiscard]] std::vector<bool> written() const { return {written_.begin(), written_.end()}; }

 private:
  using Argument = std::variant<Handle, Slice<AnyValue>, Tensor<AnyValue>, TiledTensor<Number>,
                                Divisor, kernels::QuantizedView, std::monostate>;

  void add_array(const Leaf& leaf, const AnyTensor& tensor);

  std::shared_ptr<Signature> signature_;
  Flags written_;
  std::pmr::vector<Argument> arguments_;
  std::pmr::vector<Element> elements_;  ///< `AnyValue` cannot say `Bool` or `Tf32` for itself.
};

}  // namespace cubist::python
