// Flash decoding on tensor cores, for up to 16 rows. The planes of a cube each keep all the rows,
// share out the keys, and merge their results at the end. The tile layer, whose planes share out
// rows, is 3 to 5% slower at this.
//
// A cache of 8-bit floats stays so in shared memory. Two neighbouring columns are loaded as one
// 16-bit element, and split into a piece of the even columns and one of the odd, in `F16`. The
// queries and the results have their columns in the same order.

#include "cubist/lang/cube_shape.hpp"
#include "cubist/lang/plane_matrix.hpp"
#include "kernels/attention/flash.hpp"

namespace cubist::kernels {
namespace {

using enum MatrixUse;
using Operand = PlaneMatrix<Number>;
using Sums = PlaneMatrix<F32>;

/// The rows of a plane, and the columns of the pieces in which it holds a head.
constexpr int piece = 16;
constexpr std::size_t fragment_bytes = sizeof(float) * piece * piece;

struct Configuration {
  int planes;
  int keys;
  int stages;
  int occupancy;
};

constexpr std::array<Configuration, 6> configurations{
    {{2, 64, 3, 2}, {4, 128, 3, 1}, {1, 64, 2, 3}, {1, 16, 3, 8}, {2, 32, 2, 4}, {1, 16, 2, 8}}};

class PlaneRows {
 public:
  PlaneRows(const FlashCube& cube, const FlashArguments& arguments)
      : cube_(cube),
        tiling_(arguments.tiling),
        is_packed_(Type{tiling_.held}.bytes() == 1),
        type_(is_packed_ ? type_of<F16> : arguments.q.element_type()),
        planes_(static_cast<int>(cube_shape().volume()) / target().plane_size),
        keys_(tiling_.keys / planes_),
        queries_(tiling_.size / piece, Operand(type_, left, piece, piece)),
        sums_(tiling_.value_size / piece, totals_),
        maxima_(totals_.held_rows(), lowest_maximum),
        scales_(maxima_.size(), arguments.scale) {
    if (is_packed_) {
      load_queries_as_halves();
      return;
    }
    for (std::size_t k = 0; k < queries_.size(); ++k) {
      queries_[k].for_each([&](Number& x, const Index& row, const Index& column) {
        x = cube.query(row, column + (k * piece));
      });
    }
  }

  void absorb(const Index& first_key, const StagedTile& keys, const StagedTile& values) {
    const Index line = plane_pos() * keys_;
    Sums scores = score(keys, line);
    if_ (Bool(cube_.rules().takes_pairs()) | (first_key + line + keys_ > cube_.end_of_keys(0)))
      mask_keys(scores, first_key + line);
    weigh(scores);
    const Operand weights = cast(type_, scores, left);
    for (std::size_t k = 0; k < sums_.size();) {
      for (const Operand& columns : pieces_of(values, line, k, MatrixOrder::row_major))
        multiply_accumulate(sums_[k++], weights, columns);
    }
  }

  /// Gives the first plane the state of all. Each has the same layout, so no position matters.
  void merge_planes() {
    if (planes_ == 1) return;
    const int lanes = target().plane_size;
    const auto rows = static_cast<int>(maxima_.size());
    const auto all_maxima = shared<F32>(rows * planes_ * lanes);
    for (int row = 0; row < rows; ++row)
      all_maxima[unit_pos() + (row * planes_ * lanes)] = maxima_[row];
    sync_cube();
    std::vector<F32> decays;
    for (int row = 0; row < rows; ++row) {
      F32 highest = lowest_maximum;
      for (int plane = 0; plane < planes_; ++plane)
        highest = max(highest, all_maxima[unit_pos_plane() + (((row * planes_) + plane) * lanes)]);
      decays.push_back(raise_maximum(maxima_[row], highest));
    }
    std::vector<Sums*> all{&totals_};
    for (Sums& sums : sums_) all.push_back(&sums);
    for (Sums* sums : all) {
      for (int k = 0; k < sums->size(); ++k) (*sums)[k] *= decays[sums->held_row(k)];
    }
    add_into_first_plane(all);
  }

  void finish() {
    const std::vector<F32> totals = row_sum(totals_);
    std::vector<F32> factors;
    factors.reserve(totals.size());
    for (const F32& total : totals)
      factors.push_back(cube_.rules().normaliser(normaliser_of(total)));
    for (Sums& sums : sums_) {
      for (int k = 0; k < sums.size(); ++k) sums[k] *= factors[sums.held_row(k)];
    }
    if (!cube_.is_whole()) return store(totals);
    if_ (plane_all(is_sound())) {
      store(totals);
    } else {
      cube_.redo(0, piece, unit_pos_plane(), target().plane_size);
    }
  }

