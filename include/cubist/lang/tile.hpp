#pragma once

/// @file
/// Tiles: small matrices that a whole cube holds, and their arithmetic.

#include <functional>
#include <initializer_list>
#include <memory>
#include <optional>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include "cubist/lang/cast.hpp"
#include "cubist/lang/control.hpp"
#include "cubist/lang/tiling.hpp"

namespace cubist {
namespace tiles {
struct Data;
}

/// The extents of a tile, as host numbers. Each is 1 or a multiple of 8, up to 1,024.
struct TileSize {
  /// @{
  /// Its height and its width.
  int rows;
  int columns;
  /// @}

  friend bool operator==(TileSize, TileSize) = default;
};

class Tile;

namespace detail {

/// A tile, a device scalar that the whole cube agrees on, or a host number.
struct TileArgument {
  TileArgument(const Tile& given, Location location = Location::current())
      : tile(&given), scalar{{}, location} {}
  TileArgument(Tile&& given, Location location = Location::current())
      : tile(&given), scalar{{}, location}, temporary(&given) {}
  template <class T>
    requires DeviceScalar<T> || HostNumber<T>
  TileArgument(const T& value, Location location = Location::current())
      : scalar(operand(value, location)) {}

  const Tile* tile = nullptr;
  Operand scalar;             ///< A tile has only the line.
  Tile* temporary = nullptr;  ///< The same tile, if its memory may take the result.
};

/// One element's value, from those of the arguments and then its row and column.
using ElementFunction = std::function<Handle(std::span<const Handle>)>;

struct CUBIST_API TileAccess {
  static Tile full(TileSize size, Type type, const Operand& value);
  static Tile indices(int count, bool of_rows, Location where);
  /// A lane-wise operation, or `Op::select`.
  static Tile apply(Op op, std::initializer_list<TileArgument> arguments);
  static Tile invert(const TileArgument& tile, bool is_logical);
  static void update(Tile& tile, Op op, const TileArgument& other);
  static Tile cast(const Tile& tile, Type type, Location where);
  static Tile map(std::optional<Type> type, const ElementFunction& function,
                  std::initializer_list<TileArgument> arguments);
  static Tile reduce_rows(const Tile& tile, Op op, Location where);

  static Tile wrap(tiles::Data data);
  static tiles::Data& data(const Tile& tile);
};

}  // namespace detail

/// A matrix that a whole cube holds. The tile layer decides which unit has which element. It is a
/// value: it may be copied, and assigned in a device loop or under a condition that the whole cube
/// agrees on. Every unit must reach every operation on it.
///
/// In arithmetic, a single row, a single column or a scalar is broadcast. The whole cube must agree
/// on that scalar. Types do not mix.
class CUBIST_API Tile {
  using Access = detail::TileAccess;
  using Argument = detail::TileArgument;

 public:
  /// A new tile with the same elements.
  Tile(const Tile& other, Location where = Location::current());
  ~Tile();
  /// Assigns to every element, with broadcasting. The size and the type stay as they are.
  Tile& operator=(Tile other) &;

