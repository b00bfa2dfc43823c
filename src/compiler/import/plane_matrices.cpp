// The part of Operations that imports the MMA, load and store instructions on tiles of plane
// matrices.

#include <mlir/IR/TypeUtilities.h>

#include "compiler/import/operations.hpp"
#include "compiler/ir/regroup.hpp"
#include "trace/record/matrix_tile.hpp"

namespace cubist::ir {
namespace {

namespace arith = mlir::arith;
using cubist::detail::TileImmediate;
using mlir::Value;
using trace::Op;
using trace::OpId;
using Values = llvm::SmallVector<Value>;

constexpr std::uint64_t word_bytes = 4;
constexpr llvm::StringLiteral scratch_attribute = "cubist.plane_scratch";

mlir::Type word_of(Builder& b, mlir::Type tile) {
  const mlir::Type lane = mlir::getElementTypeOrSelf(tile);
  return lane.isF32() ? lane : b.getI32Type();
}

llvm::SmallVector<mlir::Type> word_types(Builder& b, mlir::Type tile) {
  return llvm::SmallVector<mlir::Type>(bytes_of(tile) / word_bytes, word_of(b, tile));
}

// Both go through a repack, which folds away where a tile passes from one instruction to the next.
Values to_words(Builder& b, Value tile) {
  const auto types = word_types(b, tile.getType());
  return regroup(b, b.reinterpret(tile, with_lanes(types[0], types.size())), types[0]);
}
Value from_words(Builder& b, mlir::ValueRange words, mlir::Type tile) {
  return b.reinterpret(regroup(b, words, with_lanes(words[0].getType(), words.size()))[0], tile);
}

/// One array serves the whole kernel, since a barrier ends each use of it.
Value scratch_array(Builder& b, std::uint64_t bytes_each) {
  const Kernel kernel = b.kernel();
  for (SharedOp array : b.kernel().getOps<SharedOp>()) {
    if (array->hasAttr(scratch_attribute)) return array;
  }
  auto array = b.make_at_entry<SharedOp>(
      MemoryType::get(b.getContext(), Space::shared),
      bytes_each * llvm::divideCeil(units_of(kernel), plane_size_of(kernel)), 16, nullptr);
  array->setAttr(scratch_attribute, b.getUnitAttr());
  return array;
}

}  // namespace

void Operations::import_tile_access(OpId id) {
  const trace::Operation& operation = record_[id];
  const TileImmediate tile = TileImmediate::unpack(operation.immediate);
  const OpId slice = operand(id, 0);
  const Type element = record_[slice].type;
  const auto in_words = [&](std::size_t k) {
    return scale(read(operand(id, k)), bytes_of(type_of(element)), word_bytes);
  };
  const Value index = b_.make<arith::AddIOp>(start_of_slice(slice, word_bytes), in_words(1));
  const Value stride = in_words(2);
  const Value memory = meanings_[slice].memory;
  const auto use = static_cast<TileUse>(tile.use);
  if (operation.op == Op::matrix_store) {
    b_.make<MatrixStoreOp>(memory, index, stride, to_words(b_, read(operand(id, 3))), use,
                           tile.rows, tile.columns, element.name(), tile.column_major != 0);
    return;
  }
  const mlir::Type type = type_of(operation.type);
  auto load = b_.make<MatrixLoadOp>(word_types(b_, type), memory, index, stride, use, tile.rows,
                                    tile.columns, element.name(), tile.column_major != 0);
  define(id, from_words(b_, load.getWords(), type));
}

bool Operations::import_plane_matrix(OpId id) {
  const trace::Operation& operation = record_[id];
  switch (operation.op) {
    case Op::whole_plane:
      b_.make<WholePlaneOp>();
      if (operation.operand_count > 0) {
        b_.make<AssumeUniformOp>(start_of_slice(operand(id, 0), 1), Level::plane);
        b_.make<AssumeUniformOp>(read(operand(id, 1)), Level::plane);
      }
      return true;
    case Op::plane_scratch: {
      const Value count = b_.constant(index_type(), operation.immediate / operation.type.bytes());
      const Value plane =
          b_.make<arith::DivUIOp>(b_.make<PositionOp>(index_type(), Coordinate::unit),
                                  b_.constant(index_type(), plane_size_of(b_.kernel())));
      meanings_[id] = {keep(b_.make<arith::MulIOp>(plane, count)),
                       {count},
                       scratch_array(b_, operation.immediate)};
      return true;
    }
    case Op::is_aligned: {
      const Value start = start_of_slice(operand(id, 0), 1);
      const Value rest =
          b_.make<arith::RemUIOp>(start, b_.constant_like(start, operation.immediate));
      define(id, b_.compare(Builder::Predicate::eq, rest, b_.constant_like(rest, 0)));
      return true;
    }
    case Op::matrix_load:
    case Op::matrix_store: import_tile_access(id); return true;
    case Op::matrix_multiply: {
      const TileImmediate shape = TileImmediate::unpack(operation.immediate);
      const auto words = llvm::map_to_vector(record_.operands(operation),
                                             [&](OpId tile) { return to_words(b_, read(tile)); });
      const auto element = [&](std::size_t k) {
        return record_[operand(id, k)].type.lane().name();
      };
      const mlir::Type type = type_of(operation.type);
      auto product =
          b_.make<MatrixMultiplyOp>(word_types(b_, type), words[0], words[1], words[2], shape.rows,
                                    shape.columns, shape.depth, element(0), element(1));
      define(id, from_words(b_, product.getWords(), type));
      return true;
    }
    default: return false;
  }
}

}  // namespace cubist::ir
