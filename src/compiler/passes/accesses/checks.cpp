#include "compiler/passes/accesses/checks.hpp"

#include <algorithm>

#include <llvm/ADT/SetVector.h>

namespace cubist::passes {
namespace {

namespace arith = mlir::arith;
using mlir::Value;

constexpr std::int64_t max_reach = 1 << 20;

bool join(Neighbours& group, arith::CmpIOp check, const LinearIndex& form) {
  std::int64_t distance = 0;
  if (check.getRhs() != group.length || !group.form.is_neighbour_of(form) ||
      llvm::SubOverflow(form.offset, group.form.offset, distance) != 0 || distance > max_reach ||
      distance < -max_reach) {
    return false;
  }
  group.conditions.push_back(check);
  group.reach = std::max(group.reach - std::min<std::int64_t>(distance, 0), distance);
  if (distance < 0) {
    group.form = form;
    group.lowest = check.getLhs();
  }
  return true;
}

}  // namespace

Value Neighbours::end(ir::Builder& builder, Value limit) const {
  const Value margin = builder.constant_like(limit, reach);
  return builder.createOrFold<arith::SubIOp>(builder.createOrFold<arith::MaxUIOp>(limit, margin),
                                             margin);
}

Checks::Checks(llvm::ArrayRef<ir::Access> accesses) {
  llvm::SetVector<Value> conditions;
  for (ir::Access access : accesses) conditions.insert_range(conjuncts_of(access.getGuard()));
  for (const Value condition : conditions) {
    auto check = condition.getDefiningOp<arith::CmpIOp>();
    if (!check || check.getPredicate() != ir::Builder::Predicate::ult ||
        ir::width_of(check.getLhs()) < 32) {
      others.push_back(condition);
      continue;
    }
    const LinearIndex form(check.getLhs());
    if (llvm::none_of(groups, [&](Neighbours& group) { return join(group, check, form); }))
      groups.push_back({{condition}, form, check.getLhs(), check.getRhs()});
  }
}

llvm::SmallVector<Value> conjuncts_of(Value guard) {
  llvm::SmallSetVector<Value, 8> parts;
  parts.insert(guard);
  llvm::SmallVector<Value> conjuncts;
  for (std::size_t k = 0; k < parts.size(); ++k) {
    if (auto both = parts[k].getDefiningOp<arith::AndIOp>()) {
      parts.insert_range(both.getOperands());
    } else if (ir::constant_integer(parts[k]) != 1) {
      conjuncts.push_back(parts[k]);
    }
  }
  return conjuncts;
}

Value conjunction(ir::Builder& builder, mlir::ValueRange conditions) {
  Value all = builder.boolean(true);
  for (const Value condition : conditions)
    all = builder.createOrFold<arith::AndIOp>(condition, all);
  return all;
}

mlir::scf::IfOp make_fast_path(ir::Builder& builder, Value condition, mlir::TypeRange results) {
  auto choice = builder.make<mlir::scf::IfOp>(results, condition, true, true);
  choice->setAttr(ir::cold_attribute, builder.getUnitAttr());
  return choice;
}

}  // namespace cubist::passes
