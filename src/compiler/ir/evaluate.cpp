#include "compiler/ir/evaluate.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/TypeUtilities.h>

#include "compiler/ir/kernel.hpp"

namespace cubist::ir {
namespace {

namespace arith = mlir::arith;
namespace math = mlir::math;
using LaneFunction = decltype(Evaluator::function);

Bits ones(unsigned width) { return ~Bits{0} >> (64 - width); }

/// An integer lane, readable either way.
struct Int {
  Bits u;
  std::int64_t s;
  unsigned width;

  Int(Bits bits, unsigned bit_width)
      : u(bits), s(llvm::SignExtend64(bits, bit_width)), width(bit_width) {}
};

template <class T>
T decode(Bits bits, unsigned width) {
  if constexpr (std::is_same_v<T, Int>) {
    return {bits, width};
  } else if constexpr (std::is_same_v<T, float>) {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  } else {
    return std::bit_cast<double>(bits);
  }
}

Bits encode(float value, unsigned /*width*/) { return std::bit_cast<std::uint32_t>(value); }
Bits encode(double value, unsigned /*width*/) { return std::bit_cast<Bits>(value); }
Bits encode(std::integral auto value, unsigned width) {
  return static_cast<Bits>(value) & ones(width);
}

/// Wraps a lambda of one to three operands of type `T`.
template <class T, class Lambda>
LaneFunction on(Lambda /*lambda*/) {
  return [](const Evaluator& self, Bits a, [[maybe_unused]] Bits b, [[maybe_unused]] Bits c) {
    const auto in = [&](Bits bits) { return decode<T>(bits, self.operand_bits); };
    if constexpr (std::is_invocable_v<Lambda, T>) {
      return encode(Lambda{}(in(a)), self.result_bits);
    } else if constexpr (std::is_invocable_v<Lambda, T, T>) {
      return encode(Lambda{}(in(a), in(b)), self.result_bits);
    } else {
      return encode(Lambda{}(in(a), in(b), in(c)), self.result_bits);
    }
  };
}

template <class Lambda>
LaneFunction on_floats(unsigned width, Lambda lambda) {
  return width == 32 ? on<float>(lambda) : on<double>(lambda);
}

constexpr auto minimum = [](auto a, auto b) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  return a < b || (a == b && std::signbit(a)) ? a : b;
};
constexpr auto maximum = [](auto a, auto b) {
  if (std::isnan(a) || std::isnan(b)) return a + b;
  return a > b || (a == b && !std::signbit(a)) ? a : b;
};

LaneFunction integer_comparison(arith::CmpIPredicate predicate) {
  using enum arith::CmpIPredicate;
  switch (predicate) {
    case eq: return on<Int>([](Int a, Int b) { return a.u == b.u; });
    case ne: return on<Int>([](Int a, Int b) { return a.u != b.u; });
    case slt: return on<Int>([](Int a, Int b) { return a.s < b.s; });
    case sle: return on<Int>([](Int a, Int b) { return a.s <= b.s; });
    case sgt: return on<Int>([](Int a, Int b) { return a.s > b.s; });
    case sge: return on<Int>([](Int a, Int b) { return a.s >= b.s; });
    case ult: return on<Int>([](Int a, Int b) { return a.u < b.u; });
    case ule: return on<Int>([](Int a, Int b) { return a.u <= b.u; });
    case ugt: return on<Int>([](Int a, Int b) { return a.u > b.u; });
    case uge: return on<Int>([](Int a, Int b) { return a.u >= b.u; });
  }
  return nullptr;
}

LaneFunction float_comparison(arith::CmpFPredicate predicate, unsigned width) {
  using enum arith::CmpFPredicate;
  switch (predicate) {
    case OEQ: return on_floats(width, [](auto a, auto b) { return a == b; });
    case UNE: return on_floats(width, [](auto a, auto b) { return a != b; });
    case OLT: return on_floats(width, [](auto a, auto b) { return a < b; });
    case OLE: return on_floats(width, [](auto a, auto b) { return a <= b; });
    case OGT: return on_floats(width, [](auto a, auto b) { return a > b; });
    case OGE: return on_floats(width, [](auto a, auto b) { return a >= b; });
    default: return nullptr;  // the importer makes no others
  }
}

/// Division by 0 and overlong shifts never run, since the importer guards them; but they may stand
/// in dead code, so they must not trap.
LaneFunction integer_function(mlir::OpResult result) {
  using Wide = __int128;
  using UnsignedWide = unsigned __int128;
  const bool is_first = result.getResultNumber() == 0;
  const LaneFunction multiply = on<Int>([](Int a, Int b) { return a.u * b.u; });
  return llvm::TypeSwitch<mlir::Operation*, LaneFunction>(result.getOwner())
      .Case([](arith::AddIOp) { return on<Int>([](Int a, Int b) { return a.u + b.u; }); })
      .Case([](arith::SubIOp) { return on<Int>([](Int a, Int b) { return a.u - b.u; }); })
      .Case([&](arith::MulIOp) { return multiply; })
      .Case([&](arith::MulSIExtendedOp) {
        return is_first ? multiply : on<Int>([](Int a, Int b) {
          return static_cast<Bits>((Wide{a.s} * b.s) >> a.width);
        });
      })
      .Case([&](arith::MulUIExtendedOp) {
        return is_first ? multiply : on<Int>([](Int a, Int b) {
          return static_cast<Bits>((UnsignedWide{a.u} * b.u) >> a.width);
        });
      })
      .Case([](arith::DivUIOp) {
        return on<Int>([](Int a, Int b) { return b.u == 0 ? a.u : a.u / b.u; });
      })
      .Case([](arith::RemUIOp) {
        return on<Int>([](Int a, Int b) { return b.u == 0 ? 0 : a.u % b.u; });
      })
      .Case([](arith::DivSIOp) {
        return on<Int>(
            [](Int a, Int b) { return b.s == 0 ? a.u : static_cast<Bits>(Wide{a.s} / b.s); });
      })
      .Case([](arith::RemSIOp) {
        return on<Int>([](Int a, Int b) { return b.s == 0 || b.s == -1 ? 0 : a.s % b.s; });
      })
      .Case([](arith::AndIOp) { return on<Int>([](Int a, Int b) { return a.u & b.u; }); })
      .Case([](arith::OrIOp) { return on<Int>([](Int a, Int b) { return a.u | b.u; }); })
      .Case([](arith::XOrIOp) { return on<Int>([](Int a, Int b) { return a.u ^ b.u; }); })
      .Case([](arith::ShLIOp) {
        return on<Int>([](Int a, Int b) { return a.u << (b.u % a.width); });
      })
      .Case([](arith::ShRUIOp) {
        return on<Int>([](Int a, Int b) { return a.u >> (b.u % a.width); });
      })
      .Case([](arith::ShRSIOp) {
        return on<Int>([](Int a, Int b) { return a.s >> (b.u % a.width); });
      })
      .Case([](arith::MinSIOp) { return on<Int>([](Int a, Int b) { return std::min(a.s, b.s); }); })
      .Case([](arith::MaxSIOp) { return on<Int>([](Int a, Int b) { return std::max(a.s, b.s); }); })
      .Case([](arith::MinUIOp) { return on<Int>([](Int a, Int b) { return std::min(a.u, b.u); }); })
      .Case([](arith::MaxUIOp) { return on<Int>([](Int a, Int b) { return std::max(a.u, b.u); }); })
      .Case([](math::CtPopOp) { return on<Int>([](Int a) { return std::popcount(a.u); }); })
      .Case([](math::CountLeadingZerosOp) {
        return on<Int>([](Int a) { return a.width - std::bit_width(a.u); });
      })
      .Case([](math::CountTrailingZerosOp) {
        return on<Int>([](Int a) { return std::min<unsigned>(std::countr_zero(a.u), a.width); });
      })
      .Case([](arith::CmpIOp op) { return integer_comparison(op.getPredicate()); })
      .Case([](InBoundsOp) { return integer_comparison(arith::CmpIPredicate::ult); })
      .Case([](arith::ExtSIOp) { return on<Int>([](Int a) { return a.s; }); })
      .Case<arith::ExtUIOp, arith::TruncIOp, arith::BitcastOp>(
          [](auto) { return on<Int>([](Int a) { return a.u; }); })
      .Case([](arith::SelectOp) {
        return on<Int>([](Int c, Int a, Int b) { return c.u != 0 ? a.u : b.u; });
      })
      .Default(LaneFunction{});
}

LaneFunction float_function(mlir::Operation* op, unsigned width, unsigned result_width) {
  const bool gives_f32 = result_width == 32;
  return llvm::TypeSwitch<mlir::Operation*, LaneFunction>(op)
      .Case([&](arith::AddFOp) { return on_floats(width, [](auto a, auto b) { return a + b; }); })
      .Case([&](arith::SubFOp) { return on_floats(width, [](auto a, auto b) { return a - b; }); })
      .Case([&](arith::MulFOp) { return on_floats(width, [](auto a, auto b) { return a * b; }); })
      .Case([&](arith::DivFOp) { return on_floats(width, [](auto a, auto b) { return a / b; }); })
      .Case([&](arith::NegFOp) { return on_floats(width, [](auto a) { return -a; }); })
      .Case([&](arith::MinimumFOp) { return on_floats(width, minimum); })
      .Case([&](arith::MaximumFOp) { return on_floats(width, maximum); })
      .Case([&](arith::CmpFOp compare) { return float_comparison(compare.getPredicate(), width); })
      .Case([&](math::FmaOp) {
        return on_floats(width, [](auto a, auto b, auto c) { return std::fma(a, b, c); });
      })
      .Case([&](math::SqrtOp) { return on_floats(width, [](auto a) { return std::sqrt(a); }); })
      .Case([&](math::AbsFOp) { return on_floats(width, [](auto a) { return std::fabs(a); }); })
      .Case([&](math::CopySignOp) {
        return on_floats(width, [](auto a, auto b) { return std::copysign(a, b); });
      })
      .Case([&](math::FloorOp) { return on_floats(width, [](auto a) { return std::floor(a); }); })
      .Case([&](math::CeilOp) { return on_floats(width, [](auto a) { return std::ceil(a); }); })
      .Case([&](math::TruncOp) { return on_floats(width, [](auto a) { return std::trunc(a); }); })
      .Case(
          [&](math::RoundEvenOp) { return on_floats(width, [](auto a) { return std::rint(a); }); })
      .Case([](arith::ExtFOp) { return on<float>([](float a) { return static_cast<double>(a); }); })
      .Case([](arith::TruncFOp) {
        return on<double>([](double a) { return static_cast<float>(a); });
      })
      .Case([&](arith::SIToFPOp) {
        return gives_f32 ? on<Int>([](Int a) { return static_cast<float>(a.s); })
                         : on<Int>([](Int a) { return static_cast<double>(a.s); });
      })
      .Case([&](arith::UIToFPOp) {
        return gives_f32 ? on<Int>([](Int a) { return static_cast<float>(a.u); })
                         : on<Int>([](Int a) { return static_cast<double>(a.u); });
      })
      .Default(LaneFunction{});
}

LaneFunction combining_function(Combiner kind, bool is_float, unsigned width) {
  switch (kind) {
    case Combiner::add:
      return is_float ? on_floats(width, [](auto a, auto b) { return a + b; })
                      : on<Int>([](Int a, Int b) { return a.u + b.u; });
    case Combiner::mul:
      return is_float ? on_floats(width, [](auto a, auto b) { return a * b; })
                      : on<Int>([](Int a, Int b) { return a.u * b.u; });
    case Combiner::minimum:
      return is_float ? on_floats(width, minimum)
                      : on<Int>([](Int a, Int b) { return std::min(a.s, b.s); });
    case Combiner::maximum:
      return is_float ? on_floats(width, maximum)
                      : on<Int>([](Int a, Int b) { return std::max(a.s, b.s); });
    case Combiner::umin: return on<Int>([](Int a, Int b) { return std::min(a.u, b.u); });
    case Combiner::umax: return on<Int>([](Int a, Int b) { return std::max(a.u, b.u); });
    case Combiner::bit_and: return on<Int>([](Int a, Int b) { return a.u & b.u; });
    case Combiner::bit_or: return on<Int>([](Int a, Int b) { return a.u | b.u; });
    case Combiner::bit_xor: return on<Int>([](Int a, Int b) { return a.u ^ b.u; });
    case Combiner::exchange:
    case Combiner::store: return on<Int>([](Int /*a*/, Int b) { return b.u; });
    case Combiner::load: return on<Int>([](Int a) { return a.u; });
  }
  return nullptr;
}

}  // namespace

