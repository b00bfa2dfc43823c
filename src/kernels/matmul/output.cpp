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

Vec<Number> scaled(const MatmulOutput& output, Vec<Number> sums, const Coordinates& at) {
  const auto at_lane = [&](int lane) {
    Coordinates place = at;
    place.back() += lane;
    return place;
  };
  for (int lane = 0; output.offsets && lane < sums.width(); ++lane)
    sums[lane] += cast(sums.type(), (*output.offsets)[at_lane(lane)]) * 128;
  if (!output.scale && !output.a_scale && !output.b_scale) return sums;
  const Type type = sums.type().lane() == type_of<F64> ? type_of<F64> : type_of<F32>;
  Vec<Number> results = cast(type, sums);
  if (output.a_scale) results *= cast(type, (*output.a_scale)[at]);
  for (int lane = 0; output.b_scale && lane < results.width(); ++lane)
    results[lane] *= cast(type, (*output.b_scale)[at_lane(lane)]);
  if (output.scale) results *= cast(type, *output.scale);
  return results;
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
          .offsets = problem.offsets,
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
  const Vec<Number> given =
      cast(type, call_users_code([&] { return epilogue(results, batch, row, column); }));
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

void store_results(const Tile& sums, const TileTarget& out, const MatmulOutput& output,
                   const Index& batch, const Index& i, const Index& j) {
  if (!output.reads_positions()) {
    if (!output.scale) return store(out, {i, j}, sums);
    const Type type = sums.element_type().is_float() ? sums.element_type() : type_of<F32>;
    return store(out, {i, j}, cast(type, sums) * cast(type, *output.scale));
  }
  const Index top = i * sums.size().rows;
  const Index left = j * sums.size().columns;
  const auto store_with = [&](auto finish) {
    const auto result = [&](const Number& sum, const Index& row, const Index& column) {
      return Number(
          (output.*finish)(Vec<Number>(sum.type(), sum), batch, top + row, left + column)[0]);
    };
    store(out, {i, j}, map(out.type, result, sums));
  };
  // Without a branch for each element, the epilogue's loads overlap.
  if_ ((top + sums.size().rows <= output.rows()) &
       (left + sums.size().columns <= output.columns())) {
    store_with(&MatmulOutput::finish_inside);
  } else {
    store_with(&MatmulOutput::finish);
  }
}

}  // namespace cubist::kernels
