// Segmented reductions by the merge path (Merrill and Garland, 2016). The elements and the ends of
// the segments are merged into one list, of which every cube, and every unit, takes an equal share.
// A segment that spans several cubes is finished by a last kernel. `spmv` is such a sum of
// products.

#include "cubist/kernels/cube.hpp"
#include "cubist/kernels/irregular.hpp"
#include "cubist/kernels/map.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/counts.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/numerics/limits.hpp"
#include "kernels/rows/combiner.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/indices.hpp"

namespace cubist::kernels {
namespace {

struct Share {
  int units;
  int items;  ///< Odd on a GPU, so that the units' runs start in different banks.

  [[nodiscard]] int tile() const { return units * items; }
};

/// A kernel's parameter. Whatever the offsets are, no access leaves its tensor.
struct MergedList {
  [[nodiscard]] Index segments() const { return offsets.size() - 1; }
  [[nodiscard]] Index base() const { return min(saturated(offsets[0]), size); }
  /// The elements in the segments before this one.
  [[nodiscard]] Index before(const Index& segment) const {
    return sub_sat(min(saturated(offsets[segment]), size), base());
  }
  /// Its place in the list.
  [[nodiscard]] Index start_of(const Index& segment) const { return before(segment) + segment; }

  Tensor<const Int> offsets;
  Index size;
  Comptime<Share> share;
  Index reach;  ///< Past every place in a tile, so that `Index` is wide enough for them.
};

void check_offset(const Tensor<const Int>& offsets, const Index& segment, const Index& size,
                  const std::string& function) {
  const Int offset = offsets[segment];
  const Index next = min(segment + 1, offsets.size() - 1);
  device_assert(saturated(offset) <= min(saturated(offsets[next]), size),
                "{}: offset {} is {}, but the offsets must rise, and be from 0 to {}", function,
                segment, offset, size);
}

constexpr int partitioned_each = 4;

/// Each segment, and one past the last, names itself for the tiles that start in it. A unit takes a
/// few, and loads all their offsets first.
void partition(MergedList list, Slice<Int> firsts, Comptime<std::string> function) {
  start_early();
  const Index last = list.segments();
  const int tile = list.share->tile();
  const auto segment_of = [](int k) {
    return (((cube_pos() * partitioned_each) + k) * cube_dim()) + unit_pos();
  };
  std::vector<std::array<Index, 2>> tiles;
  for (int k = 0; k < partitioned_each; ++k) {
    const auto first_tile_from = [&](const Index& segment) {
      return (list.start_of(min(segment, last)) + (tile - 1)) / tile;
    };
    tiles.push_back({first_tile_from(segment_of(k)), first_tile_from(segment_of(k) + 1)});
  }
  for (int k = 0; k < partitioned_each; ++k) {
    const Index segment = segment_of(k);
    if_ (segment > last) return;
    check_offset(list.offsets, segment, list.size, *function);
    for (const Index place :
         range(tiles[k][0], select(segment == last, firsts.size(), tiles[k][1])))
      firsts[place] = cast<Int>(firsts.element_type(), segment);
  }
}

/// A kernel's parameter.
struct Segmented {
  /// A tile's part of the list.
  struct Span {
    Index first_segment;
    Index segments;       ///< That end in it.
    Index first_element;  ///< From the base.
    Index elements;
  };
  [[nodiscard]] Span span_of(const Index& tile) const {
    const int length = list.share->tile();
    const Index total = list.start_of(list.segments());
    const Index begin = min(tile * length, total);
    const Index count = min(total - begin, length);
    const Index first = cast<Index>(firsts[tile]);
    const Index segments = min(sub_sat(cast<Index>(firsts[tile + 1]), first), count);
    const Index element = sub_sat(begin, first);
    return {first, segments, element,
            min(count - segments, sub_sat(list.size - list.base(), element))};
  }
  /// For the `k`th segment that ends in the tile.
  [[nodiscard]] Index end_in(const Span& span, const Index& k) const {
    return min(
        sub_sat(list.before(min(span.first_segment + k + 1, list.segments())), span.first_element),
        span.elements);
  }
  void emit(const Span& span, const Index& k, const Number& total) const {
    if_ (k == 0) {
      heads[cube_pos()] = total;
    } else {
      finish(span.first_segment + k, total);
    }
  }

