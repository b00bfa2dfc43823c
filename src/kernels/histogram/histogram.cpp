// A privatised histogram: a cube counts its chunk with shared-memory atomics if the bins fit, and
// adds them to the global counts at the end.

#include "cubist/kernels/histogram.hpp"

#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/checks.hpp"
#include "kernels/dispatch/counts.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/rows/tasks.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

struct Bins {
  Index count;
  std::optional<std::array<Number, 2>> edges;

  /// At least `count` for a value that is in none.
  Index operator()(const Number& x) const {
    if (!edges) {
      // A negative value becomes a large one.
      const Number wide = cast(bits_type(std::max(x.type().bytes(), count.type().bytes())), x);
      return cast<Index>(min(wide, cast(wide.type(), count)));
    }
    const auto& [low, high] = *edges;
    // In this order, a value on an edge is not rounded into the bin below when all are whole.
    const Number scaled = (x - low) * cast(x.type(), count) / (high - low);
    return select((x >= low) & (x <= high), min(cast<Index>(scaled), count - 1), count);
  }
};

void count_chunks(const Tasks& tasks, const Source& input, const Bins& bins,
                  Tensor<Atomic<Int>> totals, Comptime<int> shared_bins) {
  const Task task(tasks, input);
  const auto add_to_total = [&](const Index& bin, const U32& count) {
    Coordinates at = task.row;
    at.push_back(bin);
    totals[at].fetch_add(cast<Int>(totals.element_type(), count));
  };
  const auto for_each_bin = [&](const auto& visit) {
    Sweep(task, input,
          bins.edges ? bins.edges->front().type() : input.type())([&](const Tile& tile) {
      for (const auto& [piece, values] : tile) {
        for (int lane = 0; lane < piece.width; ++lane) {
          const Index bin = bins(values[lane]);
          if_ (piece.present & (bin < bins.count)) visit(bin);
        }
      }
    });
  };
  if (*shared_bins == 0) {
    for_each_bin([&](const Index& bin) { add_to_total(bin, 1); });
    return;
  }
  const auto counts = shared<Atomic<U32>>(shared_bins);
  for (const Index bin : range(unit_pos(), bins.count, cube_dim())) counts[bin].store(0);
  sync_cube();
  for_each_bin([&](const Index& bin) { counts[bin].fetch_add(1); });
  sync_cube();
  for (const Index bin : range(unit_pos(), bins.count, cube_dim())) {
    const U32 count = counts[bin].load();
    if_ (count != 0) add_to_total(bin, count);
  }
}

Bins bins_for(const Checker& check, const Target& target, const AnyTensor& input,
              std::uint64_t count, const std::optional<Interval>& range) {
  const Type type = input.element_type();
  if (!range) {
    if (type.is_float()) check.refuse("the input is " + describe(input) + ", so it needs a range");
    return {count, {}};
  }
  const bool is_wide = type.element == Element::f64 ||
                       (type.is_integer() && type.bytes() >= 4 && target.supports.float64);
  const auto rounded = [&](double x) { return is_wide ? x : static_cast<float>(x); };
  const double width = rounded(rounded(range->high) - rounded(range->low));
  if (!(width > 0) || !std::isfinite(rounded(width * static_cast<double>(count)))) {
    check.refuse("the range from " + std::to_string(range->low) + " to " +
                 std::to_string(range->high) + " cannot be divided into " + std::to_string(count) +
                 " bins");
  }
  const Type edge{is_wide ? Element::f64 : Element::f32};
  return {count, std::array{Number(edge, range->low), Number(edge, range->high)}};
}

void count_rows(const Stream& stream, const AnyTensor& rows, const AnyTensor& totals,
                const Bins& bins) {
  constexpr std::uint64_t least_shared_bins = 1024;
  constexpr std::uint64_t most_shared_bytes = 32 << 10;
  if (exceeds_binding(stream, rows, totals)) {
    const bool cuts_input = exceeds_binding(stream, rows);
    const int axis = widest_axis(cuts_input ? rows : totals);
    const bool is_last = axis == rows.rank() - 1;
    if (cuts_input || !is_last) {
      return for_halves(rows.shape()[axis], [&](std::uint64_t first, std::uint64_t count) {
        count_rows(stream, rows.slice(axis, first, count),
                   is_last ? totals : totals.slice(axis, first, count), bins);
      });
    }
  }
  const Target& target = target_of(stream);
  const std::vector<AnyTensor> merged = merge_axes({rows, totals}, 1);
  const Plan plan(target, {merged[0]}, {.values = 16, .whole_tiles = 4, .chunk_tiles = 32});
  const std::uint64_t count = last_extent(totals);
  const std::uint64_t room = std::bit_ceil(std::max(count, least_shared_bins));
  const bool shares =
      plan.tiling.group == plan.tiling.units && count <= last_extent(rows) &&
      4 * room <= std::min<std::uint64_t>(most_shared_bytes, target.max_shared_bytes);
  launch_unchecked<count_chunks>(stream, plan.grid(), plan.tasks(), plan.source(merged[0]), bins,
                                 merged[1], static_cast<int>(shares ? room : 0));
}

}  // namespace

void histogram(const Stream& stream, const AnyTensor& input, const AnyTensor& counts,
               const HistogramOptions& options) {
  const Checker check{"histogram"};
  const int axis = options.axis ? check.axis(input, *options.axis) : 0;
  check.shape_but_for(axis, "the output", counts, options.axis ? input.shape() : Dimensions{0});
  check.writable("the output", counts);
  const Bins bins = bins_for(check, target_of(stream), input, counts.shape()[axis], options.range);
  if (counts.size() == 0) return;
  const LibraryCall call(stream, check.function, {input, counts});

  const AnyTensor output = axis_last(counts, axis);
  const std::uint64_t most = options.axis ? input.shape()[axis] : input.size();
  const AnyTensor totals(stream.zeros(counter_type(most), counts.size()), output.shape());
  if (input.size() != 0) {
    const AnyTensor rows = options.axis ? axis_last(input, axis) : merge_axes({input}, 0).front();
    count_rows(stream, rows,
               totals.broadcast(with_axis(rows.shape(), rows.rank() - 1, last_extent(totals))),
               bins);
  }
  store_counts(check, stream, totals, output, most);
}

}  // namespace cubist::kernels
