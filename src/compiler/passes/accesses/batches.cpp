#include "compiler/passes/accesses/batches.hpp"

#include <algorithm>
#include <bit>

#include <llvm/ADT/SetVector.h>

#include "compiler/analysis/buffer_access.hpp"
#include "compiler/ir/trailing_zeros.hpp"

namespace cubist::passes {
namespace {

namespace arith = mlir::arith;
using mlir::Operation;
using mlir::Value;

// A batch's values are all in registers at once. The other limits keep the search linear.
constexpr std::size_t max_accesses = 16;
constexpr std::uint64_t max_bytes = 128;
constexpr std::size_t max_open_batches = 8;
constexpr std::size_t max_crossed_stores = 32;
constexpr std::size_t max_hoisted = 48;
constexpr int max_terms_visited = 32;

void add_terms(LinearIndex& sum, Value value, std::uint64_t factor, int& budget) {
  if (const auto constant = ir::constant_integer(value)) {
    sum.offset = static_cast<std::int64_t>(sum.offset + (factor * *constant));
    return;
  }
  Operation* op = --budget > 0 ? value.getDefiningOp() : nullptr;
  if (llvm::isa_and_present<arith::AddIOp, arith::SubIOp>(op)) {
    add_terms(sum, op->getOperand(0), factor, budget);
    return add_terms(sum, op->getOperand(1), llvm::isa<arith::SubIOp>(op) ? 0 - factor : factor,
                     budget);
  }
  if (llvm::isa_and_present<arith::MulIOp, arith::ShLIOp>(op)) {
    if (const auto by = ir::constant_integer(op->getOperand(1))) {
      return add_terms(sum, op->getOperand(0),
                       llvm::isa<arith::MulIOp>(op) ? factor * *by : factor << (*by % 64), budget);
    }
  }
  auto* known = llvm::find_if(sum.terms, [&](const auto& term) { return term.first == value; });
  (known != sum.terms.end() ? *known : sum.terms.emplace_back(value, 0)).second += factor;
}

/// Adds the operations that must move above `place` for `value` to be known there, each after its
/// operands. False if one cannot.
bool find_hoisted(Value value, Operation* place, llvm::function_ref<bool(ir::LoadOp)> is_free,
                  llvm::SetVector<Operation*>& hoisted, std::size_t depth = 0) {
  Operation* op = value.getDefiningOp();
  if (op == nullptr || op->getBlock() != place->getBlock() || op->isBeforeInBlock(place) ||
      hoisted.contains(op)) {
    return true;
  }
  auto load = llvm::dyn_cast<ir::LoadOp>(op);
  const bool can_move =
      load ? is_free && is_free(load) : op->getNumRegions() == 0 && mlir::isPure(op);
  if (!can_move || depth + hoisted.size() > max_hoisted) return false;
  for (const Value operand : op->getOperands()) {
    if (!find_hoisted(operand, place, is_free, hoisted, depth + 1)) return false;
  }
  return hoisted.insert(op);
}

bool is_store(Operation* op) { return llvm::isa<ir::StoreOp>(op); }

class Search {
 public:
  Search(ir::Kernel kernel, BatchRule rule) : buffers_(kernel), rule_(rule) {}

  std::vector<Batch> found;

  void visit(mlir::Block& block) {
    for (Operation& op : block) {
      if (llvm::isa<ir::LoadOp, ir::StoreOp>(op)) {
        visit(llvm::cast<ir::Access>(op));
      } else if (op.getNumRegions() != 0 || !mlir::isMemoryEffectFree(&op)) {
        close_if([](const Open&) { return true; });
        for (mlir::Region& region : op.getRegions()) {
          if (!region.empty() && !ir::is_cold(region)) visit(region.front());
        }
      }
    }
    close_if([](const Open&) { return true; });
  }

 private:
  struct Open {
    Batch members;
    std::uint64_t bytes = 0;
    Batch crossed{};  ///< The stores that will stand after the first load.
  };

