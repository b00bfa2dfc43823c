#pragma once

// Structured control flow as LLVM blocks and phis.

#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/ADT/SmallVector.h>
#include <llvm/IR/IRBuilder.h>

namespace cubist::lowering {

using Builder = llvm::IRBuilder<>;
using Values = llvm::SmallVector<llvm::Value*, 4>;

enum class Odds : std::uint8_t { unknown, likely };

/// Runs one of two arms, which give values of the same types. Without `no`, the values are 0 when
/// the condition is false. A constant condition emits only one arm, if that is possible.
Values choose(Builder& builder, llvm::Value* condition, llvm::function_ref<Values()> yes,
              llvm::function_ref<Values()> no = nullptr, Odds odds = Odds::unknown);

struct Test {
  llvm::Value* goes_on;
  Values passed;  ///< To the next step, or out of the loop.
};
enum class Unrolling : std::uint8_t { allowed, forbidden };

/// As `scf.while`. Without `after`, what the test passes is the next state.
Values repeat(Builder& builder, const Values& initial,
              llvm::function_ref<Test(const Values&)> before,
              llvm::function_ref<Values(const Values&)> after = nullptr,
              Unrolling unrolling = Unrolling::allowed);

struct Bounds {
  llvm::Value* start;
  llvm::Value* end;
  llvm::Value* step;
  bool is_signed;

  /// Whether there is a first iteration. This and the next also work on vectors.
  llvm::Value* enters(Builder& builder) const;
  /// Whether another iteration follows the one at `counter`. It never wraps past the end.
  llvm::Value* goes_on_after(Builder& builder, llvm::Value* counter) const;
};

/// As `scf.for`, for scalar bounds.
Values count(Builder& builder, const Bounds& bounds, const Values& initial,
             llvm::function_ref<Values(llvm::Value* counter, const Values&)> body,
             Unrolling unrolling = Unrolling::allowed);

/// A stack slot in the function's entry block.
llvm::AllocaInst* allocate_on_stack(Builder& builder, std::uint64_t bytes, llvm::Align alignment);

}  // namespace cubist::lowering
