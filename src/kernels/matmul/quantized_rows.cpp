// A few rows by quantised weights that are packed along K, as in decoding. Memory is the limit only
// if a code costs very few instructions, so the weights are read once, in wide loads, and decoded
// in registers. A dot product is the same in any order: each unit takes the codes that its load
// holds, and a first kernel arranges the activations to match.

#include <cmath>

#include "cubist/kernels/cube.hpp"
#include "cubist/lang/cube_shape.hpp"
#include "cubist/lang/plane_matrix.hpp"
#include "kernels/hardware/multiply_add.hpp"
#include "kernels/matmul/quantized.hpp"
#include "kernels/tensors/axes.hpp"

namespace cubist::kernels {
namespace {

using Words = Vec<U32>;

/// How a line of weights is shared out. A *chunk* is one load of each unit of a team.
struct Cut {
  Storage storage;
  int team;
  int words;  ///< In a load.
  int rows;   ///< Of the activations, in one pass over the weights.
  int width;  ///< Of a load of activations.
  /// Whether the two halves of a word are decoded together, as a pair of 16-bit floats.
  bool pairs_halves;

  [[nodiscard]] int in_word() const { return 32 / bits_of(storage); }
  [[nodiscard]] int codes() const { return words * in_word(); }
  [[nodiscard]] int vectors() const { return codes() / width; }
};

/// Into `{passes, chunks, vectors, rows, team}` vectors, with zeros past the edges.
void arrange_activations(Tensor<const Number> a, Slice<Vec<Number>> arranged,
                         std::vector<Divisor> shape, std::vector<Divisor> row_shape, Index rows,
                         Comptime<Cut> cut) {
  start_early();
  if_ (absolute_pos() >= arranged.size()) return;
  const Coordinates at = unflatten(absolute_pos(), shape);
  const Index row = (at[0] * cut->rows) + at[3];
  Coordinates source = unflatten(row, row_shape);
  source.emplace_back();
  Vec<Number> lanes(arranged.element_type(), 0);
  for (int lane = 0; lane < cut->width; ++lane) {
    Index code = (at[2] * cut->width) + lane;
    if (cut->pairs_halves) {
      const Index place = code % cut->in_word();
      code = code - place + (place / 2) + (place % 2 * (cut->in_word() / 2));
    }
    source.back() = (((at[1] * cut->team) + at[4]) * cut->codes()) + code;
    if_ ((row < rows) & (source.back() < a.shape(-1))) lanes[lane] = cast(lanes.type(), a[source]);
  }
  arranged[absolute_pos()] = lanes;
}

/// A kernel's parameter.
struct Operands {
  /// A line's last load stands in for those past it, whose activations are 0.
  [[nodiscard]] Index load_of(const Index& chunk, const Index& member) const {
    return min((chunk * cut->team) + member, weights.shape(1) - 1);
  }
  [[nodiscard]] Index clamped(const Index& line) const { return min(line, weights.shape(0) - 1); }
  [[nodiscard]] Vec<Number> activations_of(const Index& pass, const Index& chunk, int vector,
                                           const Index& row, const Index& member) const {
    const int in_vector = cut->rows * cut->team;
    return activations[(((pass * chunks) + chunk) * (cut->vectors() * in_vector)) +
                       (row * cut->team) + member + (vector * in_vector)];
  }
  void store(const F32& sum, const Index& row, const Index& line) const {
    if_ (row < rows)
      output.store(Vec<Number>(type_of<F32>, cast<Number>(sum)), row / rows_each, row % rows_each,
                   line);
  }

