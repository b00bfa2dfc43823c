#include "compiler/llvm/amdgpu/architecture.hpp"

#include <llvm/ADT/TypeSwitch.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/MemoryModelRelaxationAnnotations.h>
#include <llvm/Support/AMDGPUAddrSpace.h>

#include "compiler/llvm/amdgpu/approximations.hpp"
#include "compiler/llvm/amdgpu/pins.hpp"
#include "compiler/llvm/amdgpu/plane_matrices.hpp"
#include "compiler/llvm/simt/plane.hpp"

namespace cubist::amdgpu {
namespace {

namespace Intrinsic = llvm::Intrinsic;  // NOLINT(readability-identifier-naming)
using llvm::AtomicOrdering;
using llvm::Value;
using lowering::Values;
using Results = std::optional<Values>;

constexpr llvm::StringLiteral opaque_prefix = "cubist.opaque.";

class Amd : public simt::Architecture {
 public:
  Amd(ir::Kernel kernel, llvm::Function* entry, const Processor& processor)
      : Architecture(entry, {.global_space = llvm::AMDGPUAS::GLOBAL_ADDRESS,
                             .shared_space = llvm::AMDGPUAS::LOCAL_ADDRESS,
                             .cube_scope = "workgroup",
                             .device_scope = "agent",
                             .may_hoist_loads = true}),
        kernel_(kernel),
        layouts_(matrix_layouts_of(processor.family)),
        workarounds_(processor.workarounds) {}

  Value* unit() override {
    llvm::CallInst* id = b.CreateIntrinsic(Intrinsic::amdgcn_workitem_id_x, {});
    id->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, ir::units_of(kernel_))});
    return id;
  }

  Value* cube(unsigned axis) override {
    static constexpr std::array<Intrinsic::ID, 3> workgroup_ids{Intrinsic::amdgcn_workgroup_id_x,
                                                                Intrinsic::amdgcn_workgroup_id_y,
                                                                Intrinsic::amdgcn_workgroup_id_z};
    return b.CreateIntrinsic(workgroup_ids[axis], {});
  }

  void sync_cube() override { barrier(Intrinsic::amdgcn_s_barrier, traits.cube_scope); }
  void sync_plane(Value* /*mask*/) override {
    barrier(Intrinsic::amdgcn_wave_barrier, "wavefront");
  }

  /// More lanes than those of the mask may run together, such as those that left a loop earlier.
  Value* ballot(Value* mask, Value* condition) override {
    return b.CreateAnd(b.CreateIntrinsic(Intrinsic::amdgcn_ballot, {mask->getType()}, {condition}),
                       mask);
  }
  Value* shuffle(Value* /*mask*/, Value* word, Value* source) override {
    return b.CreateIntrinsic(Intrinsic::amdgcn_ds_bpermute, {b.CreateShl(source, 2), word});
  }
  Value* butterfly(Value* mask, Value* word, unsigned distance) override {
    return shuffle(mask, word, b.CreateXor(lane(), distance));
  }

  /// Inline assembly would count as a use, at which LLVM waits for the load.
  Value* opaque(Value* value) override {
    llvm::Function*& identity = identities_[value->getType()];
    if (identity == nullptr) {
      identity = llvm::Function::Create(
          llvm::FunctionType::get(value->getType(), value->getType(), false),
          llvm::Function::ExternalLinkage, opaque_prefix, b.GetInsertBlock()->getModule());
      identity->setDoesNotThrow();
      identity->setDoesNotAccessMemory();
      identity->setWillReturn();
    }
    return b.CreateCall(identity, value);
  }

  Value* atomic(ir::Access op, Value* address, lowering::Ordering ordering) override {
    auto update = llvm::dyn_cast<ir::AtomicOp>(*op);
    if (update && update.getKind() == ir::Combiner::add && update.getType().isFloat() &&
        workarounds_.has(Workaround::diverge_float_atomic_addresses))
      address = pin(b, address);
    Value* result = Architecture::atomic(op, address, ordering);
    if (llvm::isAcquireOrStronger(ordering.order)) forbid_scalar_loads();
    return result;
  }

  Results emit(mlir::Operation* op, const Values& in, const simt::Plane& /*plane*/) override {
    return llvm::TypeSwitch<mlir::Operation*, Results>(op)
        .Case(
            [&](ir::MatrixLoadOp load) { return emit_matrix_load(b, load, in, layouts_, lane()); })
        .Case([&](ir::MatrixStoreOp store) {
          emit_matrix_store(b, store, in, layouts_, lane());
          return Values{};
        })
        .Case([&](ir::MatrixMultiplyOp product) {
          return emit_matrix_multiply(b, product, in, layouts_, lane(), workarounds_);
        })
        .Case([&](ir::RoutineOp routine) -> Results {
          Value* result = emit_approximation(b, routine, in[0]);
          return result != nullptr ? Results(Values{result}) : std::nullopt;
        })
        .Case([&](ir::BarrierOp sync) -> Results {
          if (sync.getKind() != ir::BarrierKind::cube) return std::nullopt;
          // Loads from buffers stay in flight across it.
          barrier(Intrinsic::amdgcn_s_barrier, traits.cube_scope,
                  llvm::MMRAMetadata::getTagMD(b.getContext(), "amdgpu-synchronize-as", "local"));
          return Values{};
        })
        .Case([&](ir::FenceOp fence) {
          if (llvm::isAcquireOrStronger(lowering::to_llvm(fence.getOrder()))) forbid_scalar_loads();
          return std::nullopt;
        })
        .Default(std::nullopt);
  }

 private:
  Value* lane() { return b.CreateAnd(unit(), layouts_.plane_size - 1); }

  /// The instruction only waits. The fences order memory: all of it, or the `spaces` named.
  void barrier(Intrinsic::ID instruction, llvm::StringRef scope, llvm::MDNode* spaces = nullptr) {
    const auto fence = [&](AtomicOrdering order) {
      b.CreateFence(order, b.getContext().getOrInsertSyncScopeID(scope))
          ->setMetadata(llvm::LLVMContext::MD_mmra, spaces);
    };
    fence(AtomicOrdering::Release);
    b.CreateIntrinsic(instruction, {});
    fence(AtomicOrdering::Acquire);
  }

  void forbid_scalar_loads() {
    if (workarounds_.has(Workaround::clobber_memory_at_acquires)) clobber_memory(b);
  }

  ir::Kernel kernel_;
  const MatrixLayouts& layouts_;
  Workarounds workarounds_;
  llvm::DenseMap<llvm::Type*, llvm::Function*> identities_;
};

}  // namespace

std::unique_ptr<simt::Architecture> make_architecture(ir::Kernel kernel, llvm::Function* entry,
                                                      const Processor& processor) {
  return std::make_unique<Amd>(kernel, entry, processor);
}

void remove_opaque_calls(llvm::Module& module) {
  for (llvm::Function& function : llvm::make_early_inc_range(module)) {
    if (!function.getName().starts_with(opaque_prefix)) continue;
    for (llvm::User* user : llvm::make_early_inc_range(function.users())) {
      user->replaceAllUsesWith(user->getOperand(0));
      llvm::cast<llvm::Instruction>(user)->eraseFromParent();
    }
    function.eraseFromParent();
  }
}

}  // namespace cubist::amdgpu
