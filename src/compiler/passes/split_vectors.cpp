#include <algorithm>

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

#include "compiler/ir/builder.hpp"
#include "compiler/ir/evaluate.hpp"
#include "compiler/passes/passes.hpp"

namespace cubist::passes {
namespace {

namespace arith = mlir::arith;
using mlir::Type;
using mlir::Value;
using Values = llvm::SmallVector<Value>;

class Splitter {
 public:
  Splitter(ir::Kernel kernel, unsigned max_lanes) : b_(kernel), max_lanes_(max_lanes) {}

  void split_kernel() {
    split_block(b_.kernel().front());
    for (mlir::Operation* op : replaced_) op->dropAllReferences();
    for (mlir::Operation* op : replaced_) op->erase();
    for (mlir::Block* block : widened_blocks_) {
      block->eraseArguments(
          [&](mlir::BlockArgument argument) { return parts_.contains(argument); });
    }
    ir::update_signature(b_.kernel());
  }

 private:
  [[nodiscard]] unsigned part_count(Type type) const {
    return std::max(ir::lanes_of(type) / max_lanes_, 1U);
  }
  [[nodiscard]] bool is_wide(Type type) const { return part_count(type) > 1; }
  [[nodiscard]] Type part_type(Type type) const {
    return is_wide(type) ? ir::with_lanes(mlir::getElementTypeOrSelf(type), max_lanes_) : type;
  }
  [[nodiscard]] Values parts_of(Value value) const {
    return parts_.lookup_or(value, Values{value});
  }

  void define(Value value, const Values& parts) {
    if (is_wide(value.getType())) {
      parts_[value] = parts;
    } else {
      value.replaceAllUsesWith(parts.front());
    }
  }

  void split_block(mlir::Block& block) {
    for (const mlir::BlockArgument argument : llvm::to_vector(block.getArguments())) {
      if (!is_wide(argument.getType())) continue;
      if (!llvm::is_contained(widened_blocks_, &block)) widened_blocks_.push_back(&block);
      Values parts;
      for (unsigned k = 0; k < part_count(argument.getType()); ++k) {
        parts.push_back(block.insertArgument(argument.getArgNumber(), part_type(argument.getType()),
                                             argument.getLoc()));
      }
      parts_[argument] = parts;
    }
    for (mlir::Operation& op : llvm::make_early_inc_range(block)) {
      for (mlir::Region& region : op.getRegions()) {
        for (mlir::Block& inner : region) split_block(inner);
      }
      const auto wide = [&](Type type) { return is_wide(type); };
      auto local = llvm::dyn_cast<ir::LocalOp>(op);
      if (local && is_wide(local.getElement())) {
        local.setCount(local.getCount() * part_count(local.getElement()));
        local.setElement(part_type(local.getElement()));
      } else if (llvm::any_of(op.getOperandTypes(), wide) ||
                 llvm::any_of(op.getResultTypes(), wide) || moves_as_words(&op)) {
        b_.stand_before(&op);
        split(&op);
        replaced_.push_back(&op);
      }
    }
  }

  void split(mlir::Operation* op) {
    if (llvm::isa<mlir::scf::SCFDialect>(op->getDialect()) ||
        llvm::isa<ir::CallOp, mlir::func::ReturnOp>(op))
      return split_control(op);
    llvm::TypeSwitch<mlir::Operation*>(op)
        .Case<arith::ConstantOp, ir::ExtractOp, ir::InsertOp, ir::RepackOp, ir::LoadOp>(
            [&](auto known) { define(known, split_value(known)); })
        .Case([&](ir::StoreOp store) { split_store(store); })
        .Default([&](mlir::Operation*) { split_lanewise(op); });
  }

  /// The same branch, loop, call or terminator, with the parts in place of each vector.
  void split_control(mlir::Operation* op) {
    mlir::OperationState state(op->getLoc(), op->getName());
    state.addAttributes(op->getAttrs());
    for (const Value operand : op->getOperands()) state.addOperands(parts_of(operand));
    for (const Type type : op->getResultTypes())
      state.types.append(part_count(type), part_type(type));
    for (mlir::Region& region : op->getRegions()) state.addRegion()->takeBody(region);
    mlir::ValueRange rest = b_.create(state)->getResults();
    for (const Value result : op->getResults()) {
      define(result, rest.take_front(part_count(result.getType())));
      rest = rest.drop_front(part_count(result.getType()));
    }
  }

  void split_lanewise(mlir::Operation* op) {
    llvm::SmallVector<Values> results(op->getNumResults());
    for (unsigned k = 0; k < part_count(op->getResult(0).getType()); ++k) {
      mlir::Operation* part = b_.clone(*op);
      for (mlir::OpOperand& operand : part->getOpOperands()) {
        if (is_wide(operand.get().getType())) operand.set(parts_.at(operand.get())[k]);
      }
      for (mlir::OpResult result : part->getResults()) {
        result.setType(part_type(result.getType()));
        results[result.getResultNumber()].push_back(result);
      }
    }
    for (const auto [result, parts] : llvm::zip_equal(op->getResults(), results))
      define(result, parts);
  }

  Values split_value(arith::ConstantOp constant) {
    const llvm::SmallVector<ir::Bits> lanes = ir::bits_of(constant.getValue());
    Values parts;
    for (std::size_t first = 0; first < lanes.size(); first += max_lanes_) {
      parts.push_back(b_.make<arith::ConstantOp>(ir::constant_of(
          part_type(constant.getType()), llvm::ArrayRef(lanes).slice(first, max_lanes_))));
    }
    return parts;
  }