  Tensor<const Words> weights;
  Tensor<const Number> scales;
  std::optional<Tensor<const Number>> zero_points;
  Divisor lines_in_block;
  Divisor loads_in_block;
  Slice<const Vec<Number>> activations;
  MatmulOutput output;
  Index chunks;
  Index rows;
  Divisor rows_each;  ///< In one batch.
  Divisor passes;
  Comptime<Cut> cut;
};

struct FmaPlan {
  int lines;   ///< Of a team.
  int blocks;  ///< The whole blocks that a chunk is, or lies in; 0 if they are not aligned so.
};

/// An element of the scales or the zero points. A CPU would gather it lane by lane.
Number of_block(const Operands& given, const Tensor<const Number>& tensor, const Index& line,
                const Index& chunk, const Index& member, int blocks) {
  const auto at = [&](const Index& unit) {
    return Number(
        tensor[{line / given.lines_in_block, given.load_of(chunk, unit) / given.loads_in_block}]);
  };
  if (blocks == 0) return at(member);
  Number value = at(0);
  for (int block = 1; block < blocks; ++block) {
    const int first = block * given.cut->team / blocks;
    value = select(member >= first, at(first), value);
  }
  return value;
}

void matmul_quantized_fmas(Operands given, Comptime<FmaPlan> plan) {
  start_early();
  const OwnCode own_code;
  const Cut& cut = given.cut;
  const int teams = static_cast<int>(cube_shape().volume()) / cut.team;
  const Index member = teams == 1 ? unit_pos() : unit_pos() % cut.team;
  const Index pass = cube_pos() % given.passes;
  const Index first_line =
      ((cube_pos() / given.passes * teams) + (teams == 1 ? Index(0) : unit_pos() / cut.team)) *
      plan->lines;
  std::vector<F32> sums(static_cast<std::size_t>(plan->lines) * cut.rows);
  const auto add_chunk = [&](const Index& chunk, const Index& load) {
    std::vector<Words> loaded;
    std::vector<F32> zeros;
    for (int k = 0; k < plan->lines; ++k) {
      const Index line = given.clamped(first_line + k);
      loaded.push_back(given.weights[{line, load}]);
      if (given.zero_points)
        zeros.push_back(
            cast<F32>(of_block(given, *given.zero_points, line, chunk, member, plan->blocks)));
    }
    std::vector<F32> parts(sums.size());
    for (int code = 0; code < cut.codes(); ++code) {
      for (int k = 0; k < plan->lines; ++k) {
        F32 weight = decode(cut.storage, loaded[k][code / cut.in_word()] >>
                                             (code % cut.in_word() * bits_of(cut.storage)));
        if (given.zero_points) weight -= zeros[k];
        for (int row = 0; row < cut.rows; ++row) {
          const F32 x = cast<F32>(
              given.activations_of(pass, chunk, code / cut.width, row, member)[code % cut.width]);
          parts[(k * cut.rows) + row] = multiply_add(weight, x, parts[(k * cut.rows) + row]);
        }
      }
    }
    for (int k = 0; std::cmp_less(k, sums.size()); ++k) {
      const Index line = given.clamped(first_line + (k / cut.rows));
      sums[k] =
          multiply_add(scale_from(of_block(given, given.scales, line, chunk, member, plan->blocks)),
                       parts[k], sums[k]);
    }
  };
  if (planes_are_registers(target())) {
    // Clamped loads would be gathers.
    const Index whole = given.weights.shape(1) / cut.team;
    for (const Index chunk : range(whole)) add_chunk(chunk, (chunk * cut.team) + member);
    if_ (whole < given.chunks) add_chunk(whole, given.load_of(whole, member));
  } else {
    for (const Index chunk : range(given.chunks)) add_chunk(chunk, given.load_of(chunk, member));
  }
  F32 own = 0;
  for (int k = 0; std::cmp_less(k, sums.size()); ++k) {
    own = select(member == k % cut.team, cube_sum(sums[k], {cut.team}), own);
    if (k % cut.team != cut.team - 1 && std::cmp_less(k + 1, sums.size())) continue;
    const Index which = member + (k / cut.team * cut.team);
    if_ (which <= k)
      given.store(own, (pass * cut.rows) + (which % cut.rows), first_line + (which / cut.rows));
  }
}

/// The codes at `pair` in both halves of a word, as a `type` of 16 bits. Each is exact.
Vec<Number> decode_pair(Storage storage, const U32& word, int pair, Type type) {
  constexpr unsigned in_both = 0x0001'0001;
  const StorageFacts& facts = facts_of(storage);
  const detail::FloatFormat& format = detail::format_of(type.element);
  const U32 codes = word >> (pair * facts.bits);
  const auto as_pair = [&](const U32& bits) { return bit_cast(type, bit_cast<Vec<U16, 2>>(bits)); };
  if (facts.is_integer() && facts.bits <= format.fraction_bits) {
    // In the fraction of the power of two whose steps are 1.
    const auto power = static_cast<unsigned>(format.power_of_two(format.fraction_bits));
    return as_pair((codes & (((1U << facts.bits) - 1) * in_both)) ^
                   ((power | facts.offset()) * in_both)) -
           ((1U << format.fraction_bits) + facts.offset());
  }
  if (storage == Storage::e2m1) {
    // As the least exponents of `type`, whose subnormals then stand for the code's.
    const U32 bits =
        ((codes & (7 * in_both)) << (format.fraction_bits - 1)) | ((codes & (8 * in_both)) << 12);
    return as_pair(bits) * std::ldexp(1.0, format.bias() - 1);
  }
  Vec<F32> both(type_of<F32>.with_width(2), decode(storage, codes));
  both[1] = decode(storage, codes >> 16);
  return cast(type, both);
}

struct MatrixPlan {
  int strips;  ///< Of 16 lines, in a plane.
  int across;  ///< The planes that take other lines.
  int along;   ///< Those that share out K.
};

constexpr int strip_lines = 16;
constexpr int quad = 4;

/// The weights are the left operand of `mma.sync`. In its layout a quad of units shares a line and
/// the one 8 further on; a unit's elements are two of the first, two of the second, and the same
/// again. A right operand's are such of two columns, and an accumulator's of two lines.
class QuantizedPlane {
 public:
  QuantizedPlane(const Operands& given, const MatrixPlan& plan)
      : given_(given),
        cut_(given.cut),
        plan_(plan),
        type_(given.activations.element_type().lane()),
        pass_(cube_pos() % given.passes),
        member_(unit_pos_plane() % quad),
        first_line_(((cube_pos() / given.passes * plan.across) + (plane_pos() / plan.along)) *
                    (plan.strips * strip_lines)),
        sums_(static_cast<std::size_t>(plan.strips) * cut_.rows / 2) {
    for (int k = 0; k < 2 * plan.strips; ++k)
      lines_.push_back(
          given.clamped(first_line_ + (unit_pos_plane() / quad) + (k * strip_lines / 2)));
  }

