#include "compiler/llvm/nvptx/codegen.hpp"

#include <mutex>
#include <optional>

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/TypeSwitch.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <llvm/Support/SaveAndRestore.h>
#include <llvm/Support/TargetSelect.h>

#include "compiler/analysis/uniformity.hpp"
#include "compiler/llvm/comment.hpp"
#include "compiler/llvm/lanewise.hpp"
#include "compiler/llvm/memory.hpp"
#include "compiler/llvm/nvptx/assembler_faults.hpp"
#include "compiler/llvm/nvptx/async.hpp"
#include "compiler/llvm/nvptx/collectives.hpp"
#include "compiler/llvm/nvptx/instructions.hpp"
#include "compiler/llvm/nvptx/llvm_faults.hpp"
#include "compiler/llvm/nvptx/plane_matrices.hpp"
#include "compiler/llvm/nvptx/source_lines.hpp"
#include "compiler/llvm/nvptx/unrolling_faults.hpp"
#include "devices/cuda/tensor_maps.hpp"
#include "hal/argument_words.hpp"

namespace cubist::cuda {
namespace {

namespace Intrinsic = llvm::Intrinsic;  // NOLINT(readability-identifier-naming)
namespace scf = mlir::scf;
using llvm::Value;
using lowering::Values;
using Words = hal::ArgumentWords;

constexpr unsigned global_space = llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL;
constexpr unsigned shared_space = llvm::NVPTXAS::ADDRESS_SPACE_SHARED;

void initialise_nvptx() {
  static std::once_flag once;
  std::call_once(once, [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    // Addresses of 32 bits for shared memory. The option is our own LLVM's, so no other sees it.
    llvm::cl::getRegisteredOptions().at("nvptx-short-ptr")->addOccurrence(0, "", "true");
  });
}

std::string entry_name(ir::Kernel kernel) {
  std::string name = "cubist_";
  for (const char c : kernel.getName().take_front(200)) name += llvm::isAlnum(c) ? c : '_';
  return name;
}

llvm::Function* declare_entry(llvm::Module& module, ir::Kernel kernel, std::size_t tensor_maps) {
  lowering::Builder b(module.getContext());
  llvm::SmallVector<llvm::Type*> types(Words::first_argument, b.getInt64Ty());
  for (const mlir::Type type : kernel.getArgumentTypes()) {
    if (llvm::isa<ir::MemoryType>(type)) types.push_back(b.getPtrTy(global_space));
    types.push_back(b.getInt64Ty());
  }
  require_room_for_tensor_maps(types.size(), tensor_maps, kernel.getName());
  types.append(tensor_maps, b.getPtrTy());
  auto* function =
      llvm::Function::Create(llvm::FunctionType::get(b.getVoidTy(), types, false),
                             llvm::Function::ExternalLinkage, entry_name(kernel), module);
  function->setCallingConv(llvm::CallingConv::PTX_Kernel);
  function->setDoesNotThrow();
  function->setConvergent();
  function->addFnAttr("nvvm.reqntid", std::to_string(ir::units_of(kernel)));
  if (kernel->hasAttr(ir::cluster_size_attribute)) {
    function->addFnAttr("nvvm.cluster_dim", std::to_string(ir::cluster_size_of(kernel)) + ",1,1");
  }
  // Without a count to start from, the assembler ignores a reallocation of registers.
  kernel.walk([&](ir::SetRegistersOp) {
    function->addFnAttr("nvvm.maxnreg", std::to_string(ir::initial_registers(kernel)));
  });
  for (llvm::Argument& map : llvm::drop_begin(function->args(), types.size() - tensor_maps)) {
    llvm::AttrBuilder attributes(module.getContext());
    attributes.addByValAttr(llvm::ArrayType::get(b.getInt8Ty(), tensor_map_bytes));
    attributes.addAlignmentAttr(tensor_map_alignment).addAttribute("nvvm.grid_constant");
    map.addAttrs(attributes);
  }
  return function;
}

bool needs_warp_mask(mlir::Operation* op) {
  return llvm::isa<ir::BallotOp, ir::ShuffleOp, ir::ReduceOp, ir::ScanOp>(op) ||
         (llvm::isa<ir::BarrierOp>(op) && !ir::is_cube_barrier(op));
}

/// Whether a branch gives this value from a buffer. LLVM would move its first uses, such as a
/// conversion, into the branch, where they wait for the load before the next one can start.
bool is_loaded_in_branch(mlir::Value value) {
  if (auto branch = value.getDefiningOp<scf::IfOp>()) {
    value = branch.thenYield().getOperand(llvm::cast<mlir::OpResult>(value).getResultNumber());
    if (value.getParentBlock() != branch.thenBlock()) return false;
  } else if (auto load = value.getDefiningOp<ir::LoadOp>();
             load && ir::constant_integer(load.getOperand(2))) {
    return false;
  }
  auto load = value.getDefiningOp<ir::LoadOp>();
  return load && ir::space_of(load.getMemory()) == ir::Space::global;
}

class Generator {
 public:
  Generator(ir::Kernel kernel, const Processor& processor, llvm::Function* function)
      : kernel_(kernel),
        function_(function),
        b_(llvm::BasicBlock::Create(function->getContext(), "", function)),
        warp_{b_, nullptr, processor.capability},
        async_(b_, kernel, values_) {}

