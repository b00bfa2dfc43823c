#include "kernels/matmul/output.hpp"

namespace cubist::kernels {
namespace {

Coordinates position(const MatmulOutput& output, const Index& batch, const Index& row,
                     const Index& column) {
  Coordinates at = unflatten(batch, output.batch_shape);
  at.push_back(row);
  at.push_back(column);
  return at;
}

Vec<Number> lanes_of(const Vec<Number>& whole, int first, int count) {
  if (count == whole.width()) return whole;
  Vec<Number> part(whole.type().with_width(count), 0);
  for (int lane = 0; lane < count; ++lane) part[lane] = whole[first + lane];
  return part;
}

Vec<Number> scaled(const MatmulOutput& output, const Vec<Number>& sums, Coordinates at) {
  if (!output.scale && !output.a_scale && !output.b_scale) return sums;
  Vec<F32> results = cast<F32>(sums);
  if (output.a_scale) results *= (*output.a_scale)[at];
  for (int lane = 0; output.b_scale && lane < results.width(); ++lane) {
    results[lane] *= (*output.b_scale)[at];
    at.back() += 1;
  }
  if (output.scale) results *= *output.scale;
  return cast<Number>(results);
}

}  // namespace

MatmulOutput MatmulOutput::of(const MatmulProblem& problem) {
  const AnyTensor& out = problem.out;
  const bool is_aligned = out.buffer().offset_bytes() % vector_bytes == 0;
  const int widest = vector_bytes / static_cast<int>(out.element_type().bytes());
  return {.out = out,
          .batch_shape = divisors(problem.batch_shape()),
          .scale = problem.scale != 1 ? std::optional<F32>(problem.scale) : std::nullopt,
          .a_scale = problem.a_scale,
          .b_scale = problem.b_scale,
          .epilogue = problem.epilogue,
          .width = is_aligned ? out.widest_vector(widest) : 1};
}

Index MatmulOutput::start_of(const Tensor<const Number>& matrices, const Index& batch) const {
  return matrices.layout().offset(position(*this, batch, 0, 0));
}

void MatmulOutput::store(const Vec<Number>& sums, const Index& batch, const Index& row,
                         const Index& column) const {
  const int count = std::min(*width, sums.width());
  const auto vectors = out.data().as<Vec<Number>>(out.element_type().with_width(count));
  for (int first = 0; first < sums.width(); first += count) {
    const Index start = column + first;
    if_ ((row < rows()) & (start < columns())) {
      vectors[out.layout().offset(position(*this, batch, row, start)) / count] =
          finish_inside(lanes_of(sums, first, count), batch, row, start);
    }
  }
}

Vec<Number> MatmulOutput::finish_inside(const Vec<Number>& sums, const Index& batch,
                                        const Index& row, const Index& column) const {
  const Type type = out.element_type();
  const Vec<Number> results = scaled(*this, sums, position(*this, batch, row, column));
  if (!epilogue) return cast(type, results);
  const Vec<Number> given = cast(type, call([&] { return epilogue(results, batch, row, column); }));
  return {type.with_width(sums.width()), given};
}

Vec<Number> MatmulOutput::finish(const Vec<Number>& sums, const Index& batch, const Index& row,
                                 const Index& column) const {
  if (!reads_positions()) return finish_inside(sums, batch, row, column);
  const int count = std::min(*width, sums.width());
  Vec<Number> results(out.element_type().with_width(sums.width()), 0);
  for (int first = 0; first < sums.width(); first += count) {
    const Index start = column + first;
    if_ ((row < rows()) & (start < columns())) {
      const Vec<Number> part = finish_inside(lanes_of(sums, first, count), batch, row, start);
      for (int lane = 0; lane < count; ++lane) results[first + lane] = part[lane];
    }
  }
  return results;
}

}  // namespace cubist::kernels