  /// A step is 128 bytes of each line. The next one's are on their way meanwhile.
  void run() {
    const int together = chunks_in_step(cut_);
    const Index start = plane_pos() % plan_.along * together;
    const int stride = plan_.along * together;
    std::vector<Words> next = load(start);
    for (const Index first : range(start, given_.chunks, stride)) {
      const std::vector<Words> current = next;
      if_ (first + stride < given_.chunks) {
        const std::vector<Words> loaded = load(first + stride);
        std::ranges::copy(loaded, next.begin());
      }
      for (int k = 0; k < together; ++k)
        add_chunk(first + k, std::span(current).subspan(k * lines_.size(), lines_.size()));
    }
  }

  /// Adds up the planes along K.
  void finish() const {
    const int lines = plan_.strips * strip_lines;
    const int each = lines * cut_.rows;
    const auto parts = shared<F32>(plan_.across * plan_.along * each);
    for (int k = 0; std::cmp_less(k, sums_.size()); ++k) {
      const auto [strip, element] = std::div(k, cut_.rows / 2);
      const Index line =
          (unit_pos_plane() / quad) + ((strip * strip_lines) + (element / 2 % 2 * 8));
      const Index row = (2 * member_) + ((element / 4 * 8) + (element % 2));
      parts[(plane_pos() * each) + (row * lines) + line] = sums_[k];
    }
    sync_cube();
    const Index first_plane = plane_pos() / plan_.along * plan_.along;
    const int units = plan_.along * target().plane_size;
    for (const Index place : range(unit_pos() % units, each, units)) {
      F32 sum = 0;
      for (int plane = 0; plane < plan_.along; ++plane)
        sum += parts[((first_plane + plane) * each) + place];
      given_.store(sum, (pass_ * cut_.rows) + (place / lines), first_line_ + (place % lines));
    }
  }

  static int chunks_in_step(const Cut& cut) { return 8 / cut.words; }

 private:
  [[nodiscard]] std::vector<Words> load(const Index& first) const {
    std::vector<Words> loaded;
    for (int k = 0; k < chunks_in_step(cut_); ++k) {
      for (const Index& line : lines_)
        loaded.push_back(given_.weights[{line, given_.load_of(first + k, member_)}]);
    }
    return loaded;
  }

