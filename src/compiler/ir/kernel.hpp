#pragma once

// Facts about a kernel and its operations that every pass and backend reads.

#include <cstdint>
#include <optional>

#include "compiler/ir/dialect.hpp"

namespace cubist::ir {

using Function = mlir::func::FuncOp;
/// The public function of its module. The passes and analyses that take one also serve the others.
using Kernel = Function;

/// Integer attributes of the kernel.
inline constexpr llvm::StringLiteral units_attribute = "cubist.units";
inline constexpr llvm::StringLiteral plane_size_attribute = "cubist.plane_size";
inline constexpr llvm::StringLiteral index_bits_attribute = "cubist.index_bits";
inline constexpr llvm::StringLiteral cluster_size_attribute = "cubist.cluster_size";
/// Marks a kernel that calls `start_early` on a target that has programmatic dependent launch
/// (PDL).
inline constexpr llvm::StringLiteral starts_early_attribute = "cubist.starts_early";
/// Marks a kernel that carries a high word beside some values of a 32-bit `Index`.
inline constexpr llvm::StringLiteral double_words_attribute = "cubist.double_words";
/// An integer attribute of the kernel, set by `place-arrays`.
inline constexpr llvm::StringLiteral shared_bytes_attribute = "cubist.shared_bytes";
/// Integer attributes of a buffer argument; see `trace::BufferParameter`.
inline constexpr llvm::StringLiteral alignment_attribute = "cubist.alignment";
inline constexpr llvm::StringLiteral alias_group_attribute = "cubist.alias_group";
/// Marks a function that is seldom called, or a branch whose `else` is seldom taken.
inline constexpr llvm::StringLiteral cold_attribute = "cubist.cold";
/// Marks the code that the user wants called, and then its function.
inline constexpr llvm::StringLiteral outlined_attribute = "cubist.outlined";
/// An integer attribute of an `scf.for`: the user's unroll factor, or 1 to leave it rolled.
inline constexpr llvm::StringLiteral unroll_attribute = "cubist.unroll";
/// Marks arithmetic that the user wrote on `Flex32`. A pass may drop it.
inline constexpr llvm::StringLiteral relaxed_precision_attribute = "cubist.relaxed_precision";

inline constexpr unsigned warpgroup_size = 128;

/// The kernel and the functions of its module, each after those that it calls.
llvm::SmallVector<Function> functions_of(Kernel kernel);
/// A private function before `caller`, with its shape of cube, an empty block and a unique name.
Function add_function(Function caller, const llvm::Twine& name, mlir::TypeRange arguments,
                      mlir::TypeRange results);
/// Takes the function's type from its block, once a pass has changed its arguments or results.
void update_signature(Function function);

/// The units in a cube.
unsigned units_of(Kernel kernel);
unsigned plane_size_of(Kernel kernel);
unsigned index_bits_of(Kernel kernel);
/// The cubes in a cluster; 1 if the kernel declares none.
unsigned cluster_size_of(Kernel kernel);
std::uint64_t shared_bytes_of(Kernel kernel);
unsigned alias_group_of(mlir::BlockArgument buffer);

Space space_of(mlir::Value memory);
/// In bytes, of the start of a buffer or an array.
unsigned alignment_of(mlir::Value memory);

/// The bits in one lane.
unsigned width_of(mlir::Type type);
inline unsigned width_of(mlir::Value value) { return width_of(value.getType()); }
/// 1 for a scalar.
unsigned lanes_of(mlir::Type type);
/// `lane` itself if `lanes` is 1.
mlir::Type with_lanes(mlir::Type lane, unsigned lanes);
/// The size in memory, where an `i1` takes a byte.
std::uint64_t bytes_of(mlir::Type type);

/// The zero-extended bits of a constant integer, or of a vector with that in every lane.
std::optional<std::uint64_t> constant_integer(mlir::Value value);
/// What a load, a store, an atomic or a compare-exchange moves.
inline mlir::Type accessed_type(mlir::Operation* access) {
  return llvm::cast<Access>(access).getAccessedType();
}

/// How the IR holds a type of the language in a register.
mlir::Type to_ir(mlir::MLIRContext* context, Type type, int index_bits);
/// The element that `to_ir` gives these lanes for, if they are floats of under 32 bits.
std::optional<Element> narrow_float_of(mlir::Type type);
/// The inverse of `Type::name`, for a scalar.
std::optional<Element> element_named(llvm::StringRef name);

/// 0 to 2, for a cube's position or the count of cubes.
unsigned axis_of(Coordinate which);
/// Whether `op` is float arithmetic that rounds its result.
bool rounds(mlir::Operation* op);
inline bool is_cold(mlir::Region& region) {
  return region.getRegionNumber() == 1 && region.getParentOp()->hasAttr(cold_attribute);
}
/// Whether `op` is a barrier that the whole cube must reach.
bool is_cube_barrier(mlir::Operation* op);

}  // namespace cubist::ir
