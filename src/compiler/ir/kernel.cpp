#include "compiler/ir/kernel.hpp"

#include <utility>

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

bool has_format(mlir::FloatType type, const cubist::detail::FloatFormat& format) {
  return std::cmp_equal(type.getWidth(), format.magnitude_bits() + 1) &&
         std::cmp_equal(type.getFPMantissaWidth(), format.digits());
}

template <class... Candidates>
mlir::Type first_with(mlir::MLIRContext* context, const cubist::detail::FloatFormat& format) {
  mlir::FloatType type;
  const bool found = (has_format(type = Candidates::get(context), format) || ...);
  return found ? type : nullptr;
}

mlir::Type float_type(mlir::MLIRContext* context, const cubist::detail::FloatFormat& format) {
  return first_with<mlir::Float32Type, mlir::Float64Type, mlir::Float16Type, mlir::BFloat16Type,
                    mlir::Float8E4M3FNType, mlir::Float8E5M2Type>(context, format);
}

}  // namespace

llvm::SmallVector<Function> functions_of(Kernel kernel) {
  return llvm::to_vector(kernel->getBlock()->getOps<Function>());
}

Function add_function(Function caller, const llvm::Twine& name, mlir::TypeRange arguments,
                      mlir::TypeRange results) {
  auto function =
      Function::create(mlir::UnknownLoc::get(caller.getContext()), name.str(),
                       mlir::FunctionType::get(caller.getContext(), arguments, results));
  function.setPrivate();
  function.addEntryBlock();
  for (const llvm::StringRef shape :
       {units_attribute, plane_size_attribute, index_bits_attribute}) {
    if (const mlir::Attribute value = caller->getAttr(shape)) function->setAttr(shape, value);
  }
  mlir::SymbolTable(caller->getParentOp()).insert(function, caller->getIterator());
  return function;
}

void update_signature(Function function) {
  mlir::Block& body = function.front();
  function.setFunctionType(mlir::FunctionType::get(function.getContext(), body.getArgumentTypes(),
                                                   body.getTerminator()->getOperandTypes()));
}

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

mlir::Type to_ir(mlir::MLIRContext* context, Type type, int index_bits) {
  const cubist::detail::ElementFacts& facts = cubist::detail::facts_of(type.element);
  return with_lanes(
      type.is_float() ? float_type(context, cubist::detail::format_of(facts.stored_as))
                      : mlir::IntegerType::get(context, trace::bit_width(type.element, index_bits)),
      type.width);
}

std::optional<Element> narrow_float_of(mlir::Type type) {
  auto lane = llvm::dyn_cast<mlir::FloatType>(mlir::getElementTypeOrSelf(type));
  if (!lane || lane.getWidth() >= 32) return std::nullopt;
  for (const cubist::detail::ElementFacts& facts : cubist::detail::elements) {
    if (has_format(lane, facts.format)) return facts.element;
  }
  return std::nullopt;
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