 private:
  /// In as few rounds as the stages leave room for.
  void add_into_first_plane(const std::vector<Sums*>& all) const {
    const int lanes = target().plane_size;
    const int size = totals_.size();
    const std::size_t share = target().max_shared_bytes / tiling_.occupancy;
    const std::size_t taken = tiling_.shared_bytes() + (2UL * planes_ * fragment_bytes);
    const auto at_once = static_cast<int>(std::clamp<std::size_t>(
        (share - std::min(share, taken)) / ((planes_ - 1) * fragment_bytes), 1, all.size()));
    const auto parts = shared<F32>((planes_ - 1) * at_once * size * lanes);
    const auto part = [&](const Index& plane, int k) -> F32& {
      return parts[((plane - 1) * (at_once * size * lanes)) + unit_pos_plane() + (k * lanes)];
    };
    for (int first = 0; std::cmp_less(first, all.size()); first += at_once) {
      const int count = std::min(at_once, static_cast<int>(all.size()) - first) * size;
      const auto own = [&](int k) -> F32& { return (*all[first + (k / size)])[k % size]; };
      if (first != 0) sync_cube();
      if_ (plane_pos() != 0) {
        for (int k = 0; k < count; ++k) part(plane_pos(), k) = own(k);
      }
      sync_cube();
      if_ (plane_pos() == 0) {
        for (int k = 0; k < count * (planes_ - 1); ++k)
          own(k % count) += part(1 + (k / count), k % count);
      }
    }
  }

  [[nodiscard]] Index column_in_head(std::size_t k, const Index& column) const {
    return is_packed_ ? (2 * column) + ((k / 2 * 2 * piece) + (k % 2)) : column + (k * piece);
  }

  /// A power of two brings each row into the range of `F16`, and its scale undoes that.
  void load_queries_as_halves() {
    std::vector<Sums> wide(queries_.size(), totals_);
    Sums magnitudes = totals_;
    for (std::size_t k = 0; k < wide.size(); ++k) {
      wide[k].for_each([&](F32& x, const Index& row, const Index& column) {
        x = cast<F32>(cube_.query(row, column_in_head(k, column)));
      });
      for (int e = 0; e < magnitudes.size(); ++e)
        magnitudes[e] = max(magnitudes[e], abs(wide[k][e]));
    }
    std::vector<F32> factors = row_max(magnitudes);
    for (std::size_t row = 0; row < factors.size(); ++row) {
      constexpr unsigned exponent_bits = 0x7F80'0000;
      const F32 power = bit_cast<F32>(bit_cast<U32>(max(factors[row], 0x1p-64F)) & exponent_bits);
      factors[row] = 0x1p14F / power;
      scales_[row] *= power * 0x1p-14F;
    }
    for (std::size_t k = 0; k < wide.size(); ++k) {
      for (int e = 0; e < wide[k].size(); ++e) wide[k][e] *= factors[wide[k].held_row(e)];
      queries_[k] = cast(type_, wide[k], left);
    }
  }

  /// Piece `k` of its keys or values, and the next if the cache is packed.
  [[nodiscard]] std::vector<Operand> pieces_of(const StagedTile& tile, const Index& line,
                                               std::size_t k, MatrixOrder order) const {
    const bool is_of_values = order == MatrixOrder::row_major;
    Operand loaded(type_, right, is_of_values ? keys_ : piece, is_of_values ? piece : keys_);
    if (!is_packed_) {
      loaded.load(tile.from(line, k * piece), tile.stride(), order);
      return {loaded};
    }
    loaded.load(tile.from(line, k * piece).as<Number>(type_), tile.stride() / 2, order);
    std::vector<Operand> split(2, loaded);
    for (int e = 0; e < loaded.size(); e += 2) {
      Vec<Number> pairs(type_.with_width(2), loaded[e]);
      pairs[1] = loaded[e + 1];
      const Vec<Number> four =
          cast(type_, bit_cast(Type{tiling_.held}, bit_cast<Vec<U8, 4>>(bit_cast<U32>(pairs))));
      for (int lane = 0; lane < four.width(); ++lane) split[lane % 2][e + (lane / 2)] = four[lane];
    }
    return split;
  }

  [[nodiscard]] Bool is_sound() const {
    Bool holds = true;
    int element = 0;
    totals_.for_each([&](const F32& /*total*/, const Index& row, const Index& /*column*/) {
      holds &= (maxima_[totals_.held_row(element++)] > lowest_maximum) | cube_.sees_nothing(row);
    });
    for (const Sums& results : sums_) {
      for (int k = 0; k < results.size(); ++k) holds &= is_storable(results[k], type_);
    }
    return holds;
  }

  void store(const std::vector<F32>& totals) const {
    for (std::size_t k = 0; k < sums_.size(); ++k) {
      int element = 0;
      sums_[k].for_each([&](const F32& result, const Index& row, const Index& column) {
        const int held = totals_.held_row(element++);
        cube_.store(0, row, column_in_head(k, column), result);
        if (k != 0) return;
        if_ (column == 0) cube_.store_total(0, row, maxima_[held], totals[held]);
      });
    }
  }

