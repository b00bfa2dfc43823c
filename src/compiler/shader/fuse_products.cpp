#include "compiler/ir/builder.hpp"
#include "compiler/shader/passes.hpp"

namespace cubist::shader {
namespace {

namespace arith = mlir::arith;

arith::FastMathFlags flags_of(mlir::Operation* op) {
  return llvm::cast<arith::ArithFastMathInterface>(op).getFastMathFlagsAttr().getValue();
}

bool may_fuse(mlir::Operation* op) {
  return arith::bitEnumContainsAll(flags_of(op), arith::FastMathFlags::contract);
}

}  // namespace

void fuse_products(ir::Kernel kernel) {
  ir::Builder b(kernel);
  kernel.walk([&](mlir::Operation* sum) {
    if (!llvm::isa<arith::AddFOp, arith::SubFOp>(sum) || !may_fuse(sum)) return;
    for (const unsigned side : {0U, 1U}) {
      auto product = sum->getOperand(side).getDefiningOp<arith::MulFOp>();
      if (!product || !may_fuse(product) || !product->hasOneUse()) continue;
      b.stand_before(sum);
      mlir::Value factor = product.getLhs();
      mlir::Value addend = sum->getOperand(1 - side);
      if (llvm::isa<arith::SubFOp>(sum)) {
        mlir::Value& subtracted = side == 0 ? addend : factor;
        subtracted = b.make<arith::NegFOp>(subtracted);
      }
      auto fused = b.make<mlir::math::FmaOp>(factor, product.getRhs(), addend,
                                             flags_of(sum) & flags_of(product));
      if (product->hasAttr(ir::relaxed_precision_attribute))
        fused->setDiscardableAttrs(sum->getDiscardableAttrDictionary());
      sum->replaceAllUsesWith(fused);
      sum->erase();
      product.erase();
      return;
    }
  });
}

}  // namespace cubist::shader