  void add_chunk(const Index& chunk, std::span<const Words> loaded) {
    const Index block = given_.load_of(chunk, 0) / given_.loads_in_block;
    std::vector<F32> scales;
    std::vector<Number> zeros;
    for (const Index& line : lines_) {
      const Coordinates at{line / given_.lines_in_block, block};
      scales.push_back(scale_from(given_.scales[at]));
      if (given_.zero_points) zeros.push_back(cast(type_, (*given_.zero_points)[at]));
    }
    std::vector parts(plan_.strips,
                      PlaneMatrix<F32>(MatrixUse::accumulator, strip_lines, strip_lines));
    const int pairs = cut_.in_word() / 2;
    for (int code = 0; code < cut_.codes(); code += 4) {
      PlaneMatrix<Number> right(type_, MatrixUse::right, strip_lines, strip_lines);
      for (int k = 0; k < right.size(); ++k) {
        const int row = k / 2 % 2 * 8;
        const int place = code + (k / 4 * 2) + (k % 2);
        if (row < cut_.rows) {
          right[k] =
              given_.activations_of(pass_, chunk, place / cut_.width,
                                    (unit_pos_plane() / quad) + row, member_)[place % cut_.width];
        }
      }
      for (int strip = 0; strip < plan_.strips; ++strip) {
        PlaneMatrix<Number> left(type_, MatrixUse::left, strip_lines, strip_lines);
        for (int k = 0; k < left.size(); k += 2) {
          const int line = (2 * strip) + (k / 2 % 2);
          const int pair = (code / 2) + (k / 4);
          Vec<Number> both =
              decode_pair(cut_.storage, loaded[line][pair / pairs], pair % pairs, type_);
          if (given_.zero_points) both -= zeros[line];
          left[k] = both[0];
          left[k + 1] = both[1];
        }
        multiply_accumulate(parts[strip], left, right);
      }
    }
    for (int k = 0; std::cmp_less(k, sums_.size()); ++k) {
      const auto [strip, element] = std::div(k, cut_.rows / 2);
      sums_[k] = multiply_add(scales[(2 * strip) + (element / 2 % 2)], F32(parts[strip][element]),
                              sums_[k]);
    }
  }

