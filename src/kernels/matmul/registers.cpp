// A SIMT matmul, without tensor cores. The operands stream through a multistage pipeline in shared
// memory, and each unit keeps a tile of accumulators in registers.

#include "cubist/kernels/register_tile.hpp"
#include "cubist/lang/plane_matrix.hpp"
#include "kernels/matmul/tiling.hpp"

namespace cubist::kernels {
namespace {

struct Configuration {
  RegisterTileOptions tile;
  int depth;
  int stages;
  int unrolled;  ///< Of a step's K.
  double efficiency;
};

constexpr std::array<Configuration, 9> configurations{{
    {{128, 256, 8, 16}, 16, 4, 16, 1},
    {{128, 256, 8, 16}, 32, 3, 16, 0.99},
    {{128, 128, 8, 16}, 32, 2, 16, 0.98},
    {{64, 128, 8, 8}, 16, 2, 16, 0.95},
    {{128, 128, 8, 8}, 16, 1, 16, 0.94},
    {{128, 128, 8, 8}, 16, 2, 16, 0.93},
    {{64, 64, 8, 4}, 16, 2, 16, 0.9},
    {{16, 64, 4, 4}, 32, 2, 16, 0.7},
    {{32, 32, 4, 4}, 16, 2, 4, 0.69},
}};

void store(const RegisterTile& sums, const CubeTile& tile, const MatmulOutput& output) {
  const std::vector<Vec<Number>>& vectors = sums.vectors();
  const auto store_one = [&](const Vec<Number>& vector, const Index& k) {
    output.store(vector, tile.batch, tile.row + sums.row(k), tile.column + sums.column(k));
  };
  if (!output.epilogue && !output.b_scale && output.width >= vectors[0].width()) {
    for (std::size_t k = 0; k < vectors.size(); ++k) store_one(vectors[k], k);
    return;
  }
  // A loop, since so many copies of longer code would be slow to compile.
  const auto spilled = local<Vec<Number>>(vectors[0].type(), vectors.size());
  for (std::size_t k = 0; k < vectors.size(); ++k) spilled[k] = vectors[k];
  for (const Index k : range(vectors.size())) store_one(spilled[k], k);
}

/// A kernel's parameter that is present if each block of the sum has a launch of its own.
struct Pass {
  Slice<Number> totals;  ///< Of the passes before, in the order in which the units hold them.
  Index before;          ///< How many passes there are before this one, and after it.
  Index after;
};

void matmul_registers(TiledProduct product, Comptime<RegisterTileOptions> options,
                      Comptime<int> unrolled, const std::optional<Spill>& spill,
                      const std::optional<Pass>& pass) {
  const OwnCode own_code;
  const CubeTile tile = CubeTile::of(product);
  RegisterTile sums(*product.tiling->held, options);
  std::vector<Vec<Number>>& blocks = sums.vectors();
  const auto main_loop = [&](const Index& first_step, const Index& steps) {
    OperandStreams streams(product, tile, first_step);
    TilePipeline{streams.a, streams.b}.run(steps, [&](const Index& /*step*/, const Index& stage) {
      const StagedFactor a{streams.a.tile(stage), product.a.is_k_major};
      const StagedFactor b{streams.b.tile(stage), product.b.is_k_major};
      const auto accumulate = [&](const Index& first) {
        for (int k = 0; k < unrolled; k += 4) sums.accumulate(a, b, first + k);
      };
      if (unrolled == product.tiling->depth) return accumulate(0);
      for (const Index first : range(0, product.tiling->depth, unrolled)) accumulate(first);
    });
  };
  const Index steps = product.steps();
  if (spill) {
    // The carry stays outside the main loop, whose registers are then those of a short K.
    const SpilledTotals totals(*spill, local<Vec<Number>>(blocks[0].type(), blocks.size()));
    const int block_steps = product_block / product.tiling->depth;
    for (const Index first : range(0, steps, block_steps)) {
      if_ (first != 0) {
        for (std::size_t k = 0; k < blocks.size(); ++k) carry(totals[k], blocks[k]);
      }
      main_loop(first, min(steps - first, block_steps));
    }
    for (std::size_t k = 0; k < blocks.size(); ++k) blocks[k] += totals[k];
  } else {
    main_loop(0, steps);
  }
  if (pass) {
    const auto kept = pass->totals.as<Vec<Number>>(blocks[0].type());
    const Index first = (cube_pos() * (options->units() * blocks.size())) + unit_pos();
    const auto total = [&](std::size_t k) -> auto& { return kept[first + (k * options->units())]; };
    if_ (pass->before != 0) {
      const FastMath any_order({.reassociate = true});  // which spares WGSL its guards
      for (std::size_t k = 0; k < blocks.size(); ++k) blocks[k] += total(k);
    }
    if_ (pass->after != 0) {
      for (std::size_t k = 0; k < blocks.size(); ++k) total(k) = blocks[k];
      return;
    }
  }
  store(sums, tile, product.output);
}

void launch_registers(const Stream& stream, const AlignedOperands& operands,
                      const MatmulProblem& problem, const Configuration& c,
                      const MatmulTiling& tiling, const std::optional<Pass>& pass = {}) {
  launch_matmul<matmul_registers>(stream, problem, grid_of(problem, tiling, c.tile.units()),
                                  TiledProduct::of(operands, problem, tiling), c.tile, c.unrolled,
                                  problem.spill(), pass);
}

void run_whole(const Stream& stream, const MatmulProblem& problem, const Configuration& c,
               const MatmulTiling& tiling) {
  launch_registers(stream, AlignedOperands::of(stream, problem, tiling.prefers), problem, c,
                   tiling);
}

// The carry takes registers, which may leave room for fewer cubes. The next two forms launch the
// loop of a short sum for each block instead, and pay in traffic. They add blocks without
// compensation, so there may only be a few.

std::uint64_t blocks_in(std::uint64_t terms) { return divide_up(terms, product_block); }

/// Whether the sum has several blocks, and a buffer can hold so many sums.
bool can_keep(const Stream& stream, const MatmulProblem& problem, std::uint64_t sums) {
  return problem.spill() &&
         sums * problem.accumulator.bytes() <= stream.device().properties().max_buffer_bytes;
}

/// `each` gets a block's number, its operands, and the problem with its length.
void for_each_block(
    const Stream& stream, const MatmulProblem& problem, const MatmulTiling& tiling,
    const std::function<void(std::uint64_t, const AlignedOperands&, const MatmulProblem&)>& each) {
  constexpr std::uint64_t alignment = 128;  // of a block's start
  static_assert(product_block % alignment == 0);
  const std::uint64_t count = blocks_in(problem.k);
  const std::uint64_t length = divide_up(problem.k, count * alignment) * alignment;
  const AlignedOperands operands = AlignedOperands::of(stream, problem, tiling.prefers);
  MatmulProblem part = problem;
  for (std::uint64_t block = 0; block < count; ++block) {
    part.k = std::min(length, problem.k - (block * length));
    each(block, operands.from(block * length), part);
  }
}

/// Each launch adds the totals of those before.
void run_in_passes(const Stream& stream, const MatmulProblem& problem, const Configuration& c,
                   const MatmulTiling& tiling) {
  const std::uint64_t sums = tiles_of(problem, tiling) * tiling.rows * tiling.columns;
  if (!can_keep(stream, problem, sums)) return run_whole(stream, problem, c, tiling);
  const AnyBuffer totals = stream.empty(problem.accumulator, sums);
  const auto run = [&](std::uint64_t block, const AlignedOperands& operands,
                       const MatmulProblem& p) {
    launch_registers(stream, operands, p, c, tiling,
                     Pass{totals, block, blocks_in(problem.k) - 1 - block});
  };
  for_each_block(stream, problem, tiling, run);
}

/// Each launch has an output of its own, so its kernel is the very one of a short sum.
void run_in_parts(const Stream& stream, const MatmulProblem& problem, const Configuration& c,
                  const MatmulTiling& tiling) {
  const std::uint64_t size = problem.out.size();
  const std::uint64_t count = blocks_in(problem.k);
  if (!can_keep(stream, problem, count * size)) return run_whole(stream, problem, c, tiling);
  const AnyBuffer sums = stream.empty(problem.accumulator, count * size);
  const Dimensions& shape = problem.out.shape();
  Dimensions strides = AnyTensor(sums.subbuffer(0, size), shape).strides();
  if (problem.batches == 1) strides[0] = 0;
  const auto run = [&](std::uint64_t block, const AlignedOperands& operands, MatmulProblem p) {
    p.out = {sums.subbuffer(block * size, size), shape, strides};
    p.scale = 1;
    p.a_scale = p.b_scale = std::nullopt;
    p.epilogue = {};
    launch_registers(stream, operands, p, c, tiling);
  };
  for_each_block(stream, problem, tiling, run);
  reduce_split_k(stream, sums, problem);
}

struct Form {
  const char* name;
  decltype(&run_whole) run;
  std::uint64_t most_blocks;
};

constexpr Form whole{"registers", run_whole, UINT64_MAX};
constexpr Form passes{"passes", run_in_passes, 32};
constexpr Form parts{"parts", run_in_parts, 5};

void add_form(const Form& form, const MatmulProblem& problem, const DeviceProperties& device,
              MatmulCandidates& candidates) {
  const Target& target = device.target;
  const bool is_asynchronous = target.has(Feature::async_copy) && problem.operand.bytes() == 4;
  std::vector<TiledCandidate> all;
  for (const Configuration& c : configurations) {
    const MatmulTiling tiling{c.tile.rows,
                              c.tile.columns,
                              c.depth,
                              c.stages,
                              problem.accumulator,
                              4,
                              device.is_gpu ? Major::mn : Major::either};
    if (c.tile.units() > target.max_units || !suits_copies(c.stages, is_asynchronous) ||
        tiling.shared_bytes(problem) > target.max_shared_bytes ||
        c.tile.rows_each * c.tile.columns_each > most_accumulators(device)) {
      continue;
    }
    const auto run = [=](const Stream& stream, const MatmulProblem& p) {
      form.run(stream, p, c, tiling);
    };
    const std::string each = std::to_string(c.tile.rows_each) + "x" +
                             std::to_string(c.tile.columns_each) + "x" + std::to_string(c.unrolled);
    all.push_back({{form.name + (" " + tiling.name()) + " " + each, run}, tiling, c.efficiency});
  }
  add_best(std::move(all), problem, device, candidates);
}

}  // namespace

void add_register_candidates(const MatmulProblem& problem, const DeviceProperties& device,
                             MatmulCandidates& candidates) {
  if (has_matrix_products(device.target, problem.operand) || planes_are_registers(device.target) ||
      problem.operand == type_of<F64>)
    return;
  // A small output is better split, and the tuner's time is short.
  const bool is_large = bucket(problem.batches) * bucket(problem.m) * bucket(problem.n) >
                        processors_of(device) * 128 * 128;
  const std::uint64_t blocks = blocks_in(bucket(problem.k));
  const bool takes_launches =
      problem.accumulator.is_float() && blocks > 1 &&
      (problem.wants_all || (candidates.empty() && is_large && device.is_gpu));
  if (!takes_launches) return add_form(whole, problem, device, candidates);

  std::vector<MatmulCandidates> of_forms;
  const auto add = [&](const Form& form) {
    if (blocks <= form.most_blocks) add_form(form, problem, device, of_forms.emplace_back());
  };
  // In WGSL the carry also costs a guard on every sum at every step.
  const bool avoids_carry = device.target.backend == "webgpu" && blocks <= parts.most_blocks;
  if (!avoids_carry || problem.wants_all) add(whole);
  add(passes);
  if (avoids_carry || problem.wants_all) add(parts);
  // Configuration by configuration, so that each form is measured early.
  for (std::size_t k = 0; k < of_forms[0].size(); ++k) {
    for (const MatmulCandidates& own : of_forms) candidates.push_back(own[k]);
  }
}

}  // namespace cubist::kernels
