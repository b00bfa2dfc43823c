#include "cubist/kernels/random.hpp"

#include <numbers>

#include "axes.hpp"
#include "checks.hpp"
#include "combiner.hpp"
#include "cubist/kernels/map.hpp"
#include "rows.hpp"

namespace cubist::kernels {
namespace {

/// Four `U32`.
using Block = Numbers;
/// Makes the elements of one block.
using Distribution = Function<Numbers(const Block&)>;

/// In halves, since a device may lack 64-bit integers.
struct Words {
  U32 low;
  U32 high;
};

Words split(std::uint64_t number) {
  return {static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(number >> 32U)};
}

int elements_per_block(Type type) { return type.bytes() == 8 ? 2 : 4; }

void generate(const Destination& output, Index size, const Words& seed, const Words& sequence,
              const Words& first_block, const Distribution& distribution) {
  const Index block = absolute_pos();
  const U32 low = first_block.low + cast<U32>(block);
  U32 high = first_block.high + cast<U32>(low < first_block.low);
  if (block.type().bytes() == 8) high += cast<U32>(block >> 32);
  const Vec<U32, 4> words = philox({low, high, sequence.low, sequence.high}, {seed.low, seed.high});
  const Numbers values = distribution(cast<Numbers>(words));

  const int width = values.width();
  output.store({}, {0, block, width, block < size / width}, values);
  if_ (block == size / width) {
    for (int lane = 0; lane + 1 < width; ++lane) {
      const Index position = block * width + lane;
      output.store({}, Piece::single(position, position < size), join({values[lane]}));
    }
  }
}

/// Multiples of the type's precision, from 0 up to but not including 1.
Numbers fractions(const Block& block, Type type) {
  if (type.element == Element::f32) return cast(type, block >> 8) * 0x1p-24;
  const auto from = [&](int low) {
    return cast(type, block[low + 1]) * 0x1p-32 + cast(type, block[low] >> 11) * 0x1p-53;
  };
  return join({from(0), from(2)});
}

struct Bits {
  Comptime<Type> type;

  Numbers operator()(const Block& block) const {
    if (type->is_bool()) return block & 1;
    return type->bytes() == 8 ? bit_cast(*type, block) : cast(*type, block);
  }
};

// Under `StrictMath`, devices agree on every bit.
struct Uniform {
  Number low;
  Number high;
  Comptime<Type> stored;

  Numbers operator()(const Block& block) const {
    const StrictMath strict;
    const Numbers values = cast(*stored, fractions(block, low.type()) * (high - low) + low);
    return select(values < cast(*stored, high), values, cast(*stored, low));
  }
};

/// The transform of Box and Muller.
struct Normal {
  Number mean;
  Number deviation;

  Numbers operator()(const Block& block) const {
    const StrictMath strict;
    const Numbers uniform = fractions(block, mean.type());
    std::vector<Number> values;
    for (int lane = 0; lane < uniform.width(); lane += 2) {
      const Number radius = sqrt(-2 * log(1 - uniform[lane])) * deviation;
      const Number angle = uniform[lane + 1] * (2 * std::numbers::pi);
      values.push_back(radius * cos(angle) + mean);
      values.push_back(radius * sin(angle) + mean);
    }
    return join(values);
  }
};

RandomSource run(const Checker& check, const Stream& stream, RandomSource source,
                 const AnyTensor& output, const Distribution& distribution) {
  check.writable("the output", output);
  if (output.size() == 0) return source;
  const Type type = output.element_type();
  const AnyTensor dense = output.is_contiguous() ? output : empty(stream, type, output.shape());
  const AnyTensor row = dense.reshape({output.size()});
  const int width = elements_per_block(type);
  const bool has_vectors = elements_to_alignment(row, width) == 0;
  const std::uint64_t blocks = divide_up(output.size(), width);
  launch_unchecked<generate>(stream, cover(blocks),
                             Destination::of(row, {has_vectors ? width : 1, true}, row),
                             output.size(), split(source.seed), split(source.sequence),
                             split(source.first_block), distribution);
  if (!output.is_contiguous()) copy(stream, dense, output);
  source.first_block += blocks;
  return source;
}

}  // namespace

Vec<U32, 4> philox(const Vec<U32, 4>& counter, const Vec<U32, 2>& key) {
  constexpr int rounds = 10;
  constexpr std::array<std::uint32_t, 2> multipliers{0xD2511F53, 0xCD9E8D57};
  constexpr std::array<std::uint32_t, 2> key_steps{0x9E3779B9, 0xBB67AE85};
  std::array<U32, 4> words{counter[0], counter[1], counter[2], counter[3]};
  for (std::uint32_t round = 0; round < rounds; ++round) {
    words = {mul_hi(words[2], multipliers[1]) ^ words[1] ^ (key[0] + (round * key_steps[0])),
             words[2] * multipliers[1],
             mul_hi(words[0], multipliers[0]) ^ words[3] ^ (key[1] + (round * key_steps[1])),
             words[0] * multipliers[0]};
  }
  return {words[0], words[1], words[2], words[3]};
}

RandomSource random_bits(const Stream& stream, const RandomSource& source,
                         const AnyTensor& output) {
  const Checker check{"random_bits"};
  if (!output.element_type().is_bool()) check.integers("the output", output);
  return run(check, stream, source, output, Bits{output.element_type()});
}

RandomSource random_uniform(const Stream& stream, const RandomSource& source,
                            const AnyTensor& output, const UniformOptions& options) {
  const Checker check{"random_uniform"};
  check.floats("the output", output);
  const Type type = float_type_for(output, output);
  const double width = options.high - options.low;
  if (!(width >= 0) || !std::isfinite(type.bytes() == 8 ? width : static_cast<float>(width))) {
    check.refuse("there is no finite range from " + std::to_string(options.low) + " up to " +
                 std::to_string(options.high));
  }
  return run(check, stream, source, output,
             Uniform{{type, options.low}, {type, options.high}, output.element_type()});
}

RandomSource random_normal(const Stream& stream, const RandomSource& source,
                           const AnyTensor& output, const NormalOptions& options) {
  const Checker check{"random_normal"};
  check.floats("the output", output);
  if (!(options.deviation >= 0)) {
    check.refuse("the deviation is " + std::to_string(options.deviation) +
                 ", but must be 0 or more");
  }
  const Type type = float_type_for(output, output);
  return run(check, stream, source, output,
             Normal{{type, options.mean}, {type, options.deviation}});
}

}  // namespace cubist::kernels
