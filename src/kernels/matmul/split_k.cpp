// Split-K, for a long K and an output whose few tiles would leave most multiprocessors idle. The
// slices of K become a batch for another algorithm, and a second kernel reduces their results.

#include "kernels/matmul/output.hpp"

namespace cubist::kernels {
namespace {

/// Of a slice's start, so that it is as aligned as the whole.
constexpr std::uint64_t alignment = 64;

struct Slices {
  std::uint64_t first;
  std::uint64_t count;
  std::uint64_t length;
};

/// Several get a new first axis, which replaces a batch axis of 1.
AnyTensor sliced(const AnyTensor& operand, int k_axis, const Slices& slices) {
  AnyTensor all = operand.slice(k_axis, slices.first, slices.count * slices.length);
  if (slices.count == 1) return all;
  Dimensions shape{slices.count};
  Dimensions strides{slices.length * all.strides()[k_axis]};
  for (int axis = 0; axis < all.rank(); ++axis) {
    if (axis == 0 && all.shape()[0] == 1) continue;
    shape.push_back(axis == k_axis ? slices.length : all.shape()[axis]);
    strides.push_back(all.strides()[axis]);
  }
  return {all.buffer(), shape, strides};
}

/// `sums` has a dense output for each slice.
MatmulProblem problem_of(const MatmulProblem& whole, const Slices& slices, const AnyBuffer& sums) {
  const AnyTensor a = sliced(whole.a, whole.a.rank() - 1, slices);
  Dimensions shape = a.shape();
  shape[a.rank() - 1] = whole.n;
  return {.a = a,
          .b = sliced(whole.b, whole.b.rank() - 2, slices),
          .out = {sums, shape},
          .batches = slices.count * whole.batches,
          .m = whole.m,
          .n = whole.n,
          .k = slices.length,
          .operand = whole.operand,
          .accumulator = whole.accumulator};
}

/// What is left over needs a launch of its own, so this looks for a length that leaves least.
std::uint64_t slice_length(std::uint64_t k, std::uint64_t longest) {
  constexpr int tries = 64;
  const std::uint64_t first =
      std::max(divide_up(k, divide_up(k, longest)) / alignment, std::uint64_t{1});
  std::uint64_t best = first;
  for (std::uint64_t each = first; 4 * each > 3 * first && each + tries > first; --each) {
    if (k % (each * alignment) < k % (best * alignment)) best = each;
  }
  return best * alignment;
}

/// A unit loads `at_once` parts before it adds any, so that it pays the latency of memory once.
void add_parts(Slice<const Number> sums, Index parts, MatmulOutput output,
               std::vector<Divisor> shape, Comptime<int> width, Comptime<int> at_once) {
  start_early();
  const Type type = sums.element_type().with_width(width);
  const auto vectors = sums.as<Vec<Number>>(type);
  const Index count = output.out.size() / width;
  if_ (absolute_pos() >= count) return;
  Accumulator sum(Vec<Number>(type, 0));
  for (const Index first : range(0, parts, *at_once)) {
    for (int k = 0; k < at_once; ++k)
      sum.block += select(first + k < parts,
                          vectors[absolute_pos() + (count * min(first + k, parts - 1))], 0);
    if (type.is_float()) sum.end_block();
  }
  const Coordinates at = unflatten(absolute_pos(), shape);
  output.store(sum.value(), at[0], at[1], at[2] * width);
}

}  // namespace

void reduce_split_k(const Stream& stream, const AnyBuffer& sums, const MatmulProblem& problem) {
  const MatmulOutput output = MatmulOutput::of(problem);
  const std::uint64_t size = problem.out.size();
  const std::uint64_t parts = sums.size() / size;
  constexpr std::uint64_t units = 128;
  const int width = planes_are_registers(target_of(stream)) ? 1 : std::min(*output.width, 4);
  launch<add_parts>(stream, {.cubes = divide_up(size / width, units), .units = units}, sums, parts,
                    output, divisors({problem.batches, problem.m, problem.n / width}), width,
                    static_cast<int>(std::clamp<std::uint64_t>(bucket(parts), 4, 16)));
}

void run_in_slices(const Stream& stream, const MatmulProblem& problem, std::uint64_t longest,
                   const Algorithm<MatmulProblem>& multiply) {
  if (problem.k <= longest) return multiply(stream, problem);
  const std::uint64_t length = slice_length(problem.k, longest);
  const std::uint64_t size = problem.out.size();
  const AnyBuffer sums = stream.empty(problem.accumulator, divide_up(problem.k, length) * size);
  for (std::uint64_t first = 0; first < problem.k;) {
    const std::uint64_t left = problem.k - first;
    const Slices slices{first, left < length || problem.out.rank() == max_rank ? 1 : left / length,
                        std::min(left, length)};
    multiply(stream, problem_of(problem, slices,
                                sums.subbuffer(first / length * size, slices.count * size)));
    first += slices.count * slices.length;
  }
  reduce_split_k(stream, sums, problem);
}

void add_split_k_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                            const MatmulCandidates& whole, MatmulCandidates& candidates) {
  constexpr std::uint64_t shortest = 256;  // of a part
  constexpr std::uint64_t most_parts = 64;
  const std::uint64_t k = fine_bucket(problem.k);
  const std::uint64_t tiles = fine_bucket(problem.batches) *
                              divide_up(fine_bucket(problem.m), 128) *
                              divide_up(fine_bucket(problem.n), 128);
  // A few such tiles keep a multiprocessor busy.
  const std::uint64_t most =
      std::bit_floor(std::min({4 * processors_of(device) / tiles, most_parts, k / shortest}));
  const bool splits = !planes_are_registers(device.target) && !takes_warpgroups(problem, device) &&
                      problem.out.rank() < max_rank;
  MatmulCandidates split;
  for (const std::uint64_t parts : {most / 2, most}) {
    if (parts < 2 || !splits) continue;
    MatmulProblem part = problem;
    part.k = k / parts;
    part.batches = parts * fine_bucket(problem.batches);
    part.epilogue = {};
    const MatmulCandidates inner = tiled_candidates(device, part);
    for (const auto& [name, multiply] : std::span(inner).first(std::min(inner.size(), 2UL))) {
      const auto run = [parts, multiply](const Stream& queue, const MatmulProblem& p) {
        run_in_slices(queue, p, divide_up(p.k, parts), multiply);
      };
      split.push_back({"split " + std::to_string(parts) + " " + name, run});
    }
  }
  const bool leads = most >= 4 && k >= 8 * shortest;
  const MatmulCandidates& first = leads ? split : whole;
  const MatmulCandidates& second = leads ? whole : split;
  candidates.insert(candidates.end(), first.begin(), first.end());
  candidates.insert(candidates.end(), second.begin(), second.end());
}

}  // namespace cubist::kernels
