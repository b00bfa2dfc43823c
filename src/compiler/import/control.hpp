#pragma once

#include <map>
#include <span>
#include <unordered_map>
#include <utility>

#include <llvm/ADT/SmallVector.h>

#include "compiler/import/operations.hpp"
#include "compiler/ir/builder.hpp"
#include "trace/record/record.hpp"

namespace cubist::ir {

/// Imports blocks, turning jumps into structure. A jump sets a flag. What it skips is nested under
/// the opposite condition for the first few exits; past that, the regions between exits follow each
/// other, each under a test of the flags, because some targets limit nesting.
class Control {
 public:
  Control(Builder& builder, const trace::Record& record, Operations& operations)
      : b_(builder), record_(record), operations_(operations) {}

  void import_all();

 private:
  using Jump = std::pair<trace::Op, std::uint64_t>;
  using Jumps = llvm::SmallVector<Jump, 2>;
  using Ids = std::span<const trace::OpId>;

  Jumps find_jumps(trace::BlockId block);
  [[nodiscard]] const Jumps& jumps_out_of(trace::OpId id) const;
  [[nodiscard]] bool always_jumps(trace::BlockId block) const;
  void declare_flag(Jump jump);
  mlir::Value none_taken(const Jumps& jumps);
  void locate(trace::OpId id);

  void import_block(trace::BlockId block);
  void import_sequence(Ids ids);
  bool nest_in_other_arm(trace::OpId id, Ids rest);
  void import_stretches(trace::OpId exit, Ids rest);
  void import(trace::OpId id);
  void import_loop(trace::OpId id);
  void import_loop_body(trace::OpId id, const Jumps& exits);
  void import_for(trace::OpId id, mlir::Value start, mlir::Value end, mlir::Value step);
  void import_while(trace::OpId id, const Jumps& exits, mlir::Value start, mlir::Value end,
                    mlir::Value step);
  void build_while(llvm::function_ref<mlir::Value()> before, llvm::function_ref<void()> after);

  Builder& b_;
  const trace::Record& record_;
  Operations& operations_;
  std::unordered_map<trace::OpId, Jumps> jumps_out_;  ///< Only where there are any.
  std::map<Jump, mlir::Value> flags_;                 ///< Has an entry for every jump.
  int nested_exits_ = 0;
};

}  // namespace cubist::ir
