#include "compiler/llvm/simt/walker.hpp"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/TypeSwitch.h>
#include <llvm/Support/SaveAndRestore.h>

#include "compiler/abi/arguments.hpp"
#include "compiler/analysis/uniformity.hpp"
#include "compiler/llvm/comment.hpp"
#include "compiler/llvm/functions.hpp"
#include "compiler/llvm/lanewise.hpp"
#include "compiler/llvm/simt/plane.hpp"
#include "compiler/llvm/simt/source_lines.hpp"

namespace cubist::simt {
namespace {

namespace scf = mlir::scf;
using abi::Words;
using llvm::Value;
using lowering::Values;

/// Whether a branch gives this value from a buffer. LLVM would move its first uses, such as a
/// conversion, into the branch, where they wait for the load before the next one can start.
bool is_loaded_in_branch(mlir::Value value) {
  if (auto branch = value.getDefiningOp<scf::IfOp>()) {
    const unsigned k = llvm::cast<mlir::OpResult>(value).getResultNumber();
    if (ir::is_cold(branch.getElseRegion()) &&
        branch.elseYield().getOperand(k).getDefiningOp<ir::LoadOp>()) {
      return false;  // nothing is moved into two arms
    }
    value = branch.thenYield().getOperand(k);
    if (value.getParentBlock() != branch.thenBlock()) return false;
  } else if (auto load = value.getDefiningOp<ir::LoadOp>();
             load && ir::constant_integer(load.getGuard())) {
    return false;
  }
  auto load = value.getDefiningOp<ir::LoadOp>();
  return load && ir::space_of(load.getMemory()) == ir::Space::global;
}

lowering::Unrolling unrolling_of(scf::ForOp loop) {
  bool stays_rolled = loop->hasAttr(ir::unroll_attribute);
  for (mlir::Region* region = loop->getParentRegion(); region != nullptr;
       region = region->getParentRegion()) {
    stays_rolled |= ir::is_cold(*region);
  }
  return stays_rolled ? lowering::Unrolling::forbidden : lowering::Unrolling::allowed;
}

class Walker {
 public:
  Walker(ir::Kernel kernel, Architecture& isa)
      : kernel_(kernel),
        isa_(isa),
        function_(isa.b.GetInsertBlock()->getParent()),
        plane_{isa, ir::plane_size_of(kernel), nullptr} {}

  void emit_kernel() {
    find_divergence_round_collectives();
    bind_arguments();
    // Only the last plane can be short.
    const unsigned units = ir::units_of(kernel_);
    const unsigned rest = units % plane_.size;
    plane_.mask = b_.getInt(llvm::APInt::getAllOnes(plane_.size));
    if (rest != 0) {
      plane_.mask =
          b_.CreateSelect(b_.CreateICmpULT(isa_.unit(), b_.getInt32(units - rest)), plane_.mask,
                          b_.getInt(llvm::APInt::getLowBitsSet(plane_.size, rest)));
    }
    isa_.begin_kernel(plane_);
    run(&kernel_.front());
    b_.CreateRetVoid();
  }

 private:
  void find_divergence_round_collectives() {
    std::optional<analysis::Uniformity> uniformity;
    kernel_.walk([&](mlir::Operation* collective) {
      if (!ir::facts_of(collective).involves_plane) return;
      for (mlir::Operation* op = collective->getParentOp(); op != kernel_; op = op->getParentOp()) {
        if (!uniformity) uniformity.emplace(kernel_);
        if (uniformity->of_control(op) < ir::Level::plane) parts_plane_.insert(op);
      }
    });
  }

  void bind_arguments() {
    const analysis::BufferAccess access(kernel_);
    llvm::Argument* next = function_->getArg(Words::first_argument - 1);
    for (const mlir::BlockArgument argument : kernel_.getArguments()) {
      llvm::Argument* parameter = ++next;
      if (!llvm::isa<ir::MemoryType>(argument.getType())) {
        values_[argument] = lowering::from_word(b_, parameter, type_of(argument));
        continue;
      }
      // With both of these, LLVM loads through the read-only cache, and may move the load anywhere.
      if (!access.of(argument).is_atomic) {  // which that cache cannot serve
        if (isa_.traits.may_hoist_loads && access.is_exclusive(argument))
          parameter->addAttr(llvm::Attribute::NoAlias);
        if (access.is_invariant(argument)) parameter->addAttr(llvm::Attribute::ReadOnly);
      }
      values_[argument] = parameter;
      lengths_[argument] = ++next;
    }
  }

