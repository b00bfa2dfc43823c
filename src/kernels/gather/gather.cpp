// Gather and scatter move between a *dense* tensor, each of whose elements a unit takes, and an
// *indexed* one. They are launched with bounds checks, which keep a bad index from doing harm.

#include "cubist/kernels/gather.hpp"

#include "cubist/kernels/map.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/caller.hpp"
#include "kernels/dispatch/checks.hpp"
#include "kernels/dispatch/launch.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/rows/rows.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/dense_axis.hpp"
#include "kernels/tensors/indices.hpp"
#include "kernels/tensors/positions.hpp"

namespace cubist::kernels {
namespace {

/// What to do about a bad index, and whom to blame.
struct Policy {
  Comptime<OutOfRange> out_of_range;
  Caller caller;
};

Policy policy_for(OutOfRange out_of_range, Location where) {
  return {out_of_range, Caller::at(out_of_range == OutOfRange::ignore ? Location{} : where)};
}

Index position_of(const Int& index, const Index& extent, const Policy& policy) {
  Index position = saturated(index);
  if (*policy.out_of_range == OutOfRange::ignore) return position;
  const bool from_end = *policy.out_of_range == OutOfRange::from_end;
  if (from_end && index.type().is_signed_integer()) {
    const Index before_last = saturated(~index);
    if_ (index < 0 && before_last < extent) position = extent - 1 - before_last;
  }
  device_assert(policy.caller.requires_that(position < extent),
                "the index {} is out of range for an extent of {}\n  "
                "correct the index, or choose another out_of_range in the options",
                index, extent);
  return position;
}

/// The part of the indexed axis that a launch has, if all of it is too much for a binding.
struct Window {
  Index first;
  Index whole_extent;
};

struct Places {
  Tensor<const Int> indices;
  Positions positions;
  Comptime<int> axis;
  Comptime<bool> lines_share_an_index;  ///< Then a CPU's plane gathers nothing.
  Policy policy;
  std::optional<Window> window;

  /// Calls `move` with this unit's coordinates in the dense tensor and in the indexed one.
  template <class T, class Move>
  void visit(const Tensor<T>& indexed_tensor, const Move& move) const {
    const Index extent = indexed_tensor.shape(*axis);
    const auto position_for = [&](Coordinates dense) {
      if (lines_share_an_index) dense.back() = 0;
      return position_of(indices[dense], window ? window->whole_extent : extent, policy);
    };
    const auto move_at = [&](const Coordinates& dense, const Index& position) {
      Coordinates indexed = dense;
      indexed[*axis] = position;
      if (!window) return move(dense, indexed);
      // The first window also takes the indices that are in none, which gather zeros.
      indexed[*axis] -= window->first;
      if_ ((indexed[*axis] < extent) | (window->first == 0)) move(dense, indexed);
    };
    if (!lines_share_an_index || window || !positions.line ||
        positions.order->back() + 1 != indices.rank())
      return positions.for_each_own([&](const Coordinates& at) { move_at(at, position_for(at)); });
    if_ (positions.own_number() < positions.count) {
      const Index position = position_for(positions.own());
      const auto move_line = [&] {
        positions.walk_line([&](const Coordinates& at) { move_at(at, position); });
      };
      if_ (position < extent) {
        const OwnCode own_code;
        move_line();
      } else {
        move_line();
      }
    }
  }
};

void gather_elements(Tensor<const Numbers> input, Tensor<Numbers> output, const Places& places) {
  places.visit(input, [&](const Coordinates& dense, const Coordinates& indexed) {
    output[dense] = input[indexed];
  });
}

void scatter_elements(Tensor<const Numbers> values, Tensor<Numbers> output, const Places& places) {
  places.visit(output, [&](const Coordinates& dense, const Coordinates& indexed) {
    output[indexed] = values[dense];
  });
}

void update_elements(Tensor<const Number> values, Tensor<Atomic<Number>> output,
                     const Places& places, Comptime<Update> update) {
  places.visit(output, [&](const Coordinates& dense, const Coordinates& indexed) {
    const Number value = cast(output.element_type(), values[dense]);
    switch (*update) {
      case Update::min: output[indexed].fetch_min(value); break;
      case Update::max: output[indexed].fetch_max(value); break;
      default: output[indexed].fetch_add(value);
    }
  });
}

/// The tensors with their axes merged, and the dense one's fastest axis last.
struct Arranged {
  Arranged(const AnyTensor& dense_tensor, const AnyTensor& indexed_tensor,
           const AnyTensor& index_tensor, int indexed_axis)
      : tensors(merge_axes(
            {axis_last(dense_tensor, indexed_axis), axis_last(indexed_tensor, indexed_axis),
             axis_last(index_tensor, indexed_axis)},
            1)),
        axis(dense().rank() - 1),
        whole_extent(last_extent(indexed())) {
    if (dense().shape()[axis - 1] > 1 &&
        (last_extent(dense()) == 1 || dense().strides()[axis - 1] < last_stride(dense()))) {
      for (AnyTensor& tensor : tensors) tensor = transposed(tensor);
      --axis;
    }
  }

  [[nodiscard]] const AnyTensor& dense() const { return tensors[0]; }
  [[nodiscard]] const AnyTensor& indexed() const { return tensors[1]; }

