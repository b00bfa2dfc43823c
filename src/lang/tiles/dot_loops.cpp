// A CPU's product, in the manner of BLIS: a microkernel whose accumulators fill the SIMD registers,
// or AMX's, goes down each panel of columns, which stays in L1. A unit is a lane of a register.

#include <algorithm>
#include <bit>
#include <numeric>

#include "cubist/lang/control.hpp"
#include "cubist/lang/math.hpp"
#include "cubist/lang/sync.hpp"
#include "lang/tiles/dot.hpp"
#include "lang/tiles/movement.hpp"
#include "lang/tiles/words.hpp"
#include "trace/record/matrix_tile.hpp"

namespace cubist::tiles {
namespace {

constexpr int amx_tile = 16;
constexpr std::uint32_t sign_bits = 0x8080'8080;

Handle word(std::uint32_t bits) { return detail::make(type_of<U32>, detail::operand(bits, {})); }

class Panels {
 public:
  explicit Panels(const Product& product)
      : product_(product),
        size_(product.sums.size),
        units_(product.cube.tiling.units),
        part_(product.a.in_memory().held()),
        depth_(product.depth() * std::min(static_cast<int>(part_.bytes()), 4) / 4),
        takes_amx_(has_block_products(part_, target()) && size_.rows % amx_tile == 0 &&
                   depth_ % amx_tile == 0),
        a_(left_operand()),
        b_(with_dense_rows(in_words(product.b.in_memory(), true))),
        sums_(product.sums.in_memory()) {}

  void multiply() const {
    if (takes_amx_ && target().has(Feature::block_products)) {
      const auto tiles = [](int extent) {
        return extent % (2 * amx_tile) == 0 ? 2 * amx_tile : amx_tile;
      };
      return for_each_block({2 * amx_tile, tiles(size_.columns)}, &Panels::multiply_with_amx);
    }
    // Three quarters of the registers are accumulators.
    const int accumulators =
        std::max(target().simd_registers, 16) * 3 / (part_.bytes() == 8 ? 8 : 4);
    int vectors = accumulators / 6;
    while (size_.columns % (vectors * units_) != 0) vectors /= 2;
    for_each_block({std::min(accumulators / vectors, 12), vectors * units_},
                   &Panels::multiply_in_registers);
  }

 private:
  struct Block {
    Index row;
    Index column;
    TileSize size;
    Index number;
    int count;  ///< Of all blocks.
  };

  [[nodiscard]] Array left_operand() const {
    const Array words = in_words(product_.a.in_memory(), false);
    if (takes_amx_ && target().has(Feature::block_products)) return with_dense_rows(words);
    Array own = takes_amx_ ? with_dense_rows(words) : words;
    if (!mixes_signs(part_, target())) return own;
    // To change its signedness, 128 is added to one side, or taken from it.
    const Array shifted(product_.cube, type_of<U32>, {own.lines(), own.length()}, false);
    product_.cube.for_each({own.lines(), own.length()}, [&](const Place& place) {
      shifted.write(place,
                    detail::apply(Op::bit_xor, {use(own.read_line(place.row, place.column, 1)),
                                                use(word(sign_bits))}),
                    {});
    });
    return own.is_transposed() ? shifted.transposed() : shifted;
  }

  /// Blocks that hold only the zeros past an edge of a matrix would add nothing.
  void for_each_block(TileSize block,
                      void (Panels::*multiply)(const Block&, const std::vector<Handle>&)
                          const) const {
    const bool skips = !product_.is_first;
    const Index rows =
        skips && product_.a.filled ? min(product_.a.filled->rows, size_.rows) : Index(size_.rows);
    const Index columns = skips && product_.b.filled
                              ? min(product_.b.filled->columns, size_.columns)
                              : Index(size_.columns);
    const int rest = size_.rows % block.rows;
    const int down = (size_.rows + block.rows - 1) / block.rows;
    const int count = down * (size_.columns / block.columns);
    for (const Index column : range(0, columns, block.columns)) {
      const std::vector<Handle> starts = multiply == &Panels::multiply_with_amx
                                             ? std::vector<Handle>{}
                                             : starts_of(column, block.columns);
      const auto at = [&](const Index& row, int height) {
        (this->*multiply)({row,
                           column,
                           {height, block.columns},
                           (column / block.columns * down) + (row / block.rows),
                           count},
                          starts);
      };
      for (const Index row : range(0, min(rows, size_.rows - rest), block.rows))
        at(row, block.rows);
      if (rest != 0) {
        if_ (rows > size_.rows - rest) at(size_.rows - rest, rest);
      }
    }
    sync_plane();
  }

