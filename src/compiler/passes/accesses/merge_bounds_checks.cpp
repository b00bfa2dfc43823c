#include <mlir/IR/Dominance.h>
#include <mlir/Transforms/ControlFlowSinkUtils.h>

#include "compiler/analysis/uniformity.hpp"
#include "compiler/passes/accesses/accesses.hpp"
#include "compiler/passes/accesses/checks.hpp"

namespace cubist::passes {
namespace {

namespace arith = mlir::arith;
using mlir::Value;
using Predicate = ir::Builder::Predicate;

/// With fewer, the branch costs more than the checks' predicates and zeros.
constexpr std::size_t least_accesses = 3;

void merge(ir::Builder& b, const Batch& batch, llvm::function_ref<bool(ir::LoadOp)> is_free) {
  const Checks checks(batch);
  if (batch.size() < least_accesses && checks.others.size() + checks.groups.size() >= batch.size())
    return;
  gather(b, batch, is_free);
  llvm::SmallVector<Value> tests = checks.others;
  for (const Neighbours& group : checks.groups)
    tests.push_back(b.compare(Predicate::ult, group.lowest, group.end(b, group.length)));
  llvm::SmallVector<Value> results;
  for (const ir::Access access : batch) llvm::append_range(results, access->getResults());
  auto choice = make_fast_path(b, conjunction(b, tests), mlir::ValueRange(results).getTypes());
  for (const auto [result, chosen] : llvm::zip_equal(results, choice.getResults()))
    result.replaceAllUsesWith(chosen);

  const bool has_one_guard =
      llvm::all_equal(llvm::map_range(batch, [](ir::Access access) { return access.getGuard(); }));
  b.setInsertionPointToEnd(choice.thenBlock());
  llvm::SmallVector<Value> unchecked;
  for (const ir::Access access : batch) {
    mlir::Operation* copy = b.clone(*access);
    guard_of(copy).set(b.boolean(true));
    llvm::append_range(unchecked, copy->getResults());
    access->moveBefore(choice.elseBlock(), choice.elseBlock()->end());
    if (has_one_guard) guard_of(access).set(b.boolean(false));
  }
  b.make<mlir::scf::YieldOp>(unchecked);
  b.setInsertionPointToEnd(choice.elseBlock());
  b.make<mlir::scf::YieldOp>(results);
}

/// Moves the comparisons that only the checked copies need out of the fast path.
void sink_into_cold_code(ir::Kernel kernel) {
  mlir::DominanceInfo dominance;
  kernel.walk([&](mlir::scf::IfOp choice) {
    if (!ir::is_cold(choice.getElseRegion())) return;
    mlir::controlFlowSink(
        choice->getRegions().drop_front(), dominance,
        [&](mlir::Operation* op, mlir::Region*) {
          return op->getBlock() == choice->getBlock() &&
                 llvm::isa<arith::CmpIOp, arith::AndIOp>(op);
        },
        [](mlir::Operation* op, mlir::Region* arm) { op->moveBefore(&arm->front().front()); });
  });
}

}  // namespace

void merge_bounds_checks(ir::Kernel kernel) {
  // A load that the units agree on must not come under a branch that they do not.
  std::optional<analysis::Uniformity> uniformity;
  const auto level = [&](ir::Access load) {
    if (!uniformity) uniformity.emplace(kernel);
    return uniformity->dynamic(load->getResult(0));
  };
  const auto is_checked = [](ir::Access access) {
    return !ir::constant_integer(access.getGuard());
  };
  const auto is_as_uniform = [&](ir::Access first, ir::Access next) {
    return llvm::isa<ir::StoreOp>(*first) || level(first) == level(next);
  };
  const analysis::BufferAccess buffers(kernel);
  const auto is_free = [&](ir::LoadOp load) {
    return ir::constant_integer(load.getGuard()) == 1 &&
           ir::space_of(load.getMemory()) == ir::Space::global &&
           buffers.is_invariant(load.getMemory());
  };
  const std::vector<Batch> batches = find_batches(kernel, {is_checked, is_as_uniform, is_free});
  ir::Builder builder(kernel);
  for (const Batch& batch : batches) merge(builder, batch, is_free);
  if (!batches.empty()) sink_into_cold_code(kernel);
}

}  // namespace cubist::passes