  void emit_function() {
    find_divergence_round_collectives();
    bind_arguments();
    // Only the last warp can be short.
    const unsigned units = ir::units_of(kernel_);
    warp_.mask = b_.getInt32(~0U);
    if (units % 32 != 0) {
      warp_.mask = b_.CreateSelect(b_.CreateICmpULT(unit(), b_.getInt32(units / 32 * 32)),
                                   warp_.mask, b_.getInt32((1U << (units % 32)) - 1));
    }
    // After a shuffle the assembler knows what a warp agrees on, and keeps it in uniform registers,
    // from which a warpgroup's product takes its descriptors.
    if (uses_warpgroups(kernel_))
      warp_number_ = warp_.shuffle(b_.CreateLShr(unit(), 5), b_.getInt32(0));
    async_.begin_function();
    run(&kernel_.front());
    b_.CreateRetVoid();
  }

 private:
  void find_divergence_round_collectives() {
    std::optional<analysis::Uniformity> uniformity;
    kernel_.walk([&](mlir::Operation* collective) {
      if (!needs_warp_mask(collective)) return;
      for (mlir::Operation* op = collective->getParentOp(); op != kernel_; op = op->getParentOp()) {
        if (!uniformity) uniformity.emplace(kernel_);
        if (uniformity->of_control(op) < ir::Level::plane) parts_warp_.insert(op);
      }
    });
  }

  void bind_arguments() {
    const analysis::BufferAccess access(kernel_);
    const bool may_hoist = !starts_early(kernel_);
    llvm::Argument* next = function_->getArg(Words::first_argument - 1);
    for (const mlir::BlockArgument argument : kernel_.getArguments()) {
      llvm::Argument* parameter = ++next;
      if (!llvm::isa<ir::MemoryType>(argument.getType())) {
        values_[argument] = lowering::from_word(b_, parameter, type_of(argument));
        continue;
      }
      // With both of these, LLVM loads through the read-only cache. Such a load may move anywhere,
      // even above the wait for the kernel before.
      if (!access.of(argument).is_atomic) {  // which that cache cannot serve
        if (may_hoist && access.is_exclusive(argument))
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
      values_[target] = is_loaded_in_branch(target) ? emit_opaque(b_, value) : value;
  }

  /// Emits a block, if there is one, and gives its terminator's operands.
  Values run(mlir::Block* block) {
    if (block == nullptr) return {};
    for (mlir::Operation& op : block->without_terminator()) {
      b_.SetCurrentDebugLocation(lines_.at(op.getLoc()));
      bind(op.getResults(), emit(&op, lookup(op.getOperands())));
    }
    return lookup(block->getTerminator()->getOperands());
  }
  Values run(mlir::Block* block, Value* mask) {
    const llvm::SaveAndRestore active(warp_.mask, mask);
    return run(block);
  }

  Values emit(mlir::Operation* op, const Values& in) {
    if (std::optional<Values> results = async_.emit(op)) return *results;
    if (warp_number_ != nullptr && op->getNumResults() == 1) {
      const std::uint64_t divisor = analysis::unit_divisor(op->getResult(0));
      if (divisor != 0 && divisor % 32 == 0) {
        return {b_.CreateZExt(b_.CreateUDiv(warp_number_, b_.getInt32(divisor / 32)),
                              type_of(op->getResult(0)))};
      }
    }
    return llvm::TypeSwitch<mlir::Operation*, Values>(op)
        .Case([&](scf::IfOp branch) { return emit_if(branch, in[0]); })
        .Case([&](scf::ForOp loop) { return emit_for(loop, in); })
        .Case([&](scf::WhileOp loop) { return emit_while(loop, in); })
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
          return Values{lowering::emit_table(b_, table, global_space)};
        })
        .Case<ir::LoadOp, ir::StoreOp, ir::AtomicOp, ir::CompareExchangeOp>([&](auto) {
          return lowering::choose(
              b_, in[2], [&] { return emit_access(op, in); }, nullptr, lowering::Odds::likely);
        })
        .Case([&](ir::FenceOp fence) {
          b_.CreateFence(lowering::to_llvm(fence.getOrder()), scope_of(fence.getScope()));
          return Values{};
        })
        .Case([&](ir::BarrierOp) {
          if (ir::is_cube_barrier(op)) {
            b_.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all, {b_.getInt32(0)});
          } else {
            b_.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {warp_.mask});
          }
          return Values{};
        })
        .Case([&](ir::AssumeUniformOp) { return in; })
        .Case([&](ir::BallotOp) {
          return Values{b_.CreateZExt(warp_.ballot(in[0]), b_.getInt64Ty())};
        })
        .Case([&](ir::ShuffleOp) { return Values{warp_.shuffle(in[0], in[1])}; })
        .Case([&](ir::ReduceOp reduce) { return Values{warp_.reduce(reduce, in[0])}; })
        .Case([&](ir::ScanOp scan) { return Values{warp_.scan(scan, in[0])}; })
        .Case([&](ir::MatrixLoadOp load) { return emit_matrix_load(b_, load, in, unit()); })
        .Case([&](ir::MatrixMultiplyOp product) {
          return emit_matrix_multiply(b_, product, in, warp_.capability);
        })
        .Case([&](ir::CommentOp comment) {
          lowering::emit_comment(b_, comment.getText());
          return Values{};
        })
        .Case([&](ir::RoutineOp routine) {
          Value* result = emit_routine(b_, routine, in[0]);
          return result != nullptr ? Values{result} : lowering::emit_lanewise(b_, op, in);
        })
        .Default([&](mlir::Operation*) { return lowering::emit_computation(b_, op, in); });
  }

