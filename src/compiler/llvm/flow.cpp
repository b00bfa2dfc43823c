#include "compiler/llvm/flow.hpp"

#include <llvm/IR/MDBuilder.h>
#include <llvm/IR/PatternMatch.h>

namespace cubist::lowering {
namespace {

llvm::BasicBlock* new_block(Builder& builder) {
  return llvm::BasicBlock::Create(builder.getContext());
}

/// Blocks join the function as they are filled, so that they stand in program order.
void continue_in(Builder& builder, llvm::BasicBlock* block) {
  block->insertInto(builder.GetInsertBlock()->getParent());
  builder.SetInsertPoint(block);
}

Values start_phis(Builder& builder, const Values& values, llvm::BasicBlock* from) {
  Values phis;
  for (llvm::Value* value : values) {
    llvm::PHINode* phi = builder.CreatePHI(value->getType(), 2);
    phi->addIncoming(value, from);
    phis.push_back(phi);
  }
  return phis;
}

void finish_phis(const Values& phis, const Values& values, llvm::BasicBlock* from) {
  for (const auto [phi, value] : llvm::zip_equal(phis, values))
    llvm::cast<llvm::PHINode>(phi)->addIncoming(value, from);
}

void forbid_unrolling(llvm::Instruction* back_edge) {
  llvm::LLVMContext& context = back_edge->getContext();
  llvm::MDNode* loop = llvm::MDNode::getDistinct(
      context, {nullptr, llvm::MDNode::get(
                             context, llvm::MDString::get(context, "llvm.loop.unroll.disable"))});
  loop->replaceOperandWith(0, loop);
  back_edge->setMetadata(llvm::LLVMContext::MD_loop, loop);
}

}  // namespace

Values choose(Builder& builder, llvm::Value* condition, llvm::function_ref<Values()> yes,
              llvm::function_ref<Values()> no, Odds odds) {
  if (const auto* known = llvm::dyn_cast<llvm::ConstantInt>(condition)) {
    if (known->isOne()) return yes();
    if (no) return no();
  }
  llvm::BasicBlock* first = new_block(builder);
  llvm::BasicBlock* join = new_block(builder);
  llvm::BasicBlock* second = no ? new_block(builder) : join;
  llvm::BasicBlock* second_end = builder.GetInsertBlock();
  builder.CreateCondBr(condition, first, second,
                       odds == Odds::likely
                           ? llvm::MDBuilder(builder.getContext()).createLikelyBranchWeights()
                           : nullptr);

  continue_in(builder, first);
  const Values from_first = yes();
  llvm::BasicBlock* first_end = builder.CreateBr(join)->getParent();
  Values from_second;
  if (no) {
    continue_in(builder, second);
    from_second = no();
    second_end = builder.CreateBr(join)->getParent();
  } else {
    for (llvm::Value* value : from_first)
      from_second.push_back(llvm::Constant::getNullValue(value->getType()));
  }

  continue_in(builder, join);
  Values results = start_phis(builder, from_first, first_end);
  finish_phis(results, from_second, second_end);
  return results;
}

Values repeat(Builder& builder, const Values& initial,
              llvm::function_ref<Test(const Values&)> before,
              llvm::function_ref<Values(const Values&)> after, Unrolling unrolling) {
  llvm::BasicBlock* head = new_block(builder);
  llvm::BasicBlock* body = after ? new_block(builder) : head;
  llvm::BasicBlock* exit = new_block(builder);
  llvm::BasicBlock* entry = builder.CreateBr(head)->getParent();
  continue_in(builder, head);
  const Values state = start_phis(builder, initial, entry);
  Test test = before(state);
  llvm::Instruction* back_edge = builder.CreateCondBr(test.goes_on, body, exit);

  Values next = test.passed;
  if (after) {
    continue_in(builder, body);
    next = after(test.passed);
    back_edge = builder.CreateBr(head);
  }
  finish_phis(state, next, back_edge->getParent());
  if (unrolling == Unrolling::forbidden) forbid_unrolling(back_edge);
  continue_in(builder, exit);
  return std::move(test.passed);
}

llvm::Value* Bounds::enters(Builder& builder) const {
  return is_signed ? builder.CreateICmpSLT(start, end) : builder.CreateICmpULT(start, end);
}

llvm::Value* Bounds::goes_on_after(Builder& builder, llvm::Value* counter) const {
  if (llvm::PatternMatch::match(step, llvm::PatternMatch::m_One())) {
    return Bounds{builder.CreateAdd(counter, step), end, step, is_signed}.enters(builder);
  }
  return builder.CreateICmpUGT(builder.CreateSub(end, counter), step);
}

Values count(Builder& builder, const Bounds& bounds, const Values& initial,
             llvm::function_ref<Values(llvm::Value* counter, const Values&)> body,
             Unrolling unrolling) {
  const auto trips = [&] {
    Values start = initial;
    start.push_back(bounds.start);
    Values results = repeat(
        builder, start,
        [&](const Values& state) {
          llvm::Value* counter = state.back();
          Values next = body(counter, Values(llvm::drop_end(state)));
          next.push_back(builder.CreateAdd(counter, bounds.step));
          return Test{bounds.goes_on_after(builder, counter), next};
        },
        nullptr, unrolling);
    results.pop_back();
    return results;
  };
  return choose(builder, bounds.enters(builder), trips, [&] { return initial; });
}

llvm::AllocaInst* allocate_on_stack(Builder& builder, std::uint64_t bytes, llvm::Align alignment) {
  llvm::BasicBlock& entry = builder.GetInsertBlock()->getParent()->getEntryBlock();
  llvm::AllocaInst* slot =
      Builder(&entry, entry.begin()).CreateAlloca(llvm::ArrayType::get(builder.getInt8Ty(), bytes));
  slot->setAlignment(alignment);
  return slot;
}

}  // namespace cubist::lowering
