#include "compiler/ir/kernel.hpp"

#include <mlir/IR/Matchers.h>
#include <mlir/IR/TypeUtilities.h>

#include "trace/record/record.hpp"

namespace cubist::ir {
namespace {

/// The fallback serves kernels written by hand, in tests.
std::uint64_t integer_or(mlir::Attribute attribute, std::uint64_t fallback) {
  const auto integer = llvm::dyn_cast_if_present<mlir::IntegerAttr>(attribute);
  return integer ? integer.getValue().getZExtValue() : fallback;
}

mlir::Attribute attribute_of(mlir::BlockArgument buffer, llvm::StringRef name) {
  return llvm::cast<Kernel>(buffer.getOwner()->getParentOp())
      .getArgAttr(buffer.getArgNumber(), name);
}

}  // namespace

unsigned units_of(Kernel kernel) { return integer_or(kernel->getAttr(units_attribute), 256); }

unsigned plane_size_of(Kernel kernel) {
  return integer_or(kernel->getAttr(plane_size_attribute), 32);
}

unsigned index_bits_of(Kernel kernel) {
  return integer_or(kernel->getAttr(index_bits_attribute), 32);
}

unsigned cluster_size_of(Kernel kernel) {
  return integer_or(kernel->getAttr(cluster_size_attribute), 1);
}

std::uint64_t shared_bytes_of(Kernel kernel) {
  return integer_or(kernel->getAttr(shared_bytes_attribute), 0);
}

unsigned alias_group_of(mlir::BlockArgument buffer) {
  return integer_or(attribute_of(buffer, alias_group_attribute), buffer.getArgNumber());
}

Space space_of(mlir::Value memory) { return llvm::cast<MemoryType>(memory.getType()).getSpace(); }

unsigned alignment_of(mlir::Value memory) {
  constexpr unsigned of_arrays = 16;
  if (const auto buffer = llvm::dyn_cast<mlir::BlockArgument>(memory)) {
    return integer_or(attribute_of(buffer, alignment_attribute), of_arrays);
  }
  auto shared = memory.getDefiningOp<SharedOp>();
  return shared ? shared.getAlignment() : of_arrays;
}

unsigned width_of(mlir::Type type) {
  return mlir::getElementTypeOrSelf(type).getIntOrFloatBitWidth();
}

unsigned lanes_of(mlir::Type type) {
  const auto vector = llvm::dyn_cast<mlir::VectorType>(type);
  return vector ? vector.getNumElements() : 1;
}

mlir::Type with_lanes(mlir::Type lane, unsigned lanes) {
  return lanes == 1 ? lane : mlir::VectorType::get({lanes}, lane);
}

std::uint64_t bytes_of(mlir::Type type) {
  return std::uint64_t{lanes_of(type)} * llvm::divideCeil(width_of(type), 8U);
}

std::optional<std::uint64_t> constant_integer(mlir::Value value) {
  llvm::APInt known;
  if (!mlir::matchPattern(value, mlir::m_ConstantInt(&known))) return std::nullopt;
  return known.getZExtValue();
}

mlir::Type accessed_type(mlir::Operation* access) {
  return (llvm::isa<StoreOp>(access) ? access->getOperand(3) : access->getResult(0)).getType();
}

mlir::Type to_ir(mlir::MLIRContext* context, Type type, int index_bits) {
  mlir::Builder builder(context);
  const unsigned bits = trace::bit_width(type.element, index_bits);
  mlir::Type lane = builder.getIntegerType(bits);
  if (type.is_float() && bits == 32) lane = builder.getF32Type();
  if (type.is_float() && bits == 64) lane = builder.getF64Type();
  return with_lanes(lane, type.width);
}

std::optional<Element> element_named(llvm::StringRef name) {
  for (const cubist::detail::ElementFacts& facts : cubist::detail::elements) {
    if (facts.name == std::string_view(name)) return facts.element;
  }
  return std::nullopt;
}

unsigned axis_of(Coordinate which) {
  return (static_cast<unsigned>(which) - static_cast<unsigned>(Coordinate::cube_x)) % 3;
}

bool rounds(mlir::Operation* op) {
  return llvm::isa<mlir::arith::AddFOp, mlir::arith::SubFOp, mlir::arith::MulFOp,
                   mlir::arith::DivFOp, mlir::math::FmaOp>(op);
}

bool is_cube_barrier(mlir::Operation* op) {
  auto barrier = llvm::dyn_cast<BarrierOp>(op);
  return barrier && barrier.getKind() != BarrierKind::plane;
}

}  // namespace cubist::ir