  Value* unit() {
    llvm::CallInst* id = b_.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_tid_x, {});
    id->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, ir::units_of(kernel_))});
    return id;
  }

  Value* position_of(ir::Coordinate which) {
    if (which == ir::Coordinate::unit) return unit();
    const unsigned axis = ir::axis_of(which);
    if (which >= ir::Coordinate::count_x) return function_->getArg(Words::cube_count + axis);
    static constexpr std::array<Intrinsic::ID, 3> block_ids{Intrinsic::nvvm_read_ptx_sreg_ctaid_x,
                                                            Intrinsic::nvvm_read_ptx_sreg_ctaid_y,
                                                            Intrinsic::nvvm_read_ptx_sreg_ctaid_z};
    return b_.CreateAdd(function_->getArg(Words::first_cube + axis),
                        b_.CreateZExt(b_.CreateIntrinsic(block_ids[axis], {}), b_.getInt64Ty()));
  }

  Value* shared_memory(std::uint64_t alignment) {
    if (shared_ == nullptr) {
      shared_ = new llvm::GlobalVariable(
          *function_->getParent(), llvm::ArrayType::get(b_.getInt8Ty(), 0), false,
          llvm::GlobalValue::ExternalLinkage, nullptr, "shared_arrays", nullptr,
          llvm::GlobalValue::NotThreadLocal, shared_space);
    }
    shared_->setAlignment(std::max(shared_->getAlign().valueOrOne(), llvm::Align(alignment)));
    return shared_;
  }

  Value* declare_local(ir::LocalOp array) {
    const std::uint64_t bytes = array.getCount() * ir::bytes_of(array.getElement());
    const llvm::Align alignment(ir::alignment_of(array));
    Value* base = lowering::allocate_on_stack(b_, bytes, alignment);
    // LLVM clears 128 bytes or more with a loop over single bytes.
    const std::uint64_t step = bytes <= 1024 ? 64 : bytes;
    for (std::uint64_t first = 0; first < bytes; first += step) {
      b_.CreateMemSet(b_.CreateConstGEP1_64(b_.getInt8Ty(), base, first), b_.getInt8(0),
                      std::min(step, bytes - first), llvm::commonAlignment(alignment, first));
    }
    return base;
  }

  llvm::SyncScope::ID scope_of(ir::SyncScope scope) {
    return b_.getContext().getOrInsertSyncScopeID(scope == ir::SyncScope::cube ? "block"
                                                                               : "device");
  }

  Values emit_access(mlir::Operation* op, const Values& in) {
    const mlir::Type element = ir::accessed_type(op);
    Value* address = lowering::address_of(b_, in[0], element, in[1]);
    const llvm::Align alignment = lowering::alignment_of(op->getOperand(0), element);
    if (auto load = llvm::dyn_cast<ir::LoadOp>(op))
      return {b_.CreateAlignedLoad(type_of(load), address, alignment)};
    if (llvm::isa<ir::StoreOp>(op)) {
      b_.CreateAlignedStore(in[3], address, alignment);
      return {};
    }
    if (auto atomic = llvm::dyn_cast<ir::AtomicOp>(op)) {
      return {in_order(atomic.getOrder(), atomic.getScope(), [&](lowering::Ordering relaxed) {
        if (atomic.getKind() == ir::Combiner::add && element.isF32() &&
            ir::space_of(atomic.getMemory()) == ir::Space::global) {
          return emit_exact_atomic_add(b_, address, in[3], relaxed);
        }
        return lowering::emit_atomic(b_, atomic.getKind(), address, in[3], relaxed);
      })};
    }
    auto exchange = llvm::cast<ir::CompareExchangeOp>(op);
    return {in_order(exchange.getOrder(), exchange.getScope(), [&](lowering::Ordering relaxed) {
      return lowering::emit_compare_exchange(b_, address, in[3], in[4], relaxed);
    })};
  }

  /// LLVM drops the order of a read-modify-write for PTX, so fences give it.
  Value* in_order(ir::Order order, ir::SyncScope scope,
                  llvm::function_ref<Value*(lowering::Ordering)> atomic) {
    const llvm::AtomicOrdering wanted = lowering::to_llvm(order);
    if (llvm::isReleaseOrStronger(wanted)) b_.CreateFence(wanted, scope_of(scope));
    Value* result = atomic({llvm::AtomicOrdering::Monotonic, scope_of(scope)});
    if (llvm::isAcquireOrStronger(wanted))
      b_.CreateFence(llvm::AtomicOrdering::Acquire, scope_of(scope));
    return result;
  }

  /// The lanes of `mask` for which the condition holds, if anything inside `op` needs to know.
  Value* narrowed(mlir::Operation* op, Value* mask, Value* condition) {
    return parts_warp_.contains(op) ? Warp{b_, mask, warp_.capability}.ballot(condition) : mask;
  }

  Values emit_if(scf::IfOp branch, Value* condition) {
    Value* taking = narrowed(branch, warp_.mask, condition);
    Value* others = parts_warp_.contains(branch) ? b_.CreateXor(warp_.mask, taking) : warp_.mask;
    return lowering::choose(
        b_, condition, [&] { return run(branch.thenBlock(), taking); },
        [&] { return run(branch.elseBlock(), others); });
  }

  // A loop that parts the warp carries its mask as its last value.
  Value* mask_in(mlir::Operation* loop, const Values& state) {
    return parts_warp_.contains(loop) ? state.back() : warp_.mask;
  }

  Values emit_for(scf::ForOp loop, const Values& in) {
    const lowering::Bounds bounds{in[0], in[1], in[2], !loop.getUnsignedCmp()};
    Values initial(llvm::drop_begin(in, 3));
    initial.push_back(narrowed(loop, warp_.mask, bounds.enters(b_)));
    Values results = lowering::count(b_, bounds, initial, [&](Value* counter, const Values& state) {
      values_[loop.getInductionVar()] = counter;
      bind(loop.getRegionIterArgs(), llvm::ArrayRef(state).drop_back());
      Values next = run(loop.getBody(), mask_in(loop, state));
      next.push_back(narrowed(loop, mask_in(loop, state), bounds.goes_on_after(b_, counter)));
      return next;
    });
    results.pop_back();
    return results;
  }

  Values emit_while(scf::WhileOp loop, Values initial) {
    initial.push_back(warp_.mask);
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
  llvm::Function* function_;
  SourceLines lines_{*function_};
  lowering::Builder b_;
  Warp warp_;
  /// The branches and loops that a warp may take two ways, with a warp operation inside.
  llvm::DenseSet<mlir::Operation*> parts_warp_;
  ValueMap values_;
  ValueMap lengths_;
  AsyncEmitter async_;
  Value* warp_number_ = nullptr;
  llvm::GlobalVariable* shared_ = nullptr;
};

}  // namespace

Code generate(ir::Kernel kernel, const Processor& processor, const Dump& dump) {
  initialise_nvptx();
  lowering::MachineDescription description = processor.machine;
  // No later GPU takes this PTX, so only the kernels that need it ask for it.
  if (uses_warpgroups(kernel)) description.processor += 'a';
  llvm::TargetMachine& machine = lowering::machine_for(description);
  std::vector<trace::BoxTensor> tensors = box_tensors_of(kernel);
  llvm::LLVMContext context;
  const std::unique_ptr<llvm::Module> module = lowering::make_module(context, machine);
  llvm::Function* entry = declare_entry(*module, kernel, tensors.size());
  Generator(kernel, processor, entry).emit_function();
  lowering::optimise(*module, machine, lowering::RuntimeUnrolling::on, dump);
  split_wide_copies(*entry);
  const std::string ptx = lowering::emit_code(*module, machine, llvm::CodeGenFileType::AssemblyFile,
                                              forbid_unsafe_unrolling);
  Code code{avoid_assembler_faults(hoist_unrolling_marks(ptx)), entry_name(kernel),
            std::move(tensors)};
  if (dump) dump("ptx", code.ptx);
  return code;
}

}  // namespace cubist::cuda
