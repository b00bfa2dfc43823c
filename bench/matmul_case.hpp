#pragma once

// A matrix product to time on any device: its shape, its random operands and the check of a result.

#include <algorithm>
#include <map>
#include <numbers>
#include <string_view>

#include "data.hpp"
#include "random_tensor.hpp"

namespace cubist::bench {

struct MatmulCase {
  const char* name;
  double target;
  Element factor;
  std::uint64_t m;
  std::uint64_t n = m;
  std::uint64_t k = m;
  std::string_view order = "nn";  ///< A `t` for an operand that is column-major.
  const char* backend = "cuda";
  bool gelu = false;
};

/// A case's tensors, and some of its results in double precision.
struct Product {
  using enum Element;

  Product(const Device& device, const MatmulCase& c)
      : a(factor(device, c, c.m, c.k, c.order[0])),
        b(factor(device, c, c.k, c.n, c.order[1])),
        out(device.zeros(output_type(), c.m * c.n), {c.m, c.n}),
        bias(random_floats(c.gelu ? c.n : 0, 30)),
        positions(sample_positions(out.shape(), 256)) {
    const HostCopy left(a);
    const HostCopy right(b);
    for (const Dimensions& at : positions) {
      double sum = 0;
      for (std::uint64_t k = 0; k < c.k; ++k) sum += left[{at[0], k}] * right[{k, at[1]}];
      if (c.gelu)
        sum = (sum + bias[at[1]]) * std::erfc(-(sum + bias[at[1]]) / std::numbers::sqrt2) / 2;
      expected.push_back(sum);
    }
    // Of a typical result, which is the square root of K.
    const std::map<Element, double> error{{bf16, 0x1p-7}, {e4m3, 0x1p-6}, {f16, 0x1p-10},
                                          {tf32, 0x1p-8}, {f32, 0x1p-15}, {i8, 0}};
    tolerance = error.at(c.factor);
    typical = std::sqrt(static_cast<double>(c.k));
  }

  static AnyTensor factor(const Device& device, const MatmulCase& c, std::uint64_t rows,
                          std::uint64_t columns, char order) {
    const Type type{c.factor == tf32 ? f32 : c.factor};
    const float deviation = type.is_integer() ? 32 : 1;
    if (order == 'n') return random_tensor(device, type, {rows, columns}, deviation);
    return random_tensor(device, type, {columns, rows}, deviation).permute({1, 0});
  }
  [[nodiscard]] Type output_type() const {
    if (a.element_type().bytes() > 1) return a.element_type();
    return {a.element_type().is_float() ? bf16 : i32};
  }

  void require_right(const std::string& whose, const HostCopy& found) const {
    for (std::size_t k = 0; k < positions.size(); ++k) {
      require_within(whose, positions[k], found[positions[k]], expected[k],
                     tolerance * std::max(typical, std::abs(expected[k])));
    }
  }

  AnyTensor a;
  AnyTensor b;
  AnyTensor out;
  std::vector<float> bias;
  std::vector<Dimensions> positions;
  std::vector<double> expected;
  double tolerance;
  double typical;
};

}  // namespace cubist::bench