  /// Neighbours that share an index move as a vector.
  [[nodiscard]] int widest_vector(const Target& target) const {
    if (axis == dense().rank() - 1 || last_stride(tensors[2]) != 0 || planes_are_registers(target))
      return 1;
    const int limit = vector_bytes / static_cast<int>(dense().element_type().bytes());
    return std::min(dense().widest_vector(limit), indexed().widest_vector(limit));
  }

  /// With the launch's grid.
  [[nodiscard]] std::pair<Places, Grid> places(const Target& target, int width,
                                               const Policy& policy) const {
    const AnyTensor indices = tensors[2].slice(dense().rank() - 1, 0, last_extent(dense()) / width);
    const auto [positions, grid] = Positions::of(target, dense(), width, Positions::long_walk);
    const std::optional<Window> window = whole_extent == indexed().shape()[axis]
                                             ? std::nullopt
                                             : std::optional(Window{first, whole_extent});
    return {{indices, positions, axis, last_stride(indices) == 0, policy, window}, grid};
  }

  /// Calls `run` for pieces that each fit a binding, in the order of the indexed axis.
  void in_pieces(const Stream& stream, const std::function<void(const Arranged&)>& run) const {
    const auto large = std::ranges::find_if(
        tensors, [&](const AnyTensor& tensor) { return exceeds_binding(stream, tensor); });
    if (large == tensors.end()) return run(*this);
    const int cut = widest_axis(*large);
    const bool cuts_window = cut == axis && &*large == &indexed();
    for_halves(large->shape()[cut], [&](std::uint64_t start, std::uint64_t count) {
      Arranged half = *this;
      for (AnyTensor& tensor : half.tensors) {
        if (cut != axis || (&tensor == &half.indexed()) == cuts_window)
          tensor = tensor.slice(cut, start, count);
      }
      if (cuts_window) half.first += start;
      half.in_pieces(stream, run);
    });
  }

  std::vector<AnyTensor> tensors;
  int axis;
  std::uint64_t whole_extent;
  std::uint64_t first = 0;  ///< Of the indexed tensor, along its axis.
};

void check_output(const Checker& check, const AnyTensor& input, const AnyTensor& output, int axis) {
  check.shape_but_for(axis, "the output", output, input.shape());
  check.type("the output", output, input.element_type());
  check.writable("the output", output);
}

AnyTensor spread(const Checker& check, const AnyTensor& indices, const Dimensions& shape) {
  check.integers("the tensor of indices", indices);
  return check.broadcast("the tensor of indices", indices, shape);
}

}  // namespace

void gather(const Stream& stream, const AnyTensor& input, const AnyTensor& indices,
            const AnyTensor& output, const GatherOptions& options, Location where) {
  const Checker check{"gather"};
  const int axis = check.axis(input, options.axis);
  check_output(check, input, output, axis);
  const AnyTensor all_indices = spread(check, indices, output.shape());
  if (output.size() == 0) return;
  const LibraryCall call(stream, check.function, {input, indices});

  const Arranged arranged(as_bits(output), as_bits(apart_from(stream, input, output)),
                          apart_from(stream, all_indices, output), axis);
  arranged.in_pieces(stream, [&](const Arranged& piece) {
    const int width = piece.widest_vector(target_of(stream));
    const auto [places, grid] =
        piece.places(target_of(stream), width, policy_for(options.out_of_range, where));
    launch<gather_elements>.named("gather")(stream, grid, piece.indexed().vectorized(width),
                                            piece.dense().vectorized(width), places);
  });
}

void scatter(const Stream& stream, const AnyTensor& values, const AnyTensor& indices,
             const AnyTensor& output, const ScatterOptions& options, Location where) {
  const Checker check{"scatter"};
  const int axis = check.axis(values, options.axis);
  check_output(check, values, output, axis);
  const AnyTensor all_indices = apart_from(stream, spread(check, indices, values.shape()), output);
  if (values.size() == 0) return;
  const LibraryCall call(stream, check.function, {values, output});

  const Policy policy = policy_for(options.out_of_range, where);
  const AnyTensor from = apart_from(stream, values, output);
  if (options.update == Update::replace) {
    const Arranged arranged(as_bits(from), as_bits(output), all_indices, axis);
    return arranged.in_pieces(stream, [&](const Arranged& piece) {
      const int width = piece.widest_vector(target_of(stream));
      const auto [places, grid] = piece.places(target_of(stream), width, policy);
      launch<scatter_elements>.named("scatter")(stream, grid, piece.dense().vectorized(width),
                                                piece.indexed().vectorized(width), places);
    });
  }
  // Atomics have at least 32 bits.
  const Type type = output.element_type();
  const bool is_narrow = type.bytes() < 4;
  const AnyTensor updated =
      is_narrow ? cast(stream, output, {type.is_float() ? Element::f32 : Element::i32}) : output;
  const Arranged arranged(as_numbers(from), updated, all_indices, axis);
  arranged.in_pieces(stream, [&](const Arranged& piece) {
    const auto [places, grid] = piece.places(target_of(stream), 1, policy);
    launch<update_elements>.named("scatter")(stream, grid, piece.dense(), piece.indexed(), places,
                                             options.update);
  });
  if (is_narrow) copy(stream, updated, output);
}

}  // namespace cubist::kernels