std::optional<Evaluator> evaluator_for(mlir::OpResult result) {
  mlir::Operation* op = result.getOwner();
  const auto is_number = [](mlir::Type type) {
    return mlir::getElementTypeOrSelf(type).isIntOrFloat();
  };
  if (op->getNumOperands() == 0 || !is_number(op->getOperands().back().getType()) ||
      !is_number(result.getType())) {
    return std::nullopt;
  }
  const unsigned operand_bits = width_of(op->getOperands().back().getType());
  const unsigned result_bits = width_of(result.getType());
  LaneFunction function = integer_function(result);
  if (function == nullptr) function = float_function(op, operand_bits, result_bits);
  if (function == nullptr) return std::nullopt;
  return Evaluator{function, operand_bits, result_bits};
}

Evaluator evaluator_for(Combiner kind, mlir::Type type) {
  const unsigned width = width_of(type);
  return {combining_function(kind, mlir::getElementTypeOrSelf(type).isFloat(), width), width,
          width};
}

Bits identity_of(Combiner kind, mlir::Type type) {
  const unsigned width = width_of(type);
  const auto pick = [&](double as_float, Bits as_integer) {
    if (!mlir::getElementTypeOrSelf(type).isFloat()) return as_integer;
    return width == 32 ? encode(static_cast<float>(as_float), width) : encode(as_float, width);
  };
  constexpr double infinity = std::numeric_limits<double>::infinity();
  switch (kind) {
    case Combiner::add: return pick(-0.0, 0);
    case Combiner::mul: return pick(1, 1);
    case Combiner::minimum: return pick(infinity, ones(width) / 2);
    case Combiner::maximum: return pick(-infinity, (ones(width) / 2) + 1);
    case Combiner::umin:
    case Combiner::bit_and: return ones(width);
    default: return 0;
  }
}

