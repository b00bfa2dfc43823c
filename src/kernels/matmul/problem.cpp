#include "kernels/matmul/problem.hpp"

#include <numeric>

#include "cubist/kernels/map.hpp"
#include "cubist/kernels/reduce.hpp"
#include "kernels/dispatch/tile_products.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/dense_axis.hpp"

namespace cubist::kernels {
namespace {

constexpr Checker check{"matmul"};

std::uint64_t rows_of(const AnyTensor& matrices) { return matrices.shape()[matrices.rank() - 2]; }
std::uint64_t columns_of(const AnyTensor& matrices) {
  return matrices.shape()[matrices.rank() - 1];
}

/// The batch axes of `stack`, then these two.
Dimensions stacked(const AnyTensor& stack, std::uint64_t rows, std::uint64_t columns) {
  Dimensions shape = stack.shape();
  shape[shape.rank() - 2] = rows;
  shape[shape.rank() - 1] = columns;
  return shape;
}

bool broadcasts(const Dimensions& from, const Dimensions& to) {
  const int added = to.rank() - from.rank();
  for (int axis = 0; added >= 0 && axis < from.rank(); ++axis) {
    if (from[axis] != 1 && from[axis] != to[added + axis]) return false;
  }
  return added >= 0;
}

const char* error_in(const AnyTensor& a, const AnyTensor& b, const AnyTensor& out) {
  if (std::min({a.rank(), b.rank(), out.rank()}) < 2) return "each needs at least two axes";
  if (columns_of(a) != rows_of(b)) return "a must have as many columns as b has rows";
  if (rows_of(out) != rows_of(a) || columns_of(out) != columns_of(b))
    return "the output must have the rows of a and the columns of b";
  for (const AnyTensor* operand : {&a, &b}) {
    if (!broadcasts(operand->shape(), stacked(out, rows_of(*operand), columns_of(*operand))))
      return "the leading axes of a and b must broadcast to those of the output";
  }
  const Type type = a.element_type();
  const Type other = b.element_type();
  const bool match = type.bytes() == 1 ? other.bytes() == 1 && !type.is_bool() &&
                                             !other.is_bool() && type.is_float() == other.is_float()
                                       : type.is_float() && type == other;
  if (!match)
    return "a and b must both hold F64, F32, F16 or BF16, or hold 8-bit integers, or 8-bit floats";
  if (out.element_type().is_bool()) return "the output must hold numbers";
  if (out.buffer().overlaps(a.buffer()) || out.buffer().overlaps(b.buffer()))
    return "the output must not overlap a or b";
  return nullptr;
}

std::optional<AnyTensor> spread(std::string_view name, const std::optional<AnyTensor>& scale,
                                const Dimensions& shape, const AnyTensor& out) {
  if (!scale) return std::nullopt;
  check.type(name, *scale, type_of<F32>);
  if (!broadcasts(scale->shape(), shape)) {
    check.refuse(std::string(name) + " is " + describe(*scale) + ", but must broadcast to " +
                 shape.to_string());
  }
  if (out.buffer().overlaps(scale->buffer()))
    check.refuse("the output must not overlap " + std::string(name));
  return scale->broadcast(out.shape());
}

/// They keep their order, since the epilogue is told the number of the batch.
void merge_batch_axes(MatmulProblem& problem) {
  std::array<AnyTensor*, 6> tensors{&problem.out, &problem.a, &problem.b};
  std::size_t count = 3;
  if (problem.a_scale) tensors[count++] = &*problem.a_scale;
  if (problem.b_scale) tensors[count++] = &*problem.b_scale;
  if (problem.offsets) tensors[count++] = &*problem.offsets;
  std::array<int, max_rank> axes{};
  std::iota(axes.begin(), axes.end(), 0);
  merge_axes_in_place(std::span(tensors).first(count),
                      std::span(axes).first(problem.out.rank() - 2));
}

/// The epilogue of a part of the output.
struct Shifted {
  MatmulEpilogue epilogue;
  std::array<Index, 3> origin;