  void visit(ir::Access access) {
    if (ir::space_of(access.getMemory()) == ir::Space::local) return;
    close_if([&](const Open& open) {
      return is_store(open.members[0]) ? meets(open.members, access)
                                       : open.crossed.size() >= max_crossed_stores;
    });
    note_crossed({access});
    if (!rule_.takes(access)) return;
    const std::uint64_t bytes = ir::bytes_of(access.getAccessedType());
    const auto joined = llvm::find_if(open_, [&](const Open& open) {
      return open.members.size() < max_accesses && open.bytes + bytes <= max_bytes &&
             is_store(open.members[0]) == is_store(access) &&
             rule_.joins(open.members[0], access) && (is_store(access) || can_rise(access, open));
    });
    if (joined != open_.end()) {
      joined->members.push_back(access);
      joined->bytes += bytes;
      return note_crossed(joined->members);  // the earlier ones will sink to here
    }
    if (open_.size() == max_open_batches) {
      const ir::Access oldest = open_[0].members[0];
      close_if([&](const Open& open) { return open.members[0] == oldest; });
    }
    open_.push_back({{access}, bytes});
  }

  void note_crossed(const Batch& accesses) {
    if (!is_store(accesses[0])) return;
    for (Open& open : open_) {
      if (is_store(open.members[0])) continue;
      for (const ir::Access store : accesses) {
        if (!llvm::is_contained(open.crossed, store)) open.crossed.push_back(store);
      }
    }
  }

  [[nodiscard]] bool can_rise(ir::Access load, const Open& open) const {
    llvm::SetVector<Operation*> hoisted;
    return !meets(open.crossed, load) && llvm::all_of(load->getOperands(), [&](Value operand) {
      return find_hoisted(operand, open.members[0], rule_.is_free, hoisted);
    });
  }

  [[nodiscard]] bool meets(const Batch& stores, ir::Access access) const {
    return llvm::any_of(stores, [&](ir::Access store) { return may_overlap(store, access); });
  }

  /// Shared arrays overlap only across a barrier.
  [[nodiscard]] bool may_overlap(ir::Access a, ir::Access b) const {
    if (a.getMemory() != b.getMemory()) {
      const auto first = llvm::dyn_cast<mlir::BlockArgument>(a.getMemory());
      const auto second = llvm::dyn_cast<mlir::BlockArgument>(b.getMemory());
      return first && second && !buffers_.is_invariant(second) &&
             ir::alias_group_of(first) == ir::alias_group_of(second);
    }
    const LinearIndex first(a.getIndex());
    const LinearIndex second(b.getIndex());
    return ir::bytes_of(a.getAccessedType()) != ir::bytes_of(b.getAccessedType()) ||
           !first.is_neighbour_of(second) || first.offset == second.offset;
  }

  void close_if(llvm::function_ref<bool(const Open&)> ends) {
    std::erase_if(open_, [&](const Open& open) {
      if (!ends(open)) return false;
      if (open.members.size() > 1) found.push_back(open.members);
      return true;
    });
  }

  analysis::BufferAccess buffers_;
  BatchRule rule_;
  std::vector<Open> open_;
};

}  // namespace

LinearIndex::LinearIndex(Value index) {
  int budget = max_terms_visited;
  add_terms(*this, index, 1, budget);
  offset = llvm::SignExtend64(offset, ir::width_of(index));
}

bool LinearIndex::is_neighbour_of(const LinearIndex& other) const {
  return std::ranges::is_permutation(terms, other.terms);
}

unsigned LinearIndex::trailing_zeros() const {
  unsigned zeros = 32;
  for (const auto& [value, factor] : terms)
    zeros = std::min(zeros, ir::known_trailing_zeros(value) + std::countr_zero(factor));
  return zeros;
}

std::vector<Batch> find_batches(ir::Kernel kernel, BatchRule rule) {
  Search search(kernel, rule);
  search.visit(kernel.front());
  return std::move(search.found);
}

void gather(ir::Builder& builder, const Batch& batch,
            llvm::function_ref<bool(ir::LoadOp)> is_free) {
  if (is_store(batch[0])) return builder.stand_before(batch.back());
  const auto hoist = [&](Value value) {
    llvm::SetVector<Operation*> hoisted;
    if (!find_hoisted(value, batch[0], is_free, hoisted)) return;
    for (Operation* op : hoisted) op->moveBefore(batch[0]);
  };
  for (const ir::Access load : batch) llvm::for_each(load->getOperands(), hoist);
  llvm::SmallVector<Value> others;
  for (Operation* op = batch[0]; op != batch.back() && others.size() < max_accesses;
       op = op->getNextNode()) {
    if (auto load = llvm::dyn_cast<ir::LoadOp>(op); load && is_free && is_free(load))
      others.push_back(load);
  }
  llvm::for_each(others, hoist);
  builder.stand_before(batch[0]);
}

}  // namespace cubist::passes
