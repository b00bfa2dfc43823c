// Sampling by the Gumbel-max trick: the greatest of the logits plus such noise is a draw from their
// softmax. Unlike a search in rounded prefix sums, it cannot land on a token without probability.

#include "cubist/kernels/sample.hpp"

#include <cmath>

#include "cubist/kernels/gather.hpp"
#include "cubist/kernels/map.hpp"
#include "cubist/kernels/normalize.hpp"
#include "cubist/kernels/reduce.hpp"
#include "cubist/kernels/sort.hpp"
#include "kernels/dispatch/checks.hpp"
#include "kernels/dispatch/library_call.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

constexpr Checker check{"sample"};

/// Relative to the row's greatest, so that a low temperature overflows nothing.
struct Cooled {
  F32 inverse;

  F32 operator()(const F32& logit, const F32& greatest) const {
    return select(logit == greatest, 0, (logit - greatest) * inverse);
  }
};

/// The noise is greatest where the random number is least, and a float is finest.
F32 with_noise(const F32& logit, const U32& bits) {
  const F32 uniform = min((cast<F32>(bits) + 0.5F) * 0x1p-32F, 1 - 0x1p-24F);
  return logit - log(-log1p(-uniform));
}

struct InNucleus {
  F32 top_p;

  F32 operator()(const F32& logit, const U32& bits, const F32& before) const {
    return select(before < top_p, with_noise(logit, bits), std::numeric_limits<float>::lowest());
  }
};

void run(const Stream& stream, const std::function<void(const AnyTensor&)>& fill_randomly,
         const AnyTensor& logits, const AnyTensor& tokens, const SampleOptions& options) {
  check.floats("the tensor of logits", logits);
  if (logits.rank() == 0 || last_extent(logits) == 0)
    check.refuse("the tensor of logits is " + describe(logits) +
                 ", but needs a last axis with tokens");
  const std::uint64_t vocabulary = last_extent(logits);
  check.integers("the tensor of tokens", tokens);
  check.shape("the tensor of tokens", tokens, leading_shape(logits));
  check.counts_to("the tensor of tokens", tokens, vocabulary - 1);
  check.writable("the tensor of tokens", tokens);
  if (!(options.temperature >= 0 && std::isfinite(options.temperature) && options.top_p > 0 &&
        options.top_p <= 1)) {
    check.refuse(
        "the temperature is " + std::to_string(options.temperature) + " and top_p is " +
        std::to_string(options.top_p) +
        ", but the first must be finite and 0 or more, and the second above 0 and at most 1");
  }
  if (tokens.size() == 0) return;
  const LibraryCall call(stream, check.function, {logits});
  const ReduceOptions along_rows{.axes = {-1}};
  if (!std::isfinite(1 / options.temperature) || options.top_k == 1)
    return reduce(stream, logits, tokens, Reduction::argmax, along_rows);

  const std::uint64_t kept = options.top_k == 0 ? vocabulary : std::min(options.top_k, vocabulary);
  const bool sorts = kept < vocabulary || options.top_p < 1;
  const Dimensions shape = with_axis(logits.shape(), -1, kept);
  const Dimensions column = with_axis(shape, -1, 1);
  const AnyTensor candidates = sorts ? empty(stream, logits.element_type(), shape) : logits;
  const AnyTensor positions = empty(stream, tokens.element_type(), sorts ? shape : Dimensions{0});
  if (sorts) top_k(stream, logits, candidates, positions);
  const AnyTensor greatest =
      sorts ? candidates.slice(-1, 0, 1) : empty(stream, type_of<F32>, column);
  if (!sorts) reduce(stream, logits, greatest, Reduction::max, along_rows);

  const AnyTensor scores = empty(stream, type_of<F32>, shape);
  const AnyTensor bits = empty(stream, type_of<U32>, shape);
  map(stream, {candidates, greatest}, scores, Cooled{1 / options.temperature});
  fill_randomly(bits);
  if (options.top_p < 1) {
    const AnyTensor before = empty(stream, type_of<F32>, shape);
    softmax(stream, scores, before);
    scan(stream, before, before, Reduction::sum, {.exclusive = true});
    map(stream, {scores, bits, before}, scores, InNucleus{options.top_p});
  } else {
    map(stream, {scores, bits}, scores, with_noise);
  }
  if (!sorts) return reduce(stream, scores, tokens, Reduction::argmax, along_rows);
  const AnyTensor winners = empty(stream, counter_type(kept), column);
  reduce(stream, scores, winners, Reduction::argmax, along_rows);
  gather(stream, positions, winners, tokens.reshape(column),
         {.axis = -1, .out_of_range = OutOfRange::ignore});
}

}  // namespace

RandomSource sample(const Stream& stream, const RandomSource& source, const AnyTensor& logits,
                    const AnyTensor& tokens, const SampleOptions& options) {
  RandomSource next = source;
  run(
      stream, [&](const AnyTensor& bits) { next = random_bits(stream, source, bits); }, logits,
      tokens, options);
  return next;
}

void sample(const Stream& stream, const DeviceRandomSource& source, const AnyTensor& logits,
            const AnyTensor& tokens, const SampleOptions& options) {
  run(
      stream, [&](const AnyTensor& bits) { random_bits(stream, source, bits); }, logits, tokens,
      options);
}

}  // namespace cubist::kernels