  /// Out of range, unless the lane is in that part.
  Value lane_in_part(Value lane, std::size_t part) {
    return b_.createOrFold<arith::SubIOp>(lane, b_.constant_like(lane, part * max_lanes_));
  }

  Values split_value(ir::ExtractOp extract) {
    Value result = b_.constant(extract.getType(), 0);
    for (const auto [k, part] : llvm::enumerate(parts_.at(extract.getVector()))) {
      const Value lane = lane_in_part(extract.getIndex(), k);
      const Value is_here = b_.createOrFold<arith::CmpIOp>(arith::CmpIPredicate::ult, lane,
                                                           b_.constant_like(lane, max_lanes_));
      if (mlir::matchPattern(is_here, mlir::m_Zero())) continue;
      result =
          b_.createOrFold<arith::SelectOp>(is_here, b_.make<ir::ExtractOp>(part, lane), result);
    }
    return {result};
  }

  Values split_value(ir::InsertOp insert) {
    Values parts = parts_of(insert.getVector());
    for (const auto [k, part] : llvm::enumerate(parts)) {
      part = b_.createOrFold<ir::InsertOp>(insert.getValue(), part,
                                           lane_in_part(insert.getIndex(), k));
    }
    return parts;
  }

  Values split_value(ir::RepackOp repack) {
    return regroup(parts_of(repack.getValue()), part_type(repack.getType()));
  }

  /// The same bits, as values of type `to`.
  Values regroup(const Values& parts, Type to) {
    const Type from = parts.front().getType();
    if (ir::bytes_of(from) == ir::bytes_of(to)) {
      return llvm::map_to_vector(parts, [&](Value part) { return b_.reinterpret(part, to); });
    }
    Values words;
    for (const Value part : parts) append_words(words, part);
    Values results;
    const std::size_t size = ir::bytes_of(to) / 4;
    for (std::size_t first = 0; first < words.size(); first += size) {
      results.push_back(from_words(llvm::ArrayRef(words).slice(first, size), to));
    }
    return results;
  }

  Type as_words(Type type) { return ir::with_lanes(b_.getI32Type(), ir::bytes_of(type) / 4); }
  Value from_lanes(llvm::ArrayRef<Value> lanes) {
    if (lanes.size() == 1) return lanes.front();
    Value vector = b_.constant(ir::with_lanes(lanes.front().getType(), lanes.size()), 0);
    for (const auto [k, lane] : llvm::enumerate(lanes)) {
      vector = b_.make<ir::InsertOp>(lane, vector, b_.word(k));
    }
    return vector;
  }

  // Lanes of 64 bits go one by one, as their words together may be too many for a vector.
  void append_words(Values& words, Value value) {
    const Type type = value.getType();
    if (is_wide(as_words(type))) {
      for (unsigned k = 0; k < ir::lanes_of(type); ++k) append_words(words, b_.lane_of(value, k));
      return;
    }
    const Value all = b_.reinterpret(value, as_words(type));
    for (unsigned k = 0; k < ir::lanes_of(all.getType()); ++k) words.push_back(b_.lane_of(all, k));
  }
  Value from_words(llvm::ArrayRef<Value> words, Type type) {
    if (!is_wide(as_words(type))) return b_.reinterpret(from_lanes(words), type);
    Values lanes;
    for (; !words.empty(); words = words.drop_front(2)) {
      lanes.push_back(from_words(words.take_front(2), mlir::getElementTypeOrSelf(type)));
    }
    return from_lanes(lanes);
  }

  /// Narrow lanes move as words where they are aligned for that, since fewer accesses then serve.
  Type moved_as(Value memory, Type type) {
    const bool is_narrow = ir::width_of(type) < 32 && ir::bytes_of(type) >= 4;
    const bool allows_words =
        ir::space_of(memory) != ir::Space::local && ir::alignment_of(memory) >= 4;
    return is_narrow && allows_words ? as_words(type) : type;
  }

  bool moves_as_words(mlir::Operation* op) {
    return llvm::isa<ir::LoadOp, ir::StoreOp>(op) &&
           moved_as(op->getOperand(0), ir::accessed_type(op)) != ir::accessed_type(op);
  }

  Value index_of_part(Value index, std::size_t count, std::size_t part) {
    const Value first = b_.createOrFold<arith::MulIOp>(index, b_.constant_like(index, count));
    return b_.createOrFold<arith::AddIOp>(first, b_.constant_like(index, part));
  }

  Values split_value(ir::LoadOp load) {
    const Type moved = moved_as(load.getMemory(), load.getType());
    Values parts;
    for (unsigned k = 0; k < part_count(moved); ++k) {
      const Value index = index_of_part(load.getIndex(), part_count(moved), k);
      parts.push_back(
          b_.make<ir::LoadOp>(part_type(moved), load.getMemory(), index, load.getGuard()));
    }
    return regroup(parts, part_type(load.getType()));
  }

  void split_store(ir::StoreOp store) {
    const Type moved = moved_as(store.getMemory(), store.getValue().getType());
    const Values parts = regroup(parts_of(store.getValue()), part_type(moved));
    for (const auto [k, part] : llvm::enumerate(parts)) {
      const Value index = index_of_part(store.getIndex(), parts.size(), k);
      b_.make<ir::StoreOp>(store.getMemory(), index, store.getGuard(), part);
    }
  }

  ir::Builder b_;
  unsigned max_lanes_;
  llvm::DenseMap<Value, Values> parts_;
  llvm::SmallVector<mlir::Operation*> replaced_;
  llvm::SmallVector<mlir::Block*> widened_blocks_;
};

}  // namespace

void split_vectors(ir::Kernel kernel, const Target& target) {
  Splitter(kernel, target.max_lanes).split_kernel();
}

}  // namespace cubist::passes
