// Each expression is a pattern. `$0` is an operand, `%0` the same as signed and `@0` as 32 bits,
// and `?0` tells if it is a NaN. `#T` is the result's type, and `#U` and `#S` are the unsigned and
// the signed integers of its size.

#include "compiler/shader/wgsl/instructions.hpp"

#include <array>
#include <cmath>

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/TypeSwitch.h>
#include <llvm/Support/FormatVariadic.h>
#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

#include "compiler/ir/evaluate.hpp"
#include "compiler/ir/location.hpp"
#include "cubist/error.hpp"
#include "trace/record/record.hpp"

namespace cubist::wgsl {
namespace {

namespace arith = mlir::arith;
namespace math = mlir::math;
using ir::width_of;
using llvm::formatv;
using Patterns = llvm::StringMap<llvm::StringRef>;

const Patterns& plain_patterns() {
  static const Patterns patterns{
      {"arith.addi", "$0 + $1"},
      {"arith.subi", "$0 - $1"},
      {"arith.muli", "$0 * $1"},
      {"arith.divui", "$0 / $1"},
      {"arith.remui", "$0 % $1"},
      {"arith.divsi", "bitcast<#T>(%0 / %1)"},
      {"arith.remsi", "bitcast<#T>(%0 % %1)"},
      {"arith.minui", "min($0, $1)"},
      {"arith.maxui", "max($0, $1)"},
      {"arith.minsi", "bitcast<#T>(min(%0, %1))"},
      {"arith.maxsi", "bitcast<#T>(max(%0, %1))"},
      {"arith.andi", "$0 & $1"},
      {"arith.ori", "$0 | $1"},
      {"arith.xori", "$0 ^ $1"},
      {"arith.shli", "$0 << $1"},
      {"arith.shrui", "$0 >> $1"},
      {"arith.shrsi", "bitcast<#T>(%0 >> $1)"},
      {"math.ctpop", "countOneBits($0)"},
      {"math.ctlz", "countLeadingZeros($0)"},
      {"math.cttz", "countTrailingZeros($0)"},
      {"arith.addf", "$0 + $1"},
      {"arith.subf", "$0 - $1"},
      {"arith.mulf", "$0 * $1"},
      {"arith.divf", "$0 / $1"},
      {"arith.negf", "-$0"},
      {"arith.minimumf", "select($1, $0, ($0 < $1) | ?0)"},
      {"arith.maximumf", "select($1, $0, ($0 > $1) | ?0)"},
      {"math.fma", "fma($0, $1, $2)"},
      {"math.sqrt", "sqrt($0)"},
      {"math.absf", "abs($0)"},
      {"math.floor", "floor($0)"},
      {"math.ceil", "ceil($0)"},
      {"math.trunc", "trunc($0)"},
      {"math.roundeven", "round($0)"},
      {"arith.select", "select($2, $1, $0)"},
      {"arith.bitcast", "bitcast<#T>($0)"},
      {"arith.extui", "#T($0)"},
      {"arith.extsi", "bitcast<#T>(#S(%0))"},
      {"arith.trunci", "#T($0)"},
      {"arith.extf", "#T($0)"},
      {"arith.truncf", "#T($0)"},
      {"arith.uitofp", "#T($0)"},
      {"arith.sitofp", "#T(%0)"},
      {"arith.fptoui", "#T($0)"},
      {"cubist.splat", "#T($0)"},
      {"reverse_bits", "reverseBits($0)"},
      {"exp2", "exp2($0)"},
      {"log2", "log2($0)"},
      {"sin", "sin($0)"},
      {"cos", "cos($0)"},
      {"rsqrt", "inverseSqrt($0)"},
      // Drivers divide two exponentials, which overflow.
      {"tanh", "select(tanh($0), sign($0), abs($0) > #T(10))"},
  };
  return patterns;
}

/// Those that differ where the first operand is a `bool`.
const Patterns& boolean_patterns() {
  static const Patterns patterns{
      {"arith.xori", "$0 != $1"},
      {"arith.extui", "select(#T(0), #T(1), $0)"},
      {"arith.extsi", "select(#T(0), ~#T(0), $0)"},
      {"arith.uitofp", "select(#T(0), #T(1), $0)"},
  };
  return patterns;
}

/// Those that differ for 64 bits, where the count of a shift is still a word.
const Patterns& long_patterns() {
  static const Patterns patterns{
      {"arith.shli", "$0 << @1"},
      {"arith.shrui", "$0 >> @1"},
      {"arith.shrsi", "bitcast<#T>(%0 >> @1)"},
  };
  return patterns;
}

/// By predicate. `!=` on floats is false for a NaN in some drivers.
constexpr std::array integer_comparisons{"$0 == $1", "$0 != $1", "%0 < %1", "%0 <= %1",
                                         "%0 > %1",  "%0 >= %1", "$0 < $1", "$0 <= $1",
                                         "$0 > $1",  "$0 >= $1"};
constexpr std::array float_comparisons{"#T(false)",
                                       "$0 == $1",
                                       "$0 > $1",
                                       "$0 >= $1",
                                       "$0 < $1",
                                       "$0 <= $1",
                                       "($0 < $1) | ($0 > $1)",
                                       "!(?0 | ?1)",
                                       "!(($0 < $1) | ($0 > $1))",
                                       "!($0 <= $1)",
                                       "!($0 < $1)",
                                       "!($0 >= $1)",
                                       "!($0 > $1)",
                                       "!($0 == $1)",
                                       "?0 | ?1",
                                       "#T(true)"};

constexpr const char* high_product = R"(fn {0}(a: {1}, b: {1}) -> {1} {{
  let low = (a & {2}) * (b & {2});
  let first = (a >> {3}) * (b & {2}) + (low >> {3});
  let second = (a & {2}) * (b >> {3}) + (first & {2});
  return (a >> {3}) * (b >> {3}) + (first >> {3}) + (second >> {3});
}
)";

