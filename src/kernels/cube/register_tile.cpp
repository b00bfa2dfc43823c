// The inner loop of a SIMT matmul: outer products into accumulators in registers. A unit's rows and
// columns come in runs of 4, which interleave with those of the other units in its block of 4 x 8.
// So each 128-bit load of a block is a broadcast of a few addresses, without bank conflicts.

#include "cubist/kernels/register_tile.hpp"

#include "cubist/lang/cube_shape.hpp"
#include "kernels/hardware/multiply_add.hpp"

namespace cubist::kernels {
namespace {

constexpr int run = 4;
constexpr int units_down = 4;
constexpr int units_across = 8;
constexpr int block = units_down * units_across;

int blocks_across(const RegisterTileOptions& o) {
  return o.columns / o.columns_each / units_across;
}

Index first_row(const RegisterTileOptions& o) {
  return (unit_pos() / block / blocks_across(o) * (units_down * o.rows_each)) +
         (unit_pos() / units_across % units_down * run);
}

Index first_column(const RegisterTileOptions& o) {
  return (unit_pos() / block % blocks_across(o) * (units_across * o.columns_each)) +
         (unit_pos() % units_across * run);
}

/// For each of four values of k, and each of a unit's runs, a vector of the run.
std::vector<Vec<Number>> read_runs(const StagedFactor& factor, const Index& own, int count,
                                   int units, const Index& first) {
  const StagedTile& tile = factor.tile;
  const Type type = tile.data.element_type().with_width(run);
  const auto vectors = (factor.lines_are_summed ? tile.from(own, first) : tile.from(first, own))
                           .as<Vec<Number>>(type);
  const int per_line = tile.length / run;
  const int runs = count / run;
  std::vector<Vec<Number>> result(static_cast<std::size_t>(run) * runs, Vec<Number>(type, 0));
  for (int line = 0; line < run; ++line) {
    for (int which = 0; which < runs; ++which) {
      if (!factor.lines_are_summed) {
        result[(line * runs) + which] = vectors[(line * per_line) + (which * units)];
        continue;
      }
      const Vec<Number> along =
          vectors[(which * units * ((run * per_line) + 1)) + (line * per_line)];
      for (int k = 0; k < run; ++k) result[(k * runs) + which][line] = along[k];
    }
  }
  return result;
}

}  // namespace

RegisterTile::RegisterTile(Type type, const RegisterTileOptions& options, Location where)
    : options_(options) {
  const auto divides = [](int extent, int each, int units) {
    return extent > 0 && each > 0 && each % run == 0 && extent % (each * units) == 0;
  };
  if (type.bytes() != 4 || !divides(options.rows, options.rows_each, units_down) ||
      !divides(options.columns, options.columns_each, units_across) ||
      std::cmp_not_equal(options.units(), cube_shape().volume())) {
    detail::reject(where, "a RegisterTile<" + type.name() + "> of " + std::to_string(options.rows) +
                              " x " + std::to_string(options.columns) + " cannot give " +
                              std::to_string(options.rows_each) + " x " +
                              std::to_string(options.columns_each) + " to each of " +
                              std::to_string(cube_shape().volume()) + " units");
    options_ = {.rows = run * units_down, .columns = run * units_across};
  }
  sums_.resize(options_.rows_each * options_.columns_each / run,
               Vec<Number>(type.with_width(run), 0));
}

void RegisterTile::accumulate(const StagedFactor& left, const StagedFactor& right,
                              const Index& first) {
  if (left.tile.padding_period != run || right.tile.padding_period != run)
    detail::reject({}, "the factors of a RegisterTile need a padding_period of 4");
  const auto of_rows = read_runs(left, first_row(options_), options_.rows_each, units_down, first);
  const auto of_columns =
      read_runs(right, first_column(options_), options_.columns_each, units_across, first);
  // In serpentine order each FMA shares an operand with the one before, which a GPU then takes from
  // its operand reuse cache.
  const int rows = options_.rows_each;
  const int columns = options_.columns_each;
  const auto lane = [](auto& vectors, int k) -> auto& { return vectors[k / run][k % run]; };
  for (int k = 0; k < run; ++k) {
    for (int column = 0; column < columns; ++column) {
      const Number factor = lane(of_columns, (k * columns) + column);
      for (int step = 0; step < rows; ++step) {
        const int row = column % 2 == 0 ? step : rows - 1 - step;
        Number& sum = lane(sums_, (row * columns) + column);
        sum = multiply_add(lane(of_rows, (k * rows) + row), factor, sum);
      }
    }
  }
}

Index RegisterTile::row(const Index& vector) const {
  const Index row = vector / (options_.columns_each / run);
  return first_row(options_) + (row / run * (run * units_down)) + (row % run);
}

Index RegisterTile::column(const Index& vector) const {
  return first_column(options_) + (vector % (options_.columns_each / run) * (run * units_across));
}

}  // namespace cubist::kernels
