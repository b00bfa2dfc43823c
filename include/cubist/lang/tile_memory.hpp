#pragma once

/// @file
/// Loads and stores of tiles, and loops whose loads run ahead. A position counts whole tiles, the
/// whole cube must agree on it, and edges are masked in every kind of launch.
///
/// A load from a tensor or a view that the kernel may write is ordered with the stores around it,
/// by barriers. So declare inputs `const`.

#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>

#include "cubist/lang/optional.hpp"
#include "cubist/lang/tensor.hpp"
#include "cubist/lang/tile.hpp"

namespace cubist {
namespace detail {

/// What the tile layer must know of a tensor while recording.
struct TensorForm {
  bool is_column_major;
  bool is_aligned;  ///< Whether its dense lines start and end at multiples of 16 bytes.
  bool takes_tma;
};
CUBIST_API TensorForm form_of(const AnyTensor& tensor);

/// The matrix in a tensor's last two axes.
struct TensorMatrix {
  Handle buffer;
  Coordinates extents;
  Coordinates strides;
  Coordinates batch;  ///< Its position on the other axes.
  TensorForm form;
};

/// A matrix whose vectors lie anywhere in a slice.
struct GatheredMatrix {
  template <class Vectors, class Locate>
  GatheredMatrix(const Vectors& vectors, Locate function, Location where)
      : memory(Access::handle(vectors)),
        count(vectors.size()),
        locate([function, where](const Index& row, const Index& column) {
          return call([&] { return Optional<Index>(function(row, column)); }, where);
        }) {}

  Handle memory;
  Index count;
  std::function<Optional<Index>(const Index&, const Index&)> locate;
};

/// What sources and targets of tiles share.
struct CUBIST_API TiledMatrix {
  TiledMatrix(const TensorMatrix& matrix, Location where);
  TiledMatrix(Type element, const Coordinates& shape, Location where);
  TiledMatrix(const GatheredMatrix& matrix, const Coordinates& shape, Location where);

  Type type;                                 ///< The type of its elements.
  Coordinates extents;                       ///< Its shape.
  std::optional<TensorMatrix> tensor;        ///< Set if it was made from a `TiledTensor`.
  std::optional<Handle> viewed{};            ///< The memory of a `View`, which masks its own edges.
  std::optional<GatheredMatrix> gathered{};  ///< Set if a function locates its vectors.
  /// How the tile layer loads an element of a view or a function.
  std::function<Handle(const Index&, const Index&)> read{};
  /// How the tile layer stores an element to a view or a function.
  std::function<void(Handle, const Index&, const Index&)> write{};
};

}  // namespace detail

/// A parameter for a tensor that is loaded or stored in tiles. Pass any `AnyTensor`. Its alignment
/// and its order also select the compiled kernel, which uses vectors, `cp.async` and TMA where the
/// dense axis starts and ends at multiples of 16 bytes.
template <class T>
class TiledTensor {
 public:
  /// The launch argument.
  TiledTensor(const AnyTensor& tensor, Location where = Location::current())
      : tensor_(tensor, where), form_(detail::form_of(tensor)) {}

  /// The matrix at a position on all axes but the last two. A tensor of two axes needs none, and
  /// one of a single axis is a row.
  [[nodiscard]] TiledTensor matrix(const Coordinates& batch) const { return {*this, batch}; }

  /// The whole tensor, for access to single elements.
  [[nodiscard]] const Tensor<T>& tensor() const { return tensor_; }
  /// @{
  /// Those of the whole tensor.
  [[nodiscard]] Type element_type() const { return tensor_.element_type(); }
  [[nodiscard]] Index shape(int axis, Location where = Location::current()) const {
    return tensor_.shape(axis, where);
  }
  /// @}

 private:
  friend detail::Access;
  friend class TileSource;
  friend class TileTarget;
  using lists_members = void;

  TiledTensor(const TiledTensor& whole, const Coordinates& batch)
      : tensor_(whole.tensor_), form_(whole.form_), batch_(batch) {}

