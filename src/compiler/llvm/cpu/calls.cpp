#include "compiler/llvm/cpu/calls.hpp"

#include <mlir/IR/TypeUtilities.h>

#include "compiler/llvm/cpu/control.hpp"
#include "compiler/llvm/cpu/values.hpp"
#include "compiler/llvm/lanewise.hpp"

namespace cubist::cpu {

using lowering::Values;

namespace {

Values spread_all(Plane& plane, mlir::ValueRange values) {
  return llvm::map_to_vector<4>(values,
                                [&](mlir::Value value) { return plane.spread(plane[value]); });
}

}  // namespace

void Calls::emit(Plane& plane, ir::CallOp call) {
  lowering::Builder& b = plane.b;
  Values operands = spread_all(plane, call.getInputs());
  operands.push_back(plane.mask != nullptr ? plane.mask
                                           : b.CreateVectorSplat(plane.size, b.getTrue()));
  const auto types =
      llvm::map_to_vector(call.getResultTypes(), [&](mlir::Type type) -> llvm::Type* {
        return llvm::FixedVectorType::get(
            lowering::to_llvm(b.getContext(), mlir::getElementTypeOrSelf(type)),
            plane.size * ir::lanes_of(type));
      });
  const Values results =
      functions_.call(call, operands, types, [&](ir::Function function, const Values& parameters) {
        Plane inner(b, plane.size);
        return emit_body(inner, function, parameters);
      });
  const bool is_uniform =
      llvm::all_of(call.getInputs(), [&](mlir::Value input) { return plane[input].is_uniform(); });
  for (const auto [result, value] : llvm::zip_equal(call.getResults(), results)) {
    const Lanes lanes = Lanes::varying(value);
    plane.bind(result, is_uniform ? Lanes::uniform(plane.first(lanes)) : lanes);
  }
}

Values Calls::emit_body(Plane& plane, ir::Function function, const Values& parameters) {
  for (const auto [argument, value] : llvm::zip_first(function.getArguments(), parameters))
    plane.bind(argument, Lanes::varying(value));
  plane.mask = parameters.back();

  const analysis::Uniformity uniformity(function);
  std::optional<Control> control;
  const auto emit_block = [&](mlir::Block& block) {
    for (mlir::Operation& op : block.without_terminator()) {
      if (auto call = llvm::dyn_cast<ir::CallOp>(op)) {
        emit(plane, call);
      } else if (!control->emit(&op)) {
        emit_computation(plane, &op);
      }
    }
  };
  control.emplace(plane, uniformity, emit_block);
  emit_block(function.front());
  return spread_all(plane, function.front().getTerminator()->getOperands());
}

}  // namespace cubist::cpu