  /// Its extents.
  [[nodiscard]] TileSize size() const;
  /// The scalar type, as a host value.
  [[nodiscard]] Type element_type() const;

#define CUBIST_TILE_OPERATOR(symbol, op)                              \
  friend Tile operator symbol(const Argument& a, const Argument& b) { \
    return Access::apply(detail::Op::op, {a, b});                     \
  }
#define CUBIST_TILE_UPDATE(symbol, op)                  \
  CUBIST_TILE_OPERATOR(symbol, op)                      \
  Tile& operator symbol## = (const Argument& other) & { \
    Access::update(*this, detail::Op::op, other);       \
    return *this;                                       \
  }
  /// @{
  /// Element by element, as for scalars. Comparisons give a tile of `Bool`.
  CUBIST_TILE_UPDATE(+, add)
  CUBIST_TILE_UPDATE(-, sub)
  CUBIST_TILE_UPDATE(*, mul)
  CUBIST_TILE_UPDATE(/, div)
  CUBIST_TILE_UPDATE(%, rem)
  CUBIST_TILE_UPDATE(<<, shl)
  CUBIST_TILE_UPDATE(>>, shr)
  CUBIST_TILE_UPDATE(&, bit_and)
  CUBIST_TILE_UPDATE(|, bit_or)
  CUBIST_TILE_UPDATE(^, bit_xor)
  CUBIST_TILE_OPERATOR(==, eq)
  CUBIST_TILE_OPERATOR(!=, ne)
  CUBIST_TILE_OPERATOR(<, lt)
  CUBIST_TILE_OPERATOR(<=, le)
  CUBIST_TILE_OPERATOR(>, gt)
  CUBIST_TILE_OPERATOR(>=, ge)
  friend Tile operator-(const Argument& x) { return Access::apply(detail::Op::neg, {x}); }
  friend Tile operator~(const Argument& x) { return Access::invert(x, false); }
  friend Tile operator!(const Argument& x) { return Access::invert(x, true); }
  /// @}
#undef CUBIST_TILE_UPDATE
#undef CUBIST_TILE_OPERATOR

#define CUBIST_TILE_UNARY(name) \
  friend Tile name(const Argument& x) { return Access::apply(detail::Op::name, {x}); }
  /// @{
  /// Element by element. `map` applies any other function.
  CUBIST_TILE_UNARY(abs)
  CUBIST_TILE_UNARY(sqrt)
  CUBIST_TILE_UNARY(rsqrt)
  CUBIST_TILE_UNARY(exp)
  CUBIST_TILE_UNARY(exp2)
  CUBIST_TILE_UNARY(log)
  CUBIST_TILE_UNARY(log2)
  CUBIST_TILE_UNARY(tanh)
  CUBIST_TILE_UNARY(erf)
  friend Tile min(const Argument& a, const Argument& b) {
    return Access::apply(detail::Op::min, {a, b});
  }
  friend Tile max(const Argument& a, const Argument& b) {
    return Access::apply(detail::Op::max, {a, b});
  }
  friend Tile select(const Argument& condition, const Argument& yes, const Argument& no) {
    return Access::apply(detail::Op::select, {condition, yes, no});
  }
  /// @}
#undef CUBIST_TILE_UNARY

 private:
  friend Access;
  explicit Tile(std::unique_ptr<tiles::Data> data);

  std::unique_ptr<tiles::Data> data_;
};

/// @{
/// A tile with one value everywhere. A type chosen at launch is passed first.
template <FixedType T>
Tile full(TileSize size, const detail::In<T>& value) {
  return detail::TileAccess::full(size, type_of<T>, value);
}
inline Tile full(Type type, TileSize size, const detail::In<Number>& value) {
  return detail::TileAccess::full(size, type, value);
}
template <FixedType T>
Tile zeros(TileSize size, Location where = Location::current()) {
  return detail::TileAccess::full(size, type_of<T>, detail::operand(T(), where));
}
inline Tile zeros(Type type, TileSize size, Location where = Location::current()) {
  return full(type, size, {0, where});
}
/// @}

/// @{
/// The `Index`es from 0 on, as one column of `count` rows, or as one row. They broadcast, so a
/// causal mask is `column_indices(n) <= row_indices(m)`.
inline Tile row_indices(int count, Location where = Location::current()) {
  return detail::TileAccess::indices(count, true, where);
}
inline Tile column_indices(int count, Location where = Location::current()) {
  return detail::TileAccess::indices(count, false, where);
}
/// @}

/// @{
/// Converts each element.
template <FixedType To>
Tile cast(const Tile& tile, Location where = Location::current()) {
  return detail::TileAccess::cast(tile, type_of<To>, where);
}
inline Tile cast(Type type, const Tile& tile, Location where = Location::current()) {
  return detail::TileAccess::cast(tile, type, where);
}
/// @}

/// Rows become columns. That is free for a tile of `for_tiles`, whose transpose is read-only too,
/// and goes through shared memory for any other.
CUBIST_API Tile transposed(const Tile& tile, Location where = Location::current());

/// @{
/// The reduction of each row, as one column. It is computed in the tile's own type.
inline Tile row_sum(const Tile& tile, Location where = Location::current()) {
  return detail::TileAccess::reduce_rows(tile, detail::Op::add, where);
}
inline Tile row_min(const Tile& tile, Location where = Location::current()) {
  return detail::TileAccess::reduce_rows(tile, detail::Op::min, where);
}
inline Tile row_max(const Tile& tile, Location where = Location::current()) {
  return detail::TileAccess::reduce_rows(tile, detail::Op::max, where);
}
/// @}
/// @{
/// The reduction of each column, as one row. It goes through shared memory.
inline Tile column_sum(const Tile& tile, Location where = Location::current()) {
  return transposed(row_sum(transposed(tile, where), where), where);
}
inline Tile column_min(const Tile& tile, Location where = Location::current()) {
  return transposed(row_min(transposed(tile, where), where), where);
}
inline Tile column_max(const Tile& tile, Location where = Location::current()) {
  return transposed(row_max(transposed(tile, where), where), where);
}
/// @}

