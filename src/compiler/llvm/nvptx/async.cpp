#include "compiler/llvm/nvptx/async.hpp"

#include <llvm/ADT/TypeSwitch.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/Support/NVPTXAddrSpace.h>
#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

#include "compiler/llvm/lanewise.hpp"
#include "compiler/llvm/memory.hpp"
#include "compiler/llvm/nvptx/assembly.hpp"

namespace cubist::nvptx {
namespace {

using llvm::Twine;
using llvm::Value;
using lowering::Values;

constexpr std::uint64_t barrier_bytes = 8;

/// Whether the operation can neither touch a buffer nor store, other than to initialise mbarriers.
bool only_sets_up(mlir::Operation& op) {
  return llvm::isa<ir::InitBarriersOp, ir::BarrierOp, ir::ClusterBarrierOp, ir::SharedOp,
                   ir::LocalOp>(op) ||
         (mlir::isMemoryEffectFree(&op) && !op.hasTrait<mlir::OpTrait::IsTerminator>());
}

mlir::Operation* end_of_set_up(ir::Kernel kernel) {
  return &*llvm::find_if_not(kernel.front(), only_sets_up);  // at the latest, the return
}

bool has_checked_box_load(ir::Kernel kernel) {
  bool found = false;
  kernel.walk(
      [&](ir::LoadBoxOp load) { found |= !mlir::matchPattern(load.getGuard(), mlir::m_One()); });
  return found;
}

void wait_for_kernel_before(lowering::Builder& builder) {
  emit_assembly(builder, "griddepcontrol.wait;\n\tgriddepcontrol.launch_dependents;");
}

}  // namespace

std::vector<trace::BoxTensor> box_tensors_of(ir::Kernel kernel) {
  std::vector<trace::BoxTensor> tensors;
  kernel.walk([&](mlir::Operation* op) {
    if (!llvm::isa<ir::LoadBoxOp, ir::StoreBoxOp>(op)) return;
    const trace::BoxTensor tensor = ir::box_tensor_of(op);
    if (!llvm::is_contained(tensors, tensor)) tensors.push_back(tensor);
  });
  return tensors;
}

AsyncEmitter::AsyncEmitter(lowering::Builder& builder, ir::Kernel kernel, const ValueMap& values)
    : b_(builder),
      kernel_(kernel),
      values_(values),
      tensors_(box_tensors_of(kernel)),
      may_drop_loads_(has_checked_box_load(kernel)) {}

std::optional<Values> AsyncEmitter::emit(mlir::Operation* op) {
  if (op == first_dependent_) wait_for_kernel_before(b_);
  return llvm::TypeSwitch<mlir::Operation*, std::optional<Values>>(op)
      .Case<ir::CopyAsyncOp, ir::ArriveOp, ir::RemoteArriveOp, ir::AwaitPhaseOp, ir::NamedBarrierOp,
            ir::StoreBoxOp, ir::WarpgroupMultiplyOp, ir::RemoteStoreOp>([&](auto guarded) {
        const auto body = [&] {
          emit(guarded);
          return Values{};
        };
        return lowering::choose(b_, in(guarded.getGuard()), body, nullptr, lowering::Odds::likely);
      })
      .Case<ir::AsyncCommitOp, ir::AsyncWaitOp, ir::AsyncFenceOp, ir::InitBarriersOp,
            ir::ClusterBarrierOp, ir::StoreMatricesOp, ir::SetRegistersOp>([&](auto plain) {
        emit(plain);
        return Values{};
      })
      .Case([&](ir::LoadBoxOp load) { return emit_checked(load); })
      .Case([&](ir::RemoteLoadOp load) { return emit_remote_load(load); })
      .Case([&](ir::InlinePtxOp ptx) { return emit_inline(ptx); })
      .Default([](mlir::Operation*) { return std::nullopt; });
}

Value* AsyncEmitter::address(mlir::Value memory, mlir::Value index, std::uint64_t bytes) {
  return b_.CreateGEP(llvm::ArrayType::get(b_.getInt8Ty(), bytes), in(memory), in(index));
}

void AsyncEmitter::in_first_unit(llvm::function_ref<void()> body) {
  Value* unit = b_.CreateIntrinsic(llvm::Intrinsic::nvvm_read_ptx_sreg_tid_x, {});
  lowering::choose(b_, b_.CreateIsNull(unit), [&] {
    body();
    return Values{};
  });
}

// cp.async

void AsyncEmitter::emit(ir::CopyAsyncOp op) {
  const unsigned bytes = op.getBytes();
  // Only copies of 16 bytes can bypass L1.
  const std::string start = std::string("cp.async.") + (bytes == 16 ? "cg" : "ca") +
                            ".shared.global [$0], [$1], " + std::to_string(bytes);
  Values inputs{address(op.getMemory(), op.getIndex(), bytes),
                address(op.getSource(), op.getSourceIndex(), bytes)};
  Value* reads = in(op.getSourceGuard());
  if (reads == b_.getTrue()) {
    emit_assembly(b_, start + ";", {inputs});
    return;
  }
  inputs.push_back(b_.CreateSelect(reads, b_.getInt32(bytes), b_.getInt32(0)));
  emit_assembly(b_, start + ", $2;", {inputs});
}

void AsyncEmitter::emit(ir::AsyncCommitOp op) {
  emit_assembly(b_, op.getKind() == ir::Pending::copies ? "cp.async.commit_group;"
                                                        : "cp.async.bulk.commit_group;");
}

void AsyncEmitter::emit(ir::AsyncWaitOp op) {
  if (op.getKind() == ir::Pending::products) {
    wait_for_products(op);
    return;
  }
  static constexpr std::array names{"cp.async.wait_group ", "cp.async.bulk.wait_group.read ",
                                    "cp.async.bulk.wait_group "};
  emit_assembly(b_, names[static_cast<std::size_t>(op.getKind())] + Twine(op.getPending()) + ";");
}

void AsyncEmitter::emit(ir::AsyncFenceOp /*op*/) {
  emit_assembly(b_, "fence.proxy.async.shared::cta;");
}

// Barriers

void AsyncEmitter::emit(ir::InitBarriersOp op) {
  in_first_unit([&] {
    for (unsigned k = 0; k < op.getCount(); ++k) {
      emit_assembly(b_,
                    "mbarrier.init.shared::cta.b64 [$0 + " + Twine(k * barrier_bytes) + "], " +
                        Twine(op.getArrivals()) + ";",
                    {in(op.getMemory())});
    }
    emit_assembly(b_, "fence.mbarrier_init.release.cluster;");
  });
}

void AsyncEmitter::emit(ir::ArriveOp op) {
  Value* barrier = address(op.getMemory(), op.getIndex(), barrier_bytes);
  if (op.getBytes()) {
    emit_assembly(b_, "mbarrier.arrive.expect_tx.shared::cta.b64 _, [$0], $1;",
                  {{barrier, in(op.getBytes())}});
  } else {
    emit_assembly(b_, "mbarrier.arrive.shared::cta.b64 _, [$0];", {barrier});
  }
}

void AsyncEmitter::emit(ir::RemoteArriveOp op) {
  emit_assembly(b_, "mbarrier.arrive.shared::cluster.b64 _, [$0];",
                {remote(address(op.getMemory(), op.getIndex(), barrier_bytes), op.getRank())});
}

void AsyncEmitter::emit(ir::AwaitPhaseOp op) {
  Values inputs{address(op.getMemory(), op.getIndex(), barrier_bytes), in(op.getParity())};
  if (!may_drop_loads_) {
    emit_assembly(b_,
                  "{ .reg .pred ended;\n"
                  "again: mbarrier.try_wait.parity.shared::cta.b64 ended, [$0], $1;\n"
                  "\t@!ended bra again; }",
                  {inputs});
    return;
  }
  // Once a dropped TMA load's bytes are lost, an mbarrier wait that lasts a second is assumed to be
  // waiting for them, and traps.
  inputs.push_back(lost_bytes_flag());
  emit_assembly(b_,
                "{ .reg .pred p; .reg .b32 lost; .reg .b64 start, waited;\n"
                "\tmbarrier.try_wait.parity.shared::cta.b64 p, [$0], $1; @p bra ended;\n"
                "\tmov.u64 start, %globaltimer;\n"
                "again: mbarrier.try_wait.parity.shared::cta.b64 p, [$0], $1; @p bra ended;\n"
                "\tmov.u64 waited, %globaltimer; sub.u64 waited, waited, start;\n"
                "\tsetp.lt.u64 p, waited, 1000000000; @p bra again;\n"
                "\tld.volatile.global.u32 lost, [$2]; setp.eq.u32 p, lost, 0; @p bra again;\n"
                "\ttrap;\n"
                "ended: }",
                {inputs});
}

void AsyncEmitter::emit(ir::NamedBarrierOp op) {
  emit_assembly(b_,
                (op.getWaits() ? "bar.sync $0, " : "bar.arrive $0, ") + Twine(op.getUnits()) + ";",
                {in(op.getId())});
}

// TMA

Value* AsyncEmitter::tensor_map(std::size_t number) {
  llvm::Function* function = b_.GetInsertBlock()->getParent();
  return function->getArg(function->arg_size() - tensors_.size() + number);
}

Value* AsyncEmitter::tensor_map(mlir::Operation* box_copy) {
  return tensor_map(llvm::find(tensors_, ir::box_tensor_of(box_copy)) - tensors_.begin());
}

void AsyncEmitter::begin_function() {
  if (starts_early(kernel_)) first_dependent_ = end_of_set_up(kernel_);
  // Under PDL even an empty kernel must wait, or the next would overtake the previous one.
  if (first_dependent_ == kernel_.front().getTerminator()) wait_for_kernel_before(b_);
  if (tensors_.empty()) return;
  in_first_unit([&] {
    for (std::size_t k = 0; k < tensors_.size(); ++k) {
      emit_assembly(b_, "prefetch.tensormap [$0];", {tensor_map(k)});
    }
  });
}

/// TMA kills the CUDA context on an address that is not a multiple of 128, so it is rounded down.
Value* AsyncEmitter::box_address(mlir::Value memory, mlir::Value offset) {
  Value* step = llvm::ConstantInt::getSigned(in(offset)->getType(), -128);
  return b_.CreatePtrAdd(in(memory), b_.CreateAnd(in(offset), step));
}

/// From the last axis to the first. TMA kills the CUDA context if the box's start is not at a
/// multiple of 16 bytes, or is negative in a store; such a box is moved out of the tensor.
Values AsyncEmitter::corner_of(mlir::ValueRange coordinates, unsigned element_bytes, bool stores) {
  Value* outside = b_.getInt32(cubist::detail::max_box_extent);
  Values corner;
  for (const mlir::Value coordinate : llvm::reverse(coordinates)) {
    Value* position = in(coordinate);
    if (corner.empty()) {
      position = b_.CreateSelect(b_.CreateIsNull(b_.CreateAnd(position, (16 / element_bytes) - 1)),
                                 position, outside);
    }
    corner.push_back(stores ? b_.CreateBinaryIntrinsic(llvm::Intrinsic::umin, position, outside)
                            : position);
  }
  return corner;
}

void AsyncEmitter::emit(ir::LoadBoxOp op) {
  const std::size_t rank = op.getBox().size();
  Values inputs{box_address(op.getMemory(), op.getOffset()), tensor_map(op),
                address(op.getBarriers(), op.getBarrier(), barrier_bytes),
                b_.CreateTrunc(in(op.getRanks()), b_.getInt16Ty())};
  inputs.append(corner_of(op.getCoordinates(), op.getElementBytes(), false));
  const bool is_multicast = op.getMulticast();
  if (is_multicast) inputs[3] = b_.CreateAnd(inputs[3], (1U << ir::cluster_size_of(kernel_)) - 1);
  emit_assembly(b_,
                "cp.async.bulk.tensor." + Twine(rank) +
                    "d.shared::cluster.global.mbarrier::complete_tx::bytes" +
                    (is_multicast ? ".multicast::cluster" : "") + " [$0], [$1, {" +
                    operand_list(4, rank) + "}], [$2]" + (is_multicast ? ", $3;" : ";"),
                {inputs});
}

/// A word that is set when a TMA load is dropped and has no mbarrier to complete its bytes on.
Value* AsyncEmitter::lost_bytes_flag() {
  llvm::Module& module = *b_.GetInsertBlock()->getModule();
  constexpr llvm::StringRef name = "lost_bytes";
  return module.getOrInsertGlobal(name, b_.getInt32Ty(), [&] {
    return new llvm::GlobalVariable(
        module, b_.getInt32Ty(), false, llvm::GlobalValue::InternalLinkage, b_.getInt32(0), name,
        nullptr, llvm::GlobalValue::NotThreadLocal, llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL);
  });
}

/// Completes the bytes on the mbarrier without the copy, in each destination cube.
void AsyncEmitter::count_bytes_of(ir::LoadBoxOp dropped) {
  std::uint64_t bytes = dropped.getElementBytes();
  for (const std::int32_t extent : dropped.getBox()) bytes *= extent;
  Value* barrier = address(dropped.getBarriers(), dropped.getBarrier(), barrier_bytes);
  const std::string start = "mbarrier.complete_tx.relaxed.cluster.shared::";
  if (!dropped.getMulticast()) {
    emit_assembly(b_, start + "cta.b64 [$0], " + Twine(bytes) + ";", {barrier});
    return;
  }
  for (unsigned rank = 0; rank < ir::cluster_size_of(kernel_); ++rank) {
    lowering::choose(b_, b_.CreateIsNotNull(b_.CreateAnd(in(dropped.getRanks()), 1U << rank)), [&] {
      Value* theirs = b_.CreateIntrinsic(llvm::Intrinsic::nvvm_mapa_shared_cluster,
                                         {barrier, b_.getInt32(rank)});
      emit_assembly(b_, start + "cluster.b64 [$0], " + Twine(bytes) + ";", {theirs});
      return Values{};
    });
  }
}

Values AsyncEmitter::emit_checked(ir::LoadBoxOp op) {
  const auto load = [&] {
    emit(op);
    return Values{};
  };
  const auto drop = [&] {
    Value* index = in(op.getBarrier());
    return lowering::choose(
        b_, b_.CreateICmpNE(index, llvm::Constant::getAllOnesValue(index->getType())),
        [&] {
          count_bytes_of(op);
          return Values{};
        },
        [&] {
          b_.CreateStore(b_.getInt32(1), lost_bytes_flag(), true);
          return Values{};
        });
  };
  return lowering::choose(b_, in(op.getGuard()), load, drop, lowering::Odds::likely);
}

void AsyncEmitter::emit(ir::StoreBoxOp op) {
  const std::size_t rank = op.getBox().size();
  Values inputs{box_address(op.getMemory(), op.getOffset()), tensor_map(op)};
  inputs.append(corner_of(op.getCoordinates(), op.getElementBytes(), true));
  emit_assembly(b_,
                "cp.async.bulk.tensor." + Twine(rank) + "d.global.shared::cta.bulk_group [$1, {" +
                    operand_list(2, rank) + "}], [$0];",
                {inputs});
}

// Clusters

Value* AsyncEmitter::remote(Value* address, mlir::Value rank) {
  return b_.CreateIntrinsic(llvm::Intrinsic::nvvm_mapa_shared_cluster, {address, in(rank)});
}

void AsyncEmitter::emit(ir::ClusterBarrierOp op) {
  // A release waits for the whole memory system. Newly initialised mbarriers have a lighter fence
  // of their own.
  const bool follows_stores =
      op->getParentOp() != kernel_ || end_of_set_up(kernel_)->isBeforeInBlock(op);
  emit_assembly(b_, Twine("barrier.cluster.arrive") + (follows_stores ? "" : ".relaxed") +
                        ";\n\tbarrier.cluster.wait;");
}

void AsyncEmitter::emit(ir::RemoteStoreOp op) {
  const mlir::Type type = op.getValue().getType();
  b_.CreateAlignedStore(
      in(op.getValue()),
      remote(address(op.getMemory(), op.getIndex(), ir::bytes_of(type)), op.getRank()),
      lowering::alignment_of(op.getMemory(), type));
}

Values AsyncEmitter::emit_remote_load(ir::RemoteLoadOp op) {
  const mlir::Type type = op.getType();
  return lowering::choose(b_, in(op.getGuard()), [&] {
    return Values{b_.CreateAlignedLoad(
        lowering::to_llvm(b_.getContext(), type),
        remote(address(op.getMemory(), op.getIndex(), ir::bytes_of(type)), op.getRank()),
        lowering::alignment_of(op.getMemory(), type))};
  });
}

Values AsyncEmitter::emit_inline(ir::InlinePtxOp op) {
  Values inputs;
  for (std::size_t k = 0; k < op.getInputs().size(); ++k) {
    const mlir::Value input = op.getInputs()[k];
    const bool is_memory = llvm::isa<ir::MemoryType>(input.getType());
    inputs.push_back(is_memory ? address(input, op.getInputs()[++k], 1) : in(input));
  }
  if (!op.getResult()) return emit_assembly(b_, op.getText(), {inputs});
  llvm::Type* type = lowering::to_llvm(b_.getContext(), op.getResult().getType());
  const llvm::SmallVector<llvm::Type*> types(ir::lanes_of(op.getResult().getType()),
                                             type->getScalarType());
  Values lanes = emit_assembly(b_, op.getText(), {inputs, types});
  if (!type->isVectorTy()) return lanes;
  Value* vector = llvm::PoisonValue::get(type);
  for (const auto [k, lane] : llvm::enumerate(lanes))
    vector = b_.CreateInsertElement(vector, lane, k);
  return {vector};
}

}  // namespace cubist::nvptx