  MergedList list;
  Slice<const Int> firsts;
  Combiner combine;
  Function<Number(Index element)> term;
  /// Asserts what `term` has assumed. A branch in that would make its loads wait for each other.
  Function<void(Index element)> check;
  Function<void(Index segment, Number total)> finish;
  Slice<Number> heads;  ///< For each tile: its part of the first segment that ends in it.
  Slice<Number> tails;  ///< And what follows the last.
};

/// What a unit hands on: the total since the last end of a segment, and whether it saw one.
struct Carry {
  Number total;
  U32 restarts;
};

void reduce_segments(Segmented job) {
  start_early();
  const auto [units, items] = *job.list.share;
  const Combiner& combine = job.combine;
  const Segmented::Span span = job.span_of(cube_pos());
  const Index first = job.list.base() + span.first_element;
  const auto numbers = shared<Number>(combine.type, (units * items) + 1);
  const auto totals = shared<Number>(combine.type, (units * items) + 1);
  const auto ends = shared<U32>((units * items) + 1);
  // Most tiles have fewer segments than units, and these loads overlap those of the terms.
  const Index own_end = job.end_in(span, min(unit_pos(), sub_sat(span.segments, 1)));
  if_ (span.elements != 0) {
    const auto element = [&](int k) {
      return first + min(unit_pos() + (k * units), span.elements - 1);
    };
    std::vector<Number> terms;
    for (int k = 0; k < items; ++k) terms.push_back(cast(combine.type, job.term(element(k))));
    for (int k = 0; k < items; ++k) numbers[unit_pos() + (k * units)] = terms[k];
    for (int k = 0; job.check && k < items; ++k) job.check(element(k));
  }
  if_ (unit_pos() < span.segments) ends[unit_pos()] = cast<U32>(own_end);
  for (const Index k : range(unit_pos() + units, span.segments, units))
    ends[k] = cast<U32>(job.end_in(span, k));
  if_ (unit_pos() == 0) ends[span.segments] = units * items;
  sync_cube();

  // If all its segments are short, as a stencil's are, a unit for each needs no search and no scan.
  constexpr int longest_short = 32;
  const auto start_of = [&](const Index& k) {
    return select(k == 0, 0, Index(ends[sub_sat(k, 1)]));
  };
  const auto end_of = [&](const Index& k) { return min(Index(ends[k]), span.elements); };
  U32 longest = 0;
  for (const Index k : range(unit_pos(), span.segments + 1, units))
    longest = max(longest, cast<U32>(sub_sat(end_of(k), start_of(k))));
  if_ (cube_all(longest <= longest_short)) {
    for (const Index k : range(unit_pos(), span.segments + 1, units)) {
      Number total = combine.identity();
      for (const Index at : range(start_of(k), end_of(k))) total = combine(total, numbers[at]);
      if_ (k < span.segments) {
        job.emit(span, k, total);
      } else {
        job.tails[cube_pos()] = total;
      }
    }
    return;
  }

  const Index count = span.segments + span.elements;
  const Index diagonal = min(unit_pos() * items, count);
  Index segment = sub_sat(diagonal, span.elements);
  Index high = min(diagonal, span.segments);
  while_ (segment < high) {
    const Index middle = (segment + high) / 2;
    const Bool has_ended = ends[middle] + middle < diagonal;
    segment = select(has_ended, middle + 1, segment);
    high = select(has_ended, high, middle);
  }
  const Index own_first = segment;
  Index element = diagonal - segment;
  Index end = ends[segment];
  Number total = combine.identity();
  for (int k = 0; k < items; ++k) {
    if_ (diagonal + k < count) {
      if_ (element < end) {
        total = combine(total, numbers[element]);
        element += 1;
      } else {
        totals[segment] = total;
        total = combine.identity();
        segment += 1;
        end = ends[segment];
      }
    }
  }
  const Scanned<Carry> carries =
      cube_scan(Carry{total, cast<U32>(segment != own_first)}, {combine.identity(), 0},
                [&](const Carry& a, const Carry& b) {
                  return Carry{select(b.restarts != 0, b.total, combine(a.total, b.total)),
                               a.restarts | b.restarts};
                });
  if_ (segment != own_first)
    totals[own_first] = combine(carries.exclusive.total, totals[own_first]);
  if_ (unit_pos() == 0) job.tails[cube_pos()] = carries.total.total;
  sync_cube();
  for (const Index k : range(unit_pos(), span.segments, units)) job.emit(span, k, totals[k]);
}

/// `value(k)` for every `step`th `k` in a range, combined in short blocks.
Number combined(const Combiner& combine, const Index& begin, const Index& end, int step,
                const std::function<Number(const Index&)>& value) {
  const int block = 32 * step;
  Accumulator running(combine.identity());
  for (const Index start : range(begin, end, block)) {
    if_ (start != begin) combine.end_block(running);
    for (const Index k : range(start, min(start + block, end), step))
      running.block = combine(running.block, cast(combine.type, value(k)));
  }
  return combine(running.total, running.block);
}

/// For a CPU, whose cube is one unit.
void reduce_segments_serially(Segmented job) {
  const Segmented::Span span = job.span_of(cube_pos());
  const Index first = job.list.base() + span.first_element;
  Index element = 0;
  for (const Index k : range(span.segments + 1)) {
    Index end = span.elements;
    if_ (k < span.segments) end = job.end_in(span, k);
    const Number total =
        combined(job.combine, first + element, first + end, 1, [&](const Index& at) {
          if (job.check) job.check(at);
          return job.term(at);
        });
    if_ (k < span.segments) {
      job.emit(span, k, total);
    } else {
      job.tails[cube_pos()] = total;
    }
    element = end;
  }
}

/// A group of units for each tile.
void finish_heads(Segmented job, Comptime<int> group) {
  start_early();
  const Index tile = min(absolute_pos() / group, job.heads.size() - 1);
  const Segmented::Span span = job.span_of(tile);
  const Bool has_head = (absolute_pos() / group < job.heads.size()) & (span.segments != 0);
  const Index begin =
      select(has_head, job.list.start_of(span.first_segment) / job.list.share->tile(), tile);
  const Number earlier = cube_reduce(combined(job.combine, begin + (unit_pos() % group), tile,
                                              group, [&](const Index& k) { return job.tails[k]; }),
                                     job.combine, {group});
  if_ (has_head & (unit_pos() % group == 0))
    job.finish(span.first_segment, job.combine(earlier, job.heads[tile]));
}

/// What is combined for each element of some tensors, and a check of it if there is one.
struct Terms {
  Function<Number(Index)> at;
  Function<void(Index)> check{};
};
using Finish = Function<void(Index, Number)>;

void run_fitting(const Checker& check, const Stream& stream, const AnyTensor& offsets,
                 std::uint64_t size, const Combiner& combine, const Terms& terms,
                 const Finish& finish, const Work& work = {}) {
  const bool is_cpu = planes_are_registers(target_of(stream));
  const Share share = is_cpu ? Share{1, 4096} : Share{128, combine.type->bytes() == 8 ? 5 : 7};
  const MergedList list{offsets, size, share, size + offsets.size() + (2 * share.tile())};
  const std::uint64_t tiles = divide_up(size + offsets.size() - 1, share.tile());
  const AnyBuffer firsts = stream.empty(counter_type(offsets.size()), tiles + 1);
  launch_unchecked<partition>(stream, cover(divide_up(offsets.size(), partitioned_each)), list,
                              firsts, std::string(check.function));
  const Segmented job{list,
                      firsts,
                      combine,
                      terms.at,
                      terms.check,
                      finish,
                      stream.empty(combine.type, tiles),
                      stream.empty(combine.type, tiles)};
  if (is_cpu) {
    launch_with<reduce_segments_serially>(combine.custom.has_value(), work, stream, Grid{tiles, 1},
                                          job);
  } else {
    launch_with<reduce_segments>(combine.custom.has_value(), work, stream, Grid{tiles, share.units},
                                 job);
  }
  const int group = is_cpu ? 1 : 8;
  launch_combining<finish_heads>(combine, stream, cover_in_usual_cubes(stream, tiles * group), job,
                                 group);
}

/// An offset, for the elements of one piece.
struct WithinPiece {
  Index first;
  Index count;

