// Counter-based random numbers: each unit runs Philox4x32-10 on its own counter, and turns that
// block of 128 bits into elements.

#include "cubist/kernels/random.hpp"

#include <numbers>
#include <variant>

#include "cubist/kernels/map.hpp"
#include "kernels/dispatch/bindings.hpp"
#include "kernels/dispatch/checks.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/numerics/limits.hpp"
#include "kernels/rows/combiner.hpp"
#include "kernels/rows/rows.hpp"
#include "kernels/tensors/axes.hpp"
#include "runtime/streams/fresh_numbers.hpp"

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

Words operator+(const Words& a, const Words& b) {
  const U32 low = a.low + b.low;
  return {low, a.high + b.high + cast<U32>(low < a.low)};
}

/// A `RandomSource` in a kernel.
struct State {
  static State of(const RandomSource& source) {
    return {split(source.seed), split(source.sequence), split(source.first_block)};
  }
  static State load(const Slice<const U32>& words) {
    return {{words[0], words[1]}, {words[2], words[3]}, {words[4], words[5]}};
  }
  void store(const Slice<U32>& words) const {
    int place = 0;
    for (const Words& number : {seed, sequence, first_block}) {
      words[place++] = number.low;
      words[place++] = number.high;
    }
  }

  Words seed;
  Words sequence;
  Words first_block;
};

constexpr std::size_t state_words = 6;

std::array<std::uint32_t, state_words> words_of(const RandomSource& source) {
  return std::bit_cast<std::array<std::uint32_t, state_words>>(source);
}

/// In one launch, so that fills on different streams cannot get the same state.
void take_state(Slice<U32> words, Slice<U32> taken, const State& step) {
  const State state = State::load(words);
  state.store(taken);
  State{state.seed + step.seed, state.sequence, state.first_block + step.first_block}.store(words);
}

/// Where a fill finds its state.
using Start = std::variant<State, Slice<const U32>>;

Start take(const Stream& stream, const DeviceRandomSource& source, const RandomSource& step) {
  const Buffer<std::uint32_t> taken = stream.empty<std::uint32_t>(state_words);
  launch_unchecked<take_state>(stream, {}, source.words(), taken, State::of(step));
  return Slice<const U32>(taken);
}

int elements_per_block(Type type) { return type.bytes() == 8 ? 2 : 4; }

