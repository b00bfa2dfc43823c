#include "cubist/kernels/map.hpp"

#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/checks.hpp"
#include "kernels/dispatch/launch.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/map/elementwise.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/positions.hpp"

namespace cubist::kernels {
namespace {

constexpr int units = 256;

/// A unit takes `items` of the `count` pieces, and issues all its loads before it uses any.
void map_pieces(const std::vector<Source>& inputs, const Destination& output,
                const Elementwise& function, const std::vector<Divisor>& shape, Index count,
                Comptime<int> width, Comptime<int> items) {
  start_early();
  struct Item {
    Coordinates row;
    Piece piece;
    std::vector<Numbers> operands;
  };
  std::vector<Item> loaded;
  loaded.reserve(static_cast<std::size_t>(*items));
  for (int item = 0; item < *items; ++item) {
    const Index flat = cube_pos() * (units * *items) + (item * units) + unit_pos();
    const Coordinates at = unflatten(flat, shape);
    Item& next = loaded.emplace_back(Item{at, {0, at.back(), width, flat < count}, {}});
    for (const Source& input : inputs) next.operands.push_back(input.load(at, next.piece));
  }
  for (const Item& item : loaded) {
    store_result(function, item.operands, output, item.row, item.piece);
  }
}

/// For a CPU, whose plane would otherwise find each lane's row by itself, and gather.
void map_lines(const std::vector<Source>& inputs, const Destination& output,
               const Elementwise& function, const Positions& positions, Comptime<int> width) {
  const OwnCode own_code;
  positions.for_each_own([&](const Coordinates& at) {
    const Piece piece{0, at.back(), width, true};
    std::vector<Numbers> operands;
    for (const Source& input : inputs) operands.push_back(input.load(at, piece));
    store_result(function, operands, output, at, piece);
  });
}

/// The tensor in whose order a CPU takes the lines: the one whose second fastest axis is shortest.
/// The others are then each a few sequential streams, which the hardware prefetches.
const AnyTensor& leader_among(const Operands& tensors) {
  return *std::ranges::min_element(tensors, {}, [](const AnyTensor& tensor) {
    const auto strides = std::span(tensor.strides().begin(), tensor.strides().end() - 1);
    const auto second = std::ranges::min_element(strides);
    const bool is_dense = last_stride(tensor) == 1 && *second >= last_extent(tensor);
    return is_dense ? tensor.shape()[static_cast<int>(second - strides.begin())] : UINT64_MAX;
  });
}

void launch_pieces(const Stream& stream, const Operands& tensors, const Elementwise& function,
                   int width) {
  const std::size_t bytes_in_flight = width > 1 ? 16 : 32;  // of each unit, to hide the latency
  constexpr std::size_t max_items = 8;
  const AnyTensor& output = tensors.front();
  std::vector<Source> inputs;
  std::size_t bytes = 0;
  for (std::size_t k = 1; k < tensors.size(); ++k) {
    inputs.push_back(Source::of(tensors[k], {width}, output));
    bytes += tensors[k].element_type().bytes() * width;
  }
  const bool is_cpu = planes_are_registers(target_of(stream));
  if (is_cpu && output.size() > last_extent(output)) {
    const auto [positions, grid] =
        Positions::of(target_of(stream), leader_among(tensors), width, Positions::long_walk);
    return launch<map_lines>(stream, grid, inputs, Destination::of(output, {width}, output),
                             function, positions, width);
  }
  const std::size_t items =
      is_cpu || bytes == 0 ? 1 : std::min(divide_up(bytes_in_flight, bytes), max_items);
  const std::uint64_t count = output.size() / width;
  launch<map_pieces>(
      stream, {divide_up(count, units * items), units}, inputs,
      Destination::of(output, {width}, output), function,
      divisors(with_axis(output.shape(), output.rank() - 1, last_extent(output) / width)), count,
      width, static_cast<int>(items));
}

/// One long misaligned row takes three launches: a scalar head, a vectorised body and a scalar
/// tail.
void launch_rows(const Stream& stream, const Operands& tensors, const Elementwise& function) {
  constexpr std::uint64_t worth_three_launches = 1 << 18;
  const AnyTensor& output = tensors.front();
  const Cut cut = widest_cut(target_of(stream), tensors);
  if (!cut.ragged || output.rank() > 1 || output.size() < worth_three_launches) {
    launch_pieces(stream, tensors, function, cut.ragged ? 1 : cut.width);
    return;
  }
  const auto launch_part = [&](std::uint64_t start, std::uint64_t end, int width) {
    Operands parts;
    for (const AnyTensor& tensor : tensors) parts.push_back(tensor.slice(0, start, end - start));
    if (start < end) launch_pieces(stream, parts, function, width);
  };
  const std::uint64_t head = elements_to_alignment(output, cut.width);
  const std::uint64_t tail = output.size() - ((output.size() - head) % cut.width);
  launch_part(0, head, 1);
  launch_part(head, tail, cut.width);
  launch_part(tail, output.size(), 1);
}

void launch_merged(const Stream& stream, const Operands& tensors, const Elementwise& function) {
  for (const AnyTensor& tensor : tensors) {
    if (!exceeds_binding(stream, tensor)) continue;
    const int axis = widest_axis(tensor);
    return for_halves(tensor.shape()[axis], [&](std::uint64_t first, std::uint64_t count) {
      Operands half;
      for (const AnyTensor& each : tensors) half.push_back(each.slice(axis, first, count));
      launch_merged(stream, half, function);
    });
  }
  if (const std::optional<int> axis = axis_to_transpose(tensors)) {
    launch_transpose(stream, tensors, function, *axis);
  } else {
    launch_rows(stream, tensors, function);
  }
}

void run(const Checker& check, const Stream& stream, const std::vector<AnyTensor>& inputs,
         const AnyTensor& output, const Elementwise& function) {
  check.writable("the output", output);
  const LibraryCall call(stream, check.function, {output});
  Operands tensors{output};
  for (const AnyTensor& input : inputs) {
    const std::string name =
        inputs.size() == 1 ? "the input" : "input " + std::to_string(tensors.size());
    tensors.push_back(
        in_place_or_apart(stream, check.broadcast(name, input, output.shape()), output));
  }
  if (output.size() == 0) return;
  tensors = merge_axes(tensors, 0);
  launch_merged(stream, tensors, function);
}

struct First {
  Number operator()(const std::vector<Number>& values) const { return values.front(); }
};

struct Constant {
  Number value;

