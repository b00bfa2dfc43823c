// A CPU's product, in the manner of BLIS: a microkernel whose accumulators fill the SIMD registers
// goes down each panel of columns, which stays in L1. A unit is a lane of those registers.

#include <algorithm>

#include "cubist/lang/control.hpp"
#include "cubist/lang/sync.hpp"
#include "lang/tiles/dot.hpp"
#include "lang/tiles/movement.hpp"

namespace cubist::tiles {
namespace {

struct Microkernel {
  const Product& product;
  const Array& a;
  const Array& b;
  const Array& sums;
  int vectors;  ///< In a row.

  void run(const Index& row, int rows, const Index& column) const {
    const int units = product.cube.tiling.units;
    const Coordinate own{column + unit_pos()};
    // From 0, so that the longest chain of additions is one product, and then the products.
    std::vector<Handle> totals;
    for (int k = 0; k < rows * vectors; ++k) totals.push_back(zero_of(product.sums.type));
    for (const Index k : range(product.depth())) {
      std::vector<Handle> rights;
      for (int v = 0; v < vectors; ++v) rights.push_back(b.read_line({k}, own + (v * units), 1));
      for (int r = 0; r < rows; ++r) {
        const Handle left = a.read({{row, r}, {k}, 1}, {});
        for (int v = 0; v < vectors; ++v) {
          const Handle total = totals[(r * vectors) + v];
          set(total, multiply_add(left, rights[v], total));
        }
      }
    }
    for (int k = 0; k < rows * vectors; ++k) {
      const Handle place = sums.element({row, k / vectors}, own + (k % vectors * units), 1, {});
      set(place,
          product.is_first ? totals[k] : detail::apply(Op::add, {use(place), use(totals[k])}));
    }
  }
};

}  // namespace

void multiply_in_loops(const Product& product) {
  const int units = product.cube.tiling.units;
  const TileSize size = product.sums.size;
  const Array right =
      product.b.in_memory().is_transposed() ? with_dense_rows(product.b) : product.b.in_memory();

  // Three quarters of the registers are accumulators.
  const int accumulators = std::max(target().simd_registers, 16) * 3 / 4;
  int vectors = accumulators / 6;
  while (size.columns % (vectors * units) != 0) vectors /= 2;
  const int rows = std::min(accumulators / vectors, 12);
  const Microkernel kernel{product, product.a.in_memory(), right, product.sums.in_memory(),
                           vectors};
  const int rest = size.rows % rows;
  for (const Index column : range(0, size.columns, vectors * units)) {
    for (const Index row : range(0, size.rows - rest, rows)) kernel.run(row, rows, column);
    if (rest != 0) kernel.run(size.rows - rest, rest, column);
  }
  sync_plane();
}

}  // namespace cubist::tiles