  Index operator()(const Int& offset) const {
    return min(sub_sat(saturated(offset), first), count);
  }
};

struct AddToTotal {
  Slice<Number> totals;
  Combiner combine;
  Comptime<bool> is_first;

  void operator()(const Index& segment, const Number& part) const {
    totals[segment] = is_first ? part : combine(totals[segment], part);
  }
};

void finish_totals(Slice<const Number> totals, Tensor<const Int> offsets, Index size, Finish finish,
                   Comptime<std::string> function) {
  const Index segment = absolute_pos();
  if_ (segment >= offsets.size()) return;
  check_offset(offsets, segment, size, *function);
  if_ (segment < totals.size()) finish(segment, totals[segment]);
}

/// `terms_of` takes a piece of each of the `elements`, and its start.
void run(const Checker& check, const Stream& stream, const AnyTensor& offsets,
         const std::vector<AnyTensor>& elements, const Combiner& combine,
         const std::function<Terms(const std::vector<AnyTensor>&, std::uint64_t)>& terms_of,
         const Finish& finish, const Work& work = {}) {
  const std::uint64_t size = elements.front().size();
  if (!exceeds_binding(stream, elements.front(), elements.back()))
    return run_fitting(check, stream, offsets, size, combine, terms_of(elements, 0), finish, work);
  const AnyBuffer totals = stream.empty(combine.type, offsets.size() - 1);
  const AnyTensor own_offsets = empty(stream, counter_type(size), offsets.shape());
  for_runs_that_fit(stream, elements, 1, [&](std::uint64_t first, std::uint64_t count) {
    std::vector<AnyTensor> pieces;
    for (const AnyTensor& all : elements) pieces.push_back(all.slice(0, first, count));
    map(stream, {offsets}, own_offsets, WithinPiece{first, count});
    run_fitting(check, stream, own_offsets, count, combine, terms_of(pieces, first),
                AddToTotal{totals, combine, first == 0});
  });
  launch<finish_totals>(stream, cover(offsets.size()), totals, offsets, size, finish,
                        std::string(check.function));
}

struct ValueAt {
  Tensor<const Number> values;

