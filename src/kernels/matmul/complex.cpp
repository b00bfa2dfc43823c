// A complex product as one real product. A row of `a` is already `re, im, re, im...`, and each
// element of `b` becomes the 2 x 2 matrix that multiplies such a pair by it.

#include "cubist/kernels/map.hpp"
#include "cubist/kernels/matmul.hpp"
#include "kernels/dispatch/checks.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/positions.hpp"

namespace cubist::kernels {
namespace {

constexpr Checker check{"complex_matmul"};

/// From `{..., K, N, 2}` to `{..., 2 K, 2 N}`.
void expand_pairs(Tensor<const Number> from, Tensor<Number> to, Positions positions,
                  Bool conjugates_a, Bool conjugates_b) {
  if_ (!positions.exists()) return;
  const Coordinates at = positions.own();
  const Index row = at[at.size() - 2];
  const Index column = at.back();
  Coordinates source(at.begin(), at.end() - 2);
  for (const Index& coordinate : {row / 2, column / 2, (row + column) % 2})
    source.push_back(coordinate);
  const Bool of_imaginary = row % 2 == 1;
  const Bool is_negated = (of_imaginary & (column % 2 == 0)) ^ (of_imaginary & conjugates_a) ^
                          ((source.back() == 1) & conjugates_b);
  const Number part = from[source];
  to[at] = select(is_negated, -part, part);
}

/// With the last two axes as one, and the rows times `row_factor`.
Dimensions real_shape(const AnyTensor& tensor, std::uint64_t row_factor = 1) {
  Dimensions shape = leading_shape(tensor);
  shape[-1] *= 2;
  shape[-2] *= row_factor;
  return shape;
}

const char* error_in(const AnyTensor& a, const AnyTensor& b, const AnyTensor& out) {
  for (const AnyTensor* tensor : {&a, &b, &out}) {
    if (tensor->rank() < 3 || last_extent(*tensor) != 2 || !tensor->element_type().is_float())
      return "each must hold floats, in matrices with a further last axis of 2";
  }
  if (a.element_type() != b.element_type()) return "a and b must have one type";
  if (a.shape()[-2] != b.shape()[-3]) return "a must have as many columns as b has rows";
  if (out.shape()[-3] != a.shape()[-3] || out.shape()[-2] != b.shape()[-2])
    return "the output must have the rows of a and the columns of b";
  for (const AnyTensor* operand : {&a, &b}) {
    for (int axis = -4; axis >= -operand->rank(); --axis) {
      if (axis < -out.rank() ||
          (operand->shape()[axis] != 1 && operand->shape()[axis] != out.shape()[axis]))
        return "the leading axes of a and b must broadcast to those of the output";
    }
  }
  return nullptr;
}

}  // namespace

void complex_matmul(const Stream& stream, const AnyTensor& a, const AnyTensor& b,
                    const AnyTensor& out, const ComplexMatmulOptions& options) {
  if (const char* error = error_in(a, b, out)) {
    check.refuse("a is " + describe(a) + ", b is " + describe(b) + " and the output is " +
                 describe(out) + ", but " + error);
  }
  check.apart({{"the output", out}}, {{"a", a}, {"b", b}});
  if (out.size() == 0 || a.size() == 0) return fill(stream, out, 0);
  const LibraryCall call(stream, check.function, {a, b});
  const AnyTensor right = without_repeats(b, 3);
  const AnyTensor expanded = empty(stream, b.element_type(), real_shape(right, 2));
  const auto [positions, grid] = Positions::of(target_of(stream), expanded);
  launch_unchecked<expand_pairs>(stream, grid, right, expanded, positions, options.conjugates_a,
                                 options.conjugates_b);
  const AnyTensor left = apart_from(stream, without_repeats(a, 3), out);
  const std::optional<AnyTensor> in_place = reshaped(out, real_shape(out));
  const AnyTensor results =
      in_place ? *in_place : empty(stream, out.element_type(), real_shape(out));
  matmul(stream, reshaped_or_copied(stream, left, real_shape(left)), expanded, results,
         {.tf32 = options.tf32});
  if (!in_place) copy(stream, results.reshape(out.shape()), out);
}

}  // namespace cubist::kernels
