#include "compiler/import/control.hpp"

#include <algorithm>
#include <vector>

#include <llvm/Support/SaveAndRestore.h>
#include <mlir/IR/Matchers.h>

namespace cubist::ir {
namespace {

namespace arith = mlir::arith;
namespace scf = mlir::scf;
using mlir::Value;
using trace::BlockId;
using trace::Op;
using trace::OpId;
using Predicate = Builder::Predicate;

constexpr int max_nested_exits = 8;

template <class Jumps>
void merge(Jumps& into, const Jumps& more) {
  for (const auto& jump : more) {
    if (!llvm::is_contained(into, jump)) into.push_back(jump);
  }
}

std::optional<llvm::APInt> constant_value(Value value) {
  llvm::APInt constant;
  return mlir::matchPattern(value, mlir::m_ConstantInt(&constant)) ? std::optional(constant)
                                                                   : std::nullopt;
}

/// MLIR takes a step with its top bit set as negative, even in an unsigned loop, and folds a signed
/// loop away if `end - start` overflows.
bool suits_scf_for(Value start, Value end, const llvm::APInt& step, Type type) {
  if (!step.isStrictlyPositive()) return false;
  if (!type.is_signed_integer()) return true;
  const std::optional<llvm::APInt> first = constant_value(start);
  const std::optional<llvm::APInt> last = constant_value(end);
  bool overflows = !first || first->isNegative();
  if (first && last) (void)last->ssub_ov(*first, overflows);
  return !overflows;
}

}  // namespace

void Control::import_all() {
  for (const Jump& jump : find_jumps(trace::Record::top)) declare_flag(jump);
  import_block(trace::Record::top);
}

Control::Jumps Control::find_jumps(BlockId block) {
  Jumps all;
  for (const OpId id : record_.blocks[block]) {
    const trace::Operation& operation = record_[id];
    Jumps out;
    if (trace::is_jump(operation.op)) {
      out.emplace_back(operation.op, operation.immediate);
      flags_.try_emplace(out[0]);
    }
    for (unsigned arm = 0; arm < trace::block_count(operation.op); ++arm)
      merge(out, find_jumps(operation.body + arm));
    llvm::erase_if(out, [&](const Jump& jump) { return jump.second == id; });
    merge(all, out);
    if (!out.empty()) jumps_out_[id] = std::move(out);
  }
  return all;
}

const Control::Jumps& Control::jumps_out_of(OpId id) const {
  static const Jumps none;
  const auto found = jumps_out_.find(id);
  return found == jumps_out_.end() ? none : found->second;
}

bool Control::always_jumps(BlockId block) const {
  if (record_.blocks[block].empty()) return false;
  const trace::Operation& last = record_[record_.blocks[block].back()];
  return trace::is_jump(last.op) ||
         (last.op == Op::branch && always_jumps(last.body) && always_jumps(last.body + 1));
}

void Control::declare_flag(Jump jump) {
  if (const auto flag = flags_.find(jump); flag != flags_.end())
    flag->second = b_.variable(b_.getI1Type());
}

Value Control::none_taken(const Jumps& jumps) {
  Value none = b_.boolean(true);
  for (const Jump& jump : jumps)
    none = b_.createOrFold<arith::AndIOp>(b_.invert(b_.get(flags_[jump])), none);
  return none;
}

/// Names the operation as the message about a barrier that it cuts off should.
void Control::locate(OpId id) {
  const Jumps& jumps = jumps_out_of(id);
  llvm::StringRef name = "branch";
  if (record_[id].op == Op::loop) {
    name = "loop";
  } else if (!jumps.empty()) {
    const auto [kind, target] = jumps[0];
    name = kind == Op::return_from_kernel   ? "return"
           : kind == Op::continue_loop      ? "continue"
           : record_[target].op == Op::loop ? "break"
                                            : "jump";
  }
  operations_.locate(id, name);
}

void Control::import_block(BlockId block) {
  mlir::Operation* guard = operations_.outlive(nullptr);
  import_sequence(record_.blocks[block]);
  operations_.outlive(guard);
}

void Control::import_sequence(Ids ids) {
  for (; !ids.empty(); ids = ids.subspan(1)) {
    const OpId id = ids.front();
    const Ids rest = ids.subspan(1);
    if (jumps_out_of(id).empty() || rest.empty()) {
      import(id);
      continue;
    }
    if (nested_exits_ >= max_nested_exits) {
      import(id);
      return import_stretches(id, rest);
    }
    const llvm::SaveAndRestore deeper(nested_exits_, nested_exits_ + 1);
    if (nest_in_other_arm(id, rest)) return;
    import(id);
    locate(id);
    return b_.branch(none_taken(jumps_out_of(id)), [&] { import_sequence(rest); });
  }
}

/// If one arm of a branch always jumps, the rest of the block belongs to the other.
bool Control::nest_in_other_arm(OpId id, Ids rest) {
  const trace::Operation& branch = record_[id];
  if (branch.op != Op::branch || always_jumps(branch.body) == always_jumps(branch.body + 1))
    return false;
  const auto import_arm = [&](BlockId arm) {
    std::vector<OpId> ids = record_.blocks[arm];
    if (!always_jumps(arm)) ids.insert(ids.end(), rest.begin(), rest.end());
    import_sequence(ids);
  };
  locate(id);
  b_.branch(
      operations_.read(record_.operands(branch)[0]), [&] { import_arm(branch.body); },
      [&] { import_arm(branch.body + 1); });
  return true;
}

void Control::import_stretches(OpId exit, Ids rest) {
  Jumps passed;
  while (!rest.empty()) {
    merge(passed, jumps_out_of(exit));
    locate(exit);
    b_.branch(none_taken(passed), [&] {
      operations_.outlive(b_.getInsertionBlock()->getParentOp());
      do {
        exit = rest.front();
        rest = rest.subspan(1);
        import(exit);
      } while (!rest.empty() && jumps_out_of(exit).empty());
      operations_.outlive(nullptr);
    });
  }
}

void Control::import(OpId id) {
  const trace::Operation& operation = record_[id];
  if (trace::is_jump(operation.op))
    return b_.set(flags_[{operation.op, operation.immediate}], b_.boolean(true));
  if (trace::block_count(operation.op) == 0) return operations_.import(id);

  locate(id);
  declare_flag({Op::break_out, id});
  if (operation.op == Op::loop) return import_loop(id);
  const auto first = [&] { import_block(operation.body); };
  if (operation.op == Op::scope) {
    operations_.declare_results(id);
    if (operation.immediate == 0) return first();
    // The branch only holds the code together until `outline_functions`.
    auto marked = b_.make<scf::IfOp>(b_.boolean(true));
    marked->setAttr(outlined_attribute, b_.getUnitAttr());
    const Builder::InsertionGuard position(b_);
    b_.setInsertionPoint(marked.thenYield());
    return first();
  }
  const Value condition = operations_.read(record_.operands(operation)[0]);
  if (operation.op == Op::branch && !record_.blocks[operation.body + 1].empty()) {
    return b_.branch(condition, first, [&] { import_block(operation.body + 1); });
  }
  b_.branch(operation.op == Op::or_else ? b_.invert(condition) : condition, first);
}

void Control::import_loop(OpId id) {
  Jumps exits = jumps_out_of(id);
  if (flags_.contains({Op::break_out, id})) exits.emplace_back(Op::break_out, id);
  const llvm::SmallVector<Value> bounds = operations_.read_bounds(id);
  if (bounds.empty()) {
    return build_while(
        [&] {
          import_loop_body(id, exits);
          return none_taken(exits);
        },
        [] {});
  }
  const std::optional<llvm::APInt> step = constant_value(bounds[2]);
  if (step && step->isZero()) return;
  if (exits.empty() && step && suits_scf_for(bounds[0], bounds[1], *step, record_[id].type)) {
    return import_for(id, bounds[0], bounds[1], bounds[2]);
  }
  import_while(id, exits, bounds[0], bounds[1], bounds[2]);
}

void Control::import_loop_body(OpId id, const Jumps& exits) {
  // They are false already; saying so keeps them from being carried round the loop.
  for (const Jump& exit : exits) b_.set(flags_[exit], b_.boolean(false));
  declare_flag({Op::continue_loop, id});
  import_block(record_[id].body);
  locate(id);
}

void Control::import_for(OpId id, Value start, Value end, Value step) {
  auto loop = b_.make<scf::ForOp>(start, end, step);
  loop.setUnsignedCmp(!record_[id].type.is_signed_integer());
  if (const auto factor = static_cast<std::int64_t>(record_[id].immediate); factor != 0)
    loop->setAttr(unroll_attribute, b_.getI64IntegerAttr(factor));
  const Builder::InsertionGuard position(b_);
  b_.setInsertionPoint(loop.getBody()->getTerminator());
  mlir::Operation* guard = operations_.outlive(nullptr);
  operations_.define_counter(id, loop.getInductionVar());
  import_loop_body(id, {});
  operations_.outlive(guard);
}

void Control::import_while(OpId id, const Jumps& exits, Value start, Value end, Value step) {
  const bool is_signed = record_[id].type.is_signed_integer();
  const std::optional<llvm::APInt> known_step = constant_value(step);
  const bool can_wrap = !known_step || !known_step->isOne();
  const Value zero = b_.constant_like(step, 0);
  const Value descends =
      is_signed ? b_.createOrFold<arith::CmpIOp>(Predicate::slt, step, zero) : b_.boolean(false);
  const auto by_direction = [&](Value up, Value down) {
    return b_.createOrFold<arith::SelectOp>(descends, down, up);
  };
  const Value stride = by_direction(step, b_.make<arith::SubIOp>(zero, step));

  const Value counter = b_.variable(start.getType());
  const Value has_not_wrapped = b_.variable(b_.getI1Type());
  b_.set(counter, start);
  b_.set(has_not_wrapped, b_.compare(Predicate::ne, step, zero));
  build_while(
      [&]() -> Value {
        const Value current = b_.get(counter);
        Value goes_on =
            by_direction(b_.compare(is_signed ? Predicate::slt : Predicate::ult, current, end),
                         b_.compare(Predicate::sgt, current, end));
        if (can_wrap) goes_on = b_.make<arith::AndIOp>(goes_on, b_.get(has_not_wrapped));
        return b_.createOrFold<arith::AndIOp>(goes_on, none_taken(exits));
      },
      [&] {
        const Value current = b_.get(counter);
        mlir::Operation* guard = operations_.outlive(nullptr);
        operations_.define_counter(id, current);
        import_loop_body(id, exits);
        operations_.outlive(guard);
        b_.set(counter, b_.make<arith::AddIOp>(current, step));
        if (!can_wrap) return;
        const Value distance = by_direction(b_.make<arith::SubIOp>(end, current),
                                            b_.make<arith::SubIOp>(current, end));
        b_.set(has_not_wrapped, b_.compare(Predicate::ugt, distance, stride));
      });
}

void Control::build_while(llvm::function_ref<Value()> before, llvm::function_ref<void()> after) {
  auto loop = b_.make<scf::WhileOp>(mlir::TypeRange{}, mlir::ValueRange{});
  const Builder::InsertionGuard position(b_);
  b_.createBlock(&loop.getBefore());
  const Value goes_on = before();
  b_.make<scf::ConditionOp>(goes_on, mlir::ValueRange{});
  b_.createBlock(&loop.getAfter());
  after();
  b_.make<scf::YieldOp>();
}

}  // namespace cubist::ir