  Number operator()(const Index& element) const { return values[element]; }
};

struct StoreTotal {
  Tensor<Number> output;
  Comptime<bool> holds_bools;
  std::optional<Tensor<const Int>> offsets;  ///< For a mean.

  void operator()(const Index& segment, Number total) const {
    if (offsets) total /= cast(total.type(), (*offsets)[segment + 1] - (*offsets)[segment]);
    output[segment] =
        holds_bools ? cast(output.element_type(), total != 0) : cast(output.element_type(), total);
  }
};

void check_segments(const Checker& check, const AnyTensor& offsets, const AnyTensor& output) {
  check.one_axis("the output", output);
  check.integers("the tensor of offsets", offsets);
  check.shape("the tensor of offsets", offsets, {output.size() + 1});
  check.writable("the output", output);
}

void reduce_values(const Checker& check, const Stream& stream, const AnyTensor& values,
                   const AnyTensor& offsets, const AnyTensor& output, const Combiner& combine) {
  check.one_axis("the tensor of values", values);
  check_segments(check, offsets, output);
  if (output.size() == 0) return;
  const LibraryCall call(stream, check.function, {values, output});
  const bool is_mean = !combine.custom && *combine.reduction == Reduction::mean;
  if (combine.adds() && !is_mean && counts_may_overflow(values, output, values.size()) &&
      output.element_type() != counter_type(values.size())) {
    const AnyTensor counts = empty(stream, counter_type(values.size()), output.shape());
    reduce_values(check, stream, values, offsets, counts,
                  {counts.element_type(), Reduction::sum, {}});
    return store_counts(check, stream, counts, output, values.size());
  }
  const AnyTensor bounds = apart_from(stream, offsets, output);
  run(
      check, stream, bounds, {as_numbers(apart_from(stream, values, output))}, combine,
      [](const std::vector<AnyTensor>& pieces, std::uint64_t /*first*/) {
        return Terms{ValueAt{pieces[0]}};
      },
      StoreTotal{as_numbers(output), output.element_type().is_bool(),
                 is_mean ? std::optional(bounds) : std::nullopt});
}

struct ProductAt {
  Tensor<const Int> columns;
  Tensor<const Number> values;
  Tensor<const Number> x;
  Comptime<Type> type;

