#include "compiler/llvm/cpu/codegen.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Support/SaveAndRestore.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/abi/arguments.hpp"
#include "compiler/analysis/uniformity.hpp"
#include "compiler/llvm/comment.hpp"
#include "compiler/llvm/cpu/calls.hpp"
#include "compiler/llvm/cpu/collectives.hpp"
#include "compiler/llvm/cpu/control.hpp"
#include "compiler/llvm/cpu/estimates.hpp"
#include "compiler/llvm/cpu/memory.hpp"
#include "compiler/llvm/cpu/passes/arrange.hpp"
#include "compiler/llvm/cpu/products.hpp"
#include "compiler/llvm/cpu/split_masked_loads.hpp"
#include "compiler/llvm/cpu/unmask_single_lanes.hpp"
#include "compiler/llvm/cpu/values.hpp"
#include "compiler/llvm/cpu/widen_masks.hpp"
#include "compiler/llvm/cpu/working_units.hpp"
#include "compiler/llvm/lanewise.hpp"
#include "compiler/llvm/signed_zeros.hpp"

namespace cubist::cpu {
namespace {

using abi::Words;
using llvm::Value;
using lowering::Values;

llvm::Function* declare_entry(llvm::Module& module, const std::string& symbol) {
  lowering::Builder b(module.getContext());
  auto* type = llvm::FunctionType::get(
      b.getVoidTy(), {b.getPtrTy(), b.getInt64Ty(), b.getInt64Ty(), b.getPtrTy()}, false);
  auto* function = llvm::Function::Create(type, llvm::Function::ExternalLinkage, symbol, module);
  function->setDoesNotThrow();
  return function;
}

void use_wide_vectors(llvm::Function& function) {
  function.addFnAttr("prefer-vector-width", "512");
  function.addFnAttr("probe-stack", "inline-asm");
  // Else vectors are spilled to unaligned slots, and one across two pages makes a loop four times
  // slower.
  function.addFnAttr(
      llvm::Attribute::getWithStackAlignment(function.getContext(), llvm::Align(64)));
}

/// The language leaves unspecified which zero `min` and `max` give, and ordering the two can double
/// their cost. LLVM's flag for that would not do: before optimising, it licenses a wrong sign in
/// what follows too, and afterwards it breaks an order that the optimiser has relied on.
void spell_out_min_and_max(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(&instruction);
    if (call == nullptr) continue;
    const bool is_min = call->getIntrinsicID() == llvm::Intrinsic::minimum;
    if (!is_min && call->getIntrinsicID() != llvm::Intrinsic::maximum) continue;
    if (call->hasNoSignedZeros()) continue;
    Value* first = call->getArgOperand(0);
    Value* second = call->getArgOperand(1);
    // Only the first needs a test for NaN, which folds away for a constant.
    if (llvm::isa<llvm::Constant>(second)) std::swap(first, second);
    lowering::Builder b(call);
    Value* wins = is_min ? b.CreateFCmpOLT(first, second) : b.CreateFCmpOGT(first, second);
    Value* result = b.CreateSelect(wins, first, second);
    if (!call->hasNoNaNs()) result = b.CreateSelect(b.CreateFCmpUNO(first, first), first, result);
    call->replaceAllUsesWith(result);
    call->eraseFromParent();
  }
}

class Generator {
 public:
  Generator(ir::Kernel kernel, const Processor& processor, llvm::Function* function)
      : kernel_(kernel),
        function_(function),
        units_(ir::units_of(kernel)),
        b_(llvm::BasicBlock::Create(function->getContext(), "", function)),
        plane_(b_, std::min(ir::plane_size_of(kernel), std::bit_ceil(units_))),
        uniformity_(kernel),
        memory_(plane_, kernel, function->getArg(3), processor.masks_are_free),
        control_(plane_, uniformity_, [this](mlir::Block& block) { emit(block); }) {}

