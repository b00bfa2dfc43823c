#pragma once

#include "compiler/llvm/cpu/plane.hpp"
#include "compiler/llvm/functions.hpp"

namespace cubist::cpu {

/// Emits calls for a plane. A function takes and gives its values in varying form, and takes the
/// mask last.
class Calls {
 public:
  explicit Calls(lowering::Builder& builder) : functions_(builder) {}

  void emit(Plane& plane, ir::CallOp call);

 private:
  lowering::Values emit_body(Plane& plane, ir::Function function,
                             const lowering::Values& parameters);

  lowering::Functions functions_;
};

}  // namespace cubist::cpu
