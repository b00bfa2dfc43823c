// `quantize` reduces each block to its extremes, makes a scale of those, and then encodes. A unit
// of either direction takes eight codes, which fill whole bytes.

#include "cubist/kernels/quantize.hpp"

#include <numeric>

#include "cubist/kernels/map.hpp"
#include "cubist/kernels/reduce.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/checks.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/hardware/properties.hpp"
#include "kernels/numerics/limits.hpp"
#include "kernels/tensors/axes.hpp"
#include "kernels/tensors/dense_axis.hpp"
#include "kernels/tensors/positions.hpp"
#include "kernels/tensors/storage.hpp"

namespace cubist::kernels {
namespace {

constexpr int run_length = 8;

void dequantize_runs(QuantizedView from, Tensor<Vec<Number>> to, Positions positions) {
  start_early();
  if_ (!positions.exists()) return;
  const Coordinates at = positions.own();
  const int width = to.element_type().width;
  Coordinates first = at;
  first.back() *= width;
  to[at] = cast(to.element_type(), from.run(first, width));
}

/// `scaled` gives the blocks' scales. Without `is_whole`, a run may leave a block or a row.
void quantize_runs(Tensor<const Vec<Number>> from, QuantizedView scaled, Tensor<U8> codes,
                   std::vector<Divisor> shape, Index count, Comptime<Storage> storage,
                   Comptime<bool> is_whole) {
  start_early();
  if_ (absolute_pos() >= count) return;
  Coordinates at = unflatten(absolute_pos(), shape);
  const Index run = at.back();
  const auto along = [&](const Index& position) {
    at.back() = position;
    return at;
  };
  const int width = from.element_type().width;
  const int bits = bits_of(storage);
  std::vector<U32> bytes(bits);
  for (int k = 0; k < run_length; ++k) {
    const Index column = (run * run_length) + k;
    if_ (Bool(is_whole) | (column < scaled.shape().back())) {
      const F32 x = cast<F32>(from[along((run * (run_length / width)) + (k / width))][k % width]);
      const Coordinates block = along(is_whole ? run * run_length : column);
      const F32 scale = scaled.scale(block);
      const F32 steps = select(scale == 0, 0, x / scale);
      const U32 code = encode(storage, (facts_of(storage).is_integer() ? rint(steps) : steps) +
                                           scaled.zero_point(block));
      const auto [byte, shift] = std::div(k * bits, 8);
      bytes[byte] |= code << shift;
      if (shift + bits > 8) bytes[byte + 1] |= code >> (8 - shift);
    }
  }
  for (int k = 0; k < bits; ++k) {
    if_ ((run * bits) + k < codes.shape(-1)) codes[along((run * bits) + k)] = cast<U8>(bytes[k]);
  }
}

/// One result for each block, axis by axis from the last.
AnyTensor reduce_blocks(const Stream& stream, AnyTensor values, const Dimensions& block,
                        const Operator& combine) {
  for (int axis = values.rank() - 1; axis >= 0; --axis) {
    if (block[axis] == 1 && axis != values.rank() - 1) continue;
    const std::uint64_t extent = values.shape()[axis];
    const std::uint64_t whole = extent / block[axis];
    const std::uint64_t rest = extent % block[axis];
    const AnyTensor results = empty(
        stream, type_of<F32>, with_axis(values.shape(), axis, divide_up(extent, block[axis])));
    reduce(stream, split_axis(values.slice(axis, 0, extent - rest), axis, whole),
           results.slice(axis, 0, whole), combine, {.axes = {axis + 1}});
    if (rest != 0) {
      reduce(stream, values.slice(axis, extent - rest, rest), results.slice(axis, whole, 1),
             combine, {.axes = {axis}});
    }
    values = results;
  }
  return values;
}

/// The least scale of its type with which `steps` codes span a range.
struct ScaleOf {
  F32 steps;
  Comptime<Type> type;

  Number operator()(const F32& low, const F32& high) const {
    const F32 wanted =
        select(isfinite(high - low), (high - low) / steps, (high / steps) - (low / steps));
    if (!type->is_float()) return cast(type, encode(Storage::ue8m0, wanted));
    // An infinite scale would make the whole block NaN.
    const F32 exact = min(wanted, std::min(largest_float(type), largest_float(type_of<F32>)));
    const Number nearest = cast(type, exact);
    if (type->bytes() >= 4) return nearest;
    const Number next = bit_cast(type, bit_cast(bits_type(type->bytes()), nearest) + 1);
    return select(cast<F32>(nearest) < exact, next, nearest);
  }
};

struct ZeroPointOf {
  F32 lowest_code;
  F32 highest_code;

