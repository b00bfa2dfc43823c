// Every value first changes its type. Then each operation that would look at the new upper bits,
// or leave something in them, is corrected.

#include <vector>

#include <llvm/ADT/TypeSwitch.h>

#include "compiler/ir/builder.hpp"
#include "compiler/ir/evaluate.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::shader {
namespace {

namespace arith = mlir::arith;
namespace math = mlir::math;
namespace scf = mlir::scf;
using mlir::Value;

/// 8 or 16; 0 for any other type.
unsigned small_bits(mlir::Type type) { return has_narrow_lanes(type) ? ir::width_of(type) : 0; }

/// An operation, with the `small_bits` that its first operand, or the value that it stores, and its
/// first result had.
struct Use {
  mlir::Operation* op;
  unsigned from;
  unsigned to;
};

class Widening {
 public:
  explicit Widening(ir::Kernel kernel) : b_(kernel) {
    const auto argument_bits = llvm::map_to_vector(kernel.getArgumentTypes(), small_bits);
    std::vector<Use> uses;
    kernel.getBody().walk([&](mlir::Operation* op) {
      const unsigned first = llvm::isa<ir::StoreOp>(op) ? 3 : 0;
      const Use use{op, op->getNumOperands() > 0 ? small_bits(op->getOperand(first).getType()) : 0,
                    op->getNumResults() > 0 ? small_bits(op->getResult(0).getType()) : 0};
      if (use.from != 0 || use.to != 0) uses.push_back(use);
    });
    kernel.walk([&](mlir::Block* block) {
      widen(block->getArguments());
      for (mlir::Operation& op : *block) widen(op.getResults());
    });
    ir::update_signature(kernel);
    for (const Use& use : uses) correct(use);
    for (const auto [argument, bits] : llvm::zip_equal(kernel.getArguments(), argument_bits)) {
      clear_upper_bits(argument, bits);
    }
  }

 private:
  void widen(mlir::ValueRange values) {
    for (Value value : values) {
      if (small_bits(value.getType()) == 0) continue;
      value.setType(ir::with_lanes(b_.getI32Type(), ir::lanes_of(value.getType())));
    }
  }

  /// Makes the users of `value` see `Op(value, operand)` instead.
  template <class Op>
  void follow_with(Value value, std::uint64_t operand) {
    if (value.use_empty()) return;
    b_.setInsertionPointAfterValue(value);
    // Made here, since an argument's first user may stand among the builder's constants.
    const Value constant = b_.make<arith::ConstantOp>(ir::constant_of(value.getType(), operand));
    auto op = b_.make<Op>(value, constant);
    value.replaceAllUsesExcept(op, op);
  }

  void clear_upper_bits(Value value, unsigned bits) {
    if (bits != 0) follow_with<arith::AndIOp>(value, llvm::maxUIntN(bits));
  }

  Value with_sign(Value value, unsigned bits) {
    if (bits == 0) return value;
    const Value spare = b_.constant_like(value, 32 - bits);
    return b_.make<arith::ShRSIOp>(b_.make<arith::ShLIOp>(value, spare), spare);
  }

  void extend_signs(llvm::MutableArrayRef<mlir::OpOperand> operands, unsigned bits) {
    for (mlir::OpOperand& operand : operands) operand.set(with_sign(operand.get(), bits));
  }

  void convert(const Use& use) {
    const bool is_signed = llvm::isa<arith::ExtSIOp>(use.op);
    const Value source = use.op->getOperand(0);
    const unsigned bits = ir::width_of(use.op->getResult(0));
    Value result = b_.resize(is_signed ? with_sign(source, use.from) : source, bits, is_signed);
    if (use.to != 0 && !llvm::isa<arith::ExtUIOp>(use.op)) {
      result = b_.make<arith::AndIOp>(result, b_.constant_like(result, llvm::maxUIntN(use.to)));
    }
    use.op->replaceAllUsesWith(mlir::ValueRange(result));
    use.op->erase();
  }

  void extend_after(ir::LoadOp load, unsigned bits) {
    const mlir::Type words = load.getType();
    load.getResult().setType(ir::with_lanes(b_.getIntegerType(bits), ir::lanes_of(words)));
    b_.setInsertionPointAfter(load);
    auto extended = b_.make<arith::ExtUIOp>(words, load);
    load.getResult().replaceAllUsesExcept(extended, extended);
  }

  /// The whole product fits a word.
  void multiply(const Use& use) {
    if (llvm::isa<arith::MulSIExtendedOp>(use.op)) extend_signs(use.op->getOpOperands(), use.from);
    const Value product = b_.make<arith::MulIOp>(use.op->getOperand(0), use.op->getOperand(1));
    const Value mask = b_.constant_like(product, llvm::maxUIntN(use.to));
    const Value high = b_.make<arith::ShRUIOp>(product, b_.constant_like(product, use.to));
    use.op->getResult(0).replaceAllUsesWith(b_.make<arith::AndIOp>(product, mask));
    use.op->getResult(1).replaceAllUsesWith(b_.make<arith::AndIOp>(high, mask));
    use.op->erase();
  }

  void correct(const Use& use) {
    mlir::Operation* op = use.op;
    b_.stand_before(op);
    llvm::TypeSwitch<mlir::Operation*>(op)
        .Case([&](arith::ConstantOp constant) {
          constant.setValueAttr(
              ir::constant_of(constant.getType(), ir::bits_of(constant.getValue())));
        })
        .Case([&](ir::LoadOp load) { extend_after(load, use.to); })
        .Case([&](ir::StoreOp store) {
          store.getValueMutable().assign(b_.resize(store.getValue(), use.from));
        })
        .Case<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp>([&](auto) { convert(use); })
        .Case<arith::MulSIExtendedOp, arith::MulUIExtendedOp>([&](auto) { multiply(use); })
        .Case([&](ir::RoutineOp routine) {
          if (Type{routine.to_element()}.is_signed_integer()) clear_upper_bits(routine, use.to);
        })
        .Case<arith::AddIOp, arith::SubIOp, arith::MulIOp, arith::ShLIOp>(
            [&](auto) { clear_upper_bits(op->getResult(0), use.to); })
        .Case<arith::DivSIOp, arith::RemSIOp, arith::ShRSIOp, arith::MinSIOp, arith::MaxSIOp,
              arith::SIToFPOp>([&](auto) {
          extend_signs(op->getOpOperands(), use.from);
          clear_upper_bits(op->getResult(0), use.to);
        })
        .Case([&](arith::CmpIOp) {
          if (compares_with_sign(op)) extend_signs(op->getOpOperands(), use.from);
        })
        .Case([&](math::CountLeadingZerosOp count) {
          follow_with<arith::SubIOp>(count, 32 - use.to);
        })
        .Case([&](math::CountTrailingZerosOp count) { follow_with<arith::MinUIOp>(count, use.to); })
        .Case([&](scf::ForOp loop) {
          if (loop.getUnsignedCmp()) return;
          extend_signs(op->getOpOperands().take_front(2), use.from);
          clear_upper_bits(loop.getInductionVar(), use.from);
        });
  }

  ir::Builder b_;
};

}  // namespace

void widen_small_integers(ir::Kernel kernel) { const Widening widening(kernel); }

}  // namespace cubist::shader
