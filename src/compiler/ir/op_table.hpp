#pragma once

// The tables for the code generators' instruction selection.

#include <llvm/ADT/DenseMap.h>
#include <mlir/IR/Operation.h>

#include "compiler/ir/location.hpp"
#include "cubist/error.hpp"

namespace cubist::ir {

/// Looks up the entry for an operation's class.
template <class Meaning>
class OpTable {
 public:
  template <class Op>
  OpTable& add(Meaning meaning) {
    meanings_[mlir::TypeID::get<Op>()] = meaning;
    return *this;
  }
  const Meaning* find(mlir::Operation* op) const {
    const auto found = meanings_.find(op->getName().getTypeID());
    return found == meanings_.end() ? nullptr : &found->second;
  }

 private:
  llvm::DenseMap<mlir::TypeID, Meaning> meanings_;
};

[[noreturn]] inline void throw_no_instruction(mlir::Operation* op) {
  throw Error(ErrorKind::internal,
              line_of(op->getLoc()) + ": the code generator has no instruction for " +
                  op->getName().getStringRef().str() + "\n  this is a bug in Cubist");
}

}  // namespace cubist::ir