  F32 operator()(const Number& low, const Number& stored) const {
    const F32 scale = scale_from(stored);
    return clamp(lowest_code - select(scale == 0, 0, rint(cast<F32>(low) / scale)), lowest_code,
                 highest_code);
  }
};

void find_scales(const Checker& check, const Stream& stream, const AnyTensor& values,
                 const QuantizedTensor& to) {
  const StorageFacts& facts = facts_of(to.storage());
  const std::optional<AnyTensor>& zero_points = to.zero_points();
  const bool is_unsigned = facts.kind == StorageFacts::Kind::unsigned_integer;
  if (facts.kind == StorageFacts::Kind::exponent ||
      (zero_points ? !facts.is_integer() ||
                         (zero_points->element_type() == type_of<I8> && facts.largest > 127) ||
                         (!is_unsigned && zero_points->element_type().is_integer() &&
                          !zero_points->element_type().is_signed_integer())
                   : is_unsigned)) {
    check.refuse("cannot find scales for " + to.describe() +
                 (zero_points ? " with zero points of " + zero_points->element_type().name()
                              : " without zero points") +
                 ": unsigned integers need zero points that hold any code, and floats take none");
  }
  const auto extremes = [&](auto combine) {
    const Type type = values.element_type() == type_of<F64> ? type_of<F64> : type_of<F32>;
    return reduce_blocks(stream, values, to.block(), {combine, Number(type, 0)});
  };
  const Type scale_type = to.scales().element_type();
  if (!zero_points) {
    const AnyTensor high =
        extremes([](const Number& a, const Number& b) { return max(abs(a), abs(b)); });
    return map(stream, {AnyTensor(stream.zeros<float>(1), {}), high}, to.scales(),
               ScaleOf{facts.largest, scale_type});
  }
  const AnyTensor low =
      extremes([](const Number& a, const Number& b) { return min(min(a, b), 0); });
  const AnyTensor high =
      extremes([](const Number& a, const Number& b) { return max(max(a, b), 0); });
  const auto offset = static_cast<float>(facts.offset());
  map(stream, {low, high}, to.scales(), ScaleOf{facts.largest + offset, scale_type});
  map(stream, {low, to.scales()}, *zero_points, ZeroPointOf{-offset, facts.largest});
}

/// Whether no run leaves a block or a row.
bool has_whole_runs(const QuantizedTensor& tensor) {
  return tensor.stored_shape()[-1] % run_length == 0 && tensor.block()[-1] % run_length == 0;
}

using OnPiece = void (*)(const Stream&, const QuantizedTensor&, const AnyTensor& values);

/// Calls `run` for pieces that each fit a binding. They start at whole bytes, and at whole blocks
/// unless they lie inside one.
void in_pieces(const Stream& stream, const QuantizedTensor& quantized, const AnyTensor& values,
               OnPiece run) {
  if (!exceeds_binding(stream, values, quantized.codes())) return run(stream, quantized, values);
  const int axis = widest_axis(exceeds_binding(stream, values) ? values : quantized.codes());
  const std::uint64_t extent = values.shape()[axis];
  const std::uint64_t block = quantized.block()[axis];
  const std::uint64_t step =
      std::lcm(block < extent ? block : 1, axis == values.rank() - 1 ? run_length : 1);
  const std::uint64_t half = divide_up(extent / 2, step) * step;
  if (half == 0 || half >= extent) return run(stream, quantized, values);
  for (const auto [first, count] : {std::pair{std::uint64_t{0}, half}, {half, extent - half}})
    in_pieces(stream, sliced(quantized, axis, first, count), values.slice(axis, first, count), run);
}

void encode_all(const Stream& stream, const QuantizedTensor& output, const AnyTensor& input) {
  const Dimensions runs = with_axis(input.shape(), -1, divide_up(last_extent(input), run_length));
  const std::uint64_t count = input.size() / last_extent(input) * runs[-1];
  const int width =
      aligned_width(input, std::min<int>(vector_bytes / input.element_type().bytes(), run_length));
  // The view must not name the codes, which the kernel writes.
  const QuantizedTensor scaled(output.storage(), output.shape(),
                               empty(stream, type_of<U8>, {}).broadcast(output.codes().shape()),
                               output.scales(), output.block(), output.zero_points());
  launch_unchecked<quantize_runs>(stream, cover(count), input.vectorized(width), scaled,
                                  output.codes(), divisors(runs), count, output.storage(),
                                  has_whole_runs(output));
}

void decode_all(const Stream& stream, const QuantizedTensor& input, const AnyTensor& output) {
  const int width =
      has_whole_runs(input) && aligned_width(output, run_length) == run_length ? run_length : 1;
  const auto [positions, grid] = Positions::of(target_of(stream), output, width);
  launch_unchecked<dequantize_runs>(stream, grid, input, output.vectorized(width), positions);
}

}  // namespace

void quantize(const Stream& stream, const AnyTensor& input, const QuantizedTensor& output,
              const QuantizeOptions& options) {
  constexpr Checker check{"quantize"};
  check.floats("the input", input);
  check.shape("the input", input, output.shape());
  if (output.is_transposed())
    return quantize(stream, transposed(input), output.transposed(), options);
  const Checker::Named scales{"the tensor of scales", output.scales()};
  const Checker::Named zero_points{"the tensor of zero points", output.zero_points()};
  const Checker::Named codes{"the tensor of codes", output.codes()};
  if (options.keeps_scales) {
    check.apart({codes}, {{"the input", input}, scales, zero_points});
  } else {
    check.apart({codes, scales, zero_points}, {{"the input", input}});
  }
  if (input.size() == 0) return;
  const LibraryCall call(stream, check.function, {input});
  if (!options.keeps_scales) find_scales(check, stream, input, output);
  in_pieces(stream, output, input, encode_all);
}

void dequantize(const Stream& stream, const QuantizedTensor& input, const AnyTensor& output) {
  constexpr Checker check{"dequantize"};
  check.floats("the output", output);
  check.shape("the output", output, input.shape());
  if (input.is_transposed()) return dequantize(stream, input.transposed(), transposed(output));
  check.apart({{"the output", output}}, {{"the codes", input.codes()},
                                         {"the scales", input.scales()},
                                         {"the zero points", input.zero_points()}});
  if (output.size() == 0) return;
  const LibraryCall call(stream, check.function, {output});
  in_pieces(stream, input, output, decode_all);
}

}  // namespace cubist::kernels