mlir::Type lane_of(mlir::Value value) { return mlir::getElementTypeOrSelf(value); }

mlir::Type integers_like(mlir::Value value, unsigned width) {
  return ir::with_lanes(mlir::IntegerType::get(value.getContext(), width),
                        ir::lanes_of(value.getType()));
}
mlir::Type integers_like(mlir::Value value) { return integers_like(value, width_of(value)); }

class Speller {
 public:
  Speller(Module& module, mlir::OpResult result, llvm::ArrayRef<std::string> operands)
      : module_(module), result_(result), op_(result.getOwner()), operands_(operands) {}

  std::string expression() {
    const std::string chosen = pattern();
    std::string text;
    for (const char* c = chosen.c_str(); *c != '\0'; ++c) {
      const bool is_slot =
          *c == '#' || (llvm::StringRef("$%?@").contains(*c) && llvm::isDigit(c[1]));
      if (!is_slot) {
        text += *c;
        continue;
      }
      const char kind = *c++;
      text += kind == '#' ? type_named(*c) : operand(kind, *c - '0');
    }
    return text;
  }

 private:
  [[nodiscard]] std::string constant(mlir::Type type, ir::Bits bits) const {
    return module_.literal(ir::constant_of(type, bits));
  }

  [[nodiscard]] std::string type_named(char letter) const {
    if (letter == 'T') return module_.type(result_.getType());
    return module_.type(integers_like(result_), letter == 'S');
  }

  [[nodiscard]] std::string as_words(mlir::Value value, const std::string& text) const {
    const mlir::Type words = integers_like(value, 32);
    auto known = value.getDefiningOp<arith::ConstantOp>();
    if (!known || !module_.works_around(Workaround::narrow_constant_shift_counts))
      return module_.type(words) + "(" + text + ")";
    return module_.literal(ir::constant_of(words, ir::bits_of(known.getValue())));
  }

  [[nodiscard]] std::string operand(char kind, int number) const {
    if (kind == '$') return operands_[number];
    const mlir::Value value = op_->getOperand(number);
    if (kind == '@') return as_words(value, operands_[number]);
    const mlir::Type bits = integers_like(value);
    std::string cast =
        formatv("bitcast<{0}>({1})", module_.type(bits, kind == '%'), operands_[number]);
    if (kind == '%') return cast;
    // From the bits, which a driver that assumes finite values cannot reason about.
    const ir::Bits infinity = lane_of(value).isF64() ? ir::Bits{0x7FF} << 52U : 0x7F80'0000;
    return formatv("(({0} & {1}) > {2})", cast, constant(bits, llvm::maxIntN(width_of(value))),
                   constant(bits, infinity));
  }

  std::string pattern() {
    return llvm::TypeSwitch<mlir::Operation*, std::string>(op_)
        .Case([&](arith::CmpIOp compare) { return comparison(compare); })
        .Case([](arith::CmpFOp compare) {
          return float_comparisons[static_cast<std::size_t>(compare.getPredicate())];
        })
        .Case<arith::MulUIExtendedOp, arith::MulSIExtendedOp>([&](auto) { return product(); })
        .Case([&](math::CopySignOp) {
          const ir::Bits sign = ir::Bits{1} << (width_of(result_) - 1);
          return formatv(
              "bitcast<#T>(bitcast<#U>($0) ^ ((bitcast<#U>($0) ^ bitcast<#U>($1)) & {0}))",
              constant(integers_like(result_), sign));
        })
        .Case([&](ir::RoutineOp routine) {
          if (routine.opcode() != trace::Op::cast) return look_up(routine.getCallee());
          const Type to{routine.to_element()};
          if (to.is_integer()) return conversion(to);
          return lane_by_lane(to.element == Element::f32 ? "unpack2x16float({0}).x"
                                                         : "pack2x16float(vec2({0}, 0.0f))");
        })
        .Default([&](mlir::Operation*) -> std::string {
          const mlir::Value source = op_->getOperand(0);
          if (llvm::isa<arith::TruncIOp>(op_) && width_of(result_) == 1) {
            return formatv("($0 & {0}) == {0}", constant(source.getType(), 1));
          }
          if (llvm::isa<arith::RemSIOp>(op_) &&
              module_.works_around(Workaround::expand_signed_remainder))
            return "$0 - bitcast<#T>(%0 / %1) * $1";
          // Only an element of an array of `f16` has 16 bits.
          if (width_of(source) == 16) return "pack2x16float(vec2(f32($0), 0.0f))";
          if (width_of(result_) == 16) return "f16(unpack2x16float($0).x)";
          if (llvm::isa<arith::XOrIOp>(op_) && width_of(result_) == 1 &&
              mlir::matchPattern(op_->getOperand(1), mlir::m_One())) {
            return "!$0";
          }
          return look_up(op_->getName().getStringRef());
        });
  }

