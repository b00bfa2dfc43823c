#include "compiler/llvm/nvptx/architecture.hpp"

#include <llvm/ADT/TypeSwitch.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "compiler/analysis/uniformity.hpp"
#include "compiler/llvm/lanewise.hpp"
#include "compiler/llvm/nvptx/async.hpp"
#include "compiler/llvm/nvptx/instructions.hpp"
#include "compiler/llvm/nvptx/plane_matrices.hpp"
#include "compiler/llvm/simt/plane.hpp"

namespace cubist::nvptx {
namespace {

namespace Intrinsic = llvm::Intrinsic;  // NOLINT(readability-identifier-naming)
using llvm::Value;
using lowering::Values;

constexpr unsigned warp_size = 32;

std::optional<Intrinsic::ID> integer_reduction(ir::Combiner kind) {
  switch (kind) {
    case ir::Combiner::add: return Intrinsic::nvvm_redux_sync_add;
    case ir::Combiner::minimum: return Intrinsic::nvvm_redux_sync_min;
    case ir::Combiner::maximum: return Intrinsic::nvvm_redux_sync_max;
    case ir::Combiner::umin: return Intrinsic::nvvm_redux_sync_umin;
    case ir::Combiner::umax: return Intrinsic::nvvm_redux_sync_umax;
    default: return std::nullopt;
  }
}

class Nvidia : public simt::Architecture {
 public:
  Nvidia(ir::Kernel kernel, llvm::Function* entry, int capability)
      : Architecture(entry, {.global_space = llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL,
                             .shared_space = llvm::NVPTXAS::ADDRESS_SPACE_SHARED,
                             .cube_scope = "block",
                             .device_scope = "device",
                             // A hoisted load would pass PDL's wait for the previous kernel.
                             .may_hoist_loads = !starts_early(kernel)}),
        kernel_(kernel),
        capability_(capability),
        async_(b, kernel, values) {}

  Value* unit() override {
    llvm::CallInst* id = b.CreateIntrinsic(Intrinsic::nvvm_read_ptx_sreg_tid_x, {});
    id->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, ir::units_of(kernel_))});
    return id;
  }

  Value* cube(unsigned axis) override {
    static constexpr std::array<Intrinsic::ID, 3> block_ids{Intrinsic::nvvm_read_ptx_sreg_ctaid_x,
                                                            Intrinsic::nvvm_read_ptx_sreg_ctaid_y,
                                                            Intrinsic::nvvm_read_ptx_sreg_ctaid_z};
    return b.CreateIntrinsic(block_ids[axis], {});
  }

  void sync_cube() override {
    b.CreateIntrinsic(Intrinsic::nvvm_barrier_cta_sync_aligned_all, {b.getInt32(0)});
  }
  void sync_plane(Value* mask) override {
    b.CreateIntrinsic(Intrinsic::nvvm_bar_warp_sync, {mask});
  }

  Value* ballot(Value* mask, Value* condition) override {
    return b.CreateIntrinsic(Intrinsic::nvvm_vote_ballot_sync, {mask, condition});
  }
  Value* shuffle(Value* mask, Value* word, Value* source) override {
    return b.CreateIntrinsic(Intrinsic::nvvm_shfl_sync_idx_i32,
                             {mask, word, source, b.getInt32(warp_size - 1)});
  }
  Value* butterfly(Value* mask, Value* word, unsigned distance) override {
    return b.CreateIntrinsic(Intrinsic::nvvm_shfl_sync_bfly_i32,
                             {mask, word, b.getInt32(distance), b.getInt32(warp_size - 1)});
  }

  Value* opaque(Value* value) override { return emit_opaque(b, value); }

  /// LLVM drops the order of a read-modify-write for PTX, so fences give it.
  Value* atomic(ir::Access op, Value* address, lowering::Ordering ordering) override {
    if (llvm::isReleaseOrStronger(ordering.order)) b.CreateFence(ordering.order, ordering.scope);
    const lowering::Ordering relaxed{llvm::AtomicOrdering::Monotonic, ordering.scope};
    auto update = llvm::dyn_cast<ir::AtomicOp>(*op);
    const bool flushes = update && update.getKind() == ir::Combiner::add &&
                         update.getType().isF32() &&
                         ir::space_of(op.getMemory()) == ir::Space::global;
    Value* result = flushes
                        ? emit_exact_atomic_add(b, address, values.at(update.getValue()), relaxed)
                        : Architecture::atomic(op, address, relaxed);
    if (llvm::isAcquireOrStronger(ordering.order))
      b.CreateFence(llvm::AtomicOrdering::Acquire, ordering.scope);
    return result;
  }

  void begin_kernel(const simt::Plane& plane) override {
    // After a shuffle ptxas knows that a value is warp-uniform, and keeps it in uniform registers,
    // from which wgmma takes its descriptors.
    if (uses_warpgroups(kernel_))
      warp_number_ = plane.shuffle(b.CreateLShr(unit(), 5), b.getInt32(0));
    async_.begin_function();
  }

  std::optional<Values> emit(mlir::Operation* op, const Values& in,
                             const simt::Plane& plane) override {
    if (std::optional<Values> results = async_.emit(op)) return results;
    if (auto load = llvm::dyn_cast<ir::MatrixLoadOp>(op))
      return emit_matrix_load(b, load, in, unit());
    if (auto product = llvm::dyn_cast<ir::MatrixMultiplyOp>(op))
      return emit_matrix_multiply(b, product, in, capability_);
    Value* result =
        llvm::TypeSwitch<mlir::Operation*, Value*>(op)
            .Case([&](ir::RoutineOp routine) { return emit_routine(b, routine, in[0]); })
            .Case([&](ir::ReduceOp reduce) { return reduce_at_once(reduce, in[0], plane.mask); })
            .Default([&](mlir::Operation*) { return from_warp_number(op); });
    return result != nullptr ? std::optional(Values{result}) : std::nullopt;
  }

 private:
  Value* reduce_at_once(ir::ReduceOp op, Value* value, Value* mask) {
    const std::optional<Intrinsic::ID> instruction = integer_reduction(op.getKind());
    if (!instruction || capability_ < 80 || !op.getType().isInteger(32)) return nullptr;
    return b.CreateIntrinsic(*instruction, {value, mask});
  }

  Value* from_warp_number(mlir::Operation* op) {
    if (warp_number_ == nullptr || op->getNumResults() != 1) return nullptr;
    const std::uint64_t divisor = analysis::unit_divisor(op->getResult(0));
    if (divisor == 0 || divisor % warp_size != 0) return nullptr;
    return b.CreateZExt(b.CreateUDiv(warp_number_, b.getInt32(divisor / warp_size)),
                        lowering::to_llvm(b.getContext(), op->getResult(0).getType()));
  }

  ir::Kernel kernel_;
  int capability_;
  AsyncEmitter async_;
  Value* warp_number_ = nullptr;
};

}  // namespace

std::unique_ptr<simt::Architecture> make_architecture(ir::Kernel kernel, llvm::Function* entry,
                                                      int capability) {
  return std::make_unique<Nvidia>(kernel, entry, capability);
}

}  // namespace cubist::nvptx