  /// Gives the bytes of scratch memory that the function needs.
  std::uint64_t emit_function() {
    bind_arguments();
    for (const std::size_t axis : {0, 1, 2}) counts_[axis] = word(Words::cube_count + axis);
    Values start{function_->getArg(1)};
    Value* rest = start[0];
    for (Value* count : llvm::ArrayRef(counts_).take_front(axes_used())) {
      start.push_back(b_.CreateURem(rest, count));
      rest = b_.CreateUDiv(rest, count);
    }
    lowering::repeat(
        b_, start,
        [&](const Values& state) {
          std::ranges::copy(llvm::drop_begin(state), cube_.begin());
          emit(kernel_.front());
          const Values next = next_cube(state);
          return lowering::Test{b_.CreateICmpNE(next[0], function_->getArg(2)), next};
        },
        nullptr, lowering::Unrolling::forbidden);
    memory_.finish_streaming();
    b_.CreateRetVoid();
    return memory_.scratch_bytes();
  }

 private:
  Value* word(std::size_t number) {
    return b_.CreateLoad(b_.getInt64Ty(),
                         b_.CreateConstGEP1_64(b_.getInt64Ty(), function_->getArg(0), number));
  }
  Lanes uniform_as(mlir::Value like, Value* word) {
    return Lanes::uniform(
        lowering::from_word(b_, word, lowering::to_llvm(b_.getContext(), like.getType())));
  }

  void bind_arguments() {
    std::size_t next = Words::first_argument;
    for (const mlir::BlockArgument argument : kernel_.getArguments()) {
      if (llvm::isa<ir::MemoryType>(argument.getType())) {
        Value* address = b_.CreateIntToPtr(word(next++), b_.getPtrTy());
        memory_.bind_buffer(argument, address, word(next++));
      } else {
        plane_.bind(argument, uniform_as(argument, word(next++)));
      }
    }
  }

  /// LLVM would keep counting along the others, since each count feeds itself.
  std::size_t axes_used() {
    std::size_t axes = 0;
    kernel_.walk([&](ir::PositionOp position) {
      const ir::Coordinate which = position.getWhich();
      if (which >= ir::Coordinate::cube_x && which <= ir::Coordinate::cube_z)
        axes = std::max<std::size_t>(axes, ir::axis_of(which) + 1);
    });
    return axes;
  }

  /// The flat position and the coordinates, counted up without a division.
  Values next_cube(const Values& cube) {
    Values next{b_.CreateAdd(cube[0], b_.getInt64(1))};
    Value* carry = b_.getTrue();
    for (const auto [position, count] : llvm::zip(llvm::drop_begin(cube), counts_)) {
      Value* raised = b_.CreateAdd(position, b_.CreateZExt(carry, b_.getInt64Ty()));
      carry = b_.CreateICmpEQ(raised, count);
      next.push_back(b_.CreateSelect(carry, b_.getInt64(0), raised));
    }
    return next;
  }

  void emit(mlir::Block& block) {
    for (mlir::Operation& op : block.without_terminator()) emit(&op);
  }

  void emit(mlir::Operation* op) {
    if (const auto offset = op->getDiscardableAttr(plane_attribute))
      enter_plane(
          b_.CreateAdd(first_plane_, b_.getInt64(llvm::cast<mlir::IntegerAttr>(offset).getInt())));
    if (memory_.emit(op) || control_.emit(op) || emit_collective(plane_, op) ||
        emit_product(plane_, op))
      return;
    if (auto stretch = llvm::dyn_cast<ir::EachPlaneOp>(op)) {
      emit_each_plane(stretch);
    } else if (auto position = llvm::dyn_cast<ir::PositionOp>(op)) {
      plane_.bind(position, position_of(position));
    } else if (auto promise = llvm::dyn_cast<ir::AssumeUniformOp>(op)) {
      plane_.bind(promise, Lanes::uniform(plane_.first(plane_[promise.getValue()])));
    } else if (auto call = llvm::dyn_cast<ir::CallOp>(op)) {
      calls_.emit(plane_, call);
    } else if (auto comment = llvm::dyn_cast<ir::CommentOp>(op)) {
      lowering::emit_comment(b_, comment.getText());
    } else if (!llvm::isa<ir::BarrierOp>(op)) {  // only plane barriers remain: lanes are in step
      emit_computation(plane_, op);
    }
  }

  Lanes position_of(ir::PositionOp position) {
    const ir::Coordinate which = position.getWhich();
    if (which != ir::Coordinate::unit) {
      return uniform_as(position,
                        (which >= ir::Coordinate::count_x ? counts_ : cube_)[ir::axis_of(which)]);
    }
    const Lanes first = uniform_as(position, first_unit_);
    return plane_.size == 1
               ? first
               : Lanes{Lanes::Form::strided, first.value, 1, llvm::Log2_32(plane_.size)};
  }

