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
  bool has_bias = gelu;
  std::uint64_t batches = 1;

  [[nodiscard]] double operations() const { return 2.0 * static_cast<double>(batches * m * n * k); }
};

/// A case's tensors, and some of its results in double precision.
struct Product {
  using enum Element;

  Product(const Device& device, const MatmulCase& c)
      : a(factor(device, c, c.m, c.k, c.order[0])),
        b(factor(device, c, c.k, c.n, c.order[1])),
        out(device.zeros(output_type(), c.batches * c.m * c.n), stacked(c, c.m, c.n)),
        bias(random_floats(c.has_bias ? c.n : 0, 30)),
        positions(sample_positions(out.shape(), 256)) {
    // cuBLAS takes its bias in the output's type.
    for (float& each : bias) each = bfloat16(each);
    const HostCopy left(a);
    const HostCopy right(b);
    const int last = out.rank() - 1;
    for (const Dimensions& at : positions) {
      double sum = c.has_bias ? bias[at[last]] : 0;
      Dimensions in_a = at;
      Dimensions in_b = at;
      for (std::uint64_t k = 0; k < c.k; ++k) {
        in_a[last] = in_b[last - 1] = k;
        sum += left[in_a] * right[in_b];
      }
      expected.push_back(c.gelu ? sum * std::erfc(-sum / std::numbers::sqrt2) / 2 : sum);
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
    if (order == 'n') return random_tensor(device, type, stacked(c, rows, columns), deviation);
    return random_tensor(device, type, stacked(c, columns, rows), deviation)
        .permute(c.batches > 1 ? std::vector{0, 2, 1} : std::vector{1, 0});
  }
  static Dimensions stacked(const MatmulCase& c, std::uint64_t rows, std::uint64_t columns) {
    return c.batches > 1 ? Dimensions{c.batches, rows, columns} : Dimensions{rows, columns};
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
