#pragma once

// Tensors of doubles on the host, for references.

#include <functional>

#include "support/placed.hpp"
#include "support/tensors.hpp"

namespace cubist::test {

/// In row-major order.
inline void for_each_position(const Dimensions& shape,
                              const std::function<void(const Dimensions&)>& visit) {
  Dimensions at = shape;
  for (std::size_t flat = 0, count = size_of(shape); flat < count; ++flat) {
    std::size_t rest = flat;
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      at[axis] = rest % shape[axis];
      rest /= shape[axis];
    }
    visit(at);
  }
}

struct HostTensor {
  explicit HostTensor(const Dimensions& extents) : shape(extents), values(size_of(extents)) {}
  HostTensor(const Dimensions& extents, Values all) : shape(extents), values(std::move(all)) {}
  HostTensor(const TestTensor& tensor)
      : HostTensor(tensor.tensor.shape(), tensor.elements(tensor.tensor.shape())) {}

  [[nodiscard]] std::size_t flat(const Dimensions& at) const {
    std::size_t place = 0;
    for (const std::uint64_t *extent = shape.begin(), *own = at.begin(); own != at.end();
         ++extent, ++own)
      place = (place * *extent) + *own;
    return place;
  }
  double& operator[](const Dimensions& at) { return values[flat(at)]; }
  double operator[](const Dimensions& at) const { return values[flat(at)]; }

  Dimensions shape;
  Values values;
};

/// Sums, and how far each may be off.
struct Sums {
  explicit Sums(const Dimensions& shape) : values(shape), errors(shape) {}

  void add(const Dimensions& at, double term, double relative_error) {
    const std::size_t place = values.flat(at);
    values.values[place] += term;
    errors.values[place] += std::abs(term) * relative_error;
  }
  void expect_in(const TestTensor& tensor, const std::function<void()>& write) const {
    tensor.expect_written(write, values.values, errors.values);
  }

  HostTensor values;
  HostTensor errors;
};

inline AnyTensor uploaded(const Device& device, Type type, const Dimensions& shape,
                          const Values& values) {
  return {upload_reals(device, type, values), shape};
}

}  // namespace cubist::test