  Number operator()(const std::vector<Number>& /*values*/) const { return value; }
};

}  // namespace

void store_result(const Elementwise& function, const std::vector<Numbers>& operands,
                  const Destination& output, const Coordinates& row, const Piece& piece) {
  // The function may use its operands as indices, so it must not see masked ones.
  if_ (piece.present) {
    std::vector<Number> results;
    for (int lane = 0; lane < piece.width; ++lane) {
      std::vector<Number> values;
      for (const Numbers& operand : operands) values.push_back(operand[lane]);
      results.push_back(call_users_code([&] { return function(values); }));
    }
    output.store(row, {piece.start, piece.slot, piece.width, true}, join(results));
  }
}

void map_list(const Stream& stream, const std::vector<AnyTensor>& inputs, const AnyTensor& output,
              const Elementwise& function) {
  const Checker check{"map"};
  if (!function) check.refuse("the function is empty");
  run(check, stream, inputs, output, function);
}

void copy(const Stream& stream, const AnyTensor& input, const AnyTensor& output) {
  const Checker check{"copy"};
  check.writable("the output", output);
  const AnyTensor from = check.broadcast("the input", input, output.shape());
  if (input.element_type() == output.element_type()) {
    run(check, stream, {as_bits(from)}, as_bits(output), First{});
  } else {
    run(check, stream, {from}, output, First{});
  }
}

void fill(const Stream& stream, const AnyTensor& output, const Number& value) {
  run({"fill"}, stream, {}, output, Constant{value});
}

AnyTensor empty(const Stream& stream, Type type, const Dimensions& shape) {
  std::uint64_t size = 1;
  for (const std::uint64_t extent : shape) {
    if (__builtin_mul_overflow(size, extent, &size)) size = UINT64_MAX;
  }
  return {stream.empty(type.lane(), size), shape};
}

AnyTensor contiguous(const Stream& stream, const AnyTensor& input) {
  return input.is_contiguous() ? input : cast(stream, input, input.element_type());
}

AnyTensor permute(const Stream& stream, const AnyTensor& input, const std::vector<int>& order) {
  std::vector<int> axes = order;
  for (int& axis : axes) axis = Checker{"permute"}.axis(input, axis);
  return cast(stream, input.permute(axes), input.element_type());
}

AnyTensor cast(const Stream& stream, const AnyTensor& input, Type type) {
  AnyTensor output = empty(stream, type, input.shape());
  copy(stream, input, output);
  return output;
}

}  // namespace cubist::kernels
