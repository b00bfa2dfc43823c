#pragma once

#include <array>

#include <llvm/IR/InstrTypes.h>
#include <mlir/Dialect/Arith/IR/Arith.h>

namespace cubist::ir {

inline llvm::CmpInst::Predicate to_llvm(mlir::arith::CmpIPredicate predicate) {
  using enum llvm::CmpInst::Predicate;
  static constexpr std::array table{ICMP_EQ,  ICMP_NE,  ICMP_SLT, ICMP_SLE, ICMP_SGT,
                                    ICMP_SGE, ICMP_ULT, ICMP_ULE, ICMP_UGT, ICMP_UGE};
  return table[static_cast<std::size_t>(predicate)];
}

}  // namespace cubist::ir