  llvm::Type* type_of(mlir::Value value) {
    return lowering::to_llvm(b_.getContext(), value.getType());
  }
  Values lookup(mlir::ValueRange values) {
    return llvm::map_to_vector<4>(values, [&](mlir::Value value) { return values_.at(value); });
  }
  void bind(mlir::ValueRange targets, llvm::ArrayRef<Value*> values) {
    for (const auto [target, value] : llvm::zip_equal(targets, values))
      values_[target] = is_loaded_in_branch(target) ? isa_.opaque(value) : value;
  }

  /// Emits a block, if there is one, and gives its terminator's operands.
  Values run(mlir::Block* block) {
    if (block == nullptr) return {};
    for (mlir::Operation& op : block->without_terminator()) {
      if (b_.GetInsertBlock()->getParent() == function_)
        b_.SetCurrentDebugLocation(lines_.at(op.getLoc()));
      bind(op.getResults(), emit(&op, lookup(op.getOperands())));
      for (Value* array : last_used_by_.lookup(&op)) b_.CreateLifetimeEnd(array);
    }
    return lookup(block->getTerminator()->getOperands());
  }
  Values run(mlir::Block* block, Value* mask) {
    const llvm::SaveAndRestore active(plane_.mask, mask);
    return run(block);
  }

  Values emit(mlir::Operation* op, const Values& in) {
    if (std::optional<Values> results = isa_.emit(op, in, plane_)) return *results;
    return llvm::TypeSwitch<mlir::Operation*, Values>(op)
        .Case([&](scf::IfOp branch) { return emit_if(branch, in[0]); })
        .Case([&](scf::ForOp loop) { return emit_for(loop, in); })
        .Case([&](scf::WhileOp loop) { return emit_while(loop, in); })
        .Case([&](ir::CallOp call) { return emit_call(call, in); })
        .Case([&](ir::PositionOp position) {
          return Values{b_.CreateZExtOrTrunc(position_of(position.getWhich()), type_of(position))};
        })
        .Case([&](ir::LengthOp length) {
          return Values{b_.CreateTrunc(lengths_.at(length.getMemory()), type_of(length))};
        })
        .Case([&](ir::SharedOp array) {
          return Values{b_.CreatePtrAdd(shared_memory(array.getAlignment()),
                                        b_.getInt32(array.getOffset().value_or(0)))};
        })
        .Case([&](ir::LocalOp array) { return Values{declare_local(array)}; })
        .Case([&](ir::TableOp table) {
          return Values{lowering::emit_table(b_, table, isa_.traits.global_space)};
        })
        .Case([&](ir::Access access) {
          return lowering::choose(
              b_, values_.at(access.getGuard()), [&] { return emit_access(access); }, nullptr,
              lowering::Odds::likely);
        })
        .Case([&](ir::FenceOp fence) {
          b_.CreateFence(lowering::to_llvm(fence.getOrder()), scope_of(fence.getScope()));
          return Values{};
        })
        .Case([&](ir::BarrierOp) {
          ir::is_cube_barrier(op) ? isa_.sync_cube() : isa_.sync_plane(plane_.mask);
          return Values{};
        })
        .Case([&](ir::AssumeUniformOp) { return in; })
        .Case([&](ir::BallotOp) {
          return Values{b_.CreateZExt(isa_.ballot(plane_.mask, in[0]), b_.getInt64Ty())};
        })
        .Case([&](ir::ShuffleOp) { return Values{plane_.shuffle(in[0], in[1])}; })
        .Case([&](ir::ReduceOp reduce) { return Values{plane_.reduce(reduce, in[0])}; })
        .Case([&](ir::ScanOp scan) { return Values{plane_.scan(scan, in[0])}; })
        .Case([&](ir::CommentOp comment) {
          lowering::emit_comment(b_, comment.getText());
          return Values{};
        })
        .Default([&](mlir::Operation*) { return lowering::emit_computation(b_, op, in); });
  }

  /// `Bool`s cross a call as words. LLVM's NVPTX declares a vector of them as bits, and stores
  /// bytes.
  Values emit_call(ir::CallOp call, const Values& in) {
    const auto widened = [&](const Values& values) {
      return llvm::map_to_vector<4>(
          values, [&](Value* value) { return b_.CreateZExt(value, passed_as(value->getType())); });
    };
    const auto narrowed = [&](const Values& values, mlir::ValueRange like) {
      Values results;
      for (const auto [value, model] : llvm::zip_equal(values, like))
        results.push_back(b_.CreateTrunc(value, type_of(model)));
      return results;
    };
    const auto types = llvm::map_to_vector(
        call.getResults(), [&](mlir::Value result) { return passed_as(type_of(result)); });
    const auto body = [&](ir::Function function, const Values& parameters) {
      bind(function.getArguments(), narrowed(parameters, function.getArguments()));
      // The caller's mask is a value of the caller's, and a function has no plane operations.
      return widened(
          run(&function.front(), llvm::Constant::getAllOnesValue(plane_.mask->getType())));
    };
    return narrowed(functions_.call(call, widened(in), types, body), call.getResults());
  }

