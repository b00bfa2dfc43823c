#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/DenseSet.h>

#include "compiler/passes/accesses/accesses.hpp"
#include "compiler/passes/accesses/checks.hpp"

namespace cubist::passes {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using mlir::Operation;
using mlir::Value;
using Predicate = ir::Builder::Predicate;

/// A smaller array is zeroed in fewer instructions than its mark costs.
constexpr std::uint64_t least_marked_bytes = 256;
constexpr std::size_t max_marked_stores = 8;

/// Marks the elements that a store is sure to write, if it stands in the array's block or directly
/// in a counted loop there.
void note_written(ir::StoreOp store, Operation* outermost, llvm::BitVector& written) {
  if (ir::constant_integer(store.getGuard()) != 1) return;
  const std::uint64_t count = written.size();
  if (const auto index = ir::constant_integer(store.getIndex()); index && store == outermost) {
    if (*index < count) written.set(*index);
    return;
  }
  auto loop = llvm::dyn_cast<scf::ForOp>(outermost);
  if (!loop || store->getParentOp() != loop || store.getIndex() != loop.getInductionVar() ||
      ir::constant_integer(loop.getStep()) != 1) {
    return;
  }
  const std::uint64_t start = ir::constant_integer(loop.getLowerBound()).value_or(count);
  const std::uint64_t end = ir::constant_integer(loop.getUpperBound()).value_or(0);
  if (start < end && end <= count) written.set(start, end);
}

bool is_written_first(ir::LocalOp array) {
  const auto outermost = [&](Operation* user) {
    return array->getBlock()->findAncestorOpInBlock(*user);
  };
  Operation* first_read = array->getBlock()->getTerminator();
  for (Operation* user : array->getUsers()) {
    if (!llvm::isa<ir::StoreOp>(user) && outermost(user)->isBeforeInBlock(first_read))
      first_read = outermost(user);
  }
  llvm::BitVector written(array.getCount());
  for (Operation* user : array->getUsers()) {
    if (auto store = llvm::dyn_cast<ir::StoreOp>(user);
        store && outermost(user)->isBeforeInBlock(first_read)) {
      note_written(store, outermost(user), written);
    }
  }
  return written.all();
}

/// Not if its elements are updated, as a histogram's are: that soon uses all of them.
bool is_like_a_stack(ir::LocalOp array) {
  if (array.getCount() * ir::bytes_of(array.getElement()) < least_marked_bytes) return false;
  llvm::DenseSet<Value> loaded;
  llvm::SmallVector<Value> stored;
  for (Operation* user : array->getUsers()) {
    if (!llvm::isa<ir::LoadOp, ir::StoreOp>(user)) return false;
    const Value index = llvm::cast<ir::Access>(user).getIndex();
    if (llvm::isa<ir::LoadOp>(user)) {
      loaded.insert(index);
    } else {
      stored.push_back(index);
    }
  }
  return stored.size() <= max_marked_stores &&
         llvm::none_of(stored, [&](Value index) { return loaded.contains(index); });
}

/// The elements from the mark on count as zeros. A store past it first zeroes the gap.
void zero_up_to_a_mark(ir::Builder& b, ir::LocalOp array) {
  const auto users = llvm::to_vector(array->getUsers());
  b.stand_before(array);
  const Value mark = b.variable(b.getI32Type());
  for (Operation* user : users) {
    auto access = llvm::cast<ir::Access>(user);
    b.stand_before(user);
    const Value index = b.resize(access.getIndex(), 32);
    const Value written = b.get(mark);
    const auto guarded = [&](Predicate predicate) {
      return conjunction(b, {access.getGuard(), b.compare(predicate, index, written)});
    };
    if (llvm::isa<ir::LoadOp>(user)) {
      guard_of(user).set(guarded(Predicate::ult));
      continue;
    }
    b.branch(guarded(Predicate::ugt), [&] {
      auto gap = b.make<scf::ForOp>(written, index, b.word(1));
      b.setInsertionPointToStart(gap.getBody());
      b.make<ir::StoreOp>(array, b.resize(gap.getInductionVar(), ir::width_of(access.getIndex())),
                          b.boolean(true), b.constant(array.getElement(), 0));
    });
    b.set(mark,
          b.select(guarded(Predicate::uge), b.make<arith::AddIOp>(index, b.word(1)), written));
  }
}

}  // namespace

bool skip_zeroing(ir::Kernel kernel) {
  std::vector<ir::LocalOp> stacks;
  kernel.walk([&](ir::LocalOp array) {
    if (is_written_first(array)) {
      array.setUnzeroed(true);
    } else if (is_like_a_stack(array)) {
      array.setUnzeroed(true);
      stacks.push_back(array);
    }
  });
  ir::Builder builder(kernel);
  for (const ir::LocalOp array : stacks) zero_up_to_a_mark(builder, array);
  return !stacks.empty();
}

}  // namespace cubist::passes
