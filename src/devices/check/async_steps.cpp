#include "devices/check/async_steps.hpp"

#include <llvm/ADT/TypeSwitch.h>

namespace cubist::check {

std::optional<AsyncStep> translate_async(mlir::Operation* op, const Names& names) {
  const auto& use = names.use;
  const auto place = [&](mlir::Value memory, mlir::Value index, mlir::Value guard) {
    return Place{names.array(memory), use(index), use(guard), names.line()};
  };
  const auto place_of = [&](auto access) {
    return place(access.getMemory(), access.getIndex(), access.getGuard());
  };
  const auto box_of = [&](auto copy) {
    CopyBox step{ir::box_tensor_of(copy),
                 {},
                 place(copy.getMemory(), copy.getOffset(), copy.getGuard()),
                 {},
                 {}};
    for (const mlir::Value coordinate : copy.getCoordinates())
      step.corner.push_back(use(coordinate));
    return step;
  };
  return llvm::TypeSwitch<mlir::Operation*, std::optional<AsyncStep>>(op)
      .Case([&](ir::CopyAsyncOp copy) {
        return CopyAsync{place_of(copy),
                         place(copy.getSource(), copy.getSourceIndex(), copy.getSourceGuard()),
                         copy.getBytes()};
      })
      .Case([](ir::AsyncCommitOp commit) { return Commit{commit.getKind()}; })
      .Case([](ir::AsyncWaitOp wait) { return WaitForGroups{wait.getKind(), wait.getPending()}; })
      .Case([](ir::AsyncFenceOp) { return AsyncFence{}; })
      .Case([&](ir::InitBarriersOp init) {
        return InitBarriers{names.array(init.getMemory()), init.getCount(), init.getArrivals(),
                            names.line()};
      })
      .Case([&](ir::ArriveOp arrive) {
        Arrive step{place_of(arrive), {}, {}};
        if (arrive.getBytes()) step.bytes = use(arrive.getBytes());
        return step;
      })
      .Case([&](ir::RemoteArriveOp arrive) {
        return Arrive{place_of(arrive), {}, use(arrive.getRank())};
      })
      .Case(
          [&](ir::AwaitPhaseOp wait) { return AwaitPhase{place_of(wait), use(wait.getParity())}; })
      .Case([&](ir::NamedBarrierOp barrier) {
        return Gather{use(barrier.getId()), use(barrier.getGuard()), barrier.getUnits(),
                      barrier.getWaits(), names.line()};
      })
      .Case([&](ir::ClusterBarrierOp) {
        auto kernel = op->getParentOfType<ir::Kernel>();
        return Gather{
            {}, {}, ir::units_of(kernel) * ir::cluster_size_of(kernel), true, names.line()};
      })
      .Case([&](ir::StoreBoxOp store) { return box_of(store); })
      .Case([&](ir::LoadBoxOp load) {
        CopyBox step = box_of(load);
        step.barrier = place(load.getBarriers(), load.getBarrier(), load.getGuard());
        if (load.getMulticast()) step.ranks = use(load.getRanks());
        return step;
      })
      .Case([&](ir::WarpgroupMultiplyOp product) {
        return Multiply{names.array(product.getSums()),
                        place(product.getA(), product.getAOffset(), product.getGuard()),
                        place(product.getB(), product.getBOffset(), product.getGuard()),
                        use(product.getAccumulates()),
                        ir::shape_of(product),
                        ir::element_named(product.getAElement()).value_or(Element::f16),
                        ir::element_named(product.getBElement()).value_or(Element::f16)};
      })
      .Case([&](ir::StoreMatricesOp store) {
        return StoreMatrices{names.array(store.getMemory()), use(store.getIndex()),
                             use(store.getWords()), names.line()};
      })
      .Case([&](ir::SetRegistersOp set) { return SetRegisters{set.getCount(), names.line()}; })
      .Case([&](ir::RemoteLoadOp load) {
        return AccessRemote{place_of(load), use(load.getRank()), names.define(load), false};
      })
      .Case([&](ir::RemoteStoreOp store) {
        return AccessRemote{place_of(store), use(store.getRank()), use(store.getValue()), true};
      })
      .Default([](mlir::Operation*) { return std::nullopt; });
}

}  // namespace cubist::check
