// The folders of the cubist dialect's own operations.

#include <mlir/IR/Matchers.h>
#include <mlir/IR/PatternMatch.h>

#include "compiler/ir/evaluate.hpp"
#include "compiler/ir/kernel.hpp"

namespace cubist::ir {

mlir::OpFoldResult SplatOp::fold(FoldAdaptor adaptor) {
  if (!adaptor.getValue()) return {};
  return constant_of(getType(), bits_of(adaptor.getValue()));
}

mlir::OpFoldResult ExtractOp::fold(FoldAdaptor adaptor) {
  if (!adaptor.getIndex()) return {};
  const Bits lane = bits_of(adaptor.getIndex())[0];
  if (lane >= lanes_of(getVector().getType())) return constant_of(getType(), Bits{0});
  if (adaptor.getVector()) return constant_of(getType(), bits_of(adaptor.getVector())[lane]);
  mlir::Value source = getVector();
  while (auto insert = source.getDefiningOp<InsertOp>()) {
    const std::optional<Bits> written = constant_integer(insert.getIndex());
    if (!written) break;
    if (*written == lane) return insert.getValue();
    source = insert.getVector();
  }
  if (auto splat = source.getDefiningOp<SplatOp>()) return splat.getValue();
  if (source == getVector()) return {};
  getVectorMutable().assign(source);
  return getResult();
}

mlir::OpFoldResult InsertOp::fold(FoldAdaptor adaptor) {
  auto extract = getValue().getDefiningOp<ExtractOp>();
  if (extract && extract.getVector() == getVector() && extract.getIndex() == getIndex())
    return getVector();
  if (!adaptor.getIndex()) return {};
  const Bits lane = bits_of(adaptor.getIndex())[0];
  if (lane >= lanes_of(getType())) return getVector();
  if (!adaptor.getVector() || !adaptor.getValue()) return {};
  llvm::SmallVector<Bits> lanes = bits_of(adaptor.getVector());
  lanes[lane] = bits_of(adaptor.getValue())[0];
  return constant_of(getType(), lanes);
}

mlir::OpFoldResult RepackOp::fold(FoldAdaptor adaptor) {
  if (getValue().getType() == getType()) return getValue();
  if (adaptor.getValue()) {
    return constant_of(getType(),
                       repack(bits_of(adaptor.getValue()), getValue().getType(), getType()));
  }
  auto inner = getValue().getDefiningOp<RepackOp>();
  if (!inner) return {};
  if (inner.getValue().getType() == getType()) return inner.getValue();
  getValueMutable().assign(inner.getValue());
  return getResult();
}

mlir::OpFoldResult LoadOp::fold(FoldAdaptor adaptor) {
  if (!adaptor.getGuard()) return {};
  if (bits_of(adaptor.getGuard())[0] == 0) return constant_of(getType(), Bits{0});
  auto table = getMemory().getDefiningOp<TableOp>();
  if (!table || !adaptor.getIndex()) return {};
  const Bits index = bits_of(adaptor.getIndex())[0];
  const std::uint64_t size = bytes_of(getType());
  if (index >= table.getBytes().size() / size) return {};
  const auto bytes =
      llvm::map_to_vector(table.getBytes().slice(index * size, size),
                          [](std::int8_t byte) -> Bits { return static_cast<std::uint8_t>(byte); });
  return constant_of(getType(), repack(bytes, mlir::IntegerType::get(getContext(), 8), getType()));
}

mlir::LogicalResult StoreOp::canonicalize(StoreOp op, mlir::PatternRewriter& rewriter) {
  if (!mlir::matchPattern(op.getGuard(), mlir::m_Zero())) return mlir::failure();
  rewriter.eraseOp(op);
  return mlir::success();
}

}  // namespace cubist::ir
