#include "compiler/import/units.hpp"

#include <array>

#include "compiler/import/arithmetic.hpp"
#include "cubist/lang/plane.hpp"

namespace cubist::ir {
namespace {

namespace arith = mlir::arith;
using cubist::detail::Axis;
using cubist::detail::Combine;
using cubist::detail::Position;
using mlir::Value;
using trace::Op;
using Predicate = Builder::Predicate;

/// A cube is flat on every target. Its shape is a constant, by which the flat position is divided.
class Positions {
 public:
  Positions(Builder& builder, const trace::Signature& signature)
      : b_(builder), signature_(signature), type_(builder.getIntegerType(signature.index_bits)) {}

  Value get(Position which, Axis axis) {
    const std::uint64_t units = signature_.units.volume();
    const std::uint64_t plane = plane_size_of(b_.kernel());
    switch (which) {
      case Position::absolute_pos:
        return multiply_add(get(Position::cube_pos, axis), get(Position::cube_dim, axis),
                            get(Position::unit_pos, axis));
      case Position::unit_pos: return digit(units_before(axis), units_along(axis));
      case Position::cube_pos:
        if (axis != Axis::flat) return grid(Coordinate::cube_x, axis, 0);
        return multiply_add(multiply_add(get(which, Axis::z), count(Axis::y), get(which, Axis::y)),
                            count(Axis::x), get(which, Axis::x));
      case Position::cube_dim: return number(units_along(axis));
      case Position::cube_count:
        if (axis != Axis::flat) return count(axis);
        return multiply(multiply(count(Axis::x), count(Axis::y)), count(Axis::z));
      case Position::plane_pos: return digit(plane, llvm::divideCeil(units, plane));
      case Position::plane_dim: return number(plane);
      case Position::plane_count: return number(llvm::divideCeil(units, plane));
      case Position::unit_pos_plane: return digit(1, plane);
    }
    return {};
  }

 private:
  Value number(std::uint64_t value) { return b_.constant(type_, value); }
  Value multiply(Value a, Value b) { return b_.createOrFold<arith::MulIOp>(a, b); }
  Value multiply_add(Value a, Value b, Value c) {
    return b_.createOrFold<arith::AddIOp>(multiply(a, b), c);
  }
  Value count(Axis axis) { return grid(Coordinate::count_x, axis, 1); }

  Value grid(Coordinate along_x, Axis axis, std::uint64_t when_flat) {
    if (axis != Axis::x && signature_.flat_grid) return number(when_flat);
    return b_.make<PositionOp>(
        type_, static_cast<Coordinate>(static_cast<int>(along_x) + static_cast<int>(axis)));
  }

  /// `unit / place % base`.
  Value digit(std::uint64_t place, std::uint64_t base) {
    if (base == 1) return number(0);
    Value value = b_.make<PositionOp>(type_, Coordinate::unit);
    if (place > 1) value = b_.make<arith::DivUIOp>(value, number(place));
    if (place * base < signature_.units.volume())
      value = b_.make<arith::RemUIOp>(value, number(base));
    return value;
  }

  [[nodiscard]] std::uint64_t units_along(Axis axis) const {
    const Extent units = signature_.units;
    return std::array{units.x, units.y, units.z, units.volume()}[static_cast<std::size_t>(axis)];
  }
  [[nodiscard]] std::uint64_t units_before(Axis axis) const {
    const Extent units = signature_.units;
    return std::array<std::uint64_t, 4>{1, units.x, units.x * units.y,
                                        1}[static_cast<std::size_t>(axis)];
  }

