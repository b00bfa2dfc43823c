#pragma once

#include <optional>

#include "cubist/kernels/reduce.hpp"
#include "kernels/dispatch/checks.hpp"
#include "kernels/dispatch/launch.hpp"
#include "kernels/numerics/summation.hpp"

namespace cubist::kernels {

/// The operator of a reduction or a scan, as a kernel parameter.
struct Combiner {
  /// Each refuses tensors that it does not suit.
  static Combiner of(const Checker& check, Reduction reduction, const AnyTensor& input,
                     const AnyTensor& output);
  static Combiner of(const Checker& check, const Operator& custom, const AnyTensor& input,
                     const AnyTensor& output);

  [[nodiscard]] bool finds_position() const {
    return *reduction == Reduction::argmin || *reduction == Reduction::argmax;
  }
  [[nodiscard]] bool adds() const {
    return !custom && (*reduction == Reduction::sum || *reduction == Reduction::mean);
  }
  /// Whether its errors grow with the length of a chain of operations.
  [[nodiscard]] bool rounds() const { return type->is_float() && (adds() || custom); }
  /// As many values of its type as fill the registers of `words` 32-bit ones.
  [[nodiscard]] int values_in(int words) const { return type->bytes() == 8 ? words / 2 : words; }

  [[nodiscard]] Number identity() const;
  Number operator()(const Number& a, const Number& b) const;
  /// Nothing is known of a user's operator, so its blocks meet without compensation.
  void end_block(Accumulator<Number>& running) const;
  /// How many operations to chain before that.
  [[nodiscard]] int block_length() const { return custom ? 32 : 8; }

  Comptime<Type> type;  ///< In which it computes.
  Comptime<Reduction> reduction;
  std::optional<Operator> custom;  ///< In place of `reduction`.
};

template <auto Kernel, class... Arguments>
void launch_combining(const Combiner& combine, const Arguments&... arguments) {
  launch_with<Kernel>(combine.custom.has_value(), {}, arguments...);
}

/// `F64` if either tensor holds it, and else `F32`.
Type float_type_for(const AnyTensor& input, const AnyTensor& output);

}  // namespace cubist::kernels