  Vec<Number> operator()(const Vec<Number>& results, const Index& batch, const Index& row,
                         const Index& column) const {
    return epilogue(results, origin[0] + batch, origin[1] + row, origin[2] + column);
  }
};

}  // namespace

MatmulProblem MatmulProblem::of(const AnyTensor& a, const AnyTensor& b, const AnyTensor& out,
                                const MatmulOptions& options, const std::string& a_is,
                                const std::string& b_is) {
  if (const char* error = error_in(a, b, out)) {
    check.refuse("a is " + (a_is.empty() ? describe(a) : a_is) + ", b is " +
                 (b_is.empty() ? describe(b) : b_is) + " and the output is " + describe(out) +
                 ", but " + error);
  }
  check.writable("the output", out);
  const std::uint64_t m = rows_of(a);
  const std::uint64_t n = columns_of(b);
  const std::uint64_t k = columns_of(a);
  const Type type = a.element_type();
  MatmulProblem problem{.a = a.broadcast(stacked(out, m, k)),
                        .b = b.broadcast(stacked(out, k, n)),
                        .out = out,
                        .batches = out.size() == 0 ? 0 : out.size() / m / n,
                        .m = m,
                        .n = n,
                        .k = k,
                        .operand = options.tf32 && type == type_of<F32> ? type_of<Tf32>
                                   : b.element_type() == type_of<U8>    ? type_of<U8>
                                                                        : type,
                        .accumulator = sum_type_of(type),
                        .scale = options.scale,
                        .a_scale = spread("a_scale", options.a_scale, stacked(out, m, 1), out),
                        .b_scale = spread("b_scale", options.b_scale, stacked(out, 1, n), out),
                        .epilogue = options.epilogue,
                        .wants_all = !options.algorithm.empty()};
  merge_batch_axes(problem);
  return problem;
}

MatmulProblem MatmulProblem::sliced(int axis, std::uint64_t first, std::uint64_t count) const {
  const int columns = out.rank() - 1;
  MatmulProblem part = *this;
  part.out = out.slice(axis, first, count);
  if (axis != columns) part.a = a.slice(axis, first, count);
  if (axis != columns - 1) part.b = b.slice(axis, first, count);
  for (std::optional<AnyTensor>* tensor : {&part.a_scale, &part.b_scale, &part.offsets}) {
    if (*tensor) *tensor = (*tensor)->slice(axis, first, count);
  }
  part.m = rows_of(part.out);
  part.n = columns_of(part.out);
  part.batches = part.out.size() / part.m / part.n;
  if (epilogue) {
    part.epilogue = Shifted{epilogue,
                            {axis < columns - 1 ? first * (batches / out.shape()[axis]) : 0,
                             axis == columns - 1 ? first : 0, axis == columns ? first : 0}};
  }
  merge_batch_axes(part);
  return part;
}

// Matrix units want one signedness. Flipping the top bit of the smaller operand moves it by 128,
// and the sums of the other operand's lines make up for that.
MatmulProblem with_one_signedness(const Stream& stream, const MatmulProblem& problem) {
  MatmulProblem result = problem;
  const bool flips_a = without_repeats(problem.a, 2).size() <= without_repeats(problem.b, 2).size();
  AnyTensor& flipped = flips_a ? result.a : result.b;
  const AnyTensor other = without_repeats(flips_a ? problem.b : problem.a, 2);
  const AnyTensor source = without_repeats(flipped, 2);
  const AnyTensor target =
      flips_a ? empty(stream, other.element_type(), source.shape())
              : transposed(empty(stream, other.element_type(), transposed(source).shape()));
  map(stream, {as_bits(source)}, as_bits(target), [](const U8& x) { return x ^ 0x80; });
  flipped = target.broadcast(flipped.shape());

  const int k_axis = other.rank() - (flips_a ? 2 : 1);
  const AnyTensor sums = empty(stream, type_of<I32>, with_axis(other.shape(), k_axis, 1));
  reduce(stream, other, sums, Reduction::sum, {.axes = {k_axis}});
  if (other.element_type() == type_of<U8>)
    map(stream, {sums}, sums, [](const I32& x) { return -x; });
  result.operand = other.element_type();
  result.offsets = sums.broadcast(problem.out.shape());
  return result;
}

Dimensions MatmulProblem::batch_shape() const {
  return std::span(out.shape().begin(), out.shape().end() - 2);
}

Work MatmulProblem::work() const {
  const auto bytes = [](const AnyTensor& tensor) {
    return static_cast<double>(std::min<std::uint64_t>(tensor.size(), tensor.buffer().size()) *
                               tensor.element_type().bytes());
  };
  return {.bytes = bytes(a) + bytes(b) + bytes(out),
          .operations = 2 * static_cast<double>(out.size()) * static_cast<double>(k),
          .element = operand.element};
}

}  // namespace cubist::kernels