  std::string look_up(llvm::StringRef name) {
    const unsigned width = width_of(op_->getOperand(0));
    llvm::StringRef found;
    if (width == 1) found = boolean_patterns().lookup(name);
    if (width == 64) found = long_patterns().lookup(name);
    if (found.empty()) found = plain_patterns().lookup(name);
    if (!found.empty()) return found.str();
    throw Error(ErrorKind::internal, ir::line_of(op_->getLoc()) + ": WGSL has no instruction for " +
                                         name.str() + "\n  this is a bug in Cubist");
  }

  [[nodiscard]] std::string lane_by_lane(const char* of_lane) const {
    const unsigned count = ir::lanes_of(result_.getType());
    if (count == 1) return formatv(of_lane, "$0");
    llvm::SmallVector<std::string> lanes;
    for (const char name : llvm::StringRef("xyzw").take_front(count)) {
      lanes.push_back(formatv(of_lane, std::string("$0.") + name));
    }
    return "#T(" + llvm::join(lanes, ", ") + ")";
  }

  std::string comparison(arith::CmpIOp compare) {
    const auto predicate = static_cast<std::size_t>(compare.getPredicate());
    if (width_of(compare.getLhs()) > 1 || predicate <= 1) return integer_comparisons[predicate];
    // True is -1 when signed.
    static constexpr std::array of_booleans{"$0 & !$1", "$0 | !$1", "!$0 & $1", "!$0 | $1",
                                            "!$0 & $1", "!$0 | $1", "$0 & !$1", "$0 | !$1"};
    return of_booleans[predicate - 2];
  }

  std::string product() {
    if (result_.getResultNumber() == 0) return "$0 * $1";
    const unsigned half = width_of(result_) / 2;
    const std::string name = formatv("mul_hi_{0}x{1}", 2 * half, ir::lanes_of(result_.getType()));
    module_.add_function(formatv(high_product, name, type_named('T'),
                                 constant(result_.getType(), llvm::maxUIntN(half)),
                                 constant(integers_like(result_, 32), half)));
    if (llvm::isa<arith::MulUIExtendedOp>(op_)) return name + "($0, $1)";
    return name + "($0, $1) - select(#T(0), $1, %0 < #S(0)) - select(#T(0), $0, %1 < #S(0))";
  }

  /// From a float to an integer, which saturates. WGSL's own stops at the last float below that.
  std::string conversion(Type to) {
    const bool is_signed = to.is_signed_integer();
    const int digits = static_cast<int>(8 * to.bytes()) - (is_signed ? 1 : 0);
    const auto real = [&](double value) {
      const mlir::Value source = op_->getOperand(0);
      return constant(source.getType(),
                      ir::bits_of(mlir::FloatAttr::get(lane_of(source), value)).front());
    };
    const double limit = std::ldexp(1.0, digits);
    if (digits <= 16) {
      if (!is_signed)
        return formatv("#T(min(select({0}, $0, $0 > {0}), {1}))", real(0), real(limit - 1));
      return formatv("select(bitcast<#T>(#S(clamp($0, {0}, {1}))), #T(0), ?0)", real(-limit),
                     real(limit - 1));
    }
    const std::string within = is_signed ? "bitcast<#T>(#S(max($0, " + real(-limit) + ")))"
                                         : "#T(max($0, " + real(0) + "))";
    return formatv("select(select({0}, {1}, $0 >= {2}), #T(0), ?0)", within,
                   constant(result_.getType(), llvm::maxUIntN(digits)), real(limit));
  }

  Module& module_;
  mlir::OpResult result_;
  mlir::Operation* op_;
  llvm::ArrayRef<std::string> operands_;
};

}  // namespace

std::string lanewise_expression(Module& module, mlir::OpResult result,
                                llvm::ArrayRef<std::string> operands) {
  return Speller(module, result, operands).expression();
}

}  // namespace cubist::wgsl