  Number operator()(const Index& element) const {
    const Index place = min(saturated(columns[element]), x.size() - 1);
    return cast(type, values[element]) * cast(type, x[place]);
  }
};

struct CheckColumn {
  Tensor<const Int> columns;
  Index first;  ///< Of this piece.
  Index count;

  void operator()(const Index& element) const {
    const Int column = columns[element];
    device_assert(saturated(column) < count, "spmv: columns[{}] is {}, but x has {} elements",
                  first + element, column, count);
  }
};

struct UpdateRow {
  Tensor<Number> y;
  Number alpha;
  std::optional<Number> beta;

  void operator()(const Index& row, const Number& total) const {
    y[row] = cast(y.element_type(),
                  beta ? (total * alpha) + (cast(total.type(), y[row]) * *beta) : total * alpha);
  }
};

}  // namespace

void segmented_reduce(const Stream& stream, const AnyTensor& values, const AnyTensor& offsets,
                      const AnyTensor& output, Reduction reduction) {
  const Checker check{"segmented_reduce"};
  if (reduction == Reduction::argmin || reduction == Reduction::argmax)
    check.refuse("the Reduction must be sum, product, min, max or mean");
  reduce_values(check, stream, values, offsets, output,
                Combiner::of(check, reduction, values, output));
}

void segmented_reduce(const Stream& stream, const AnyTensor& values, const AnyTensor& offsets,
                      const AnyTensor& output, const Operator& reduction) {
  const Checker check{"segmented_reduce"};
  reduce_values(check, stream, values, offsets, output,
                Combiner::of(check, reduction, values, output));
}

void spmv(const Stream& stream, const CsrMatrix& matrix, const AnyTensor& x, const AnyTensor& y,
          const SpmvOptions& options) {
  const Checker check{"spmv"};
  const auto& [offsets, columns, values] = matrix;
  for (const auto [name, tensor] :
       {Checker::Named{"the tensor of values", values}, {"x", x}, {"y", y}}) {
    check.floats(name, *tensor);
    check.one_axis(name, *tensor);
  }
  check.integers("the tensor of columns", columns);
  check.shape("the tensor of columns", columns, values.shape());
  check_segments(check, offsets, y);
  check.apart({{"y", y}},
              {{"the offsets", offsets}, {"the columns", columns}, {"the values", values}});
  if (x.size() == 0 && values.size() != 0)
    check.refuse("x is " + describe(x) + ", but the matrix has elements");
  if (y.size() == 0) return;
  const LibraryCall call(stream, check.function, {values, x, y});
  const Type type =
      values.element_type().bytes() == 8 ? values.element_type() : float_type_for(x, y);
  UpdateRow update{y, real_number(type, options.alpha), {}};
  if (options.beta != 0) update.beta.emplace(real_number(type, options.beta));
  const auto count = static_cast<double>(values.size());
  const AnyTensor vector = apart_from(stream, x, y);
  const auto products = [&](const std::vector<AnyTensor>& pieces, std::uint64_t first) {
    return Terms{ProductAt{pieces[0], pieces[1], vector, type},
                 CheckColumn{pieces[0], first, x.size()}};
  };
  run(check, stream, offsets, {columns, values}, {type, Reduction::sum, {}}, products, update,
      {count * static_cast<double>(values.element_type().bytes() + columns.element_type().bytes()),
       2 * count, type.element});
}

}  // namespace cubist::kernels