/// `sums += a x b`, in place, on the matrix units if the operands have the tiling's type. Both are
/// `F32`, `F16`, `BF16` or 8-bit floats, with sums of `F32`; or `I8` or `U8`, with sums of `I32`;
/// or `F64`.
/// The rows are a multiple of the tiling's, and N and K are multiples of 16; for 8-bit operands, K
/// is a multiple of 32. The order and the rounding of the accumulation depend on the target.
CUBIST_API void multiply_accumulate(Tile& sums, const Tile& a, const Tile& b,
                                    Location where = Location::current());
/// The matrix product, by the same rules.
CUBIST_API Tile dot(const Tile& a, const Tile& b, Location where = Location::current());
/// The matrix product plus `sums`.
inline Tile dot(const Tile& a, const Tile& b, const Tile& sums,
                Location where = Location::current()) {
  Tile result(sums, where);
  multiply_accumulate(result, a, b, where);
  return result;
}

namespace detail {

template <class Result, class... Parameters>
std::tuple<std::remove_cvref_t<Parameters>...> parameters_of(std::function<Result(Parameters...)>);

/// What a function of this many elements takes. A generic lambda gets `Number`s.
template <class Function, std::size_t... K>
auto element_parameters(const Function& function, std::index_sequence<K...> /*elements*/) {
  if constexpr (requires { std::function(function); }) {
    return std::type_identity<decltype(parameters_of(std::function(function)))>{};
  } else if constexpr (std::is_invocable_v<Function, decltype(void(K), std::declval<Number>())...,
                                           Index, Index>) {
    return std::type_identity<
        std::tuple<std::conditional_t<K != 0, Number, Number>..., Index, Index>>{};
  } else {
    return std::type_identity<std::tuple<std::conditional_t<K != 0, Number, Number>...>>{};
  }
}

template <class V>
V element_as(Handle value, Location where) {
  return Access::wrap<V>(make(complete<V>(value.type(), where), {value, where}));
}

template <class Parameters, class Function, std::size_t... K>
Handle call_on_elements(const Function& function, std::span<const Handle> values, Location where,
                        std::index_sequence<K...> /*parameters*/) {
  // Braces fix the order in which the arguments are recorded.
  Parameters arguments{element_as<std::tuple_element_t<K, Parameters>>(values[K], where)...};
  const auto result = call([&] { return std::apply(function, arguments); }, where);
  static_assert(DeviceScalar<std::remove_const_t<decltype(result)>>,
                "the function of a map gives a device scalar");
  return make(result.type(), operand(result, where));
}

template <class Function, class... More>
Tile map_tiles(std::optional<Type> type, const Function& function, const TileArgument& first,
               const More&... more) {
  constexpr std::size_t tiles = 1 + sizeof...(More);
  using Parameters =
      typename decltype(element_parameters(function, std::make_index_sequence<tiles>{}))::type;
  constexpr std::size_t count = std::tuple_size_v<Parameters>;
  static_assert(count == tiles || count == tiles + 2,
                "the function of a map takes a scalar for each tile, and then perhaps a row and a "
                "column");
  const Location where = first.scalar.where;
  return TileAccess::map(type,
                         [&](std::span<const Handle> values) {
                           return call_on_elements<Parameters>(function, values, where,
                                                               std::make_index_sequence<count>{});
                         },
                         {first, {more, where}...});
}

}  // namespace detail

/// Applies ordinary device code to each element of the tiles, which broadcast. `function` takes a
/// scalar for each tile, and then perhaps the element's row and column in the tile. It may read
/// memory and branch, but must have no effects, as it may run more than once for an element.
template <class Function, std::same_as<Tile>... More>
Tile map(const Function& function, const detail::TileArgument& first, const More&... more) {
  return detail::map_tiles(std::nullopt, function, first, more...);
}
/// The same, with results that are cast to `type`. If the tile has several rows and several
/// columns, `function` runs exactly once for each element, and so may have effects.
template <class Function, std::same_as<Tile>... More>
Tile map(Type type, const Function& function, const detail::TileArgument& first,
         const More&... more) {
  return detail::map_tiles(type, function, first, more...);
}

}  // namespace cubist