  [[nodiscard]] Sums score(const StagedTile& keys, const Index& line) const {
    Sums scores(accumulator, piece, keys_);
    for (std::size_t k = 0; k < queries_.size();) {
      for (const Operand& features : pieces_of(keys, line, k, MatrixOrder::column_major))
        multiply_accumulate(scores, queries_[k++], features);
    }
    const StrictMath unfused;  // or the highest score would not be its own maximum
    for (int k = 0; k < scores.size(); ++k) scores[k] *= scales_[scores.held_row(k)];
    return scores;
  }

  void mask_keys(Sums& scores, const Index& first_key) const {
    scores.for_each([&](F32& score, const Index& row, const Index& column) {
      score = cube_.ruled(score, row, first_key + column);
    });
  }

  /// A step of the online softmax: turns scores into weights, and rescales the accumulators.
  void weigh(Sums& scores) {
    std::vector<F32> decays = row_max(scores);
    for (std::size_t row = 0; row < decays.size(); ++row)
      decays[row] = raise_maximum(maxima_[row], decays[row]);
    for (Sums& sums : sums_) {
      for (int k = 0; k < sums.size(); ++k) sums[k] *= decays[sums.held_row(k)];
    }
    std::vector<F32> of_tile(decays.size());
    for (int k = 0; k < scores.size(); ++k) {
      const int row = scores.held_row(k);
      scores[k] = weight_of(scores[k], maxima_[row]);
      of_tile[row] += scores[k];
    }
    // Any element of a row's total serves, so long as this unit holds it.
    std::vector<int> total_of(decays.size());
    for (int k = 0; k < totals_.size(); ++k) total_of[totals_.held_row(k)] = k;
    for (std::size_t row = 0; row < decays.size(); ++row)
      totals_[total_of[row]] = (totals_[total_of[row]] * decays[row]) + of_tile[row];
  }

  const FlashCube& cube_;
  const FlashTiling& tiling_;
  bool is_packed_;
  Type type_;  ///< Of the products' operands.
  int planes_;
  int keys_;                                ///< Its share of a tile.
  Sums totals_{accumulator, piece, piece};  ///< Each row adds up to the total of its weights.
  std::vector<Operand> queries_;
  std::vector<Sums> sums_;
  std::vector<F32> maxima_;
  std::vector<F32> scales_;
};

void attention_decoding(FlashArguments arguments) {
  start_early();
  const OwnCode own_code;
  const FlashCube cube(arguments);
  if_ (cube.is_idle()) return;
  PlaneRows rows(cube, arguments);
  cube.stream_keys([&](const Index& first_key, const StagedTile& keys, const StagedTile& values) {
    rows.absorb(first_key, keys, values);
  });
  rows.merge_planes();
  if_ (plane_pos() == 0) rows.finish();
}

}  // namespace

void add_decoding_candidates(const AttentionProblem& problem, const DeviceProperties& device,
                             AttentionCandidates& candidates) {
  if (has_few_registers(device)) return;
  constexpr std::uint64_t largest_head = 256;
  const Target& target = device.target;
  if (bucket(problem.queries) * problem.group() > piece ||
      !takes_plane_matrices(device, problem.type) ||
      std::max(problem.size, problem.value_size) > largest_head)
    return;
  const auto all = std::span(configurations).last(device.is_gpu ? configurations.size() : 2);
  const std::size_t enough = candidates.size() + (problem.options.page_table ? 5 : 3);
  const bool is_packed = problem.has_narrow_cache() && !target.matrix_tiles.opaque;
  const int step = is_packed ? 2 * piece : piece;
  for (const Configuration& c : all) {
    const FlashTiling tiling{
        .rows = piece,
        .keys = c.keys,
        .stages = c.stages,
        .size = padded_head(problem.size, step),
        .value_size = padded_head(problem.value_size, step),
        .held = is_packed ? problem.k.element_type().element : problem.type.element,
        .occupancy = c.occupancy};
    const int units = c.planes * target.plane_size;
    // For the merge; and to change a layout that only the driver knows.
    const std::size_t scratch = c.planes * fragment_bytes * (target.matrix_tiles.opaque ? 3 : 2);
    if (units > target.max_units || tiling.shared_bytes() + scratch > target.max_shared_bytes ||
        !suits_copies(c.stages,
                      target.has(Feature::async_copy) && is_packed == problem.has_narrow_cache())) {
      continue;
    }
    candidates.push_back(flash_candidate<attention_decoding>("decoding", tiling, units));
    if (candidates.size() == enough && !problem.wants_all) return;
  }
}

}  // namespace cubist::kernels
