#include "compiler/import/import.hpp"

#include "compiler/import/control.hpp"
#include "compiler/import/operations.hpp"

namespace cubist::ir {

Kernel import_kernel(mlir::ModuleOp module, const trace::Record& record, const Target& target) {
  mlir::MLIRContext& context = *module.getContext();
  const trace::Signature& signature = record.signature;
  mlir::Builder attributes(&context);
  llvm::SmallVector<mlir::Type> types(signature.buffers.size(),
                                      MemoryType::get(&context, Space::global));
  for (const Type scalar : signature.scalars)
    types.push_back(to_ir(&context, scalar, signature.index_bits));
  auto kernel = Kernel::create(attributes.getUnknownLoc(), signature.name,
                               attributes.getFunctionType(types, {}));
  module.push_back(kernel);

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
  return kernel;
}

Function import_routine(Function caller, const trace::Record& record,
                        llvm::ArrayRef<Type> operands) {
  const auto types = llvm::map_to_vector(operands, [&](Type type) {
    return to_ir(caller.getContext(), type, record.signature.index_bits);
  });
  Function function = add_function(caller, record.signature.name, types, {});
  Builder builder(function);
  builder.setInsertionPointToStart(&function.front());
  auto exit = builder.make<mlir::func::ReturnOp>();
  builder.setInsertionPoint(exit);
  Operations operations(builder, record, function.getArguments(), nullptr);
  Control(builder, record, operations).import_all();
  exit->setOperands(operations.output());
  update_signature(function);
  return function;
}

}  // namespace cubist::ir
