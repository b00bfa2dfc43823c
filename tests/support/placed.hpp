#pragma once

// Tensors in several layouts, written and read by plain host code.

#include <cstdint>
#include <functional>
#include <vector>

#include <cubist/kernels.hpp>

#include "support/every_device.hpp"
#include "support/run.hpp"

namespace cubist::test {

/// In row-major order.
using Values = std::vector<double>;

enum class Lay {
  dense,
  shifted,     ///< Dense, but from the buffer's second element.
  transposed,  ///< The first axis runs fastest.
  stepped,     ///< Every other element.
};

/// A tensor in a buffer whose other elements must stay as they are.
class Placed {
 public:
  /// Without values, it holds a number that no test expects.
  Placed(const Device& device, Element element, const Dimensions& shape, Lay lay = Lay::dense,
         const Values& values = {});

  operator const AnyTensor&() const { return tensor_; }
  const AnyTensor* operator->() const { return &tensor_; }
  [[nodiscard]] Values read() const;

 private:
  [[nodiscard]] std::vector<std::size_t> offsets() const;

  AnyBuffer whole_;
  AnyTensor tensor_;
};

std::size_t size_of(const Dimensions& shape);
/// The same in every run.
Values random_integers(std::size_t count, std::int64_t low, std::int64_t high);
Values read(const AnyTensor& contiguous);

/// @{
/// A stable sort with NaN above every number: the keys' positions, and the keys.
Values order_of(const Values& keys, bool descending);
Values sorted(const Values& keys, bool descending);
/// @}

/// Replaces each line along an axis by one of `length` values.
Values map_lines(const Values& values, const Dimensions& shape, int axis, std::size_t length,
                 const std::function<Values(const Values&)>& change);

/// NaN equals NaN. Reports the first difference.
void expect_values(const Values& found, const Values& expected, double relative = 0,
                   double absolute = 0, Location where = Location::current());

/// One shape to try a kernel on.
struct Case {
  Dimensions shape;
  int axis;
  Lay input = Lay::dense;
  Lay output = Lay::dense;
};
std::ostream& operator<<(std::ostream& stream, const Case& tried);

}  // namespace cubist::test