llvm::SmallVector<Bits> bits_of(mlir::Attribute constant) {
  if (const auto integer = llvm::dyn_cast<mlir::IntegerAttr>(constant))
    return {integer.getValue().getZExtValue()};
  if (const auto real = llvm::dyn_cast<mlir::FloatAttr>(constant))
    return {real.getValue().bitcastToAPInt().getZExtValue()};
  llvm::SmallVector<Bits> lanes;
  for (const mlir::Attribute lane :
       llvm::cast<mlir::DenseElementsAttr>(constant).getValues<mlir::Attribute>()) {
    lanes.push_back(bits_of(lane)[0]);
  }
  return lanes;
}

mlir::TypedAttr constant_of(mlir::Type type, llvm::ArrayRef<Bits> lanes) {
  if (const auto vector = llvm::dyn_cast<mlir::VectorType>(type)) {
    const auto each = llvm::map_to_vector(lanes, [&](Bits lane) -> mlir::Attribute {
      return constant_of(vector.getElementType(), lane);
    });
    return mlir::DenseElementsAttr::get(vector, each);
  }
  const llvm::APInt bits(width_of(type), lanes[0] & ones(width_of(type)));
  auto real = llvm::dyn_cast<mlir::FloatType>(type);
  if (!real) return mlir::IntegerAttr::get(type, bits);
  return mlir::FloatAttr::get(type, llvm::APFloat(real.getFloatSemantics(), bits));
}

llvm::SmallVector<Bits> repack(llvm::ArrayRef<Bits> lanes, mlir::Type from, mlir::Type to) {
  llvm::APInt whole(lanes.size() * width_of(from), 0);
  for (const auto [k, lane] : llvm::enumerate(lanes))
    whole.insertBits(lane, k * width_of(from), width_of(from));
  llvm::SmallVector<Bits> result(lanes_of(to));
  for (const auto [k, lane] : llvm::enumerate(result))
    lane = whole.extractBitsAsZExtValue(width_of(to), k * width_of(to));
  return result;
}

}  // namespace cubist::ir
