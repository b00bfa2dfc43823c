#include "compiler/llvm/simt/lanes.hpp"

namespace cubist::simt {

using llvm::Value;

Value* map_lanes(lowering::Builder& b, Value* value, llvm::function_ref<Value*(Value*)> function) {
  auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(value->getType());
  if (vector == nullptr) return function(value);
  Value* result = nullptr;
  for (unsigned lane = 0; lane < vector->getNumElements(); ++lane) {
    Value* mapped = function(b.CreateExtractElement(value, lane));
    if (lane == 0) result = llvm::PoisonValue::get(vector->getWithNewType(mapped->getType()));
    result = b.CreateInsertElement(result, mapped, lane);
  }
  return result;
}

}  // namespace cubist::simt
