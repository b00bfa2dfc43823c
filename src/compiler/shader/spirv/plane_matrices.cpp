#include "compiler/shader/spirv/plane_matrices.hpp"

namespace cubist::spirv {
namespace {

using enum spv::Op;

std::vector<Id> key_of(Id type, llvm::ArrayRef<Value> words) {
  std::vector<Id> key{type};
  for (const Value word : words) key.push_back(word.id);
  return key;
}

}  // namespace

PlaneMatrices::Shape PlaneMatrices::declare(llvm::StringRef element, ir::TileUse use, unsigned rows,
                                            unsigned columns) {
  w_.require(khr::cooperative_matrix, "SPV_KHR_cooperative_matrix");
  const Type type{ir::element_named(element).value_or(Element{})};
  const auto bytes = static_cast<unsigned>(type.bytes());
  mlir::Builder types(w_.integers(32).getContext());
  Id lane = 0;
  if (type.element == Element::bf16) {
    w_.require(khr::bfloat16_type, "SPV_KHR_bfloat16");
    w_.require(khr::bfloat16_cooperative_matrix);
    lane = w_.type(OpTypeFloat, {16, khr::bfloat16_encoding});
  } else if (type.is_float()) {
    lane = w_.type_of(bytes == 2 ? types.getF16Type() : types.getF32Type());
  } else {
    lane = w_.type_of(w_.integers(8 * bytes));
  }
  // SPIR-V numbers the uses in the same order.
  return {w_.type(khr::op_type_cooperative_matrix, {lane, w_.word(spv::Scope::Subgroup),
                                                    w_.word(rows), w_.word(columns), w_.word(use)}),
          lane, 4 / bytes};
}

Id PlaneMatrices::assemble(const Shape& shape, llvm::ArrayRef<Value> words) {
  if (const auto known = matrices_.find(key_of(shape.type, words)); known != matrices_.end())
    return known->second;
  Id matrix = w_.value(OpUndef, shape.type, {});
  unsigned next = 0;
  const auto insert = [&](Id element) {
    matrix = w_.value(OpCompositeInsert, shape.type, {element, matrix, next++});
  };
  for (const Value word : words) {
    if (shape.per_word == 1) {
      insert(word.id);
      continue;
    }
    const Id lanes =
        w_.value(OpBitcast, w_.type(OpTypeVector, {shape.element, shape.per_word}), {word});
    for (unsigned k = 0; k < shape.per_word; ++k)
      insert(w_.value(OpCompositeExtract, shape.element, {lanes, k}));
  }
  return matrix;
}

Values PlaneMatrices::take_apart(const Shape& shape, Id matrix, mlir::TypeRange words) {
  Values values;
  unsigned next = 0;
  for (const mlir::Type type : words) {
    Words lanes;
    for (unsigned k = 0; k < shape.per_word; ++k)
      lanes.push_back(w_.value(OpCompositeExtract, shape.element, {matrix, next++}));
    if (shape.per_word == 1) {
      values.push_back({lanes[0].value, type});
    } else {
      const Id vector = w_.type(OpTypeVector, {shape.element, shape.per_word});
      values.push_back(w_.make(OpBitcast, type, {w_.value(OpCompositeConstruct, vector, lanes)}));
    }
  }
  matrices_[key_of(shape.type, values)] = matrix;
  return values;
}

template <class Access>
Values PlaneMatrices::access(Access op, const Values& in) {
  const Shape shape = declare(op.getElement(), op.getUse(), op.getRows(), op.getColumns());
  const Memories::Place place = memories_.locate(op.getMemory(), in[1], w_.integers(32));
  Words operands{place.pointer};
  if constexpr (std::is_same_v<Access, ir::MatrixStoreOp>)
    operands.push_back(assemble(shape, llvm::ArrayRef(in).drop_front(3)));
  operands.push_back(w_.word(op.getColumnMajor() ? khr::column_major : khr::row_major));
  operands.push_back(w_.resize(in[2], 32));
  operands.append(place.operands);
  if constexpr (std::is_same_v<Access, ir::MatrixStoreOp>) {
    w_.statement(khr::op_cooperative_matrix_store, operands);
    return {};
  } else {
    return take_apart(shape, w_.value(khr::op_cooperative_matrix_load, shape.type, operands),
                      op.getResultTypes());
  }
}

Values PlaneMatrices::multiply(ir::MatrixMultiplyOp op, llvm::ArrayRef<Value> in) {
  const auto next = [&](const Shape& shape, mlir::ValueRange words) {
    const Id matrix = assemble(shape, in.take_front(words.size()));
    in = in.drop_front(words.size());
    return matrix;
  };
  const Shape left = declare(op.getLeftElement(), ir::TileUse::left, op.getRows(), op.getDepth());
  const Shape right =
      declare(op.getRightElement(), ir::TileUse::right, op.getDepth(), op.getColumns());
  const Shape sums = declare(op.getType(0).isF32() ? "F32" : "I32", ir::TileUse::accumulator,
                             op.getRows(), op.getColumns());
  Words operands{next(left, op.getLeft()), next(right, op.getRight()),
                 next(sums, op.getAccumulator())};
  if (op.getLeftElement() == "I8") operands.emplace_back(khr::all_matrices_signed);
  return take_apart(sums, w_.value(khr::op_cooperative_matrix_mul_add, sums.type, operands),
                    op.getResultTypes());
}

Values PlaneMatrices::emit(mlir::Operation* op, const Values& operands) {
  if (auto load = llvm::dyn_cast<ir::MatrixLoadOp>(op)) return access(load, operands);
  if (auto store = llvm::dyn_cast<ir::MatrixStoreOp>(op)) return access(store, operands);
  return multiply(llvm::cast<ir::MatrixMultiplyOp>(op), operands);
}

}  // namespace cubist::spirv
