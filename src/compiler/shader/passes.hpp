#pragma once

// The passes for shader languages, which have typed memory and few types. pipeline.cpp has
// their order.

#include <cstdint>

#include "compiler/ir/kernel.hpp"
#include "compiler/shader/profile.hpp"

namespace cubist::shader {

class OpaqueZero;

// Facts that passes and generators share.

/// Whether the lanes have 8 or 16 bits.
bool has_narrow_lanes(mlir::Type type);

/// Whether it is an ordering of signed integers.
bool compares_with_sign(mlir::Operation* op);

/// Whether a plain last step could take the counter out of its type. Drivers unroll no such loop.
bool counter_may_wrap(mlir::scf::ForOp loop);

/// The kernel's buffer or array that a function's parameter stands for; any other memory itself.
mlir::Value memory_behind(mlir::Value memory);

/// Whether a typed memory's elements are signed atomics, as a signed minimum or maximum needs.
bool has_signed_atomics(mlir::Value memory);

/// Whether each shared array is accessed at one width that the target has, and all fit in `bytes`
/// without overlapping. Each can then be a variable of integers.
bool shared_arrays_are_plain(ir::Kernel kernel, const Target& target, std::uint64_t bytes);

// The passes.

/// Makes an `fma` of each multiply and add that may be contracted. A driver that is left to do that
/// takes it as permission to reassociate too.
void fuse_products(ir::Kernel kernel);

/// Converts `rint(x)` to an integer of 8 or 16 bits by an addition. A GPU's instructions for the
/// two steps run at an eighth of its rate.
void round_by_adding(ir::Kernel kernel);

/// Computes `rint` and `trunc` of `F64` from `floor`.
void round_doubles_by_floor(ir::Function function);

/// Computes 64-bit quotients and remainders inline, unless the divisor is a power of two.
void expand_long_divisions(ir::Function function);

/// Converts a float to a 64-bit integer one word at a time.
void expand_long_conversions(ir::Function function);

/// Turns the reductions, scans and shuffles that are not kept into shuffles of one word from an
/// active lane. It takes a ballot only where part of a plane may be absent.
void expand_plane_operations(ir::Kernel kernel, llvm::function_ref<bool(mlir::Operation*)> keeps);

/// Makes a plane's barrier the cube's where the whole cube arrives, and tells whether any is left.
/// That is a failure if the profile has none.
mlir::FailureOr<bool> widen_plane_barriers(ir::Kernel kernel, const Profile& profile);

struct MemoryTyping {
  enum class Scope : std::uint8_t {
    all,
    shared,
    /// The buffers, local arrays and tables that have narrow lanes. Each buffer stands alone, and
    /// its new argument counts from the start of the word that it starts in.
    narrow,
  };
  Scope scope = Scope::all;
  bool all_atomic = false;  ///< Makes every buffer and shared array that is written atomic.
  /// Gives `i16` elements to a memory that needs atomics only to store the roundings to `F16`, and
  /// whose loads are only widened: its bits may pass through a float, which changes a NaN's.
  bool has_halves = false;
  bool has_padded_bindings = false;
  std::uint64_t max_shared_bytes = 0;  ///< Up to here, small shared arrays may stop overlapping.
};

/// Gives each memory one element type, which all its accesses then have: one, two or four words,
/// as many as every access allows. A memory with an atomic access, or with a store of less than a
/// word, is accessed only by atomics. Needs vectors of at most four lanes, and 32-bit atomics.
///
/// Shared arrays that overlap become one. The buffers of an alias group are all accessed through
/// its first, and the kernel gains an `i32` argument for each buffer: the bytes before its start.
void type_memory(ir::Kernel kernel, MemoryTyping options = {});

/// Replaces the other atomic updates with compare-exchange loops. Loads, stores and exchanges are
/// always native, on integers. Many updates of one kind share their loop as a function; the first
/// load stays in the kernel, which thereby still shows what the memory holds.
void emulate_atomics(ir::Kernel kernel, llvm::function_ref<bool(ir::AtomicOp)> is_native);

/// Replaces each `cubist.repack` with shifts of single lanes.
void expand_repacks(ir::Kernel kernel);

/// For a target without 64-bit integers, whose planes have at most 32 units. Computes with ballots
/// in `i32`, so that each is only truncated.
mlir::LogicalResult narrow_ballots(ir::Kernel kernel, const Target& target);

/// Holds integers of 8 and 16 bits in `i32`, zero-extended. No repack may have them. An access
/// keeps its type, and is all that is extended or truncated.
void widen_small_integers(ir::Kernel kernel);

/// WGSL lets a driver rewrite float arithmetic, and has no literal for an infinity or a NaN. This
/// makes values opaque wherever a rewrite could break the rules of Cubist's language.
void protect_arithmetic(ir::Kernel kernel, OpaqueZero& zero);

/// Rewrites the loops that the driver could miscount or crash on, or makes their values opaque.
void protect_loops(ir::Kernel kernel, OpaqueZero& zero, Workarounds workarounds);

/// Makes a value opaque in each other pattern that the driver miscompiles.
void protect_from_miscompiles(OpaqueZero& zero, Workarounds workarounds);

/// Makes each atomic on 16 bits one on the word around them.
void widen_narrow_atomics(ir::Kernel kernel);

/// Splits each load and store whose lanes are wider than its sub-buffer's alignment. SPIR-V needs
/// every lane aligned, and NVIDIA's driver rounds the address down.
void split_misaligned_lanes(ir::Function function);

}  // namespace cubist::shader