  template <class Self, class Visit>
  static void visit_members(Self& self, const Visit& visit) {
    visit(self.tensor_);
    visit(self.form_);
  }

  [[nodiscard]] detail::TensorMatrix erased() const {
    Coordinates strides;
    for (int axis = 0; axis < tensor_.rank(); ++axis) strides.push_back(tensor_.stride(axis));
    return {detail::Access::handle(tensor_.data()), tensor_.shape(), strides, batch_, form_};
  }

  Tensor<T> tensor_;
  Comptime<detail::TensorForm> form_;
  Coordinates batch_;
};

/// A matrix that tiles are loaded from. Past its edges they hold zeros.
class TileSource : public detail::TiledMatrix {
 public:
  /// The fast kind.
  template <class T>
  TileSource(const TiledTensor<T>& matrix, Location where = Location::current())
      : TiledMatrix(matrix.erased(), where) {}

  /// Any view of two axes, element by element.
  template <class T>
  TileSource(const View<T>& view, Location where = Location::current())
      : TiledMatrix(view.element_type(), view.shape(), where) {
    viewed = detail::Access::handle(view.data());
    read = [view, where](const Index& row, const Index& column) {
      return detail::make(view.element_type(),
                          detail::operand(view[{{row, column}, where}], where));
    };
  }

  /// A matrix of `shape` vectors, gathered as for im2col or a paged cache. `locate(row, column)`
  /// gives a vector's index in `vectors`, or an `Optional` one. An absent vector holds zeros, as
  /// does one that is out of range. Vectors of 16 bytes are loaded by `cp.async`.
  template <class T, class Locate>
  TileSource(const Slice<T>& vectors, const Coordinates& shape, Locate locate,
             Location where = Location::current())
      : TiledMatrix(detail::GatheredMatrix(vectors, locate, where), shape, where) {}
  /// The same, with elements that are cast to `element` on their way.
  template <class T, class Locate>
  TileSource(Type element, const Slice<T>& vectors, const Coordinates& shape, Locate locate,
             Location where = Location::current())
      : TileSource(vectors, shape, locate, where) {
    type = element.lane();
  }

  /// A function of the row and the column, as for packed weights. It gives a
  /// scalar of `element`, and must have no effects.
  template <class Function>
  TileSource(Type element, const Coordinates& shape, Function function,
             Location where = Location::current())
      : TiledMatrix(element, shape, where) {
    read = [element, function, where](const Index& row, const Index& column) {
      return detail::make(
          element, detail::operand(call([&] { return function(row, column); }, where), where));
    };
  }
};

/// A matrix that tiles are stored in. What lies past its edges is dropped.
class TileTarget : public detail::TiledMatrix {
 public:
  /// The fast kind.
  template <class T>
    requires(!std::is_const_v<T>)
  TileTarget(const TiledTensor<T>& matrix, Location where = Location::current())
      : TiledMatrix(matrix.erased(), where) {}

  /// Any view of two axes, element by element.
  template <class T>
    requires(!std::is_const_v<T>)
  TileTarget(const View<T>& view, Location where = Location::current())
      : TiledMatrix(view.element_type(), view.shape(), where) {
    write = [view, where](detail::Handle value, const Index& row, const Index& column) {
      view[{{row, column}, where}] = detail::element_as<T>(value, where);
    };
    viewed = detail::Access::handle(view.data());
  }

  /// A matrix of `shape` vectors, scattered by `locate` as a `TileSource` is gathered.
  template <class T, class Locate>
    requires(!std::is_const_v<T>)
  TileTarget(const Slice<T>& vectors, const Coordinates& shape, Locate locate,
             Location where = Location::current())
      : TiledMatrix(detail::GatheredMatrix(vectors, locate, where), shape, where) {}

