#pragma once

// The passes for shader languages, which have typed memory and few types. A backend runs those
// that it needs after `optimise`, in this order.

#include "ir/kernel.hpp"

namespace cubist::passes {

/// Makes an `fma` of each sum and product that may fuse. A driver that is left to do that takes it
/// for leave to reassociate too.
void fuse_products(ir::Kernel kernel);

/// Turns the reductions, scans and shuffles that are not kept into shuffles of one word from an
/// active lane. It takes a ballot only where part of a plane may be absent.
void expand_plane_operations(ir::Kernel kernel, llvm::function_ref<bool(mlir::Operation*)> keeps);

struct MemoryTyping {
  bool only_shared = false;  ///< Leaves buffers, local arrays and tables as they are.
  bool all_atomic = false;   ///< Makes every buffer and shared array that is written atomic.
};

/// Gives each memory one element type, which all its accesses then have: one, two or four words,
/// as many as every access allows. A memory with an atomic access, or with a store of less than a
/// word, is accessed only by atomics. Needs vectors of at most four lanes, and 32-bit atomics.
///
/// Shared arrays that overlap become one. The buffers of an alias group are all accessed through
/// its first, and the kernel gains an `i32` argument for each buffer: the bytes before its start.
void type_memory(ir::Kernel kernel, MemoryTyping options = {});

/// Replaces the other atomic updates with loops round a compare-exchange. Loads, stores and
/// exchanges are always native, on integers.
void emulate_atomics(ir::Kernel kernel, llvm::function_ref<bool(ir::AtomicOp)> is_native);

/// Replaces each `cubist.repack` with shifts of single lanes.
void expand_repacks(ir::Kernel kernel);

/// Holds integers of 8 and 16 bits in `i32`, zero-extended. No access or repack may have them.
void widen_small_integers(ir::Kernel kernel);

}  // namespace cubist::passes