void generate(const Destination& output, Index size, const Start& start, const Words& blocks_before,
              const Distribution& distribution) {
  const auto* given = std::get_if<State>(&start);
  const State state = given != nullptr ? *given : State::load(std::get<Slice<const U32>>(start));
  const Index block = absolute_pos();
  const Words counter =
      state.first_block + blocks_before +
      Words{cast<U32>(block), block.type().bytes() == 8 ? cast<U32>(block >> 32) : U32(0)};
  const Vec<U32, 4> words =
      philox({counter.low, counter.high, state.sequence.low, state.sequence.high},
             {state.seed.low, state.seed.high});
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

/// The Box-Muller transform.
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

std::uint64_t blocks_for(const AnyTensor& output) {
  return divide_up(output.size(), elements_per_block(output.element_type()));
}

void fill_from(const Stream& stream, const Start& start, const AnyTensor& output,
               const Distribution& distribution) {
  const Type type = output.element_type();
  const AnyTensor dense = output.is_contiguous() ? output : empty(stream, type, output.shape());
  const AnyTensor all = dense.reshape({output.size()});
  const int width = elements_per_block(type);
  for_runs_that_fit(stream, {all}, width, [&](std::uint64_t first, std::uint64_t count) {
    const AnyTensor row = all.slice(0, first, count);
    const bool has_vectors = elements_to_alignment(row, width) == 0;
    launch_unchecked<generate>(stream, cover(blocks_for(row)),
                               Destination::of(row, {has_vectors ? width : 1, true}, row), count,
                               start, split(first / width), distribution);
  });
  if (!output.is_contiguous()) copy(stream, dense, output);
}

void run(const Stream& stream, const DeviceRandomSource& source, const AnyTensor& output,
         const Distribution& distribution) {
  if (output.size() == 0) return;
  fill_from(stream, take(stream, source, {.first_block = blocks_for(output)}), output,
            distribution);
}

RandomSource run(const Stream& stream, RandomSource source, const AnyTensor& output,
                 const Distribution& distribution) {
  // A graph would keep its scalars, so it gets a source of its own. The later blocks belong to the
  // caller, so replays step through the seeds, by an odd number that is far from any small one.
  constexpr std::uint64_t seed_step = 0x9E37'79B9'7F4A'7C15;
  if (output.size() == 0) return source;
  fill_from(stream,
            stream.is_capturing() ? take(stream, {stream.device(), source}, {.seed = seed_step})
                                  : State::of(source),
            output, distribution);
  runtime::note_fresh_numbers(stream, output.buffer());
  source.first_block += blocks_for(output);
  return source;
}

// Each of these checks the arguments of its call.

Bits bits_for(const AnyTensor& output) {
  const Checker check{"random_bits"};
  if (!output.element_type().is_bool()) check.integers("the output", output);
  check.writable("the output", output);
  return {output.element_type()};
}

Uniform uniform_for(const AnyTensor& output, const UniformOptions& options) {
  const Checker check{"random_uniform"};
  check.floats("the output", output);
  check.writable("the output", output);
  const Type type = float_type_for(output, output);
  const double width = options.high - options.low;
  const std::string ends =
      "from " + std::to_string(options.low) + " up to " + std::to_string(options.high);
  if (!(width >= 0) || !std::isfinite(type.bytes() == 8 ? width : static_cast<float>(width)))
    check.refuse("there is no finite range " + ends);
  // Half a unit in the last place above the largest value, rounding reaches the next one.
  const Type stored = output.element_type();
  const double largest = largest_float(stored);
  if (std::max(-options.low, options.high) - largest >=
      std::ldexp(1, std::ilogb(largest) - digits_of(stored))) {
    check.refuse("the output is " + describe(output) + ", which cannot hold the numbers " + ends +
                 ": give it a wider type");
  }
  return {{type, options.low}, {type, options.high}, stored};
}

Normal normal_for(const AnyTensor& output, const NormalOptions& options) {
  const Checker check{"random_normal"};
  check.floats("the output", output);
  check.writable("the output", output);
  if (!(options.deviation >= 0)) {
    check.refuse("the deviation is " + std::to_string(options.deviation) +
                 ", but must be 0 or more");
  }
  const Type type = float_type_for(output, output);
  return {{type, options.mean}, {type, options.deviation}};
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

// On a stream of its own, since a write that joined a capture would be replayed too.
DeviceRandomSource::DeviceRandomSource(const Device& device, const RandomSource& first)
    : words_(Stream::create(device).upload(words_of(first))) {}

RandomSource DeviceRandomSource::read() const {
  std::array<std::uint32_t, state_words> words{};
  words_.read(words);
  return std::bit_cast<RandomSource>(words);
}

void DeviceRandomSource::write(const Stream& stream, const RandomSource& source) const {
  stream.write(words_, words_of(source));
}

RandomSource random_bits(const Stream& stream, const RandomSource& source,
                         const AnyTensor& output) {
  const LibraryCall call(stream, "random_bits", {output});
  return run(stream, source, output, bits_for(output));
}

void random_bits(const Stream& stream, const DeviceRandomSource& source, const AnyTensor& output) {
  const LibraryCall call(stream, "random_bits", {output});
  run(stream, source, output, bits_for(output));
}

RandomSource random_uniform(const Stream& stream, const RandomSource& source,
                            const AnyTensor& output, const UniformOptions& options) {
  const LibraryCall call(stream, "random_uniform", {output});
  return run(stream, source, output, uniform_for(output, options));
}

void random_uniform(const Stream& stream, const DeviceRandomSource& source, const AnyTensor& output,
                    const UniformOptions& options) {
  const LibraryCall call(stream, "random_uniform", {output});
  run(stream, source, output, uniform_for(output, options));
}

RandomSource random_normal(const Stream& stream, const RandomSource& source,
                           const AnyTensor& output, const NormalOptions& options) {
  const LibraryCall call(stream, "random_normal", {output});
  return run(stream, source, output, normal_for(output, options));
}

void random_normal(const Stream& stream, const DeviceRandomSource& source, const AnyTensor& output,
                   const NormalOptions& options) {
  const LibraryCall call(stream, "random_normal", {output});
  run(stream, source, output, normal_for(output, options));
}

}  // namespace cubist::kernels