  void enter_plane(Value* number) {
    first_unit_ = b_.CreateMul(number, b_.getInt64(plane_.size));
    memory_.enter_plane(number);
  }

  /// The results are the last plane's, which dominate what follows since there is always one.
  void emit_each_plane(ir::EachPlaneOp stretch) {
    const auto jammed = stretch->getAttrOfType<mlir::IntegerAttr>(jammed_attribute);
    const unsigned at_once = jammed ? jammed.getInt() : 1;
    const auto one_plane = [&](Value* number) {
      first_plane_ = b_.CreateMul(number, b_.getInt64(at_once));
      enter_plane(first_plane_);
      const llvm::SaveAndRestore<Mask> active(plane_.mask, nullptr);
      if (units_ % plane_.size != 0) {
        Value* units =
            plane_.spread({Lanes::Form::strided, b_.CreateTrunc(first_unit_, b_.getInt32Ty()), 1});
        plane_.mask = b_.CreateICmpULT(units, llvm::ConstantInt::get(units->getType(), units_));
      }
      emit(*stretch.getBody());
      for (const auto [result, value] : llvm::zip_equal(
               stretch.getResults(), stretch.getBody()->getTerminator()->getOperands())) {
        plane_.bind(result, plane_[value].is_uniform()
                                ? plane_[value]
                                : Lanes::uniform(plane_.first(plane_[value])));
      }
    };
    const unsigned units_at_once = at_once * plane_.size;
    if (units_ <= units_at_once) return one_plane(b_.getInt64(0));
    Value* units = working_units(plane_, stretch, units_);
    lowering::repeat(
        b_, {b_.getInt64(0)},
        [&](const Values& number) {
          one_plane(number[0]);
          Value* next = b_.CreateAdd(number[0], b_.getInt64(1));
          return lowering::Test{
              b_.CreateICmpULT(b_.CreateMul(next, b_.getInt64(units_at_once)), units), {next}};
        },
        nullptr, lowering::Unrolling::forbidden);
  }

  ir::Kernel kernel_;
  llvm::Function* function_;
  unsigned units_;
  lowering::Builder b_;
  Plane plane_;
  const analysis::Uniformity uniformity_;
  Memory memory_;
  Control control_;
  Calls calls_{b_};
  std::array<Value*, 3> counts_{};
  std::array<Value*, 3> cube_{};
  Value* first_plane_ = nullptr;  ///< Of those that are jammed.
  Value* first_unit_ = nullptr;
};

}  // namespace

Code generate(ir::Kernel kernel, const Processor& processor, const std::string& symbol,
              const Dump& dump) {
  llvm::TargetMachine& machine = lowering::machine_for(processor.machine);
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = lowering::make_module(context, machine);
  llvm::Function* entry = declare_entry(*module, symbol);
  const std::uint64_t scratch_bytes = Generator(kernel, processor, entry).emit_function();
  configure_amx(*entry);
  const auto functions = llvm::filter_to_vector(
      llvm::make_pointer_range(*module), [](llvm::Function* each) { return !each->empty(); });
  for (llvm::Function* function : functions) {
    use_wide_vectors(*function);
    spell_out_min_and_max(*function);
  }
  lowering::optimise(*module, machine, lowering::RuntimeUnrolling::off, processor.workarounds,
                     dump);
  for (llvm::Function* function : functions) {
    refine_estimates(*function);
    split_masked_loads(*function);
    if (processor.workarounds.has(Workaround::keep_signed_zeros) &&
        !machine.getTargetTriple().isX86())
      lowering::keep_signed_zeros(*function);
    if (processor.workarounds.has(Workaround::unmask_single_lane_stores))
      unmask_single_lanes(*function);
    if (!processor.masks_are_free) widen_masks(*function, ir::plane_size_of(kernel));
  }
  if (dump)
    dump("s", lowering::emit_code(*llvm::CloneModule(*module), machine,
                                  llvm::CodeGenFileType::AssemblyFile));
  return {lowering::emit_code(*module, machine, llvm::CodeGenFileType::ObjectFile), scratch_bytes};
}

}  // namespace cubist::cpu