  const Operands& given_;
  Cut cut_;
  MatrixPlan plan_;
  Type type_;
  Index pass_;
  Index member_;
  Index first_line_;
  std::vector<Index> lines_;
  std::vector<F32> sums_;
};

void matmul_quantized_planes(Operands given, Comptime<MatrixPlan> plan) {
  start_early();
  const OwnCode own_code;
  QuantizedPlane plane(given, plan);
  plane.run();
  plane.finish();
}

/// The most words of a load such that `together` loads lie in a block and in a line; 0 if one is
/// too many.
int words_for(const QuantizedTensor& weights, int most, int together) {
  const std::optional<AnyTensor> words = as_words(weights.codes(), 4);
  const std::uint64_t bits = bits_of(weights.storage());
  for (int count = words ? aligned_width(*words, most) : 0; count > 0; count /= 2) {
    const std::uint64_t codes = together * count * 32 / bits;
    if (weights.block()[-1] % codes == 0 && weights.stored_shape()[-1] % codes == 0) return count;
  }
  return 0;
}

/// `chunk_step` is what the count of chunks is rounded up to.
Operands operands_for(const Stream& stream, const QuantizedProblem& problem, const Cut& cut,
                      Type type, std::uint64_t chunk_step) {
  const MatmulProblem& p = problem.product;
  const QuantizedTensor& weights = problem.weights;
  const std::uint64_t rows = p.batches * p.m;
  const std::uint64_t passes = divide_up(rows, cut.rows);
  const std::uint64_t chunks = divide_up(p.k, chunk_step * cut.team * cut.codes()) * chunk_step;
  const std::uint64_t vectors = passes * chunks * cut.vectors() * cut.rows * cut.team;
  const Vectorized arranged = stream.empty(type, vectors * cut.width).vectorized(cut.width);
  launch_unchecked<arrange_activations>(
      stream, cover(vectors), p.a, arranged,
      divisors({passes, chunks, cut.vectors(), cut.rows, cut.team}), divisors(leading_shape(p.a)),
      rows, cut);
  return {.weights = as_words(weights.codes(), 4).value().vectorized(cut.words),
          .scales = weights.scales(),
          .zero_points = weights.zero_points(),
          .lines_in_block = weights.block()[0],
          .loads_in_block = weights.block()[1] / cut.codes(),
          .activations = arranged,
          .output = MatmulOutput::of(p),
          .chunks = chunks,
          .rows = rows,
          .rows_each = p.m,
          .passes = passes,
          .cut = cut};
}

template <auto Kernel, class Plan>
void launch_rows(const Stream& stream, const QuantizedProblem& problem, const Operands& operands,
                 std::uint64_t lines_each, int units, const Plan& plan) {
  const MatmulProblem& p = problem.product;
  Work work = p.work();
  work.bytes += static_cast<double>(problem.weights.codes().size());
  const std::uint64_t cubes =
      divide_up(p.batches * p.m, operands.cut->rows) * divide_up(p.n, lines_each);
  launch_with<Kernel>(static_cast<bool>(p.epilogue), work, stream, Grid{cubes, units}, operands,
                      plan);
}

void run_fmas(const Stream& stream, const QuantizedProblem& problem) {
  const Target& target = target_of(stream);
  const bool is_cpu = planes_are_registers(target);
  const int rows = static_cast<int>(
      std::min<std::uint64_t>(bucket(problem.product.batches * problem.product.m), 4));
  const Cut cut{.storage = problem.weights.storage(),
                .team = is_cpu ? target.plane_size : 32,
                .words = words_for(problem.weights, stream.device().properties().is_gpu ? 4 : 1, 1),
                .rows = rows,
                .width = is_cpu ? 1 : 4,
                .pairs_halves = false};
  const std::uint64_t chunk = std::uint64_t{1} * cut.team * cut.codes();
  const std::uint64_t block = problem.weights.block()[1];
  const std::uint64_t blocks = block % chunk == 0 || block == problem.product.k ? 1
                               : chunk % block == 0                             ? chunk / block
                                                                                : 0;
  const FmaPlan plan{rows > 2 ? 2 : 4, is_cpu && blocks <= 4 ? static_cast<int>(blocks) : 0};
  const int teams = is_cpu ? 1 : 4;
  launch_rows<matmul_quantized_fmas>(stream, problem,
                                     operands_for(stream, problem, cut, type_of<F32>, 1),
                                     std::uint64_t{1} * teams * plan.lines, teams * cut.team, plan);
}

void run_planes(const Stream& stream, const QuantizedProblem& problem, const MatrixPlan& plan) {
  Cut cut{.storage = problem.weights.storage(),
          .team = quad,
          .words = words_for(problem.weights, 4, quad),
          .rows = problem.product.batches * problem.product.m <= 8 ? 8 : 16,
          .width = 8,
          .pairs_halves = true};
  cut.width = std::min(cut.width, cut.codes());
  launch_rows<matmul_quantized_planes>(stream, problem,
                                       operands_for(stream, problem, cut, problem.a.element_type(),
                                                    QuantizedPlane::chunks_in_step(cut)),
                                       std::uint64_t{1} * plan.across * plan.strips * strip_lines,
                                       plan.across * plan.along * 32, plan);
}

bool takes_planes(const QuantizedProblem& problem, const DeviceProperties& device) {
  const Type type = problem.a.element_type();
  const std::optional<AnyTensor>& zero_points = problem.weights.zero_points();
  return type.bytes() == 2 && takes_plane_matrices(device, type) &&
         !device.target.matrix_tiles.opaque && device.target.plane_size == 32 &&
         words_for(problem.weights, 4, quad) != 0 &&
         (!zero_points ||
          (zero_points->element_type().is_integer() && zero_points->element_type().bytes() == 1));
}

}  // namespace

void add_fused_candidates(const QuantizedProblem& problem, const DeviceProperties& device,
                          QuantizedCandidates& candidates) {
  const MatmulProblem& p = problem.product;
  const QuantizedTensor& weights = problem.weights;
  constexpr std::uint64_t longest = 1 << 17;  // a unit's chain of additions stays within a block
  if (!weights.is_transposed() || weights.codes().rank() != 2 ||
      32 % bits_of(weights.storage()) != 0 || weights.storage() == Storage::ue8m0 ||
      words_for(weights, 1, 1) == 0 || p.k > longest)
    return;
  const std::uint64_t rows = bucket(p.batches * p.m);
  if (takes_planes(problem, device) && rows <= 64) {
    std::vector<MatrixPlan> plans{{2, 1, 4}, {1, 1, 4}, {2, 2, 4}, {2, 4, 2},
                                  {4, 1, 4}, {1, 1, 8}, {1, 4, 2}};
    if (fine_bucket(p.n) < 64 * processors_of(device)) std::swap(plans[0], plans[5]);
    if (!device.is_gpu) plans = {{1, 2, 2}};
    for (const MatrixPlan& plan : plans) {
      candidates.push_back({"planes " + std::to_string(plan.strips * strip_lines) + " " +
                                std::to_string(plan.across) + "x" + std::to_string(plan.along),
                            [plan](const Stream& stream, const QuantizedProblem& given) {
                              run_planes(stream, given, plan);
                            }});
    }
  }
  if (rows <= (candidates.empty() ? 16 : 1) || (p.wants_all && rows <= 16))
    candidates.push_back({"fmas", run_fmas});
}

}  // namespace cubist::kernels
