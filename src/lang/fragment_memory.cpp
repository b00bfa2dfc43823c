// Loads and stores of plane matrices, by the widest way that the target and the alignment allow:
// `ldmatrix` or a cooperative matrix instruction, else vectors, else scalars.

#include "cubist/lang/control.hpp"
#include "lang/fragments.hpp"

namespace cubist::lang {
namespace {

using detail::Op;

constexpr int alignment = 16;

/// A matrix's place in memory. `Matrix` is const for a store.
template <class Matrix>
class Transfer {
  static constexpr bool stores = std::is_const_v<Matrix>;

 public:
  Transfer(Matrix& tiles, const Slice<Number>& memory, const Index& stride, MatrixOrder order,
           Location where)
      : tiles_(tiles),
        layout_(tiles.layout),
        memory_(memory),
        stride_(stride),
        order_(order),
        where_(where),
        facts_(detail::describe_memory(detail::Access::handle(memory), where)) {}

  void run() {
    detail::record(Op::whole_plane, {}, {slice(), detail::operand(stride_, where_)}, 0, where_);
    if (facts_.root == Op::local || facts_.alignment < alignment) return by_elements();
    if (!facts_.is_checked) {
      promise_alignment();
      return aligned();
    }
    if (!has_instruction() && !has_whole_runs()) return by_elements();
    if_ (is_aligned_and_in_range()) {
      aligned();
    } else {
      by_elements();
    }
  }

 private:
  [[nodiscard]] detail::Operand slice() const { return {detail::Access::handle(memory_), where_}; }
  [[nodiscard]] bool is_row_major() const { return order_ == MatrixOrder::row_major; }
  [[nodiscard]] int bytes() const { return static_cast<int>(tiles_.type.bytes()); }

  template <class T>
  [[nodiscard]] Index offset(const Point<T>& at, const Index& stride, int per = 1) const {
    return is_row_major() ? (stride * at.row) + (at.column / per)
                          : (stride * at.column) + (at.row / per);
  }

  [[nodiscard]] bool inner_axis_is_dense() const {
    return is_row_major() != layout_.is_transposed();
  }
  [[nodiscard]] bool has_whole_runs() const {
    return !layout_.is_opaque && layout_.run > 1 && inner_axis_is_dense();
  }
  [[nodiscard]] bool has_instruction() const {
    if (layout_.computed_as != tiles_.type.element) return false;
    if (layout_.is_opaque) return true;
    return !stores && layout_.use != MatrixUse::accumulator && facts_.root == Op::shared &&
           target().matrix_tiles.loads_from_shared && (inner_axis_is_dense() || bytes() == 2);
  }

  /// `check` verifies the start of a slice that is seen as another type.
  void promise_alignment() const {
    std::ignore = memory_.as<Vec<U32, alignment / 4>>(where_);
    std::ignore = memory_.subslice(stride_, 0).as<Vec<U32, alignment / 4>>(where_);
  }

  [[nodiscard]] Bool is_aligned_and_in_range() const {
    const int lines = is_row_major() ? tiles_.rows : tiles_.columns;
    const int length = is_row_major() ? tiles_.columns : tiles_.rows;
    const Index size = memory_.size();
    const Bool starts_aligned = detail::Access::wrap<Bool>(
        detail::record(Op::is_aligned, {Element::boolean}, {slice()}, alignment, where_));
    // A division, as the product of a large stride would wrap.
    return starts_aligned & (stride_ % (alignment / bytes()) == 0) & (size >= length) &
           (stride_ <= (size - length) / (lines - 1));
  }

  void aligned() {
    if (has_instruction()) return by_tiles();
    if (has_whole_runs()) return by_runs();
    by_elements();
  }

  void by_tiles() {
    const std::uint64_t immediate = layout_.immediate(order_).pack();
    const detail::Operand stride = detail::operand(stride_, where_);
    int first = 0;
    for (auto& tile : tiles_.values) {
      const detail::Operand start = detail::operand(offset(tiles_.origin(first), stride_), where_);
      first += layout_.lanes();
      if constexpr (stores) {
        detail::record(Op::matrix_store, {},
                       {slice(), start, stride, detail::operand(tile, where_)}, immediate, where_);
      } else {
        tile = detail::Access::wrap<Vec<Number>>(detail::record(
            Op::matrix_load, tile.type(), {slice(), start, stride}, immediate, where_));
      }
    }
  }

  void by_runs() {
    const int run = layout_.run;
    // Not at the user's line: the alignment is known here, and needs no second test.
    const auto runs = memory_.as<Vec<Number>>(tiles_.type.with_width(run));
    const Index stride = stride_ / run;
    const Index start = offset(layout_.unit_offset(), stride, run);
    for (int first = 0; first < tiles_.size(); first += run) {
      Vec<Number>& place = runs[{start + offset(tiles_.fixed_offset(first), stride, run), where_}];
      if constexpr (stores) {
        Vec<Number> lanes(runs.element_type(), 0);
        for (int k = 0; k < run; ++k) lanes[k] = tiles_[first + k];
        place = lanes;
      } else {
        const Vec<Number> lanes = place;
        for (int k = 0; k < run; ++k) tiles_[first + k] = lanes[k];
      }
    }
  }

  void by_elements() {
    std::vector<Index> starts;
    starts.reserve(layout_.lanes());
    for (const Point<Index>& at : tiles_.unit_offsets(where_))
      starts.push_back(offset(at, stride_));
    for (int k = 0; k < tiles_.size(); ++k) {
      const Index index = starts[k % layout_.lanes()] + offset(tiles_.fixed_offset(k), stride_);
      if constexpr (stores) {
        memory_[{index, where_}] = tiles_[k];
      } else {
        tiles_[k] = memory_[{index, where_}];
      }
    }
  }

  Matrix& tiles_;
  const FragmentLayout& layout_;
  const Slice<Number>& memory_;
  const Index& stride_;
  MatrixOrder order_;
  Location where_;
  detail::MemoryFacts facts_;
};

}  // namespace

void load_tiles(Fragments& tiles, const Slice<Number>& memory, const Index& stride,
                MatrixOrder order, Location where) {
  Transfer(tiles, memory, stride, order, where).run();
}

void store_tiles(const Fragments& tiles, const Slice<Number>& memory, const Index& stride,
                 MatrixOrder order, Location where) {
  Transfer(tiles, memory, stride, order, where).run();
}

}  // namespace cubist::lang
