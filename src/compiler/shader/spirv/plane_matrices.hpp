#pragma once

#include "compiler/shader/spirv/memory.hpp"

namespace cubist::spirv {

/// Writes tiles as cooperative matrices. Between instructions the IR holds a tile as words, so a
/// matrix is taken apart after each, and put together unless those same words come back.
class PlaneMatrices {
 public:
  PlaneMatrices(Writer& writer, Memories& memories) : w_(writer), memories_(memories) {}

  /// A load, a store or a product.
  Values emit(mlir::Operation* op, const Values& operands);

 private:
  struct Shape {
    Id type;
    Id element;
    unsigned per_word;
  };
  Shape declare(llvm::StringRef element, ir::TileUse use, unsigned rows, unsigned columns);
  Id assemble(const Shape& shape, llvm::ArrayRef<Value> words);
  Values take_apart(const Shape& shape, Id matrix, mlir::TypeRange words);
  template <class Access>
  Values access(Access op, const Values& in);
  Values multiply(ir::MatrixMultiplyOp op, llvm::ArrayRef<Value> in);

  Writer& w_;
  Memories& memories_;
  /// By a matrix's type, followed by its words.
  std::map<std::vector<Id>, Id> matrices_;
};

}  // namespace cubist::spirv