  /// A function that takes each element, cast to `element`, with its row and its column. It
  /// runs exactly once for each, and may have effects, such as an atomic update.
  template <class Function>
  TileTarget(Type element, const Coordinates& shape, Function function,
             Location where = Location::current())
      : TiledMatrix(element, shape, where) {
    write = [function, where](detail::Handle value, const Index& row, const Index& column) {
      using Parameters = typename decltype(detail::element_parameters(
          function, std::make_index_sequence<1>{}))::type;
      const auto own = detail::element_as<std::tuple_element_t<0, Parameters>>(value, where);
      call([&] { function(own, row, column); }, where);
    };
  }
};

/// The tile at `{i, j}`, which starts at row `i * size.rows` and column `j * size.columns`.
CUBIST_API Tile load(const TileSource& source, TileSize size, const detail::At& position);

/// The same for a part of another tile, whose extents are multiples of `size`. A range of whole
/// columns stays in its registers, and any other part goes through shared memory.
CUBIST_API Tile load(const Tile& tile, TileSize size, const detail::At& position);

/// Stores a tile at `{i, j}`, counted in tiles of its own size, and cast to the target's type.
CUBIST_API void store(const TileTarget& target, const detail::At& position, const Tile& tile);

/// Successive tiles of a matrix, for `for_tiles`.
class CUBIST_API TileSequence {
 public:
  /// From the tile at `first`, downwards or else to the right.
  TileSequence(const TileSource& source, TileSize size, const detail::At& first, bool goes_down);

  /// How many tiles there are up to the matrix's edge.
  [[nodiscard]] Index count() const;

  /// The sequence whose tile `k` is tile `order(k)` of this one, as for a block-sparse matrix. The
  /// whole cube must agree on that. `for_tiles` may also ask it for steps that it does not run.
  [[nodiscard]] TileSequence picked(std::function<Index(const Index&)> order) const {
    TileSequence some = *this;
    some.pick = std::move(order);
    return some;
  }

  TileSource source;                          ///< The matrix.
  TileSize size;                              ///< Of each tile.
  Coordinates first;                          ///< The position of the first.
  bool goes_down;                             ///< The direction.
  std::function<Index(const Index&)> pick{};  ///< Set by `picked`.
};

/// @{
/// The tiles from the one at `first` on: to the right, as for the left operand of a product, or
/// downwards, as for the right one.
inline TileSequence tiles_across(const TileSource& source, TileSize size, const detail::At& first) {
  return {source, size, first, false};
}
inline TileSequence tiles_down(const TileSource& source, TileSize size, const detail::At& first) {
  return {source, size, first, true};
}
/// @}

namespace detail {

using TileLoopBody = std::function<void(const Index&, std::span<const Tile* const>)>;
CUBIST_API void for_tiles(std::span<const TileSequence> sequences, const Index& steps,
                          const TileLoopBody& body, Location where);

}  // namespace detail

/// @{
/// A software-pipelined device loop: `body(step, tiles...)` gets the next tile of each sequence,
/// while later ones load by TMA, by `cp.async` or through registers. It runs `steps` times, which
/// the whole cube must agree on, or by default to the edge of the first sequence. Take the tiles as
/// `const Tile&`, and write to none of the sources meanwhile. `return` goes on to the next step.
template <std::size_t Count, class Body>
// NOLINTNEXTLINE(modernize-avoid-c-arrays): only an array takes its length from braces
void for_tiles(const TileSequence (&sequences)[Count], const Index& steps, const Body& body,
               Location where = Location::current()) {
  const auto unpack = [&](const Index& step, std::span<const Tile* const> tiles) {
    [&]<std::size_t... K>(std::index_sequence<K...>) {
      call([&] { body(step, *tiles[K]...); }, where);
    }(std::make_index_sequence<Count>{});
  };
  detail::for_tiles(sequences, steps, unpack, where);
}
template <std::size_t Count, class Body>
  requires(!std::is_convertible_v<Body, Index>)
// NOLINTNEXTLINE(modernize-avoid-c-arrays)
void for_tiles(const TileSequence (&sequences)[Count], const Body& body,
               Location where = Location::current()) {
  for_tiles(sequences, sequences[0].count(), body, where);
}
/// @}

}  // namespace cubist