  Builder& b_;
  const trace::Signature& signature_;
  mlir::Type type_;
};

/// Applies `function` to each lane, widened to the 32 bits that plane operations need.
Value map_words(Builder& b, Value value, bool is_signed,
                llvm::function_ref<Value(Value)> function) {
  const unsigned bits = width_of(value);
  if (bits >= 32) return b.map_lanes(value, function);
  const mlir::Type type = value.getType();
  const Value narrow = b.reinterpret(value, with_lanes(b.getIntegerType(bits), lanes_of(type)));
  return b.reinterpret(b.resize(b.map_lanes(b.resize(narrow, 32, is_signed), function), bits),
                       type);
}

Value any_or_all(Builder& b, Value condition, bool is_any) {
  return b.map_lanes(condition, [&](Value lane) {
    const Value votes = b.make<BallotOp>(is_any ? lane : b.invert(lane));
    return b.compare(is_any ? Predicate::ne : Predicate::eq, votes, b.constant_like(votes, 0));
  });
}

}  // namespace

Value build_position(Builder& builder, const trace::Signature& signature, std::uint64_t immediate) {
  return Positions(builder, signature)
      .get(static_cast<Position>(immediate / 4), static_cast<Axis>(immediate % 4));
}

std::string position_name(std::uint64_t immediate) {
  static constexpr std::array names{"absolute_pos", "unit_pos",    "cube_pos",
                                    "cube_dim",     "cube_count",  "plane_pos",
                                    "plane_dim",    "plane_count", "unit_pos_plane"};
  static constexpr std::array axes{"_x()", "_y()", "_z()", "()"};
  return std::string(names[immediate / 4]) + axes[immediate % 4];
}

Combiner to_ir(Combine combine, Type type) {
  const bool is_unsigned = !type.is_float() && !type.is_signed_integer();
  switch (combine) {
    case Combine::add:
    case Combine::sub: return Combiner::add;
    case Combine::mul: return Combiner::mul;
    case Combine::min: return is_unsigned ? Combiner::umin : Combiner::minimum;
    case Combine::max: return is_unsigned ? Combiner::umax : Combiner::maximum;
    case Combine::bit_and: return Combiner::bit_and;
    case Combine::bit_or: return Combiner::bit_or;
    case Combine::bit_xor: return Combiner::bit_xor;
    case Combine::exchange: return Combiner::exchange;
    case Combine::load: return Combiner::load;
    case Combine::store: return Combiner::store;
  }
  return {};
}

Value build_plane_combination(Builder& builder, const trace::Operation& operation, Value value) {
  using cubist::detail::exclusive_scan;
  const Type type = operation.type;
  const Combiner kind = to_ir(static_cast<Combine>(operation.immediate % exclusive_scan), type);
  if (type.is_bool()) return any_or_all(builder, value, kind == Combiner::bit_or);
  const Element computed = computed_as(type.element, index_bits_of(builder.kernel()));
  const Value result =
      map_words(builder, build_cast(builder, value, type.element, computed),
                type.is_signed_integer(), [&](Value word) -> Value {
                  if (operation.op == Op::plane_reduce) return builder.make<ReduceOp>(word, kind);
                  return builder.make<ScanOp>(word, kind, operation.immediate >= exclusive_scan);
                });
  return build_cast(builder, result, computed, type.element);
}

Value build_plane_exchange(Builder& builder, Op op, Value value, Value source) {
  Builder& b = builder;
  const unsigned plane = plane_size_of(b.kernel());
  Value is_there = b.compare(Predicate::ult, source, b.constant_like(source, plane));
  Value otherwise;
  if (op == Op::plane_shuffle) {
    const Value unit = b.make<PositionOp>(b.getI32Type(), Coordinate::unit);
    otherwise = b.make<arith::RemUIOp>(unit, b.constant_like(unit, plane));
  } else {
    source = b.make<AssumeUniformOp>(source, Level::plane);
    const Value active = b.make<BallotOp>(b.boolean(true));
    const Value bit =
        b.make<arith::AndIOp>(b.resize(source, 64), b.constant_like(active, plane - 1));
    is_there =
        b.make<arith::AndIOp>(b.compare(Predicate::ult, source, b.constant_like(source, plane)),
                              b.resize(b.make<arith::ShRUIOp>(active, bit), 1));
    otherwise = b.resize(b.make<mlir::math::CountTrailingZerosOp>(active), 32);
  }
  const Value lane = b.select(is_there, b.resize(source, 32), otherwise);
  const Value result = map_words(
      b, value, false, [&](Value word) -> Value { return b.make<ShuffleOp>(word, lane); });
  return op == Op::plane_shuffle ? result : b.make<AssumeUniformOp>(result, Level::plane);
}

}  // namespace cubist::ir
