// Non-temporal stores, which bypass the caches. Whether one is used is decided at run time.

#include "compiler/llvm/cpu/memory.hpp"
#include "compiler/llvm/cpu/passes/arrange.hpp"

namespace cubist::cpu {
namespace {

/// The next kernel may find a smaller output still in the last-level cache.
constexpr std::uint64_t min_streamed_bytes = 64 << 20;
/// No narrower vector has a non-temporal store.
constexpr std::uint64_t min_run_bytes = 16;

}  // namespace

llvm::Value* Memory::is_streamed(mlir::Value buffer, mlir::Type element) {
  return b_.CreateICmpUGE(lengths_.at(buffer),
                          b_.getInt64(min_streamed_bytes / ir::bytes_of(element)));
}

lowering::Values Memory::stream_run(const Access& access, llvm::Value* address, llvm::Value* run,
                                    llvm::function_ref<lowering::Values()> otherwise) {
  const std::uint64_t bytes = ir::bytes_of(access.element) * plane_.size;
  if (bytes < min_run_bytes || !llvm::isPowerOf2_64(bytes)) return otherwise();
  streamed_.insert({access.memory, access.element});
  const llvm::Align alignment(std::min(bytes, cache_line_bytes));
  // One test for both: no address passes with all the bits tested.
  llvm::Value* tested =
      b_.CreateSelect(is_streamed(access.memory, access.element),
                      b_.getInt64(alignment.value() - 1), b_.getInt64(UINT64_MAX));
  llvm::Value* may =
      b_.CreateIsNull(b_.CreateAnd(b_.CreatePtrToInt(address, b_.getInt64Ty()), tested));
  const auto stream = [&]() -> lowering::Values {
    llvm::StoreInst* store = b_.CreateAlignedStore(run, address, alignment);
    store->setMetadata(
        llvm::LLVMContext::MD_nontemporal,
        llvm::MDNode::get(b_.getContext(), llvm::ConstantAsMetadata::get(b_.getInt32(1))));
    tag(store, access.memory);
    return {};
  };
  return lowering::choose(b_, b_.CreateLogicalAnd(plane_.all(access.mask), may), stream, otherwise);
}

void Memory::finish_streaming() {
  llvm::Value* any = b_.getFalse();
  for (const auto& [buffer, element] : streamed_)
    any = b_.CreateOr(is_streamed(buffer, element), any);
  lowering::choose(b_, any, [&]() -> lowering::Values {
    b_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent);
    return {};
  });
}

}  // namespace cubist::cpu
