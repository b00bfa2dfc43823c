#include "compiler/import/import.hpp"

#include "compiler/import/control.hpp"
#include "compiler/import/operations.hpp"

namespace cubist::ir {

mlir::OwningOpRef<Kernel> import_kernel(mlir::MLIRContext& context, const trace::Record& record,
                                        const Target& target) {
  const trace::Signature& signature = record.signature;
  mlir::Builder attributes(&context);
  llvm::SmallVector<mlir::Type> types(signature.buffers.size(),
                                      MemoryType::get(&context, Space::global));
  for (const Type scalar : signature.scalars)
    types.push_back(to_ir(&context, scalar, signature.index_bits));
  mlir::OwningOpRef<Kernel> owner = Kernel::create(attributes.getUnknownLoc(), signature.name,
                                                   attributes.getFunctionType(types, {}));

  Kernel kernel = *owner;
  const auto number = [&](std::uint64_t value) {
    return attributes.getI64IntegerAttr(static_cast<std::int64_t>(value));
  };
  kernel->setAttr(units_attribute, number(signature.units.volume()));
  kernel->setAttr(plane_size_attribute, number(target.plane_size));
  kernel->setAttr(index_bits_attribute, number(signature.index_bits));
  for (const auto [k, buffer] : llvm::enumerate(signature.buffers)) {
    kernel.setArgAttrs(
        k, {attributes.getNamedAttr(alignment_attribute, number(buffer.alignment)),
            attributes.getNamedAttr(alias_group_attribute, number(buffer.alias_group))});
  }

  Builder builder(kernel);
  builder.setInsertionPointToStart(kernel.addEntryBlock());
  builder.setInsertionPoint(builder.make<mlir::func::ReturnOp>());
  Operations operations(builder, record, kernel.getArguments().drop_front(signature.buffers.size()),
                        &target);
  Control(builder, record, operations).import_all();
  return owner;
}

mlir::Value import_routine(Builder& builder, const trace::Record& record,
                           mlir::ValueRange arguments) {
  Operations operations(builder, record, arguments, nullptr);
  Control(builder, record, operations).import_all();
  return operations.output();
}

}  // namespace cubist::ir
