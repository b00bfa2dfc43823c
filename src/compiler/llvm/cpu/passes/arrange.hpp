#pragma once

// The passes that arrange a kernel for one thread that runs a cube's planes in turn, one a file, in
// the order of arrange.cpp.

#include "compiler/ir/kernel.hpp"
#include "cubist/target.hpp"

namespace cubist::cpu {

/// On a `cubist.each_plane` that few cubes run, so that it deserves no copy of any code.
inline constexpr llvm::StringLiteral rare_attribute = "cubist.rare";
/// On a `cubist.each_plane` whose body does the work of this many planes.
inline constexpr llvm::StringLiteral jammed_attribute = "cubist.jammed";
/// On each operation in such a body that must know which of those planes it belongs to.
inline constexpr llvm::StringLiteral plane_attribute = "cubist.plane";
/// On a `cubist.store` that is non-temporal if its buffer is large, and on its prefetch.
inline constexpr llvm::StringLiteral streamed_attribute = "cubist.streamed";

inline constexpr std::uint64_t cache_line_bytes = 64;

/// Runs all of the passes below. Nothing may simplify the kernel afterwards.
void arrange(ir::Kernel kernel, const Target& target, std::uint64_t min_streamed_row_bytes);

/// Where units start a loop at different counts, moves the iterations that all of them run into a
/// loop of their own, which needs no mask. Where the planes of a cube stream through a buffer side
/// by side, as in a grid-stride loop, adds a barrier that keeps them together.
void align_loops(ir::Kernel kernel);

/// Moves the code between barriers into `cubist.each_plane` operations, called stretches (loops
/// over the cube's planes), and removes the barriers. A value that crosses one is rematerialised or
/// spilled to a local array.
void split_at_barriers(ir::Kernel kernel);

/// Gives a stretch a copy without its bounds checks, edge tests and clamps, for the cubes where one
/// test beforehand shows that none of them acts.
void specialise_interior(ir::Kernel kernel);

/// Marks the stores to write-only buffers as non-temporal. An ordinary store first reads its line
/// from memory, which is a third of the traffic of a copy. Shorter rows of a tile are left alone.
void stream_outputs(ir::Kernel kernel, std::uint64_t min_row_bytes);

/// Prefetches what a later cube, or a later iteration of a loop around the stretch, will access.
void prefetch_ahead(ir::Kernel kernel);

/// Unroll-and-jam: runs two or four planes through a stretch's loops together, so that the
/// processor has several chains of dependent instructions to overlap, and the planes share what
/// they all load.
void jam_planes(ir::Kernel kernel, const Target& target);

}  // namespace cubist::cpu