  static llvm::Type* passed_as(llvm::Type* type) {
    return type->isIntOrIntVectorTy(1) ? type->getWithNewBitWidth(32) : type;
  }

  Value* position_of(ir::Coordinate which) {
    if (which == ir::Coordinate::unit) return isa_.unit();
    const unsigned axis = ir::axis_of(which);
    if (which >= ir::Coordinate::count_x) return function_->getArg(Words::cube_count + axis);
    return b_.CreateAdd(function_->getArg(Words::first_cube + axis),
                        b_.CreateZExt(isa_.cube(axis), b_.getInt64Ty()));
  }

  Value* shared_memory(std::uint64_t alignment) {
    if (shared_ == nullptr) {
      shared_ = new llvm::GlobalVariable(
          *function_->getParent(), llvm::ArrayType::get(b_.getInt8Ty(), 0), false,
          llvm::GlobalValue::ExternalLinkage, nullptr, "shared_arrays", nullptr,
          llvm::GlobalValue::NotThreadLocal, isa_.traits.shared_space);
    }
    shared_->setAlignment(std::max(shared_->getAlign().valueOrOne(), llvm::Align(alignment)));
    return shared_;
  }

  Value* declare_local(ir::LocalOp array) {
    const std::uint64_t bytes = array.getCount() * ir::bytes_of(array.getElement());
    const llvm::Align alignment(ir::alignment_of(array));
    Value* base = lowering::allocate_on_stack(b_, bytes, alignment);
    // Arrays whose lives do not overlap may then share their space.
    mlir::Operation* last = array;
    for (mlir::Operation* user : array->getUsers()) {
      user = array->getBlock()->findAncestorOpInBlock(*user);
      if (last->isBeforeInBlock(user)) last = user;
    }
    b_.CreateLifetimeStart(base);
    last_used_by_[last].push_back(base);
    if (array.getUnzeroed()) return base;
    // LLVM clears 128 bytes or more with a loop over single bytes.
    const std::uint64_t step = bytes <= 1024 ? 64 : bytes;
    for (std::uint64_t first = 0; first < bytes; first += step) {
      b_.CreateMemSet(b_.CreateConstGEP1_64(b_.getInt8Ty(), base, first), b_.getInt8(0),
                      std::min(step, bytes - first), llvm::commonAlignment(alignment, first));
    }
    return base;
  }

  llvm::SyncScope::ID scope_of(ir::SyncScope scope) {
    return b_.getContext().getOrInsertSyncScopeID(
        scope == ir::SyncScope::cube ? isa_.traits.cube_scope : isa_.traits.device_scope);
  }

  Values emit_access(ir::Access access) {
    const mlir::Type element = access.getAccessedType();
    Value* address = lowering::address_of(b_, values_.at(access.getMemory()), element,
                                          values_.at(access.getIndex()));
    const llvm::Align alignment = lowering::alignment_of(access.getMemory(), element);
    return llvm::TypeSwitch<mlir::Operation*, Values>(access)
        .Case([&](ir::LoadOp load) {
          return Values{b_.CreateAlignedLoad(type_of(load), address, alignment)};
        })
        .Case([&](ir::StoreOp store) {
          b_.CreateAlignedStore(values_.at(store.getValue()), address, alignment);
          return Values{};
        })
        .Case<ir::AtomicOp, ir::CompareExchangeOp>([&](auto atomic) {
          return Values{
              isa_.atomic(access, address,
                          {lowering::to_llvm(atomic.getOrder()), scope_of(atomic.getScope())})};
        });
  }

  /// The lanes of `mask` for which the condition holds, if anything inside `op` needs to know.
  Value* narrowed(mlir::Operation* op, Value* mask, Value* condition) {
    return parts_plane_.contains(op) ? isa_.ballot(mask, condition) : mask;
  }

  Values emit_if(scf::IfOp branch, Value* condition) {
    Value* taking = narrowed(branch, plane_.mask, condition);
    Value* others = parts_plane_.contains(branch) ? b_.CreateXor(plane_.mask, taking) : plane_.mask;
    return lowering::choose(
        b_, condition, [&] { return run(branch.thenBlock(), taking); },
        [&] { return run(branch.elseBlock(), others); },
        ir::is_cold(branch.getElseRegion()) ? lowering::Odds::likely : lowering::Odds::unknown);
  }