  /// The words of K beyond which both operands hold only zeros.
  [[nodiscard]] Index filled_depth() const {
    if (!product_.a.filled || !product_.b.filled) return depth_;
    const Index terms =
        min(max(product_.a.filled->columns, product_.b.filled->rows), product_.depth());
    const int parts = product_.depth() / depth_;
    return (terms + (parts - 1)) / parts;
  }

  /// What the accumulators of a panel start from: 0, less what the shift of bytes will add.
  [[nodiscard]] std::vector<Handle> starts_of(const Index& column, int columns) const {
    std::vector<Handle> starts;
    for (int first = 0; first < columns; first += units_)
      starts.push_back(zero_of(product_.sums.type));
    if (!mixes_signs(part_, target())) return starts;
    for (const Index k : range(filled_depth())) {
      for (int v = 0; v < columns / units_; ++v)
        set(starts[v], packed_dot(starts[v], word(sign_bits),
                                  b_.read_line({k}, {column + unit_pos(), v * units_}, 1), part_));
    }
    for (Handle& start : starts) start = detail::apply(Op::neg, {use(start)});
    return starts;
  }

  /// It does not start from the sums, so that the longest chain of additions is one product, and
  /// then the products.
  void multiply_in_registers(const Block& block, const std::vector<Handle>& starts) const {
    const int vectors = block.size.columns / units_;
    const Coordinate own{block.column + unit_pos()};
    std::vector<Handle> totals;
    for (int k = 0; k < block.size.rows * vectors; ++k)
      totals.push_back(copy_of(starts[k % vectors]));
    const auto add_terms = [&](const Coordinate& k) {
      std::vector<Handle> rights;
      for (int v = 0; v < vectors; ++v) rights.push_back(b_.read_line(k, own + (v * units_), 1));
      for (int r = 0; r < block.size.rows; ++r) {
        const Handle left = a_.read({{block.row, r}, k, 1}, {});
        for (int v = 0; v < vectors; ++v) {
          const Handle total = totals[(r * vectors) + v];
          set(total, packed_dot(total, left, rights[v], part_));
        }
      }
    };
    const int run = std::gcd(depth_, 32);  // the words between two prefetches
    const int unrolled = target().simd_registers > 16 ? 2 : 4;
    const Index depth = filled_depth();
    for (const Index first : range(0, depth, run)) {
      product_.cube.prefetch((block.number * (depth_ / run)) + (first / run),
                             block.count * (depth_ / run));
      for (const Index k : range(first, min(first + run, depth), unrolled)) {
        for (int more = 0; more < unrolled; ++more) add_terms({k, more});
      }
    }
    for (int k = 0; k < block.size.rows * vectors; ++k) {
      const Handle place =
          sums_.element({block.row, k / vectors}, own + (k % vectors * units_), 1, {});
      set(place,
          product_.is_first ? totals[k] : detail::apply(Op::add, {use(place), use(totals[k])}));
    }
  }

  /// It prefetches nothing: a block is so short that the bursts cost more than they save.
  void multiply_with_amx(const Block& block, const std::vector<Handle>& /*starts*/) const {
    const auto tiles = [](int extent) { return static_cast<std::uint8_t>(extent / amx_tile); };
    const detail::BlockImmediate shape{part_.element, tiles(depth_), tiles(block.size.rows),
                                       tiles(block.size.columns), !product_.is_first};
    const trace::BoundsScope in_bounds(trace::Bounds::proved);
    std::vector<detail::Operand> operands;
    const auto add = [&](const Array& array, const Index& row, const Index& column) {
      const Slice<Number> block_on = array.from(row, column);
      operands.push_back({detail::Access::handle(block_on), {}});
      operands.push_back(use(4 * array.stride()));
    };
    add(sums_, block.row, block.column);
    add(a_, block.row, 0);
    add(b_, 0, block.column);
    detail::record(Op::block_product, {}, operands, std::bit_cast<std::uint64_t>(shape), {});
  }

  const Product& product_;
  TileSize size_;
  int units_;
  Type part_;
  int depth_;  ///< In words.
  bool takes_amx_;
  Array a_;
  Array b_;
  const Array& sums_;
};

}  // namespace

void multiply_in_loops(const Product& product) { Panels(product).multiply(); }

}  // namespace cubist::tiles