  // A divergent loop carries its mask as its last value.
  Value* mask_in(mlir::Operation* loop, const Values& state) {
    return parts_plane_.contains(loop) ? state.back() : plane_.mask;
  }

  Values emit_for(scf::ForOp loop, const Values& in) {
    const lowering::Bounds bounds{in[0], in[1], in[2], !loop.getUnsignedCmp()};
    Values initial(llvm::drop_begin(in, 3));
    initial.push_back(narrowed(loop, plane_.mask, bounds.enters(b_)));
    Values results = lowering::count(
        b_, bounds, initial,
        [&](Value* counter, const Values& state) {
          values_[loop.getInductionVar()] = counter;
          bind(loop.getRegionIterArgs(), llvm::ArrayRef(state).drop_back());
          Values next = run(loop.getBody(), mask_in(loop, state));
          next.push_back(narrowed(loop, mask_in(loop, state), bounds.goes_on_after(b_, counter)));
          return next;
        },
        unrolling_of(loop));
    results.pop_back();
    return results;
  }

  Values emit_while(scf::WhileOp loop, Values initial) {
    initial.push_back(plane_.mask);
    Values results = lowering::repeat(
        b_, initial,
        [&](const Values& state) {
          bind(loop.getBeforeArguments(), llvm::ArrayRef(state).drop_back());
          const Values test = run(loop.getBeforeBody(), mask_in(loop, state));
          Values passed(llvm::drop_begin(test));
          passed.push_back(narrowed(loop, mask_in(loop, state), test[0]));
          return lowering::Test{test[0], passed};
        },
        [&](const Values& passed) {
          bind(loop.getAfterArguments(), llvm::ArrayRef(passed).drop_back());
          Values next = run(loop.getAfterBody(), passed.back());
          next.push_back(passed.back());
          return next;
        });
    results.pop_back();
    return results;
  }

  ir::Kernel kernel_;
  Architecture& isa_;
  lowering::Builder& b_ = isa_.b;
  ValueMap& values_ = isa_.values;
  llvm::Function* function_;
  SourceLines lines_{*function_};
  lowering::Functions functions_{b_};
  Plane plane_;
  /// The branches and loops that may diverge within a plane, with a plane operation inside.
  llvm::DenseSet<mlir::Operation*> parts_plane_;
  ValueMap lengths_;
  llvm::DenseMap<mlir::Operation*, Values> last_used_by_;  ///< Local arrays.
  llvm::GlobalVariable* shared_ = nullptr;
};

}  // namespace

Value* Architecture::atomic(ir::Access op, Value* address, lowering::Ordering ordering) {
  if (auto update = llvm::dyn_cast<ir::AtomicOp>(*op))
    return lowering::emit_atomic(b, update.getKind(), address, values.at(update.getValue()),
                                 ordering);
  auto exchange = llvm::cast<ir::CompareExchangeOp>(*op);
  return lowering::emit_compare_exchange(b, address, values.at(exchange.getExpected()),
                                         values.at(exchange.getDesired()), ordering);
}

llvm::SmallVector<llvm::Type*> parameters_of(ir::Kernel kernel, llvm::LLVMContext& context,
                                             unsigned global_space) {
  llvm::Type* word = llvm::Type::getInt64Ty(context);
  llvm::SmallVector<llvm::Type*> types(Words::first_argument, word);
  for (const mlir::Type type : kernel.getArgumentTypes()) {
    if (llvm::isa<ir::MemoryType>(type))
      types.push_back(llvm::PointerType::get(context, global_space));
    types.push_back(word);
  }
  return types;
}

std::string entry_name(ir::Kernel kernel) {
  std::string name = "cubist_";
  for (const char c : kernel.getName().take_front(200)) name += llvm::isAlnum(c) ? c : '_';
  return name;
}

llvm::Function* declare_entry(llvm::Module& module, ir::Kernel kernel,
                              llvm::CallingConv::ID convention,
                              llvm::ArrayRef<llvm::Type*> parameters) {
  auto* entry = llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getVoidTy(module.getContext()), parameters, false),
      llvm::Function::ExternalLinkage, entry_name(kernel), module);
  entry->setCallingConv(convention);
  entry->setDoesNotThrow();
  entry->setConvergent();
  return entry;
}

void emit_kernel(ir::Kernel kernel, Architecture& architecture) {
  Walker(kernel, architecture).emit_kernel();
}

}  // namespace cubist::simt
